"""A line's history: its alarms, stops, actions and decisions, each tied to its incident."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from agent.tokens import one_line
from agent.verdicts import UNKNOWN
from beltwatch.ask.happenings import Calendar, Happening, Record, Samples, SignalName, TimeSpan, alarm_tags
from beltwatch.ask.line import AlarmEntry, LineFacts
from beltwatch.ask.words import quoted
from sim.events import HALTS, AlarmCode, Place, RunState

MOVING = (RunState.STARTING, RunState.RUNNING)
STOP_TITLES = {
    RunState.STOPPED: ("ordinary stop", "manual"),
    RunState.TRIPPED: ("trip", "trip"),
    RunState.EMERGENCY_STOP: ("emergency stop", "estop"),
}
SLACK_S = 60  # what comes so soon after an incident belongs to it
SAME_S = 2
MAX_NAME_BYTES = 60


class LineHistory:
    conveyors = ()

    def __init__(self, line: LineFacts) -> None:
        self._line = line
        self.name, self.catalogue, self.withheld = line.name, line.catalogue, line.withheld
        self.calendar = Calendar(0.0, line.now_t)

    def happenings(self, record: Record) -> Sequence[Happening]:
        return self._all[record]

    def recorded_s(self, span: TimeSpan) -> float:
        known = ((t, end_t) for (t, state), (end_t, _) in pairwise(self._line.states) if state)
        return sum(max(0.0, min(end_t, span.to_t) - max(t, span.from_t)) for t, end_t in known)

    def samples(self, signal: SignalName, span: TimeSpan, conveyor: str) -> Samples:
        found = self._line.samples(signal, *span)
        return [t for t, _ in found], [value for _, value in found]

    def limits(self, signal: SignalName) -> tuple[float, str] | None:
        if (plate := self._line.nameplate()) is None:
            return None
        if signal == "speed":
            limit = plate.underspeed_mps
            return limit, f"The set speed is {plate.speed_mps:.2f} m/s, and underspeed is below {limit:.2f}."
        usual = f"Usual is {plate.usual_amps:.1f} A, rated {plate.rated_amps:.1f} A"
        return plate.high_amps, f"{usual}, and the limit {plate.high_amps:.1f} A."

    @cached_property
    def _all(self) -> dict[Record, list[Happening]]:
        stops = sorted(self._stops(), key=_time)
        incidents = [_with_its_stops(each, stops) for each in self._incidents()]
        by_number = {each.incident: each for each in incidents}
        alarms = [_tied(self._alarm(each), incidents) for each in reversed(self._line.alarms)]
        actions = [_tied(each, incidents) for each in sorted(self._actions(), key=_time)]
        parts = defaultdict(list)
        for each in (*alarms, *actions):
            parts[each.incident].append(each)
        return {
            "incidents": [_summed(each, parts[each.incident]) for each in incidents],
            "alarms": alarms,
            "stops": [_explained(_tied(each, incidents), by_number) for each in stops],
            "actions": actions,
            "decisions": sorted(self._decisions(by_number), key=_time),
        }

    def _incidents(self) -> Iterator[Happening]:
        episodes, catalogue = self._line.episodes, self.catalogue
        for each in episodes:
            guessed = {each.guess} if each.guess and each.guess != UNKNOWN and not each.review else set()
            places = [found.place for found in each.outcomes] or [each.place]
            yield Happening(
                each.start_t,
                each.title(catalogue),
                frozenset({"verified" if each.outcomes else "unverified", *filter(None, places)}),
                each.causes or frozenset(guessed),
                seconds=each.end_t - each.start_t,
                incident=each.incident,
                number=each.incident,
            )
        latest = self._line.diagnosis
        if latest and all(each.incident != latest.verdict.incident for each in episodes):
            opinion, number = latest.verdict.opinion, latest.verdict.incident
            causes = frozenset(each for each in (opinion.cause, opinion.also) if each and each != UNKNOWN)
            title = catalogue.title(opinion.cause or UNKNOWN, opinion.also, opinion.place)
            t = min((each.t for each in latest.observations), default=latest.verdict.t)
            yield Happening(
                t,
                f"perhaps {title}" if causes else "cause unknown",
                frozenset(filter(None, ("unverified", opinion.place, "" if latest.over else "active"))),
                causes,
                seconds=(latest.verdict.t if latest.over else self._line.now_t) - t,
                incident=number,
                number=number,
            )

    def _alarm(self, alarm: AlarmEntry) -> Happening:
        states = "active" if alarm.active else "cleared", "acknowledged" if alarm.acknowledged_by else "unacknowledged"
        end_t = self._line.now_t if alarm.active else alarm.cleared_t
        return Happening(
            alarm.t,
            quoted(alarm.text),
            frozenset({*alarm_tags(alarm.code, alarm.source), *states, f"priority_{alarm.priority}"}),
            by=one_line(alarm.acknowledged_by or "", MAX_NAME_BYTES),
            seconds=None if end_t is None else end_t - alarm.t,
            note=f"note: {quoted(alarm.notes[-1])}" if alarm.notes else "",
            words=" ".join((alarm.code, alarm.source, alarm.acknowledged_by or "", *alarm.notes)),
        )

    def _stops(self) -> list[Happening]:
        """From the controller's states; and, for typed alarms, which have none, from the alarms that stop a line."""
        changes, stops = self._line.states, list[Happening]()
        presses = [each for each in self._line.deeds() if each.kind in ("stop", "estop")]
        for index, ((_, was), (t, state)) in enumerate(pairwise(changes), start=1):
            if was in MOVING and state in STOP_TITLES:
                end = next((i for i in range(index, len(changes)) if changes[i][1] not in STOP_TITLES), None)
                is_open = end is None or (end == len(changes) - 1 and changes[end][1] is None)
                end_t = self._line.now_t if is_open or end is None else changes[end][0]
                title, kind = STOP_TITLES[state]
                by = next((each.by for each in presses if abs(each.t - t) <= SAME_S), "")
                tags = frozenset({kind, "active" if is_open else "cleared"})
                stops.append(Happening(t, title, tags, by=one_line(by, MAX_NAME_BYTES), seconds=end_t - t))
        for alarm in reversed(self._line.alarms):
            if alarm.code in HALTS and not any(e.t - SAME_S <= alarm.t <= e.end_t + SLACK_S for e in stops):
                title, kind = STOP_TITLES[RunState.EMERGENCY_STOP if alarm.code == "estop" else RunState.TRIPPED]
                stops.append(Happening(alarm.t, title, frozenset({kind, "active" if alarm.active else "cleared"})))
        return stops

    def _actions(self) -> Iterator[Happening]:
        """An E-stop may be known only from its alarm, and then nobody is named."""
        deeds = self._line.deeds()
        for each in deeds:
            yield Happening(each.t, each.title, frozenset({each.kind}), by=one_line(each.by, MAX_NAME_BYTES))
        pressed = [each.t for each in deeds if each.kind == "estop"]
        for alarm in self._line.alarms:
            if alarm.code == AlarmCode.ESTOP and not any(abs(alarm.t - t) <= SAME_S for t in pressed):
                yield Happening(alarm.t, "E-stop pressed", frozenset({"estop"}))

    def _decisions(self, incidents: dict[int | None, Happening]) -> Iterator[Happening]:
        for each in self._line.advisories(superseded=True):
            incident = incidents.get(each.incident)
            places = incident.tags & set(Place) if incident else frozenset()
            named = [f"they named {self.catalogue.label(each.true_cause)}"] if each.true_cause else []
            yield Happening(
                each.t if each.decided_t is None else each.decided_t,
                f"advisory {each.id}, {each.title}, {each.status}",
                places | {each.status, *(["decided"] if each.decided_by else [])},
                frozenset(filter(None, [each.cause])),
                one_line(each.decided_by or "", MAX_NAME_BYTES),
                incident=each.incident,
                number=each.id,
                note="; ".join([*([f"reason: {quoted(each.reason)}"] if each.reason else []), *named]),
            )


def _time(happening: Happening) -> float:
    return happening.t


def _with_its_stops(incident: Happening, stops: Sequence[Happening]) -> Happening:
    """An episode may close while the line still stands, but for people the incident lasts until the restart."""
    first, last = (bisect_right(stops, t, key=_time) for t in (incident.t - SAME_S, incident.end_t + SLACK_S))
    own = stops[first:last]
    known = [each.seconds for each in own if each.seconds is not None]
    return replace(
        incident,
        seconds=max(each.end_t for each in (incident, *own)) - incident.t,
        down_s=sum(known) if known else None,
        tags=incident.tags | {"active" for each in own if "active" in each.tags and each.seconds is not None},
    )


def _tied(happening: Happening, incidents: Sequence[Happening]) -> Happening:
    begun = bisect_right(incidents, happening.t + SLACK_S, key=_time)
    near = [each for each in incidents[max(0, begun - 2) : begun] if happening.t <= each.end_t + SLACK_S]
    if not near:
        return happening
    incident = next((each for each in reversed(near) if each.t <= happening.t), near[0])
    is_an_alarm = bool(happening.words)  # which has a place of its own
    places = frozenset() if is_an_alarm else incident.tags & set(Place)
    return replace(happening, causes=incident.causes, incident=incident.incident, tags=happening.tags | places)


def _explained(stop: Happening, incidents: dict[int | None, Happening]) -> Happening:
    incident = incidents.get(stop.incident)
    return replace(stop, title=f"{stop.title} for {incident.title}") if incident else stop


def _summed(incident: Happening, parts: Sequence[Happening]) -> Happening:
    """With the kinds of its alarms, and whoever repaired it, or else was the last to act."""
    kinds = {tag for each in parts if each.words for tag in each.tags if tag in (*AlarmCode, "trip", "current")}
    acted = sorted((each for each in parts if each.by and not each.words), key=lambda each: "repair" in each.tags)
    words = " ".join(each.title for each in parts if each.words)
    return replace(incident, tags=incident.tags | kinds, by=acted[-1].by if acted else "", words=words)
