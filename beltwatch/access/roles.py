"""Who may do what. Every command, decision and change to memory passes `permit` where it is carried out."""

import getpass
from dataclasses import dataclass
from enum import StrEnum

from beltwatch.errors import NotAllowed, checked_text

MAX_NAME_CHARS = 60
SERVER = "this server"  # takes the place of a line's name in an action that concerns every line


class Role(StrEnum):
    OPERATOR = "operator"
    REVIEWER = "reviewer"
    TRAINER = "trainer"


class Action(StrEnum):
    WATCH = "see it"
    OPERATE = "operate the line"
    DECIDE = "decide advisories and close tickets"
    TRAIN = "inject faults or manage lines"
    SEE_TRUTH = "see the injected faults"
    MANAGE_MEMORY = "change the agent's memory"
    SEE_PLANTS = "see or change a plant's history"


ALLOWED = {
    Action.WATCH: (Role.OPERATOR, Role.REVIEWER, Role.TRAINER),
    Action.OPERATE: (Role.OPERATOR, Role.TRAINER),
    Action.DECIDE: (Role.REVIEWER,),
    Action.TRAIN: (Role.TRAINER,),
    Action.SEE_TRUTH: (Role.TRAINER,),
    Action.MANAGE_MEMORY: (Role.TRAINER,),
    Action.SEE_PLANTS: (Role.REVIEWER, Role.TRAINER),
}


@dataclass(frozen=True, slots=True)
class Actor:
    """A person and the roles that they hold. Alone on their own machine, that is all of them."""

    name: str
    roles: frozenset[Role] = frozenset(Role)  # on every line
    posts: frozenset[tuple[Role, str]] = frozenset()  # a role on one line
    browser: str = ""  # identifies the browser that they signed in from

    def __post_init__(self) -> None:
        name = " ".join(checked_text(self.name, "name", MAX_NAME_CHARS).split())
        object.__setattr__(self, "name", name)

    def roles_on(self, line: str) -> frozenset[Role]:
        return self.roles | {role for role, place in self.posts if place == line}

    def may(self, action: Action, line: str) -> bool:
        return not self.roles_on(line).isdisjoint(ALLOWED[action])


def permit(actor: Actor, action: Action, line: str) -> Role:
    """The role in which `actor` does this on `line`. Raises `NotAllowed` if they have none."""
    if not actor.may(action, line):
        raise NotAllowed(f"Only the {' or '.join(ALLOWED[action])} of {line} may {action}.")
    return next(role for role in ALLOWED[action] if role in actor.roles_on(line))


def local_actor(name: str | None) -> Actor:
    """The person at the command line. They hold every role, since they can open the store anyway."""
    try:
        return Actor(getpass.getuser() if name is None else name)
    except (KeyError, OSError):  # a container's user may have no login name
        return Actor("")
