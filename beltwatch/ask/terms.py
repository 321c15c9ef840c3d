"""A wording as terms: the words that terms.toml holds to mean the same are one term."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from agent.words import fold
from beltwatch.ask.words import stem, tables

LONGEST_PHRASE = 7  # words
PARTS = ("entry", "middle", "exit")
BLANK = "blank{}"  # the word that stands where a blank was filled. Its term is the blank's name in capitals


class Word(NamedTuple):
    """A word or a phrase. One that is in no table is its own term, and one that changes nothing has none."""

    text: str
    terms: tuple[str, ...]
    is_listed: bool = True


def rewritten(text: str) -> str:
    text = " ".join(fold(text).split())
    for pattern, replacement in tables("terms")["rewrites"].items():
        text = re.sub(pattern, replacement, text)
    return text


def words_of(plain: str) -> Iterator[Word]:
    """The longest phrases that the terms know, one after another, and the words between them."""
    texts = plain.split()
    stemmed, at = tuple(map(stem, texts)), 0
    while at < len(texts):
        longest = range(min(LONGEST_PHRASE, len(texts) - at), 0, -1)
        count = next((count for count in longest if stemmed[at : at + count] in _phrases()), 0)
        if count:
            yield Word(" ".join(texts[at : at + count]), _phrases()[stemmed[at : at + count]])
        else:
            yield Word(texts[at], ("FIGURE" if texts[at].isdigit() else stemmed[at],), is_listed=False)
        at += count or 1


def terms_of(words: Sequence[Word]) -> list[str]:
    """The terms in order. Any one of the three eyes is PART."""
    return ["PART" if term in PARTS else term for word in words for term in word.terms]


def features_of(words: Sequence[Word]) -> set[str]:
    """What wordings are compared by: their terms, pairs of terms, very words, and pieces of unlisted words."""
    terms = terms_of(words)
    features = {*terms, *(f"{first} {second}" for first, second in pairwise(["^", *terms, "$"]))}
    for word in words:
        features |= {f"={stem(text)}" for text in word.text.split()} | {f"+{term}" for term in terms_of([word])}
        if not word.is_listed:
            features.add(f"{word.text[:4]}-")
    return features


@cache
def _phrases() -> dict[tuple[str, ...], tuple[str, ...]]:
    """The terms of each phrase, by its stems. Of two entries for one phrase, the first holds."""
    blanks = ("cause", "period", "conveyor", "person", "number", "alarm")
    table = {blank.upper(): BLANK.format(blank) for blank in blanks} | tables("terms")["terms"]
    phrases: dict[tuple[str, ...], tuple[str, ...]] = {}
    for terms, listed in table.items():
        for phrase in listed.split(","):
            phrases.setdefault(tuple(map(stem, phrase.split())), tuple(terms.split()))
    return phrases
