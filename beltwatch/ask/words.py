"""The plain form in which typed words are compared, and Ask's tables of words."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from agent.tokens import one_line
from agent.words import normalise
from agent.words.messages import sentences


@cache
def tables(name: str) -> dict[str, Any]:
    """The TOML file of that name in this folder."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def label(name: str) -> str:
    """The words for a name that a tool uses, such as `lock-out` for `lock_out`."""
    return str(tables("guidance")["labels"].get(name, name))


def plain(text: str) -> str:
    """A text as the guardrails read it, without its commas, and with `PE101` as two words."""
    return normalise(" ".join(sentences(text.replace("_", " "))))


def stem(word: str) -> str:
    """A word without its ending, so that `stops`, `stopped` and `stopping` are all `stop`."""
    word = re.sub(r"(?<=\w{3})(?:(?<!s)s|ed|ings?)$", "", word)
    return re.sub(r"(?<=\w{4})e$|(?<=\w\w([bgmnpt]))\1$", "", word)


@lru_cache(maxsize=4096)
def stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, plain(text).split()))


def quoted(text: str) -> str:
    """Text from a file or a person, cut to one line and put in quotes."""
    return '"' + one_line(text, 160).replace('"', "'") + '"'


def joined(items: Sequence[str], last: str = "and") -> str:
    """Such as `a, b and c`."""
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)
