"""One run of a live line: its conveyor, with all that it reports and is told going to the store and the agent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent.memory.episodes import Found
from beltwatch.access.roles import Actor, Role
from beltwatch.live.agent_worker import AgentWorker
from beltwatch.live.journal import LineJournal
from beltwatch.live.line_agent import LineAgent
from beltwatch.store.history import CommandRecord
from beltwatch.store.holds import Hold
from beltwatch.store.signals import CurrentTrend, Signals, SignalWindow
from beltwatch.store.tables import now
from beltwatch.store.writer import LineWriter
from sim.commands import (
    COMMANDS,
    Acknowledge,
    Command,
    LockOut,
    Refused,
    RunCheck,
    Start,
    Unsafe,
    command_from_json,
    command_to_json,
)
from sim.conveyor import Conveyor
from sim.events import Check, Event
from sim.scenario import Scenario
from sim.views import Receipt

CHECK_SHOWN_S = 1_200


@dataclass(frozen=True, slots=True)
class Origin:
    """With the commands that people give, this settles every event."""

    scenario: Scenario
    seed: int
    t: float


class Run:
    """For the line's own thread alone."""

    def __init__(self, hold: Hold, number: int, origin: Origin, worker: AgentWorker) -> None:
        self.number, self.origin, self.skipped_to_t = number, origin, 0.0
        self.conveyor = Conveyor(origin.scenario, origin.seed, hold.line, origin.t)
        self.journal = LineJournal(hold, number)
        self.commands: list[CommandRecord] = []
        self.done_in_stop: frozenset[str] = frozenset()
        self.trend, self._window = CurrentTrend(), SignalWindow()
        self.notice: str | None = None  # why the run began stopped, until the belt is started
        self._worker = worker
        self._last_check: Check | None = None

    @property
    def t(self) -> float:
        return self.conveyor.now_s

    @property
    def signals(self) -> Signals:
        return self._window.signals()

    def check_result(self, incident_start_t: float | None) -> Check | None:
        """Return the latest field check's result, unless it is old or came before the open incident."""
        since_t = max(self.t - CHECK_SHOWN_S, incident_start_t or 0.0)
        return self._last_check if self._last_check and self._last_check.t >= since_t else None

    def advance(self, until_s: float) -> list[Event]:
        if events := self._advance(until_s):
            self._worker.put(events)
        return events

    def apply(self, actor: Actor, role: Role, command: Command, vet: Callable[[Role, Command], None]) -> str:
        """Raises `Refused`, as `vet` may. Either way the command is on record."""
        body = command_to_json(command)
        name = body.pop("do")
        try:
            vet(role, command)
            receipt = self._apply(actor.name or role, command)
        except Refused as refusal:
            self.record(actor, role, name, body, refusal)
            raise
        self.record(actor, role, name, body, receipt.message)
        for fault in receipt.fixed:
            self._worker.put(partial(LineAgent.repaired, t=self.t, found=Found(fault.kind, fault.where)))
        return receipt.message

    def record(self, actor: Actor, role: Role, name: str, body: Mapping[str, Any], outcome: str | Refused) -> None:
        refused, unsafe = isinstance(outcome, Refused), isinstance(outcome, Unsafe)
        self._keep(
            CommandRecord(self.t, now(), actor.name or role, role, name, dict(body), refused, str(outcome), unsafe)
        )

    def replay(self, commands: Sequence[CommandRecord], until_t: float) -> list[Event]:
        """Repeat another run's commands from before `until_t`, in their givers' names. The agent is not told."""
        events: list[Event] = []
        for given in commands:
            if given.t < until_t:
                events += self._advance(given.t)
                if given.name in COMMANDS and not given.refused:
                    self._apply(given.actor, command_from_json({"do": given.name, **given.body}))
                self._keep(given)
        return events + self._advance(until_t)

    def _advance(self, until_s: float) -> list[Event]:
        events = self.conveyor.advance(until_s)
        if events:
            self._window.add(events)
            self.trend.add(events)
            self.journal.add_events(events)
        for event in events:
            if isinstance(event, Check):
                self._last_check = event
        return events

    def _apply(self, by: str, command: Command) -> Receipt:
        waiting = [alarm for alarm in self.conveyor.view().alarms if alarm.unacknowledged]
        receipt = self.conveyor.apply(command)
        if isinstance(command, Start):
            if "repair" in self.done_in_stop:  # what the check found is gone
                self._last_check = None
            self.done_in_stop, self.notice = frozenset(), None
        elif receipt.fixed or isinstance(command, LockOut | RunCheck):
            self.done_in_stop |= {command_to_json(command)["do"]}
        for alarm in waiting:
            if isinstance(command, Acknowledge) and command.alarm in (None, alarm.key):
                self.journal.add(partial(LineWriter.acknowledge, run=self.number, alarm=alarm, by=by, t=self.t))
        return receipt

    def _keep(self, command: CommandRecord) -> None:
        self.commands.append(command)
        self.journal.add(lambda writer: writer.add_command(self.number, command))
