"""What a trainer can do to a live line, beyond the conveyor's own commands."""

from dataclasses import dataclass

from agent.memory.settings import MemorySettings

MAX_SPEED = 60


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


Control = SetPaused | SetSpeed | SetMemory | SetModel | NewRun | RunDemo | FinishDemo
