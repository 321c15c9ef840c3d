"""What people can do to a live line, beyond the conveyor's own commands."""

import secrets
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from agent.memory.settings import MemorySettings
from beltwatch.errors import BadInput
from beltwatch.training.exercises import SURPRISE
from sim.kinds import FaultKind

MAX_SPEED = 60
MAX_SEED = 2**31


def checked_seed(seed: int | None) -> int:
    """None is any."""
    if seed is not None and not 0 <= seed < MAX_SEED:
        raise BadInput(f"The seed must be 0 to {MAX_SEED - 1:,}.")
    return secrets.randbelow(MAX_SEED) if seed is None else seed


@dataclass(frozen=True)
class SetPaused:
    paused: bool


@dataclass(frozen=True)
class SetSpeed:
    speed: float


@dataclass(frozen=True)
class SetMemory:
    settings: MemorySettings


@dataclass(frozen=True)
class SetModel:
    """None is the built-in reasoner."""

    model: str | None


@dataclass(frozen=True)
class NewRun:
    """Start again on the same clock, with the same memory. `after_run` makes a second click harmless."""

    after_run: int
    scenario: str | None = None  # a built-in one, or a line with nothing wrong
    seed: int | None = None


@dataclass(frozen=True)
class RunDemo:
    after_run: int


@dataclass(frozen=True)
class FinishDemo:
    """Lock out, repair, unlock, reset and start, each as a command in this person's name."""


@dataclass(frozen=True)
class StartDrill:
    """A new run whose faults are hidden. `name` is a built-in scenario, a surprise, or the file that `toml` holds."""

    after_run: int
    name: str = SURPRISE
    toml: Annotated[bytes | None, Field(exclude=True)] = None  # the run itself is stored with its scenario
    seed: int | None = None
    hide_verdict: bool = True
    plant: bool = False
    group: str = ""


@dataclass(frozen=True)
class NameCause:
    """The trainee's answer. None says that nothing is wrong."""

    cause: FaultKind | None


@dataclass(frozen=True)
class GiveHint:
    """Show the hidden verdict, at a cost."""


@dataclass(frozen=True)
class PlantAdvisory:
    """Put one plausible but wrong advisory in the place of the agent's."""


@dataclass(frozen=True)
class EndDrill:
    pass


@dataclass(frozen=True)
class SkipToAlarm:
    """`seen_t` is the line time on the trainer's screen, which makes a second click harmless."""

    seen_t: float


@dataclass(frozen=True)
class Rewind:
    run: int
    t: float


DrillControl = StartDrill | NameCause | GiveHint | PlantAdvisory | EndDrill | SkipToAlarm | Rewind
Control = SetPaused | SetSpeed | SetMemory | SetModel | NewRun | RunDemo | FinishDemo | DrillControl
