"""CSV that a spreadsheet opens as data, whatever people, files and models wrote into it."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

FORMULA_STARTS = ("=", "+", "-", "@")


def as_text(cell: object) -> object:
    """An apostrophe in front stops a spreadsheet from running text as a formula."""
    if isinstance(cell, str) and (cell.lstrip().startswith(FORMULA_STARTS) or cell.startswith(("\t", "\r"))):
        return f"'{cell}"
    return cell


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """UTF-8 with the byte-order mark that Excel needs. All text is quoted, so a semicolon cannot start a new cell."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow([as_text(column) for column in columns])
    writer.writerows([as_text(cell) for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


@dataclass(frozen=True, slots=True)
class Listing:
    columns: tuple[str, ...]
    rows: Iterable[Sequence[object]]

    def shown(self, limit: int | None = None) -> tuple[list[str], list[list[object]]]:
        """The first rows, without the columns that are empty in all of them."""
        rows = list(islice(self.rows, limit))
        used = [n for n in range(len(self.columns)) if any(row[n] not in ("", None) for row in rows)]
        return [self.columns[n] for n in used], [[row[n] for n in used] for row in rows]

    def csv(self) -> bytes:
        return to_csv(self.columns, self.rows)
