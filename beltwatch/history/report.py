"""The figures of a plant's history over some dates: what cost the most, what is getting worse, and what came back."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import Any

from agent.catalogue import Catalogue
from agent.tokens import one_line
from agent.verdicts import UNKNOWN
from beltwatch.errors import BadInput
from beltwatch.history import notices
from beltwatch.history.days import ANY_DAY
from beltwatch.history.plant import PlantHistory
from beltwatch.history.rates import AlarmLog, Offender, Rates, floods_of, offenders_of, rates_of
from beltwatch.history.record import IncidentRecord, Span, VerifiedCause, total_downtime_s
from beltwatch.history.trends import Coverage
from beltwatch.history.zones import Zone
from beltwatch.inputs.journals import PlantAlarm
from beltwatch.inputs.logs.records import Log
from sim.events import DAY_S

RETURNED_WITHIN_S = DAY_S
TOGETHER_S = 120.0  # a conveyor that was held up is free within this long of the other's restart
LOOKED_BACK = 50  # stops
LAST_DAY = date(9000, 1, 1)  # a later one is taken for this, since the day after it must exist too


@dataclass(frozen=True, slots=True)
class IncidentGroup:
    """The incidents of one cause on one conveyor. Those with no known cause are grouped by how they began."""

    conveyor: str
    title: str
    cause: str
    incidents: tuple[IncidentRecord, ...]
    coverage: Coverage  # by the files that hold its conveyor

    @property
    def downtime_s(self) -> float | None:
        return total_downtime_s(self.incidents)

    @property
    def lasted_s(self) -> float:
        return sum(incident.lasted_s for incident in self.incidents)

    @property
    def stops(self) -> list[IncidentRecord]:
        """The incidents that are known to have stopped the conveyor."""
        return [incident for incident in self.incidents if incident.downtime_s]

    @property
    def verified(self) -> int:
        return sum(incident.verified is not None for incident in self.incidents)

    @property
    def times(self) -> list[float]:
        return [incident.start_t for incident in self.incidents]

    @property
    def to_repair_s(self) -> float | None:
        """The mean downtime of the stops whose end is known."""
        ended = [stop.downtime_s or 0.0 for stop in self.stops if not stop.is_open]
        return sum(ended) / len(ended) if ended else None

    @property
    def between_failures_s(self) -> float | None:
        """The covered time in which the conveyor did not stand for this, divided by its stops. It takes two stops."""
        running_s = self.coverage.seconds() - (self.downtime_s or 0.0)
        return running_s / len(self.stops) if len(self.stops) > 1 and running_s > 0 else None

    @property
    def returns(self) -> list[tuple[IncidentRecord, IncidentRecord]]:
        """Each stop after which the same trouble was back within a day, with the incident that it came back in."""
        pairs = pairwise(self.incidents)
        return [
            (stop, back) for stop, back in pairs if stop.downtime_s and back.start_t - stop.end_t <= RETURNED_WITHIN_S
        ]


@dataclass(frozen=True)
class PlantReport:
    """A plant's incidents and alarms over some dates, and the figures that follow from them."""

    plant: str
    catalogue: Catalogue
    zone: Zone
    first_day: date
    last_day: date
    coverage: Coverage  # by any file
    coverages: dict[str, Coverage]  # by the files that hold each conveyor
    incidents: list[IncidentRecord]  # in time order
    alarms: dict[str, list[PlantAlarm]]  # by conveyor
    alarm_log: AlarmLog | None
    taught: dict[tuple[str, str], VerifiedCause]  # by conveyor and cause, from any date
    notices: list[str]

    @property
    def log(self) -> Log | None:
        """All the alarms, if there are any."""
        return self.alarm_log.log if self.alarm_log else None

    @property
    def timed_log(self) -> Log | None:
        """The alarms that have a time of day, if any have."""
        return self.alarm_log.timed if self.alarm_log else None

    @cached_property
    def rates(self) -> Rates | None:
        return rates_of(self.alarm_log) if self.alarm_log else None

    @cached_property
    def offenders(self) -> list[Offender]:
        return offenders_of(self.alarm_log) if self.alarm_log else []

    @cached_property
    def steps(self) -> list[Span]:
        """The weeks or days in which trends are counted."""
        return self.coverage.steps(self.zone)

    @cached_property
    def held_up_by(self) -> dict[tuple[str, int], IncidentRecord]:
        """By conveyor and number, each incident in which parcels only waited for another conveyor, with that stop."""
        stops = [incident for incident in self.incidents if incident.downtime_s and not incident.waited]
        found = {}
        for wait in self.incidents:
            if wait.verified or not wait.waited:
                continue
            from_t, until_t = wait.waited
            begun = bisect_right(stops, from_t, key=lambda stop: stop.start_t)
            for stop in stops[max(0, begun - LOOKED_BACK) : begun]:
                is_during = stop.conveyor != wait.conveyor and from_t < stop.end_t
                if is_during and abs(until_t - stop.end_t) <= TOGETHER_S:
                    found[wait.conveyor, wait.number] = stop
        return found

    def cause_of(self, incident: IncidentRecord) -> str:
        """An incident's cause. One that was only held up has none of its own."""
        return UNKNOWN if (incident.conveyor, incident.number) in self.held_up_by else incident.cause

    def title_of(self, incident: IncidentRecord) -> str:
        if stop := self.held_up_by.get((incident.conveyor, incident.number)):
            return f"held up by {stop.conveyor}"
        if incident.cause != UNKNOWN:
            return self.catalogue.label(incident.cause)
        return f"cause unknown: “{one_line(incident.first, 70)}”"

    @cached_property
    def troubles(self) -> list[IncidentGroup]:
        """The incidents by conveyor and cause: the most downtime first, and then the longest in alarm."""
        groups = defaultdict(list)
        for incident in self.incidents:
            if incident.causes or (incident.conveyor, incident.number) in self.held_up_by:
                groups[incident.conveyor, self.title_of(incident), ""].append(incident)
            else:
                groups[incident.conveyor, "", incident.first_code].append(incident)
        troubles = (self._group(own, self.title_of(own[0]), self.cause_of(own[0])) for own in groups.values())
        return sorted(troubles, key=_worst_first)

    @cached_property
    def conveyors(self) -> list[IncidentGroup]:
        """The incidents by conveyor, the worst first."""
        groups = defaultdict(list)
        for incident in self.incidents:
            groups[incident.conveyor].append(incident)
        return sorted((self._group(own, "", UNKNOWN) for own in groups.values()), key=_worst_first)

    @cached_property
    def worsening(self) -> list[IncidentGroup]:
        return [group for group in self.troubles if group.coverage.is_rising(group.times, self.steps)]

    def counts(self, group: IncidentGroup) -> list[int | None]:
        """A group's incidents in each of `steps`. None where no file covers its conveyor."""
        return group.coverage.counts(group.times, self.steps)

    def taught_steps(self, incident: IncidentRecord) -> VerifiedCause | None:
        """The latest word on this incident's cause, on its conveyor, that came with a person's steps."""
        return self.taught.get((incident.conveyor, self.cause_of(incident)))

    def matching(self, text: str) -> list[IncidentRecord]:
        """The incidents whose conveyor, date, cause or first alarm hold every word, newest first."""
        words = text.casefold().split()

        def matches(incident: IncidentRecord) -> bool:
            about = (
                f"{incident.conveyor} {self.zone.local(incident.start_t)} {self.title_of(incident)} {incident.first}"
            )
            return all(word in about.casefold() for word in words)

        return [incident for incident in reversed(self.incidents) if not words or matches(incident)]

    def holds_up(self, group: IncidentGroup) -> Counter[str]:
        """How often a group's incidents held up each other conveyor."""
        own = {(incident.conveyor, incident.number) for incident in group.incidents}
        return Counter(waiter for (waiter, _), stop in self.held_up_by.items() if (stop.conveyor, stop.number) in own)

    def to_json(self, findings: Sequence[str]) -> dict[str, Any]:
        """What `report --json` prints."""
        return {
            "plant": self.plant,
            "from": self.first_day.isoformat(),
            "to": self.last_day.isoformat(),
            "timezone": str(self.zone) or None,
            "findings": findings,
            "notices": self.notices,
            "incidents": [self._incident_json(incident) for incident in self.incidents],
            "causes": [
                {
                    "cause": group.cause,
                    "title": group.title,
                    **self._group_json(group),
                    "worsening": group in self.worsening,
                    "returned": len(group.returns),
                }
                for group in self.troubles
            ],
            "conveyors": [self._group_json(group) for group in self.conveyors],
            "periods": [self.zone.local(start_t).date().isoformat() for start_t, _ in self.steps],
            "alarms": len(self.log or ()),
            "flood_periods": self.rates.flood_periods if self.rates else None,
            "floods": _floods_json(self.timed_log) if self.timed_log else [],
        }

    def _group(self, incidents: list[IncidentRecord], title: str, cause: str) -> IncidentGroup:
        conveyor = incidents[0].conveyor
        return IncidentGroup(conveyor, title, cause, tuple(incidents), self.coverages.get(conveyor, self.coverage))

    def _incident_json(self, incident: IncidentRecord) -> dict[str, Any]:
        diagnosis, stop = incident.diagnosis, self.held_up_by.get((incident.conveyor, incident.number))
        confidence, suspected, taught = diagnosis.confidence, diagnosis.suspected, self.taught_steps(incident)
        if incident.verified:
            confidence, suspected = 1.0, None
        elif stop:
            confidence, suspected = 0.0, None
        return {
            "asset": incident.conveyor,
            "number": incident.number,
            "start": self.zone.iso(incident.start_t),
            "end": self.zone.iso(incident.end_t),
            "downtime_s": incident.downtime_s,
            "cause": self.cause_of(incident),
            "confidence": confidence,
            "verified": incident.verified is not None,
            "suspected": suspected,
            "held_up_by": stop.conveyor if stop else None,
            "alarms": incident.alarms,
            "first": incident.first,
            "text": diagnosis.text,
            "like": diagnosis.likes,
            "cites": diagnosis.cites,
            "steps": taught.steps if taught else (),
        }

    def _group_json(self, group: IncidentGroup) -> dict[str, Any]:
        return {
            "asset": group.conveyor,
            "incidents": len(group.incidents),
            "verified": group.verified,
            "downtime_s": group.downtime_s,
            "between_failures_s": group.between_failures_s,
            "to_repair_s": group.to_repair_s,
            "counts": self.counts(group),
        }


def report_on(history: PlantHistory, first_day: date | None = None, last_day: date | None = None) -> PlantReport:
    """A plant's report from one day to another, both included. An incident belongs to the day on which it began."""
    if first_day and last_day and first_day > last_day:
        raise BadInput(f"The period ends on {last_day}, before it begins on {first_day}.")
    days = history.days()
    from_t = days.zone.midnight_t(first_day) if first_day else -inf
    to_t = days.zone.midnight_t(date.fromordinal(min(last_day, LAST_DAY).toordinal() + 1)) if last_day else inf

    def covered(conveyor: str, *, alarms_only: bool = False) -> Coverage:
        return Coverage.of(map(days.span_of, days.files_of(conveyor, alarms_only=alarms_only)), from_t, to_t)

    alarms = {}
    for conveyor in days.conveyors:
        from_then = days.alarms(conveyor, int(from_t // DAY_S) if first_day else -ANY_DAY)
        alarms[conveyor] = [alarm for alarm in from_then if from_t <= alarm.t < to_t]
    timed = [conveyor for conveyor, own in alarms.items() if any(alarm.is_timed for alarm in own)]
    logged = [span for conveyor in timed for span in covered(conveyor, alarms_only=True).spans]
    incidents, taught = history.incidents(), {}
    for incident in incidents:
        if incident.verified and incident.verified.steps:
            taught[incident.conveyor, incident.cause] = incident.verified
    spans = [days.span_of(file) for file in days.files.values()]
    ends = [days.zone.local(t).date() for span in spans for t in span] or [date.today()]
    return PlantReport(
        history.row.name,
        history.site.catalogue,
        days.zone,
        first_day or min(min(ends), last_day or date.max),
        last_day or max(max(ends), first_day or date.min),
        Coverage.of(spans, from_t, to_t),
        {conveyor: covered(conveyor) for conveyor in days.conveyors},
        [incident for incident in incidents if from_t <= incident.start_t < to_t],
        alarms,
        AlarmLog.of_plant(alarms, days.zone, logged) if any(alarms.values()) else None,
        taught,
        list(notices.standing(days)),
    )


def _worst_first(group: IncidentGroup) -> tuple[float, float, int]:
    return -(group.downtime_s or 0.0), -group.lasted_s, -len(group.incidents)


def _floods_json(log: Log) -> list[dict[str, Any]]:
    return [
        {
            "asset": log.machine[flood.first],
            "start": log.iso(flood.first),
            "end": log.iso(flood.last),
            "alarms": flood.alarms,
        }
        for flood in floods_of(log)
    ]
