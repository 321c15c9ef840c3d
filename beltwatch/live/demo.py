"""The one-click demo: a scenario with captions, an E-stop, and a pause for the reviewer. Its words are in demo.toml."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path

from beltwatch.access.roles import Action, Actor, Role
from beltwatch.errors import BadInput
from beltwatch.live.driver import Control, Driver, Script
from beltwatch.live.snapshot import DemoStep, DemoView
from sim import commands
from sim.events import HALTS, Alarm, AlarmCode, Event, RunState, State

STORY = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
SETTLE_S = 3.0
MAKE_SAFE = (commands.Acknowledge(), commands.Stop(), commands.LockOut())
RECOVERY = (*MAKE_SAFE, commands.Repair(), commands.Unlock(), commands.ResetEStop(), commands.Start())


class CaptionedDemo(Script):
    """What both demos do alike."""

    def __init__(self, driver: Driver, caption: str) -> None:
        super().__init__(driver)
        self.step, self._caption = DemoStep.PLAYING, caption

    def obeyed(self, actor: Actor, role: Role, command: commands.Command | Control) -> None:
        """A paused demo has no clock to wait on, so a field check gives its result at once."""
        if self.step is DemoStep.PAUSED and (done_t := self.driver.run.conveyor.view().check_done_t) is not None:
            self.driver.advance_to(done_t + 1)

    def rewound(self, t: float, events: Sequence[Event]) -> None:
        self.driver.end_script()


class Demo(CaptionedDemo):
    """It follows the alarms as they really come; it knows nothing that the operator could not see."""

    def __init__(self, driver: Driver, actor: Actor) -> None:
        super().__init__(driver, STORY["opening"])
        self._actor, self._speed_before, driver.speed = actor, driver.speed, STORY["speed"]
        self._estop_t, self._pause_t, self._alarms = inf, inf, 0

    def view(self) -> DemoView:
        return DemoView(self.step, self._caption)

    def pace(self, until_s: float) -> None:
        driver = self.driver
        driver.advance_to(min(until_s, self._estop_t, self._pause_t))
        if driver.run.t >= self._estop_t:
            driver.carry_out(self._actor, commands.PressEStop())
        elif driver.run.t >= self._pause_t:
            self._go_on(DemoStep.PAUSED, f"{self._caption} {STORY['waiting']}")

    def watch(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Alarm) and event.active and self.step is DemoStep.PLAYING:
                self._tell_of(event)
            elif isinstance(event, State) and event.state is RunState.STARTING and self.step is not DemoStep.DONE:
                self.leave()
                is_mended = all(each.end_s is not None for each in self.driver.run.conveyor.truth())
                self._go_on(DemoStep.DONE, STORY["done" if is_mended else "unmended"])

    def vet(self, role: Role, command: commands.Command | Control) -> None:
        if isinstance(command, commands.Inject | commands.RemoveFault) and self.step is not DemoStep.PAUSED:
            self.driver.end_script()  # the trainer has taken over

    def leave(self) -> None:
        if self.step is not DemoStep.DONE:
            self.driver.speed = self._speed_before

    def _go_on(self, step: DemoStep, caption: str) -> None:
        self.step, self._caption, self._estop_t, self._pause_t = step, caption, inf, inf
        self.driver.paused = step is DemoStep.PAUSED

    def _tell_of(self, alarm: Alarm) -> None:
        self._alarms += 1
        lesson = STORY["lessons"].get(alarm.code, "")
        self._caption = f"Alarm {self._alarms}: {alarm.text.rstrip('.')}. {lesson}".strip()
        if alarm.code in (*STORY["estop_after"], *HALTS - {AlarmCode.ESTOP}):
            self._estop_t = min(self._estop_t, alarm.t + STORY["estop_after_s"])
        elif alarm.code == AlarmCode.ESTOP:
            self._estop_t, self._pause_t = inf, alarm.t + SETTLE_S


@dataclass(frozen=True)
class RunDemo(Control):
    after_run: int

    def apply(self, driver: Driver, actor: Actor) -> str:
        if self.after_run == driver.run.number:
            driver.script.give_way("run the demo")
            driver.new_run(driver.site.scenario(STORY["scenario"]))
            driver.script = Demo(driver, actor)
        return "The demo is playing."


@dataclass(frozen=True)
class FinishDemo(Control):
    """Lock out, repair, unlock, reset and start, each as a command in this person's name."""

    action = Action.OPERATE

    def apply(self, driver: Driver, actor: Actor) -> str:
        if not isinstance(demo := driver.script, Demo) or demo.step is DemoStep.PLAYING:
            raise BadInput("No demo is waiting for its repair.")
        for command in RECOVERY if demo.step is DemoStep.PAUSED else ():
            driver.carry_out(actor, command)
        return "Locked out, repaired, unlocked, reset and started."
