"""What a plant's records show around one incident."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from beltwatch.history.days import PlantDays
from beltwatch.history.record import IncidentRecord, Span
from beltwatch.inputs.reading import SignalRole
from beltwatch.inputs.signals.series import NO_SAMPLES, Series, merged
from beltwatch.reports.document import Table
from beltwatch.store.signals import Marker, Sample, Signals, thin
from sim.events import DAY_S, Place

BEFORE_S, AFTER_S, LONGEST_S = 300.0, 60.0, 2 * 3_600.0
MOST_POINTS = 600
MOST_ALARMS = 500


@dataclass(frozen=True, slots=True)
class IncidentTrace:
    """An incident's signals and alarms, ready to be drawn."""

    signals: Signals | None  # timed from the plant's midnight before it
    alarms: Table
    spans: list[tuple[str, str, str]]  # each alarm's words, start and end


def trace_of(days: PlantDays, incident: IncidentRecord) -> IncidentTrace:
    from_t, to_t = incident.start_t - BEFORE_S, min(incident.end_t, incident.start_t + LONGEST_S) + AFTER_S
    first_day, last_day = int(from_t // DAY_S), int(to_t // DAY_S)
    alarms = days.alarms(incident.conveyor, first_day, int(incident.end_t // DAY_S) + 1)
    alarms = [alarm for alarm in alarms if incident.start_t // 1 <= alarm.t <= incident.end_t][:MOST_ALARMS]
    rows, spans = [], []
    for alarm in alarms:
        came = str(days.zone.local(alarm.t))
        went = str(days.zone.local(alarm.end_t)) if isfinite(alarm.end_t) else ""
        rows.append((came, went, alarm.code, alarm.text))
        spans.append((alarm.words, came, went or came))
    by_day = [days.signals(incident.conveyor, day) for day in range(first_day, last_day + 1)]
    zero_t = from_t - days.zone.wall_t(from_t) % DAY_S

    def series(role: SignalRole) -> Series:
        whole = merged(signals.get(role, NO_SAMPLES) for signals in by_day).good
        held_at_first = Series(np.array([from_t]), whole.at(np.array([from_t]))).good
        shown = merged([held_at_first, whole.between(from_t, to_t)])
        return Series(shown.t - zero_t, shown.value)

    amps, speed = _thinned(series(SignalRole.CURRENT)), _thinned(series(SignalRole.SPEED))
    blocked = {place: _blocked(series(SignalRole(place)), to_t - zero_t) for place in Place}
    markers = tuple(Marker(alarm.t - zero_t, alarm.code, alarm.words, 2) for alarm in alarms)
    has_signals = amps or speed or any(blocked.values())
    return IncidentTrace(
        Signals(from_t - zero_t, to_t - zero_t, amps, speed, blocked, markers) if has_signals else None,
        Table(("Came", "Went", "Code", "Text"), rows, "This incident's alarms", empty="It raised no alarm."),
        spans,
    )


def _thinned(series: Series) -> tuple[Sample, ...]:
    span_s = float(np.ptp(series.t)) if len(series.t) else 0.0
    return thin(zip(series.t.tolist(), series.value.tolist(), strict=True), max(1.0, 2 * span_s / MOST_POINTS))


def _blocked(series: Series, end_t: float) -> tuple[Span, ...]:
    """The spans in which an eye was blocked."""
    t, value = series.changes
    until_t, is_blocked = np.append(t[1:], end_t)[: len(t)], value != 0
    return tuple(zip(t[is_blocked].tolist(), until_t[is_blocked].tolist(), strict=True))
