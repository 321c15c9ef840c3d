"""The conveyor as the rest of Beltwatch meets it: advance it, command it, look at it."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import isfinite
from typing import Any

from sim import commands
from sim.alarms import AlarmPoint
from sim.checks import Inspector, inspect
from sim.commands import Command, Refused, Unsafe
from sim.events import Check, Event, FieldCheck, tagged
from sim.faults import Fault
from sim.machine import Machine
from sim.scenario import MAX_FAULTS, MAX_FAULTS_AT_ONCE, FaultPlan, Scenario, check_names
from sim.sizing import size
from sim.timeline import Timeline
from sim.views import AlarmState, FaultRecord, LineView, Receipt, Wait

MAX_SHELVE_S = 8 * 3600


class Conveyor:
    """One run of one line, which begins running, loaded and warm at line time `start_s`.

    It plays the scenario's faults and actions, but not its operator. The same scenario, seed and commands give the
    same events, however `advance` is sliced.
    """

    def __init__(self, scenario: Scenario, seed: int, line: str = "line-1", start_s: float = 0.0) -> None:
        self._sizing = sizing = size(scenario.line, line, start_s)
        self.nameplate = sizing.nameplate
        self.now_s, self._site, self.checks = start_s, scenario.site, scenario.site.field_checks
        noise = scenario.line.noise
        self._timeline = Timeline(sizing.nameplate, seed)
        self._machine = Machine(sizing, self._timeline, scenario.site)
        self._controller = self._machine.controller
        self._faults: list[Fault] = []
        self._due = defaultdict[tuple[float, str], list[Fault]](list)  # by when they strike, and their plan
        self._check: str | None = None
        self._check_done_t = 0.0
        self._inspectors = {name: Inspector(self._timeline.generator(name), noise) for name in self.checks}
        for start_t, plan in sorted(scenario.strikes(), key=lambda strike: strike[0]):
            self._schedule(plan, start_t)
        for action in scenario.actions:
            self._timeline.last_at(action.at_s, partial(self._play, action.command))
        self._timeline.run_to(0.0)

    def advance(self, until_s: float) -> list[Event]:
        """Run to this line time, and hand over every event since the last call, those that commands caused too."""
        if not isfinite(until_s):
            raise ValueError(f"Cannot advance to {until_s}.")
        self.now_s = max(self.now_s, until_s)
        self._timeline.run_to(self._timeline.run_time(self.now_s))
        self._machine.belt.run_to(self._timeline.t)
        return self._timeline.hand_over()

    def apply(self, command: Command) -> Receipt:
        """Carry out a command now. Raises Refused, or its subclass Unsafe, having changed nothing."""
        try:
            check_names(command, self._site)
        except ValueError as error:
            action = "inject" if isinstance(command, commands.Inject) else "do that"
            raise Refused(f"Cannot {action}: {error}") from None
        t = self._timeline.t
        self._machine.belt.run_to(t)
        outcome = HANDLERS[type(command)](self, command, t)
        if not self._machine.motor.energised and self._machine.belt.travel.rate:
            self._machine.follow_motor(t)
        return outcome if isinstance(outcome, Receipt) else Receipt(outcome)

    def view(self) -> LineView:
        t, machine, belt, controller = self._timeline.t, self._machine, self._machine.belt, self._controller
        return LineView(
            t=self.now_s,
            nameplate=self.nameplate,
            state=controller.state,
            amps=machine.amps if machine.motor.energised else 0.0,
            speed_mps=belt.travel.rate,
            belt_m=belt.travel.at(t),
            thermal=machine.motor.thermal,
            parcels=belt.view(t),
            eyes={eye.place: bool(eye.blocked) for eye in machine.eyes},
            estop_latched=controller.latched,
            locked_out=controller.locked_out,
            alarms=controller.panel.view(t, controller.locked_out),
            check=self._check,
            check_done_t=self._timeline.line_time(self._check_done_t) if self._check else None,
            parcels_in=belt.parcels_in,
            parcels_out=belt.parcels_out,
            parcels_removed=belt.parcels_removed,
            parcels_per_min=belt.parcels_per_min(t),
            availability=controller.available.at(t) / t if t else 1.0,
            refusals=controller.refusals,
            wait=Wait.HELD if controller.is_interlocked else controller.wait,
            setpoint_mps=machine.setpoint_mps,
        )

    @property
    def may_move(self) -> bool:
        """Whether the belt is moving, or is waiting and may start by itself."""
        return self._controller.may_move

    @property
    def is_cooling(self) -> bool:
        """Whether the thermal relay has tripped, and has not yet been reset."""
        return self._controller.overheated

    @property
    def waited_s(self) -> float | None:
        """How long the belt has been asleep, held or otherwise waiting; None if it is not."""
        return self._timeline.t - self._controller.wait_began_t if self._controller.wait else None

    def truth(self) -> tuple[FaultRecord, ...]:
        """Every fault of this run: past, present and scheduled. One removed before it began is left out."""
        kept = (fault for fault in self._faults if fault.end_t is None or fault.end_t >= fault.start_t)
        return tuple(map(self._record, kept))

    @property
    def is_overrun(self) -> bool:
        """Whether more faults are on the line at once than can be simulated in good time."""
        return len(self._machine.faults) > MAX_FAULTS_AT_ONCE

    def _record(self, fault: Fault) -> FaultRecord:
        line_time = self._timeline.line_time
        end_s = None if fault.end_t is None else line_time(fault.end_t)
        return FaultRecord(fault.id, fault.kind, fault.where, fault.severity, line_time(fault.start_t), end_s)

    def _play(self, command: Command) -> None:
        with suppress(Refused):
            self.apply(command)

    def _schedule(self, plan: FaultPlan, start_t: float) -> Fault:
        number = len(self._faults) + 1
        rng = self._timeline.generator(f"fault/{number}")
        fault = Fault(number, plan, start_t, rng, self._sizing, plan.row_in(self._site.rows))
        self._faults.append(fault)
        self._due[start_t, plan.model_dump_json()].append(fault)
        if start_t <= self._timeline.t:
            self._strike(fault)
        else:
            self._timeline.at(start_t, partial(self._strike, fault))
        if plan.lasts_s:
            self._timeline.at(start_t + plan.lasts_s, partial(self._play, commands.RemoveFault(number)))
        return fault

    def _strike(self, fault: Fault) -> None:
        if fault.end_t is None:
            self._machine.faults.append(fault)

    def _inject(self, command: commands.Inject, t: float) -> str:
        plan = FaultPlan.injected(command)
        same = [fault for fault in self._machine.faults if fault.plan == plan]
        same += [fault for fault in self._due[t + plan.at_s, plan.model_dump_json()] if fault.end_t is None]
        if same:
            return f"That is already fault {min(fault.id for fault in same)}."
        if self.is_overrun:
            raise Refused(f"Cannot inject: over {MAX_FAULTS_AT_ONCE} faults are on the line. Repair some first.")
        if len(self._faults) >= MAX_FAULTS:
            raise Refused(f"Cannot inject: a run holds at most {MAX_FAULTS:,} faults. Start a new run.")
        fault = self._schedule(plan, t + plan.at_s)
        return f"Fault {fault.id} {f'is due in {plan.at_s:g} s' if plan.at_s else 'is injected'}."

    def _remove_fault(self, command: commands.RemoveFault, t: float) -> str:
        if not 1 <= command.fault <= len(self._faults):
            raise Refused(f"There is no fault {command.fault} in this run.")
        fault = self._faults[command.fault - 1]
        if fault in self._machine.faults:
            self._machine.mend(t, [fault])
        elif fault.end_t is None:
            fault.end_t = t
        return f"Fault {fault.id} is removed."

    def _repair(self, command: commands.Repair, t: float) -> Receipt:
        if reason := self._controller.refusals.get("repair"):
            raise Unsafe(reason)
        found = [fault for fault in self._machine.faults if command.kind in (None, fault.kind)]
        if not found:
            return Receipt("Maintenance found nothing wrong." if command.kind is None else "That fixed nothing.")
        self._machine.mend(t, found)
        titles = ", ".join(fault.title for fault in found)
        return Receipt(f"Found and fixed: {titles}.", tuple(map(self._record, found)))

    def _run_check(self, command: commands.RunCheck, t: float) -> str:
        check = self.checks[command.check]
        if self._check == command.check:
            return f"{check.label}: already under way."
        if check.needs_stop and (self._controller.may_move or self._controller.is_interlocked):
            first = "stop it and lock it out" if check.needs_lock_out else "stop it"
            raise Unsafe(f"{check.label}: not on a moving line. First {first}.")
        if check.needs_lock_out and not self._controller.locked_out:
            raise Unsafe(f"{check.label}: this means reaching in. First lock out the line.")
        self._wait_for_check("Cannot begin another check", lambda _: True)
        self._check, self._check_done_t = command.check, t + check.duration_s
        self._timeline.at(self._check_done_t, partial(self._finish_check, command.check))
        return f"{check.label}: the result comes in {check.duration_s:.0f} s."

    def _finish_check(self, name: str) -> None:
        t, machine, self._check = self._timeline.t, self._machine, None
        machine.belt.run_to(t)
        reading = inspect(name, self.checks[name], machine.condition, machine.faults, self._inspectors[name])
        source = reading.place.value if reading.place else "field"
        text = tagged(reading.text, self._site.tags)
        self._timeline.report(Check, t, source, name, reading.finding, text, reading.value, reading.unit)

    def _wait_for_check(self, refusal: str, in_the_way: Callable[[FieldCheck], bool]) -> None:
        if self._check and in_the_way(check := self.checks[self._check]):
            left_s = max(1.0, self._check_done_t - self._timeline.t)
            raise Refused(f'{refusal}: "{check.label}" is under way. Wait {left_s:.0f} s for its result.')

    def _start(self, _: commands.Start, t: float) -> str:
        self._wait_for_check("Cannot start", lambda check: check.needs_stop)
        return self._controller.start(t)

    def _unlock(self, _: commands.Unlock, _t: float) -> str:
        self._wait_for_check("Cannot unlock", lambda check: check.needs_lock_out)
        return self._controller.unlock()

    def _acknowledge(self, command: commands.Acknowledge, t: float) -> str:
        """Acknowledge the waiting alarms. A shelved alarm is out of sight, so it is not one of them."""
        points = list(self._controller.panel.points.values()) if command.alarm is None else [self._point(command.alarm)]
        waiting = [point for point in points if not point.acknowledged and t >= point.shelved_until_t]
        for point in waiting:
            point.acknowledged = True
        if not waiting:
            return "Nothing to acknowledge."
        return "Acknowledged 1 alarm." if len(waiting) == 1 else f"Acknowledged {len(waiting)} alarms."

    def _shelve(self, command: commands.Shelve, t: float) -> str:
        point = self._point(command.alarm)
        if not 0 <= command.duration_s <= MAX_SHELVE_S:
            raise Refused(f"An alarm can be shelved for 0 to {MAX_SHELVE_S:,} s.")
        if command.duration_s and point.state(t, self._controller.locked_out) is AlarmState.NORMAL:
            raise Refused("Cannot shelve: that alarm is back to normal.")
        point.shelved_until_t = t + command.duration_s
        return f"Shelved for {command.duration_s:g} s." if command.duration_s else "Taken off the shelf."

    def _point(self, key: str) -> AlarmPoint:
        if key not in self._controller.panel.points:
            raise Refused("This line has no such alarm.")
        return self._controller.panel.points[key]


HANDLERS: dict[type[Command], Callable[[Conveyor, Any, float], Receipt | str]] = {
    commands.Start: Conveyor._start,
    commands.Stop: lambda line, _, t: line._controller.stop(t),
    commands.PressEStop: lambda line, _, t: line._controller.press_estop(t),
    commands.ResetEStop: lambda line, _, t: line._controller.reset(t),
    commands.LockOut: lambda line, _, t: line._controller.lock_out(),
    commands.Unlock: Conveyor._unlock,
    commands.Repair: Conveyor._repair,
    commands.RunCheck: Conveyor._run_check,
    commands.Acknowledge: Conveyor._acknowledge,
    commands.Shelve: Conveyor._shelve,
    commands.Inject: Conveyor._inject,
    commands.RemoveFault: Conveyor._remove_fault,
}
