"""Whether a table is a historian's export, and where its times, conveyors, tags and values stand."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from agent.alarms.assets import conveyor_in
from beltwatch.inputs.cells import numbers_of, tidy
from beltwatch.inputs.columns import SUBJECTS, Column, columns_of, propose_columns
from beltwatch.inputs.reading import Answer, ColumnRole, Columns, Question, Reading, TimeUnit, listed, quoted
from beltwatch.inputs.signals.cells import unit_in, values_of
from beltwatch.inputs.signals.roles import Tag, role_named
from beltwatch.inputs.tables import Table
from beltwatch.inputs.time_columns import Shape
from beltwatch.inputs.vocabulary import Change, Word, change_of, meaning, plain, signal_words
from sim.events import Part

MAX_TAGS = 5_000
LOG_ROLES = (ColumnRole.CODE, ColumnRole.TEXT, ColumnRole.STATE, ColumnRole.END)


@dataclass(frozen=True, slots=True)
class ValueColumn:
    name: str
    time: tuple[str, ...]
    quality: str | None
    usual_quality: str


@dataclass(frozen=True, slots=True)
class SignalLayout:
    values: tuple[ValueColumn, ...]
    tag_column: str | None  # says whose value each row holds; with none, each column is a tag
    machine: tuple[str, ...]  # the column that says which conveyor each row is about
    tags: Mapping[str, Tag]  # those in the sample
    spare: tuple[str, ...]  # other columns with a few values, which may tell conveyors apart


def signal_layout(sample: Table, reading: Reading, site_tags: Mapping[Part, str]) -> SignalLayout | None:
    """Return the layout of a historian's export; or None for a table of alarms, or of anything else."""
    if reading.columns.keys() & {*LOG_ROLES} and not reading.signals:
        return None
    found, every = propose_columns(sample, reading), columns_of(sample)
    time = found[ColumnRole.TIME]
    # Some historians write a time beside each tag.
    stamps: list[tuple[str, ...]] = [(column.name,) for column in every if column.shape is Shape.STAMP]
    times = [time] if ColumnRole.TIME in reading.columns or len(time) > 1 else stamps or [time]
    rest = [column for column in every if column.sample and not any(column.name in names for names in times)]
    machine = _machine(rest, site_tags) if ColumnRole.MACHINE not in reading.columns else found[ColumnRole.MACHINE]
    rest = [column for column in rest if column.name not in machine]
    numeric = [column for column in rest if _is_numeric(column)]
    layout = _long(sample, time, rest, numeric, site_tags) or _wide(sample, times, rest, numeric)
    named = [tag for tag in layout.tags.values() if role_named(tag, site_tags)]
    chosen = {plain(name) for roles in (reading.signals, *reading.usual_signals.values()) for name in roles.values()}
    is_chosen = bool(reading.signals) or not chosen.isdisjoint(map(plain, layout.tags))
    worded = [column for column in rest if column not in numeric and column.distinct > 1]
    if not layout.values or not (is_chosen or _are_signals(sample, layout, named, worded, found)):
        return None
    if not time:
        if not (named or is_chosen):
            return None
        time = _counted_time(sample, numeric[0], reading)
        layout = _wide(sample, [time], rest, numeric[1:])
    spare = [
        column.name for column in rest if column.distinct > 1 and column.values and column.name != layout.tag_column
    ]
    return replace(layout, machine=machine, spare=tuple(name for name in spare if Tag(name) not in named))


def _are_signals(table: Table, layout: SignalLayout, named: list[Tag], worded: list[Column], found: Columns) -> bool:
    """Whether the values are samples of signals, and not readings that go with alarms."""
    of_alarms, code = (*SUBJECTS, Word.RANK, Word.ACK, Word.REASON), found[ColumnRole.CODE]
    if found[ColumnRole.END] and not named:
        return False
    if layout.tag_column:
        values = table.cells[layout.values[0].name]
        moves = values.groupby(table.cells[layout.tag_column]).nunique().max() > 1
        are_analogue = values.nunique() > 3 or len(named) == len(layout.tags)
        speaks_of_alarms = any(meaning(name) & {*of_alarms} for name in table.headers)
        speaks_of_alarms |= all(Word.ALARM in meaning(name) for name in layout.tags)
        speaks_of_alarms |= any(_comes_and_goes(column) for column in worded)
        is_plausible = bool(named) or len(table.lines) >= 10 * len(layout.tags)
        return moves and are_analogue and is_plausible and not speaks_of_alarms
    has_labels = bool(code) and (len(named) < 2 or code[0] in (column.name for column in worded))
    speaks_of_alarms = any(column.says(*of_alarms) or _comes_and_goes(column) for column in worded)
    return not (has_labels or speaks_of_alarms) and bool(named or not worded)


def _comes_and_goes(column: Column) -> bool:
    return {Change.ON, Change.OFF} <= {change_of(value) for value in column.values if "bad" not in signal_words(value)}


def _is_numeric(column: Column) -> bool:
    values, is_sample = values_of(column.filled.iloc[:: 1 + len(column.filled) // 2_000])
    words = signal_words(column.name)
    is_quality = "quality" in words and not words & {"running", "estop", "eye"}
    return bool(2 * np.isfinite(values).sum() > is_sample.sum()) and not is_quality


def _machine(columns: list[Column], site_tags: Mapping[Part, str]) -> tuple[str, ...]:
    """Return the column that is named for a conveyor and nothing else, or that holds conveyors' names."""
    for column in columns:
        is_named = column.says_only(Word.MACHINE, Word.PLACE, Word.NAME, Word.NUMBER, Word.CODE)
        is_named &= column.says(Word.MACHINE) or plain(column.name).split()[:1] in (["line"], ["belt"], ["station"])
        is_a_name = not column.shape or (
            len(plain(column.name).split()) <= 2 and all(map(str.isdecimal, column.sample))
        )
        if (is_named and is_a_name) or all(conveyor_in(cell) == cell for cell in column.sample):
            holds_tags = any(role_named(Tag(cell), site_tags) for cell in set(column.sample))
            if not holds_tags and not role_named(Tag(column.name), site_tags):
                return (column.name,)
    return ()


def _counted_time(table: Table, first: Column, reading: Reading) -> tuple[str, ...]:
    """Return the first column as the time, where none is named so, if it counts upwards and a person gives its unit."""
    numbers = numbers_of(first.filled)
    problem = f"{table.name} has signals, and no column holds dates or times. Its columns are {listed(table.headers)}."
    counts_up = first.place == 0 and bool(np.all(np.diff(numbers[~np.isnan(numbers)]) > 0))
    if counts_up and reading.time_unit:
        return (first.name,)
    units = (TimeUnit.MILLISECONDS, TimeUnit.SECONDS) if counts_up else ()
    answers = [Answer(f"Read {quoted(first.name)} as {unit}", Reading(time_unit=unit)) for unit in units]
    raise Question(problem, answers, needs=("--time", "If one holds the time, name it"))


def _long(
    table: Table, time: tuple[str, ...], rest: list[Column], numeric: list[Column], site_tags: Mapping[Part, str]
) -> SignalLayout | None:
    """Return the layout with a row for each tag and time, if there is a column of names and one of values."""
    flags = {
        key: [c.name for c in rest if c not in numeric and key in signal_words(c.name)] for key in ("quality", "unit")
    }
    labels = [c for c in rest if c not in numeric and c.name not in (*flags["quality"], *flags["unit"])]
    labels = [column for column in labels if column.distinct <= MAX_TAGS]
    values = [column for column in numeric if column.says(Word.VALUE)]
    if not values and len(numeric) == 1 and numeric[0].shape and not numeric[0].says(Word.CODE, Word.NUMBER):
        values = numeric
        labels = [column for column in labels if column.distinct > 1 or table.titles is None]
    if not (values and labels) or role_named(Tag(values[0].name, unit=unit_in(values[0].name)), site_tags):
        return None
    names = max(labels, key=lambda column: (column.distinct, column.says(Word.TAG), not column.says(Word.TEXT)))
    descriptions = [column.name for column in labels if column is not names and column.says(Word.TEXT)]
    tags = {}
    for _, row in table.cells.drop_duplicates(names.name).iterrows():
        name, unit = tidy(row[names.name]), " ".join(row[flags["unit"][:1]])
        tags[name] = Tag(name, " ".join(row[descriptions[:1]]), unit_in(unit) or unit_in(name))
    if np.sum([np.isfinite(values_of(column.cells)[0]) for column in values], axis=0).max() > 1:
        values = values[:1]  # or else there is a column for each type of value
    values.sort(key=lambda column: -column.distinct)
    quality = next(iter(flags["quality"]), None)
    return SignalLayout(tuple(_values(table, column, time, quality) for column in values), names.name, (), tags, ())


def _wide(table: Table, times: list[tuple[str, ...]], rest: list[Column], numeric: list[Column]) -> SignalLayout:
    """Return the layout with a column for each tag. Its time is to its left, and its quality to its right or shared."""
    flags = [column for column in rest if column not in numeric and "quality" in signal_words(column.name)]
    is_shared = len(flags) == 1 and signal_words(flags[0].name) <= {"quality", "neutral"} and " " not in flags[0].name
    values, tags = [], {}
    for column in numeric:
        to_the_left = [time for time in times if time and table.headers.index(time[0]) < column.place]
        quality = next((flag.name for flag in flags if is_shared or flag.place == column.place + 1), None)
        values.append(_values(table, column, (to_the_left or times[:1])[-1], quality))
        units = map(unit_in, [*column.cells.iloc[:5], column.name])  # in a row under the header, or as in `3.2 A`
        tags[column.name] = Tag(column.name, unit=next(filter(None, units), ""))
    return SignalLayout(tuple(values), None, (), tags, ())


def _values(table: Table, column: Column, time: tuple[str, ...], quality: str | None) -> ValueColumn:
    return ValueColumn(column.name, time, quality, table.cells[quality].mode()[0].strip() if quality else "")
