"""Which tag is the current, the speed, each eye and so on. Only a tag's name, a site file or a person says so."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from agent.words import fold, wildcard
from beltwatch.errors import BadInput
from beltwatch.inputs.reading import NO_COLUMN, Answer, Question, Reading, SignalRole, listed, quoted
from beltwatch.inputs.signals.cells import AMPS, MPS, SHARES
from beltwatch.inputs.vocabulary import SIGNAL_WORDS, meaning, plain, signal_words
from sim.events import Part

EYES = (SignalRole.ENTRY, SignalRole.MIDDLE, SignalRole.EXIT)
METERS = (SignalRole.CURRENT, SignalRole.SPEED)
SWITCHES = (*EYES, SignalRole.ESTOP, SignalRole.RUNNING)
SOME_EYE = "eye"  # whose name does not say where it is
_PARTS = {
    SignalRole.CURRENT: Part.MOTOR,
    SignalRole.SPEED: Part.SPEED,
    SignalRole.ESTOP: Part.ESTOP,
    **{role: Part(role) for role in EYES},
}
ROLE_NEEDED = ("--signal ROLE=NAME", f"Name a signal's role ({', '.join(SignalRole)})")


class Tag(NamedTuple):
    """A signal as a file names it."""

    name: str
    description: str = ""
    unit: str = ""


def role_named(tag: Tag, site_tags: Mapping[Part, str]) -> str | None:
    """Return the role that a tag's name, description and unit speak of, or that the site gives it."""
    name = re.sub(r"(?i)/min\b", "", f"{tag.name} {tag.description}")  # which is no minimum
    words = signal_words(name)
    if "other" in words or ("alarm" in meaning(name) and "estop" not in words):
        return None
    role = _role_in(words, tag.unit)
    own = next((own for own, part in _PARTS.items() if _has_tag(tag.name, site_tags.get(part, ""))), None)
    if own and (role is None or role == own or (role == SOME_EYE and own in EYES)):
        return None if "setpoint" in words else own
    if role in (*METERS, SignalRole.SETPOINT, SignalRole.RUNNING) and "belt" not in words:
        rest = plain(name)
        for key in (*METERS, "setpoint", "running", "neutral", *EYES):
            rest = SIGNAL_WORDS[key].sub("", rest)
        if re.search(r"[^\W\d]{4}", rest):  # such as the speed of an agitator
            return None
    return role


def _role_in(words: frozenset[str], unit: str) -> str | None:
    """Return the role that words speak of. A unit outweighs them: `V [m/s]` is a speed, and `Supply [V]` is none."""
    if unit in MPS or ("speed" in words and unit in ("", *SHARES)):
        return SignalRole.SETPOINT if "setpoint" in words else SignalRole.SPEED
    if "setpoint" in words:
        return None
    if "estop" in words:
        return SignalRole.ESTOP
    if "eye" in words:
        places = [role for role in EYES if role in words]
        return places[0] if len(places) == 1 else SOME_EYE
    if "running" in words and not words & {"current"}:
        return SignalRole.RUNNING
    return SignalRole.CURRENT if unit in AMPS or ("current" in words and unit in ("", "%")) else None


def _has_tag(name: str, tag: str) -> bool:
    return bool(plain(tag) and wildcard(plain(tag)).match(fold(plain(name))))


def tag_meant(given: str, names: Sequence[str]) -> str | None:
    """Return the one tag that a person means: in any letter case, with or without its unit, and with no `!`."""
    given = given.removeprefix("!")
    for fits in (given.__eq__, lambda name: plain(name) == plain(given), lambda name: _has_tag(name, given)):
        if len(meant := [name for name in names if fits(name)]) == 1:
            return meant[0]
    return None


def assign_roles(
    named: Mapping[str, str | None], chosen: Mapping[SignalRole, str], site_tags: Mapping[Part, str]
) -> dict[SignalRole, str]:
    """Return one conveyor's tag for each role: the chosen one, or else the only one that is named for it.

    Up to three eyes that are only numbered are taken in the order of their numbers.
    """
    roles = {role: name for role, name in chosen.items() if name != NO_COLUMN}
    if len(set(roles.values())) < len(roles):
        raise BadInput("--signal gives two roles to one column or tag; each needs its own.")
    free = {name: role for name, role in named.items() if name not in roles.values()}
    for role in (role for role in SignalRole if role not in chosen):
        fitting = [name for name in free if free[name] == role]
        site_tag = site_tags.get(_PARTS[role], "") if role in _PARTS else ""
        fitting = [name for name in fitting if _has_tag(name, site_tag)] or fitting
        if len(fitting) == 1:
            roles[role] = fitting[0]
        elif fitting:
            answers = [Answer(f"Take {quoted(name)}", Reading(signals={role: name})) for name in fitting[:6]]
            answers.append(Answer("Take none", Reading(signals={role: NO_COLUMN})))
            raise Question(f"Several signals could be the {role}: {listed(fitting)}.", answers)
    eyes = sorted((name for name in free if free[name] == SOME_EYE), key=_by_number)
    if eyes and not chosen.keys() & {*EYES} and not roles.keys() >= {*EYES}:
        places = {1: EYES[:1], 2: EYES[::2], 3: EYES}.get(len(eyes))
        if not places or roles.keys() & {*EYES}:
            unused = Answer("Leave them unused", Reading(signals={role: roles.get(role, NO_COLUMN) for role in EYES}))
            raise Question(f"The names {listed(eyes)} do not say where each eye is.", [unused], needs=ROLE_NEEDED)
        roles |= dict(zip(places, eyes, strict=True))
    if SignalRole.SPEED not in roles and SignalRole.SETPOINT not in chosen:
        roles.pop(SignalRole.SETPOINT, None)
    return {role: roles[role] for role in SignalRole if role in roles}


def _by_number(name: str) -> list[str]:
    return [word.zfill(9) for word in plain(name).split()]
