"""Whether a table is a historian's export, and where its times, tags and values stand."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from beltwatch.inputs.logs.columns import find_columns
from beltwatch.inputs.logs.time_columns import time_columns
from beltwatch.inputs.logs.vocabulary import OF_ALARMS, Change, Word, change_of, meaning, signal_words
from beltwatch.inputs.reading import ColumnRole, Reading
from beltwatch.inputs.signals.cells import unit_in, values_of
from beltwatch.inputs.signals.roles import may_have_a_role
from beltwatch.inputs.tables import Table
from sim.events import Part

MAX_TAGS = 500
LOOKED_AT = 2_000  # rows


@dataclass(frozen=True, slots=True)
class ValueColumn:
    name: str
    time: tuple[str, ...]
    tag: str | None = None  # the column that says whose value each row holds; with none, it is this column's own
    quality: str | None = None
    usual_quality: str = ""


@dataclass(frozen=True, slots=True)
class SignalShape:
    columns: tuple[ValueColumn, ...]
    units: Mapping[str, str] = field(default_factory=dict)  # by tag, where a column or a row gives them
    descriptions: Mapping[str, str] = field(default_factory=dict)


def signal_shape(sample: Table, choices: Reading, tags: Mapping[Part, str]) -> SignalShape | None:
    """None for a table of alarms, or of anything else."""
    if (
        choices.columns.keys() & {ColumnRole.CODE, ColumnRole.TEXT, ColumnRole.STATE, ColumnRole.END}
        and not choices.signals
    ):
        return None
    roles = find_columns(sample, choices.columns)
    if not (time := roles[ColumnRole.TIME]):
        return None
    times = [time] if ColumnRole.TIME in choices.columns or len(time) > 1 else time_columns(sample) or [time]
    rest = [name for name in sample.headers if not any(name in each for each in (time, *times))]
    numeric = [name for name in rest if _is_numeric(sample, name)]
    shape = _long(sample, time, rest, numeric) or _wide(sample, times, rest, numeric)
    names = shape.descriptions if shape.columns and shape.columns[0].tag else dict.fromkeys(numeric, "")
    wanted = {
        each.removeprefix("!").casefold()
        for roles in (choices.signals, *choices.usual_signals.values())
        for each in roles.values()
    }
    if wanted & {name.casefold() for name in names}:
        return shape
    worded = [name for name in rest if name not in numeric and sample.cells[name].nunique() > 1]
    speaks_of_alarms = any(meaning(name) & OF_ALARMS or _comes_and_goes(sample, name) for name in worded)
    with_roles = [name for name in names if may_have_a_role(f"{name} {names[name]}", shape.units.get(name, ""), tags)]
    if shape.columns and shape.columns[0].tag:
        speaks_of_alarms |= any(meaning(name) & OF_ALARMS for name in rest)
        speaks_of_alarms |= all(Word.ALARM in meaning(name) for name in names)
        is_plausible = bool(with_roles or wanted) or len(sample.lines) >= 10 * len(names)
        are_readings = _are_readings(sample, shape.columns[0], all_have_roles=len(with_roles) == len(names))
        return shape if are_readings and is_plausible and not speaks_of_alarms else None
    has_labels = bool(roles[ColumnRole.CODE]) and (len(with_roles) < 2 or roles[ColumnRole.CODE][0] in worded)
    return shape if numeric and not (speaks_of_alarms or has_labels) and (with_roles or wanted or not worded) else None


def _are_readings(table: Table, column: ValueColumn, *, all_have_roles: bool) -> bool:
    """Readings move within one tag. A log's codes stay with their texts, and are whole numbers."""
    cells = table.cells[column.name]
    if cells.groupby(table.cells[str(column.tag)]).nunique().max() < 2:
        return False
    if Word.VALUE in meaning(column.name):
        return all_have_roles or cells.nunique() > 3
    values = values_of(cells)[0]
    return bool(np.nansum(values % 1) > 0) or (all_have_roles and set(values) <= {0, 1})


def _is_numeric(table: Table, name: str) -> bool:
    cells = table.cells[name]
    values, is_sample = values_of(cells[cells != ""].iloc[:: 1 + len(cells) // LOOKED_AT])
    is_flag = "quality" in signal_words(name) and not signal_words(name) & {"running", "estop", "eye"}
    return bool(2 * np.isfinite(values).sum() > is_sample.sum()) and not is_flag


def _comes_and_goes(table: Table, name: str) -> bool:
    return {Change.ON, Change.OFF} <= {
        change_of(cell) for cell in table.cells[name].unique()[:20] if "bad" not in signal_words(cell)
    }


def _long(table: Table, time: tuple[str, ...], rest: list[str], numeric: list[str]) -> SignalShape | None:
    """One row a tag: a column of names that repeat, and a column of values."""
    cells, flags = table.cells, [name for name in rest if signal_words(name) & {"quality", "unit"}]
    labels = [name for name in rest if name not in numeric and name not in flags and cells[name].nunique() <= MAX_TAGS]
    values = [name for name in numeric if Word.VALUE in meaning(name)] or numeric * (len(numeric) == 1)
    is_named = bool(values) and (Word.VALUE in meaning(values[0]) or table.titles is None)
    labels = [name for name in labels if is_named or cells[name].nunique() > 1]
    if not (values and labels):
        return None
    tag = max(
        labels, key=lambda name: (cells[name].nunique(), Word.TAG in meaning(name), Word.TEXT not in meaning(name))
    )
    firsts = cells.drop_duplicates(tag)
    unit = next((name for name in flags if "unit" in signal_words(name)), None)
    about = next((name for name in labels if name != tag and Word.TEXT in meaning(name)), None)

    def by_tag(column: str | None) -> dict[str, str]:
        said = firsts[column] if column else [""] * len(firsts)
        return {name.strip(): text for name, text in zip(firsts[tag], said, strict=True) if name.strip()}

    units = {name: unit_in(text) for name, text in by_tag(unit).items()}
    quality = next((name for name in flags if "quality" in signal_words(name)), None)
    filled = cells[values].apply(lambda column: np.isfinite(values_of(column)[0]))
    values = values if filled.sum(axis=1).max() <= 1 else values[:1]  # a column for each type of value
    values.sort(key=lambda name: -cells[name].nunique())
    return SignalShape(tuple(_column(table, name, time, tag, quality) for name in values), units, by_tag(about))


def _wide(table: Table, times: list[tuple[str, ...]], rest: list[str], numeric: list[str]) -> SignalShape:
    """One column a tag. Each has the nearest time to its left, and the quality to its right or that of all."""
    place = table.headers.index
    flags = [name for name in rest if name not in numeric and "quality" in signal_words(name)]

    def column(name: str) -> ValueColumn:
        time = next((each for each in reversed(times) if place(each[0]) < place(name)), times[0])
        is_shared = len(flags) == 1 and signal_words(flags[0]) == {"quality"} and " " not in flags[0]
        quality = next((each for each in flags if is_shared or place(each) == place(name) + 1), None)
        return _column(table, name, time, None, quality)

    units = {name: unit_in(table.cells[name].iloc[0]) for name in numeric}  # a second header row, or `3.2 A`
    return SignalShape(tuple(map(column, numeric)), units)


def _column(table: Table, name: str, time: tuple[str, ...], tag: str | None, quality: str | None) -> ValueColumn:
    return ValueColumn(name, time, tag, quality, table.cells[quality].mode()[0].strip() if quality else "")
