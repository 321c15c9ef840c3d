"""How likely each cause is, and how likely it is to show each sign. These are reasoned from the physics, not counted.

To teach the reasoner a fault, give it a prior and a signature here, and its words in `causes`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import inf

from agent.catalogue.signs import Extent, Onset, Order, Sign, Size, Trait
from agent.verdicts import UNKNOWN
from sim.events import CheckName, Finding, Place

# Shares of upsets, the most urgent cause first. Jams are the commonest stoppage on a parcel line.
PRIORS = {
    "jam": 0.25,
    "belt_break": 0.03,
    "phase_loss": 0.04,
    "estop_wiring": 0.04,
    "downstream_blockage": 0.10,
    "belt_slip": 0.06,
    "overload": 0.08,
    "undervoltage": 0.05,
    "bearing_wear": 0.05,
    "upstream_starvation": 0.07,
    "sensor_stuck": 0.08,
    "sensor_dirty": 0.07,
    UNKNOWN: 0.08,
}
TOGETHER = 0.5  # two causes at once have this times the product of their priors
STRAY = 0.004  # the chance of a sign or a finding that nothing on the line accounts for
STRAY_TELLING = 0.0005  # and of one that two instruments must agree on
FOUND = 0.94  # the chance that a check finds what is there: people miss things, and faults come and go

FINDINGS = {
    CheckName.WALK_LINE: (Finding.PARCEL_CAUGHT, Finding.BELT_PARTED, Finding.QUEUE_FROM_EXIT),
    CheckName.BELT_TENSION: (Finding.SLACK, Finding.BELT_PARTED),
    CheckName.WEIGH_PARCELS: (Finding.HEAVY,),
    CheckName.BEARING_TEMPERATURE: (Finding.HOT,),
    CheckName.LIGHT_MARGIN: (Finding.LOW_MARGIN, Finding.OUTPUT_FROZEN),
    CheckName.ASK_DOWNSTREAM: (Finding.NOT_ACCEPTING,),
    CheckName.ASK_UPSTREAM: (Finding.NOT_SENDING,),
    CheckName.SUPPLY_VOLTAGE: (Finding.LOW_VOLTS,),
    CheckName.PHASE_CURRENTS: (Finding.UNBALANCED,),
    CheckName.CIRCUIT_TEST: (Finding.CHANNEL_OPEN,),
}

# What a cause cannot bring about. Reviewers' corrections give way to these, and to checks.
_LIGHTER = frozenset({Sign.FALL, Sign.NO_LOAD})
_HEAVIER = frozenset({Sign.RISE, Sign.CREEP})
RULED_OUT_BY: dict[str, frozenset[Sign]] = {
    "jam": _LIGHTER | {Sign.PASSING},
    "belt_break": _HEAVIER | {Sign.PASSING},
    "phase_loss": _LIGHTER,
    "downstream_blockage": _LIGHTER | {Sign.EMPTIED},
    "overload": _LIGHTER,
    "undervoltage": _LIGHTER,
    "bearing_wear": _LIGHTER,
    "upstream_starvation": _HEAVIER | {Sign.PASSING},
}


@dataclass(frozen=True, slots=True)
class Shows:
    """A sign that a cause brings with chance `p`.

    Its absence counts in full once the line has run for `due_s` and one transit since the first sign; at once if
    `due_s` is 0, for a sign that comes first; and never by default. Traits not named share what is left of their kind.
    """

    sign: Sign
    p: float
    due_s: float = inf
    place: Place | None = None  # for a sign at an eye; None is each of the three
    traits: Mapping[Trait, float] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Signature:
    """One way in which a cause shows itself. `share` is its part of the cause's prior."""

    cause: str
    shows: tuple[Shows, ...]
    findings: tuple[Finding, ...] = ()
    place: Place | None = None
    share: float = 1.0


def _rise(p: float, due_s: float, traits: Mapping[Trait, float]) -> Shows:
    return Shows(Sign.RISE, p, due_s, traits=traits)


_STOPPED_SOON = Shows(Sign.ESTOP, 0.8)  # parcels have stopped, so the operator does not wait
_STOPPED_LATER = Shows(Sign.ESTOP, 0.35)
_BY_CHANCE: dict[Trait, float] = {Order.BEFORE: 0.6, Order.AFTER: 0.15}  # beside a timeout that has another cause
_STALLS = (Shows(Sign.STALL_TRIP, 0.12), Shows(Sign.STANDSTILL, 0.05), Shows(Sign.NO_RESTART, 0.05))
MILD_SHARE = 0.1
_NEXT = {Place.ENTRY: Place.MIDDLE, Place.MIDDLE: Place.EXIT}


def _queue(place: Place) -> list[Shows]:
    """On a short line, the queue behind a hold reaches back to the earlier eyes."""
    earlier = list(Place)[: list(Place).index(place)]
    return [Shows(sign, 0.2, place=each) for each in earlier for sign in (Sign.BLOCKED, Sign.HELD)]


def _mild(cause: str, finding: Finding) -> Signature:
    """Too small a change to be seen as it happens, so that it passes for a creep."""
    return Signature(cause, (Shows(Sign.CREEP, 0.99, 0, traits={Extent.FAR: 0.05}),), (finding,), share=MILD_SHARE)


def _jam(place: Place) -> Signature:
    drag: dict[Trait, float] = {Onset.QUICK: 0.95, Onset.STEP: 0.04, Size.MODEST: 0.3, Size.ROOT_THREE: 0.45}
    shows = [
        _rise(0.98, 0, {**drag, Order.BEFORE: 0.94, Order.AFTER: 0.055}),
        Shows(Sign.BLOCKED, 0.99, 360, place),
        *_queue(place),
        Shows(Sign.THERMAL_TRIP, 0.3),
        *_STALLS,
        _STOPPED_SOON,
    ]
    if place in _NEXT:
        shows += [Shows(Sign.HELD, 0.9, place=place), Shows(Sign.OVERDUE, 0.1, place=_NEXT[place])]
    if place is Place.ENTRY:
        shows.append(Shows(Sign.EMPTIED, 0.05))
    return Signature("jam", tuple(shows), (Finding.PARCEL_CAUGHT,), place, 1 / 3)


def _blind(place: Place) -> list[Shows]:
    """A timeout stops the infeed until the next eye counts parcels. The exit has no next eye, so the belt empties."""
    if place is Place.EXIT:
        return [Shows(Sign.EMPTIED, 0.95, 20), _STOPPED_SOON]
    passing = Shows(Sign.PASSING, 0.85, 20, place)
    return [passing, Shows(Sign.HELD, 0.1, place=place), Shows(Sign.EMPTIED, 0.5), _STOPPED_SOON]


def _stuck(place: Place) -> Iterator[Signature]:
    off = Shows(Sign.NO_INFEED, 0.99, 30) if place is Place.ENTRY else Shows(Sign.OVERDUE, 0.99, 0, place)
    for first in (Shows(Sign.BLOCKED, 0.99, 0, place), off):
        yield Signature("sensor_stuck", (first, *_blind(place)), (Finding.OUTPUT_FROZEN,), place, 1 / 6)


def _dirty(place: Place) -> Signature:
    goes_blind = 0.5
    shows = (
        Shows(Sign.LONG_DWELL, 0.9, 0, place),
        Shows(Sign.CHATTER, 0.95, 120, place),
        Shows(Sign.BLOCKED, goes_blind, place=place),
        *(replace(each, p=each.p * goes_blind, due_s=inf) for each in _blind(place)),
    )
    return Signature("sensor_dirty", shows, (Finding.LOW_MARGIN,), place, 1 / 3)


def _wiring(sign: Sign, share: float) -> Signature:
    shows = (Shows(Sign.SUDDEN_ESTOP, 0.95), Shows(Sign.ESTOP, 0.95), Shows(sign, 0.8, 0))
    return Signature("estop_wiring", shows, (Finding.CHANNEL_OPEN,), share=share)


SIGNATURES = (
    *map(_jam, Place),
    *(signature for place in Place for signature in _stuck(place)),
    *map(_dirty, Place),
    Signature(
        "belt_slip",
        (
            Shows(Sign.SLOW, 0.99, 0),
            Shows(Sign.FALL, 0.7),
            Shows(Sign.NO_LOAD, 0.3),
            Shows(Sign.EMPTIED, 0.2),
            Shows(Sign.OVERDUE, 0.4),
            Shows(Sign.NO_INFEED, 0.05),
            _STOPPED_SOON,
        ),
        (Finding.SLACK,),
    ),
    Signature(
        "belt_break",
        (
            Shows(Sign.STANDSTILL, 0.99, 0),
            Shows(Sign.NO_LOAD, 0.97, 10),
            Shows(Sign.FALL, 0.9),
            Shows(Sign.BLOCKED, 0.2),
            Shows(Sign.OVERDUE, 0.6),
            Shows(Sign.NO_INFEED, 0.7),
            _STOPPED_SOON,
        ),
        (Finding.BELT_PARTED,),
    ),
    Signature(
        "overload",
        (
            _rise(0.99, 0, {Onset.GRADUAL: 0.92, Onset.STEP: 0.02, Size.MODEST: 0.6, **_BY_CHANCE}),
            Shows(Sign.THERMAL_TRIP, 0.4),
            *_STALLS,
            _STOPPED_LATER,
        ),
        (Finding.HEAVY,),
        share=1 - MILD_SHARE,
    ),
    _mild("overload", Finding.HEAVY),
    Signature(
        "bearing_wear",
        (
            Shows(Sign.CREEP, 0.95, 0),
            _rise(0.3, inf, {Onset.GRADUAL: 0.9, Size.MODEST: 0.8}),
            Shows(Sign.THERMAL_TRIP, 0.2),
            _STOPPED_LATER,
        ),
        (Finding.HOT,),
    ),
    Signature(
        "downstream_blockage",
        (
            Shows(Sign.BLOCKED, 0.99, 0, Place.EXIT),
            _rise(0.97, 45, {Order.AFTER: 0.96, Order.BEFORE: 0.035, Onset.GRADUAL: 0.6, Onset.QUICK: 0.35}),
            *_queue(Place.EXIT),
            Shows(Sign.THERMAL_TRIP, 0.1),
            _STOPPED_SOON,
        ),
        (Finding.NOT_ACCEPTING, Finding.QUEUE_FROM_EXIT),
    ),
    Signature(
        "upstream_starvation",
        (Shows(Sign.NO_INFEED, 0.99, 20), Shows(Sign.FALL, 0.95, 20), Shows(Sign.NO_LOAD, 0.1), _STOPPED_LATER),
        (Finding.NOT_SENDING,),
    ),
    Signature(
        "undervoltage",
        (
            _rise(0.99, 0, {Onset.STEP: 0.85, Onset.QUICK: 0.11, Size.MODEST: 0.97, **_BY_CHANCE}),
            Shows(Sign.THERMAL_TRIP, 0.15),
            _STOPPED_LATER,
        ),
        (Finding.LOW_VOLTS,),
        share=1 - MILD_SHARE,
    ),
    _mild("undervoltage", Finding.LOW_VOLTS),
    Signature(
        "phase_loss",
        (
            _rise(0.99, 0, {Onset.STEP: 0.95, Onset.QUICK: 0.04, Size.ROOT_THREE: 0.95}),
            Shows(Sign.THERMAL_TRIP, 0.97, 240),
            Shows(Sign.NO_RESTART, 0.9),
            _STOPPED_LATER,
        ),
        (Finding.UNBALANCED,),
        share=0.85,
    ),
    # Lost while the line stood.
    Signature("phase_loss", (Shows(Sign.NO_RESTART, 0.99, 0), _STOPPED_LATER), (Finding.UNBALANCED,), share=0.15),
    _wiring(Sign.ONE_CHANNEL, 0.6),  # a broken core
    _wiring(Sign.DROPOUT, 0.4),  # a loose plug
    # Someone pressed the E-stop for a reason that no instrument shows.
    Signature(UNKNOWN, (Shows(Sign.SUDDEN_ESTOP, 0.98),), share=0.9),
    # Something outside the catalogue, which might show anything.
    Signature(UNKNOWN, (*(Shows(sign, 0.07) for sign in Sign if sign is not Sign.ESTOP), _STOPPED_LATER), share=0.1),
)
