"""Tidying the cells of a table."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from beltwatch.inputs.logs.records import Labels

MAX_CHARS = 500
MANY_TEXTS = 20
_READING = re.compile(
    r"(?<![\w.,])-?\d+(?:[.,]\d+)?(?= ?(?:[%°]|(?:m?A|k?V|k?W|m?bar|k?Pa|psi|rpm|Hz|m?s|mm|m/s|kg)\b))"
    r"|(?:(?<==)|(?<== ))-?\d+(?:[.,]\d+)?"
)
EMPTY = frozenset({"", "-", "--", "---", "n/a", "#n/a", "nan", "nat", "null", "none", "#value!", "#ref!", "\\n"})


def tidy(cell: str) -> str:
    """As a person would read it: without a spreadsheet's wrapping, colour codes, odd spaces or `.0`."""
    cell = cell[:MAX_CHARS]
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", re.sub(r"\x1b\[[\d;]*m|[\ufeff\u200b]", "", cell))
        cell = "".join(char if char.isprintable() else " " for char in cell)
    cell = " ".join(cell.split())
    if cell.startswith(("'", '="')):
        cell = re.sub(r"""^="(.*)"$|^'([^']*)'$|^'""", r"\1\2", cell).strip()
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell) if cell.endswith((".0", ",0")) else cell


def labels_of(column: "pd.Series[str]") -> Labels:
    """Names that differ only in letter case are one name, spelled as it first was."""
    index, raw = pd.factorize(column)
    names: list[str] = []
    places: dict[str, int] = {}
    merged = []
    for name in map(tidy, raw.tolist()):
        place = places.setdefault(name.casefold(), len(names))
        merged.append(place)
        if place == len(names):
            names.append(name)
    return Labels(np.array(merged, dtype=np.intp)[index], names)


def renamed(labels: Labels, names: Sequence[str]) -> Labels:
    """With a new name for each of its own. Those that get the same name become one."""
    merged = labels_of(pd.Series(names, dtype="str"))
    return Labels(merged.index[labels.index], merged.names)


def unread(text: str) -> str:
    """`Current 15.2 A` as `Current # A`."""
    return _READING.sub("#", text)


def without_readings(texts: Labels) -> Labels | None:
    """None unless it is their readings that keep most of the texts apart."""
    if len(texts.names) < MANY_TEXTS:
        return None
    merged = renamed(texts, [unread(name) for name in texts.names])
    return merged if 3 * len(merged.names) < len(texts.names) else None


def is_empty(cell: str) -> bool:
    return cell.casefold() in EMPTY
