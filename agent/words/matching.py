"""Finding the phrases of a table in normalised text. Nothing is compiled until it is first needed."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Generic, TypeVar

from agent.words.normalising import fold

Name = TypeVar("Name")

_LITERAL = re.compile(r"[\w <>]+")
_WORD_EDGE = r"(?:(?<![^\W_])|(?![^\W_]))"


class Vocabulary(Generic[Name]):
    """Names, each with the phrases that stand for it. A phrase is a regular expression that matches whole words."""

    def __init__(self, phrases: Mapping[Name, Sequence[str]]) -> None:
        self._phrases = phrases
        self._patterns: dict[Name, re.Pattern[str]] = {}

    @classmethod
    def of_words(cls, table: Mapping[Name, str]) -> "Vocabulary[Name]":
        """Read lists of words set apart by white space, where `_` is a space and `*` is the rest of a compound."""
        return cls({name: [any_of(fold(words).replace("*", r"\w*"))] for name, words in table.items()})

    def __iter__(self) -> Iterator[Name]:
        return iter(self._phrases)

    def __getitem__(self, name: Name) -> re.Pattern[str]:
        """The pattern that matches any phrase of this name."""
        if name not in self._patterns:
            self._patterns[name] = re.compile(whole_words(self._phrases[name]))
        return self._patterns[name]

    def names_in(self, text: str) -> list[Name]:
        """The names that have a phrase anywhere in the text, in the table's order."""
        return [name for name in self._phrases if self[name].search(text)]

    def longest_at(self, text: str, start: int = 0) -> tuple[int, list[Name]]:
        """Where the longest phrase that begins at `start` ends, and its names in the table's order.

        The text's words must have single spaces between them. With no such phrase, it gives `start` and no names.
        """
        literals, expressions, most_words = self._index
        found: list[tuple[int, int, Name]] = []
        words = text[start:].split(" ", most_words)[:most_words]
        for count in range(1, len(words) + 1):
            phrase = " ".join(words[:count])
            found += [(start + len(phrase), rank, name) for rank, name in literals.get(phrase, ())]
        for pattern, rank, name in expressions:
            if match := pattern.match(text, start):
                found.append((match.end(), rank, name))
        longest = max((end for end, _, _ in found), default=start)
        if longest == start:
            return start, []
        names = {rank: name for end, rank, name in found if end == longest}
        return longest, [names[rank] for rank in sorted(names)]

    @cached_property
    def _index(self) -> tuple[dict[str, list[tuple[int, Name]]], list[tuple[re.Pattern[str], int, Name]], int]:
        """The literal phrases by their text, the others compiled, and the most words that a literal one has."""
        literals = defaultdict(list)
        expressions = []
        for rank, (name, phrases) in enumerate(self._phrases.items()):
            for phrase in phrases:
                if _LITERAL.fullmatch(phrase):
                    literals[phrase].append((rank, name))
                else:
                    expressions.append((re.compile(rf"(?:{phrase})\b"), rank, name))
        return dict(literals), expressions, max((len(phrase.split()) for phrase in literals), default=1)


def whole_words(phrases: Sequence[str]) -> str:
    """A regular expression for any of these phrases, as whole words."""
    return rf"(?<!\w)(?:{'|'.join(phrases)})(?!\w)"


def any_of(*lists: str) -> str:
    """A regular expression for alternatives that are set apart by white space. `_` stands for a space inside one."""
    return "(?:" + "|".join(" ".join(lists).split()).replace("_", r"\s") + ")"


@lru_cache(maxsize=4096)
def wildcard(pattern: str) -> re.Pattern[str]:
    """Compile a person's pattern, in which `*` stands for any characters and nothing else is special.

    Use `match`, on folded text. The pattern begins and ends with whole words, and each piece of it is a group.
    The groups are atomic, so no pattern can make matching slow.
    """
    pieces = [f"({re.escape(piece)})" for piece in " ".join(fold(pattern).split()).split("*")]
    pieces[0] = _WORD_EDGE + pieces[0]
    pieces[-1] += _WORD_EDGE
    return re.compile("".join(f"(?>.*?{piece})" for piece in pieces))
