"""Which tag is the current, the speed, each eye and so on: by the site's tags, by words, and by the samples."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agent.alarms import asset_key
from agent.alarms.assets import conveyor_in, conveyors_in
from agent.catalogue.rules import AlarmRule
from beltwatch.errors import BadInput
from beltwatch.inputs.logs.vocabulary import Word, meaning, plain, signal_words
from beltwatch.inputs.reading import NO_COLUMN, Question, SignalRole, listed, quoted
from beltwatch.inputs.signals.cells import AMPS, MPS, unit_in
from beltwatch.inputs.signals.series import Series
from sim.events import Part

EYES = (SignalRole.ENTRY, SignalRole.MIDDLE, SignalRole.EXIT)
ANALOGUE = (SignalRole.CURRENT, SignalRole.SPEED)
BUSY_EDGES = 40  # a nameless switch that changes this often, and as often as once a minute, is an eye
LONGEST_LAG_S = 120
_ROLE_WORDS = frozenset({"current", "speed", "estop", "running", "eye"})
_PARTS = {
    SignalRole.CURRENT: Part.MOTOR,
    SignalRole.SPEED: Part.SPEED,
    SignalRole.ESTOP: Part.ESTOP,
    SignalRole.RUNNING: Part.CONVEYOR,
}


class RolesNeeded(Question):
    def __init__(self, problem: str, remedy: str, tags: Sequence[str]) -> None:
        super().__init__(problem, remedy)
        self.tags = tuple(tags)


@dataclass(frozen=True)
class SignalTag:
    name: str
    about: str
    unit: str
    samples: Series  # of a few days

    @cached_property
    def words(self) -> frozenset[str]:
        return _words(f"{self.name} {self.about}", self.unit)

    @cached_property
    def is_switch(self) -> bool:
        return set(np.unique(self.samples.good.value).tolist()) <= {0.0, 1.0, -1.0}

    @property
    def is_busy(self) -> bool:
        t = self.samples.changes.t
        return len(t) >= BUSY_EDGES and bool(np.median(np.diff(t)) < 60)


def may_have_a_role(name: str, unit: str, tags: Mapping[Part, str]) -> bool:
    return bool(_words(name, unit or unit_in(name)) & _ROLE_WORDS) or any(_is_tag(each, name) for each in tags.values())


def roles_of(
    found: Sequence[SignalTag], chosen: Mapping[SignalRole, str], tags: Mapping[Part, str], asset: str
) -> dict[SignalRole, SignalTag]:
    """Those that are chosen, and for the rest the likeliest. `asset` picks among the tags of several conveyors."""
    roles = {role: _named(name, found, role) for role, name in chosen.items() if name.casefold() != NO_COLUMN}
    if len({each.name for each in roles.values()}) < len(roles):
        raise BadInput("--signal gives two roles to one column or tag; each needs its own.")

    names = [each.name for each in found]
    conveyors = {asset_key(n): n for n in conveyors_in(names).values() if n}
    asset = asset or next(filter(None, (conveyor_in(each.name) for each in roles.values())), "")
    others = conveyors.keys() - {asset_key(asset)} if asset_key(asset) in conveyors else set()

    def free(*, switches: bool) -> list[SignalTag]:
        rest = [each for each in found if all(each is not other for other in roles.values())]
        rest = [each for each in rest if asset_key(conveyor_in(each.name)) not in others]
        rest = [each for each in rest if "wish" not in each.words and len(each.samples.good.t)]
        return [
            each
            for each in rest
            if each.is_switch == switches or (not switches and each.words & {*ANALOGUE} and each.unit)
        ]

    is_mixed = False
    for role, part in _PARTS.items():
        site_tag = tags.get(part, "")
        among = free(switches=role not in ANALOGUE)
        fitting = [each for each in among if role in each.words]
        fitting = fitting or [
            e
            for e in among
            if role is not SignalRole.RUNNING and _is_tag(site_tag, e.name) and not e.words & _ROLE_WORDS
        ]
        is_mixed |= len(fitting) + (role in roles) > 1 and role is SignalRole.CURRENT
        if role not in chosen and (fitting := _narrowed(fitting, site_tag, asset)):
            if len(fitting) > 1 and role in ANALOGUE:
                problem = f"Several signals could be the {role}: {listed([each.name for each in fitting])}."
                remedy = f"Name this conveyor's with --signal {role}=NAME, or the conveyor with --asset."
                raise RolesNeeded(problem, remedy, names)
            if len(fitting) == 1:
                roles[role] = fitting[0]
    eyes = [
        each
        for each in free(switches=True)
        if "eye" in each.words or (each.is_busy and not each.words & _ROLE_WORDS) or _is_a_sites_eye(tags, each.name)
    ]
    roles |= _eyes(eyes, [role for role in EYES if role not in chosen], tags, asset, is_mixed)
    if not roles.keys() - {SignalRole.ESTOP, SignalRole.RUNNING} and not chosen:
        problem = f"None of {listed(names)} looks like a conveyor's current, speed or eye."
        remedy = f"Name them with --signal ROLE=NAME; the roles are {', '.join(SignalRole)}."
        raise RolesNeeded(problem, f"{remedy} If it is an alarm log, name its codes with --code.", names)
    guessed = sorted({asset_key(conveyor_in(tag.name)) for role, tag in roles.items() if role not in chosen} - {""})
    if len(guessed) > 1:
        problem = f"The signals belong to several conveyors: {listed([conveyors[each] for each in guessed])}."
        remedy = "Import one at a time with --asset, or name its signals with --signal ROLE=NAME."
        raise RolesNeeded(problem, remedy, names)
    return {role: roles[role] for role in SignalRole if role in roles}


def _words(name: str, unit: str) -> frozenset[str]:
    """A unit outweighs a word: `V [m/s]` is a speed, and `Supply [V]` is none. An alarm's bit is no signal."""
    words = signal_words(re.sub(r"(?i)/min\b", "", name))  # which is no minimum
    if Word.ALARM in meaning(name) and "estop" not in words:
        return frozenset({"wish"})
    by_unit = {"current"} if unit in AMPS else {"speed"} if unit in MPS else set()
    return words - {*ANALOGUE} | by_unit if by_unit or unit not in ("", "%", "rpm", "hz", "1/min") else words


def _is_tag(tag: str, name: str) -> bool:
    return bool(plain(tag)) and AlarmRule(plain(tag), "").fits(plain(name))


def _is_a_sites_eye(tags: Mapping[Part, str], name: str) -> bool:
    return any(_is_tag(tags.get(Part(role), ""), name) for role in EYES)


def _named(name: str, found: Sequence[SignalTag], role: SignalRole) -> SignalTag:
    """In any letter case, and with or without its unit."""
    name = name.removeprefix("!")
    for fits in (name.__eq__, lambda each: plain(each) == plain(name), lambda each: _is_tag(name, each)):
        if len(named := [each for each in found if fits(each.name)]) == 1:
            if role not in ANALOGUE and len(np.unique(named[0].samples.good.value)) > 2:
                raise BadInput(f"{quoted(named[0].name)} has more than two values, so it cannot be the {role} signal.")
            return named[0]
    raise BadInput(
        f"--signal {role}: there is no one signal {quoted(name)}. The file has {listed([e.name for e in found])}."
    )


def _narrowed(fitting: list[SignalTag], tag: str, asset: str) -> list[SignalTag]:
    """To those with the site's tag, or else with the conveyor's name or number."""
    for name in (tag, asset, *re.findall(r"\d+", asset)[-1:]):
        if some := [each for each in fitting if _is_tag(name, each.name)]:
            return some
    return fitting


def _eyes(
    eyes: list[SignalTag], open_roles: list[SignalRole], tags: Mapping[Part, str], asset: str, is_mixed: bool
) -> dict[SignalRole, SignalTag]:
    """Those that say where they are, and then the rest in the order that parcels pass them."""
    roles: dict[SignalRole, SignalTag] = {}
    if is_mixed or len(eyes) > len(EYES):
        own = [each for each in eyes if _is_tag(asset, each.name) or _is_a_sites_eye(tags, each.name)]
        eyes = own if own or is_mixed else eyes
    for role in open_roles:
        named = [each for each in eyes if _is_tag(tags.get(Part(role), ""), each.name)]
        if named := named or [each for each in eyes if each.words & {*EYES} == {role}]:
            roles[role], eyes = named[0], [each for each in eyes if each is not named[0]]
    left = [role for role in open_roles if role not in roles]
    eyes = _in_order([each for each in eyes if not each.words & {*EYES}])
    if len(eyes) == 2 and len(left) == len(EYES):
        left.remove(SignalRole.MIDDLE)
    if len(eyes) > len(left):
        eyes = [eyes[0], eyes[len(eyes) // 2], eyes[-1]] if len(left) == len(EYES) else []
    return roles | dict(zip(left, eyes, strict=False))


def _in_order(eyes: list[SignalTag]) -> list[SignalTag]:
    """By their numbers, unless the same parcels plainly reach them in another order."""
    eyes = sorted(eyes, key=lambda each: [word.zfill(9) for word in plain(each.name).split()])
    lags = [0, *(_lag_s(eyes[0].samples, each.samples) for each in eyes[1:])]
    known = [lag for lag in lags if lag is not None]
    return [eyes[place] for place in np.argsort(known, kind="stable")] if len(known) == len(eyes) else eyes


def _lag_s(first: Series, other: Series) -> int | None:
    """How much later `other` repeats `first`, if one delay stands clear of the rest. Even gaps give none."""
    seconds = first.changes.t[min(1, len(first.changes.t) - 1)] + np.arange(3_600.0)
    a, b = (np.abs(np.diff(np.nan_to_num(each.good.at(seconds)))) for each in (first, other))
    scores = np.correlate(a - a.mean(), np.pad(b - b.mean(), LONGEST_LAG_S), "valid")[::-1]
    best = int(scores.argmax())
    rest = np.delete(scores, range(max(0, best - 3), min(len(scores), best + 4)))
    return best - LONGEST_LAG_S if scores[best] > 1.8 * rest.max() > 0 else None
