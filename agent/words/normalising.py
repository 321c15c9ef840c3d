"""Text reduced to one plain form, so that a table need not know every way of typing a word."""

import re
import unicodedata
from collections.abc import Sequence

Rewrites = Sequence[tuple[str, str]]  # regular expressions and their replacements, applied in order

ONLY_WORDS: Rewrites = ((r"[\W_]|(?<=\d)(?=\D)|(?<=\D)(?=\d)", " "),)
# Between the words of a tag such as `MotorCurrentHigh`, but not inside `mA` or `kW`.
_INSIDE_A_TAG = r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Za-z])(?=[A-Z][a-z]{2})"
# Letters and marks that Unicode does not decompose.
_PLAIN_LETTERS = str.maketrans({"ł": "l", "ø": "o", "æ": "ae", "\u2018": "'", "\u2019": "'"})


def fold(text: str) -> str:
    """The text in lower case, without accents or invisible characters."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    bare = "".join(char for char in decomposed if unicodedata.category(char) not in ("Mn", "Cf"))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def normalise(text: str, rewrites: Rewrites = ONLY_WORDS, *, split_tags: bool = True) -> str:
    """The text folded and rewritten, with single spaces. By default, `MsgNumber_2` becomes `msg number 2`."""
    if split_tags:
        text = re.sub(_INSIDE_A_TAG, " ", unicodedata.normalize("NFKC", text))
    text = fold(text)
    for pattern, replacement in rewrites:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())
