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
    """The codes by which an incident is recalled, in the order that they came.

    Alarms that the agent cannot place count only where there is nothing else to go by but an E-stop.
    """
    signs = [seen for seen in observations if seen.kind in SIGN_KINDS]
    known = [seen for seen in signs if seen.kind is not Kind.UNKNOWN]
    if any(seen.code != AlarmCode.ESTOP for seen in known):
        signs = known
    entries: dict[str, PatternEntry] = {}
    for seen in signs:
        if seen.code not in entries and len(entries) < MAX_SIGNS:
            size = seen.value / seen.limit if seen.value is not None and seen.limit else None
            entries[seen.code] = PatternEntry(seen.code, seen.source, int(seen.t) - int(signs[0].t), size)
    return tuple(entries.values())


def codes_of(pattern: Pattern) -> frozenset[str]:
    return frozenset(sign.code for sign in pattern)


def overlap(a: frozenset[str], b: frozenset[str]) -> float:
    """The cosine of two sets of codes."""
    return len(a & b) / sqrt(len(a) * len(b)) if a and b else 0.0


def likeness(a: Pattern, b: Pattern) -> float:
    """How alike two patterns are: the overlap of their codes, less up to 35% for other orders, places and sizes."""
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
