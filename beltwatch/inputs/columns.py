"""Proposing which column is which, from the columns' names and the kind of cells that they hold.

A proposal may be wrong. The readers then find that their account is not clean, and ask.
"""

import re
from collections import Counter
from itertools import takewhile

import numpy as np
import pandas as pd

from agent.alarms.assets import conveyor_in
from beltwatch.inputs.cells import distinct, is_empty, tidy
from beltwatch.inputs.reading import NO_COLUMN, ColumnRole, Reading
from beltwatch.inputs.tables import Table
from beltwatch.inputs.time_columns import Shape, shape_of, unit_named
from beltwatch.inputs.times import offset_in
from beltwatch.inputs.vocabulary import TIME_PARTS, Change, change_of, is_trouble, meaning, plain, speaks_of

TIME, END, CODE, TEXT, MACHINE, STATE = ColumnRole
LOOKED_AT_ROWS, SAMPLE_CELLS, MAX_STATES = 10_000, 200, 40
HALF_DAY, ZONE = r"(?i)[ap]\.? ?m\.?", r"(?:UTC|GMT)? ?[+-]\d\d:[0-5]\d|(?:UTC|GMT)(?: ?[+-]\d\d?)?|CES?T|[ECMP][SD]T"
# What the name of a role's column says, best first. It may also speak of the second entry, and of nothing else.
_OF_ALARMS = "alarm message reason name begin end duration"
NAMES = {
    CODE: (
        "alarm code, message code, reason code, code, alarm number, message number, tag",
        f"{_OF_ALARMS} number code",
    ),
    TEXT: ("alarm text, message text, reason text, reason, text, message, alarm name, alarm", f"{_OF_ALARMS} text"),
    MACHINE: ("machine, line", "name number code place tag text"),
}


class Column:
    """What one column is called, and what some of its rows hold."""

    def __init__(self, name: str, place: int, cells: "pd.Series[str]") -> None:
        index, texts = distinct(cells)
        self.name, self.place, self.words, self.cells = name, place, meaning(name), texts.take(index)
        self.filled = self.cells[self.cells.str.strip() != ""]
        sample = map(tidy, self.filled.iloc[:SAMPLE_CELLS].tolist())
        self.sample = [cell for cell in sample if not is_empty(cell) or cell == "-"]
        self.distinct = self.filled.nunique()
        self.values = [tidy(cell) for cell in self.filled.unique()] if self.distinct <= MAX_STATES else []
        self.is_switch = {cell.casefold() for cell in self.values or self.sample} <= {"0", "1", "true", "false"}
        self.shape = self._shape()

    def says(self, *words: str) -> bool:
        """Whether its name speaks of any of these."""
        return not self.words.isdisjoint(words)

    def _shape(self) -> Shape | None:
        """Return the kind of time or number that most of its cells are."""
        shapes = Counter(shape_of(cell) for cell in self.sample if cell != "-")
        if shapes[Shape.STAMP]:  # midnight, and "never", are often written as a date alone
            shapes[Shape.STAMP] += shapes.pop(Shape.DATE, 0)
        shape = max(Shape, key=shapes.__getitem__)
        is_a_label = self.says("code", "number", "tag", "text", "machine") and not self.says("time", "date")
        if shape is not Shape.NUMBER and is_a_label:  # a code such as 10.02.03
            return None
        return shape if shapes[shape] and 2 * shapes[shape] >= shapes.total() else None

    @property
    def counts_rows(self) -> bool:
        """Whether it numbers rows or occurrences, and so cannot be a code or a machine."""
        rows, numbers = len(self.filled), [int(cell) for cell in self.sample if cell.isdecimal()]
        runs_on = len(numbers) > 2 and self.distinct == rows and max(numbers) - min(numbers) < 2 * rows
        return runs_on or (rows >= 30 and self.distinct > 0.9 * rows)

    @property
    def names_conveyors(self) -> bool:
        return all(conveyor_in(cell) == cell for cell in self.sample)


def columns_of(table: Table) -> list[Column]:
    """Return the columns that are not empty, judged by rows from all through the table."""
    count = len(table.cells)
    rows = table.cells.take(np.random.default_rng(0).choice(count, min(LOOKED_AT_ROWS, count), replace=False))
    columns = (Column(name, place, rows[name]) for place, name in enumerate(table.headers))
    return [column for column in columns if column.sample]


def time_cells(table: Table, names: tuple[str, ...]) -> pd.DataFrame:
    """Return a time's columns, with the AM or PM that stands next to them and the zone that another column gives."""
    cells, last, top = table.cells[list(names)], names[-1], table.cells.head(SAMPLE_CELLS)
    is_bare = top[last].str.contains(r":\d\d(?:[.,]\d+)?$").any() and np.isnan(offset_in(plain(last)))
    for place, name in enumerate(table.headers) if is_bare else ():
        names_a_zone = re.search(r"zone?|offset|tz|utc|gmt|fuseau", plain(name))
        may_belong = names_a_zone or place == table.headers.index(last) + 1
        if may_belong and top[name].str.strip().str.fullmatch(ZONE if names_a_zone else HALF_DAY).mean() > 0.5:
            cells = cells.assign(**{last: cells[last].astype("str") + " " + table.cells[name].astype("str")})
    return cells


def is_a_length(name: str) -> bool:
    """Whether a column's name speaks of a length of time. `Downtime start` is a time like any other."""
    words = meaning(name) - {"end"} if speaks_of("stopping", name) and unit_named(name) else meaning(name)
    says_so = "duration" in words or unit_named(name) in ("minutes", "hours")
    return says_so and words.isdisjoint({"begin", "end", "date", "aside"})


def propose_columns(table: Table, reading: Reading) -> dict[ColumnRole, tuple[str, ...]]:
    """Return every role's columns: those that a person chose, those of the last export, and else the likeliest."""
    every = columns_of(table)
    found = {role: _resolved(names, table) for role, names in reading.columns.items()}
    chosen = {name for names in found.values() for name in names}
    for role, names in reading.usual_columns.items():
        if chosen.isdisjoint(usual := _resolved(names, table)):
            found.setdefault(role, usual)

    def free(*shapes: Shape | None) -> list[Column]:
        taken = {name for names in found.values() for name in names}
        return [column for column in every if column.name not in taken and column.shape in shapes]

    times = [column for column in free(*Shape) if _may_be_a_time(column, every) and not column.says("aside")]
    for column in (column for column in every if found.get(TIME) == (column.name,)):
        found[TIME] = _with_partner(column, times)
    found.setdefault(TIME, _spread_time(free(*Shape)) or _begin(times))
    ends = [column for column in times if _is_an_end(column) and column in free(*Shape)]
    lengths = [column for column in free(None, Shape.CLOCK, Shape.NUMBER) if is_a_length(column.name)]
    lengths = [column for column in lengths if column.shape or column.sample[0][:1].isdecimal()]
    found.setdefault(END, _with_partner(ends[0], ends) if ends else _first(lengths))
    found.setdefault(STATE, _state(free(None, Shape.NUMBER)))
    if table.titles is None:
        found.setdefault(TEXT, _first(sorted(free(None), key=lambda column: -len("".join(column.sample)))))
        labels = [column for column in free(None, Shape.NUMBER) if not column.counts_rows]
        found.setdefault(CODE, _first([column for column in labels if not re.search(r"\d[.,]\d", column.sample[0])]))
    found.setdefault(CODE, _code(free(None, Shape.NUMBER), has_state=bool(found[STATE])))
    troubles = [c for c in free(None) if 2 * sum(map(is_trouble, c.sample)) >= len(c.sample) and not c.says("rank")]
    found.setdefault(TEXT, _named(TEXT, free(None)) or _first([c for c in troubles if not c.says("type", "aside")]))
    if not found[CODE] and CODE not in reading.columns:
        kinds = [
            c for c in free(None, Shape.NUMBER) if c.says("alarm", "reason") and not (c.is_switch or c.counts_rows)
        ]
        found[CODE] = _first([column for column in every if column.name in found[TEXT]] + kinds + troubles)
    found.setdefault(MACHINE, _machine(free(None, Shape.NUMBER), table, found[CODE]))
    return {role: found[role] for role in ColumnRole}


def _resolved(names: tuple[str, ...], table: Table) -> tuple[str, ...]:
    """Return the headers that a person means. `A+B` names two and `none` names none, unless a column is called that."""
    if len(names) == 1 and names[0].casefold() not in map(str.casefold, table.headers):
        names = () if names[0].casefold() in (NO_COLUMN, "") else tuple(names[0].split("+"))
    return tuple(dict.fromkeys(map(table.column_named, names)))


def _first(columns: list[Column]) -> tuple[str, ...]:
    return (columns[0].name,) if columns else ()


def _named(role: ColumnRole, columns: list[Column]) -> tuple[str, ...]:
    """Return the column whose name fits a role best. One that is mostly empty or always the same comes last."""
    names, others = NAMES[role]
    fitting = [
        column
        for words in map(str.split, names.split(","))
        for column in columns
        if {*words} <= column.words <= {*words, *others.split()}
    ]
    return _first(sorted(fitting, key=lambda c: (2 * len(c.filled) < len(c.cells), c.distinct == 1 < len(c.cells) - 9)))


def _may_be_a_time(column: Column, every: list[Column]) -> bool:
    has_dates = any(other.shape in (Shape.STAMP, Shape.DATE) for other in every)
    if column.shape in (Shape.NUMBER, Shape.CLOCK) and has_dates and is_a_length(column.name):
        return False
    if column.shape is not Shape.NUMBER:
        return True
    is_named = column.says("time", "date") or (column.says("begin", "end") and not column.is_switch)
    is_a_count = column.name.startswith("column") and all(len(cell) >= 10 for cell in column.sample)
    return is_a_count or (is_named and not column.says("duration", "code", "number", "state", "count", "reason"))


def _is_an_end(column: Column) -> bool:
    """Whether a time's name says that it is an end. `Stop time` does, and `Stop began` does not."""
    return column.says("end") and not (column.says("begin") and speaks_of("stopping", column.name))


def _begin(times: list[Column]) -> tuple[str, ...]:
    def merit(column: Column) -> tuple[bool, ...]:
        is_whole = column.shape is Shape.STAMP or len(_with_partner(column, times)) == 2
        is_written, is_long = column.shape is not Shape.NUMBER, len(column.sample[0]) >= 10
        return is_whole and is_written, is_whole or is_long, is_written, column.says("begin"), not column.says("later")

    begins = [column for column in times if not _is_an_end(column)] or times
    return _with_partner(max(begins, key=merit), times) if begins else ()


def _spread_time(columns: list[Column]) -> tuple[str, ...]:
    """Return the columns of year, month, day and so on, where each has its own and no other holds a time of day."""
    named = (_first([c for c in columns if TIME_PARTS[part].fullmatch(plain(c.name))]) for part in TIME_PARTS)
    parts = tuple(names[0] for names in takewhile(bool, named))
    is_written = any(column.shape in (Shape.STAMP, Shape.CLOCK) for column in columns)
    return parts if len(parts) in (3, 5, 6) and not is_written else ()


def _with_partner(column: Column, others: list[Column]) -> tuple[str, ...]:
    """Return a date with the time of day that stands nearest to it, or the other way round."""

    def is_clock(column: Column) -> bool:
        is_short = all(len(cell) <= 8 or re.search(r"^0[.,]|(?:1899|1900).*:", cell) for cell in column.sample)
        return column.shape is Shape.CLOCK or (is_short and column.says("time") and not column.says("date"))

    def is_date(column: Column) -> bool:
        if column.shape is Shape.NUMBER:
            return column.says("date") and all(map(str.isdecimal, column.sample))
        return not is_clock(column) and all(":" not in cell or "00:00:00" in cell for cell in column.sample)

    others = [other for other in others if other is not column]
    if is_date(column) and (clocks := [c for c in others if is_clock(c) and _is_an_end(c) == _is_an_end(column)]):
        return column.name, min(clocks, key=lambda clock: abs(clock.place - column.place - 0.5)).name
    if is_clock(column) and (dates := [c for c in others if is_date(c) and _is_an_end(c) <= _is_an_end(column)]):
        return min(dates, key=lambda date: abs(date.place - column.place + 0.5)).name, column.name
    return (column.name,)


def _state(columns: list[Column]) -> tuple[str, ...]:
    """Return the column that says whether a row is an activation: by the returns that it holds, or else by its name."""

    def is_named(column: Column) -> bool:
        is_a_flag = column.is_switch and bool(column.words) and column.words <= {"value", "begin", "end", "alarm"}
        return is_a_flag or (column.says("state") and not column.says("code", "number", "text", "machine", "rank"))

    def has_returns(column: Column) -> bool:
        returns = [value for value in column.values if change_of(value) in (Change.OFF, Change.ACK)]
        # Texts such as "Pump off" hold a state's words too, but are more than a state.
        is_terse = all(change_of(word) or word == "to" for value in returns for word in plain(value).split())
        is_another = column.is_switch or column.says("rank", "code", "text")
        fits = is_named(column) or column.says("type") or (is_terse and not is_another)
        return bool(returns) and fits and column.distinct > 1

    columns = sorted((c for c in columns if c.values and not c.says("aside")), key=lambda column: not is_named(column))
    return _first([*filter(has_returns, columns), *filter(is_named, columns)])


def _code(columns: list[Column], *, has_state: bool) -> tuple[str, ...]:
    """Return the column that is named for an alarm's code, number or tag."""
    kinds = [c.distinct for c in columns if c.says("tag") or (c.says("text", "message") and not c.shape)]

    def numbers_occurrences(column: Column) -> bool:
        """Whether it has many more values than there are texts or tags, and each only on a few rows."""
        is_many = bool(kinds) and column.distinct > max(2 * max(kinds), len(column.filled) / 4)
        return column.says("number") and (is_many or column.counts_rows)

    labels = [column for column in columns if not numbers_occurrences(column)]
    has_condition, has_text = any(column.says("condition") for column in labels), bool(_named(TEXT, labels))
    numbers = [c for c in labels if c.words == {"number"} and " " not in plain(c.name) and (has_state or has_text)]
    sources = [c for c in labels if c.says("source") and (has_condition or (has_state and not has_text))]
    sources += [c for c in labels if c.says("source") and all(conveyor_in(cell) not in ("", cell) for cell in c.sample)]
    beside_text = any(column.says("text", "message") for column in labels)
    alarms = [c for c in labels if c.words - {"name"} == {"alarm"} and beside_text and max(map(len, c.sample)) > 1]
    return _named(CODE, labels) or _first(numbers + sources + alarms)


def _machine(columns: list[Column], table: Table, code: tuple[str, ...]) -> tuple[str, ...]:
    """Return the column that names each row's machine. A place that the code gives away is a part of one machine."""
    labels = [c for c in columns if not (c.counts_rows or c.says("aside", "state", "type", "rank", "value", "time"))]
    has_values = any(column.says("value") for column in columns)
    places = [
        column
        for column in labels
        if code and column.says("place", "source") and not (has_values and plain(column.name).startswith("unit"))
        if column.distinct == 1 or table.cells[[column.name, code[0]]].drop_duplicates()[code[0]].duplicated().any()
    ]
    places.sort(key=lambda column: column.distinct == 1)
    return _named(MACHINE, labels) or _first([column for column in labels if column.names_conveyors] + places)
