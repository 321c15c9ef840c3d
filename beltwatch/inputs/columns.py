"""Proposing which column is which, from the columns' names and from what they hold."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

import pandas as pd

from agent.alarms.assets import conveyor_in
from beltwatch.inputs.cells import is_empty, tidy
from beltwatch.inputs.reading import NO_COLUMN, ColumnRole, Columns, Reading
from beltwatch.inputs.tables import Table
from beltwatch.inputs.time_columns import Shape, shape_of, unit_named
from beltwatch.inputs.vocabulary import TIME_PARTS, Change, Word, change_of, is_trouble, meaning, plain, speaks_of

SAMPLE_CELLS = 300
MAX_STATES = 40
SUBJECTS = (Word.ALARM, Word.MESSAGE)


@dataclass(frozen=True, eq=False)
class Column:
    """What one column is called and what it holds."""

    name: str
    place: int
    cells: "pd.Series[str]"

    def says(self, *words: Word) -> bool:
        """Whether its name speaks of any of these."""
        return not meaning(self.name).isdisjoint(words)

    def says_only(self, *words: Word) -> bool:
        """Whether its name speaks of some of these, and of nothing else."""
        return self.says(*words) and meaning(self.name) <= set(words)

    @cached_property
    def filled(self) -> "pd.Series[str]":
        return self.cells[self.cells.str.strip() != ""]

    @cached_property
    def sample(self) -> list[str]:
        cells = self.filled.sample(min(SAMPLE_CELLS, len(self.filled)), random_state=0)
        return [cell for cell in map(tidy, cells.tolist()) if not is_empty(cell) or cell == "-"]

    @cached_property
    def distinct(self) -> int:
        return self.filled.nunique()

    @cached_property
    def values(self) -> list[str]:
        """Its distinct values, if it has as few as a state has. Otherwise none."""
        return [tidy(cell) for cell in self.filled.unique()] if self.distinct <= MAX_STATES else []

    @cached_property
    def shape(self) -> Shape | None:
        """The kind of time or number that most of its cells are."""
        shapes = Counter(shape_of(cell) for cell in self.sample if cell != "-")
        if shapes[Shape.STAMP]:  # midnight, and "never", are often written as a date alone
            shapes[Shape.STAMP] += shapes.pop(Shape.DATE, 0)
        shape = max(Shape, key=shapes.__getitem__)
        is_a_label = self.says(Word.CODE, Word.NUMBER, Word.TAG, Word.TEXT, Word.MACHINE)
        if shape is not Shape.NUMBER and is_a_label and not self.says(Word.TIME, Word.DATE):
            return None  # a code such as 10.02.03
        return shape if shapes[shape] and 2 * shapes[shape] >= shapes.total() else None

    @cached_property
    def is_a_source(self) -> bool:
        """Whether it is named for where an alarm comes from, and holds tags such as `CV101_Jam`."""
        are_tags = all(conveyor_in(cell) and not cell.endswith(conveyor_in(cell)) for cell in self.sample)
        return plain(self.name).startswith("source") and are_tags

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it numbers rows or occurrences, and so cannot be a code or a machine."""
        rows = len(self.filled)
        are_uuids = all(re.fullmatch(r"(?i)\{?[\da-f]{8}-[\da-f-]{27}\}?", cell) for cell in self.sample)
        numbers = [int(cell) for cell in self.sample if cell.isdecimal()]
        runs_on = len(numbers) > 2 and self.distinct == rows and max(numbers) - min(numbers) < 2 * rows
        return are_uuids or runs_on or (rows >= 30 and self.distinct > 0.9 * rows)


def columns_of(table: Table) -> list[Column]:
    return [Column(name, place, table.cells[name]) for place, name in enumerate(table.headers)]


def is_a_duration(name: str) -> bool:
    """Whether a column's name speaks of a length of time. `Downtime start` is a time like any other."""
    words = meaning(name) - {Word.END} if speaks_of("STOPPING", name) and unit_named(name) else meaning(name)
    is_a_length = Word.DURATION in words or unit_named(name) in ("minutes", "hours")
    return is_a_length and words.isdisjoint({Word.BEGIN, Word.END, Word.DATE})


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
        return [column for column in every if column.name not in taken and column.sample and column.shape in shapes]

    times = _time_columns(free(*Shape), has_header=table.titles is not None)
    if len(found.get(ColumnRole.TIME, ())) == 1:
        found[ColumnRole.TIME] = _with_partner(every[table.headers.index(found[ColumnRole.TIME][0])], times)
    found.setdefault(ColumnRole.TIME, _spread_time(free(*Shape)) or _begin(times))
    found[ColumnRole.END] = _end(found, [column for column in times if column in free(*Shape)], every)
    found.setdefault(ColumnRole.STATE, _state(free(None, Shape.NUMBER)))
    if table.titles is None:
        found.setdefault(ColumnRole.TEXT, _wordiest(free(None)))
        labels = [column for column in free(None, Shape.NUMBER) if not column.counts_rows]
        codes = [column for column in labels if not column.shape or all(map(str.isdecimal, column.sample))]
        found.setdefault(ColumnRole.CODE, _first(sorted(codes, key=lambda column: -column.distinct), bool))
    found.setdefault(ColumnRole.CODE, _code(free(None, Shape.NUMBER), has_state=bool(found[ColumnRole.STATE])))
    found.setdefault(ColumnRole.TEXT, _text(free(None)))
    if ColumnRole.CODE not in reading.columns:
        text = _first(every, lambda column: column.name in found[ColumnRole.TEXT] and column.sample)
        found[ColumnRole.CODE] = found[ColumnRole.CODE] or text or _stand_in(free(None, Shape.NUMBER))
    found.setdefault(ColumnRole.MACHINE, _machine(free(None, Shape.NUMBER), table, found[ColumnRole.CODE]))
    return {role: found[role] for role in ColumnRole}


def _resolved(names: tuple[str, ...], table: Table) -> tuple[str, ...]:
    """Return the headers that a person means. `A+B` names two and `none` names none, unless a column is called that."""
    if len(names) == 1 and names[0].casefold() not in map(str.casefold, table.headers):
        names = () if names[0].casefold() in (NO_COLUMN, "") else tuple(names[0].split("+"))
    return tuple(dict.fromkeys(map(table.column_named, names)))


def _first(columns: Iterable[Column], *tests: Callable[[Column], object]) -> tuple[str, ...]:
    """Return the leftmost column that passes the first test, or else the second, and so on."""
    columns = list(columns)
    return next(((column.name,) for test in tests for column in columns if test(column)), ())


def _time_columns(columns: list[Column], *, has_header: bool) -> list[Column]:
    """Return the columns that may hold a row's begin or end."""
    has_dates = any(column.shape in (Shape.STAMP, Shape.DATE) for column in columns)

    def is_time(column: Column) -> bool:
        if has_dates and column.shape in (Shape.NUMBER, Shape.CLOCK) and is_a_duration(column.name):
            return False
        if column.shape is not Shape.NUMBER:
            return True
        if not has_header:
            return all(len(cell) >= 10 for cell in column.sample)
        is_switch = set(column.sample) <= {"0", "1"} and not column.says(Word.TIME)
        is_timely = column.says(Word.TIME, Word.DATE, Word.BEGIN, Word.END) and not column.says(Word.DURATION)
        return is_timely and not is_switch and not column.says(Word.CODE, Word.NUMBER, Word.STATE)

    times = [column for column in columns if is_time(column)]
    others = [column for column in times if column.shape is Shape.STAMP]
    return [column for column in times if not column.says(Word.ASIDE)] or others


def _is_an_end(column: Column) -> bool:
    """Whether a time's name says that it is an end. `Stop time` does, and `Stop began` does not."""
    return column.says(Word.END) and not (column.says(Word.BEGIN) and speaks_of("STOPPING", column.name))


def _begin(times: list[Column]) -> tuple[str, ...]:
    def merit(column: Column) -> tuple[bool, ...]:
        is_whole = column.shape is Shape.STAMP or len(_with_partner(column, times)) == 2
        is_written = column.shape is not Shape.NUMBER
        named = column.says(Word.BEGIN), not column.says(Word.LATER), column.says(Word.TIME, Word.DATE)
        varies = 2 * column.distinct > max(other.distinct for other in begins if other.shape is column.shape)
        return is_whole and is_written, is_whole or len(column.sample[0]) >= 10, is_written, varies, *named

    begins = [column for column in times if not _is_an_end(column)] or times
    return _with_partner(max(begins, key=merit), times) if begins else ()


def _end(found: Columns, times: list[Column], every: list[Column]) -> tuple[str, ...]:
    """Return the columns of a row's end, or of its length. An end with no date of its own takes the begin's."""
    begin, end = found[ColumnRole.TIME], found.get(ColumnRole.END)
    if end is None:
        ends = [column for column in times if _is_an_end(column)]
        written = [column for column in ends if column.shape is not Shape.NUMBER] or ends
        lengths = [c for c in every if is_a_duration(c.name) and c.name not in begin and not c.says(Word.ASIDE)]
        end = _with_partner(written[0], ends) if ends else _first(lengths, lambda column: column.sample)
    is_a_clock = any((column.name,) == end and column.shape is Shape.CLOCK for column in every)
    return (begin[0], *end) if len(begin) == 2 and is_a_clock and not is_a_duration(end[0]) else end


def _spread_time(columns: list[Column]) -> tuple[str, ...]:
    """Return the columns of year, month, day and so on, where each has its own and no other holds the whole time."""
    named = (_first(columns, lambda c, part=part: TIME_PARTS[part].fullmatch(plain(c.name))) for part in TIME_PARTS)  # type: ignore[misc]
    parts = tuple(names[0] for names in takewhile(bool, named))
    shapes = {column.shape for column in columns}
    is_whole = len(parts) >= 5 or (len(parts) == 3 and Shape.CLOCK not in shapes)
    return parts if is_whole and Shape.STAMP not in shapes else ()


def _with_partner(column: Column, others: list[Column]) -> tuple[str, ...]:
    """Return a date with the time of day that stands nearest to it, or the other way round."""

    def is_clock(column: Column) -> bool:
        is_short = all(len(cell) <= 8 or re.search(r"^0[.,]|(?:1899|1900).*:", cell) for cell in column.sample)
        return column.shape is Shape.CLOCK or (is_short and column.says(Word.TIME) and not column.says(Word.DATE))

    def is_date(column: Column) -> bool:
        if column.shape is Shape.NUMBER:
            return column.says(Word.DATE) and all(map(str.isdecimal, column.sample))
        is_midnight = all(":" not in cell or "00:00:00" in cell for cell in column.sample)
        return is_midnight and not is_clock(column)

    others = [other for other in others if other is not column]
    if is_date(column) and (clocks := [c for c in others if is_clock(c) and _is_an_end(c) == _is_an_end(column)]):
        return column.name, min(clocks, key=lambda clock: abs(clock.place - column.place - 0.5)).name
    if is_clock(column) and (dates := [c for c in others if is_date(c) and _is_an_end(c) <= _is_an_end(column)]):
        return min(dates, key=lambda date: abs(date.place - column.place + 0.5)).name, column.name
    return (column.name,)


def _state(columns: list[Column]) -> tuple[str, ...]:
    """Return the column that says whether a row is an activation: by its words, or else by its name."""

    def is_named(column: Column) -> bool:
        return column.says(Word.STATE) and not column.says(Word.CODE, Word.NUMBER, Word.TEXT, Word.MACHINE, Word.NAME)

    def is_switch(column: Column) -> bool:
        values = {value.casefold() for value in column.values}
        return values in ({"0", "1"}, {"true", "false"})

    def tells_of(change: Change, column: Column) -> bool:
        telling = [value for value in column.values if change_of(value) is change]
        # Texts such as "Pump off" hold a state's words too, but are more than a state.
        is_terse = all(change_of(word) or word == "to" for value in telling for word in plain(value).split())
        is_kind = is_named(column) or (column.says(Word.TYPE) and all(len(value.split()) < 5 for value in telling))
        is_a_rank = column.says(Word.RANK) and all(plain(value) == "normal" for value in telling)
        is_a_flag = is_switch(column) or (column.says(Word.CODE, Word.TEXT) and len(telling) * 2 < column.distinct - 1)
        return bool(telling) and (is_kind or (is_terse and column.distinct > 1 and not (is_a_rank or is_a_flag)))

    return _first(
        (column for column in columns if column.values and not column.says(Word.ASIDE)),
        lambda column: tells_of(Change.OFF, column) and is_named(column) and column.distinct > 1,
        lambda column: tells_of(Change.OFF, column),
        lambda column: tells_of(Change.ACK, column) and not is_switch(column),
        lambda column: is_named(column) and not column.says(Word.RANK),
        lambda column: is_switch(column) and column.says_only(Word.VALUE, Word.BEGIN, Word.END, Word.ALARM),
    )


def _code(columns: list[Column], *, has_state: bool) -> tuple[str, ...]:
    """Return the column that is named for an alarm's code, number or tag."""
    texts = [column for column in columns if column.says(Word.TEXT, *SUBJECTS) and not column.shape]
    kinds = [column.distinct for column in columns if column in texts or column.says(Word.TAG)]
    fewest = min((count for count in kinds if count > 1), default=None)
    has_condition = any(column.says(Word.CONDITION) for column in columns)

    def repeats(column: Column) -> bool:
        """Whether it names kinds of alarm. The number of one occurrence comes again only on its own few rows."""
        is_sparse = any(2 * len(column.filled) < len(text.filled) for text in texts)
        is_occurrence = fewest is not None and column.distinct > max(2 * fewest, len(column.filled) / 4)
        return not (is_sparse or (is_occurrence and column.says(Word.NUMBER)) or column.counts_rows)

    labels = [
        column
        for column in columns
        if not column.says(Word.ASIDE, Word.RANK, Word.TEXT, Word.TRADE, Word.TIME, Word.REMARK)
        and (column.says(*SUBJECTS) or not column.says(Word.MACHINE, Word.PLACE, Word.OTHER))
    ]
    codes = sorted((c for c in labels if c.says(Word.CODE)), key=lambda c: c.says(Word.STATE, Word.TYPE))
    return _first(codes, lambda c: c.says(*SUBJECTS, Word.REASON), bool) or _first(
        (
            column
            for column in (*labels, *(c for c in columns if plain(c.name).startswith("source")))
            if repeats(column)
        ),
        lambda column: column.says(Word.NUMBER) and column.says(*SUBJECTS) and column.distinct > 1,
        lambda column: column.says(Word.TAG) or column.is_a_source,
        lambda column: column.says(Word.NUMBER) and column.says(*SUBJECTS),
        lambda column: column.says_only(Word.NUMBER) and " " not in plain(column.name) and (has_state or texts),
        lambda column: (
            column.says_only(Word.ALARM, Word.NAME)
            and column.says(Word.ALARM)
            and any(text is not column and text.says(Word.TEXT, Word.MESSAGE) for text in texts)
            and not all(len(cell) == 1 for cell in column.sample)
        ),
        lambda column: plain(column.name) in ("source", "source name") and (has_condition or (has_state and not texts)),
    )


def _text(columns: list[Column]) -> tuple[str, ...]:
    """Return the column that is named for an alarm's words, or a stop's reason."""
    worded = [
        column
        for column in columns
        if not column.says(Word.ASIDE, Word.RANK, Word.OTHER, Word.REMARK)
        and (column.says(*SUBJECTS, Word.REASON) or not column.says(Word.MACHINE, Word.PLACE))
    ]
    names = [c for c in worded if not c.says(Word.TYPE, Word.STATE, Word.NUMBER, Word.CODE, Word.VALUE)]

    def tells_apart(column: Column) -> bool:
        return len(column.filled) <= 10 or 1 < column.distinct < len(column.filled)

    return (
        _first(worded, lambda column: column.says(Word.TEXT) and column.says(*SUBJECTS, Word.REASON))
        or _first(names, lambda column: column.says(Word.REASON) and 2 * len(column.filled) > len(column.cells))
        or _first(worded, lambda column: column.says(Word.TEXT) and not column.says(Word.STATE, Word.TYPE, Word.TAG))
        or _first(names, lambda c: c.says(Word.MESSAGE), lambda c: c.says(Word.ALARM, Word.REASON) and tells_apart(c))
        or _first(worded, lambda column: column.says(Word.TEXT))
        or _first(columns, lambda column: _is_troubled(column) and not column.says(Word.RANK, Word.ASIDE, Word.TYPE))
        or _first(names, lambda column: column.says(Word.ALARM), lambda column: column.says_only(Word.NAME))
    )


def _is_troubled(column: Column) -> bool:
    return 2 * sum(map(is_trouble, column.sample)) >= len(column.sample)


def _stand_in(columns: list[Column]) -> tuple[str, ...]:
    """Return a column for the code where none is named for a code or a text, such as `Fault type`."""
    kinds = [column for column in columns if not column.says(Word.ASIDE, Word.OTHER) and not column.counts_rows]
    kinds.sort(key=lambda column: -column.distinct)
    return _first(kinds, lambda column: column.says(*SUBJECTS, Word.REASON), _is_troubled)


def _wordiest(columns: list[Column]) -> tuple[str, ...]:
    spaces = {column: sum(cell.count(" ") for cell in column.sample) for column in columns}
    return _first(sorted(columns, key=lambda column: -spaces[column]), spaces.get)


def _machine(columns: list[Column], table: Table, code: tuple[str, ...]) -> tuple[str, ...]:
    """Return the column that names each row's machine."""
    others = (Word.ASIDE, Word.STATE, Word.TYPE, Word.RANK, Word.VALUE, Word.TIME)
    labels = [column for column in columns if not column.says(*others) and not column.counts_rows]
    has_values = any(column.says(Word.VALUE) for column in columns)

    def is_a_place(column: Column) -> bool:
        is_a_measure = has_values and plain(column.name) in ("unit", "units", "einheit")
        return column.says(Word.PLACE) and bool(code) and not is_a_measure

    def shares_codes(column: Column) -> bool:
        """Whether a code comes in several of its places. A place that the code gives away is a part of one machine."""
        return bool(table.cells[[column.name, code[0]]].drop_duplicates()[code[0]].duplicated().any())

    return _first(
        labels,
        lambda column: column.says(Word.MACHINE) and column.distinct > 1 and not column.says(Word.TEXT, *SUBJECTS),
        lambda column: column.says(Word.MACHINE) and not column.says(Word.TEXT, *SUBJECTS),
        lambda column: all(conveyor_in(cell) == cell for cell in column.sample),
        lambda column: column.says(Word.MACHINE),
        lambda column: is_a_place(column) and shares_codes(column),
        lambda column: is_a_place(column) and column.distinct == 1,
    )
