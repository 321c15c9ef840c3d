"""Finding the incidents in one conveyor's records, by the live agent's own perception and grouping."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import merge
from math import inf, isfinite
from operator import attrgetter

from agent.catalogue import Catalogue
from agent.catalogue.signs import NUISANCES, Signal, is_placed, sign_of
from agent.incidents.tracker import Incidents
from agent.observations import SIGN_KINDS, Kind, Observation
from agent.perception import Perception
from beltwatch.history.records import IncidentFacts
from beltwatch.history.trends import Span
from beltwatch.inputs.journals import PlantAlarm, alarm_events
from sim.events import HALTS, Alarm, AlarmCode, Event, RunState, State

AFTER_A_STOP_S = 120.0  # once a stop has been reset and all is clear, an alarm this much later is another incident
NO_SIGNALS_S = 1_800.0  # after so long without one, alarms are judged as alarms alone
TOLD_WITHIN_S = 10.0  # a stop may show in the signals a moment before its alarm
FIRST_KEPT, LAST_KEPT = 60, 140  # of one incident's observations
WAITS = frozenset({AlarmCode.EYE_BLOCKED, AlarmCode.EYE_TIMEOUT, AlarmCode.NO_INFEED})


@dataclass(frozen=True, slots=True)
class Sighting:
    facts: IncidentFacts
    observations: tuple[Observation, ...]  # up to its last sign: what follows says only that it ended


class IncidentFinder:
    """Finds those that begin from `from_t` on. It goes on past `until_t` only to the first quiet moment."""

    def __init__(
        self, catalogue: Catalogue, alarms: Sequence[PlantAlarm], gap_s: float, from_t: float, until_t: float
    ) -> None:
        self.reached_t = inf  # where it stopped
        self._catalogue, self._gap_s, self._from_t, self._until_t = catalogue, gap_s, from_t, until_t
        self._alarms = [each for each in alarms if each.is_timed]
        kinds = {(each.code, each.text): each for each in self._alarms}
        self._stopping = {name for name, each in kinds.items() if each.stops(catalogue)}
        self._groups: list[list[Observation]] = []
        self._stops: list[Span] = []  # that the signals show
        self._recorded: list[Span] = []  # when there were signals

    def find(self, signals: Iterable[Event]) -> list[Sighting]:
        first = bisect_left(self._alarms, self._from_t, key=attrgetter("t"))
        self._perceive(merge(alarm_events(self._catalogue, self._alarms[first:]), signals, key=attrgetter("t")))
        sightings, counted_t = [], -inf
        for group, following in zip(self._groups, [*self._groups[1:], None], strict=False):
            facts = self._facts(group, following[0].t if following else inf, counted_t)
            counted_t = max(counted_t, facts.end_t) if facts.downtime_s else counted_t
            sightings.append(Sighting(facts, _up_to_the_last_sign(group)))
        return sightings

    def _perceive(self, events: Iterator[Event]) -> None:
        perception, incidents = Perception(self._catalogue), Incidents(self._gap_s)
        signals_from_t = signal_t = -inf
        for event in events:
            t = event.t
            if t >= incidents.closes_t:
                incidents.close()
            if t > self._until_t and not incidents.open and not (self._stops and self._stops[-1][1] == inf):
                self.reached_t = t
                break
            if type(event) is not Alarm:
                if t - signal_t > NO_SIGNALS_S:
                    self._recorded += [(signals_from_t, signal_t)] * isfinite(signal_t)
                    signals_from_t = t
                signal_t = t
                if type(event) is State:
                    self._follow_state(event)
            elif t - signal_t > NO_SIGNALS_S and isfinite(signal_t) and not incidents.open:
                self._recorded.append((signals_from_t, signal_t))
                perception, signal_t = Perception(self._catalogue), -inf
            seen = perception.see(event)
            if type(event) is Alarm:
                is_reset = not event.active and bool(event.text) and event.code in HALTS
                incidents.quiet_s = (
                    self._gap_s if event.active else min(incidents.quiet_s, AFTER_A_STOP_S if is_reset else inf)
                )
                incidents.track(event)
            for each in seen:
                if each.t >= self._from_t and (incidents.open or each.kind in SIGN_KINDS):
                    self._admit(incidents, each)
        self._recorded += [(signals_from_t, signal_t)] * isfinite(signal_t)

    def _admit(self, incidents: Incidents, seen: Observation) -> None:
        if not incidents.open:
            self._groups.append([])
            incidents.quiet_s = self._gap_s
        group = self._groups[-1]
        group.append(incidents.admit(seen))
        del group[FIRST_KEPT:-LAST_KEPT]
        if incidents.is_ended_by(seen):
            incidents.close()

    def _follow_state(self, event: State) -> None:
        stands = bool(self._stops) and self._stops[-1][1] == inf
        if event.state is RunState.RUNNING and stands:
            self._stops[-1] = self._stops[-1][0], event.t
        elif event.state is not RunState.RUNNING and not stands:
            self._stops.append((event.t, inf))

    def _facts(self, group: list[Observation], next_t: float, counted_t: float) -> IncidentFacts:
        """It is down while a stop that began in the incident lasts, whether a signal or an alarm tells of it."""
        signs = [each for each in group if each.kind in SIGN_KINDS]
        start_t, last_t = signs[0].t, max(each.t for each in group if each.code != Signal.SETTLED)
        at = attrgetter("t")
        alarms = self._alarms[bisect_left(self._alarms, start_t, key=at) : bisect_right(self._alarms, last_t, key=at)]
        alarms = [each for each in alarms if each.t < next_t]
        stops = [(each.t, each.end_t) for each in alarms if (each.code, each.text) in self._stopping]
        recorded = next((span for span in self._recorded if span[0] <= last_t and start_t <= span[1]), None)
        shown = self._stops[
            bisect_left(self._stops, (start_t - TOLD_WITHIN_S,)) : bisect_right(self._stops, (last_t, inf))
        ]
        ends_t = recorded[1] if recorded else last_t
        # Signals that take up again only after a long hole do not say when the belt started.
        is_open = any(end_t > ends_t for _, end_t in shown) or (not shown and any(end_t == inf for _, end_t in stops))
        known = [(t, min(end_t, max(t, ends_t))) for t, end_t in shown] + [each for each in stops if isfinite(each[1])]
        is_told = (
            bool(known) if stops else bool(recorded or self._stopping) or all(is_placed(each.code) for each in signs)
        )
        ends = [last_t, *(end_t for _, end_t in known), *(each.end_t for each in alarms if each.end_t < next_t)]
        first = alarms[0].words if alarms and signs[0].kind is not Kind.SIGNAL else signs[0].text
        kind = alarms[0].code if alarms and signs[0].kind is not Kind.SIGNAL else f"{signs[0].code} {signs[0].source}"
        telling = [each for each in signs if sign_of(each.code) not in NUISANCES]
        freed_t = max((each.t for each in group if each.kind is Kind.CLEAR and each.code in WAITS), default=max(ends))
        waited_t = (telling[0].t, freed_t) if telling and all(each.code in WAITS for each in telling) else None
        downtime_s = _covered_s(known, counted_t) if is_told else None
        return IncidentFacts(start_t, max(ends), downtime_s, len(alarms), first, kind, waited_t, is_open)


def _covered_s(spans: list[Span], from_t: float) -> float:
    total_s = 0.0
    for start_t, end_t in sorted(spans):
        total_s, from_t = total_s + max(0.0, end_t - max(start_t, from_t)), max(from_t, end_t)
    return round(total_s, 3)


def _up_to_the_last_sign(group: list[Observation]) -> tuple[Observation, ...]:
    last = max(place for place, each in enumerate(group) if each.kind in SIGN_KINDS)
    is_stopped = [each.code for each in group[last + 1 : last + 2]] == [RunState.STOPPED]
    return tuple(group[: last + 1 + is_stopped])
