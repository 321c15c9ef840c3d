"""What a run's commands say of the trainee's work: the causes that they named, and how they locked out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from beltwatch.store.history import CommandRecord
from sim.commands import COMMANDS

NAMING, LOCK_OUT_STEP = "name_cause", "do_lock_out_step"
WORK = {*COMMANDS, NAMING, LOCK_OUT_STEP} - {"inject", "remove_fault"}
ENDS_A_LOCK_OUT = ("unlock", "start")


@dataclass(frozen=True, slots=True)
class Naming:
    t: float
    cause: str | None  # None says that nothing is wrong
    by_repair: bool


@dataclass(frozen=True, slots=True)
class LockOutState:
    t: float = 0.0
    locked: bool = False
    steps: tuple[str, ...] = ()  # those of the site's procedure that are done, in the order of doing

    def missing(self, procedure: Sequence[str]) -> list[str]:
        return [step for step in procedure if step not in self.steps]


def namings(commands: Sequence[CommandRecord]) -> list[Naming]:
    """A repair counts as naming its cause. Saying the same again is no new answer."""
    found: list[Naming] = []
    for each in commands:
        if each.name in (NAMING, "repair") and not each.refused:
            cause = each.body.get("cause", each.body.get("kind"))
            if cause not in [earlier.cause for earlier in found]:
                found.append(Naming(each.t, cause, each.name != NAMING))
    return found


def lock_out_states(commands: Sequence[CommandRecord]) -> Iterator[LockOutState]:
    """After each change. Unlocking or starting means that the whole procedure must be done again."""
    state = LockOutState()
    for each in (each for each in commands if not each.refused):
        if each.name == "lock_out":
            yield (state := LockOutState(each.t, True, state.steps))
        elif each.name == LOCK_OUT_STEP and each.body["step"] not in state.steps:
            yield (state := LockOutState(each.t, state.locked, (*state.steps, each.body["step"])))
        elif each.name in ENDS_A_LOCK_OUT:
            yield (state := LockOutState(each.t))


def lock_out_state(commands: Sequence[CommandRecord]) -> LockOutState:
    return [LockOutState(), *lock_out_states(commands)][-1]
