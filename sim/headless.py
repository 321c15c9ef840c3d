"""A whole run with no one watching: the conveyor and its simulated operator."""

from collections.abc import Iterator
from itertools import chain

from sim.conveyor import Conveyor
from sim.events import Event
from sim.operator import Adviser, Operator
from sim.scenario import Scenario
from sim.views import FaultRecord

MAX_STEP_S = 60.0


class HeadlessRun:
    """Iterate it once. The line moves only as events are taken, so a run of any length needs little memory."""

    def __init__(self, conveyor: Conveyor, scenario: Scenario, adviser: Adviser | None) -> None:
        self._conveyor = conveyor
        self._operator = Operator(conveyor, scenario.operator, adviser)
        self._end_s = conveyor.now_s + scenario.duration_s

    def __iter__(self) -> Iterator[Event]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[Event]]:
        """The same events, a few seconds' worth at a time. The operator acts between batches."""
        conveyor, operator = self._conveyor, self._operator
        while conveyor.now_s < self._end_s:
            operator.act()
            events = conveyor.advance(min(operator.next_s, conveyor.now_s + MAX_STEP_S, self._end_s))
            operator.see(events)
            yield events

    def truth(self) -> tuple[FaultRecord, ...]:
        """The faults that have struck so far."""
        return tuple(fault for fault in self._conveyor.truth() if fault.start_s <= self._conveyor.now_s)


def simulate(
    scenario: Scenario, seed: int, line: str = "line-1", start_s: float = 0.0, adviser: Adviser | None = None
) -> HeadlessRun:
    """Without an `adviser`, the operator runs no field checks."""
    return HeadlessRun(Conveyor(scenario, seed, line, start_s), scenario, adviser)
