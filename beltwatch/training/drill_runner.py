"""Running a drill on a live line: starting it, following it, helping, and ending it with a debrief."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from agent import codec
from beltwatch.access.roles import Actor
from beltwatch.errors import BadInput, StoreError
from beltwatch.live import controls
from beltwatch.live.controls import checked_seed
from beltwatch.store import Store
from beltwatch.store.lines import RunKey
from beltwatch.training.debrief import debrief
from beltwatch.training.decoys import decoy
from beltwatch.training.drill import Drill, DrillStep, DrillView, Naming
from beltwatch.training.exercises import exercise
from beltwatch.training.record import DrillRecord
from beltwatch.training.scoring import HINT
from sim.commands import Command, Repair
from sim.events import Alarm, Event, RunState, State
from sim.views import FaultRecord, LineView

if TYPE_CHECKING:
    from beltwatch.live.driver import Driver

LEAD_IN_SPEED = 30.0
PROVEN_AFTER_S = 15.0  # of running, with every fault gone
AGENT_WAIT_S = 1.0

log = logging.getLogger(__name__)

STEPS = {
    "acknowledge": DrillStep.ACKNOWLEDGE,
    "lock_out": DrillStep.LOCK_OUT,
    "run_check": DrillStep.CHECK,
    "repair": DrillStep.REPAIR,
    "unlock": DrillStep.UNLOCK,
    "reset_estop": DrillStep.RESET,
    "start": DrillStep.START,
}


class DrillRunner:
    """For the line's own thread alone. A drill that is over is kept until the next run, so it can be rewound."""

    def __init__(self, driver: "Driver", store: Store) -> None:
        self._driver, self._store = driver, store
        self.drill: Drill | None = None
        self._running_since_t: float | None = None
        store.advisories.reveal_planted(driver.name)  # in case the server died in a drill

    @property
    def under_way(self) -> bool:
        return self.drill is not None and not self.drill.over

    @property
    def awaits_alarm(self) -> bool:
        return self.drill is not None and not self.drill.over and self.drill.first_alarm_t is None

    def view(self, line: LineView) -> DrillView | None:
        if self.drill is None:
            return None
        commands, alarm_t = self._driver.run.commands, self.drill.first_alarm_t
        since = [each for each in commands if alarm_t is not None and each.t >= alarm_t and not each.refused]
        done = [STEPS[each.name] for each in since if each.name in STEPS]
        if alarm_t is not None and (line.state is not RunState.RUNNING or DrillStep.START in done):
            done.append(DrillStep.STOP)
        if DrillStep.START in done or (DrillStep.UNLOCK in done and line.state is RunState.STOPPED):
            done.append(DrillStep.RESET)  # a plain stop needs none
        return self.drill.view(done, unsafe=any(each.unsafe for each in commands))

    def vet(self, command: Command) -> None:
        if self.under_way and command == Repair():
            raise BadInput("In a drill you must name the repair: maintenance will not find the fault for you.")

    def watch(self, events: Sequence[Event]) -> None:
        if self.drill is None or self.drill.over:
            return
        for event in events:
            if isinstance(event, Alarm) and event.active and self.drill.first_alarm_t is None:
                self.drill, self._driver.speed = replace(self.drill, first_alarm_t=event.t), 1.0
            elif isinstance(event, State):
                self._running_since_t = event.t if event.state is RunState.RUNNING else None
        if self._is_back_in_service(self.drill):
            self._finish(self.drill)
            with suppress(StoreError):  # the journal tries again
                self._driver.run.journal.flush()  # so that the debrief is there once the drill shows as over

    def leave(self) -> None:
        """The run is ending. A drill that had got as far as an alarm is scored as it stands."""
        if self.drill and self.under_way and not self.awaits_alarm:
            self._finish(self.drill)
        elif self.under_way:
            self._driver.speed = 1.0
            self._driver.run.journal.afterwards(partial(self._store.advisories.reveal_planted, self._driver.name))
        self.drill = None

    def skipped(self, from_t: float, to_t: float) -> None:
        if self.drill and not self.drill.over:
            self.drill = replace(self.drill, skips=(*self.drill.skips, (from_t, to_t)))

    def rewound(self, t: float, events: Sequence[Event]) -> None:
        self.drill = self.drill and self.drill.rewound(t)
        last = [event for event in events if isinstance(event, State)][-1]
        self._running_since_t = last.t if last.state is RunState.RUNNING else None
        if self.drill and self.under_way and self.drill.plant_t is not None:
            advisories = self._store.advisories.search(self._driver.name)
            if not any(each.planted and each.run >= self.drill.first_run and not each.abandoned for each in advisories):
                self._arm()

    def start(self, _: Actor, control: controls.StartDrill) -> str:
        driver, seed = self._driver, checked_seed(control.seed)
        scenario = exercise(control.name, control.toml, seed)
        if control.after_run == driver.run.key.run:
            driver.new_run(scenario, seed)
            run, name = driver.run, control.name[:60]
            self.drill = Drill(name, scenario.description, run.key.run, run.t, control.hide_verdict, control.group)
            driver.speed, self._running_since_t = max(driver.speed, LEAD_IN_SPEED), run.t
            if control.plant:
                self.plant(_, controls.PlantAdvisory())
        return "The drill has begun. It drops to 1x at the first alarm."

    def name_cause(self, _: Actor, control: controls.NameCause) -> str:
        drill = self._current()
        if control.cause not in [each.cause for each in drill.namings]:
            self.drill = replace(drill, namings=(*drill.namings, Naming(self._driver.run.t, control.cause)))
        named = self._driver.catalogue.label(control.cause) if control.cause else "no fault"
        return f"You named: {named}. The debrief will tell."

    def give_hint(self, _: Actor, _control: controls.GiveHint) -> str:
        drill = self._current()
        if drill.verdict_hidden and self._driver.worker.view.verdict is None:
            raise BadInput("The agent has no verdict to give yet.")
        if drill.verdict_hidden:
            self.drill = replace(drill, hint_t=self._driver.run.t)
        elif drill.hint_t is None:
            raise BadInput("The verdict is already on show, so there is no hint to give.")
        return f"The agent's verdict is on show, for {HINT} points."

    def plant(self, _: Actor, _control: controls.PlantAdvisory) -> str:
        drill = self._current()
        if drill.plant_t is None:
            self.drill = replace(drill, plant_t=self._driver.run.t)
            self._arm()
        return "A wrong advisory takes the place of the agent's, now or as soon as it has one."

    def end(self, _: Actor, _control: controls.EndDrill) -> str:
        if self.drill is None or not self.drill.over:
            self._finish(self._current())
        return "The drill is over. Its debrief is on the Training page."

    def _current(self) -> Drill:
        if self.drill is None or self.drill.over:
            raise BadInput(f"No drill is under way on {self._driver.name}.")
        return self.drill

    def _arm(self) -> None:
        kinds = [fault.kind for fault in self._driver.run.conveyor.truth()]
        self._driver.worker.plant(partial(decoy, kinds))

    def _is_back_in_service(self, drill: Drill) -> bool:
        """Since the first alarm the belt has been started, or the trainer has taken the faults away, and it runs."""
        run, since_t = self._driver.run, self._running_since_t
        if drill.first_alarm_t is None or since_t is None:
            return False
        ends = [fault.end_s for fault in run.conveyor.truth()]
        well_t = max([since_t, *(run.t if end_s is None else end_s for end_s in ends)])
        return well_t > drill.first_alarm_t and run.t - well_t >= PROVEN_AFTER_S

    def _finish(self, drill: Drill) -> None:
        driver, run = self._driver, self._driver.run
        self.drill = replace(drill, end_t=run.t)
        driver.speed = 1.0 if drill.first_alarm_t is None else driver.speed
        driver.worker.plant(None)
        driver.worker.catch_up(AGENT_WAIT_S)
        run.journal.afterwards(partial(self._write_debrief, run.key, self.drill, run.t, run.conveyor.truth()))

    def _write_debrief(self, key: RunKey, drill: Drill, end_t: float, truth: Sequence[FaultRecord]) -> None:
        try:
            record = DrillRecord.read(self._store, self._driver.catalogue, key, drill, end_t, truth)
            self._store.drills.add(key, end_t, codec.dump(debrief(record, self._driver.trainee)))
        except StoreError:
            raise  # the journal tries again
        except Exception:  # trying again would hold up every later write of the line
            log.exception("The debrief of %s could not be made", key.line)
        self._store.advisories.reveal_planted(key.line)
