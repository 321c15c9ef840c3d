"""The simulated operator of a headless run. It times everything from the alarms, and never sees a fault."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import Protocol

from sim import commands
from sim.conveyor import Conveyor
from sim.events import HALTS, Alarm, AlarmCode, Event, RunState, State
from sim.scenario import OperatorPlan
from sim.views import FaultRecord, Receipt

FLOW_STOPPERS = frozenset({AlarmCode.EYE_BLOCKED, AlarmCode.PARCEL_OVERDUE, AlarmCode.UNDERSPEED})
UPSET_GAP_S = 180.0  # an alarm that returns within this time belongs to the same upset
RETRIES_WITHIN_S = 900.0  # a stop this long after the last try is a new one, with its own retries
LONGEST_WAIT_S = 1_200.0  # a belt that has waited for longer than this is looked into
LOCK_OUT_S = 30.0
GLANCE_S = 5.0

Waits = Iterator[float]  # a piece of work, as the line times at which it goes on


class Adviser(Protocol):
    """Tells the simulated operator which field checks to make, and hears what each repair found."""

    def next_check(self) -> str | None:
        """The check to begin now, if any. It is asked whenever the operator is free."""

    def repaired(self, fixed: tuple[FaultRecord, ...]) -> None:
        """Hear what a repair found. This comes after all earlier events, and before any later one."""


class Operator:
    """Acknowledges alarms, stops the line when they last, calls maintenance, and restarts."""

    def __init__(self, conveyor: Conveyor, plan: OperatorPlan, adviser: Adviser | None) -> None:
        self._conveyor = conveyor
        self._plan = plan
        self._adviser = adviser
        self._active: set[tuple[str, str]] = set()
        self._quiet_since_s = -inf
        self._estop_s = self._acknowledge_s = inf
        self._retried_s = self._check_done_s = -inf
        self._retries = 0
        self._is_tripped = False
        self._work = self._shift()
        self._wake_s = conveyor.now_s if plan.present else inf

    @property
    def next_s(self) -> float:
        """The line time at which to call `act` again."""
        return min(self._wake_s, self._acknowledge_s)

    def see(self, events: Iterable[Event]) -> None:
        if self._plan.present:
            for event in events:
                if type(event) is Alarm:
                    self._see_alarm(event)
                elif type(event) is State:
                    self._is_tripped = event.state is RunState.TRIPPED

    def act(self) -> None:
        now_s = self._conveyor.now_s
        if now_s >= self._acknowledge_s:
            self._acknowledge_s = inf
            self._try(commands.Acknowledge())
        if now_s >= self._wake_s:
            self._wake_s = next(self._work)

    def _see_alarm(self, alarm: Alarm) -> None:
        if not alarm.active:
            self._active.discard((alarm.code, alarm.source))
            self._quiet_since_s = alarm.t
            return
        if not self._active and alarm.t - self._quiet_since_s > UPSET_GAP_S:
            self._estop_s = inf
        self._active.add((alarm.code, alarm.source))
        self._acknowledge_s = min(self._acknowledge_s, alarm.t + self._plan.acknowledge_after_s)
        if alarm.code not in HALTS:
            waits_s = self._plan.estop_after_s if alarm.code in FLOW_STOPPERS else self._plan.patience_s
            self._estop_s = min(self._estop_s, alarm.t + waits_s)

    def _shift(self) -> Waits:
        while True:
            now_s = self._conveyor.now_s
            if self._is_halted:
                yield from self._recover()
            elif self._has_had_enough():
                self._try(commands.PressEStop() if self._plan.stops_with == "estop" else commands.Stop())
                yield from self._have_repaired()
            elif check := self._wanted_check():
                yield from self._check_running_line(check)
            else:
                yield min(now_s + GLANCE_S, self._estop_s if self._estop_s > now_s else inf)

    @property
    def _is_halted(self) -> bool:
        return self._is_tripped or self._is_active(HALTS)

    def _has_had_enough(self) -> bool:
        """Whether to stop the line and call maintenance. The alarms of a belt that is only waiting are ignored."""
        if (waited_s := self._conveyor.waited_s) is not None:
            return waited_s > LONGEST_WAIT_S
        return bool(self._active) and self._conveyor.now_s >= self._estop_s

    def _recover(self) -> Waits:
        """Reset and restart a line that has tripped or been stopped. When the retries are used up, call maintenance."""
        if self._conveyor.now_s - self._retried_s > RETRIES_WITHIN_S:
            self._retries = 0
        while self._retries < self._plan.retries:
            if not self._is_active(HALTS):
                self._estop_s = inf  # the PLC has stopped the belt on these alarms, so nobody else needs to
            yield self._after(self._plan.retry_after_s)
            self._retries, self._retried_s = self._retries + 1, self._conveyor.now_s
            yield from self._restart()
            if not self._is_halted:
                return
        yield from self._have_repaired()

    def _have_repaired(self) -> Waits:
        yield self._after(LOCK_OUT_S)
        self._try(commands.LockOut())
        if self._check_done_s > self._conveyor.now_s:
            yield self._check_done_s
        while check := self._wanted_check():
            self._begin(check)
            yield self._check_done_s
        yield self._after(self._plan.repair_s)
        receipt = self._try(commands.Repair())
        if receipt and self._adviser:
            self._adviser.repaired(receipt.fixed)
        self._try(commands.Unlock())
        yield from self._restart()
        self._retried_s = -inf
        self._estop_s = self._after(self._plan.patience_s) if self._active else inf

    def _restart(self) -> Waits:
        self._try(commands.ResetEStop())
        yield self._after(GLANCE_S)
        while self._conveyor.is_cooling and not self._is_active({AlarmCode.ESTOP}):
            self._try(commands.ResetEStop())
            yield self._after(GLANCE_S)
        self._try(commands.Start())
        yield self._after(2 * GLANCE_S)

    def _check_running_line(self, check: str) -> Waits:
        needs = self._conveyor.checks[check]
        if not needs.needs_stop:
            self._begin(check)
            return
        was_running = self._conveyor.may_move
        self._try(commands.Stop())
        self._try(commands.LockOut())
        self._begin(check)
        yield self._check_done_s
        self._try(commands.Unlock())
        if was_running:
            self._try(commands.Start())
        # Time spent stopped is no sign that the upset has passed, nor that it goes on.
        self._quiet_since_s = self._conveyor.now_s
        yield self._after(4 * GLANCE_S)

    def _wanted_check(self) -> str | None:
        return self._adviser.next_check() if self._adviser and self._conveyor.now_s >= self._check_done_s else None

    def _begin(self, check: str) -> None:
        self._try(commands.RunCheck(check))
        self._check_done_s = self._after(self._conveyor.checks[check].duration_s)

    def _is_active(self, codes: Iterable[str]) -> bool:
        return any(code in codes for code, _ in self._active)

    def _after(self, seconds: float) -> float:
        return self._conveyor.now_s + seconds

    def _try(self, command: commands.Command) -> Receipt | None:
        try:
            return self._conveyor.apply(command)
        except commands.Refused:
            return None
