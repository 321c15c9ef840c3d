"""The rows of a workbook's sheet, as text."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from typing import BinaryIO

from python_calamine import CalamineSheet, CalamineWorkbook

from beltwatch.errors import BadInput
from beltwatch.inputs.logs.layouts import HEAD_ROWS, Row, layout_of
from beltwatch.inputs.logs.texts import BLOCK_LINES
from beltwatch.inputs.reading import listed, quoted

MAX_UNPACKED_BYTES = 1_000 * 2**20
FREE_CELLS = 2_000_000  # a sheet may span this many more cells than its bytes could fill


class SheetRows:
    """The sheet that is named, or else the one that looks most like a table of records."""

    def __init__(self, opened: Callable[[], BinaryIO], name: str, chosen: str | None) -> None:
        self._name = name
        with _reported(name), opened() as file:
            if zipfile.is_zipfile(file):
                _check_extent(file, name)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            titles = [title for title in book.sheet_names if not chosen or title.casefold() == chosen.casefold()]
            sheets = {title: book.get_sheet_by_name(title) for title in titles}
        if not sheets:
            raise BadInput(f"{name} has no sheet {quoted(chosen)}; it has {listed(book.sheet_names)}.")
        filled = {title: sheet for title, sheet in sheets.items() if sheet.height}
        if not filled:
            raise BadInput(f"{name} is empty.")
        layouts = {title: layout_of(islice(self._rows_of(sheet), HEAD_ROWS)) for title, sheet in filled.items()}
        title = max(filled, key=lambda each: (layouts[each].merit[1], filled[each].height))
        self._sheet, others = filled[title], len(filled) - 1
        self.layout, self.sheets, self.count = layouts[title], tuple(book.sheet_names), self._sheet.height
        self.form = f"sheet {quoted(title)} of a workbook" + (f"; {others} more with data, not read" if others else "")

    def rows(self, each_block: int | None = None) -> Iterator[Row]:
        return self._rows_of(self._sheet, each_block or BLOCK_LINES)

    def _rows_of(self, sheet: CalamineSheet, each_block: int = BLOCK_LINES) -> Iterator[Row]:
        with _reported(self._name):
            for place, row in enumerate(sheet.iter_rows()):
                if place % BLOCK_LINES < each_block or place + 1 == sheet.height:
                    yield place + 1, [_as_text(cell) for cell in row]


@contextmanager
def _reported(name: str) -> Iterator[None]:
    """The library is written in Rust, and where it panics it raises what is no `Exception`."""
    try:
        yield
    except (BadInput, KeyboardInterrupt, GeneratorExit, SystemExit):
        raise
    except BaseException as error:
        problem = "it is damaged or locked, or a date cell holds a number that is no date"
        raise BadInput(f"{name} cannot be opened as a workbook: {problem}. Mend it, or save it as CSV.") from error


def _check_extent(file: BinaryIO, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far from the table would take gigabytes."""
    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise BadInput(f"{name} unpacks to over {MAX_UNPACKED_BYTES >> 20:,} MB. Save it as CSV.")
        for part in (each for each in archive.infolist() if "worksheets/" in each.filename):
            column, row = b"A", 1
            with archive.open(part) as sheet:
                while block := sheet.read(2**22):
                    cells = re.findall(rb"""r=["']([A-Z]{1,3})(\d{1,7})["'][^>/]{0,80}>""", block)
                    column = max({column, *(each for each, _ in cells)}, key=lambda each: (len(each), each))
                    row = max([row, *(int(each) for _, each in cells)])
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(column)))
            if width * row > FREE_CELLS + part.file_size:
                problem = f"{name} has a stray cell far from its table, which now reaches to {column.decode()}{row}."
                raise BadInput(f"{problem} Delete that cell, or save the table as CSV.")


def _as_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
