"""What the trainer and the trainee can do in a drill."""

from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from beltwatch.access.roles import Action, Actor
from beltwatch.errors import BadInput
from beltwatch.live.driver import Control, Driver, checked_seed
from beltwatch.training.drill import Drill, Naming
from beltwatch.training.drill_runner import DrillRunner
from beltwatch.training.exercises import SURPRISE, exercise
from beltwatch.training.scoring import HINT


@dataclass(frozen=True)
class StartDrill(Control):
    """A new run whose faults are hidden. `name` is a built-in scenario, a surprise, or the file that `toml` holds."""

    after_run: int
    name: str = SURPRISE
    toml: Annotated[bytes | None, Field(exclude=True)] = None  # the run itself is stored with its scenario
    seed: int | None = None
    hide_verdict: bool = True
    plant: bool = False
    group: str = ""

    def apply(self, driver: Driver, actor: Actor) -> str:
        seed = checked_seed(self.seed)
        scenario = exercise(driver.site, self.name, self.toml, seed)
        if self.after_run == driver.run.number:
            driver.new_run(scenario, seed)
            run = driver.run
            drill = Drill(self.name[:60], scenario.description, run.number, run.t, self.hide_verdict, self.group)
            driver.script = runner = DrillRunner(driver, drill)
            if self.plant:
                runner.plant()
        return "The drill has begun. It drops to 1x at the first alarm."


@dataclass(frozen=True)
class NameCause(Control):
    cause: str | None  # None says that nothing is wrong
    action = Action.OPERATE

    def apply(self, driver: Driver, actor: Actor) -> str:
        runner = _under_way(driver)
        if self.cause not in (None, *driver.site.rows):
            raise BadInput(f"This line has no cause {str(self.cause)[:60]!r}.")
        if self.cause not in [each.cause for each in runner.drill.namings]:
            runner.drill = replace(runner.drill, namings=(*runner.drill.namings, Naming(driver.run.t, self.cause)))
        return f"You named: {driver.catalogue.label(self.cause) if self.cause else 'no fault'}. The debrief will tell."


@dataclass(frozen=True)
class GiveHint(Control):
    """Show the hidden verdict, at a cost."""

    def apply(self, driver: Driver, actor: Actor) -> str:
        runner = _under_way(driver)
        if runner.drill.verdict_hidden and driver.worker.agent.view.verdict is None:
            raise BadInput("The agent has no verdict to give yet.")
        if runner.drill.verdict_hidden:
            runner.drill = replace(runner.drill, hint_t=driver.run.t)
        elif runner.drill.hint_t is None:
            raise BadInput("The verdict is already on show, so there is no hint to give.")
        return f"The agent's verdict is on show, for {HINT} points."


@dataclass(frozen=True)
class PlantAdvisory(Control):
    """Put one plausible but wrong advisory in the place of the agent's."""

    def apply(self, driver: Driver, actor: Actor) -> str:
        _under_way(driver).plant()
        return "A wrong advisory takes the place of the agent's, now or as soon as it has one."


@dataclass(frozen=True)
class EndDrill(Control):
    def apply(self, driver: Driver, actor: Actor) -> str:
        if not (isinstance(driver.script, DrillRunner) and driver.script.drill.over):
            _under_way(driver).finish()
        return "The drill is over. Its debrief is on the Training page."


def _under_way(driver: Driver) -> DrillRunner:
    if not isinstance(driver.script, DrillRunner) or driver.script.drill.over:
        raise BadInput(f"No drill is under way on {driver.name}.")
    return driver.script
