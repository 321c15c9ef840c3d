"""The cells of a table: tidied, as numbers, and as a column of repeated names."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

MAX_CHARS = 500
NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
EMPTY = frozenset({"", "-", "--", "---", "n/a", "#n/a", "nan", "nat", "null", "none", "#value!", "#ref!", "\\n"})


@dataclass(frozen=True, slots=True)
class Labels:
    """A column of repeated names: for each row, its place in `names`."""

    index: Ints
    names: list[str]

    def __getitem__(self, row: int) -> str:
        return self.names[int(self.index[row])]

    def where(self, holds: Callable[[str], object]) -> Mask:
        """Return the rows whose name passes a test, which is made once for each name."""
        rows: Mask = np.array([bool(holds(name)) for name in self.names], dtype=bool)[self.index]
        return rows

    def among(self, names: Iterable[str]) -> Mask:
        """Return the rows that have one of these names, in any letter case."""
        wanted = set(map(str.casefold, names))
        return self.where(lambda name: name.casefold() in wanted)

    def tolist(self) -> list[str]:
        return [self.names[place] for place in self.index.tolist()]

    def take(self, rows: Ints | Mask) -> "Labels":
        """Return these rows, with only the names that they use."""
        used, index = np.unique(self.index[rows], return_inverse=True)
        return Labels(index, [self.names[place] for place in used])

    def renamed(self, names: Sequence[str]) -> "Labels":
        """Return the same rows with a new name for each old one. Those that get the same name become one."""
        merged = labels_of(pd.Series(names, dtype="str"))
        return Labels(merged.index[self.index], merged.names)

    def joined(self, other: "Labels") -> "Labels":
        """Return each row's name followed by its name in another column."""
        index, pairs = pd.factorize(self.index * len(other.names) + other.index)
        places = (divmod(pair, len(other.names)) for pair in pairs.tolist())
        return Labels(index, [f"{self.names[own]} {other.names[theirs]}".strip() for own, theirs in places])


def distinct(column: "pd.Series[str]") -> tuple[Ints, "pd.Series[str]"]:
    """Return each row's place among a column's different cells, and those cells, so that each is read only once."""
    index, cells = pd.factorize(column)
    if isinstance(cells, pd.CategoricalIndex):
        cells = cells.categories.take(cells.codes)
    return index, pd.Series(cells, dtype="str")


def labels_of(column: "pd.Series[str]") -> Labels:
    """Return a column's tidy names. Names that differ only in letter case are one, spelled as it first was."""
    index, raw = distinct(column)
    spellings: dict[str, tuple[int, str]] = {}
    places = [spellings.setdefault(name.casefold(), (len(spellings), name))[0] for name in map(tidy, raw.tolist())]
    return Labels(np.array(places, dtype=np.intp)[index], [name for _, name in spellings.values()])


def tidy(cell: str) -> str:
    """Return a cell as a person would read it: without a spreadsheet's wrapping, colour codes, odd spaces or `.0`."""
    cell = cell[:MAX_CHARS]
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", re.sub(r"\x1b\[[\d;]*m|[\ufeff\u200b]", "", cell))
        cell = "".join(char if char.isprintable() else " " for char in cell)
    cell = " ".join(cell.split())
    if cell.startswith(("'", '="')):
        cell = re.sub(r"""^="(.*)"$|^'([^']*)'$|^'""", r"\1\2", cell).strip()
    return re.sub(r"^(\d+)[.,]0$", r"\1", cell) if cell.endswith((".0", ",0")) else cell


def is_empty(cell: str) -> bool:
    """Whether a tidy cell is blank, or a word for blank such as `NULL`."""
    return cell.casefold() in EMPTY


def stripped(column: "pd.Series[str]") -> "pd.Series[str]":
    """Return a column of times or numbers without the spaces, quotes and brackets around its cells."""
    if not column.str.isascii().all():
        column = column.str.normalize("NFKC").str.replace(r"\d", lambda digit: str(int(digit[0])), regex=True)
    return column.str.strip(" \t\n\0'\"=[]#")


def numbers_of(column: "pd.Series[str]") -> Floats:
    """Return each cell's number, with a decimal point or comma. A cell that is no number gives NaN."""
    numbers = column.where(column.str.fullmatch(NUMBER)).str.replace(",", ".").str.lstrip("+")
    return np.array(numbers.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan), dtype=np.float64)
