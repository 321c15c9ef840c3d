"""What a conversation may know about a line."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from typing import Protocol

from agent.catalogue import Catalogue
from agent.memory.episodes import Episode
from agent.observations import Observation
from agent.verdicts import Verdict
from beltwatch.ask.happenings import HistoryFacts, SignalName
from sim.events import Nameplate, RunState


@dataclass(frozen=True, slots=True)
class AlarmEntry:
    t: float
    code: str
    source: str
    text: str
    priority: int
    active: bool
    acknowledged_by: str | None = None
    notes: tuple[str, ...] = ()
    cleared_t: float | None = None


@dataclass(frozen=True, slots=True)
class Deed:
    """Something that a person did to the line, and that had an effect."""

    t: float
    kind: str  # as a history query names it
    title: str
    by: str


@dataclass(frozen=True, slots=True)
class LineStatus:
    live: bool  # False where it is only what the store last recorded
    state: RunState | None  # typed alarms come without a state or readings
    amps: float | None
    speed_mps: float | None
    alarms: tuple[AlarmEntry, ...]  # the active ones, oldest first
    locked_out: bool = False
    parcels_per_min: float | None = None


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """The latest incident, and the last verdict on it that found something wrong."""

    verdict: Verdict
    observations: tuple[Observation, ...]
    over: bool


@dataclass(frozen=True, slots=True)
class AdvisoryEntry:
    id: int
    t: float
    incident: int
    title: str
    status: str
    steps: tuple[str, ...]
    decided_by: str | None
    reason: str
    true_cause: str | None
    true_steps: tuple[str, ...] = ()
    cause: str | None = None  # that it blamed
    decided_t: float | None = None


class LineFacts(Protocol):
    """One line, read at one moment. Where `withheld`, there is no diagnosis, episode or advisory to be had."""

    @property
    def name(self) -> str: ...

    @property
    def catalogue(self) -> Catalogue: ...

    @property
    def history(self) -> HistoryFacts:
        """The line's own; or a plant's, where the conversation is about one."""
        ...

    @property
    def now_t(self) -> float: ...

    @property
    def withheld(self) -> bool: ...

    @property
    def forgettings(self) -> Sized:
        """One for each time that a person has had the agent forget something."""
        ...

    @property
    def has_gaps(self) -> bool:
        """Some stretch of its history has been forgotten, and is left out."""
        ...

    def status(self) -> LineStatus | None:
        """None for a line that has never run."""
        ...

    def nameplate(self) -> Nameplate | None: ...

    @property
    def diagnosis(self) -> Diagnosis | None: ...

    def deeds(self) -> Sequence[Deed]:
        """Oldest first."""
        ...

    @property
    def alarms(self) -> Sequence[AlarmEntry]:
        """Newest first."""
        ...

    def samples(self, signal: SignalName, since_t: float, until_t: float) -> Sequence[tuple[float, float]]:
        """Line time and value, oldest first."""
        ...

    @property
    def states(self) -> Sequence[tuple[float, RunState | None]]:
        """Each change, oldest first. None marks the end of a run: nothing is known until the next begins."""
        ...

    @property
    def episodes(self) -> Sequence[Episode]:
        """Those still in memory, oldest first."""
        ...

    def advisories(self, *, superseded: bool = False) -> Sequence[AdvisoryEntry]:
        """Newest first."""
        ...
