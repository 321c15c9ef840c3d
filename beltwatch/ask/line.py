"""A line's history, read from the store."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import inf

from agent.catalogue import Catalogue
from agent.memory.bank import Memory
from agent.tokens import one_line
from beltwatch.ask.history import BY_TIME, SAME_MOMENT_S, History, Row, Samples, SignalName, alarm_tags
from beltwatch.ask.periods import Calendar, TimeSpan
from beltwatch.ask.words import quoted
from beltwatch.history.line import LineIncidents
from beltwatch.history.record import IncidentRecord, incident_at
from beltwatch.review.memory import open_memory
from beltwatch.store import Store
from beltwatch.store.history import CommandRecord
from beltwatch.store.records import Advisory, AlarmRecord, Status
from sim.events import HALTS, Current, Nameplate, RunState, Speed, State

SLACK_S = 60  # what comes so near an incident belongs to it
MAX_NAME_BYTES = 60
STOP_KINDS = {RunState.EMERGENCY_STOP: "estop", RunState.TRIPPED: "trip"}
ACTIONS = {  # by command: its kind in a query, and its title. The trainer's commands name faults, so none is here
    "start": ("start", "restart"),
    "stop": ("stop", "stop"),
    "press_estop": ("estop", "E-stop pressed"),
    "reset_estop": ("reset", "reset"),
    "lock_out": ("lock_out", "lock-out"),
    "unlock": ("unlock", "unlock"),
    "acknowledge": ("acknowledge", "alarms acknowledged"),
    "repair": ("repair", "repair"),
    "run_check": ("check", "field check"),
}
HAD_NO_EFFECT = re.compile(r"\b(already|nothing)\b")  # in a command's outcome


class LineHistory(History):
    """A line's history up to `now_t`, or up to its last save if that is later.

    It may reach a prompt, so it leaves out whatever the agent was told to forget, unless it is to be `whole`.
    """

    def __init__(
        self, store: Store, catalogue: Catalogue, name: str, now_t: float, *, withheld: bool, whole: bool
    ) -> None:
        self._store, self._catalogue = store, catalogue
        self.name, self.withheld = name, withheld
        self.stored = store.lines.get(name)
        self.calendar = Calendar(0.0, max(self.stored.t, now_t))
        self.forgettings = [] if whole else store.lines.forgettings(name)
        self._incidents = LineIncidents(store, catalogue, name, now_t=self.calendar.now_t)

    def remembers(self, t: float) -> bool:
        return not any(forgetting.covers(t) for forgetting in self.forgettings)

    @cached_property
    def memory(self) -> Memory:
        return open_memory(self._store, self._catalogue, self.name)

    @cached_property
    def catalogue(self) -> Catalogue:
        return self._catalogue if self.withheld else self.memory.known()

    @property
    def records(self) -> Sequence[IncidentRecord]:
        return () if self.withheld else self._incidents.all

    @cached_property
    def alarm_records(self) -> list[AlarmRecord]:
        """The stored alarms, oldest first. No forgetting hides one that is active on a running line."""
        alarms = reversed(self._store.alarms.search(self.name, limit=None))
        return [alarm for alarm in alarms if self.remembers(alarm.t) or (self.is_active(alarm) and self.stored.holder)]

    def is_active(self, alarm: AlarmRecord) -> bool:
        """Whether an alarm still stands. One that an earlier run left standing ended with that run."""
        return alarm.cleared_t is None and alarm.run == self.stored.run

    @cached_property
    def alarms(self) -> list[Row]:
        return [self._alarm(alarm) for alarm in self.alarm_records]

    @cached_property
    def stops(self) -> list[Row]:
        presses = [action for action in self.actions if action.tags & {"stop", "estop"}]
        rows = []
        for stop in self._incidents.stops:
            seconds = None if stop.end_t is None else stop.end_t - stop.start_t
            tags = frozenset({STOP_KINDS.get(stop.state, "manual"), "active" if stop.is_open else "cleared"})
            by = next((press.by for press in presses if abs(press.t - stop.start_t) <= SAME_MOMENT_S), "")
            rows.append(self._stop(stop.start_t, seconds, tags, incident_at(self.records, stop.start_t, SLACK_S), by))
        return rows

    @cached_property
    def advisories(self) -> list[Advisory]:
        """The advisories, newest first. A forgotten one is listed without its words, and only while it matters."""
        if self.withheld:
            return []
        listed = []
        for advisory in self._store.advisories.search(self.name, statuses=list(Status), limit=None):
            if advisory.abandoned:
                continue
            if self.remembers(advisory.t):
                listed.append(advisory)
            elif advisory.status is Status.WAITING or not advisory.incident_over:
                advice = replace(advisory.advice, title="its advice is on the Review page", steps=(), cause="")
                listed.append(replace(advisory, advice=advice, reason="", true_cause=None, true_steps=()))
        return listed

    @cached_property
    def decisions(self) -> list[Row]:
        audit = self._store.audit.entries(self.name)
        decided_t = {entry.advisory: entry.t for entry in audit if entry.action in tuple(Status)}
        incidents = {record.number: record for record in self.records}
        rows = []
        for advisory in self.advisories:
            t = decided_t.get(advisory.id, advisory.t) if advisory.decided_by else advisory.t
            rows.append(self._decision(advisory, t, incidents.get(advisory.incident)))
        return sorted(rows, key=BY_TIME)

    @cached_property
    def commands(self) -> list[CommandRecord]:
        """The operators' commands that the line accepted, forgotten or not."""
        commands = self._store.history.commands(self.name)
        return [command for command in commands if command.name in ACTIONS and not command.refused]

    def states(self, run: int | None = None) -> list[State]:
        """Each change of the controller's state, in one run or in all."""
        return [event for event in self._store.history.events(self.name, run, [State.kind]) if isinstance(event, State)]

    def recorded_s(self, span: TimeSpan) -> float:
        """How much of that time a simulated run covers. Typed alarms do not say when the line ran."""
        changes, total_s, covered_t = [state.t for state in self.states()], 0.0, -inf
        for end_t in sorted(self._store.history.end_times(self.name)):
            start_t = next((t for t in changes if covered_t <= t < end_t), end_t)
            total_s += span.overlap_s(start_t, end_t)
            covered_t = end_t
        return total_s

    def samples(self, signal: SignalName, span: TimeSpan, conveyor: str = "") -> Samples:
        events = self._store.history.events(self.name, kinds=[signal], since_t=span.from_t, until_t=span.to_t)
        readings = [event for event in events if isinstance(event, Current | Speed)]
        values = [reading.amps if isinstance(reading, Current) else reading.mps for reading in readings]
        return [reading.t for reading in readings], values

    def limit(self, signal: SignalName) -> tuple[float, str] | None:
        plates = self._store.history.events(self.name, self.stored.run, [Nameplate.kind])
        plate = next((event for event in plates if isinstance(event, Nameplate)), None)
        if plate is None:
            return None
        if signal == "speed":
            limit = plate.underspeed_mps
            return limit, f"The set speed is {plate.speed_mps:.2f} m/s, and underspeed is below {limit:.2f}."
        usual = f"Usual is {plate.usual_amps:.1f} A, rated {plate.rated_amps:.1f} A"
        return plate.high_amps, f"{usual}, and the limit {plate.high_amps:.1f} A."

    def _commands(self) -> Iterator[Row]:
        for command in self.commands:
            if self.remembers(command.t) and not HAD_NO_EFFECT.search(command.outcome):
                incident = incident_at(self.records, command.t, SLACK_S)
                tags = frozenset({ACTIONS[command.name][0], *(incident.places if incident else ())})
                yield Row(command.t, self._title(command), tags, incident, by=one_line(command.actor, MAX_NAME_BYTES))

    def _title(self, command: CommandRecord) -> str:
        if command.name == "run_check":
            return self._catalogue.check(command.body["check"]).label
        found = command.outcome.partition(": ")[2].rstrip(".")
        if command.name == "repair" and found and not self.withheld:
            return f"repair of {found}"
        return ACTIONS[command.name][1]

    def _alarm(self, alarm: AlarmRecord) -> Row:
        is_active, notes = self.is_active(alarm), [note.text for note in alarm.notes]
        states = {
            "active" if is_active else "cleared",
            "acknowledged" if alarm.acknowledged_by else "unacknowledged",
            f"priority_{alarm.priority}",
        }
        end_t = self.calendar.now_t if is_active else alarm.cleared_t
        return Row(
            alarm.t,
            quoted(alarm.text),
            alarm_tags(alarm.code, alarm.source, halts=alarm.code in HALTS) | states,
            incident_at(self.records, alarm.t, SLACK_S),
            None if end_t is None else end_t - alarm.t,
            by=one_line(alarm.acknowledged_by or "", MAX_NAME_BYTES),
            note=f"note: {quoted(notes[-1])}" if notes else "",
            words=" ".join((alarm.code, alarm.source, alarm.acknowledged_by or "", *notes)),
        )

    def _decision(self, advisory: Advisory, t: float, incident: IncidentRecord | None) -> Row:
        tags: set[str] = {advisory.status, *(incident.places if incident else ())}
        if advisory.decided_by:
            tags.add("decided")
        notes = []
        if advisory.reason:
            notes.append(f"reason: {quoted(advisory.reason)}")
        if advisory.true_cause:
            notes.append(f"they named {self.catalogue.label(advisory.true_cause)}")
        return Row(
            t,
            f"advisory {advisory.id}, {advisory_title(advisory)}, {advisory.status}",
            frozenset(tags),
            incident,
            by=one_line(advisory.decided_by or "", MAX_NAME_BYTES),
            number=advisory.id,
            note="; ".join(notes),
            blames=advisory.advice.cause,
        )


def advisory_title(advisory: Advisory) -> str:
    """An advisory's title. Once its drill is over, a planted one says that it was planted."""
    if advisory.planted and advisory.revealed:
        return f"{advisory.advice.title} (planted for a drill)"
    return advisory.advice.title
