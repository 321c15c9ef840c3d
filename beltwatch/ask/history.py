"""The history of a line or a plant as five tables that a query can read.

Incidents, causes and downtime come from `IncidentRecord`. Alarms, stops, actions and decisions each point to theirs.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Literal

from agent.catalogue import Catalogue
from beltwatch.ask.periods import Calendar, TimeSpan
from beltwatch.history.record import IncidentRecord
from sim.events import AlarmCode, Place

SignalName = Literal["current", "speed"]
Samples = tuple[Sequence[float], Sequence[float]]  # times, oldest first, and values

SAME_MOMENT_S = 2
HALTS = "halts"  # tags an alarm that stops the belt
PLACES = frozenset(Place)
PARTS = PLACES | {"eye"}
WIDER_KINDS: dict[str, str] = {  # the kind that an alarm also belongs to
    AlarmCode.THERMAL_TRIP: "trip",
    AlarmCode.OVERCURRENT_TRIP: "trip",
    AlarmCode.DRIVE_FAULT: "trip",
    AlarmCode.CURRENT_HIGH: "current",
    AlarmCode.CURRENT_LOW: "current",
    AlarmCode.EYE_BLOCKED: AlarmCode.EYE_TIMEOUT,
    AlarmCode.PARCEL_OVERDUE: AlarmCode.EYE_TIMEOUT,
}
ALARM_KINDS = frozenset({*AlarmCode, *WIDER_KINDS.values(), HALTS})
BY_TIME = attrgetter("t")


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    """One incident, alarm, stop, action or decision."""

    t: float
    title: str
    tags: frozenset[str]  # its kinds, parts and states, by the names that a query gives them
    incident: IncidentRecord | None = None
    seconds: float | None = None  # how long it lasted, if that is known
    by: str = ""
    conveyor: str = ""  # empty on a line
    number: int | None = None  # an incident's or an advisory's own
    note: str = ""
    words: str = ""  # more text for a search to find
    blames: str = ""  # the cause that an advisory named

    @property
    def end_t(self) -> float:
        return self.t + (self.seconds or 0.0)

    @property
    def is_active(self) -> bool:
        return "active" in self.tags

    @property
    def causes(self) -> tuple[str, ...]:
        if self.blames:
            return (self.blames,)
        return self.incident.causes if self.incident else ()


def alarm_tags(code: str, source: str, *, halts: bool) -> frozenset[str]:
    """The kinds and parts that an alarm belongs to."""
    tags = {code, WIDER_KINDS.get(code, code), source}
    if source in PLACES or source.startswith("eye"):
        tags.add("eye")
    if halts:
        tags.add(HALTS)
    return frozenset(tags)


class History(ABC):
    """What has happened on a line or in a plant. Every table is in time order.

    Where `withheld`, as in a drill that hides the verdict, it holds no incident, decision or cause.
    """

    name: str
    calendar: Calendar
    conveyors: Sequence[str] = ()  # empty for a line
    withheld = False

    @property
    def is_a_plant(self) -> bool:
        return bool(self.conveyors)

    @property
    @abstractmethod
    def catalogue(self) -> Catalogue:
        """The catalogue with the causes that people have named here."""

    @property
    @abstractmethod
    def records(self) -> Sequence[IncidentRecord]: ...

    @property
    @abstractmethod
    def alarms(self) -> Sequence[Row]: ...

    @property
    @abstractmethod
    def stops(self) -> Sequence[Row]:
        """When the belt stood. A stop whose end is not on record has no `seconds`."""

    @property
    def decisions(self) -> Sequence[Row]:
        return ()

    @abstractmethod
    def recorded_s(self, span: TimeSpan) -> float:
        """How much of that time the records cover."""

    @abstractmethod
    def samples(self, signal: SignalName, span: TimeSpan, conveyor: str = "") -> Samples: ...

    def limit(self, signal: SignalName) -> tuple[float, str] | None:
        """The signal's alarm limit and a sentence on what is usual, if they are known."""
        return None

    def _commands(self) -> Iterable[Row]:
        """What people are known to have done."""
        return ()

    @cached_property
    def incidents(self) -> list[Row]:
        alarms, actions = _by_incident(self.alarms), _by_incident(self.actions)
        rows = (self._incident(record, alarms[id(record)], actions[id(record)]) for record in self.records)
        return sorted(rows, key=BY_TIME)

    @cached_property
    def actions(self) -> list[Row]:
        """What people did. An E-stop may be known only from its alarm, and then nobody is named."""
        actions = list(self._commands())
        pressed = [action.t for action in actions if "estop" in action.tags]
        for alarm in self.alarms:
            if AlarmCode.ESTOP in alarm.tags and all(abs(alarm.t - t) > SAME_MOMENT_S for t in pressed):
                actions.append(replace(alarm, tags=frozenset({"estop"}), by=""))
        return sorted(actions, key=BY_TIME)

    def title_of(self, incident: IncidentRecord) -> str:
        return incident.title(self.catalogue)

    def row_of(self, incident: IncidentRecord) -> Row:
        return self._incident_rows[id(incident)]

    @cached_property
    def _incident_rows(self) -> dict[int, Row]:
        return {id(row.incident): row for row in self.incidents}

    def _incident(self, record: IncidentRecord, alarms: Sequence[Row], actions: Sequence[Row]) -> Row:
        """An incident's row. It has the kinds of its alarms, and names whoever repaired it or else acted last."""
        of_alarms = frozenset[str]().union(*{alarm.tags for alarm in alarms})
        tags = {"verified" if record.verified else "unverified", "active" if record.is_open else "cleared"}
        tags |= of_alarms & ALARM_KINDS
        tags |= of_alarms & PARTS if self.is_a_plant else set(record.places)
        named = sorted((action for action in actions if action.by), key=lambda action: "repair" in action.tags)
        return Row(
            record.start_t,
            self.title_of(record),
            frozenset(tags),
            record,
            record.lasted_s,
            by=named[-1].by if named else "",
            conveyor=record.conveyor if self.is_a_plant else "",
            number=record.number,
            words=" ".join({f"{alarm.title} {alarm.words}" for alarm in alarms}),
        )

    def _stop(
        self, t: float, seconds: float | None, tags: frozenset[str], incident: IncidentRecord | None, by: str = ""
    ) -> Row:
        """A stop's row. `tags` say what kind of stop it is, and whether it goes on."""
        titles = {"estop": "emergency stop", "trip": "trip", "manual": "ordinary stop"}
        title = next((title for kind, title in titles.items() if kind in tags), "stop")
        if incident is None:
            return Row(t, title, tags, None, seconds, by)
        own = self.row_of(incident)
        tags |= own.tags & PARTS
        title = own.title if self.is_a_plant else f"{title} for {own.title}"
        return Row(t, title, tags, incident, seconds, by, own.conveyor, words=own.words)


def _by_incident(rows: Iterable[Row]) -> defaultdict[int, list[Row]]:
    """The rows by the identity of their incident's record, which is far cheaper to hash than the record."""
    groups = defaultdict(list)
    for row in rows:
        groups[id(row.incident)].append(row)
    return groups
