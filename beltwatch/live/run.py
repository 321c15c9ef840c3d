"""One run of a live line: its conveyor, with all that it reports and is told going to the store and the agent."""

from collections.abc import Mapping
from typing import Any

from agent.episodes import Found
from beltwatch.access import Actor, Role
from beltwatch.journal import LineJournal
from beltwatch.live.advisor import Advisor
from beltwatch.signals import SignalWindow
from beltwatch.store import Store
from beltwatch.store.history import CommandRecord
from beltwatch.store.lines import RunKey
from beltwatch.store.tables import now
from sim.commands import Acknowledge, Command, Refused, command_to_json
from sim.conveyor import Conveyor
from sim.events import Event
from sim.scenario import Scenario


class Run:
    """For the line's own thread alone."""

    def __init__(self, store: Store, key: RunKey, scenario: Scenario, seed: int, t: float, advisor: Advisor) -> None:
        self.key = key
        self.conveyor = Conveyor(scenario, seed, key.line, t)
        self.journal = LineJournal(store, key)
        self.window = SignalWindow()
        self._advisor = advisor

    @property
    def t(self) -> float:
        return self.conveyor.now_s

    def advance(self, until_s: float) -> list[Event]:
        events = self.conveyor.advance(until_s)
        if events:
            self.window.add(events)
            self.journal.add_events(events)
            self._advisor.hear(events)
        return events

    def apply(self, actor: Actor, role: Role, command: Command) -> str:
        """Raises `Refused`. Either way the command is on record."""
        body = command_to_json(command)
        name, waiting = body.pop("do"), [alarm for alarm in self.conveyor.view().alarms if alarm.unacknowledged]
        try:
            receipt = self.conveyor.apply(command)
        except Refused as refusal:
            self.record(actor, role, name, body, str(refusal), refused=True)
            raise
        self.record(actor, role, name, body, receipt.message)
        for alarm in waiting:
            if isinstance(command, Acknowledge) and command.alarm in (None, alarm.key):
                self.journal.acknowledged(alarm.code, alarm.source, actor.name or role, self.t)
        for fault in receipt.fixed:
            self._advisor.repaired(Found(fault.kind.value, fault.where))
        return receipt.message

    def record(
        self, actor: Actor, role: Role, name: str, body: Mapping[str, Any], outcome: str, *, refused: bool = False
    ) -> None:
        command = CommandRecord(self.t, now(), actor.name or role, role, name, dict(body), refused, outcome)
        self.journal.add_command(command)
