"""The rules' words and patterns, read from the TOML files beside their modules. lexicon.toml explains the form."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

TABLES = [
    tomllib.loads(Path(__file__).with_name(f"{module}.toml").read_text("utf-8"))
    for module in ("lexicon", "emergencies", "hazards", "requests", "pairings", "history")
]


def section(title: str) -> dict[str, Any]:
    """The entries under that title in all the files."""
    return {name: entry for table in TABLES for name, entry in table.get(title, {}).items()}


def any_of(*lists: str) -> str:
    """Alternatives set apart by white space. An underscore stands for a space inside one."""
    return "(?:" + "|".join(" ".join(lists).split()).replace("_", r"\s") + ")"


def compiled(entry: str | list[str]) -> re.Pattern[str]:
    """A list of phrases or a lone pattern, as the TOML files write them."""
    return re.compile(_expression(entry))


def _expression(entry: str | list[str]) -> str:
    if isinstance(entry, list):
        return r"(?<!\w)(?:" + "|".join(map(_expression, entry)) + r")(?!\w)"
    return _filled_in("".join(line.strip() for line in entry.splitlines()))


def _filled_in(text: str) -> str:
    """With each `{gap 3}` and `{NAME}` replaced by what it stands for."""
    text = re.sub(r"\{gap (\d+)\}", lambda gap: rf" (?:\w+ ){{0,{gap[1]}}}?", text)
    return re.sub(r"\{([A-Z_]+)\}", lambda name: _named(name[1]), text)


def _named(name: str) -> str:
    words = section("words")
    return any_of(_filled_in(words[name])) if name in words else _expression(section("patterns")[name])


WORDS = {name: _named(name) for name in section("words")}
PATTERNS = {name: compiled(entry) for name, entry in section("patterns").items()}


def matches(pattern: re.Pattern[str], sentences: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each match, between the words before it and the words after it in its sentence."""
    for sentence in sentences:
        for match in pattern.finditer(sentence):
            yield sentence[: match.start()], match[0], sentence[match.end() :]


def first_match(
    pattern: re.Pattern[str], sentences: Sequence[str], unless_after: re.Pattern[str] | None = None
) -> str | None:
    """The words of the first match, passing over any where `unless_after` is found earlier in the sentence."""
    found = matches(pattern, sentences)
    return next((words for before, words, _ in found if not (unless_after and unless_after.search(before))), None)


def last_clause(words: str) -> str:
    return re.split(r",|\b(?:but|however|so|because|instead|otherwise)\b", words)[-1]
