"""What the records show around one incident."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from beltwatch.history.days import PlantDays
from beltwatch.history.records import PlantIncident, moment
from beltwatch.inputs.reading import SignalRole
from beltwatch.inputs.signals.series import NO_SAMPLES, Series, merged
from beltwatch.reports.document import Table
from beltwatch.store.signals import Marker, Sample, Signals, Span, thin
from sim.events import DAY_S, Place

BEFORE_S, AFTER_S, LONGEST_S = 300.0, 60.0, 2 * 3_600.0
MOST_POINTS = 600
MOST_ALARMS = 500


@dataclass(frozen=True, slots=True)
class IncidentTrace:
    signals: Signals | None  # timed from the midnight before it
    alarms: Table
    spans: list[tuple[str, str, str]]  # each alarm's words, start and end


def trace_of(days: PlantDays, incident: PlantIncident) -> IncidentTrace:
    facts, asset = incident.facts, incident.asset
    from_t, to_t = facts.start_t - BEFORE_S, min(facts.end_t, facts.start_t + LONGEST_S) + AFTER_S
    first, last = int(from_t // DAY_S), int(to_t // DAY_S)
    alarms = days.alarms(asset, first, int(facts.end_t // DAY_S) + 1)
    alarms = [each for each in alarms if facts.start_t <= each.t <= facts.end_t][:MOST_ALARMS]
    ends = [str(moment(each.end_t)) if isfinite(each.end_t) else "" for each in alarms]
    rows = [(str(moment(each.t)), end, each.code, each.text) for each, end in zip(alarms, ends, strict=True)]
    spans = [(each.words, start, end or start) for each, (start, end, _, _) in zip(alarms, rows, strict=True)]
    by_day, zero_t = [days.signals(asset, day) for day in range(first, last + 1)], first * DAY_S

    def series(role: SignalRole) -> Series:
        whole = merged(each.get(role, NO_SAMPLES) for each in by_day).good
        shown = merged([Series(np.array([from_t]), whole.at(np.array([from_t]))).good, whole.between(from_t, to_t)])
        return Series(shown.t - zero_t, shown.value)

    amps, speed = _thinned(series(SignalRole.CURRENT)), _thinned(series(SignalRole.SPEED))
    blocked = {place: _blocked(series(SignalRole(place)), to_t - zero_t) for place in Place}
    markers = tuple(Marker(each.t - zero_t, each.code, each.words, 2) for each in alarms)
    signals = Signals(from_t - zero_t, to_t - zero_t, amps, speed, blocked, markers)
    return IncidentTrace(
        signals if amps or speed or any(blocked.values()) else None,
        Table(("Came", "Went", "Code", "Text"), rows, "This incident's alarms", empty="It raised no alarm."),
        spans,
    )


def _thinned(series: Series) -> tuple[Sample, ...]:
    span_s = float(np.ptp(series.t)) if len(series.t) else 0.0
    return thin(zip(series.t.tolist(), series.value.tolist(), strict=True), max(1.0, 2 * span_s / MOST_POINTS))


def _blocked(series: Series, end_t: float) -> tuple[Span, ...]:
    t, value = series.changes
    return tuple(zip(t[value != 0].tolist(), np.append(t[1:], end_t)[: len(t)][value != 0].tolist(), strict=True))
