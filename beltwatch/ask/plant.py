"""A plant's history, read from its report and its stored days."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import inf, isfinite

from agent.catalogue import Catalogue
from beltwatch.ask.history import BY_TIME, HALTS, History, Row, Samples, SignalName, alarm_tags
from beltwatch.ask.periods import Calendar, TimeSpan
from beltwatch.ask.words import quoted
from beltwatch.history.days import PlantDays
from beltwatch.history.record import Diagnosis, IncidentRecord, incident_at
from beltwatch.history.report import PlantReport
from beltwatch.history.trends import Coverage
from beltwatch.inputs.reading import SignalRole
from beltwatch.inputs.signals.series import NO_SAMPLES, merged
from sim.events import DAY_S


class PlantFacts(History):
    """A plant's history. `report` must cover all dates, so that its figures and Ask's come from the same incidents."""

    def __init__(self, report: PlantReport, days: PlantDays) -> None:
        self._report, self._days = report, days
        self.name, self.conveyors = report.plant, days.conveyors or [report.plant]
        zone, spans = report.zone, report.coverage.spans or ((0.0, 0.0),)
        # A file is taken to cover the whole of its first day.
        self._covered = [(zone.midnight_t(zone.local(first_t).date()), last_t + 1) for first_t, last_t in spans]
        self.calendar = Calendar(self._covered[0][0], spans[-1][1], dated=True, zone=zone)

    @cached_property
    def catalogue(self) -> Catalogue:
        steps: dict[str, Sequence[str]] = {}
        for record in self._report.incidents:
            if record.verified:
                steps[record.cause] = record.verified.steps or steps.get(record.cause, ())
        return self._report.catalogue.knowing(steps)

    @cached_property
    def records(self) -> list[IncidentRecord]:
        """The report's incidents. As there, one that was only held up by another conveyor has no cause of its own."""
        held_up = self._report.held_up_by
        return [
            replace(record, diagnosis=Diagnosis()) if (record.conveyor, record.number) in held_up else record
            for record in self._report.incidents
        ]

    @cached_property
    def alarms(self) -> list[Row]:
        return sorted((row for conveyor in self._report.alarms for row in self._alarms_of(conveyor)), key=BY_TIME)

    @cached_property
    def stops(self) -> list[Row]:
        return sorted((stop for record in self.records for stop in self._stops_in(record)), key=BY_TIME)

    def recorded_s(self, span: TimeSpan) -> float:
        return Coverage(tuple(self._covered)).seconds(span.from_t, span.to_t)

    def samples(self, signal: SignalName, span: TimeSpan, conveyor: str = "") -> Samples:
        days = (day for day in self._days.signal_days(conveyor) if span.touches(day * DAY_S, (day + 1) * DAY_S))
        parts = (self._days.signals(conveyor, day).get(SignalRole(signal), NO_SAMPLES) for day in days)
        series = merged(parts).between(*span).good
        return series.t.tolist(), series.value.tolist()

    def title_of(self, incident: IncidentRecord) -> str:
        return self._report.title_of(incident)

    def _stops_in(self, record: IncidentRecord) -> Iterator[Row]:
        """An incident's stops. A halting alarm with no known downtime is one stop of unknown length."""
        tags = self.row_of(record).tags
        kinds = tags & {"estop", "trip"}
        if record.downtime_s is None and HALTS in tags:
            yield self._stop(record.start_t, None, kinds, record)
        elif record.downtime_s:
            for start_t, end_t in record.stops or [(record.start_t, record.start_t + record.downtime_s)]:
                state = "active" if record.is_open and end_t >= record.end_t else "cleared"
                yield self._stop(start_t, end_t - start_t, kinds | {state}, record)

    def _alarms_of(self, conveyor: str) -> Iterator[Row]:
        catalogue = self._report.catalogue
        incidents = [record for record in self.records if record.conveyor == conveyor]
        read: dict[tuple[str, str, bool, bool], tuple[str, frozenset[str]]] = {}  # most alarms repeat an earlier one
        for alarm in self._report.alarms[conveyor]:
            is_active = alarm.end_t == inf
            key = alarm.code, alarm.text, alarm.is_listed_stop, is_active
            if key not in read:
                phrase = alarm.phrase(catalogue)
                tags = alarm_tags(phrase.code, phrase.source, halts=alarm.stops(catalogue))
                read[key] = quoted(alarm.words), tags | {"active" if is_active else "cleared"}
            title, tags = read[key]
            seconds = alarm.end_t - alarm.t if isfinite(alarm.end_t) else None
            incident = incident_at(incidents, alarm.t)
            yield Row(alarm.t, title, tags, incident, seconds, conveyor=conveyor, words=alarm.code)
