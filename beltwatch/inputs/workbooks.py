"""The rows of a workbook's sheet, as text."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import BinaryIO

from python_calamine import CalamineSheet, CalamineWorkbook

from beltwatch.errors import BadInput

MAX_UNPACKED_BYTES = 1_000 * 2**20
FREE_CELLS = 2_000_000  # a sheet may span this many more cells than its bytes could fill


def sheets_of(file: BinaryIO, name: str) -> dict[str, Callable[[], Iterator[tuple[int, list[str]]]]]:
    """Return the sheets that are not empty, by their titles. Calling one yields each row's number and cells."""

    def rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[str]]]:
        with _reported(name):
            yield from enumerate((list(map(_as_text, row)) for row in sheet.iter_rows()), 1)

    with _reported(name):
        if zipfile.is_zipfile(file):
            _check_extent(file, name)
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        return {
            sheet.name: partial(rows, sheet) for sheet in map(book.get_sheet_by_name, book.sheet_names) if sheet.height
        }


@contextmanager
def _reported(name: str) -> Iterator[None]:
    """Turn the library's failures into `BadInput`. It is written in Rust, and its panics are no `Exception`."""
    try:
        yield
    except (BadInput, KeyboardInterrupt, GeneratorExit, SystemExit):
        raise
    except BaseException as error:
        problem = "it is damaged or locked, or a date cell holds a number that is no date"
        raise BadInput(f"{name} cannot be opened as a workbook: {problem}. Mend it, or save it as CSV.") from error


def _check_extent(file: BinaryIO, name: str) -> None:
    """Refuse a workbook that would take gigabytes. A sheet is loaded as a rectangle that reaches its farthest cell."""
    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise BadInput(f"{name} unpacks to over {MAX_UNPACKED_BYTES >> 20:,} MB. Save it as CSV.")
        for part in (part for part in archive.infolist() if "worksheets/" in part.filename):
            column, row = b"A", 1
            with archive.open(part) as sheet:
                while block := sheet.read(2**22):
                    cells = re.findall(rb"""r=["']([A-Z]{1,3})(\d{1,7})["'][^>/]{0,80}>""", block)
                    column = max({column, *(letters for letters, _ in cells)}, key=lambda name: (len(name), name))
                    row = max([row, *(int(digits) for _, digits in cells)])
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(column)))
            if width * row > FREE_CELLS + part.file_size:
                problem = f"{name} has a stray cell far from its table, which now reaches to {column.decode()}{row}."
                raise BadInput(f"{problem} Delete that cell, or save the table as CSV.")


def _as_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
