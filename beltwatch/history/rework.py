"""Working out a plant's incidents from its records, so that they never depend on the order of its imports."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from agent.alarms import catalogue_for
from agent.catalogue import Catalogue
from beltwatch.errors import DamagedRow
from beltwatch.history import notices
from beltwatch.history.causes import carried, new_name, with_names
from beltwatch.history.days import PlantDays
from beltwatch.history.diagnosing import Diagnosed, changed_rows, diagnose_all, without_noise
from beltwatch.history.finding import IncidentFinder
from beltwatch.history.record import IncidentRecord
from beltwatch.inputs.signals.events import Day, signal_events
from beltwatch.inputs.signals.series import NO_SAMPLES
from beltwatch.jobs import Progress
from beltwatch.store import Store
from beltwatch.store.plants import ALARMS, NamedCause, PlantChange, PlantRow
from sim.events import DAY_S

STRETCH_DAYS = 28  # what is normal is learned afresh this often, so that an import need not go back further


class Reworked(NamedTuple):
    """A change that is ready to store, and what a person should be told of it."""

    change: PlantChange
    remarks: list[str]
    has_new_records: bool


@dataclass(frozen=True)
class Rework:
    """Finds and diagnoses again the incidents of each conveyor whose records differ between two states of a plant."""

    store: Store
    old: PlantRow
    new: PlantRow
    catalogue: Catalogue  # that of the new site
    days: PlantDays  # the new records

    def run(self, old_days: Callable[[], PlantDays], progress: Progress) -> Reworked:
        """If the old records cannot be read, as when a damaged import is undone, every conveyor is worked out."""
        names, remarks = self._names()
        try:
            before = old_days()
            names, conveyors = [carried(name, before, self.days) for name in names], before.conveyors
            changed_t = {
                conveyor: _first_difference_t(before, self.days, conveyor)
                for conveyor in {*conveyors, *self.days.conveyors}
                if before.pieces.get(conveyor) != self.days.pieces.get(conveyor)
            }
        except DamagedRow:
            conveyors = list(self.store.plants.incident_counts(self.old))
            changed_t = dict.fromkeys([*conveyors, *self.days.conveyors], -inf)
        has_new_records = any(t < inf for t in changed_t.values())
        if self._has_new_settings:
            changed_t |= dict.fromkeys(self.days.conveyors, -inf)

        def report(done: float, share: float) -> None:
            progress("Diagnosing", (done + share / 2) / len(changed_t))

        incidents, noted = {}, [name for name in names if name.asset not in changed_t]
        for done, (conveyor, from_t) in enumerate(sorted(changed_t.items())):
            catalogue, stored = catalogue_for(self.catalogue, conveyor), self._reusable(conveyor)
            found = self._find(catalogue, conveyor, stored, from_t if stored else -inf, partial(report, done))
            found, own = with_names(found, [name for name in names if name.asset == conveyor])
            diagnosed = diagnose_all(catalogue, found, stored, partial(report, done + 0.5))
            incidents[conveyor] = changed_rows(stored, diagnosed)
            noted += own
        remarks += notices.unshown(noted, self.days.zone, self.catalogue, before=names)
        remarks += notices.likely_matches(self.days.names, conveyors)
        return Reworked(PlantChange(self.new, incidents, noted), remarks, has_new_records)

    @property
    def _has_new_settings(self) -> bool:
        return (self.old.site, self.old.gap_s) != (self.new.site, self.new.gap_s)

    def _stored(self, conveyor: str) -> list[Diagnosed]:
        return self.store.plants.incidents(self.old, conveyor, Diagnosed.from_row)

    def _reusable(self, conveyor: str) -> list[Diagnosed]:
        """A conveyor's stored incidents. There are none if the settings have changed, or if one is damaged."""
        try:
            return [] if self._has_new_settings else self._stored(conveyor)
        except DamagedRow:
            return []

    def _names(self) -> tuple[list[NamedCause], list[str]]:
        """The named causes. If one is damaged, they are taken from the incidents that show them, with a remark."""
        try:
            return self.store.plants.causes(self.old), []
        except DamagedRow:
            names = [
                new_name(incident, incident.cause, incident.verified.steps, incident.verified.who)
                for conveyor in self.store.plants.incident_counts(self.old)
                for incident, _ in self._stored(conveyor)
                if incident.verified
            ]
            return names, [notices.NAMES_RESTORED]

    def _find(
        self,
        catalogue: Catalogue,
        conveyor: str,
        stored: Sequence[Diagnosed],
        changed_t: float,
        progress: Callable[[float], None],
    ) -> list[IncidentRecord]:
        """A conveyor's incidents, whose records have changed from `changed_t` on.

        Perceiving signals is slow, so the `stored` incidents are kept up to the last stretch of signals that began on
        a quiet conveyor, a day or more before the change.
        """
        stretches, earlier = _stretches(self.days.signal_days(conveyor)), [diagnosed.record for diagnosed in stored]
        from_t, gap_s = -inf, self.new.gap_s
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
                if signals := self.days.signals(conveyor, day):
                    yield day, signals

        alarms = [alarm for alarm in self.days.alarms(conveyor) if alarm.t >= from_t]
        signals = (signal_events(samples(stretch)) for stretch in stretches)
        found = IncidentFinder(catalogue, conveyor, gap_s).find(alarms, signals)
        return [record for record in earlier if record.start_t < from_t] + without_noise(catalogue, found)


def _first_difference_t(before: PlantDays, after: PlantDays, conveyor: str) -> float:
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
