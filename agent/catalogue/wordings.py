"""The vocabulary of alarms: from text to words, from words to terms, and from terms to a meaning."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

ENDINGS = (
    ("s", ""),
    ("es", ""),
    ("ed", ""),
    ("d", ""),
    ("ing", ""),
    ("ing", "e"),
    ("ped", ""),
    ("ping", ""),
    ("med", ""),
    ("ming", ""),
)
SHORT_PIECES = frozenset({"hi", "lo", "pe", "ol", "oc", "uv", "ph", "ok", "no", "cv", "dc"})
LONGEST_RUN = 40  # letters that are tried as several words run together
BREAK = "|"

Terms = frozenset[str]


@dataclass(frozen=True, slots=True)
class AlarmWord:
    """A word or a phrase. One that the vocabulary lacks has no terms."""

    text: str
    terms: Terms


class Meaning(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    means: str
    say: tuple[str, ...]
    vague: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Saying:
    means: str
    terms: Terms
    is_vague: bool
    is_an_end: bool


def normalised(text: str) -> str:
    """Lower-case words with single spaces, from tags such as `MotorCurrent_HI`, and with points for decimal commas."""
    text = unicodedata.normalize("NFKC", text).replace("\u2019", "'").replace("\u2265", ">").replace("\u2264", "<")
    text = re.sub(
        r"(?<=[a-z]{2})(?=[A-Z])|(?<=[a-z])(?=[A-Z][a-z]{2})|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text
    ).casefold()
    text = re.sub(r"(?<![\da] )(?<= )[-\u2013\u2014] |(?<= )[-\u2013\u2014] (?!\d)", f"{BREAK} ", text)
    text = re.sub(r"(?<=\d),(?=\d{1,2}(?![\d.]))", ".", text)
    text = re.sub(r"(?<=[a-z])(?=\d)|(?<=\w)\.(?=[a-z])|(?<=[a-z])\.(?=\d)|[_\-\u2010-\u2015]", " ", text)
    return " ".join(text.split())


class Wordings(BaseModel):
    """Each of the first five gives, for each of its terms, the words and phrases that stand for it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    subjects: dict[str, str]
    troubles: dict[str, str]
    wanted: dict[str, str]
    others: dict[str, str]
    grammar: dict[str, str]
    meanings: tuple[Meaning, ...]

    @model_validator(mode="after")
    def _names_only_terms(self) -> Self:
        self.words("any")  # fills the caches now: another thread may be pickling it by the time that it is used
        known = {term for terms in self._phrases.values() for term in terms}
        for saying in self._sayings:
            if strangers := saying.terms - known:
                raise ValueError(f"a saying for {saying.means} has {min(strangers)}, which is no term")
        return self

    def words(self, plain: str) -> list[AlarmWord]:
        """Of `normalised` text. The longest phrase wins, and punctuation between clauses is a `BREAK`."""
        found = re.findall(
            r"[^\W\d_]+|\d+(?:[.:]\d+)*|[<>]|[,;:()\[\]|!?.=]", re.sub(r"\b(?:ca|wo)n't|n't", " not", plain)
        )
        tokens = [piece for token in found for piece in self._pieces(token)]
        words, at = [], 0
        while at < len(tokens):
            runs = (tuple(tokens[at:end]) for end in range(min(len(tokens), at + self._longest), at, -1))
            run = next((each for each in runs if each in self._phrases), (tokens[at],))
            words.append(AlarmWord(" ".join(run), self._phrases.get(run) or self._by_stem(run[0])))
            at += len(run)
        return words

    def saying(self, terms: Terms, *, is_over: bool = False) -> Saying | None:
        """The best that these terms hold. A term of something else rules out all that do not ask for it."""
        others = terms & self.others.keys()
        fitting = (each for each in self._sayings if others <= each.terms <= terms and (is_over or not each.is_an_end))
        return next(fitting, None)

    @cached_property
    def _sayings(self) -> list[Saying]:
        sayings = [
            Saying(meaning.means, frozenset(each.split()), kind is not meaning.say, kind is meaning.ends)
            for meaning in self.meanings
            for kind in (meaning.say, meaning.vague, meaning.ends)
            for each in kind
        ]
        return sorted(sayings, key=lambda each: (each.is_an_end, each.is_vague, -len(each.terms)))

    @cached_property
    def _phrases(self) -> dict[tuple[str, ...], Terms]:
        phrases: dict[tuple[str, ...], Terms] = defaultdict(frozenset)
        for table in (self.subjects, self.troubles, self.wanted, self.others, self.grammar):
            for term, listed in table.items():
                for phrase in listed.split(","):
                    phrases[tuple(phrase.split())] |= {term}
        return dict(phrases)

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._phrases))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(word for phrase in self._phrases for word in phrase)

    def _pieces(self, token: str) -> Sequence[str]:
        if not token[0].isalnum():
            return (token if token in "<>" else BREAK,)
        return (token,) if token in self._known or len(token) > LONGEST_RUN else self._parted(token)

    def _parted(self, letters: str) -> tuple[str, ...]:
        """The fewest known words that make it up: `mtrovld` is `mtr ovld`."""
        best: dict[int, tuple[str, ...]] = {len(letters): ()}
        for start in reversed(range(len(letters))):
            ways = [
                (word, *rest)
                for end, rest in best.items()
                if (word := self._as_known(letters[start:end])) and (len(word) > 2 or word in SHORT_PIECES)
            ]
            if ways:
                best[start] = min(ways, key=len)
        return best.get(0, (letters,))

    def _as_known(self, word: str) -> str | None:
        return next((each for each in (word, *_stems(word)) if each in self._known), None)

    def _by_stem(self, word: str) -> Terms:
        return next((self._phrases[each,] for each in _stems(word) if (each,) in self._phrases), frozenset())


def _stems(word: str) -> list[str]:
    stems = (word.removesuffix(ending) + tail for ending, tail in ENDINGS if word.endswith(ending))
    return [each for each in stems if len(each) > 2]
