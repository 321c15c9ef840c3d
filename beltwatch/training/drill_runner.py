"""Running a drill on a live line: following it, and ending it with a debrief."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from agent import codec
from beltwatch.errors import BadInput, StoreError
from beltwatch.live.driver import Driver, Script
from beltwatch.store.lines import RunKey
from beltwatch.store.writer import LineWriter
from beltwatch.training.debrief import debrief
from beltwatch.training.decoys import decoy
from beltwatch.training.drill import Drill, DrillStep, DrillView
from beltwatch.training.record import DrillRecord
from sim.commands import Command, Repair
from sim.events import Alarm, Event, RunState, State
from sim.views import FaultRecord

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


class DrillRunner(Script):
    """A drill that is over stays until the next run, so it can be rewound."""

    def __init__(self, driver: Driver, drill: Drill) -> None:
        super().__init__(driver)
        self.drill, driver.speed = drill, max(driver.speed, LEAD_IN_SPEED)
        self._running_since_t: float | None = drill.start_t

    def view(self) -> DrillView:
        run, alarm_t = self.driver.run, self.drill.first_alarm_t
        since = [each for each in run.commands if alarm_t is not None and each.t >= alarm_t and not each.refused]
        done, state = [STEPS[each.name] for each in since if each.name in STEPS], run.conveyor.view().state
        if alarm_t is not None and (state is not RunState.RUNNING or DrillStep.START in done):
            done.append(DrillStep.STOP)
        if DrillStep.START in done or (DrillStep.UNLOCK in done and state is RunState.STOPPED):
            done.append(DrillStep.RESET)  # a plain stop needs none
        return self.drill.view(done, unsafe=any(each.unsafe for each in run.commands))

    def pace(self, until_s: float) -> None:
        awaits_alarm = not self.drill.over and self.drill.first_alarm_t is None
        (self.driver.advance_to_alarm if awaits_alarm else self.driver.advance_to)(until_s)

    def vet(self, command: Command) -> None:
        if not self.drill.over and command == Repair():
            raise BadInput("In a drill you must name the repair: maintenance will not find the fault for you.")

    def give_way(self, to: str) -> None:
        if not self.drill.over:
            raise BadInput(f"A drill is under way on this line. End it before you {to}.")

    def watch(self, events: Sequence[Event]) -> None:
        if self.drill.over:
            return
        for event in events:
            if isinstance(event, Alarm) and event.active and self.drill.first_alarm_t is None:
                self.drill, self.driver.speed = replace(self.drill, first_alarm_t=event.t), 1.0
            elif isinstance(event, State):
                self._running_since_t = event.t if event.state is RunState.RUNNING else None
        if self._is_back_in_service():
            self.finish()
            with suppress(StoreError):  # the journal tries again
                self.driver.run.journal.flush()  # so that the debrief is there once the drill shows as over

    def skipped(self, from_t: float, to_t: float) -> None:
        if not self.drill.over:
            self.drill = replace(self.drill, skips=(*self.drill.skips, (from_t, to_t)))

    def rewound(self, t: float, events: Sequence[Event]) -> None:
        self.drill = self.drill.rewound(t)
        last = [event for event in events if isinstance(event, State)][-1]
        self._running_since_t = last.t if last.state is RunState.RUNNING else None
        if not self.drill.over and self.drill.plant_t is not None:
            advisories = self.driver.store.advisories.search(self.driver.name)
            if not any(each.planted and each.run >= self.drill.first_run and not each.abandoned for each in advisories):
                self._arm()

    def leave(self) -> None:
        """A drill that had got as far as an alarm is scored as it stands."""
        if not self.drill.over and self.drill.first_alarm_t is not None:
            self.finish()
        elif not self.drill.over:
            self.driver.speed = 1.0
            self.driver.run.journal.add(LineWriter.reveal_planted)

    def plant(self) -> None:
        if self.drill.plant_t is None:
            self.drill = replace(self.drill, plant_t=self.driver.run.t)
            self._arm()

    def finish(self) -> None:
        driver, run = self.driver, self.driver.run
        self.drill = replace(self.drill, end_t=run.t)
        driver.speed = 1.0 if self.drill.first_alarm_t is None else driver.speed
        driver.worker.put(lambda agent: agent.journal.plant(None))
        driver.worker.catch_up(AGENT_WAIT_S)
        run.journal.add(partial(self._write_debrief, run.number, self.drill, run.t, run.conveyor.truth()))
        run.journal.add(LineWriter.reveal_planted)

    def _arm(self) -> None:
        kinds = [fault.kind for fault in self.driver.run.conveyor.truth()]
        self.driver.worker.put(lambda agent: agent.journal.plant(partial(decoy, kinds)))

    def _is_back_in_service(self) -> bool:
        """Since the first alarm the belt has been started, or the trainer has taken the faults away, and it runs."""
        run, since_t, alarm_t = self.driver.run, self._running_since_t, self.drill.first_alarm_t
        if alarm_t is None or since_t is None:
            return False
        ends = [fault.end_s for fault in run.conveyor.truth()]
        well_t = max([since_t, *(run.t if end_s is None else end_s for end_s in ends)])
        return well_t > alarm_t and run.t - well_t >= PROVEN_AFTER_S

    def _write_debrief(
        self, run: int, drill: Drill, end_t: float, truth: Sequence[FaultRecord], writer: LineWriter
    ) -> None:
        record = DrillRecord.read(writer.store, self.driver.catalogue, RunKey(writer.line, run), drill, end_t, truth)
        writer.add_debrief(run, end_t, codec.dump(debrief(record, self.driver.trainee)))
