"""Writing a run to the store. What cannot be written yet waits, in order, and is never written twice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from agent.advisories import Advice, advise
from agent.agent import Agent, Step, Turn
from agent.ledger import Call
from agent.memory.settings import MemorySettings
from beltwatch.signals import Signals, SignalWindow
from beltwatch.store import Store
from beltwatch.store.history import CommandRecord
from beltwatch.store.lines import RunKey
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

    def flush(self) -> None:
        if events := self._events:
            self._writes.append(partial(self.store.history.add_events, self.key, events))
            self._writes.append(partial(self.store.lines.advance, self.key.line, max(each.t for each in events)))
            self._events = []
        super().flush()


class AgentJournal(Outbox):
    """The agent's side of a run: verdicts, calls, advisories and memory."""

    def __init__(self, store: Store, key: RunKey, agent: Agent) -> None:
        super().__init__(store, key)
        self._agent = agent
        self._window = SignalWindow()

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
            self._writes.append(partial(self.store.advisories.end_incident, self.key.line, step.incident.id))

    def add_calls(self, t: float, calls: Iterable[Call]) -> None:
        self._writes += [partial(self.store.ledger.add, self.key, t, call) for call in calls]

    def flush(self) -> None:
        super().flush()
        self._agent.memory.shelf.save()

    def _write_turn(self, turn: Turn, settings: MemorySettings, advice: Advice | None, signals: Signals) -> None:
        verdict = turn.verdict
        call_ids = [self.store.ledger.add(self.key, verdict.t, call, settings) for call in turn.calls]
        call = next(row for row, each in zip(call_ids, turn.calls, strict=True) if each is turn.answered_by)
        self.store.history.add_verdict(self.key, verdict, turn.observations, call)
        if advice:
            self.store.advisories.offer(self.key, verdict.t, verdict.incident, advice, signals, call)
