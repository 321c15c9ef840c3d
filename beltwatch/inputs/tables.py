"""From a text file or a workbook to a table of text cells, with every line accounted for."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from beltwatch.errors import BadInput
from beltwatch.inputs.encodings import WORKBOOK_STARTS
from beltwatch.inputs.logs.layouts import MAX_COLUMNS, Row, filled_width
from beltwatch.inputs.logs.records import Ints, Mask, Skipped
from beltwatch.inputs.logs.texts import BLOCK_LINES, TextRows
from beltwatch.inputs.logs.vocabulary import Word, meaning
from beltwatch.inputs.logs.workbooks import SheetRows
from beltwatch.inputs.reading import Columns, Reading, quoted
from beltwatch.jobs import Progress, no_progress

BLOCK_CELLS = 400_000
SAMPLE_ROWS = 20_000
SHOWN_ROWS = 6

Source = bytes | Path


@dataclass(frozen=True, slots=True)
class Limit:
    of: str
    megabytes: int
    rows: int

    def check(self, name: str, size: int, rows: int = 0) -> None:
        over = f"{self.megabytes:,} MB" if size > self.megabytes << 20 else f"{self.rows / 1e6:g} million rows"
        if size > self.megabytes << 20 or rows > self.rows:
            raise BadInput(f"{name} is over the limit of {over} for {self.of}. Export a shorter period.")


ALARM_LIMIT = Limit("alarms", 200, 2_000_000)
SIGNAL_LIMIT = Limit("signals", 2_000, 25_000_000)


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    form: str  # such as "cp1252 text with semicolons"
    cells: pd.DataFrame
    lines: Ints
    overlong: Mask  # rows with more cells than the header; the surplus is joined to the last
    titles: tuple[str, ...] | None  # the text above the header; None where there is no header
    skipped: tuple[Skipped, ...]
    sheets: tuple[str, ...] = ()

    @property
    def headers(self) -> list[str]:
        return list(self.cells.columns)

    @property
    def words(self) -> set[Word]:
        """What its header, and the text above that, speak of."""
        return {word for text in (*self.headers, *(self.titles or ())) for word in meaning(text)}

    def unused(self, columns: Columns) -> list[str]:
        return [name for name in self.headers if not any(name in names for names in columns.values())]

    def shown(self, rows: Ints, remarks: Sequence[str] = ()) -> list[str]:
        """The first few of these rows, to go with a question. Each may have a remark on how it would be counted."""
        cells = (" | ".join(self.cells.iloc[row])[:110] for row in rows[:SHOWN_ROWS].tolist())
        ends = chain((f"  <- {each}" for each in remarks), [""] * SHOWN_ROWS)
        return [f"line {self.lines[row]}: {text}{end}" for row, text, end in zip(rows, cells, ends, strict=False)]


class TableFile:
    """A file that has been opened far enough to know its layout. It can be read whole, or a block at a time."""

    def __init__(self, source: Source, name: str, choices: Reading, limit: Limit = SIGNAL_LIMIT) -> None:
        def opened() -> BinaryIO:
            try:
                return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")
            except OSError as error:
                raise BadInput(f"Cannot read {name}: {error.strerror}.") from error

        with opened() as file:
            is_workbook = file.read(4).startswith(WORKBOOK_STARTS)
            self.source, self.name, self.size = source, name, file.seek(0, io.SEEK_END)
        limit.check(name, self.size)
        if choices.sheet and not is_workbook:
            raise BadInput(f"{name} is not a workbook, so it has no sheet {quoted(choices.sheet)}.")
        self._rows = SheetRows(opened, name, choices.sheet) if is_workbook else TextRows(opened, name, choices.encoding)
        self._header_line, self._header = self._rows.layout.header or (0, [])
        self._width = self._rows.layout.width
        limit.check(name, self.size, self._rows.count - self._header_line)
        if self._width > MAX_COLUMNS:
            raise BadInput(f"{name} has over {MAX_COLUMNS} columns. Export fewer.")

    def sample(self) -> Table:
        """Runs of rows from all through the file; or all of a short one."""
        return self._joined(self._blocks(self._rows.rows(SAMPLE_ROWS // (1 + self._rows.count // BLOCK_LINES))))

    def whole(self, progress: Progress = no_progress) -> Table:
        ALARM_LIMIT.check(self.name, self.size, self._rows.count - self._header_line)
        return self._joined(self.blocks(progress))

    def blocks(self, progress: Progress) -> Iterator[Table]:
        return self._blocks(self._rows.rows(), progress)

    def _blocks(self, rows: Iterator[Row], progress: Progress = no_progress) -> Iterator[Table]:
        while block := list(islice(rows, BLOCK_CELLS // max(4, self._width))):
            yield self._table(block)
            progress("Reading rows", min(1.0, block[-1][0] / max(1, self._rows.count)))

    def _table(self, rows: list[Row]) -> Table:
        header_line, header, width = self._header_line, self._header, self._width
        skipped: defaultdict[str, list[int]] = defaultdict(list)
        titles, lines, overlong, kept = [], [], [], []
        for line, cells in rows:
            if not "".join(cells).strip(" \t\n\0\x1a\xa0"):
                skipped["blank row"].append(line)
            elif line < header_line:
                skipped["above the header"].append(line)
                titles.append(" ".join(cells))
            elif line > header_line:
                if len(cells) > width and filled_width(cells) > width:
                    overlong.append(line)
                    cells[width - 1] = ", ".join(cells[width - 1 : filled_width(cells)])
                lines.append(line)
                kept.append(cells if len(cells) == width else (cells + [""] * width)[:width])
        form = self._rows.form + (f", header on line {header_line}" if header else ", no header")
        if header and width > filled_width(header):
            form += ", with fewer names than most rows have cells; check that no column has shifted"
        return Table(
            self.name,
            form,
            pd.DataFrame(kept, columns=_names(header, width), dtype="str"),
            np.array(lines, dtype=np.intp),
            np.isin(lines, overlong),
            tuple(titles) if header else None,
            tuple(Skipped(reason, np.array(found)) for reason, found in skipped.items()),
            self._rows.sheets,
        )

    def _joined(self, blocks: Iterator[Table]) -> Table:
        tables = list(blocks)
        if not any(len(each.lines) for each in tables):
            raise BadInput(
                f"{self.name} has a header and no rows below it." if self._header else f"{self.name} is empty."
            )
        skipped: defaultdict[str, list[Ints]] = defaultdict(list)
        for each in (each for table in tables for each in table.skipped):
            skipped[each.reason].append(each.lines)
        return replace(
            tables[0],
            cells=pd.concat([each.cells for each in tables], ignore_index=True),
            lines=np.concatenate([each.lines for each in tables]),
            overlong=np.concatenate([each.overlong for each in tables]),
            skipped=tuple(Skipped(reason, np.concatenate(found)) for reason, found in skipped.items()),
        )


def _names(header: list[str], width: int) -> list[str]:
    names: list[str] = []
    for place, name in enumerate(islice(chain(header, [""] * width), width), 1):
        name = name or f"column {place}"
        while name in names:
            name += f" ({place})"
        names.append(name)
    return names
