"""Checking the name and the steps of a cause that a person gives."""

import re
from collections.abc import Sequence

from agent.catalogue import Catalogue
from agent.guardrails import unsafe_advice
from agent.tokens import one_line
from agent.verdicts import HARMLESS, UNKNOWN, Stage

MAX_NAME_BYTES = 80
MAX_STEPS = 10
MAX_STEP_CHARS = 300
RESERVED = (UNKNOWN, HARMLESS, Stage.NORMAL, "none", "null", "latest")
_UNDOES_THE_LOCK_OUT = re.compile(
    r"\b(?:(?:re-?)?start|unlock|(?:re-?)?energi[sz]|run|jog|inch)\w*|\b(?:remove|take)\b[^.]*\b\w*lock"
    r"|\b(?:switch|turn|power)\w*\b[^.]{0,20}\b(?:on|up)\b",
    re.IGNORECASE,
)


def checked_cause(
    known: Catalogue, name: str, *, is_new: bool = False, steps: Sequence[str] = ()
) -> tuple[str, tuple[str, ...]]:
    """Return a cause and its steps as they are to be kept, or raise ValueError.

    `known` holds this line's taught causes too. A name that is known already means that cause, however it is spelt. Any
    other is a slip, unless it `is_new`.
    """
    cause = known.key_for(name) or _new_name(known, tidy(name), is_new)
    steps = tuple(filter(None, map(tidy, steps)))
    if steps and cause in known.causes and not known.is_taught(cause):
        raise ValueError(f"{known.label(cause).capitalize()} has its own playbook; steps are for a new cause.")
    if len(steps) > MAX_STEPS:
        raise ValueError(f"That is {len(steps)} steps; the limit is {MAX_STEPS}.")
    for number, step in enumerate(steps, start=1):
        if len(step) > MAX_STEP_CHARS:
            raise ValueError(f"Step {number} has {len(step):,} characters; the limit is {MAX_STEP_CHARS}.")
        if objection := objection_to(steps[:number]):
            raise ValueError(f"Step {number} is refused: {objection}.")
    return cause, steps


def objection_to(steps: Sequence[str], *, locked_out: bool = True) -> str | None:
    """Why the last of these steps is unsafe, or None if it is not.

    Every advisory begins with the lock-out, which holds until a step undoes it.
    """
    so_far = " ".join(step.rstrip(".") + "." for step in steps)
    if locked_out and not _UNDOES_THE_LOCK_OUT.search(so_far):
        return unsafe_advice(f"Stop the belt and lock out the drive. {steps[-1]}")
    return unsafe_advice(steps[-1])


def tidy(text: str) -> str:
    """The text on one line, with single spaces."""
    return " ".join(one_line(text, 4 * len(text) + 4).split())


def _new_name(known: Catalogue, name: str, is_new: bool) -> str:
    if not is_new:
        choices = ", ".join(known.causes)
        raise ValueError(f"{name[:60]!r} is no known cause; choose {choices}. For a new one, add --new-cause.")
    if not any(map(str.isalnum, name)):
        raise ValueError("A new cause needs a name.")
    if name.casefold() in RESERVED:
        raise ValueError(f"A cause cannot be called {name!r}: verdicts use that word for something else.")
    if len(name.encode()) > MAX_NAME_BYTES:
        raise ValueError(f"That name is too long for a prompt's budget; keep it to about {MAX_NAME_BYTES} characters.")
    if objection := unsafe_advice(name):
        raise ValueError(f"That name is refused: {objection}.")
    return name
