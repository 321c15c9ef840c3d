"""Telling activations from acknowledgements and returns, where a log has a row for each."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from beltwatch.inputs.logs.pairs import Cycles
from beltwatch.inputs.logs.records import Floats, Ints, Labels, Mask
from beltwatch.inputs.logs.vocabulary import Change, Word, change_of, meaning
from beltwatch.inputs.reading import MAX_LISTED, Question, listed, quoted

ALTERNATING = 0.75  # how often a column changes between one alarm's rows, if it is that alarm's state
MIN_UNMATCHED = 5  # fewer can be rows that a panel lost
MOSTLY = 0.75
STILL_IN, UNRANKED = "the same alarm again", "blank, with no priority"  # states that we give rows ourselves


@dataclass(frozen=True)
class StateRows:
    """The readable rows of a log with a state column."""

    column: str
    state: Labels
    source: Ints  # one number for each code on each machine
    t: Floats
    has_ends: bool
    shown: Callable[[Ints, Sequence[str]], list[str]]  # some of these rows, each with a remark

    @cached_property
    def in_order(self) -> Ints:
        """Alarm by alarm, and then in time. A file with the newest row first has its ties that way round too."""
        way = -1 if np.sign(np.diff(self.t)).sum() < 0 else 1
        return np.lexsort((way * np.arange(len(self.t)), self.t, self.source))

    @property
    def opening(self) -> str:
        """The state that most alarms first show."""
        order = self.in_order
        firsts = self.state.index[order[np.unique(self.source[order], return_index=True)[1]]]
        return self.state.names[np.bincount(firsts).argmax()]

    def ordered(self, among: Mask) -> Ints:
        return self.in_order[among[self.in_order]]

    def saying(self, changes: list[Change | None], wanted: Change | None) -> Mask:
        said: Mask = np.array([change is wanted for change in changes])[self.state.index]
        return said

    def restated(self, rows: Ints, state: str) -> "StateRows":
        index = self.state.index.copy()
        index[rows] = len(self.state.names)
        return replace(self, state=Labels(index, [*self.state.names, state])) if len(rows) else self

    def question(self, problem: str, on: Mask) -> Question:
        """With the first rows of the commonest alarm, as they would be counted."""
        rows = self.ordered(self.source == pd.Series(self.source).mode()[0])[:MAX_LISTED]
        remedy = f'Name the activations with --where "{self.column}=VALUE", or count every row with --state none.'
        return Question(problem, remedy, self.shown(rows, ["an alarm" if each else "skipped" for each in on[rows]]))


def read_states(
    rows: StateRows, activations: Collection[str], *, chosen: bool
) -> tuple[list[Change | None] | None, str]:
    """What each of the column's values means, or None where every row is an alarm; and a note that says so."""
    names, column = rows.state.names, quoted(rows.column)
    changes = _meanings(rows)
    if activations:
        others = [None if change is Change.ON else change for change in changes]
        return [Change.ON if name.casefold() in activations else others[n] for n, name in enumerate(names)], ""
    on = rows.saying(changes, Change.ON)
    unknown = rows.saying(changes, None)
    values = listed(names)
    if on.all():
        return None, ""
    if rows.has_ends and not chosen and not _repeats_activations(rows, on):
        return None, f"Every row has its own begin and end, so each is one alarm whatever {column} says."
    if not on.any() or ((unknown | on).all() and not _alternates(rows)):
        if (chosen and unknown.any()) or _alternates(rows):
            problem = f"{column} holds {values}, and which of them is an activation cannot be told."
            opening = rows.state.where(lambda name: name == rows.opening)
            raise rows.question(f"{problem} Most alarms begin with {quoted(rows.opening)}.", opening)
        return None, f"{column} holds {values}, which do not mark activations, so every row was counted."
    if not chosen and _unmatched(rows, changes):
        problem = f"{column} holds {values}, and its other rows do not match its activations"
        raise rows.question(f"{problem}: it may give each alarm's last state, and not its changes.", on)
    blank = on & rows.state.where(lambda name: not name)
    stray = np.flatnonzero(blank & ~np.isin(rows.source, rows.source[~on]))
    if not chosen and 2 * len(stray) > max(blank.sum(), MIN_UNMATCHED):
        problem = f"{column} is blank for an alarm, but most rows where it is blank are never acknowledged or cleared"
        remedy = "Keep the alarms with --where COL=VALUE on another column, or count those rows too with --state."
        raise Question(f"{problem}, so they may be no alarms.", remedy, rows.shown(stray, ["an alarm?"] * MAX_LISTED))
    counted = " or ".join(
        quoted(name) if name else "blank" for name in rows.state.take(np.flatnonzero(on)).names[:MAX_LISTED]
    )
    return changes, f"Only rows where {column} is {counted} were counted as alarms; --where changes that."


def end_times(rows: StateRows, changes: list[Change | None]) -> Floats:
    """When each activation returned to normal: NaN where no row says so, infinite where it never did."""
    on, off = rows.saying(changes, Change.ON), rows.saying(changes, Change.OFF)
    end_t = np.full(len(rows.t), np.nan)
    order = rows.ordered(on | off)
    if off.any():
        same = np.append(rows.source[order][1:] == rows.source[order][:-1], False)
        following = np.roll(order, -1)
        end_t[order] = np.where(same, np.where(off[following], rows.t[following], np.nan), np.inf)
    return end_t


def latest_ends(rows: StateRows, end_t: Floats) -> Floats:
    """Where an alarm's row is written again once it has ended, every version of the row gets that end."""
    return pd.Series(end_t).groupby([rows.source, rows.t]).transform("min").to_numpy()


def with_acknowledgements(rows: StateRows, flags: Labels) -> StateRows:
    """Some logs write an active alarm again when its "acknowledged" flag is set. That row gets a state of its own."""
    on, order = rows.saying(_meanings(rows), Change.ON), rows.in_order
    flagged = flags.where(lambda name: name.casefold() in ("1", "true", "yes"))
    earlier, later = order[:-1], order[1:]
    again = later[(rows.source[earlier] == rows.source[later]) & (on & ~flagged)[earlier] & (on & flagged)[later]]
    return rows if on.all() else rows.restated(again, "active and acknowledged")


def without_restatements(rows: StateRows) -> StateRows:
    """Some logs write each alarm several times while it is in. Only the first of those rows is an activation."""
    changes = _meanings(rows)
    on, off = rows.saying(changes, Change.ON), rows.saying(changes, Change.OFF)
    order = rows.ordered(on | off)
    if not off.any():
        return rows
    cycles = Cycles.of(rows.source[order], off[order])
    comings = np.bincount(cycles.number, on[order])[cycles.number[off[order]]]
    is_the_habit = len(comings) > 1 and np.mean(comings > 1) >= MOSTLY
    again = on[order] & ~cycles.opens & np.isin(rows.source[order], rows.source[off])
    return rows.restated(order[again], STILL_IN) if is_the_habit else rows


def without_unranked(rows: StateRows, ranked: Mask) -> StateRows:
    """Where a blank state marks an alarm, it may mark other events too. An alarm has a priority, and they have none."""
    blank = rows.state.where(lambda name: not name)
    answered = blank & np.isin(rows.source, rows.source[~blank])
    tells = answered.any() and ranked[answered].mean() >= MOSTLY
    return rows.restated(np.flatnonzero(blank & ~ranked), UNRANKED) if tells else rows


def late_returns(rows: StateRows, changes: list[Change | None]) -> Ints:
    """The returns of alarms that came in before the first row."""
    on, off = rows.saying(changes, Change.ON), rows.saying(changes, Change.OFF)
    order = rows.ordered(on | off)
    firsts: Ints = order[np.unique(rows.source[order], return_index=True)[1]]
    return firsts[off[firsts]]


def _meanings(rows: StateRows) -> list[Change | None]:
    """Most panels that number their states come in with 1, and go out with 0 or else 2. Some come in with 0."""
    names = rows.state.names
    switch = len(names) == 2 and not meaning(rows.column).isdisjoint({Word.STATE, Word.VALUE, Word.BEGIN})
    usual = switch or rows.opening != "0"
    implied = {"1": Change.ON, "0" if "0" in names else "2": Change.OFF} if usual else {}
    ours = (STILL_IN, UNRANKED)
    if {change_of(name) for name in names if name not in ("", *ours)} in ({Change.OFF}, {Change.OFF, Change.ACK}):
        implied[""] = Change.ON  # a journal that marks everything but the alarm itself
    said = [None if name in ours else implied.get(name) or change_of(name) for name in names]
    learned = _answered_states(rows, said) - {names.index(name) for name in ours if name in names}
    return [Change.ON if place in learned else change for place, change in enumerate(said)]


def _answered_states(rows: StateRows, said: list[Change | None]) -> set[int]:
    """A state that we have no word for is an activation if returns answer it, and answer nothing else before them."""
    on, off, unknown = rows.saying(said, Change.ON), rows.saying(said, Change.OFF), rows.saying(said, None)
    heard = ~rows.saying(said, Change.ACK) & np.isin(rows.source, rows.source[off])
    order = rows.ordered(heard)
    if not unknown[order].any():
        return set()
    cycles = Cycles.of(rows.source[order], off[order])
    has_known = np.bincount(cycles.number, on[order])[cycles.number] > 0
    source = rows.source[order]
    is_late = np.append(True, source[1:] != source[:-1]) & np.isin(source, rows.source[on])
    opens = cycles.opens & ~has_known & ~is_late
    shares = pd.Series(opens[unknown[order]]).groupby(rows.state.index[order][unknown[order]]).mean()
    return set(shares.index[shares >= MOSTLY]) & set(rows.state.index[order][opens & cycles.closed].tolist())


def _unmatched(rows: StateRows, changes: list[Change | None]) -> bool:
    """In a journal of changes, an alarm comes before each return, or, with no returns, before each acknowledgement."""
    returns = Change.OFF in changes
    on, after = rows.saying(changes, Change.ON), rows.saying(changes, Change.OFF if returns else Change.ACK)
    order = rows.ordered(on | after)
    earlier, later = order[:-1], order[1:]
    same = (rows.source[earlier] == rows.source[later]) & (rows.state.index[earlier] == rows.state.index[later])
    again = (same & after[later] & (rows.t[earlier] < rows.t[later])).sum()
    rows_each = 2 if returns else 1  # a return can be written again when it is acknowledged
    return bool(
        after.sum() > rows_each * on.sum() + 2
        or (after.any() and not np.isin(rows.source[after], rows.source[on]).any())
        or again >= max(MIN_UNMATCHED, after.sum() / 3)
    )


def _repeats_activations(rows: StateRows, on: Mask) -> bool:
    """Whether the other rows are mostly later versions of a row that came in, with its end filled in."""
    begun = set(zip(rows.source[on].tolist(), rows.t[on].tolist(), strict=True))
    others = zip(rows.source[~on].tolist(), rows.t[~on].tolist(), strict=True)
    return 2 * sum(each in begun for each in others) > int((~on).sum())


def _alternates(rows: StateRows) -> bool:
    order = rows.in_order
    same = rows.source[order][1:] == rows.source[order][:-1]
    changed = rows.state.index[order][1:] != rows.state.index[order][:-1]
    return bool(same.any() and changed[same].mean() > ALTERNATING)
