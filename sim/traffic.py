"""What arrives at the infeed: metered parcels, or the untidy traffic of a hub."""

from collections.abc import Iterator
from math import pi, sin
from random import Random
from typing import NamedTuple

from sim.sizing import Sizing

GAP_SPREAD = 0.1
SIZE_SPREAD = 0.15
LENGTHS = (0.4, 4.0)  # of a hub's parcels, as multiples of the usual
HEAVIEST = 6.0
LEAST_GAP_M = 0.15
WAVE_S = (200.0, 1_500.0)
FLAPS = 0.04  # of the parcels that give more than one pulse, those that give several
HOLE_M = 0.04


class Arrival(NamedTuple):
    length_m: float
    weight: float  # in usual parcels
    to_next_m: float  # from its front to the next one's
    holes_m: tuple[float, ...] = ()  # how far behind its front a beam may get through a bag or a flap


def arrivals(sizing: Sizing, rng: Random) -> Iterator[Arrival]:
    return _hub(sizing, rng) if sizing.line.is_hub else _metered(sizing, rng)


def _metered(sizing: Sizing, rng: Random) -> Iterator[Arrival]:
    """Parcels with nearly even gaps, geared to the belt."""
    random, parcel_m, spacing_m = rng.random, sizing.nameplate.parcel_length_m, sizing.line.spacing_m
    while True:
        length_m = parcel_m * (1 + SIZE_SPREAD * (random() - random()))
        weight = 1 + SIZE_SPREAD * (random() - random())
        yield Arrival(length_m, weight, spacing_m * (1 + GAP_SPREAD * (random() - random())))


def _hub(sizing: Sizing, rng: Random) -> Iterator[Arrival]:
    """Parcels that come at random, in waves, with lulls. Between lulls the mean rate is the line's."""
    line, parcel_m = sizing.line, sizing.nameplate.parcel_length_m
    wave_s, phase = rng.uniform(*WAVE_S), rng.uniform(0, 2 * pi)
    belt_s, lull_at_s = 0.0, rng.expovariate(1 / line.lull_every_s)
    while True:
        length_m = parcel_m * min(max(_skewed(rng, line.length_spread), LENGTHS[0]), LENGTHS[1])
        weight = min(_skewed(rng, line.weight_spread), HEAVIEST)
        spacing_m = line.spacing_m / (1 + line.waves * sin(phase + 2 * pi * belt_s / wave_s))
        to_next_m = length_m + LEAST_GAP_M + rng.expovariate(1) * max(0.0, spacing_m - parcel_m - LEAST_GAP_M)
        if belt_s >= lull_at_s:
            lull_s = line.lull_s * rng.uniform(0.3, 1.7)
            to_next_m += lull_s * line.speed_mps
            lull_at_s = belt_s + lull_s + line.lull_every_s * rng.uniform(0.3, 1.7)
        belt_s += to_next_m / line.speed_mps
        yield Arrival(length_m, weight, to_next_m, _holes(rng, length_m) if rng.random() < line.double_pulses else ())


def _skewed(rng: Random, spread: float) -> float:
    """A log-normal draw whose mean is 1."""
    return rng.lognormvariate(-(spread**2) / 2, spread)


def _holes(rng: Random, length_m: float) -> tuple[float, ...]:
    if rng.random() >= FLAPS:
        return (rng.uniform(0.2, 0.8) * max(0.0, length_m - HOLE_M),)
    return tuple(hole_m for step in range(1, 6) if (hole_m := length_m - 2.5 * HOLE_M * step) > HOLE_M)
