"""The guardrails' words and patterns, read from the TOML files here on first use. lexicon.toml explains their form."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from agent.words import any_of, whole_words

FILES = ("lexicon", "emergencies", "hazards", "requests", "history", "features")
NAME = r"\{([A-Z_]+)\}"


@cache
def tables() -> list[dict[str, Any]]:
    return [tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8")) for name in FILES]


@cache
def section(title: str) -> dict[str, Any]:
    """The entries under that title in all the files."""
    return {name: entry for table in tables() for name, entry in table.get(title, {}).items()}


@cache
def pattern(name: str) -> re.Pattern[str]:
    """The pattern of that name."""
    return compiled(section("patterns")[name])


@cache
def regex(source: str) -> re.Pattern[str]:
    """Compile a regular expression that may hold `{NAME}` and `{gap 3}`."""
    return re.compile(_filled_in(source))


def compiled(entry: str | list[str]) -> re.Pattern[str]:
    """Compile a list of phrases or a lone pattern, as the TOML files write them."""
    return re.compile(_expression(entry))


def _filled_in(source: str) -> str:
    """The source of a regular expression, with each `{gap 3}` and `{NAME}` replaced by what it stands for."""
    source = re.sub(r"\{gap (\d+)\}", lambda gap: rf" (?:\w+ ){{0,{gap[1]}}}?", source)
    return re.sub(NAME, lambda name: _named(name[1]), source)


def word_list(words: str) -> str:
    """The source of a regular expression for an entry of [words]."""
    return any_of(re.sub(NAME, lambda name: _named(name[1]).replace(" ", r"\s"), words))


def _expression(entry: str | list[str]) -> str:
    if isinstance(entry, list):
        return whole_words([_expression(phrase) for phrase in entry])
    return _filled_in("".join(line.strip() for line in entry.splitlines()))


@cache
def _named(name: str) -> str:
    if name in section("words"):
        return word_list(section("words")[name])
    return _expression(section("patterns")[name])


def matches(name: str, sentences: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each match of the named pattern, between the words before it and the words after it in its sentence."""
    for sentence in sentences:
        for match in pattern(name).finditer(sentence):
            yield sentence[: match.start()], match[0], sentence[match.end() :]


def first_match(name: str, sentences: Sequence[str], unless_after: str | None = None) -> str | None:
    """The words of the first match, passing over any that the pattern `unless_after` precedes in its sentence."""
    for before, words, _ in matches(name, sentences):
        if not (unless_after and pattern(unless_after).search(before)):
            return words
    return None


def last_clause(words: str) -> str:
    return re.split(r",|\b(?:but|however|so|because|instead|otherwise)\b", words)[-1]
