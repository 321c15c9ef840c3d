"""All that happened in a finished drill, read from the store and laid beside the truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from agent.catalogue import Catalogue
from agent.verdicts import Verdict
from beltwatch.access.roles import Role
from beltwatch.store import Store
from beltwatch.store.history import CommandRecord
from beltwatch.store.lines import RunKey
from beltwatch.store.records import Advisory, AuditEntry
from beltwatch.training.conduct import WORK
from beltwatch.training.drill import Drill
from sim.events import Alarm, Check, RunState, State
from sim.views import FaultRecord

SAME_MOMENT_S = 0.002  # the simulator rounds its times to the millisecond


@dataclass(frozen=True, slots=True)
class DrillRecord:
    catalogue: Catalogue
    key: RunKey
    drill: Drill
    end_t: float
    faults: tuple[FaultRecord, ...]  # those that struck
    alarms: tuple[Alarm, ...]
    states: tuple[State, ...]
    checks: tuple[Check, ...]
    commands: tuple[CommandRecord, ...]
    verdicts: tuple[Verdict, ...]
    advisories: tuple[Advisory, ...]
    decisions: tuple[AuditEntry, ...]
    ended_early: bool  # before its first fault had struck

    @classmethod
    def read(
        cls, store: Store, catalogue: Catalogue, key: RunKey, drill: Drill, end_t: float, truth: Sequence[FaultRecord]
    ) -> Self:
        line, run = key.line, key.run
        events = store.history.events(line, run, (Alarm.kind, State.kind, Check.kind))
        advisories = [each for each in store.advisories.search(line) if each.run >= drill.first_run]
        standing = [each for each in reversed(advisories) if not each.abandoned]
        trails = [store.audit.entries(line, each.id) for each in standing if each.decided_by]
        return cls(
            catalogue,
            key,
            drill,
            end_t,
            faults=tuple(each for each in truth if each.start_s <= end_t),
            alarms=tuple(each for each in events if isinstance(each, Alarm) and each.active),
            states=tuple(each for each in events if isinstance(each, State)),
            checks=tuple(each for each in events if isinstance(each, Check)),
            commands=tuple(store.history.commands(line, run)),
            verdicts=tuple(each.verdict for each in store.history.verdicts(line, run)),
            advisories=tuple(standing),
            decisions=tuple([each for each in trail if each.role == Role.REVIEWER][-1] for trail in trails),
            ended_early=bool(truth) and all(each.start_s > end_t for each in truth),
        )

    @property
    def kinds(self) -> list[str]:
        return list(dict.fromkeys(each.kind for each in self.faults))

    @property
    def work(self) -> list[CommandRecord]:
        return [each for each in self.commands if each.name in WORK]

    @property
    def demonstrator(self) -> str:
        """A trainer who did any of the work."""
        return next((each.actor for each in self.work if each.role == Role.TRAINER), "")

    @property
    def stops(self) -> list[tuple[float, float]]:
        """Each stretch in which the belt was not running."""
        changes = [*((each.t, each.state) for each in self.states), (self.end_t, RunState.RUNNING)]
        spans: list[tuple[float, float]] = []
        for (start, state), (end, _) in pairwise(changes):
            if state is not RunState.RUNNING:
                spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
        return spans

    @property
    def restored(self) -> bool:
        running = bool(self.states) and self.states[-1].state is RunState.RUNNING
        return running and not self.ended_early and all(each.end_s is not None for each in self.faults)

    def is_right(self, cause: str | None, t: float) -> bool:
        struck = [each.kind for each in self.faults if each.start_s <= t]
        return cause in struck if cause else not (self.faults or self.ended_early)

    def fixed_something(self, repair: CommandRecord) -> bool:
        if repair.name != "repair" or repair.refused:
            return False
        ends = (each.end_s for each in self.faults if each.kind == repair.body.get("kind"))
        return any(end_s is not None and abs(end_s - repair.t) < SAME_MOMENT_S for end_s in ends)
