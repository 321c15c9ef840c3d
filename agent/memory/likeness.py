"""How alike two incidents are: by their codes first, then by order, place and size."""

from collections.abc import Iterable
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

from agent.observations import SIGN_KINDS, Kind, Observation
from sim.events import AlarmCode

MAX_SIGNS = 32
ALIKE_AT = 0.7  # two codes of three reach it; one of three does not


class PatternEntry(NamedTuple):
    """The first showing of one code in an incident."""

    code: str
    source: str
    second: int  # since the incident began; order inside one second means nothing
    size: float | None  # the value as a share of its limit


Pattern = tuple[PatternEntry, ...]


def pattern_of(observations: Iterable[Observation]) -> Pattern:
    """Alarms that the agent cannot place count only where there is nothing else to go by but an E-stop."""
    symptoms = [each for each in observations if each.kind in SIGN_KINDS]
    known = [each for each in symptoms if each.kind is not Kind.UNKNOWN]
    symptoms = known if any(each.code != AlarmCode.ESTOP for each in known) else symptoms
    signs: dict[str, PatternEntry] = {}
    for each in symptoms:
        if each.code not in signs and len(signs) < MAX_SIGNS:
            size = each.value / each.limit if each.value is not None and each.limit else None
            signs[each.code] = PatternEntry(each.code, each.source, int(each.t) - int(symptoms[0].t), size)
    return tuple(signs.values())


def codes_of(pattern: Pattern) -> frozenset[str]:
    return frozenset(sign.code for sign in pattern)


def overlap(a: frozenset[str], b: frozenset[str]) -> float:
    """The cosine of two sets of codes."""
    return len(a & b) / sqrt(len(a) * len(b)) if a and b else 0.0


def likeness(a: Pattern, b: Pattern) -> float:
    """The overlap of their codes, less up to 35% for another order, other places and other sizes."""
    if a and a == b:
        return 1.0
    others = {sign.code: sign for sign in b}
    pairs = [(sign, others[sign.code]) for sign in a if sign.code in others]
    if not pairs:
        return 0.0
    swaps = sum((x.second - u.second) * (y.second - v.second) < 0 for (x, y), (u, v) in pairwise(pairs))
    moved = sum(x.source != y.source for x, y in pairs)
    resized = sum(min(1.0, abs(x.size - y.size)) for x, y in pairs if x.size is not None and y.size is not None)
    penalty = 0.2 * swaps / max(1, len(pairs) - 1) + (0.1 * moved + 0.05 * resized) / len(pairs)
    return len(pairs) / sqrt(len(a) * len(b)) * (1 - penalty)
