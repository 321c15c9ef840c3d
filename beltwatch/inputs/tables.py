"""From a text file or a workbook to a table of text cells, with every line accounted for."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import csv as arrow_csv

from beltwatch.errors import BadInput
from beltwatch.inputs.cells import Ints, Labels, Mask, labels_of, tidy
from beltwatch.inputs.encodings import WORKBOOK_STARTS, check_text, encoding_of
from beltwatch.inputs.reading import Answer, Question, Reading, listed, quoted
from beltwatch.inputs.time_columns import shape_of
from beltwatch.inputs.vocabulary import meaning, plain, signal_words
from beltwatch.inputs.workbooks import sheet_rows, sheets_of
from beltwatch.jobs import Progress, no_progress

BLOCK_CHARS = 8_000_000
SAMPLE_CHARS = 400_000
SHEET_BLOCK_ROWS = 20_000
HEAD_ROWS = 300  # the header is looked for among these
LONGEST_RECORD = 50  # lines
MAX_COLUMNS = 500
SHOWN_ROWS = 6
SEPARATORS = {"tabs": "\t", "semicolons": ";", "commas": ",", "bars": "|"}
_LEADING_TIME = re.compile(r"\W?(.{0,30}?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?\S{0,12}?)[\]:]?\s+(?:[->] )?(.*)")

Source = bytes | Path
Row = tuple[int, list[str]]  # the line that it starts on, and its cells


class Limit(NamedTuple):
    of: str
    megabytes: int
    rows: int

    def check(self, name: str, size: int, rows: int = 0) -> None:
        """Raise `BadInput` for a file that is over this limit."""
        over = f"{self.megabytes:,} MB" if size > self.megabytes << 20 else f"{self.rows / 1e6:g} million rows"
        if size > self.megabytes << 20 or rows > self.rows:
            raise BadInput(f"{name} is over the limit of {over} for {self.of}. Export a shorter period.")


ALARM_LIMIT = Limit("alarms", 200, 2_000_000)
SIGNAL_LIMIT = Limit("signals", 2_000, 25_000_000)


class Skipped(NamedTuple):
    """Rows that were left out for one reason."""

    reason: str
    lines: Ints  # of the file, counted from 1


class _Layout(NamedTuple):
    rows_agree: bool  # most rows split into several cells
    known_names: int
    width: int
    header_line: int  # 0 where there is none
    header: list[str]
    titles: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Table:
    """The rows of a file, or some of them."""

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

    def column_named(self, name: str) -> str:
        """Return the header that a person means, in any letter case or by its number."""
        for spelling in (str, str.casefold, plain):
            for header in self.headers:
                if spelling(header) and spelling(header) == spelling(name.strip()):
                    return header
        if name.isdecimal() and len(name) < 5 and 1 <= int(name) <= len(self.headers):
            return self.headers[int(name) - 1]
        raise BadInput(f"{self.name} has no column {quoted(name)}. Its columns are {listed(self.headers)}.")

    def labels(self, names: Sequence[str]) -> Labels:
        """Return the names in these columns, joined. With no column, every row has the empty name."""
        labels = Labels(np.zeros(len(self.lines), dtype=np.intp), [""])
        for place, name in enumerate(names):
            own = labels_of(self.cells[name])
            labels = labels.joined(own) if place else own
        return labels

    def shown(self, rows: Ints, remarks: Iterable[str]) -> list[str]:
        """Return the first few of these rows for a question, each with a remark on how it would be counted."""
        return [
            f"line {self.lines[row]}: {' | '.join(self.cells.iloc[row])[:110]}  <- {remark}"
            for row, remark in zip(rows[:SHOWN_ROWS].tolist(), remarks, strict=False)
        ]


class TableFile:
    """A file that has been opened far enough to know its layout. It can be read whole, or a block at a time."""

    def __init__(self, source: Source, name: str, reading: Reading, limit: Limit = SIGNAL_LIMIT) -> None:
        self.name, self.source, self._sheet = name, source, None
        self._sheets: tuple[str, ...] = ()
        with self._opened() as file:
            is_workbook = file.read(4).startswith(WORKBOOK_STARTS)
            self.size = file.seek(0, io.SEEK_END)
            limit.check(name, self.size)
            file.seek(0)
            if is_workbook:
                self._open_workbook(file, reading.sheet)
            elif reading.sheet:
                raise BadInput(f"{name} is not a workbook, so it has no sheet {quoted(reading.sheet)}.")
            else:
                self._open_text(encoding_of(iter(partial(file.read, 200_000), b""), name, reading.encoding))
        if self._layout.width > MAX_COLUMNS:
            raise BadInput(f"{name} has over {MAX_COLUMNS} columns. Export fewer.")
        self._form += f", header on line {self._layout.header_line}" if self._layout.header else ", no header"
        if 0 < _filled_width(self._layout.header) < self._layout.width:
            self._form += ", with fewer names than most rows have cells; check that no column has shifted"

    def sample(self) -> Table:
        """Return runs of rows from all through the file, or all of a short one."""
        if self._sheet:
            return self._joined(self.blocks(no_progress))
        return self._joined(self._split_text(line, text) for line, text in self._sample_texts())

    def whole(self, progress: Progress = no_progress) -> Table:
        """Return all the rows of an alarm log."""
        return self._joined(self.blocks(progress, ALARM_LIMIT))

    def blocks(self, progress: Progress, limit: Limit = SIGNAL_LIMIT) -> Iterator[Table]:
        """Yield all the rows, a block at a time."""
        limit.check(self.name, self.size)
        if self._sheet:
            rows = sheet_rows(self._sheet, self.name)
            while block := list(islice(rows, SHEET_BLOCK_ROWS)):
                yield self._from_rows(block)
            return
        for number, (line, text) in enumerate(self._texts()):
            table = self._split_text(line, text)
            limit.check(self.name, self.size, int(table.lines.max(initial=0)) - self._layout.header_line)
            yield table
            if number:  # the first block is the header
                progress("Reading rows", min(1.0, number * BLOCK_CHARS / self.size))

    def _opened(self) -> BinaryIO:
        try:
            return io.BytesIO(self.source) if isinstance(self.source, bytes) else self.source.open("rb")
        except OSError as error:
            raise BadInput(f"Cannot read {self.name}: {error.strerror}.") from error

    def _open_workbook(self, file: BinaryIO, chosen: str | None) -> None:
        """Take the sheet that is named, or else the one whose header says most."""
        sheets = sheets_of(file, self.name)
        titles = [title for title in sheets if not chosen or title.casefold() == chosen.casefold()]
        if not titles:
            raise BadInput(f"{self.name} has no sheet {quoted(chosen)}; it has {listed(list(sheets))}.")
        layouts = {
            title: _layout_of(islice(sheet_rows(sheets[title], self.name), HEAD_ROWS))
            for title in titles
            if sheets[title].height
        }
        if not layouts:
            raise BadInput(f"{self.name} is empty.")
        best = max(layouts, key=lambda title: (layouts[title].known_names, sheets[title].height))
        alike = [title for title, layout in layouts.items() if layout.header == layouts[best].header]
        if len(alike) > 1:
            answers = [Answer(f"Read {quoted(title)}", Reading(sheet=title)) for title in alike]
            raise Question(
                f"{self.name} has {len(alike)} sheets with the same columns, and one is read at a time.", answers
            )
        self._sheet, self._sheets, self._layout = sheets[best], tuple(sheets), layouts[best]
        self._form = f"sheet {quoted(best)} of a workbook"
        if len(layouts) > 1:
            self._form += f"; {len(layouts) - 1} more with data, not read"

    def _open_text(self, encoding: str) -> None:
        """Take the way of splitting lines that gives the best table."""
        self._encoding = encoding
        with io.TextIOWrapper(self._opened(), encoding, errors="replace") as text:
            try:
                head = list(islice(text, HEAD_ROWS))
            except UnicodeError as error:
                raise BadInput(f"{self.name} is not {encoding} text.") from error
        check_text("".join(head), self.name)
        splitters: dict[str, Callable[[Sequence[str]], Iterator[Row]]] = {
            **{words: partial(_separated, separator=separator) for words, separator in SEPARATORS.items()},
            "aligned columns": lambda lines: enumerate((re.split(r"\s{2,}|\t", line.strip()) for line in lines), 1),
            "a time at the start of each line": _timed_lines,
        }
        layouts = {words: _layout_of(split(head)) for words, split in splitters.items()}
        if not any(layout.rows_agree for layout in layouts.values()) and len({len(n.split()) for n in head[:20]}) == 1:
            splitters["spaces"] = lambda lines: enumerate(map(str.split, lines), 1)
            layouts["spaces"] = _layout_of(splitters["spaces"](head))
        # A separator is believed before spaces are, which every text has.
        best = max(layouts, key=lambda words: (layouts[words].rows_agree, words in SEPARATORS, layouts[words][1:3]))
        self._layout, self._split, self._separator = layouts[best], splitters[best], SEPARATORS.get(best)
        self._form = f"{encoding} text with {best}"

    def _texts(self) -> Iterator[tuple[int, str]]:
        """Yield blocks of whole records, each with the number of lines above it."""
        with io.TextIOWrapper(self._opened(), self._encoding, errors="replace") as file:
            above = self._layout.header_line
            yield 0, "".join(islice(file, above))
            while text := file.read(BLOCK_CHARS):
                text += file.readline()
                is_in_quotes = '"' in text and text.count('"') % 2 == 1
                for line in islice(file, LONGEST_RECORD if is_in_quotes else 0):
                    text += line
                    if line.count('"') % 2:
                        break
                yield above, text
                above += text.count("\n")

    def _sample_texts(self) -> Iterator[tuple[int, str]]:
        """Yield the first and the last lines of each block."""
        chars = SAMPLE_CHARS // (1 + self.size // BLOCK_CHARS) + 10_000
        for above, text in self._texts():
            first_end, last_start = text.find("\n", chars) + 1, text.rfind("\n", 0, -1_000) + 1
            if 0 < first_end < last_start:
                yield above, text[:first_end]
                yield above + text.count("\n", 0, last_start), text[last_start:]
            else:
                yield above, text

    def _split_text(self, above: int, text: str) -> Table:
        """Split lines into cells: with Arrow where every line is one regular row, and else line by line."""
        if self._separator and text and above >= self._layout.header_line:
            cells = _regular_cells(text, self._separator, self._layout.width)
            if cells is not None:
                return self._table(cells, above + 1 + np.arange(len(cells)), np.zeros(len(cells), dtype=bool))
        return self._from_rows([(above + line, cells) for line, cells in self._split(list(io.StringIO(text)))])

    def _from_rows(self, rows: list[Row]) -> Table:
        width = self._layout.width
        overlong = [len(cells) > width and _filled_width(cells) > width for _, cells in rows]
        for (_, cells), is_overlong in zip(rows, overlong, strict=True):
            if is_overlong:
                cells[width - 1] = ", ".join(cells[width - 1 : _filled_width(cells)])
        frame = pd.DataFrame([(cells + [""] * width)[:width] for _, cells in rows], columns=range(width), dtype="str")
        return self._table(frame, np.array([line for line, _ in rows], dtype=np.intp), np.array(overlong, dtype=bool))

    def _table(self, cells: pd.DataFrame, lines: Ints, overlong: Mask) -> Table:
        """Return a table without its blank rows, titles and headers."""
        layout = self._layout
        cells.columns = pd.Index(_names(layout.header, layout.width))
        blank, repeated = _rows_like(cells, []), _rows_like(cells, layout.header)
        reasons = {
            "blank row": blank,
            "above the header": ~blank & (lines < layout.header_line),
            "the header again": ~blank & repeated & (lines > layout.header_line),
        }
        kept = ~blank & ~repeated & (lines > layout.header_line)
        skipped = tuple(Skipped(reason, lines[rows]) for reason, rows in reasons.items() if rows.any())
        cells = cells if kept.all() else cells[kept].reset_index(drop=True)
        titles = layout.titles if layout.header else None
        return Table(self.name, self._form, cells, lines[kept], overlong[kept], titles, skipped, self._sheets)

    def _joined(self, blocks: Iterable[Table]) -> Table:
        tables = list(blocks)
        if not any(len(table.lines) for table in tables):
            problem = "has a header and no rows below it" if self._layout.header else "is empty"
            raise BadInput(f"{self.name} {problem}.")
        return replace(
            tables[0],
            cells=pd.concat([table.cells for table in tables], ignore_index=True),
            lines=np.concatenate([table.lines for table in tables]),
            overlong=np.concatenate([table.overlong for table in tables]),
            skipped=by_reason(skipped for table in tables for skipped in table.skipped),
        )


def by_reason(skipped: Iterable[Skipped]) -> tuple[Skipped, ...]:
    """Return the same rows with each reason listed once."""
    lines: dict[str, list[Ints]] = {}
    for reason, own in skipped:
        lines.setdefault(reason, []).append(own)
    return tuple(Skipped(reason, np.concatenate(parts)) for reason, parts in lines.items())


def _layout_of(head: Iterable[Row]) -> _Layout:
    """Find the header, which is the row of names that says most. A row that holds a time or a number is never one."""
    rows = [(line, [tidy(cell) for cell in cells[: MAX_COLUMNS + 1]]) for line, cells in head]
    rows = [(line, cells) for line, cells in rows if any(cells)]
    named = [row for row in rows if _filled(row[1]) > 1 and not any(map(_holds_a_value, row[1]))]
    line, header = max(named, key=lambda row: (_known_names(row[1]), _filled(row[1])), default=(0, []))
    if header and _known_names(header) < 2:
        # In a language that is not known, it must at least be as wide as the rows and stand above most of them.
        is_wide = _filled(header) + (not header[0]) >= _commonest(_filled(cells) for _, cells in rows)
        if not is_wide or 2 * rows.index((line, header)) >= len(rows):
            line, header = 0, []
    body = [cells for number, cells in rows if number > line]
    width = max(_filled_width(header), _commonest(map(_filled_width if header else len, body)), 1)
    rows_agree = width > 1 and sum(len(cells) > 1 for cells in body) >= 0.6 * len(body)
    if not header:
        rows_agree = rows_agree and any(shape_of(cell) for cells in body for cell in cells if not _is_timed_text(cell))
    titles = tuple(" ".join(cells).strip() for number, cells in rows if number < line)
    return _Layout(rows_agree, _known_names(header), width, line, header, titles)


def _holds_a_value(cell: str) -> bool:
    return bool(shape_of(cell)) or _is_timed_text(cell)


def _is_timed_text(cell: str) -> bool:
    """Whether a cell is a time and then words, longer than the name of a zone."""
    found = _LEADING_TIME.match(f" {cell}")
    return bool(found and shape_of(found[1]) and re.search(r"[^\W\d]{5}|[^\W\d] [^\W\d]", found[2]))


def _known_names(cells: list[str]) -> int:
    meanings = {meaning(cell) or signal_words(cell) & {"current", "speed"} for cell in cells if len(cell) < 50}
    return len(meanings - {frozenset()})


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _filled_width(cells: list[str]) -> int:
    """Return a row's width without the empty cells at its end."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _commonest(values: Iterable[int]) -> int:
    return next((value for value, _ in Counter(values).most_common(1)), 0)


def _names(header: list[str], width: int) -> list[str]:
    """Return a name of its own for each column."""
    names: list[str] = []
    for place, name in enumerate(islice(chain(header, [""] * width), width), 1):
        name = name or f"column {place}"
        while name in names:
            name += f" ({place})"
        names.append(name)
    return names


def _rows_like(cells: pd.DataFrame, wanted: list[str]) -> Mask:
    """Return the rows that hold these cells, and nothing after them."""
    matches = np.ones(len(cells), dtype=bool)
    for name, text in zip_longest(cells.columns, wanted[: len(cells.columns)], fillvalue=""):
        column = cells[name] if matches.all() else cells[name][matches]
        matches[matches] = (column.str.strip(" \t\n\0\x1a\xa0'\ufeff") == text).to_numpy()
        if not matches.any():
            break
    return matches


def _regular_cells(text: str, separator: str, width: int) -> pd.DataFrame | None:
    """Return the cells of a block, or None unless each of its lines is one row of the usual width."""
    count = max(width, len(next(_separated([text.partition("\n")[0]], separator))[1]))
    names = [str(place) for place in range(count)]
    if '"' in text and f'{separator} "' in text:  # Arrow would keep such quotes
        return None
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            arrow_csv.ReadOptions(column_names=names, block_size=5 * len(text)),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    cells: pd.DataFrame = table.to_pandas()
    is_regular = len(cells) == text.count("\n", 0, -1) + 1 and _rows_like(cells[names[width:]], []).all()
    return cells[names[:width]] if is_regular else None


def _separated(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """Split CSV. A quote that is never closed would swallow the rows below it, so its line is split without quoting."""
    done = 0
    while done < len(lines):
        start = done
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                upto = start + reader.line_num
                if upto > done + 1 and _swallows_rows(lines[done:upto], separator):
                    break
                yield done + 1, cells
                done = upto
            else:
                return
        except csv.Error:
            pass
        done += 1
        yield done, [cell.strip('"\n') for cell in lines[done - 1].split(separator)]


def _swallows_rows(lines: Sequence[str], separator: str) -> bool:
    """Whether a later line of one record begins as its first does, and so is a row and not the rest of a text."""
    first, *later = (re.sub(r"\d+", "0", line.lstrip('"'))[:4] for line in lines[:4])
    return len(lines) > LONGEST_RECORD or any(
        separator in line and (start == first or line.count(separator) >= lines[0].count(separator) > 1)
        for start, line in zip(later, lines[1:], strict=False)
    )


def _timed_lines(lines: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        found = _LEADING_TIME.match(line if line[:1] == "[" else f" {line}")
        yield number, list(found.groups()) if found else [line]
