"""The words of headers, states and months, in the main European languages. vocabulary.toml lists them."""

import re
import tomllib
import unicodedata
from enum import Enum, StrEnum, auto
from functools import lru_cache
from pathlib import Path

_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_UNACCENTED = str.maketrans({"ł": "l", "ø": "o", "æ": "ae", "º": "o", "°": "o", "№": " no ", "#": " no "})


def _without_accents(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))


def plain(text: str) -> str:
    """Lower-case words without accents, from `MsgNumber` as from `N° défaut`."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", text[:200]).casefold()
    return " ".join(re.findall(r"[^\W\d_]+|\d+", _without_accents(text).translate(_UNACCENTED)))


def _words(words: str) -> re.Pattern[str]:
    """Whole words, where `*` stands for the rest of a compound and `_` for a space."""
    stems = _without_accents(words).split()
    return re.compile(rf"\b(?:{'|'.join(stems)})\b".replace("*", r"\w*").replace("_", " "))


class Word(Enum):
    """What a word in a column's name speaks of."""

    TIME = auto()
    DATE = auto()
    BEGIN = auto()
    END = auto()
    ASIDE = auto()  # acknowledgement and other things that look like a time or a state and are not the one
    DURATION = auto()
    LATER = auto()  # when some other system took the record in
    OTHER = auto()  # what has codes too, and is no alarm
    ACK = auto()
    ALARM = auto()
    MESSAGE = auto()
    CODE = auto()
    NUMBER = auto()
    TAG = auto()
    TEXT = auto()
    NAME = auto()
    TYPE = auto()
    RANK = auto()
    MACHINE = auto()
    PLACE = auto()
    STATE = auto()
    VALUE = auto()
    TRADE = auto()


OF_ALARMS = frozenset({Word.ALARM, Word.MESSAGE, Word.RANK, Word.ACK})
_HEADER_WORDS = {Word[name]: _words(words) for name, words in _TABLES["headers"].items()}


@lru_cache(maxsize=4096)
def meaning(header: str) -> frozenset[Word]:
    words = plain(header)
    return frozenset(word for word, pattern in _HEADER_WORDS.items() if pattern.search(words))


def is_a_duration(header: str) -> bool:
    """`Downtime start` is none: it is a time like any other."""
    return Word.DURATION in meaning(header) and meaning(header).isdisjoint({Word.BEGIN, Word.END, Word.DATE})


TIME_PARTS = [_words(names) for names in _TABLES["time_parts"].values()]  # for a time spread over a column each


class Change(StrEnum):
    """What a row says has happened to its alarm."""

    ON = "an activation"
    OFF = "a return to normal"
    ACK = "an acknowledgement"


_STATE_WORDS = [(Change[name], _words(words)) for name, words in _TABLES["states"].items()]  # in order of precedence
_STATE_SIGNS = {"+": Change.ON, "-": Change.OFF, "*": Change.ACK}


def change_of(state: str) -> Change | None:
    words = plain(re.sub(r"^\(\w+\)(?=\w)", "", state))  # some panels bracket the changes that came earlier
    return _STATE_SIGNS.get(state) or next((change for change, known in _STATE_WORDS if known.search(words)), None)


_ALARM_WORDS = {name: _words(words) for name, words in _TABLES["alarms"].items()}


def is_a_level(words: str) -> bool:
    return bool(_ALARM_WORDS["LEVELS"].search(plain(words)))


def speaks_of_trouble(text: str) -> bool:
    return bool(_ALARM_WORDS["TROUBLE"].search(plain(text))) or Word.ALARM in meaning(text)


def speaks_of_a_reason(text: str) -> bool:
    return bool(_ALARM_WORDS["REASON"].search(plain(text)))


def speaks_of_a_stop(text: str) -> bool:
    return bool(_ALARM_WORDS["STOPPING"].search(plain(text)))


_SIGNAL_WORDS = {name: _words(words) for name, words in _TABLES["signals"].items()}


@lru_cache(maxsize=4096)
def signal_words(text: str) -> frozenset[str]:
    """The keys of the `[signals]` table that it speaks of."""
    return frozenset(name for name, pattern in _SIGNAL_WORDS.items() if pattern.search(plain(text)))
