"""Writing a run to the store. What cannot be written yet waits, in order, and is never written twice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from agent.advisories import Advice, advise
from agent.agent import Agent, Step, Turn
from agent.ledger import Call
from agent.memory.settings import MemorySettings
from beltwatch.store import Store
from beltwatch.store.history import CommandRecord
from beltwatch.store.lines import RunKey
from beltwatch.store.signals import Signals, SignalWindow
from sim.events import Alarm, Event


class Outbox:
    """Writes for one thread, made in one transaction."""

    def __init__(self, store: Store, key: RunKey) -> None:
        self.store, self.key = store, key
        self._writes: list[Callable[[], object]] = []

    def flush(self) -> None:
        if self._writes:
            with self.store.database.write():
                for write in self._writes:
                    write()
            self._writes = []


class LineJournal(Outbox):
    """The conveyor's side of a run: events, alarms and commands."""

    def __init__(self, store: Store, key: RunKey) -> None:
        super().__init__(store, key)
        self._events: list[Event] = []

    def add_events(self, events: Sequence[Event]) -> None:
        self._events += events
        self._writes += [partial(self.store.alarms.add, self.key, each) for each in events if isinstance(each, Alarm)]

    def add_command(self, command: CommandRecord) -> None:
        self._writes.append(partial(self.store.history.add_command, self.key, command))
        self._writes.append(partial(self.store.lines.advance, self.key.line, command.t))

    def acknowledged(self, code: str, source: str, by: str, t: float) -> None:
        self._writes.append(partial(self.store.alarms.acknowledge, self.key, code, source, by, t))

    def afterwards(self, write: Callable[[], object]) -> None:
        """A write that reads the run, and so must follow all that has been added."""
        self._queue_events()
        self._writes.append(write)

    def flush(self) -> None:
        self._queue_events()
        super().flush()

    def _queue_events(self) -> None:
        if events := self._events:
            self._writes.append(partial(self.store.history.add_events, self.key, events))
            self._writes.append(partial(self.store.lines.advance, self.key.line, max(each.t for each in events)))
            self._events = []


@dataclass(frozen=True, slots=True)
class _Offer:
    turn: Turn
    advice: Advice
    signals: Signals
    call: int


class AgentJournal(Outbox):
    """The agent's side of a run: verdicts, calls, advisories and memory."""

    def __init__(self, store: Store, key: RunKey, agent: Agent) -> None:
        super().__init__(store, key)
        self._agent = agent
        self._window = SignalWindow()
        self._offer: _Offer | None = None  # the open incident's latest
        self._decoy: Callable[[Turn], Advice | None] | None = None
        self._planted = False

    def watching(self, events: Iterable[Event]) -> Iterator[Event]:
        """Pass events on to the agent, so that an advisory's chart ends where the agent had got to."""
        for event in events:
            self._window.add((event,))
            yield event

    def add_step(self, step: Step) -> None:
        if isinstance(step, Turn):
            advice = advise(step.verdict, step.context)
            signals = self._window.signals() if advice else Signals()
            self._writes.append(partial(self._write_turn, step, self._agent.settings, advice, signals))
            counters = self._agent.incidents.last_observation, self._agent.incidents.last_incident
            self._writes.append(partial(self.store.lines.count_to, self.key.line, *counters))
        else:
            self.add_calls(step.t, step.calls)
            self._writes.append(partial(self._end_incident, step.incident.id))

    def plant(self, decoy: Callable[[Turn], Advice | None] | None) -> None:
        """Open the decoy's advice in place of the agent's, now or as soon as it has any. None calls that off."""
        self._decoy = decoy
        self.offer_again()

    def offer_again(self) -> None:
        """The agent's own advice comes back once a planted advisory is out of its way."""
        self._writes.append(self._write_offer)

    def add_calls(self, t: float, calls: Iterable[Call]) -> None:
        self._writes += [partial(self.store.ledger.add, self.key, t, call) for call in calls]

    def flush(self) -> None:
        self._agent.memory.cache.save()  # first, so that no incident is on record as closed without its episode
        self._planted = False
        super().flush()
        if self._planted:  # only now: a write that failed is made again
            self._decoy = None

    def _write_turn(self, turn: Turn, settings: MemorySettings, advice: Advice | None, signals: Signals) -> None:
        verdict = turn.verdict
        call_ids = [self.store.ledger.add(self.key, verdict.t, call, settings) for call in turn.calls]
        call = next(row for row, each in zip(call_ids, turn.calls, strict=True) if each is turn.answered_by)
        self.store.history.add_verdict(self.key, verdict, turn.observations, call)
        self.store.lines.set_open_incident(self.key.line, verdict.incident)
        if advice:
            self._offer = _Offer(turn, advice, signals, call)
            self._write_offer()

    def _write_offer(self) -> None:
        if offer := self._offer:
            verdict, wrong = offer.turn.verdict, self._decoy(offer.turn) if self._decoy and not self._planted else None
            advice, self._planted = wrong or offer.advice, self._planted or wrong is not None
            self.store.advisories.offer(
                self.key, verdict.t, verdict.incident, advice, offer.signals, offer.call, planted=wrong is not None
            )

    def _end_incident(self, incident: int) -> None:
        self._offer = None
        self.store.lines.set_open_incident(self.key.line, 0)
        self.store.advisories.end_incident(self.key.line, incident)
