"""Telling activations from acknowledgements and returns, where a log has a row for each."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from beltwatch.inputs.account import Account
from beltwatch.inputs.cells import Floats, Ints, Labels, Mask, is_empty
from beltwatch.inputs.reading import (
    MAX_LISTED,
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
from beltwatch.inputs.time_columns import direction
from beltwatch.inputs.vocabulary import Change, Word, change_of, meaning, speaks_of

MAX_TEXTS = 50_000
MARK_WORDS = 3
_JOINING = frozenset({"to", "is", "has", "been"})
_PUNCTUATION = " _-:;,.=|/[]()<>{}"
_WORD = re.compile(r"[^\W_]+")


@dataclass
class StateColumn:
    """A log's column of states, with the alarm and the time of each row."""

    account: Account
    name: str
    state: Labels
    source: Ints  # one number for each code on each machine
    t: Floats

    def keep_activations(self, end_t: Floats) -> tuple[Floats, Ints, str]:
        """Leave out every row but the activations, or ask which those are.

        Returns each row's end, the rows that end alarms from before the file, and a note on what was counted.
        """
        account, column = self.account, quoted(self.name)
        changes = self._meanings()
        on, off, ack = (self.state.where(lambda name, c=change: changes.get(name) is c) for change in Change)  # type: ignore[misc]
        no_rows, is_answered = np.zeros(0, dtype=np.intp), self.name in account.wanted_values()
        if np.isfinite(end_t).any() and not is_answered:
            # Each row is a whole alarm, and its state is the last. Some panels write the row again when it ends.
            versions = pd.DataFrame({"on": on & account.kept, "end": end_t}).groupby(
                [self.source, self.t], dropna=False
            )
            account.leave_out((off | ack) & versions["on"].transform("any").to_numpy(), "the same alarm, written again")
            return np.where(on, versions["end"].transform("min"), end_t), no_rows, ""
        if changes.get("") is Change.ON:
            account.leave_out(self._unranked() & ~off & ~ack, "a status row, with no priority")
        unknown = account.kept & ~(on | off | ack)
        if not is_answered:
            if not (account.kept & (off | ack)).any() and not takes_turns(account, self.state, self.source, self.t):
                return end_t, no_rows, ""
            if unknown.any() or not (on.any() or self._tells_of_moments()):
                raise self.question("which of them is an activation cannot be told", on)
        again = self._acknowledged_again(on, off)
        account.leave_out(again, f"{Change.ACK} of an alarm that is still active")
        on &= account.kept
        late = no_rows
        if not np.isfinite(end_t).any():
            end_t, late = self._pair(on, off & account.kept, ack & account.kept, is_answered)
        for place, name in enumerate(self.state.names[: 2 * MAX_LISTED]):
            what = changes.get(name) or "not an activation"
            account.leave_out((self.state.index == place) & ~on, f"{what} ({column} is {quoted(name)})")
        account.leave_out(~on, f"not an activation (other values of {column})")
        counted = " or ".join(quoted(name) if name else "blank" for name in self.state.take(on).names[:MAX_LISTED])
        return end_t, late, f"Only rows where {column} is {counted} were counted as alarms; --where changes that."

    def question(self, problem: str, on: Mask) -> Question:
        """Return the question of which values are activations, with the commonest alarm's first rows."""
        kept = self.account.kept
        values = self.state.take(kept).names
        likely = self.state.take(on & kept).names or [self._opening()]
        options = [likely, *([value] for value in values[:6] if [value] != likely)]
        answers = [
            Answer(f"Count only {listed(names)}", Reading(where=tuple((self.name, name) for name in names)))
            for names in options
        ]
        answers.append(column_answer("Count every row", ColumnRole.STATE))
        rows = in_order(kept, self.source, self.t)
        firsts = rows[np.unique(self.state.index[rows], return_index=True)[1]]
        rows = np.sort(pd.unique(np.concatenate([firsts, rows]))[:6])
        remarks = ["an alarm" if self.state[row] in likely else "left out" for row in rows.tolist()]
        problem = f"{quoted(self.name)} holds {listed(values)}, and {problem}."
        return Question(problem, answers, self.account.table.shown(rows, remarks))

    def _meanings(self) -> dict[str, Change | None]:
        """Return what each value means: by a person's filter, by its words, or as most panels number their states."""
        names = self.state.take(self.account.kept).names
        changes = {name: change_of(name) for name in names}
        wanted = self.account.wanted_values().get(self.name)
        is_switch = len(names) == 2 and not meaning(self.name).isdisjoint({Word.STATE, Word.VALUE, Word.BEGIN})
        if "1" in names and ("1" in wanted if wanted else is_switch or self._opening() != "0"):
            gone = "0" if "0" in names else "2"
            changes |= dict.fromkeys(("2", "3", "6"), Change.ACK) | {"1": Change.ON, gone: Change.OFF}
        if Change.OFF in changes.values():
            if Change.ON not in changes.values():
                changes[""] = Change.ON  # a journal that marks everything but the alarm itself
            changes |= {name: Change.ON for name in names if not changes[name] and speaks_of("TROUBLE", name)}
            changes |= {name: Change.ON for name in names if not changes[name] and speaks_of("STILL_IN", name)}
        if wanted:
            changes = {name: None if change is Change.ON else change for name, change in changes.items()}
            changes |= {name: Change.ON for name in names if name.casefold() in wanted}
        return changes

    def _opening(self) -> str:
        """Return the state that most alarms show first."""
        rows = in_order(self.account.kept, self.source, self.t)
        firsts = rows[np.unique(self.source[rows], return_index=True)[1]]
        return self.state.names[np.bincount(self.state.index[firsts]).argmax()]

    def _tells_of_moments(self) -> bool:
        return any(speaks_of("MOMENTS", name) for name in self.state.names)

    def _unranked(self) -> Mask:
        """Return the rows of codes that never have a priority and never return, in a log whose alarms have both."""
        table = self.account.table
        ranks = [name for name in table.headers if Word.RANK in meaning(name)]
        is_ranked, returned = ~table.labels(ranks[:1]).where(is_empty), self.state.where(_is_a_return)
        if not is_ranked.any() or not np.isin(self.source[returned], self.source[is_ranked]).all():
            return np.zeros(len(self.t), dtype=bool)
        return ~np.isin(self.source, self.source[is_ranked])

    def _acknowledged_again(self, on: Mask, off: Mask) -> Mask:
        """Return the rows that show an active alarm again, and say that it is now acknowledged or still pending."""
        table = self.account.table
        flags = [name for name in table.headers if meaning(name) - {Word.STATE} == {Word.ACK, Word.ASIDE}]
        says_so = table.labels(flags[:1]).where(lambda name: name.casefold() in ("1", "true", "yes"))
        says_so |= self.state.where(lambda name: speaks_of("STILL_IN", name))
        earlier, later = self._neighbours(self.account.kept & (on | off))
        again = np.zeros(len(on), dtype=bool)
        again[later] = (on & ~says_so)[earlier] & (on & says_so)[later] & off.any()
        return again

    def _pair(self, on: Mask, off: Mask, ack: Mask, is_answered: bool) -> tuple[Floats, Ints]:
        """Return when each activation ended, and the returns of earlier alarms. Asks if the rows do not pair up."""
        after = off if off.any() else ack
        earlier, later = self._neighbours(on | after)
        matched = int((on[earlier] & after[later]).sum())
        is_same = (self.state.index[earlier] == self.state.index[later]) & (self.t[earlier] < self.t[later])
        late = np.setdiff1d(np.flatnonzero(after), later)
        are_late = len(late) <= 2 * matched or self._tells_of_moments()
        pairs_up = are_late and (after[later] & is_same).sum() <= 1 + matched / 10
        if not pairs_up and not is_answered and ColumnRole.STATE not in self.account.reading.columns:
            problem = "its other rows do not match its activations: it may give each alarm's last state"
            raise self.question(problem, on)
        end_t = np.full(len(self.t), np.nan)
        if not off.any() or not (pairs_up or matched):
            return end_t, late[:0]
        repeats = later[on[earlier] & on[later] & np.isin(self.source[later], self.source[off])]
        if self._skips_repeats(repeats, on):
            on[repeats] = False
            earlier, later = self._neighbours(on | off)
        end_t[on] = np.inf
        end_t[earlier] = np.where(off[later], self.t[later], np.nan)
        return end_t, late

    def _skips_repeats(self, repeats: Ints, on: Mask) -> bool:
        """Leave out activations of alarms that are still active, if a person says so. Asks where there are many."""
        account = self.account
        is_repeat = np.isin(np.arange(len(on)), repeats)
        if RowRule.SKIP_REPEATS in account.reading.rows:
            account.leave_out(is_repeat, "the same alarm again, while it is active")
            return True
        if len(repeats) >= max(3, on.sum() / 4) and RowRule.COUNT_REPEATS not in account.reading.rows:
            answers = [
                rule_answer("Count each alarm once until it returns", RowRule.SKIP_REPEATS),
                rule_answer("Count every activation", RowRule.COUNT_REPEATS),
            ]
            rows = np.flatnonzero(account.kept & (self.source == self.source[repeats[0]]))[:MAX_LISTED]
            remarks = np.select([is_repeat[rows], on[rows]], ["a repeat", "an alarm"], "left out").tolist()
            problem = f"{len(repeats):,} of {on.sum():,} activations repeat an alarm that has not returned."
            raise Question(problem, answers, account.table.shown(rows, remarks))
        return False

    def _neighbours(self, among: Mask) -> tuple[Ints, Ints]:
        """Return each of these rows that has a next one of the same alarm, and that next one."""
        rows = in_order(among, self.source, self.t)
        is_same = self.source[rows[:-1]] == self.source[rows[1:]]
        return rows[:-1][is_same], rows[1:][is_same]


def _is_a_return(state: str) -> bool:
    return change_of(state) is Change.OFF


def in_order(among: Mask, source: Ints, t: Floats) -> Ints:
    """Return these rows alarm by alarm, and then in time. A file with the newest first has its ties that way too."""
    rows = np.flatnonzero(among)[:: direction(t)]
    return rows[np.lexsort((t[rows], source[rows]))]


def takes_turns(account: Account, values: Labels, source: Ints, t: Floats) -> bool:
    """Whether a column changes from each row of an alarm to its next, as a state does."""
    rows = in_order(account.kept, source, t)
    changed = (np.diff(values.index[rows]) != 0)[np.diff(source[rows]) == 0]
    return len(changed) >= 3 and changed.mean() > 0.85


def split_states(texts: Labels) -> tuple[Labels, Labels] | None:
    """Split texts such as `Pressure high ON` and `Pressure high OFF` into their alarms and their states.

    Returns None unless some text is another one's return.
    """
    if len(texts.names) > MAX_TEXTS:
        return None
    splits = [_split_state(name) for name in texts.names]
    returning = {stem.casefold() for stem, state in splits if _is_a_return(state)}
    paired = returning & {stem.casefold() for stem, state in splits if not state or change_of(state) is Change.ON}
    if not paired:
        return None
    states = {state.casefold() for stem, state in splits if stem.casefold() in paired}
    splits = [
        split if split[1].casefold() in states else (name, "") for name, split in zip(texts.names, splits, strict=True)
    ]
    return texts.renamed([stem for stem, _ in splits]), texts.renamed([state for _, state in splits])


def _split_state(text: str) -> tuple[str, str]:
    """Return a text without the words of state at its end or its start, and those words."""
    words = list(_WORD.finditer(text))
    for count in range(min(MARK_WORDS, len(words) - 1), 0, -1):
        last, first = words[-count].start(), words[count - 1].end()
        for stem, state in ((text[:last], text[last:]), (text[first:], text[:first])):
            is_a_state = all(change_of(word) or word.casefold() in _JOINING for word in _WORD.findall(state))
            if is_a_state and change_of(state) and not speaks_of("LEVELS", state):
                return stem.rstrip(" _-:;,.=|/[(<>").lstrip(" :-]|)>"), state.strip(_PUNCTUATION)
    return text, ""
