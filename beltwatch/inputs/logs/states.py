"""Telling activations from acknowledgements and returns, where a log has a row for each."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from beltwatch.inputs.account import Account
from beltwatch.inputs.cells import Floats, Ints, Labels, Mask, is_empty
from beltwatch.inputs.instants import direction
from beltwatch.inputs.reading import Answer, ColumnRole, Question, Reading, RowRule, listed, quoted
from beltwatch.inputs.vocabulary import Change, change_of, meaning, speaks_of

MAX_TEXTS = 50_000
MARK_WORDS = 3
_JOINING = frozenset({"to", "is", "has", "been"})
_WORD = re.compile(r"[^\W_]+")


@dataclass
class StateColumn:
    """A column that may hold a log's states, with the alarm and the time of each row."""

    account: Account
    name: str
    source: Ints  # one number for each code on each machine
    t: Floats

    def __post_init__(self) -> None:
        self.state = self.account.table.labels([self.name])
        self.wanted = self.account.wanted.get(self.name)

    def keep_activations(self, end_t: Floats) -> tuple[Floats, Ints]:
        """Leave out every row but the activations, or ask which those are.

        Returns each row's end, and the rows that end alarms from before the file.
        """
        account, changes, late = self.account, self._meanings(), np.zeros(0, dtype=np.intp)
        meant = np.array([changes.get(name, "") for name in self.state.names])[self.state.index]
        on, off, ack = ((meant == change) & account.kept for change in Change)
        if not self.wanted and (np.isfinite(end_t).any() or not (off | ack).any()):
            # Each row is a whole alarm, and its state is the last. Some panels write the row again when it ends.
            versions = pd.DataFrame({"on": on, "end": end_t}).groupby([self.source, self.t], dropna=False)
            account.leave_out((off | ack) & versions["on"].transform("any").to_numpy(), "the same alarm, written again")
            if self.takes_turns():
                raise self.question()
            return np.where(on, versions["end"].transform("min"), end_t), late
        if changes.get("") is Change.ON:
            self._leave_out_unmarked(off | ack)
        has_unknown = (account.kept & ~(on | off | ack)).any()
        if not self.wanted and (has_unknown or not ((on.any() and off.any()) or self._tells_of_moments())):
            raise self.question(on)
        if not np.isfinite(end_t[on]).any() and off.any():
            end_t, late = self._pair(on & account.kept, off)
        for place, name in enumerate(self.state.names[:24]):
            what = changes.get(name) or "not an activation"
            account.leave_out((self.state.index == place) & ~on, f"{what} ({quoted(self.name)} is {quoted(name)})")
        account.leave_out(~on, f"not an activation (other values of {quoted(self.name)})")
        return end_t, late

    def _leave_out_unmarked(self, marked: Mask) -> None:
        """Where an activation has a blank state, so may a change of setting. That has no priority and no return."""
        table, never_marked = self.account.table, ~np.isin(self.source, self.source[marked])
        ranked = ~table.labels([name for name in table.headers if "rank" in meaning(name)]).where(is_empty)
        if np.isin(self.source[marked], self.source[ranked]).all():
            self.account.leave_out(never_marked & ~ranked, "a status row, with no priority")

    def takes_turns(self) -> bool:
        """Whether it changes from each row of an alarm to its next, as a state does."""
        earlier, later = self._neighbours(self.account.kept)
        return len(later) >= 3 and np.mean(self.state.index[earlier] != self.state.index[later]) > 0.85

    def question(self, on: Mask | None = None, problem: str = "which is an activation cannot be told") -> Question:
        """Return the question of which values are activations. Those of the rows in `on` are proposed first."""
        kept = self.account.kept
        values = self.state.take(kept).names
        likely = self.state.take(on).names if on is not None and on.any() else [self._opening()]
        answers = [
            Answer(f"Count only {listed(names)}", Reading(where=tuple((self.name, name) for name in names)))
            for names in [likely, *([value] for value in values[:6] if [value] != likely)]
        ]
        answers.append(Answer("Count every row", Reading({ColumnRole.STATE: ()})))
        rows = self.account.table.shown(kept, np.where(self.state.among(likely), "an alarm", "left out"))
        return Question(f"{quoted(self.name)} holds {listed(values)}, and {problem}.", answers, rows)

    def _meanings(self) -> dict[str, Change]:
        """Return what each value means: by a person's filter, by its words, or as most panels number their states."""
        names = self.state.take(self.account.kept).names
        changes = {name: change for name in names if (change := change_of(name))}
        is_switch = len(names) == 2 and not meaning(self.name).isdisjoint({"state", "value", "begin"})
        if "1" in names and ("1" in self.wanted if self.wanted else is_switch or self._opening() != "0"):
            gone = "0" if "0" in names else "2"
            changes |= dict.fromkeys(("2", "3", "6"), Change.ACK) | {"1": Change.ON, gone: Change.OFF}
        if self.wanted:
            changes = {name: change for name, change in changes.items() if change is not Change.ON}
            return changes | {name: Change.ON for name in names if name.casefold() in self.wanted}
        if Change.OFF in changes.values() and Change.ON not in changes.values():
            changes[""] = Change.ON  # a journal that marks everything but the alarm itself
        return {name: Change.ON for name in names if speaks_of("trouble", name)} | changes

    def _opening(self) -> str:
        """Return the state that most alarms show first."""
        firsts = np.setdiff1d(np.flatnonzero(self.account.kept), self._neighbours(self.account.kept)[1])
        return self.state.names[np.bincount(self.state.index[firsts]).argmax()]

    def _tells_of_moments(self) -> bool:
        return any(speaks_of("moments", name) for name in self.state.names)

    def _pair(self, on: Mask, off: Mask) -> tuple[Floats, Ints]:
        """Return when each activation ended, and the returns of earlier alarms. Asks if the rows do not pair up."""
        account, (earlier, later) = self.account, self._neighbours(on | off)
        matched, late = int((on[earlier] & off[later]).sum()), np.setdiff1d(np.flatnonzero(off), later)
        is_same = (self.state.index[earlier] == self.state.index[later]) & (self.t[earlier] < self.t[later])
        are_late = len(late) <= 2 * matched or self._tells_of_moments()
        is_answered = self.wanted or ColumnRole.STATE in account.reading.columns
        if not (is_answered or (are_late and (off[later] & is_same).sum() <= 1 + matched / 10)):
            raise self.question(on, "its returns do not match its activations: it may give each alarm's last state")
        repeats = np.zeros(len(on), dtype=bool)
        repeats[later] = on[earlier] & on[later] & np.isin(self.source[later], self.source[off])
        if RowRule.SKIP_REPEATS in account.reading.rows:
            account.leave_out(repeats, "the same alarm again, while it is active")
            earlier, later = self._neighbours((on | off) & ~repeats)
        elif repeats.sum() >= max(3, on.sum() / 10) and RowRule.COUNT_REPEATS not in account.reading.rows:
            answers = [
                Answer.rule("Count each alarm once until it returns", RowRule.SKIP_REPEATS),
                Answer.rule("Count every activation", RowRule.COUNT_REPEATS),
            ]
            remarks = np.select([repeats, on], ["a repeat", "an alarm"], "left out")
            rows = account.table.shown(account.kept & (self.source == self.source[repeats.argmax()]), remarks)
            problem = f"{repeats.sum():,} of {on.sum():,} activations repeat an alarm that has not returned."
            raise Question(problem, answers, rows)
        end_t = np.where(on, np.inf, np.nan)
        end_t[earlier] = np.where(off[later], self.t[later], np.nan)
        return end_t, late

    def _neighbours(self, among: Mask) -> tuple[Ints, Ints]:
        """Return each of these rows that has a next one of the same alarm, and that next one."""
        rows = np.flatnonzero(among)[:: direction(self.t)]  # a file with the newest first has its ties that way too
        rows = rows[np.lexsort((self.t[rows], self.source[rows]))]
        is_same = self.source[rows[:-1]] == self.source[rows[1:]]
        return rows[:-1][is_same], rows[1:][is_same]


def split_states(texts: Labels) -> tuple[Labels, Labels] | None:
    """Split texts such as `Pressure high ON` and `Pressure high OFF` into their alarms and their states.

    Returns None unless some text is another one's return.
    """
    splits = [_split_state(name) for name in texts.names] if len(texts.names) <= MAX_TEXTS else []
    returning = {stem.casefold() for stem, state in splits if change_of(state) is Change.OFF}
    paired = returning & {stem.casefold() for stem, state in splits if not state or change_of(state) is Change.ON}
    if not paired:
        return None
    states = {state.casefold() for stem, state in splits if stem.casefold() in paired}
    splits = [own if own[1].casefold() in states else (name, "") for name, own in zip(texts.names, splits, strict=True)]
    return texts.renamed([stem for stem, _ in splits]), texts.renamed([state for _, state in splits])


def _split_state(text: str) -> tuple[str, str]:
    """Return a text without the words of state at its end or its start, and those words."""
    words = list(_WORD.finditer(text))
    for count in range(min(MARK_WORDS, len(words) - 1), 0, -1):
        last, first = words[-count].start(), words[count - 1].end()
        for stem, state in ((text[:last], text[last:]), (text[first:], text[:first])):
            is_a_state = all(change_of(word) or word.casefold() in _JOINING for word in _WORD.findall(state))
            if is_a_state and change_of(state) and not speaks_of("levels", state):
                return stem.rstrip(" _-:;,.=|/[(<>").lstrip(" :-]|)>"), " ".join(_WORD.findall(state))
    return text, ""
