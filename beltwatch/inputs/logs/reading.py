"""From a table to a log of alarms. Each row is counted, or left out for a known reason, or a person is asked."""

import re
from dataclasses import replace
from itertools import repeat

import numpy as np
import pandas as pd

from beltwatch.errors import BadInput
from beltwatch.inputs.account import Account
from beltwatch.inputs.cells import Ints, Labels, Mask, is_empty
from beltwatch.inputs.columns import SUBJECTS, Column, columns_of, is_a_duration, propose_columns
from beltwatch.inputs.logs.records import Log, sources_of
from beltwatch.inputs.logs.states import StateColumn, split_states, takes_turns
from beltwatch.inputs.reading import (
    Answer,
    ColumnRole,
    Question,
    Reading,
    RowRule,
    column_answer,
    listed,
    quoted,
    rule_answer,
)
from beltwatch.inputs.tables import Table
from beltwatch.inputs.time_columns import (
    Clock,
    Shape,
    direction,
    instants,
    is_even,
    read_durations,
    read_times,
    years_off,
    zone_facts,
    zone_question,
)
from beltwatch.inputs.times import HOUR_S, clock_changes
from beltwatch.inputs.vocabulary import Word, is_trouble, meaning, plain, says_only, speaks_of
from beltwatch.jobs import Progress, no_progress
from sim.events import DAY_S

TIME, END, CODE, TEXT, MACHINE, STATE = ColumnRole
STATE_IN_TEXT = "state in the text"  # the name of the column that is split off texts such as `Jam ON`
NO_REASON = "No reason given"
LOOKED_AT = 5_000  # distinct texts
MATERIAL_SHARE = 0.01  # of the alarms' total length: a change of the clocks that alters less is only noted
_MEASUREMENT = re.compile(
    r"(?<![\w.,])-?\d+(?:[.,]\d+)?(?= ?(?:[%°]|(?:m?A|k?V|k?W|m?bar|k?Pa|psi|rpm|Hz|m?s|mm|m/s|kg)\b))"
    r"|(?:(?<==)|(?<== ))-?\d+(?:[.,]\d+)?"
)


def read_log(table: Table, reading: Reading, progress: Progress = no_progress) -> Log:
    """Read a table as a log of alarms or a list of stops. Raises `Question` where its account is not clean."""
    progress("Finding the columns", 0)
    reader = _LogReader(table, reading)
    progress("Reading times", 0)
    reader.read_times()
    reader.leave_out_codeless()
    reader.tell_codes_apart()
    reader.keep_activations()
    reader.check_twins()
    reader.check_hidden_states()
    reader.check_rows_are_alarms()
    reader.check_clock_changes()
    return reader.log()


class _LogReader:
    """One table on its way to a log. Each array has an entry for every row, counted or not."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.reading, self.columns = reading, propose_columns(table, reading)
        self.notes = [f"Read as {table.form}."]
        for role, lacking in ((TIME, "dates or times"), (CODE, "alarm codes or texts")):
            if not self.columns[role]:
                problem = f"{table.name} does not look like an alarm log: no column holds {lacking}."
                needs = (f"--{role}", "If one does, name it")
                raise Question(f"{problem} Its columns are {listed(table.headers)}.", needs=needs)
        if {len(self.columns[TIME]), len(self.columns[END])} - {0, 1, 2, 3, 5, 6}:
            raise BadInput(
                "A time is one column; or date and time of day; or year, month, day, hour, minute and second."
            )
        self.code, self.text, self.machine = (table.labels(self.columns[role]) for role in (CODE, TEXT, MACHINE))
        if self.columns[CODE] == self.columns[TEXT]:
            self._merge_measurements()
        self.table = table if self.columns[STATE] or self.columns[END] else self._with_state_in_text(table)
        self.account, self.late_returns = Account(self.table, reading), np.zeros(0, dtype=np.intp)
        for name, values in self.account.wanted_values().items():
            there = self.table.labels([name]).names
            if values.isdisjoint(value.casefold() for value in there):
                raise BadInput(f"No row has {quoted(min(values))} in {quoted(name)}, which holds {listed(there)}.")
        self.account.filter(but=self.columns[STATE])

    def _merge_measurements(self) -> None:
        """Take `Current 15.2 A` and `Current 16.0 A` for one code, if it is such numbers that keep most texts apart."""
        bare = self.code.renamed([_MEASUREMENT.sub("#", name) for name in self.code.names])
        if len(self.code.names) >= 20 and 3 * len(bare.names) < len(self.code.names):
            self.code = bare
            self.notes.append("Texts that differ only in a reading, shown as #, were taken for one alarm.")

    def _with_state_in_text(self, table: Table) -> Table:
        """Return the table with a column for the states that its texts end or begin with, if they do."""
        is_the_code = self.columns[TEXT] in ((), self.columns[CODE])
        for role in () if STATE in self.reading.columns else ((CODE,) if is_the_code else (TEXT, CODE)):
            if split := split_states(self.code if role is CODE else self.text):
                alarms, states = split
                self.code = alarms if role is CODE else self.code
                self.text = alarms if self.columns[TEXT] == self.columns[role] else self.text
                self.columns[STATE] = (STATE_IN_TEXT,)
                return replace(table, cells=table.cells.assign(**{STATE_IN_TEXT: states.tolist()}))
        return table

    def _unused(self) -> list[Column]:
        used = {name for names in self.columns.values() for name in names}
        return [column for column in columns_of(self.table) if column.name not in used and column.sample]

    def read_times(self) -> None:
        table, account, begin, end = self.table, self.account, self.columns[TIME], self.columns[END]
        has_length = len(end) == 1 and is_a_duration(end[0])
        groups = [table.cells[list(names)] for names in (begin, () if has_length else end) if names]
        self.times, *ends = read_times(groups, table.lines, self.reading)
        self.notes += self.times.notes
        timed, blank = ~np.isnan(self.times.wall_t), _is_blank(groups[0])
        account.leave_out_captions(timed, begin[0])
        unread = ~timed & ~blank & account.kept
        if unread.sum() > (timed & account.kept).sum():
            row = int(np.argmax(unread))
            example = f"{quoted(' '.join(groups[0].iloc[row]))} on line {table.lines[row]}"
            problem = f"Most of {quoted(' + '.join(begin))} cannot be read as a time, such as {example}."
            raise Question(
                f"{problem} Write times like 2026-03-11 06:05:09.", needs=("--time", "Or name another column")
            )
        # A surplus cell is harmless where it can only be the rest of a text that no other column in use follows.
        last = max((name for names in self.columns.values() for name in names), key=table.headers.index)
        if last not in (*self.columns[TEXT], STATE_IN_TEXT):
            account.leave_out_bad(table.overlong, "more cells than the header has names")
        account.leave_out_bad(blank, "no time", needs=("--time", "Or name another column of times"))
        account.leave_out_bad(unread, "a time that cannot be read")
        self._check_some_are_left()
        if self.times.clock is not Clock.RELATIVE and RowRule.COUNT_ALL not in self.reading.rows:
            strays = years_off(np.where(account.kept, self.times.wall_t, np.nan))
            count_them = rule_answer("Count them as they are dated", RowRule.COUNT_ALL)
            account.leave_out_bad(strays, "a date years from all the others, as when a clock is reset", count_them)
        self.t, self.offset_s = instants(self.times, self.reading.timezone)
        self.end_t = np.full(len(self.t), np.nan)
        if has_length:
            self.end_t = self.t + np.abs(read_durations(table.cells[end[0]], end[0], self.reading.duration_unit))
        elif ends and Clock.DATES not in (self.times.clock, ends[0].clock) and not np.isnan(ends[0].wall_t).all():
            ending = ends[0]
            if end[0] in begin or ending.clock is not self.times.clock:  # the end has no date of its own
                length_s = (ending.wall_t - self.times.wall_t + HOUR_S) % DAY_S - HOUR_S
                ending = replace(self.times, wall_t=self.times.wall_t + length_s)
            elif np.isnan(ending.offset_s).all():
                ending = replace(ending, offset_s=self.times.offset_s)
            first_pass_t = instants(ending, self.reading.timezone, np.zeros(len(self.t), dtype=bool))[0]
            self.end_t = instants(ending, self.reading.timezone, first_pass_t < self.t)[0]
            if len(early := np.flatnonzero((self.end_t < self.t) & account.kept)):
                rows = f"{len(early):,}, the first on line {table.lines[early[0]]}"
                self.notes.append(f"Rows that end before they begin were counted with no length: {rows}.")
            self.end_t[self.end_t < self.t] = np.nan
            self.end_t[_is_blank(groups[1])] = np.inf

    def leave_out_codeless(self) -> None:
        """Leave out status rows, which have no code and no text. A stop whose reason is blank is still a stop."""
        codeless, code, text = self.code.where(is_empty), self.columns[CODE], self.columns[TEXT]
        if np.isfinite(self.end_t[codeless & self.text.where(is_empty)]).any():
            self.code = self.code.renamed([NO_REASON if is_empty(name) else name for name in self.code.names])
            return
        if code != text:
            self.account.leave_out(codeless & self.text.where(is_empty), "no code")
        by_text = [column_answer("Count them by their text", CODE, *text)] if text and code != text else []
        needs = ("--code", "Or name the columns that tell alarms apart")
        self.account.leave_out_bad(codeless, f"nothing in {quoted(' + '.join(code))}", *by_text, needs=needs)
        self._check_some_are_left()

    def tell_codes_apart(self) -> None:
        """Where one code stands for several alarms, add the tag, condition or text that tells them apart."""
        if CODE in self.reading.columns:
            return
        kept, parts = self.account.kept, list(self.columns[CODE])
        for column in self._unused():
            is_a_tag = column.says(Word.TAG) and not column.says(Word.PLACE, Word.TEXT, Word.VALUE)
            if is_a_tag or column.says(Word.CONDITION):
                labels = self.table.labels([column.name])
                if self._values_per_alarm(labels, kept).max() > 1:
                    self.code = labels.joined(self.code) if is_a_tag else self.code.joined(labels)
                    parts.insert(0 if is_a_tag else len(parts), column.name)
        if self.columns[TEXT] not in ((), self.columns[CODE]) and (worded := kept & self.text.where(bool)).any():
            wording = self.text.renamed([re.sub(r"[\d.,]+", "", name) for name in self.text.names])
            state = self.table.labels(self.columns[STATE])  # a return may be worded in its own way
            counts = self._values_per_alarm(wording, worded, state)
            are_remarks = 2 * counts.sum() > worded.sum() and (len(counts) > 1 or worded.sum() > 20)
            if counts.mean() >= 2 and not are_remarks:
                is_one_code = len(self.code.take(kept).names) == 1
                self.code = self.text if is_one_code else self.code.joined(self.text)
                parts = [*([] if is_one_code else parts), *self.columns[TEXT]]
        if tuple(parts) != self.columns[CODE]:
            problem = f"One code in {quoted(' + '.join(self.columns[CODE]))} stands for several alarms"
            self.notes.append(
                f"{problem}, so they were told apart by {quoted(' + '.join(parts))}; --code changes that."
            )
            self.columns[CODE] = tuple(parts)

    def _values_per_alarm(self, labels: Labels, rows: Mask, *within: Labels) -> Ints:
        """Return how many of a column's values each code has on each machine."""
        keys = [part.index[rows] for part in (self.code, self.machine, *within)]
        return np.asarray(pd.Series(labels.index[rows]).groupby(keys).nunique(), dtype=np.intp)

    def keep_activations(self) -> None:
        """Leave out returns and acknowledgements, where a column of states marks them."""
        if state := self.columns[STATE]:
            source = sources_of(self.code, self.machine)
            column = StateColumn(self.account, state[0], self.table.labels(state), source, self.t)
            self.end_t, self.late_returns, note = column.keep_activations(self.end_t)
            self._check_some_are_left()
            if note:
                self.notes.append(note)

    def check_hidden_states(self) -> None:
        """Ask about an unused column that behaves like a state, in a log whose alarms have no ends."""
        if STATE in self.reading.columns or np.isfinite(self.end_t).any():
            return
        source = sources_of(self.code, self.machine)
        for unused in self._unused():
            is_vague = meaning(unused.name) <= {Word.TYPE, Word.STATE, Word.VALUE, Word.CODE, *SUBJECTS}
            if is_vague and 1 < unused.distinct <= 4 and unused.name not in self.account.wanted_values():
                column = StateColumn(self.account, unused.name, self.table.labels([unused.name]), source, self.t)
                if takes_turns(self.account, column.state, source, self.t):
                    raise column.question("which of them is an activation cannot be told", ~self.account.kept)

    def check_rows_are_alarms(self) -> None:
        """Ask about rows that report no trouble, and about a table in which nothing speaks of alarms."""
        if RowRule.COUNT_ALL in self.reading.rows:
            return
        table, kept, filtered = self.table, self.account.kept, self.account.wanted_values()
        count_all = rule_answer("Count them as alarms", RowRule.COUNT_ALL)
        kinds = [c.name for c in self._unused() if c.values and c.says(Word.TYPE, Word.RANK, Word.STATE)]
        labelling = [*self.columns[TEXT], *self.columns[CODE]]
        for name in dict.fromkeys([*labelling, *self.columns[STATE], *kinds]):
            labels = table.labels([name])
            values = [v for v in labels.take(kept).names[:LOOKED_AT] if self._is_no_alarm(v, name in labelling)]
            if values and name not in filtered and (name in labelling or len(labels.take(kept).names) > 1):
                rows = np.flatnonzero(kept & labels.where(set(values).__contains__))
                problem = (
                    f"{len(rows):,} of {kept.sum():,} rows may be no alarms: {quoted(name)} says {listed(values)}."
                )
                leave_out = Answer("Leave them out", Reading(unless=tuple((name, value) for value in values[:50])))
                raise Question(problem, [leave_out, count_all], table.shown(rows, repeat("an alarm?")))
        if CODE not in self.reading.columns and (doubt := self._foreign_subject()):
            answer = column_answer("Count each row as an alarm", CODE, *self.columns[CODE])
            rows_shown = table.shown(np.flatnonzero(kept)[:3], repeat("an alarm?"))
            raise Question(f"{table.name} does not look like an alarm log: {doubt}.", [answer], rows_shown)

    def _is_no_alarm(self, value: str, is_a_text: bool) -> bool:
        """Whether a text, state or type says that all is well, or that an alarm is over."""
        if not is_a_text:  # "OK" and "Normal" are also an alarm's last state, or its priority
            return says_only("ALL_WELL", value) and not speaks_of("RETURNS", value)
        words = plain(value).split()
        is_a_return = speaks_of("RETURNS", " ".join([*words[:1], *words[-1:]])) and not speaks_of("DENIALS", value)
        has_ends = np.isfinite(self.end_t).any() if is_a_return else False
        return says_only("ALL_WELL", value) or (is_a_return and not has_ends)

    def _foreign_subject(self) -> str:
        """Return why the table may be about something else, such as weather or production; or nothing."""
        words = {word for text in (*self.table.headers, *(self.table.titles or ())) for word in meaning(text)}
        if np.isfinite(self.end_t).any():
            return ""
        measured = [
            column.name
            for column in self._unused()
            if column.shape is Shape.NUMBER and not column.says(Word.NUMBER, Word.CODE, Word.TIME, Word.RANK)
            if column.distinct > 1 and not (column.counts_rows and all(map(str.isdecimal, column.sample)))
        ]
        if measured and is_even(self.t[self.account.kept]):
            return f"its rows come at even intervals, with readings in {listed(measured)}"
        if words & {*SUBJECTS, Word.RANK, Word.ACK, Word.CONDITION} or self.columns[STATE]:
            return ""
        names = [name for name in {*self.code.names[:300], *self.text.names[:300]} if name]
        is_troubled = 5 * sum(map(is_trouble, names)) >= len(names) and not {Word.TAG, Word.VALUE} <= words
        is_bare = not measured and (self.table.titles is None or Word.CODE in words)
        return "" if is_troubled or is_bare else "nothing in it speaks of alarms"

    def check_twins(self) -> None:
        """Ask where many alarms share their time, code and machine, and differ only in a column that is not used."""
        kept = self.account.kept
        rows = pd.DataFrame({"t": self.t, "source": sources_of(self.code, self.machine)})[kept]
        twins = int(rows.duplicated().sum())
        if not twins or self.times.clock is Clock.DATES:
            return
        self.notes.append(f"Alarms with the time, code and machine of another were kept: {twins:,}.")
        if twins < len(rows) / 20 or self.reading.columns.keys() & {CODE, MACHINE}:
            return
        for column in self._unused():
            is_a_label = column.shape in (None, Shape.NUMBER) and not column.says(Word.ASIDE, Word.VALUE, Word.REMARK)
            left = rows.assign(other=self.table.labels([column.name]).index[kept]).duplicated().sum()
            if is_a_label and 2 * left < twins and 2 * column.distinct <= len(column.filled):
                answers = [
                    column_answer(f"Take {quoted(column.name)} for the machine", MACHINE, column.name),
                    column_answer("Add it to the code", CODE, *self.columns[CODE], column.name),
                    column_answer("Leave it unused", CODE, *self.columns[CODE]),
                ]
                shown = self.table.shown(rows.index[rows.duplicated(keep=False)].to_numpy(), repeat("one code"))
                raise Question(f"{twins:,} alarms differ from another only in {quoted(column.name)}.", answers, shown)

    def check_clock_changes(self) -> None:
        """Ask for the zone where a change of the clocks would alter the alarms' order or length."""
        if self.times.clock is not Clock.CALENDAR or self.times.is_utc or not np.isnan(self.offset_s).all():
            return
        rows = np.flatnonzero(self.account.kept)[:: direction(self.t)]
        t, has_end = self.t[rows], np.isfinite(self.end_t[rows])
        end_t = np.where(has_end, self.end_t[rows], t)
        every_t = np.concatenate([self.t, end_t])
        is_in_order = np.mean(np.diff(t) < 0) < 0.1 if len(t) > 20 else np.sum(np.diff(t) < 0) <= 1
        for change in clock_changes(t.min(), end_t.max()):
            from_t, to_t = change.from_t, change.from_t + HOUR_S
            if change.is_forward and ((from_t <= every_t) & (every_t < to_t)).any():
                continue  # this clock showed the hour that would have been skipped
            within = (from_t <= t) & (t < to_t)
            if is_in_order and (np.diff(t[within]) < 0).any():
                raise zone_question(change, "they go back", self.table.shown(rows[within], repeat("which hour?")))
            crosses = has_end & (t < to_t) & (end_t >= from_t) & ~(within & (end_t < to_t))
            if (len(self.columns[END]) == 1 and is_a_duration(self.columns[END][0])) or not crosses.any():
                continue
            if crosses.sum() * HOUR_S > MATERIAL_SHARE * (end_t - t).sum():
                shown = self.table.shown(rows[crosses], repeat("an hour longer or shorter?"))
                raise zone_question(change, "an alarm lasts through the night", shown)
            self.notes.append("Some alarms last through a night when many clocks change; --timezone allows for that.")

    def _check_some_are_left(self) -> None:
        if not self.account.kept.any():
            reasons = "; ".join(f"{reason}: {len(lines):,}" for reason, lines in self.account.skipped)
            raise BadInput(f"{self.table.name} holds no alarms: every row was left out ({reasons}).")

    def _is_stop_list(self) -> bool:
        """Whether the machine stood for the length of each row: by the columns' names, or by every row's state."""
        columns, states = self.columns, self.table.labels(self.columns[STATE]).take(self.account.kept).names
        has_reasons = any(Word.REASON in meaning(name) for name in columns[CODE] + columns[TEXT])
        has_bare_lengths = any(plain(name).startswith("min") or "lost" in plain(name) for name in columns[END])
        says_so = any(speaks_of("STOPPING", name) for name in columns[TIME] + columns[END])
        all_stop = bool(columns[END]) and all(speaks_of("STOPPING", state) for state in states)
        return says_so or has_bare_lengths or all_stop or (has_reasons and bool(columns[END] or not columns[STATE]))

    def log(self) -> Log:
        kept = np.flatnonzero(self.account.kept)
        rows = kept[np.argsort(self.t[kept], kind="stable")]
        code, text, machine = self.code.take(rows), self.text.take(rows), self.machine.take(rows)
        remarks = {
            "There is no header, so the columns were told by what they hold; check them.": self.table.titles is None,
            "There is no code column, so each distinct text is a code.": self.columns[CODE] == self.columns[TEXT],
            "No code comes twice, so the code column may only number the rows; check it.": len(code.names)
            == len(rows)
            > 10,
            "Alarms that name no machine were counted as one more machine.": self.columns[MACHINE]
            and "" in machine.names,
        }
        notes = dict.fromkeys([*self.notes, *(remark for remark, holds in remarks.items() if holds)])
        returns = tuple((float(self.t[row]), self.machine[row], self.code[row]) for row in self.late_returns.tolist())
        alarms = self.t[rows], self.offset_s[rows], self.end_t[rows], code, text, machine
        how_read = self.times.clock, self.columns, tuple(self.account.skipped), tuple(notes), self.times.order
        return Log(*alarms, *how_read, returns, self._is_stop_list(), *zone_facts(self.times, self.reading.timezone))


def _is_blank(group: pd.DataFrame) -> Mask:
    return (group[group.columns[-1]].str.strip() == "").to_numpy()
