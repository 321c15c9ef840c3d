"""From a table to a log of activations. Each row becomes an alarm, or is skipped for a stated reason."""

from collections import defaultdict

import numpy as np
import pandas as pd

from beltwatch.errors import BadInput
from beltwatch.inputs.logs.cells import is_empty, labels_of, without_readings
from beltwatch.inputs.logs.columns import acknowledged_flag, check_columns, column_named, find_columns
from beltwatch.inputs.logs.records import (
    ChoiceNeeded,
    Choices,
    Clock,
    ColumnRole,
    Columns,
    Floats,
    Labels,
    Log,
    Mask,
    Skipped,
    listed,
    quoted,
    sources_of,
)
from beltwatch.inputs.logs.states import StateRows, end_times, latest_ends, read_states, with_acknowledgements
from beltwatch.inputs.logs.tables import Table
from beltwatch.inputs.logs.times import Times, read_times
from beltwatch.inputs.logs.vocabulary import Change, Word, meaning, plain
from beltwatch.jobs import Progress, no_progress
from sim.events import DAY_S

MAX_STATE_REASONS = 20
REPEATS_WITHIN = 10  # alarms; a longer log in which no code comes twice is suspect


class _RowFilter:
    """The rows that are still in, and why each of the others is out."""

    def __init__(self, table: Table) -> None:
        self.kept: Mask = np.ones(len(table.lines), dtype=bool)
        self.skipped = list(table.skipped)
        self._table = table

    def drop(self, rows: Mask, reason: str) -> None:
        if (dropped := rows & self.kept).any():
            self.skipped.append(Skipped(reason, self._table.lines[dropped]))
            self.kept &= ~rows
        if not self.kept.any():
            reasons = "; ".join(f"{each.reason}: {len(each.lines):,}" for each in self.skipped)
            raise BadInput(f"{self._table.name} holds no alarms: every row was skipped ({reasons}).")


def read_log(table: Table, choices: Choices, progress: Progress = no_progress) -> Log:
    progress("Finding the columns", 0)
    columns = dict(find_columns(table, choices.columns))
    check_columns(table, columns, choices.columns)
    code, text, machine = (
        _labels(table, columns[role]) for role in (ColumnRole.CODE, ColumnRole.TEXT, ColumnRole.MACHINE)
    )
    row_filter = _RowFilter(table)
    row_filter.drop(
        code.where(lambda name: name == " ".join(columns[ColumnRole.CODE])) & _repeats(table), "the header again"
    )
    row_filter.drop(table.overlong & _can_shift(table, columns), "more cells than the header has names")
    activations = _filter(table, columns, choices, row_filter)
    row_filter.drop(code.where(is_empty), "no code")

    progress("Reading times", 0)
    times, end_t = _times(table, columns, choices, row_filter)
    notes = [f"Read as {table.form}.", *times.notes]
    if columns[ColumnRole.CODE] == columns[ColumnRole.TEXT] and (bare := without_readings(code)):
        code = bare
        notes.append("Texts that differ only in a reading, shown as #, were taken for one alarm.")
    if columns[ColumnRole.STATE]:
        kept = np.flatnonzero(row_filter.kept)
        state, source = _labels(table, columns[ColumnRole.STATE]).take(kept), sources_of(code, machine)[kept]
        rows = StateRows(columns[ColumnRole.STATE][0], state, source, times.t[kept], bool(np.isfinite(end_t).any()))
        if flag := acknowledged_flag(table):
            rows = with_acknowledgements(rows, _labels(table, (flag,)).take(kept))
        changes, note = read_states(rows, activations, chosen=ColumnRole.STATE in choices.columns)
        notes += [note] * bool(note)
        if changes:
            end_t[kept] = latest_ends(rows, end_t[kept]) if rows.has_ends else end_times(rows, changes)
            _drop_other_states(rows, changes, row_filter)
        elif note:
            columns[ColumnRole.STATE] = ()

    kept = np.flatnonzero(row_filter.kept)
    order = kept[np.argsort(times.t[kept], kind="stable")]
    code, text, machine = code.take(order), text.take(order), machine.take(order)
    notes += _remarks(table, columns, times.t[order], code, machine)
    t, offset_s, skipped = times.t[order], times.offset_s[order], tuple(row_filter.skipped)
    return Log(t, offset_s, end_t[order], code, text, machine, times.clock, columns, skipped, tuple(notes))


def condition(text: str) -> tuple[str, str]:
    """`COL=VALUE` as a column and a value."""
    column, equals, value = text.partition("=")
    if not equals or not column.strip():
        raise BadInput(f"--where takes COL=VALUE, such as State=1, not {quoted(text)}.")
    return column.strip(), value.strip()


def _labels(table: Table, names: tuple[str, ...]) -> Labels:
    if not names:
        return Labels(np.zeros(len(table.lines), dtype=np.intp), [""])
    column = table.cells[names[0]]
    for name in names[1:]:
        column = column + " " + table.cells[name]
    return labels_of(column)


def _repeats(table: Table) -> Mask:
    first = table.headers[0]
    return table.cells[first].str.strip(" '\ufeff").isin([first, ""]).to_numpy()


def _can_shift(table: Table, columns: Columns) -> bool:
    """A surplus cell is harmless where it can only be the rest of a text that no other column in use follows."""
    used = [table.headers.index(name) for names in columns.values() for name in names]
    return table.headers[max(used)] not in columns[ColumnRole.TEXT]


def _filter(table: Table, columns: Columns, choices: Choices, row_filter: _RowFilter) -> set[str]:
    """Applies `where`. Values of the state column are given back instead, since its other rows tell of returns."""
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    for name, value in choices.where:
        wanted[column_named(name, table)].add(value.strip().casefold())
    for name, values in wanted.items():
        labels = labels_of(table.cells[name])
        if missing := values - {each.casefold() for each in labels.names}:
            raise BadInput(f"No row has {quoted(min(missing))} in {quoted(name)}, which holds {listed(labels.names)}.")
        if (name,) != columns[ColumnRole.STATE]:
            matches = np.array([each.casefold() in values for each in labels.names])[labels.index]
            row_filter.drop(~matches, f"left out by the filter on {quoted(name)}")
    return wanted[columns[ColumnRole.STATE][0]] if len(columns[ColumnRole.STATE]) == 1 else set()


def _times(table: Table, columns: Columns, choices: Choices, row_filter: _RowFilter) -> tuple[Times, Floats]:
    groups = [table.cells[list(columns[role])] for role in (ColumnRole.TIME, ColumnRole.END) if columns[role]]
    times, *ends = read_times(groups, table.lines, choices)
    blank = _blank(groups[0])
    unread = np.isnan(times.t) & row_filter.kept & ~blank
    if 2 * unread.sum() > (row_filter.kept & ~blank).sum():
        row = int(np.argmax(unread))
        example = f"{quoted(' '.join(groups[0].iloc[row]))} on line {table.lines[row]}"
        problem = f"Most of {quoted(' + '.join(columns[ColumnRole.TIME]))} cannot be read as a time, such as {example}."
        raise ChoiceNeeded(problem, "Name another column with --time, or write times like 2026-03-11 06:05:09.")
    row_filter.drop(blank, "no time")
    row_filter.drop(unread, "a time that cannot be read")
    if not ends or np.isnan(ends[0].t).all() or Clock.DATES in (times.clock, ends[0].clock):
        return times, np.full(len(times.t), np.nan)
    end_t = ends[0].t
    if columns[ColumnRole.END][0] in columns[ColumnRole.TIME] or ends[0].clock is not times.clock:
        end_t = times.t + (end_t - times.t) % DAY_S  # the end has no date of its own
    return times, np.where(_blank(groups[1]), np.inf, np.where(end_t >= times.t, end_t, np.nan))


def _blank(group: pd.DataFrame) -> Mask:
    return (group[group.columns[-1]].str.strip() == "").to_numpy()


def _drop_other_states(rows: StateRows, changes: list[Change | None], row_filter: _RowFilter) -> None:
    state = np.full(len(row_filter.kept), -1)
    state[row_filter.kept] = rows.state.index
    others = [place for place, change in enumerate(changes) if change is not Change.ON]
    for place in others[:MAX_STATE_REASONS]:
        meaning = changes[place] or "not an activation"
        row_filter.drop(state == place, f"{meaning} ({quoted(rows.column)} is {quoted(rows.state.names[place])})")
    row_filter.drop(np.isin(state, others), f"not an activation (other values of {quoted(rows.column)})")


def _remarks(table: Table, columns: Columns, t: Floats, code: Labels, machine: Labels) -> list[str]:
    twins = int(pd.DataFrame({"t": t, "code": code.index, "machine": machine.index}).duplicated().sum())
    all_differ = len(code.names) == len(t) > REPEATS_WITHIN
    used = {name for names in columns.values() for name in names}
    clocks = [name for name in table.headers if name not in used and meaning(name) == {Word.TIME}]
    conditions = [name for name in table.headers if name not in used and plain(name).startswith("condition")]
    merged = Word.TAG in meaning(" ".join(columns[ColumnRole.CODE])) and conditions
    timed = (t % DAY_S).any()
    text_is_code = columns[ColumnRole.CODE] == columns[ColumnRole.TEXT]
    unnamed_machine = columns[ColumnRole.MACHINE] and "" in machine.names
    remarks = {
        f"A tag's alarms count as one code; add {listed(conditions)} to the code to tell them apart.": merged,
        f"No time of day could be read from {listed(clocks)}.": clocks and not timed,
        "There is no header, so the columns were told by what they hold; check them.": table.titles is None,
        "There is no code column, so each distinct text is a code.": text_is_code,
        "No code comes twice, so the code column may only number the rows; check it.": all_differ,
        f"Alarms with the time, code and machine of another were kept: {twins:,}.": twins and timed,
        "Alarms that name no machine were counted as one more machine.": unnamed_machine,
    }
    return [remark for remark, holds in remarks.items() if holds]
