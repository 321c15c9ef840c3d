"""From a text file or a workbook to a table of text cells, with every line accounted for."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import islice, zip_longest
from pathlib import Path
from statistics import mode
from typing import BinaryIO, NamedTuple, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import csv as arrow_csv

from beltwatch.errors import BadInput
from beltwatch.inputs.cells import Ints, Labels, Mask, labels_of, tidy
from beltwatch.inputs.encodings import WORKBOOK_STARTS, check_text, encoding_of
from beltwatch.inputs.reading import Answer, Question, Reading, listed, quoted
from beltwatch.inputs.time_columns import Shape, shape_of
from beltwatch.inputs.vocabulary import meaning, plain, signal_words
from beltwatch.inputs.workbooks import sheets_of
from beltwatch.jobs import Progress, no_progress

BLOCK_CHARS = 1_000_000
HEAD_ROWS = 300  # the header is looked for among these
LONGEST_RECORD = 50  # lines
MAX_COLUMNS = 500
MAX_CELLS = 40_000_000  # a table is held in memory, and this many take about 2 GB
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
    is_a_table: bool  # most rows split into several cells
    known_names: int
    width: int
    header_line: int  # 0 where there is none
    header: list[str]
    titles: tuple[str, ...]

    @property
    def merit(self) -> tuple[int, int]:
        return self.known_names, self.width


@dataclass(frozen=True, slots=True)
class Table:
    """A file's rows. Its columns are categorical, since a historian repeats each time and each tag many times."""

    name: str
    source: Source
    form: str  # such as "cp1252 text with semicolons"
    cells: pd.DataFrame
    lines: Ints
    overlong: Mask  # rows with more cells than the others; the surplus is joined to the last
    titles: tuple[str, ...] | None  # the text above the header; None where there is no header
    skipped: tuple[Skipped, ...]
    sheets: tuple[str, ...]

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
        parts = [labels_of(self.cells[name]) for name in names]
        return reduce(Labels.joined, parts) if parts else Labels(np.zeros(len(self.lines), dtype=np.intp), [""])

    def shown(self, rows: Mask, remarks: str | np.ndarray) -> list[str]:
        """Return the first few of these rows for a question, with one remark for all or one for each of the table's."""
        remarks = np.broadcast_to(remarks, rows.shape)
        firsts = np.flatnonzero(rows)[:SHOWN_ROWS].tolist()
        return [
            f"line {self.lines[row]}: {' | '.join(self.cells.iloc[row])[:110]}  <- {remarks[row]}" for row in firsts
        ]


def read_table(
    source: Source, name: str, reading: Reading, limit: Limit = SIGNAL_LIMIT, progress: Progress = no_progress
) -> Table:
    """Read a file, leaving out its blank rows, titles and headers. Raises `BadInput` if it holds no table."""
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
            is_workbook, size = file.read(4).startswith(WORKBOOK_STARTS), file.seek(0, io.SEEK_END)
            limit.check(name, size)
            file.seek(0)
            form, layout, blocks, sheets = (_open_workbook if is_workbook else _open_text)(file, name, reading)
            if layout.width > MAX_COLUMNS:
                raise BadInput(f"{name} has over {MAX_COLUMNS} columns. Export fewer.")
            read = [_block_of([], layout.width)]
            for block in blocks:
                read.append(block)
                limit.check(name, size, count := sum(map(len, read)) - layout.header_line)
                if count * layout.width > MAX_CELLS:
                    raise BadInput(f"{name} is over the limit of {MAX_CELLS:,} cells. Import it in shorter parts.")
                progress("Reading rows", file.tell() / max(size, 1))
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror}.") from error
    except (UnicodeError, csv.Error) as error:
        raise BadInput(f"{name} is not {reading.encoding or 'a table of'} text: {error}.") from error
    cells, lines, overlong = _emptied(read, _names(layout))
    blank, repeated, below = _rows_like(cells, []), _rows_like(cells, layout.header), lines > layout.header_line
    reasons = {
        "blank row": blank,
        "above the header": ~blank & (lines < layout.header_line),
        "the header again": ~blank & repeated & below,
    }
    if not (kept := ~blank & ~repeated & below).any():
        raise BadInput(f"{name} has a header and no rows below it." if layout.header else f"{name} is empty.")
    skipped = tuple(Skipped(reason, lines[rows]) for reason, rows in reasons.items() if rows.any())
    form += f", header on line {layout.header_line}" if layout.header else ", no header"
    cells, titles = cells[kept].reset_index(drop=True), layout.titles if layout.header else None
    return Table(name, source, form, cells, lines[kept], overlong[kept], titles, skipped, sheets)


_Opened = tuple[str, _Layout, Iterable[pa.Table], tuple[str, ...]]  # its form, layout, blocks of rows and sheets


def _open_workbook(file: BinaryIO, name: str, reading: Reading) -> _Opened:
    """Take the sheet that is named, or else the only one with a header whose words are known."""
    sheets = sheets_of(file, name)
    titles = [title for title in sheets if title.casefold() == (reading.sheet or title).casefold()]
    if not titles:
        problem = f"has no sheet {quoted(reading.sheet)}; it has {listed(list(sheets))}" if sheets else "is empty"
        raise BadInput(f"{name} {problem}.")
    layouts = {title: _layout_of(islice(sheets[title](), HEAD_ROWS)) for title in titles}
    titles = [title for title in titles if layouts[title].known_names > 1] or titles
    if len(titles) > 1:
        answers = [Answer(f"Read {quoted(title)}", Reading(sheet=title)) for title in titles]
        raise Question(f"{name} has {len(titles)} sheets that may hold records, and one is read at a time.", answers)
    rows, layout = sheets[titles[0]](), layouts[titles[0]]
    blocks = (_block_of(block, layout.width) for block in iter(lambda: list(islice(rows, 20_000)), []))
    return f"sheet {quoted(titles[0])} of a workbook with {len(sheets)}", layout, blocks, tuple(sheets)


def _open_text(file: BinaryIO, name: str, reading: Reading) -> _Opened:
    """Take the way of splitting lines that gives the best table. Spaces come last, since every text has them."""
    if reading.sheet:
        raise BadInput(f"{name} is not a workbook, so it has no sheet {quoted(reading.sheet)}.")
    encoding = encoding_of(iter(partial(file.read, 200_000), b""), name, reading.encoding)
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, errors="replace")
    head = list(islice(text, HEAD_ROWS))
    check_text("".join(head), name)
    splitters: dict[str, Callable[[Sequence[str]], Iterable[Row]]] = {
        **{words: partial(_separated, separator=separator) for words, separator in SEPARATORS.items()},
        "aligned columns": lambda lines: enumerate((re.split(r"\s{2,}|\t", line.strip()) for line in lines), 1),
        "a time at the start of each line": _timed_lines,
    }
    layouts = {words: _layout_of(split(head)) for words, split in splitters.items()}
    if not any(layout.is_a_table for layout in layouts.values()) and len({len(line.split()) for line in head}) == 1:
        splitters["spaces"] = lambda lines: enumerate(map(str.split, lines), 1)
        layouts["spaces"] = _layout_of(splitters["spaces"](head))
    best = max(layouts, key=lambda words: (layouts[words].is_a_table, words in SEPARATORS, layouts[words].merit))
    layout = layouts[best]

    def blocks() -> Iterator[pa.Table]:
        for above, block in _texts(text, layout.header_line):
            if best in SEPARATORS and (regular := _regular_block(block, above, SEPARATORS[best], layout.width)):
                yield regular
            else:
                rows = splitters[best](list(io.StringIO(block)))
                yield _block_of([(above + line, cells) for line, cells in rows], layout.width)

    return f"{encoding} text with {best}", layout, blocks(), ()


def _texts(file: TextIO, above: int) -> Iterator[tuple[int, str]]:
    """Yield the lines down to the header, and then blocks of whole records. Each has the number of lines above it."""
    file.seek(0)
    yield 0, "".join(islice(file, above))
    while text := file.read(BLOCK_CHARS) + file.readline():
        for line in islice(file, LONGEST_RECORD if ('"' in text and text.count('"') % 2) else 0):
            text += line
            if line.count('"') % 2:
                break
        yield above, text
        above += text.count("\n")


def _layout_of(head: Iterable[Row]) -> _Layout:
    """Find the header: the row of names that says most, and that has no row of the table above it."""
    rows = {line: [tidy(cell) for cell in cells[: MAX_COLUMNS + 1]] for line, cells in head if "".join(cells).strip()}
    named = [line for line, cells in rows.items() if _filled(cells) > 1 and not any(map(_holds_a_value, cells))]
    line = max(named, key=lambda line: (_known_names(rows[line]), _filled(rows[line])), default=0)
    header, above = rows.get(line, []), [cells for number, cells in rows.items() if number < line]
    body = [cells for number, cells in rows.items() if number > line]
    usual = mode([tuple(map(shape_of, cells)) for cells in body[:20]] or [()])
    is_late = Shape.STAMP in usual and sum(tuple(map(shape_of, cells)) == usual for cells in above) > 1
    # In a language that is not known, it must at least be as wide as the rows and stand above most of them.
    is_plausible = _filled(header) + 1 >= mode(map(_filled, body or [[]])) and len(above) < len(body)
    if is_late or not (_known_names(header) > 1 or is_plausible):
        line, header, above, body = 0, [], [], list(rows.values())
    width = max(_filled_width(header), mode(map(_filled_width if header else len, body or [[]])), 1)
    has_values = any(shape_of(cell) and not _is_timed_text(cell) for cells in body for cell in cells)
    splits = width > 1 and sum(len(cells) > 1 for cells in body) >= 0.6 * len(body)
    titles = tuple(" ".join(cells).strip() for cells in above)
    return _Layout(splits and (bool(header) or has_values), _known_names(header), width, line, header, titles)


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


def _names(layout: _Layout) -> list[str]:
    """Return a name of its own for each column."""
    names: list[str] = []
    for place, name in zip_longest(range(1, layout.width + 1), layout.header[: layout.width]):
        name = name or f"column {place}"
        while name in names:
            name += f" ({place})"
        names.append(name)
    return names


def _rows_like(cells: pd.DataFrame, wanted: list[str]) -> Mask:
    """Return the rows that hold these cells, and nothing after them."""
    matches = np.ones(len(cells), dtype=bool)
    for name, text in zip_longest(cells.columns, wanted[: len(cells.columns)], fillvalue=""):
        column = cells[name].cat
        matches &= (column.categories.str.strip(" \t\n\0\x1a\xa0'\ufeff") == text)[column.codes]
    return matches


def _emptied(blocks: list[pa.Table], names: list[str]) -> tuple[pd.DataFrame, Ints, Mask]:
    """Return the blocks' cells, lines and overlong rows. Each column's memory is given back as soon as it is joined."""
    *columns, lines, overlong = pa.concat_tables(blocks).columns
    blocks.clear()
    cells = {}
    for name in names:
        column = columns.pop(0).combine_chunks()
        cells[name] = pd.Categorical.from_codes(column.indices.to_numpy(), pd.Index(pd.array(column.dictionary, "str")))
        pa.default_memory_pool().release_unused()
    return pd.DataFrame(cells, copy=False), lines.to_numpy(), overlong.to_numpy()


def _block(columns: Sequence[pa.Array], lines: Ints, overlong: Mask) -> pa.Table:
    cells = {str(place): column.dictionary_encode() for place, column in enumerate(columns)}
    return pa.table({**cells, "line": lines, "overlong": overlong})


def _block_of(rows: Sequence[Row], width: int) -> pa.Table:
    """Return rows as a block. Short ones are filled up, and the surplus cells of long ones are joined to the last."""
    columns = [[cells[place] if place < len(cells) else "" for _, cells in rows] for place in range(width)]
    overlong = np.array([bool("".join(cells[width:]).strip()) for _, cells in rows], dtype=bool)
    for row in np.flatnonzero(overlong).tolist():
        columns[-1][row] = ", ".join(filter(None, rows[row][1][width - 1 :]))
    lines = np.array([line for line, _ in rows], dtype=np.intp)
    return _block([pa.array(column, pa.string()) for column in columns], lines, overlong)


def _regular_block(text: str, above: int, separator: str, width: int) -> pa.Table | None:
    """Split a text with Arrow, which is fast. Return None unless each of its lines is one row of the usual width."""
    if '"' in text and f'{separator} "' in text:  # Arrow would keep such quotes
        return None
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(data := text.encode()),
            arrow_csv.ReadOptions(autogenerate_column_names=True, block_size=len(data) + 1, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types={f"f{place}": pa.string() for place in range(width)}),
        )
    except pa.ArrowInvalid:
        return None
    has_surplus = any(column.null_count < len(table) for column in table.columns[width:])
    if has_surplus or table.num_columns < width or len(table) != text.count("\n", 0, -1) + 1:
        return None
    return _block(table.columns[:width], np.arange(above + 1, above + 1 + len(table)), np.zeros(len(table), dtype=bool))


def _separated(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """Split CSV. A quote that is never closed would swallow the rows below it, so its line is split without quoting."""
    done = 0
    while done < len(lines):
        reader = csv.reader(lines[done : done + LONGEST_RECORD], delimiter=separator, skipinitialspace=True)
        cells, first, later = next(reader), lines[done], lines[done + 1 : done + reader.line_num]
        if reader.line_num == LONGEST_RECORD or any(_is_next_row(line, first, separator) for line in later):
            cells, later = [cell.strip('"\n') for cell in first.split(separator)], []
        yield done + 1, cells
        done += 1 + len(later)


def _is_next_row(line: str, first: str, separator: str) -> bool:
    """Whether a line begins or splits as `first` does, and so is no part of a text that began there."""
    starts = {re.sub(r"\d+", "0", text.lstrip('"'))[:4] for text in (line, first)}
    return separator in line and (len(starts) == 1 or line.count(separator) >= first.count(separator) > 1)


def _timed_lines(lines: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        found = _LEADING_TIME.match(line if line[:1] == "[" else f" {line}")
        yield number, list(found.groups()) if found else [line]
