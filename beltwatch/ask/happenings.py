"""What a history holds, in one shape for a simulated line and for a plant's records."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, Protocol

from agent.catalogue import Catalogue
from sim.events import DAY_S, AlarmCode, Place

EPOCH = datetime(1970, 1, 1)
MAY_HAVE_STOOD = "may have stood"  # tags an incident whose records neither tell of a stop nor rule one out

SignalName = Literal["current", "speed"]
Record = Literal["incidents", "alarms", "stops", "actions", "decisions"]
Samples = tuple[Sequence[float], Sequence[float]]  # times, oldest first, and values

# The kinds that an alarm also belongs to.
WIDER_KINDS: dict[str, tuple[str, ...]] = {
    AlarmCode.THERMAL_TRIP: ("trip",),
    AlarmCode.OVERCURRENT_TRIP: ("trip",),
    AlarmCode.DRIVE_FAULT: ("trip",),
    AlarmCode.CURRENT_HIGH: ("current",),
    AlarmCode.CURRENT_LOW: ("current",),
    AlarmCode.EYE_BLOCKED: (AlarmCode.EYE_TIMEOUT,),
    AlarmCode.PARCEL_OVERDUE: (AlarmCode.EYE_TIMEOUT,),
}


class TimeSpan(NamedTuple):
    from_t: float
    to_t: float

    def holds(self, t: float) -> bool:
        return self.from_t <= t < self.to_t


@dataclass(frozen=True, slots=True)
class Happening:
    t: float
    title: str
    tags: frozenset[str] = frozenset()  # its kinds, parts and states, by the names that a query gives them
    causes: frozenset[str] = frozenset()  # those of its incident
    by: str = ""
    seconds: float | None = None
    down_s: float | None = None  # how long an incident stopped the conveyor
    conveyor: str = ""
    incident: int | None = None
    number: int | None = None  # an incident's or an advisory's own
    note: str = ""
    words: str = ""  # more for a search to find

    @property
    def end_t(self) -> float:
        return self.t + (self.seconds or 0.0)


def alarm_tags(code: str, source: str) -> set[str]:
    is_an_eye = source in tuple(Place) or source.startswith("eye")
    return {code, *WIDER_KINDS.get(code, ()), source, *(["eye"] if is_an_eye else [])}


@dataclass(frozen=True, slots=True)
class Calendar:
    """A line counts its days from 1. A plant has dates, and its present is the end of its records."""

    first_t: float
    now_t: float
    dated: bool = False

    def day(self, t: float) -> str:
        date = EPOCH + timedelta(seconds=t)
        return f"{date.day} {date:%B %Y}" if self.dated else f"day {int(t // DAY_S) + 1}"

    def moment(self, t: float) -> str:
        return f"{self.day(t)} at {EPOCH + timedelta(seconds=t):%H:%M}"

    def between(self, span: TimeSpan) -> str:
        return f"{self.moment(max(span.from_t, self.first_t))} to {self.moment(min(span.to_t, self.now_t))}"


class HistoryFacts(Protocol):
    """Where `withheld`, it holds no incident, decision or cause."""

    @property
    def name(self) -> str: ...

    @property
    def catalogue(self) -> Catalogue: ...

    @property
    def calendar(self) -> Calendar: ...

    @property
    def withheld(self) -> bool: ...

    @property
    def conveyors(self) -> Sequence[str]:
        """Empty for a line."""
        ...

    def happenings(self, record: Record) -> Sequence[Happening]:
        """Oldest first."""
        ...

    def recorded_s(self, span: TimeSpan) -> float:
        """How much of that time the records cover."""
        ...

    def samples(self, signal: SignalName, span: TimeSpan, conveyor: str) -> Samples: ...

    def limits(self, signal: SignalName) -> tuple[float, str] | None:
        """The alarm limit, and a sentence on what is usual."""
        ...
