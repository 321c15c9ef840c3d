"""A plant's history over some dates: what cost the most, what is getting worse, and what came back."""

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
from beltwatch.history.days import ANY_DAY, log_of
from beltwatch.history.plant import PlantHistory
from beltwatch.history.rates import Offender, Rates, floods_of, offenders_of, rates_of
from beltwatch.history.records import EPOCH, PlantIncident, moment
from beltwatch.history.trends import Coverage
from beltwatch.inputs.logs.records import Clock, Log
from sim.events import DAY_S

RETURNED_WITHIN_S = DAY_S
TOGETHER_S = 120.0  # a conveyor that was held up is free within this long of the other's restart
LOOKED_BACK = 50  # stops


@dataclass(frozen=True, slots=True)
class IncidentGroup:
    """The incidents of one cause on one conveyor. Those with no known cause go by how they began."""

    asset: str
    title: str
    cause: str
    incidents: tuple[PlantIncident, ...]

    @property
    def downtime_s(self) -> float | None:
        known = [each.facts.downtime_s for each in self.incidents if each.facts.downtime_s is not None]
        return sum(known) if known else None

    @property
    def lasted_s(self) -> float:
        return sum(each.facts.end_t - each.facts.start_t for each in self.incidents)

    @property
    def stops(self) -> list[PlantIncident]:
        return [each for each in self.incidents if each.facts.downtime_s]

    @property
    def verified(self) -> int:
        return sum(each.named is not None for each in self.incidents)

    @property
    def times(self) -> list[float]:
        return [each.facts.start_t for each in self.incidents]

    @property
    def to_repair_s(self) -> float | None:
        """Over the stops whose end is known."""
        ended = [each.facts.downtime_s or 0.0 for each in self.stops if not each.facts.is_open]
        return sum(ended) / len(ended) if ended else None

    def between_failures_s(self, coverage: Coverage) -> float | None:
        """The covered time in which it did not stand for this, over its stops. One stop says too little."""
        running_s = coverage.seconds() - (self.downtime_s or 0.0)
        return running_s / len(self.stops) if len(self.stops) > 1 and running_s > 0 else None

    @property
    def returns(self) -> list[tuple[PlantIncident, PlantIncident]]:
        """Each stop after which the same trouble was back within a day, with the incident that it came back in."""
        pairs = pairwise(self.incidents)
        return [(a, b) for a, b in pairs if a.facts.downtime_s and b.facts.start_t - a.facts.end_t <= RETURNED_WITHIN_S]


@dataclass(frozen=True)
class PlantReport:
    plant: str
    catalogue: Catalogue
    first_day: date
    last_day: date
    coverage: Coverage
    incidents: list[PlantIncident]  # in time order
    log: Log | None

    @cached_property
    def held_up_by(self) -> dict[tuple[str, int], PlantIncident]:
        """Parcels only waited, and that began and ended with another conveyor's stop."""
        stops = [each for each in self.incidents if each.facts.downtime_s and not each.facts.waited_t]
        found = {}
        for wait in self.incidents:
            if wait.named or not wait.facts.waited_t:
                continue
            from_t, until_t = wait.facts.waited_t
            begun = bisect_right(stops, from_t, key=lambda each: each.facts.start_t)
            for stop in stops[max(0, begun - LOOKED_BACK) : begun]:
                is_during = stop.asset != wait.asset and from_t < stop.facts.end_t
                if is_during and abs(until_t - stop.facts.end_t) <= TOGETHER_S:
                    found[wait.asset, wait.number] = stop
        return found

    def cause_of(self, incident: PlantIncident) -> str:
        return UNKNOWN if (incident.asset, incident.number) in self.held_up_by else incident.cause

    def title_of(self, incident: PlantIncident) -> str:
        if stop := self.held_up_by.get((incident.asset, incident.number)):
            return f"held up by {stop.asset}"
        if incident.cause != UNKNOWN:
            return self.catalogue.label(incident.cause)
        return f"cause unknown: “{one_line(incident.facts.first, 70)}”"

    @cached_property
    def troubles(self) -> list[IncidentGroup]:
        """The most downtime first, and then the longest in alarm."""
        groups: defaultdict[tuple[str, str], list[PlantIncident]] = defaultdict(list)
        for each in self.incidents:
            is_told = each.cause != UNKNOWN or (each.asset, each.number) in self.held_up_by
            groups[each.asset, self.title_of(each) if is_told else f"{UNKNOWN} {each.facts.kind}"].append(each)
        found = (
            IncidentGroup(own[0].asset, self.title_of(own[0]), self.cause_of(own[0]), tuple(own))
            for own in groups.values()
        )
        return sorted(found, key=_worst_first)

    @cached_property
    def conveyors(self) -> list[IncidentGroup]:
        """Each with all its incidents."""
        groups: defaultdict[str, list[PlantIncident]] = defaultdict(list)
        for each in self.incidents:
            groups[each.asset].append(each)
        return sorted(
            (IncidentGroup(asset, "", UNKNOWN, tuple(own)) for asset, own in groups.items()), key=_worst_first
        )

    @cached_property
    def worsening(self) -> list[IncidentGroup]:
        return [each for each in self.troubles if self.coverage.is_rising(each.times)]

    @cached_property
    def rates(self) -> Rates | None:
        return rates_of(self.log) if self.log and self.log.clock is not Clock.DATES else None

    @cached_property
    def offenders(self) -> list[Offender]:
        return offenders_of(self.log) if self.log else []

    def matching(self, text: str) -> list[PlantIncident]:
        """Newest first: those whose conveyor, date, cause or first alarm hold every word."""
        words = text.casefold().split()
        said = (
            (e, f"{e.asset} {moment(e.facts.start_t)} {self.title_of(e)} {e.facts.first}".casefold())
            for e in reversed(self.incidents)
        )
        return [each for each, about in said if all(word in about for word in words)] if words else self.incidents[::-1]

    def holds_up(self, trouble: IncidentGroup) -> Counter[str]:
        """How often it held up each other conveyor."""
        own = {each.number for each in trouble.incidents}
        return Counter(
            a for (a, _), stop in self.held_up_by.items() if stop.asset == trouble.asset and stop.number in own
        )

    def to_json(self, findings: Sequence[str]) -> dict[str, Any]:
        """The public form, as `report --json` prints it."""
        log, rates = self.log, self.rates
        floods = floods_of(log) if log else []
        return {
            "plant": self.plant,
            "from": self.first_day.isoformat(),
            "to": self.last_day.isoformat(),
            "findings": findings,
            "incidents": [self._incident_json(each) for each in self.incidents],
            "causes": [
                {
                    "cause": e.cause,
                    "title": e.title,
                    **self._trouble_json(e),
                    "worsening": e in self.worsening,
                    "returned": len(e.returns),
                }
                for e in self.troubles
            ],
            "conveyors": [self._trouble_json(each) for each in self.conveyors],
            "periods": [moment(start_t).date().isoformat() for start_t, _ in self.coverage.steps],
            "alarms": len(log or ()),
            "flood_periods": rates and rates.flood_periods,
            "floods": [
                {"asset": log.machine[e.first], "start": log.iso(e.first), "end": log.iso(e.last), "alarms": e.alarms}
                for e in floods
                if log
            ],
        }

    def _incident_json(self, incident: PlantIncident) -> dict[str, Any]:
        facts, said = incident.facts, incident.diagnosis
        stop = self.held_up_by.get((incident.asset, incident.number))
        return {
            "asset": incident.asset,
            "number": incident.number,
            "start": moment(facts.start_t).isoformat(),
            "end": moment(facts.end_t).isoformat(),
            "downtime_s": facts.downtime_s,
            "cause": self.cause_of(incident),
            "confidence": 1.0 if incident.named else 0.0 if stop else said.confidence,
            "verified": incident.named is not None,
            "suspected": None if stop or incident.named else said.suspected,
            "held_up_by": stop and stop.asset,
            "alarms": facts.alarms,
            "first": facts.first,
            "text": said.text,
            "like": said.likes,
            "cites": said.cites,
        }

    def _trouble_json(self, trouble: IncidentGroup) -> dict[str, Any]:
        return {
            "asset": trouble.asset,
            "incidents": len(trouble.incidents),
            "verified": trouble.verified,
            "downtime_s": trouble.downtime_s,
            "between_failures_s": trouble.between_failures_s(self.coverage),
            "to_repair_s": trouble.to_repair_s,
            "counts": self.coverage.counts(trouble.times),
        }


def _worst_first(trouble: IncidentGroup) -> tuple[float, float, int]:
    return -(trouble.downtime_s or 0.0), -trouble.lasted_s, -len(trouble.incidents)


def report_on(history: PlantHistory, first_day: date | None = None, last_day: date | None = None) -> PlantReport:
    """Both days are included. An incident belongs to the day on which it began."""
    if first_day and last_day and first_day > last_day:
        raise BadInput(f"The period ends on {last_day}, before it begins on {first_day}.")
    first, last = ((day - EPOCH.date()).days if day else None for day in (first_day, last_day))
    from_t, to_t = -inf if first is None else first * DAY_S, inf if last is None else (last + 1) * DAY_S
    spans = [(file.first_t, file.last_t) for _, files in history.imports() for file in files]
    days = history.days()
    alarms = {
        asset: [e for e in days.alarms(asset, -ANY_DAY if first is None else first) if e.t < to_t]
        for asset in days.assets
    }
    ends = [moment(t).date() for span in spans for t in span] or [date.today()]
    return PlantReport(
        history.row.name,
        history.site.catalogue,
        first_day or min(min(ends), last_day or date.max),
        last_day or max(max(ends), first_day or date.min),
        Coverage.of(spans, from_t, to_t),
        [each for each in history.incidents() if from_t <= each.facts.start_t < to_t],
        log_of(alarms),
    )
