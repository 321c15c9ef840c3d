"""From a table to a log of activations. Each row becomes an alarm, or is skipped for a stated reason."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from beltwatch.errors import BadInput
from beltwatch.inputs.logs.cells import is_empty, labels_of, without_readings
from beltwatch.inputs.logs.columns import check_columns, find_columns, wanted_values
from beltwatch.inputs.logs.doubts import check_codeless, check_most_are_left, is_too_coarse, subject_warnings, years_off
from beltwatch.inputs.logs.pairs import MarkedTexts, split_marks
from beltwatch.inputs.logs.records import Clock, Floats, Ints, Labels, Log, Mask, Skipped, sources_of
from beltwatch.inputs.logs.state_columns import acknowledged_flag, rank_column
from beltwatch.inputs.logs.states import (
    MOSTLY,
    StateRows,
    end_times,
    late_returns,
    latest_ends,
    read_states,
    with_acknowledgements,
    without_restatements,
    without_unranked,
)
from beltwatch.inputs.logs.times import Times, read_durations, read_times, unit_named
from beltwatch.inputs.logs.vocabulary import Change, Word, change_of, is_a_duration, meaning, plain
from beltwatch.inputs.reading import ColumnRole, Columns, Question, Reading, listed, quoted
from beltwatch.inputs.tables import Table
from beltwatch.jobs import Progress, no_progress
from sim.events import DAY_S

MAX_STATE_REASONS = 20
_SHIFTED = "more cells than the header has names"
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


def read_log(table: Table, choices: Reading, progress: Progress = no_progress) -> Log:
    progress("Finding the columns", 0)
    columns = dict(find_columns(table, choices.columns))
    check_columns(table, columns, choices.columns)
    code, text, machine = (
        _labels(table, columns[role]) for role in (ColumnRole.CODE, ColumnRole.TEXT, ColumnRole.MACHINE)
    )
    row_filter, is_code_found = _RowFilter(table), ColumnRole.CODE not in choices.columns
    row_filter.drop(
        code.where(lambda name: name == " ".join(columns[ColumnRole.CODE])) & _repeats(table), "the header again"
    )
    shifted = table.overlong & _can_shift(table, columns)
    check_most_are_left(table, shifted, row_filter.kept, _SHIFTED, "Export it with quotes, or another separator.")
    row_filter.drop(shifted, _SHIFTED)
    activations = _filter(table, columns, choices, row_filter)
    if is_code_found and not choices.where:
        check_codeless(table, columns, code.where(is_empty), ~text.where(is_empty))
    row_filter.drop(code.where(is_empty), "no code")

    progress("Reading times", 0)
    times, end_t = _times(table, columns, choices, row_filter)
    notes = [f"Read as {table.form}.", *times.notes, *_drop_strays(table, times, row_filter)]
    if columns[ColumnRole.CODE] == columns[ColumnRole.TEXT] and (bare := without_readings(code)):
        code = bare
        notes.append("Texts that differ only in a reading, shown as #, were taken for one alarm.")
    alarms = _Alarms(table, columns, row_filter, times, end_t, code, text, machine, notes)
    if columns[ColumnRole.STATE]:
        alarms.read_state_column(activations, chosen=ColumnRole.STATE in choices.columns, may_split=is_code_found)
    if not columns[ColumnRole.STATE] and ColumnRole.STATE not in choices.columns and not np.isfinite(end_t).any():
        alarms.read_state_in_texts()
    if is_code_found and not columns[ColumnRole.STATE]:
        alarms.tell_apart()
    return alarms.log(is_code_found)


@dataclass
class _Alarms:
    """The rows of a table on their way to a log, once their times are known."""

    table: Table
    columns: dict[ColumnRole, tuple[str, ...]]
    row_filter: _RowFilter
    times: Times
    end_t: Floats
    code: Labels
    text: Labels
    machine: Labels
    notes: list[str]
    returns: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))

    def tell_apart(self, *, keeps_pairs: Callable[[Labels], bool] = lambda _: True) -> None:
        """Where one code stands for several alarms, the text becomes the code, or a part of it."""
        columns, kept = self.columns, self.row_filter.kept
        codes, texts = columns[ColumnRole.CODE], columns[ColumnRole.TEXT]
        if not texts or codes == texts or not is_too_coarse(self.code, self.text, kept):
            return
        is_one = len(np.unique(self.code.index[kept])) == 1
        index, pairs = pd.factorize(self.code.index * len(self.text.names) + self.text.index)
        joined = [divmod(each, len(self.text.names)) for each in pairs.tolist()]
        finer = Labels(index, [f"{self.code.names[a]} {self.text.names[b]}".strip() for a, b in joined])
        finer = self.text if is_one else finer
        if keeps_pairs(finer):
            self.code, columns[ColumnRole.CODE] = finer, codes * (not is_one) + texts
            self.notes.append(
                f"One code in {quoted(' + '.join(codes))} stands for several alarms, so they were told apart by "
                "their text; --code changes that."
            )

    def read_state_column(self, activations: set[str], *, chosen: bool, may_split: bool) -> None:
        table, kept = self.table, np.flatnonzero(self.row_filter.kept)
        state = _labels(table, self.columns[ColumnRole.STATE])
        returned = state.where(lambda name: change_of(name) is Change.OFF or name == "0")[kept]

        def keeps_pairs(code: Labels) -> bool:
            source = sources_of(code, self.machine)[kept]
            return not returned.any() or bool(np.isin(source[returned], source[~returned]).mean() > MOSTLY)

        if may_split:
            self.tell_apart(keeps_pairs=keeps_pairs)
        rows = self._state_rows(self.columns[ColumnRole.STATE][0], state, self.code)
        if flag := acknowledged_flag(table):
            rows = with_acknowledgements(rows, _labels(table, (flag,)).take(kept))
        if rank := rank_column(table):
            rows = without_unranked(rows, ~_labels(table, (rank,)).where(is_empty)[kept])
        rows = rows if activations or rows.has_ends else without_restatements(rows)
        changes, note = read_states(rows, activations, chosen=chosen)
        self.notes += [note] * bool(note)
        if changes:
            self._keep_activations(rows, changes)
        elif note:
            self.columns[ColumnRole.STATE] = ()

    def read_state_in_texts(self) -> None:
        """`Pressure high ON`, and then `Pressure high OFF`: in the text, the code or any other column of words."""
        columns, table = self.columns, self.table
        unused = table.unused(columns)
        others = [(name,) for name in unused if meaning(name) & {Word.TYPE, Word.STATE, Word.TEXT, Word.MESSAGE}]
        for names in filter(None, dict.fromkeys([columns[ColumnRole.TEXT], columns[ColumnRole.CODE], *others])):
            is_the_code = names == columns[ColumnRole.CODE]
            marked = split_marks(self.code if is_the_code else _labels(table, names))
            if marked and (rows := self._paired(" + ".join(names), marked, by_code=not is_the_code)):
                self.text = marked.text if names == columns[ColumnRole.TEXT] else self.text
                self.code = marked.text if is_the_code else self.code
                self._keep_activations(rows, [Change(name) for name in rows.state.names], in_words=True)
                said = f"The words in {quoted(rows.column)} say when an alarm comes and when it goes"
                self.notes.append(f"{said}; --state none counts every row.")
                return

    def _paired(self, column: str, marked: MarkedTexts, *, by_code: bool) -> StateRows | None:
        """The words are believed only if most returns follow their alarm. A return may have a code of its own."""
        index, both = pd.factorize(self.code.index * len(marked.alarm.names) + marked.alarm.index)
        for alarm in [Labels(index, [""] * len(both))] * by_code + [marked.alarm]:
            rows = self._state_rows(column, marked.change, alarm)
            changes: list[Change | None] = [Change(name) for name in rows.state.names]
            ended = np.isfinite(end_times(rows, changes)[rows.saying(changes, Change.ON)]).sum()
            if 0 < MOSTLY * rows.saying(changes, Change.OFF).sum() <= ended:
                return rows
        return None

    def log(self, is_code_found: bool) -> Log:
        times, kept = self.times, np.flatnonzero(self.row_filter.kept)
        order = kept[np.argsort(times.t[kept], kind="stable")]
        t, code, text, machine = times.t[order], self.code.take(order), self.text.take(order), self.machine.take(order)
        notes = self.notes + _remarks(self.table, self.columns, t, code, machine)
        if is_code_found and np.isnan(self.end_t).all():
            notes += subject_warnings(self.table, self.columns, t, code, text)
        local_t = times.t + np.nan_to_num(times.offset_s)
        returns = tuple((float(local_t[row]), self.machine[row], self.code[row]) for row in self.returns.tolist())
        how = times.clock, self.columns, tuple(self.row_filter.skipped), tuple(notes), times.order
        return Log(t, times.offset_s[order], self.end_t[order], code, text, machine, *how, returns)

    def _state_rows(self, column: str, state: Labels, alarm: Labels) -> StateRows:
        kept, has_ends = np.flatnonzero(self.row_filter.kept), bool(np.isfinite(self.end_t).any())

        def shown(rows: Ints, remarks: Sequence[str]) -> list[str]:
            return self.table.shown(kept[rows], remarks)

        return StateRows(
            column, state.take(kept), sources_of(alarm, self.machine)[kept], self.times.t[kept], has_ends, shown
        )

    def _keep_activations(self, rows: StateRows, changes: list[Change | None], *, in_words: bool = False) -> None:
        row_filter, kept = self.row_filter, np.flatnonzero(self.row_filter.kept)
        self.end_t[kept] = latest_ends(rows, self.end_t[kept]) if rows.has_ends else end_times(rows, changes)
        self.returns = kept[late_returns(rows, changes)]
        state = np.full(len(row_filter.kept), -1)
        state[kept] = rows.state.index
        others = [place for place, change in enumerate(changes) if change is not Change.ON]
        for place in others[:MAX_STATE_REASONS]:
            said = "says so" if in_words else f"is {quoted(rows.state.names[place])}"
            row_filter.drop(state == place, f"{changes[place] or 'not an activation'} ({quoted(rows.column)} {said})")
        row_filter.drop(np.isin(state, others), f"not an activation (other values of {quoted(rows.column)})")


def _drop_strays(table: Table, times: Times, row_filter: _RowFilter) -> list[str]:
    strays = years_off(times.t, row_filter.kept) & (times.clock is not Clock.RELATIVE)
    if not strays.any():
        return []
    row_filter.drop(strays, "a date years from all the others")
    row = np.flatnonzero(strays)[:1]
    first = f"{times.clock.isos(times.t[row], times.offset_s[row])[0][:10]} on line {table.lines[row[0]]}"
    return [
        f"Rows dated years from all the others were left out: {strays.sum():,}, such as {first}. Was a clock reset?"
    ]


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


def _filter(table: Table, columns: Columns, choices: Reading, row_filter: _RowFilter) -> set[str]:
    """Applies `where`. Values of the state column are given back instead, since its other rows tell of returns."""
    wanted = wanted_values(table, choices)
    for name, values in wanted.items():
        labels = labels_of(table.cells[name])
        if missing := values - {each.casefold() for each in labels.names}:
            raise BadInput(f"No row has {quoted(min(missing))} in {quoted(name)}, which holds {listed(labels.names)}.")
        if (name,) != columns[ColumnRole.STATE]:
            matches = np.array([each.casefold() in values for each in labels.names])[labels.index]
            row_filter.drop(~matches, f"left out by the filter on {quoted(name)}")
    return wanted.get(columns[ColumnRole.STATE][0], set()) if len(columns[ColumnRole.STATE]) == 1 else set()


def _times(table: Table, columns: Columns, choices: Reading, row_filter: _RowFilter) -> tuple[Times, Floats]:
    lasted = next((name for name in columns[ColumnRole.END] if is_a_duration(name)), None)
    roles = (ColumnRole.TIME,) if lasted else (ColumnRole.TIME, ColumnRole.END)
    groups = [table.cells[list(columns[role])] for role in roles if columns[role]]
    times, *ends = read_times(groups, table.lines, choices)
    blank = _blank(groups[0])
    unread = np.isnan(times.t) & row_filter.kept & ~blank
    if 2 * unread.sum() > (row_filter.kept & ~blank).sum():
        row = int(np.argmax(unread))
        example = f"{quoted(' '.join(groups[0].iloc[row]))} on line {table.lines[row]}"
        problem = f"Most of {quoted(' + '.join(columns[ColumnRole.TIME]))} cannot be read as a time, such as {example}."
        raise Question(problem, "Name another column with --time, or write times like 2026-03-11 06:05:09.")
    if ColumnRole.TIME not in choices.columns:
        check_most_are_left(table, blank, row_filter.kept, "they have no time", "Name the column of times with --time.")
    row_filter.drop(blank, "no time")
    row_filter.drop(unread, "a time that cannot be read")
    if lasted and times.clock is not Clock.DATES:
        return times, times.t + np.abs(read_durations(table.cells[lasted], lasted))
    if not ends or np.isnan(ends[0].t).all() or Clock.DATES in (times.clock, ends[0].clock):
        return times, np.full(len(times.t), np.nan)
    end_t = ends[0].t
    if columns[ColumnRole.END][0] in columns[ColumnRole.TIME] or ends[0].clock is not times.clock:
        end_t = times.t + (end_t - times.t) % DAY_S  # the end has no date of its own
    return times, np.where(_blank(groups[1]), np.inf, np.where(end_t >= times.t, end_t, np.nan))


def _blank(group: pd.DataFrame) -> Mask:
    return (group[group.columns[-1]].str.strip() == "").to_numpy()


def _remarks(table: Table, columns: Columns, t: Floats, code: Labels, machine: Labels) -> list[str]:
    twins = int(pd.DataFrame({"t": t, "code": code.index, "machine": machine.index}).duplicated().sum())
    all_differ = len(code.names) == len(t) > REPEATS_WITHIN
    clocks = [name for name in table.unused(columns) if meaning(name) == {Word.TIME}]
    conditions = [name for name in table.unused(columns) if plain(name).startswith("condition")]
    unitless = [
        name for name in table.headers if is_a_duration(name) and not (columns[ColumnRole.END] or unit_named(name))
    ]
    merged = Word.TAG in meaning(" ".join(columns[ColumnRole.CODE])) and conditions
    timed = (t % DAY_S).any()
    text_is_code = columns[ColumnRole.CODE] == columns[ColumnRole.TEXT]
    unnamed_machine = columns[ColumnRole.MACHINE] and "" in machine.names
    remarks = {
        f"A tag's alarms count as one code; add {listed(conditions)} to the code to tell them apart.": merged,
        f"{listed(unitless)} gives no unit, so it was not used. Put one in its name, as in (min).": unitless,
        f"No time of day could be read from {listed(clocks)}.": clocks and not timed,
        "There is no header, so the columns were told by what they hold; check them.": table.titles is None,
        "There is no code column, so each distinct text is a code.": text_is_code,
        "No code comes twice, so the code column may only number the rows; check it.": all_differ,
        f"Alarms with the time, code and machine of another were kept: {twins:,}.": twins and timed,
        "Alarms that name no machine were counted as one more machine.": unnamed_machine,
    }
    return [remark for remark, holds in remarks.items() if holds]
