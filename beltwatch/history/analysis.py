"""All that is worked out from one log."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from math import isfinite

import numpy as np

from agent.incidents.tracker import QUIET_S
from agent.memory.forecast import Forecaster, LikelyAlarm
from beltwatch.errors import BadInput
from beltwatch.history.incidents import REMEMBERED, LogIncidents, history_of
from beltwatch.history.leads import MAX_ALARMS, Lead, leads_of
from beltwatch.history.rates import Offender, Rates, offenders_of, rates_of
from beltwatch.history.sequences import RecurringSequence, sequences_of
from beltwatch.inputs.logs.records import Clock, Log
from beltwatch.jobs import Progress, no_progress

UNSCORED_TENTHS = 7
REPORT_EVERY = 10_000  # alarms
CROWDED = 200  # alarms in one incident
LISTED_GUESSES = 3
NO_SEQUENCES = (
    "The file gives dates but no time of day, so the order of alarms is unknown: "
    "there are counts, but no sequences, incidents, floods or next alarm."
)


@dataclass(frozen=True, slots=True)
class Forecasts:
    scored: int  # the last 30% of alarms
    hits: int  # those that were the first guess from all the alarms before them
    upcoming: dict[str, list[LikelyAlarm]]  # for each machine, after the log's last alarm

    @property
    def accuracy(self) -> float:
        return self.hits / self.scored


@dataclass(frozen=True)
class Analysis:
    """What needs a time of day is None, or empty, for a log of dates only."""

    log: Log
    gap_s: float
    offenders: list[Offender]
    notes: tuple[str, ...]
    rates: Rates | None = None
    history: LogIncidents | None = None
    forecasts: Forecasts | None = None
    sequences: list[RecurringSequence] = field(default_factory=list)
    leads: list[Lead] = field(default_factory=list)

    @property
    def knows_ends(self) -> bool:
        return not np.isnan(self.log.end_t).all()

    @cached_property
    def words(self) -> dict[str, str]:
        """Each code's text; none where it says no more than the code, or most codes share it."""
        words = {each.code: each.text for each in self.offenders if each.text not in ("", each.code)}
        sharing = Counter(words.values())
        return {code: text for code, text in words.items() if sharing[text] <= max(1, len(words) / 2)}


def checked_gap(gap_s: float) -> float:
    if not isfinite(gap_s) or gap_s <= 0:
        raise BadInput(f"--incident-gap must be a number of seconds above 0, not {gap_s:g}.")
    return gap_s


def analyse(log: Log, gap_s: float = QUIET_S, progress: Progress = no_progress) -> Analysis:
    """An incident is one machine's alarms, until `gap_s` pass without one."""
    progress("Counting", 0)
    offenders = offenders_of(log)
    if log.clock is Clock.DATES:
        return Analysis(log, gap_s, offenders, (*log.notes, NO_SEQUENCES))
    rates, leads = rates_of(log), leads_of(log)
    with collector_paused():
        history = history_of(log, checked_gap(gap_s), progress)
        forecasts = forecasts_of(log, progress)
    notes = (*log.notes, *_cautions(log, history, gap_s))
    return Analysis(log, gap_s, offenders, notes, rates, history, forecasts, sequences_of(log, history), leads)


def forecasts_of(log: Log, progress: Progress = no_progress) -> Forecasts:
    forecaster, hits, unscored = Forecaster(), 0, len(log) * UNSCORED_TENTHS // 10
    for row, (code, t, machine) in enumerate(zip(log.code.tolist(), log.t.tolist(), log.machine.tolist(), strict=True)):
        if row >= unscored and (guesses := forecaster.forecast(machine)):
            hits += guesses[0].code == code
        forecaster.learn(code, t, machine)
        if row % REPORT_EVERY == 0:
            progress("Learning the next alarm", row / len(log))
    upcoming = {machine: forecaster.forecast(machine)[:LISTED_GUESSES] for machine in log.machine.names}
    return Forecasts(len(log) - unscored, hits, upcoming)


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes millions of small objects and no cycles, which the collector would walk again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _cautions(log: Log, history: LogIncidents, gap_s: float) -> Iterator[str]:
    if 2 * history.sizes[history.sizes > CROWDED].sum() > len(log):
        yield (
            f"This log is seldom quiet for {gap_s:g} s, so most alarms fall in incidents of over {CROWDED}. "
            "A shorter incident gap, or a machine column, would split them."
        )
    if np.bincount(log.machine.index[history.first_rows]).max() > REMEMBERED:
        yield f"The agent remembers a machine's last {REMEMBERED:,} incidents, so 'seen before' counts among those."
    if len(log) > MAX_ALARMS:
        yield f"Which alarms lead to which was worked out from the last {MAX_ALARMS:,}."
