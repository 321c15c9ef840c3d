"""Sizing the drive and the controller's limits for a line. Torque and current are shares of their rated values."""

from dataclasses import dataclass
from math import sqrt

from sim.events import Nameplate, Place
from sim.spec import LineSpec

MAGNETISING = 0.16  # the square of the current that the motor draws with no load
USUAL_CURRENT = 0.8
HIGH_CURRENT = 12 / 11
LOW_CURRENT_OF_EMPTY = 0.966
UNDERSPEED = 0.8
TIMEOUT_TRAVEL_M = 8.0
END_EYE_M = 1.5


def current_for(torque: float) -> float:
    return sqrt(MAGNETISING + (1 - MAGNETISING) * torque * torque)


def torque_for(current: float) -> float:
    return sqrt((current * current - MAGNETISING) / (1 - MAGNETISING))


USUAL_TORQUE = torque_for(USUAL_CURRENT)


@dataclass(frozen=True, slots=True)
class Sizing:
    nameplate: Nameplate
    spacing_m: float
    empty_torque: float
    parcel_torque: float  # of one parcel of usual weight


def size(line: LineSpec, name: str, start_s: float) -> Sizing:
    usual_parcels = line.length_m / line.spacing_m
    # On a line that carries few parcels, one more must not be enough to pass the current limit.
    load_torque = USUAL_TORQUE * min(0.8, usual_parcels / 6)
    empty_torque = USUAL_TORQUE - load_torque
    empty_amps = line.rated_amps * current_for(empty_torque)
    nameplate = Nameplate(
        id=1,
        t=round(start_s, 3),
        line=name,
        source="controller",
        rated_amps=line.rated_amps,
        usual_amps=round(line.rated_amps * USUAL_CURRENT, 2),
        empty_amps=round(empty_amps, 2),
        high_amps=round(line.rated_amps * HIGH_CURRENT, 2),
        low_amps=round(empty_amps * LOW_CURRENT_OF_EMPTY, 2),
        length_m=line.length_m,
        speed_mps=line.speed_mps,
        underspeed_mps=round(line.speed_mps * UNDERSPEED, 3),
        parcels_per_min=line.parcels_per_min,
        parcel_length_m=round(min(0.6, 0.4 * line.spacing_m), 3),
        eye_timeout_s=float(round(TIMEOUT_TRAVEL_M / line.speed_mps)),
        eyes_m={Place.ENTRY: END_EYE_M, Place.MIDDLE: line.length_m / 2, Place.EXIT: line.length_m - END_EYE_M},
    )
    return Sizing(nameplate, line.spacing_m, empty_torque, load_torque / usual_parcels)
