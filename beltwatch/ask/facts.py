"""What Ask's tools may know of a line. It holds no means to write or to command."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

from agent.catalogue import Catalogue
from agent.verdicts import Verdict
from beltwatch.ask.history import History, SignalName
from beltwatch.ask.line import LineHistory
from beltwatch.ask.periods import TimeSpan
from beltwatch.history.line import MAX_VERDICTS
from beltwatch.history.record import IncidentRecord
from beltwatch.store import Store
from beltwatch.store.records import Advisory, AlarmRecord, Status
from sim.events import RunState
from sim.views import LineView

RECENT_S = 10
LEFT_OUT = "(left out, since it may rest on something forgotten)"


@dataclass(frozen=True, slots=True)
class LineStatus:
    """A line's present state."""

    live: bool  # False where it is only what the store last recorded
    state: RunState | None  # typed alarms come without a state or readings
    locked_out: bool
    alarms: tuple[AlarmRecord, ...]  # the active ones, oldest first
    amps: float | None
    speed_mps: float | None
    parcels_per_min: float | None = None


class StoredLine:
    """A line as it stands at the moment of one question.

    `view` adds the present readings of a line that is running in this process. With `plant`, questions about history
    are about that plant. With `withhold` it gives no verdict, advisory, incident or cause.
    """

    def __init__(
        self,
        store: Store,
        catalogue: Catalogue,
        name: str,
        view: LineView | None = None,
        *,
        withhold: bool = False,
        plant: History | None = None,
        whole: bool = False,
    ) -> None:
        self._store, self._catalogue, self._view = store, catalogue, view
        self.past = LineHistory(store, catalogue, name, view.t if view else 0.0, withheld=withhold, whole=whole)
        self.history: History = plant or self.past
        self.name, self.withheld = name, withhold
        self.run, self.now_t = self.past.stored.run, self.past.calendar.now_t

    def with_what_was_forgotten(self) -> "StoredLine":
        """The same line with its whole history, for text that reaches no prompt."""
        return StoredLine(self._store, self._catalogue, self.name, self._view, withhold=self.withheld, whole=True)

    @property
    def catalogue(self) -> Catalogue:
        return self.history.catalogue

    @property
    def has_gaps(self) -> bool:
        """Whether some stretch of the line's history has been forgotten, and so is left out."""
        return any(forgot.kind is None or forgot.from_t <= forgot.to_t for forgot in self.past.forgettings)

    @cached_property
    def status(self) -> LineStatus | None:
        """The present state, or None for a line that has never run."""
        if not self.run:
            return None
        active = tuple(filter(self.past.is_active, self.past.alarm_records))
        if view := self._view:
            return LineStatus(
                True, view.state, view.locked_out, active, view.amps, view.speed_mps, view.parcels_per_min
            )
        states = self.past.states(self.run)
        run_start_t = states[0].t if states else inf
        locked_out = False
        for command in self.past.commands:
            if command.name in ("lock_out", "unlock") and command.t >= run_start_t:
                locked_out = command.name == "lock_out"
        state = states[-1].state if states else None
        return LineStatus(False, state, locked_out, active, self._latest("current"), self._latest("speed"))

    @property
    def incident(self) -> IncidentRecord | None:
        """The line's latest incident, unless it is forgotten or withheld."""
        records = self.past.records
        return records[-1] if records and records[-1].number == self.past.stored.last_incident else None

    @cached_property
    def verdict(self) -> Verdict | None:
        """The last verdict on the latest incident that found something wrong."""
        number = self.past.stored.last_incident
        if self.withheld or not number:
            return None
        rows = self._store.history.verdicts(self.name, incident=number, limit=MAX_VERDICTS)
        verdicts = [row.verdict for row in rows if self.past.remembers(row.verdict.t)]
        if not verdicts:
            return None
        verdict = next((verdict for verdict in reversed(verdicts) if verdict.opinion.cause), verdicts[-1])
        if any(verdict.t <= forgot.t for forgot in self.past.forgettings):  # its words may quote what was in memory
            return replace(verdict, text=LEFT_OUT, opinion=replace(verdict.opinion, text=LEFT_OUT))
        return verdict

    @property
    def advisories(self) -> list[Advisory]:
        """The advisories that no later one has replaced, newest first."""
        return [advisory for advisory in self.past.advisories if advisory.status is not Status.SUPERSEDED]

    def advisory_on(self, incident: IncidentRecord) -> Advisory | None:
        return next((advisory for advisory in self.advisories if advisory.incident == incident.number), None)

    def _latest(self, signal: SignalName) -> float | None:
        _, values = self.past.samples(signal, TimeSpan(self.now_t - RECENT_S, inf))
        return values[-1] if values else None
