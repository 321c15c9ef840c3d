"""From the bytes of a text file or a workbook to a table of text cells, with every line accounted for."""

import csv
import io
import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from beltwatch.errors import BadInput
from beltwatch.inputs.logs.cells import tidy
from beltwatch.inputs.logs.decoding import encoding_of
from beltwatch.inputs.logs.records import Choices, Ints, Mask, Skipped, listed, quoted
from beltwatch.inputs.logs.times import shape_of
from beltwatch.inputs.logs.vocabulary import meaning
from beltwatch.jobs import Progress, no_progress

MAX_BYTES = 200 * 2**20
MAX_ROWS = 2_000_000
MAX_UNPACKED_BYTES = 5 * MAX_BYTES
MAX_COLUMNS = 500
HEAD_ROWS = 300  # the header is looked for among these
CHUNK_ROWS = 20_000
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LEADING_TIME = re.compile(r"\W?(.{6,30}?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?\S*?)[\]:]?\s+(?:- )?(.*)")

Row = tuple[int, list[str]]  # the line that it starts on, and its cells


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


@dataclass(frozen=True, slots=True)
class _Layout:
    header: Row | None
    width: int
    merit: tuple[bool, int, int]  # whether its rows agree in width, how many names are known, and the width


def read_file(path: Path) -> bytes:
    try:
        _check_size(path.stat().st_size, str(path))
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error


def read_table(data: bytes, name: str, choices: Choices, progress: Progress = no_progress) -> Table:
    _check_size(len(data), name)
    if data.startswith(WORKBOOK_STARTS):
        return _from_workbook(data, name, choices.sheet, progress)
    if choices.sheet:
        raise BadInput(f"{name} is not a workbook, so it has no sheet {quoted(choices.sheet)}.")
    return _from_text(data, name, encoding_of(data, choices.encoding), progress)


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise BadInput(f"{name} is over the limit of {MAX_BYTES >> 20} MB. Export a shorter period.")


def _check_rows(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise BadInput(f"{name} is over the limit of {MAX_ROWS / 1e6:g} million rows. Export a shorter period.")


def _from_text(data: bytes, name: str, encoding: str, progress: Progress) -> Table:
    with io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace") as file:
        try:
            _check_text(file.read(10_000), name)
        except UnicodeError as error:
            raise BadInput(f"{name} is not {encoding} text.") from error
        file.seek(0)
        lines = list(islice(file, MAX_ROWS + HEAD_ROWS))
    _check_rows(len(lines) - HEAD_ROWS + 1, name)
    readers: dict[str, Callable[[Sequence[str]], Iterator[Row]]] = {
        **{words: partial(_separated, separator=each) for each, words in SEPARATORS.items()},
        "aligned columns": _aligned,
        "a time at the start of each line": _timed_lines,
    }
    layouts = {words: _layout(read(lines[:HEAD_ROWS])) for words, read in readers.items()}
    if not any(each.merit[0] for each in layouts.values()) and len({len(row[1]) for row in _spaced(lines[:20])}) == 1:
        readers["spaces"], layouts["spaces"] = _spaced, _layout(_spaced(lines[:HEAD_ROWS]))
    # A separator is believed before spaces are, which every text has.
    words = max(layouts, key=lambda each: (layouts[each].merit[0], each in SEPARATORS.values(), layouts[each].merit))
    layout, form = layouts[words], f"{encoding} text with {words}"
    _check_rows(len(lines) - (layout.header[0] if layout.header else 0), name)
    return _table(name, form, readers[words](lines), layout, lambda line: progress("Reading rows", line / len(lines)))


def _check_text(start: str, name: str) -> None:
    start = start.strip("\0\ufeff \t\r\n")
    if len(re.findall("[\0-\x08\x0e-\x19\x1c-\x1f]", start)) > len(start) / 12 or start.startswith(("%PDF", "{\\rtf")):
        raise BadInput(f"{name} is no alarm log: it is neither text nor a workbook. Export it as CSV or xlsx.")
    if re.match(r'<[?!a-zA-Z][^\n]*>\s*<|\{\s*"|\[\s*[{\[]', start):
        raise BadInput(f"{name} is JSON, XML or HTML, and not a table of alarms. Export it as CSV or xlsx.")


def _separated(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """A quote that is never closed would swallow the rows below it; its line is then read without quoting."""
    done = 0
    while done < len(lines):
        start = done
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                upto = start + reader.line_num
                if upto > done + 1 and _swallows(lines[done:upto], separator):
                    break
                yield done + 1, cells
                done = upto
            else:
                return
        except csv.Error:
            pass
        done += 1
        yield done, [cell.strip('"\n') for cell in lines[done - 1].split(separator)]


def _swallows(lines: Sequence[str], separator: str) -> bool:
    """Whether a later line of one record begins as its first does, and so is a row and not the rest of a text."""
    first, *later = (re.sub(r"\d+", "0", line.lstrip('"'))[:4] for line in lines[:4])
    return len(lines) > 50 or any(
        separator in line and (start == first or line.count(separator) >= lines[0].count(separator) > 1)
        for start, line in zip(later, lines[1:], strict=False)
    )


def _aligned(lines: Sequence[str]) -> Iterator[Row]:
    return enumerate((re.split(r"\s{2,}|\t", line.strip()) for line in lines), 1)


def _spaced(lines: Sequence[str]) -> Iterator[Row]:
    return enumerate(map(str.split, lines), 1)


def _timed_lines(lines: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        found = _LEADING_TIME.match(line if line[:1] == "[" else f" {line}")
        yield number, list(found.groups()) if found else [line]


def _from_workbook(data: bytes, name: str, chosen: str | None, progress: Progress) -> Table:
    progress("Opening the workbook", 0)
    try:
        if data.startswith(WORKBOOK_STARTS[0]):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise BadInput(f"{name} unpacks to over {MAX_UNPACKED_BYTES >> 20:,} MB. Save it as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = [title for title in book.sheet_names if not chosen or title.casefold() == chosen.casefold()]
        sheets = {title: book.get_sheet_by_name(title) for title in titles}
    except (CalamineError, zipfile.BadZipFile) as error:
        raise BadInput(f"{name} cannot be opened as a workbook: it is damaged, locked or something else.") from error
    if not sheets:
        raise BadInput(f"{name} has no sheet {quoted(chosen)}; it has {listed(book.sheet_names)}.")
    filled = {title: sheet for title, sheet in sheets.items() if sheet.height}
    if not filled:
        raise BadInput(f"{name} is empty.")
    layouts = {title: _layout(islice(_sheet_rows(sheet.iter_rows()), HEAD_ROWS)) for title, sheet in filled.items()}
    title = max(filled, key=lambda each: (layouts[each].merit[1], filled[each].height))
    sheet, others = filled[title], len(filled) - 1
    _check_rows(sheet.height - 1, name)
    form = f"sheet {quoted(title)} of a workbook" + (f"; {others} more with data, not read" if others else "")

    def reached(line: int) -> None:
        progress("Reading rows", min(1, line / sheet.height))

    return _table(name, form, _sheet_rows(sheet.iter_rows()), layouts[title], reached, tuple(book.sheet_names))


def _sheet_rows(rows: Iterable[Sequence[object]]) -> Iterator[Row]:
    return enumerate(([_as_text(cell) for cell in row] for row in rows), 1)


def _as_text(cell: object) -> str:
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _layout(head: Iterable[Row]) -> _Layout:
    """The header is the row of names that says most; a row that holds a time or a number is never one."""
    rows = [(line, [tidy(cell) for cell in cells[: MAX_COLUMNS + 1]]) for line, cells in head]
    rows = [row for row in rows if any(row[1])]
    named = [row for row in rows if sum(map(bool, row[1])) > 1 and all(map(_is_name, row[1]))]
    header = max(named, key=lambda row: (_known(row[1]), sum(map(bool, row[1]))), default=None)
    if header and _known(header[1]) < 2:
        # In a language that is not known, it must at least be as wide as the rows and stand above most of them.
        usual = _commonest(sum(map(bool, cells)) for _, cells in rows)
        header = header if sum(map(bool, header[1])) >= usual and 2 * rows.index(header) < len(rows) else None
    body = [cells for line, cells in rows if not header or line > header[0]]
    usual = _commonest(map(len, body))
    width = max(_filled(header[1]), _commonest(map(_filled, body))) if header else max(usual, 1)
    agree = width > 1 and sum(len(cells) > 1 for cells in body) >= 0.6 * len(body)
    if not header:
        agree = agree and any(shape_of(cell) for cells in body for cell in cells if not _is_timed_text(cell))
    return _Layout(header, width, (agree, _known(header[1]) if header else 0, width))


def _is_name(cell: str) -> bool:
    return not shape_of(cell) and not _is_timed_text(cell)


def _is_timed_text(cell: str) -> bool:
    """Whether it is a time and then words, longer than the name of a zone."""
    found = _LEADING_TIME.match(f" {cell}")
    return bool(found and shape_of(found[1]) and re.search(r"[^\W\d]{5}|[^\W\d] [^\W\d]", found[2]))


def _known(cells: list[str]) -> int:
    return len({meaning(cell) for cell in cells if len(cell) < 50} - {frozenset()})


def _filled(cells: list[str]) -> int:
    """The width without the empty cells at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _commonest(values: Iterable[int]) -> int:
    return next((value for value, _ in Counter(values).most_common(1)), 0)


def _table(
    name: str,
    form: str,
    rows: Iterator[Row],
    layout: _Layout,
    reached: Callable[[int], None],
    sheets: tuple[str, ...] = (),
) -> Table:
    header_line, header = layout.header or (0, [])
    width = layout.width
    if width > MAX_COLUMNS:
        raise BadInput(f"{name} is no alarm log: it has over {MAX_COLUMNS} columns.")
    skipped: defaultdict[str, list[int]] = defaultdict(list)
    titles, lines, overlong, frames = [], [], [], []
    while chunk := list(islice(rows, CHUNK_ROWS)):
        kept = []
        for line, cells in chunk:
            if not "".join(cells).strip(" \t\n\0\x1a\xa0"):
                skipped["blank row"].append(line)
            elif line < header_line:
                skipped["above the header"].append(line)
                titles.append(" ".join(cells))
            elif line > header_line:
                if len(cells) > width and _filled(cells) > width:
                    overlong.append(line)
                    cells[width - 1] = ", ".join(cells[width - 1 : _filled(cells)])
                lines.append(line)
                kept.append(cells if len(cells) == width else (cells + [""] * width)[:width])
        frames.append(pd.DataFrame(kept, columns=_names(header, width), dtype="str"))
        reached(chunk[-1][0])
    if not lines:
        raise BadInput(f"{name} has a header and no rows below it." if header else f"{name} is empty.")
    form += f", header on line {header_line}" if header else ", no header"
    if header and width > _filled(header):
        form += ", with fewer names than most rows have cells; check that no column has shifted"
    return Table(
        name,
        form,
        pd.concat(frames, ignore_index=True),
        np.array(lines),
        np.isin(lines, overlong),
        tuple(titles) if header else None,
        tuple(Skipped(reason, np.array(found)) for reason, found in skipped.items()),
        sheets,
    )


def _names(header: list[str], width: int) -> list[str]:
    names: list[str] = []
    for place, name in enumerate(islice(chain(header, [""] * width), width), 1):
        name = name or f"column {place}"
        while name in names:
            name += f" ({place})"
        names.append(name)
    return names
