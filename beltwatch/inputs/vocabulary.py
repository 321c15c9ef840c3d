"""What the words of headers, states and tags mean. vocabulary.toml lists them, in the main European languages."""

import re
import tomllib
from enum import StrEnum
from functools import lru_cache
from pathlib import Path

from agent.words import Vocabulary, normalise
from agent.words.normalising import ONLY_WORDS


class Change(StrEnum):
    """What a row says has happened to its alarm."""

    ON = "an activation"
    OFF = "a return to normal"
    ACK = "an acknowledgement"


_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_STATES = Vocabulary.of_words({Change[name]: words for name, words in _TABLES["states"].items()})
_STATE_SIGNS = {"+": Change.ON, "-": Change.OFF, "*": Change.ACK}
_HEADERS: Vocabulary[str] = Vocabulary.of_words(_TABLES["headers"])
CELL_WORDS: Vocabulary[str] = Vocabulary.of_words(_TABLES["cells"])
SIGNAL_WORDS: Vocabulary[str] = Vocabulary.of_words(_TABLES["signals"])
TIME_PARTS: Vocabulary[str] = Vocabulary.of_words(_TABLES["time_parts"])


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Return lower-case words without accents, from `MsgNumber` as from `N° défaut`."""
    return normalise(text[:200], (("#", " no "), ("(?<=n)°", "o"), *ONLY_WORDS))


@lru_cache(maxsize=4096)
def meaning(header: str) -> frozenset[str]:
    """Return the keys of the `[headers]` table that a column's name speaks of."""
    return frozenset(_HEADERS.names_in(plain(header)))


@lru_cache(maxsize=4096)
def signal_words(text: str) -> frozenset[str]:
    """Return the keys of the `[signals]` table that a text speaks of."""
    return frozenset(SIGNAL_WORDS.names_in(plain(text)))


@lru_cache(maxsize=4096)
def change_of(state: str) -> Change | None:
    """Return what a state such as `Incoming` says has happened, or None if its words are not known."""
    words = plain(re.sub(r"^\(\w+\)(?=\w)", "", state))  # some panels bracket the changes that came earlier
    return _STATE_SIGNS.get(state) or next(iter(_STATES.names_in(words)), None)


def speaks_of(subject: str, text: str) -> bool:
    """Whether a text has a word from one list of the `[cells]` table."""
    return bool(CELL_WORDS[subject].search(plain(text)))


def is_trouble(text: str) -> bool:
    """Whether a text speaks of an alarm, or of something that goes wrong."""
    return speaks_of("trouble", text) or "alarm" in meaning(text)
