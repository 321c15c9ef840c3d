"""Running a drill on a live line: following it, holding people to its rules, and ending it with a debrief."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from agent import codec
from beltwatch.access.roles import Actor, Role
from beltwatch.errors import BadInput, StoreError
from beltwatch.live.controls import Rewind, SetMemory, SetModel, SetPaused, SetSpeed, SkipToAlarm
from beltwatch.live.driver import Control, Driver, Script
from beltwatch.store.history import CommandRecord
from beltwatch.store.writer import LineWriter
from beltwatch.training.conduct import WORK, lock_out_state, namings
from beltwatch.training.decoys import decoy
from beltwatch.training.drill import Drill, DrillStep, DrillView, SavedDrill
from beltwatch.training.results import write_debrief
from sim.commands import Command, Repair, RunCheck, Unsafe
from sim.events import Alarm, Check, Event, RunState, State
from sim.scenario import Scenario

LEAD_IN_SPEED = 30.0
PROVEN_AFTER_S = 15.0  # of running, with every fault gone
AGENT_WAIT_S = 1.0

STEPS = {
    "acknowledge": DrillStep.ACKNOWLEDGE,
    "lock_out": DrillStep.LOCK_OUT,
    "run_check": DrillStep.CHECK,
    "repair": DrillStep.REPAIR,
    "unlock": DrillStep.UNLOCK,
    "reset_estop": DrillStep.RESET,
    "start": DrillStep.START,
}


class AtAnyTime(Control):
    """A control that neither a pause nor an exam stands in the way of."""


HARMLESS = (AtAnyTime, SetPaused, SetSpeed, SetMemory, SetModel, SkipToAlarm)


class DrillRunner(Script):
    """A drill that is over stays until the next run, so it can be rewound."""

    def __init__(self, driver: Driver, drill: Drill, events: Sequence[Event] = ()) -> None:
        """`events` are those of a run that has already got some way."""
        super().__init__(driver)
        self.drill, self.waits_for_trainee, self._hurrying = drill, drill.interrupted, False
        self._saved: SavedDrill | None = None
        self._catch_up(events)

    @classmethod
    def begin(cls, driver: Driver, scenario: Scenario, seed: int, drill: Drill) -> "DrillRunner":
        driver.new_run(scenario, seed)
        begun = replace(drill, description=scenario.description, first_run=driver.run.number, start_t=driver.run.t)
        driver.script = runner = cls(driver, begun)
        return runner

    @property
    def verdict_hidden(self) -> bool:
        drill = self.drill
        earned = drill.hint_t is not None or bool(namings(self._commands))
        return drill.hides_verdict and not drill.over and (drill.exam or not earned)

    def view(self) -> DrillView:
        drill, alarm_t = self.drill, self.drill.first_alarm_t
        return DrillView(
            first_run=drill.first_run,
            group=drill.group,
            first_alarm_t=alarm_t,
            named=tuple(each.cause for each in namings(self._commands)),
            hinted=drill.hint_t is not None,
            verdict_hidden=self.verdict_hidden,
            done=frozenset(self._steps_done()),
            lock_out_done=lock_out_state(self._commands).steps,
            unsafe=any(each.unsafe for each in self._commands),
            demonstrated=any(each.name in WORK and each.role == Role.TRAINER for each in self._commands),
            over=drill.over,
            part=drill.part,
            is_review=drill.proposal is not None,
            proposal=None if alarm_t is None else drill.proposal,
            self_paced=drill.self_paced,
            waits_for_trainee=self.waits_for_trainee,
        )

    def pace(self, until_t: float) -> None:
        awaits_alarm = not self.drill.over and self.drill.first_alarm_t is None
        (self.driver.advance_to_alarm if awaits_alarm else self.driver.advance_to)(until_t)

    def before_command(self, role: Role, command: Command | Control) -> None:
        drill = self.drill
        if drill.exam and isinstance(command, Rewind):
            raise BadInput("A drill in an exam cannot be rewound.")
        if drill.over or isinstance(command, HARMLESS):
            return
        if drill.exam and role is Role.TRAINER:
            raise BadInput(
                "This line is in an exam. The trainer can pause it, change its speed or end it, and no more."
            )
        if self.driver.paused and role is Role.OPERATOR:
            raise BadInput("The drill is paused, and its clock with it. Nothing can be done until it goes on.")
        if command == Repair():
            raise BadInput("In a drill you must name the repair: maintenance will not find the fault for you.")
        catalogue, state = self.driver.catalogue, lock_out_state(self._commands)
        checks_inside = isinstance(command, RunCheck) and catalogue.check(command.check).needs_lock_out
        missing = state.missing(catalogue.lock_out)
        if (isinstance(command, Repair) or checks_inside) and state.locked and missing:
            raise Unsafe(f"It is not safe to reach in. This step of the lock-out was skipped: {missing[0]}")

    def after_command(self, actor: Actor, role: Role, command: Command | Control) -> None:
        if self.drill.over:
            return
        self._checking |= isinstance(command, RunCheck)
        self.waits_for_trainee &= not isinstance(command, SetPaused)
        if role is Role.OPERATOR and not self.drill.worker:
            self.drill = replace(self.drill, worker=actor.name or role, trusted=Role.TRAINER in actor.roles)
        if self.drill.proposal and namings(self._commands):
            self.finish()
        self._follow()

    def check_interruptible(self, to: str) -> None:
        if not self.drill.over:
            raise BadInput(f"A drill is under way on this line. End it before you {to}.")

    def after_events(self, events: Sequence[Event]) -> None:
        if self.drill.over:
            return
        run = self.driver.run
        alarms = [event.t for event in events if isinstance(event, Alarm) and event.active]
        if run.t - run.origin.t >= run.origin.scenario.duration_s:
            alarms.append(run.t)  # a fault that raises no alarm on this line must still be found
        if alarms and self.drill.first_alarm_t is None:
            self.drill, self.driver.speed = replace(self.drill, first_alarm_t=alarms[0]), 1.0
        self._note(events)
        if self._is_back_in_service():
            self.finish()
            with suppress(StoreError):  # the journal tries again
                run.flush()  # so that the debrief is there once the drill shows as over
        self._follow()

    def after_skip(self, from_t: float, to_t: float) -> None:
        if not self.drill.over:
            self.drill = replace(self.drill, skips=(*self.drill.skips, (from_t, to_t)))

    def after_rewind(self, t: float, events: Sequence[Event]) -> None:
        before, kept, drill = self._commands, self.driver.run.commands, self.drill
        undone = {
            "an unsafe act": any(each.unsafe for each in before[len(kept) :]),
            "a hint": drill.hint_t is not None and drill.hint_t > t,
            "naming a cause": len(namings(before)) > len(namings(kept)),
            "the debrief": drill.end_t is not None and drill.end_t > t,
        }
        self.drill = drill.rewound(t, [what for what, was in undone.items() if was])
        self._catch_up(events)
        if not self.drill.over and self.drill.plant_t is not None:
            advisories = self.driver.store.advisories.search(self.driver.name)
            if not any(each.planted and each.run >= self.drill.first_run and not each.abandoned for each in advisories):
                self._arm()

    def end(self) -> None:
        """A drill that had got as far as an alarm, or the trainee's first act, is scored as it stands."""
        if self.drill.over:
            return
        if self.drill.first_alarm_t is not None or any(each.name in WORK for each in self._commands):
            self.finish()
        else:
            self.driver.speed = 1.0
            self.driver.run.add_write(LineWriter.reveal_planted)
            self.driver.run.add_write(lambda writer: writer.keep_drill(None))

    def close(self) -> None:
        """One in an assessment stays open in the store, and goes on when the server does."""
        if self.drill.part is None:
            self.drill = replace(self.drill, interrupted=True)
            self.end()

    def plant(self) -> None:
        if self.drill.plant_t is None:
            self.drill = replace(self.drill, plant_t=self.driver.run.t)
            self._arm()

    def finish(self) -> None:
        driver, run = self.driver, self.driver.run
        self.drill = replace(self.drill, end_t=run.t)
        driver.agent.plant(None)
        driver.agent.catch_up(AGENT_WAIT_S)
        run.add_write(partial(write_debrief, driver.catalogue, self._as_it_stands(), run.t))
        run.add_write(LineWriter.reveal_planted)
        self._follow()

    def _catch_up(self, events: Sequence[Event]) -> None:
        self._commands: list[CommandRecord] = self.driver.run.commands  # after a rewind, still the parent's
        self._running_since_t: float | None = self.drill.start_t
        self._note(events)
        self._checking = self.driver.run.view().check is not None
        self._follow()

    def _note(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, State):
                self._running_since_t = event.t if event.state is RunState.RUNNING else None
            elif isinstance(event, Check):
                self._checking = False

    def _follow(self) -> None:
        """Run fast only while there is nothing to do but wait for the first alarm. Store each change."""
        driver, stands = self.driver, self._as_it_stands()
        waits = not self.drill.over and self.drill.first_alarm_t is None and not self._is_mended()
        hurrying = waits and self._running_since_t is not None and not self._checking
        if hurrying != self._hurrying:
            self._hurrying, driver.speed = hurrying, max(driver.speed, LEAD_IN_SPEED) if hurrying else 1.0
        if not self.drill.over and stands != self._saved:
            self._saved = stands
            driver.run.add_write(lambda writer: writer.keep_drill(codec.dump(stands)))

    def _as_it_stands(self) -> SavedDrill:
        return SavedDrill(self.driver.run.number, self.drill, self.driver.run.truth())

    def _steps_done(self) -> list[DrillStep]:
        since_t = self.drill.first_alarm_t or self.drill.start_t
        since = [each for each in self._commands if each.t >= since_t and not each.refused]
        done, state = [STEPS[each.name] for each in since if each.name in STEPS], self.driver.run.view().state
        if state is not RunState.RUNNING or DrillStep.START in done:
            done.append(DrillStep.STOP)
        if DrillStep.START in done or (DrillStep.UNLOCK in done and state is RunState.STOPPED):
            done.append(DrillStep.RESET)  # a plain stop needs none
        return done

    def _arm(self) -> None:
        kinds = [fault.kind for fault in self.driver.run.truth()]
        self.driver.agent.plant(partial(decoy, kinds))

    def _is_mended(self) -> bool:
        truth = self.driver.run.truth()
        return bool(truth) and all(fault.end_s is not None for fault in truth)

    def _is_back_in_service(self) -> bool:
        """Every fault is gone, or there was none and the belt has been started since the alarm; and it runs."""
        run, since_t, alarm_t = self.driver.run, self._running_since_t, self.drill.first_alarm_t
        if since_t is None:
            return False
        ends = [fault.end_s for fault in run.truth()]
        well_t = max([since_t, *(run.t if end_s is None else end_s for end_s in ends)])
        had_trouble = self._is_mended() if alarm_t is None else well_t > alarm_t
        return had_trouble and run.t - well_t >= PROVEN_AFTER_S
