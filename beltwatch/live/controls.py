"""The trainer's settings of a live line."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from agent.memory.settings import MemorySettings
from beltwatch.access.roles import Actor
from beltwatch.errors import BadInput
from beltwatch.live.driver import TRAFFIC, Control, Driver
from sim.scenario import scenario_names

MAX_SPEED = 60


@dataclass(frozen=True)
class SetPaused(Control):
    paused: bool

    def apply(self, driver: Driver, actor: Actor) -> str:
        driver.paused = self.paused
        return "Paused." if self.paused else "Running."


@dataclass(frozen=True)
class SetSpeed(Control):
    speed: float

    def apply(self, driver: Driver, actor: Actor) -> str:
        if not 1 <= self.speed <= MAX_SPEED:
            raise BadInput(f"The speed must be 1 to {MAX_SPEED}, not {self.speed:g}.")
        driver.speed = self.speed
        return f"Speed x{self.speed:g}."


@dataclass(frozen=True)
class SetMemory(Control):
    settings: MemorySettings

    def apply(self, driver: Driver, actor: Actor) -> str:
        driver.plugins.check_room(driver.catalogue, self.settings)
        driver.memory = self.settings
        driver.configure_agent()
        return f"Memory: {self.settings.strategy}."


@dataclass(frozen=True)
class SetModel(Control):
    model: str | None  # None is the built-in reasoner

    def apply(self, driver: Driver, actor: Actor) -> str:
        if self.model != (driver.client.name if driver.client else None):
            client = driver.connect(self.model)
            driver.hang_up()
            driver.client = client
            driver.configure_agent()
        driver.lost_model = None
        return f"Model: {driver.client.name}." if driver.client else "The built-in reasoner answers."


@dataclass(frozen=True)
class SetTraffic(Control):
    """The drive and its limits are sized for the traffic, so another kind needs a new run."""

    traffic: str

    def apply(self, driver: Driver, actor: Actor) -> str:
        if self.traffic not in TRAFFIC:
            raise BadInput(f"The traffic must be {' or '.join(TRAFFIC)}, not {self.traffic[:40]!r}.")
        if self.traffic != driver.run.origin.scenario.line.traffic:
            driver.script.give_way("change the traffic")
            driver.use_traffic(self.traffic)
        return f"Run {driver.run.number} has {self.traffic} traffic."


@dataclass(frozen=True)
class NewRun(Control):
    """Start again on the same clock, with the same memory. `after_run` makes a second click harmless."""

    after_run: int
    scenario: str | None = None  # a built-in one, or a line with nothing wrong
    seed: int | None = None

    def apply(self, driver: Driver, actor: Actor) -> str:
        if self.scenario is not None and self.scenario not in scenario_names():
            raise BadInput(f"There is no built-in scenario {self.scenario[:60]!r}.")
        if self.after_run == driver.run.number:
            driver.new_run(driver.site.scenario(self.scenario) if self.scenario else None, self.seed)
        return f"Run {driver.run.number} has begun."


@dataclass(frozen=True)
class UseSite(Control):
    """Begins a new run. The agent keeps its memory."""

    name: str
    site: Annotated[Any, Field(exclude=True)]  # a `Site`; the run itself is stored with it

    def apply(self, driver: Driver, actor: Actor) -> str:
        if self.site.text != driver.site.text:
            driver.script.give_way("change the site")
            driver.use_site(self.site)
        return f"Site: {self.name}."
