"""The "Watch it learn" demo: an odd fault is misjudged, a reviewer names it, and it returns."""

import tomllib
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from pathlib import Path

from agent.verdicts import UNKNOWN, Opinion
from beltwatch.access.roles import Action, Actor, Role
from beltwatch.errors import BadInput
from beltwatch.live.demo import RECOVERY, CaptionedDemo
from beltwatch.live.driver import Control, Driver
from beltwatch.live.snapshot import DemoStep, DemoView
from sim import commands
from sim.scenario import Scenario

LESSON = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CATCH_UP_S = 5.0


class LearningDemo(CaptionedDemo):
    """Its captions quote the agent's own verdicts, so they stay true whatever the reviewer decides."""

    def __init__(self, driver: Driver) -> None:
        super().__init__(driver, LESSON["captions"]["first"])
        driver.speed = LESSON["speed"]
        origin = driver.run.origin
        self._pauses_t = [origin.t + each.at_s + LESSON["judged_after_s"] for each in origin.scenario.faults]

    def view(self) -> DemoView:
        return DemoView(self.step, self._caption, of_learning=True)

    def pace(self, until_s: float) -> None:
        driver, pause_t = self.driver, min(self._pauses_t, default=inf)
        if self.step is DemoStep.PAUSED:  # until the repair, whoever presses Pause
            driver.paused = True
            return
        driver.advance_to(min(until_s, pause_t))
        if driver.run.t >= pause_t and driver.worker.catch_up(CATCH_UP_S):
            del self._pauses_t[0]
            driver.paused = True
            self._tell()

    def vet(self, role: Role, command: commands.Command | Control) -> None:
        if isinstance(command, commands.Inject | commands.RemoveFault):
            self.driver.end_script()  # the trainer has taken over

    def go_on(self, actor: Actor) -> None:
        for command in RECOVERY:
            with suppress(commands.Refused):  # a step that was not needed, or is already done by hand
                self.driver.carry_out(actor, command)
        self.step, self._caption, self.driver.paused = DemoStep.PLAYING, LESSON["captions"]["second"], False

    def _tell(self) -> None:
        view = self.driver.worker.agent.view
        opinion = view.verdict.opinion if view.verdict else None
        is_taught = opinion is not None and opinion.cause not in (None, UNKNOWN, *self.driver.catalogue.causes)
        caption = "misjudged" if self._pauses_t else "learned" if is_taught else "not_learned"
        self.step = DemoStep.PAUSED if self._pauses_t else DemoStep.DONE
        said, alone = self._words(opinion), self._words(view.without_memory)
        self._caption = LESSON["captions"][caption].format(said=said, alone=alone)

    def _words(self, opinion: Opinion | None) -> str:
        if not (opinion and opinion.cause) or opinion.cause == UNKNOWN:
            return "that it does not know"
        return f"“{'perhaps ' * (not opinion.stage.calls_for_advice)}{self.driver.catalogue.label(opinion.cause)}”"


@dataclass(frozen=True)
class RunLearningDemo(Control):
    def apply(self, driver: Driver, actor: Actor) -> str:
        driver.new_run(Scenario.model_validate(LESSON["scenario"]), LESSON["seed"])
        driver.script = LearningDemo(driver)
        return "The demo is playing."


@dataclass(frozen=True)
class RepairAndGoOn(Control):
    action = Action.OPERATE

    def apply(self, driver: Driver, actor: Actor) -> str:
        if not isinstance(demo := driver.script, LearningDemo):
            raise BadInput("No demo is waiting for its repair.")
        if demo.step is DemoStep.PAUSED:
            demo.go_on(actor)
        return "Locked out, repaired, unlocked and started."
