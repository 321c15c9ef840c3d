"""Tidying the cells of a table."""

import re
import unicodedata

import numpy as np
import pandas as pd

from beltwatch.logs.records import Labels

MAX_CHARS = 500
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


def is_empty(cell: str) -> bool:
    return cell.casefold() in EMPTY
