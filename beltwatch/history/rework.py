"""Working out a plant's incidents from its records, so that they never depend on the order of its imports."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from math import inf

import numpy as np

from agent.catalogue import Catalogue
from beltwatch.history.days import PlantDays
from beltwatch.history.diagnosing import Diagnosed, without_noise
from beltwatch.history.finding import IncidentFinder
from beltwatch.history.record import IncidentRecord
from beltwatch.inputs.signals.events import Day, signal_events
from beltwatch.inputs.signals.series import NO_SAMPLES
from beltwatch.store.plants import ALARMS
from sim.events import DAY_S

STRETCH_DAYS = 28  # what is normal is learned afresh this often, so that an import need not go back further


def first_difference_t(before: PlantDays, after: PlantDays, conveyor: str) -> float:
    """When a conveyor's records first differ between two states of a plant. Infinite if they are the same."""
    old, new = (
        Counter((alarm.t, alarm.words, str(alarm.end_t), alarm.is_listed_stop) for alarm in days.alarms(conveyor))
        for days in (before, after)
    )
    alarm_t = min((t for t, *_ in (old - new) + (new - old)), default=inf)
    pieces = {*before.pieces.get(conveyor, ())} ^ {*after.pieces.get(conveyor, ())}
    for day in sorted({day for piece in pieces if piece.row.kind != ALARMS for day in piece.days}):
        if not _are_same(before.signals(conveyor, day), after.signals(conveyor, day)):
            return min(alarm_t, day * DAY_S)
    return alarm_t


def find_again(
    catalogue: Catalogue,
    days: PlantDays,
    conveyor: str,
    gap_s: float,
    stored: Sequence[Diagnosed],
    changed_t: float,
    progress: Callable[[float], None],
) -> list[IncidentRecord]:
    """A conveyor's incidents, whose records have changed from `changed_t` on.

    Perceiving signals is slow, so the `stored` incidents are kept up to the last stretch of signals that began on a
    quiet conveyor, a day or more before the change.
    """
    stretches, earlier = _stretches(days.signal_days(conveyor)), [diagnosed.record for diagnosed in stored]
    from_t = -inf
    for stretch in stretches[1:]:
        start_t = stretch[0] * DAY_S
        is_quiet = not any(record.start_t - gap_s < start_t < record.end_t + gap_s for record in earlier)
        if is_quiet and start_t + DAY_S <= changed_t:
            from_t = start_t
    stretches = [stretch for stretch in stretches if stretch[0] * DAY_S >= from_t]
    to_read = [day for stretch in stretches for day in stretch]

    def samples(stretch: list[int]) -> Iterator[tuple[int, Day]]:
        for day in stretch:
            progress(to_read.index(day) / len(to_read))
            if signals := days.signals(conveyor, day):
                yield day, signals

    alarms = [alarm for alarm in days.alarms(conveyor) if alarm.t >= from_t]
    signals = (signal_events(samples(stretch)) for stretch in stretches)
    found = IncidentFinder(catalogue, conveyor, gap_s).find(alarms, signals)
    return [record for record in earlier if record.start_t < from_t] + without_noise(catalogue, found)


def _stretches(days: list[int]) -> list[list[int]]:
    """Cut days into runs that follow one another, of STRETCH_DAYS at most."""
    stretches: list[list[int]] = []
    for day in days:
        if stretches and stretches[-1][-1] == day - 1 and len(stretches[-1]) < STRETCH_DAYS:
            stretches[-1].append(day)
        else:
            stretches.append([day])
    return stretches


def _are_same(one: Day, other: Day) -> bool:
    return all(
        np.array_equal(one.get(role, NO_SAMPLES), other.get(role, NO_SAMPLES), equal_nan=True)
        for role in {*one, *other}
    )
