"""Writing a run to the store. What cannot be written yet waits, in order, and is never written twice."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from agent.agent import Step, Turn
from agent.ledger import Call
from agent.memory.settings import MemorySettings
from agent.reasoners.advisories import Advice, advise
from beltwatch.errors import StoreError, Unstorable
from beltwatch.live.memory_sync import MemorySync
from beltwatch.store.holds import Hold
from beltwatch.store.signals import Signals, SignalWindow
from beltwatch.store.writer import LineWriter, body_of
from sim.events import Event

Write = Callable[[LineWriter], object]
Decoy = Callable[[Turn], Advice | None]

log = logging.getLogger(__name__)


class Outbox:
    """One thread's writes to one run, made in one transaction."""

    def __init__(self, hold: Hold, run: int) -> None:
        self.hold, self.run = hold, run
        self.lost: str | None = None  # tells people of a write that can never be made
        self._writes: list[Write] = []

    def add(self, write: Write) -> None:
        self._writes.append(write)

    def flush(self) -> None:
        """While the store fails, everything waits. A write that can never be made is left out."""
        while self._writes:
            failing: Write | None = None
            try:
                with self.hold.write() as writer:
                    self._begin(writer)
                    for failing in self._writes:
                        failing(writer)
                self._writes = []
            except Exception as error:
                if isinstance(error, StoreError) and not isinstance(error, Unstorable):
                    raise
                if failing is None:
                    raise StoreError(f"The memory of {self.hold.line} could not be stored: {error!r}.") from error
                log.exception("A write to %s failed", self.hold.line)
                self.lost = f"One record of this run could not be stored ({type(error).__name__}). The rest is kept."
                self._writes.remove(failing)
            else:
                self._committed()

    def _begin(self, writer: LineWriter) -> None:
        """Comes first in each transaction."""

    def _committed(self) -> None:
        """Comes after one that held."""


class LineJournal(Outbox):
    """The conveyor's side of a run: events, alarms and commands."""

    _batch: tuple[list[Event], list[str]] | None = None  # events that come one after another go in together

    def add_events(self, events: Sequence[Event]) -> None:
        if self._batch is None or not self._writes:
            batch, bodies = list[Event](), list[str]()
            self.add(lambda writer: writer.add_events(self.run, batch, bodies))
            self._batch = batch, bodies
        self._batch[0].extend(events)
        self._batch[1].extend(map(body_of, events))

    def add(self, write: Write) -> None:
        self._batch = None
        super().add(write)


@dataclass(frozen=True, slots=True)
class _Offer:
    turn: Turn
    advice: Advice
    signals: Signals
    call: int


class AgentJournal(Outbox):
    """The agent's side of a run: verdicts, calls and advisories, each stored together with its memory."""

    def __init__(self, sync: MemorySync, run: int) -> None:
        super().__init__(sync.hold, run)
        self._sync = sync
        self._window = SignalWindow()
        self._offer: _Offer | None = None  # the open incident's latest
        self._decoy: Decoy | None = None
        self._planted = False

    def watching(self, events: Iterable[Event]) -> Iterator[Event]:
        """Pass events on to the agent, so that an advisory's chart ends where the agent had got to."""
        for event in events:
            self._window.add((event,))
            yield event

    def add_step(self, step: Step) -> None:
        agent = self._sync.agent
        if isinstance(step, Turn):
            advice, incidents = advise(step.verdict, step.context), agent.tracker.numbering
            counters = {"last_observation": incidents.last_observation, "last_incident": incidents.last_incident}
            self.add(lambda writer: writer.set_line(**counters))
            signals = self._window.signals() if advice else Signals()
            self.add(partial(self._write_turn, step, agent.settings, advice, signals))
        else:
            self.add_calls(step.t, step.calls)
            self.add(partial(self._end_incident, step.incident.id))

    def add_calls(self, t: float, calls: Sequence[Call]) -> None:
        self.add(lambda writer: [writer.add_call(self.run, t, call, self._sync.agent.settings) for call in calls])

    def plant(self, decoy: Decoy | None) -> None:
        """Open the decoy's advice in place of the agent's, now or as soon as it has any. None calls that off."""
        self._decoy = decoy
        self.offer_again()

    def offer_again(self) -> None:
        """The agent's own advice comes back once a planted advisory is out of its way."""
        self.add(self._write_offer)

    def flush(self) -> None:
        if self._sync.has_unsaved and not self._writes:
            self.add(lambda _: None)
        super().flush()

    def _begin(self, writer: LineWriter) -> None:
        self._planted = False
        self._sync.save(writer)

    def _committed(self) -> None:
        self._sync.mark_saved()
        if self._planted:  # only now: a write that failed is made again
            self._decoy = None

    def _write_turn(
        self, turn: Turn, settings: MemorySettings, advice: Advice | None, signals: Signals, writer: LineWriter
    ) -> None:
        call_ids = [writer.add_call(self.run, turn.verdict.t, call, settings) for call in turn.calls]
        call = next(row for row, each in zip(call_ids, turn.calls, strict=True) if each is turn.answered_by)
        writer.add_verdict(self.run, turn.verdict, turn.observations, call)
        if advice:
            self._offer = _Offer(turn, advice, signals, call)
            self._write_offer(writer)

    def _write_offer(self, writer: LineWriter) -> None:
        if offer := self._offer:
            verdict, wrong = offer.turn.verdict, self._decoy(offer.turn) if self._decoy and not self._planted else None
            advice, self._planted = wrong or offer.advice, self._planted or wrong is not None
            writer.offer(self.run, verdict.t, verdict.incident, advice, offer.signals, offer.call, wrong is not None)

    def _end_incident(self, incident: int, writer: LineWriter) -> None:
        self._offer = None
        writer.end_incident(incident)
