"""Which row of a file is its header, and how wide its table is."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from beltwatch.inputs.logs.cells import tidy
from beltwatch.inputs.logs.times import shape_of
from beltwatch.inputs.logs.vocabulary import meaning

MAX_COLUMNS = 500
HEAD_ROWS = 300  # the header is looked for among these
LEADING_TIME = re.compile(r"\W?(.{0,30}?\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?\S{0,12}?)[\]:]?\s+(?:- )?(.*)")

Row = tuple[int, list[str]]  # the line that it starts on, and its cells


@dataclass(frozen=True, slots=True)
class Layout:
    header: Row | None
    width: int
    merit: tuple[bool, int, int]  # whether its rows agree in width, how many names are known, and the width


def layout_of(head: Iterable[Row]) -> Layout:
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
    width = max(filled_width(header[1]), _commonest(map(filled_width, body))) if header else max(usual, 1)
    agree = width > 1 and sum(len(cells) > 1 for cells in body) >= 0.6 * len(body)
    if not header:
        agree = agree and any(shape_of(cell) for cells in body for cell in cells if not _is_timed_text(cell))
    return Layout(header, width, (agree, _known(header[1]) if header else 0, width))


def _is_name(cell: str) -> bool:
    return not shape_of(cell) and not _is_timed_text(cell)


def _is_timed_text(cell: str) -> bool:
    """Whether it is a time and then words, longer than the name of a zone."""
    found = LEADING_TIME.match(f" {cell}")
    return bool(found and shape_of(found[1]) and re.search(r"[^\W\d]{5}|[^\W\d] [^\W\d]", found[2]))


def _known(cells: list[str]) -> int:
    return len({meaning(cell) for cell in cells if len(cell) < 50} - {frozenset()})


def filled_width(cells: list[str]) -> int:
    """The width without the empty cells at the end."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _commonest(values: Iterable[int]) -> int:
    return next((value for value, _ in Counter(values).most_common(1)), 0)
