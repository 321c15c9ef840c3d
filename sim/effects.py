"""The few things that a fault can do to the line. A fault is a sum of them."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from math import sqrt

from sim.condition import Condition
from sim.events import Place
from sim.sizing import Sizing

STEADY_SEVERITY = 0.3
LAPSE_CYCLE_S = 60.0
LIGHT_DRAG = 0.1
STALLING_TORQUE = 2.2
HUB_HEAVIEST = 4.0  # how much more a hub's parcels can weigh, in usual parcels


class Effect(StrEnum):
    DRAG = "drag"  # something is caught at one place; its size is the current that it adds, as a share of rated
    HOLD = "hold"  # after a while, parcels cannot get past that place
    SLIP = "slip"  # the drive pulley loses this share of the grip that the usual load needs
    PART_BELT = "part_belt"
    HEAVY_PARCELS = "heavy_parcels"  # sized like drag
    FRICTION = "friction"  # a bearing runs rough and hot; sized like drag
    RUB = "rub"  # the belt rubs on something, which no built-in check finds; sized like drag
    DIM_EYE = "dim_eye"  # at 1 no light gets through
    FREEZE_EYE = "freeze_eye"
    CLOSE_EXIT = "close_exit"
    STOP_FEED = "stop_feed"
    LOW_VOLTS = "low_volts"  # the share of the supply that is lost
    DROP_PHASE = "drop_phase"
    OPEN_ESTOP = "open_estop"
    TRIP_DRIVE = "trip_drive"  # the drive stops itself, and again at every start


class FaultForm(StrEnum):
    """A way in which an effect can strike, other than its usual one."""

    HOLD = "hold"  # parcels are held at once, with hardly any drag
    STALL = "stall"  # they are held at once, and the drag grows until the drive gives up
    EVEN = "even"  # the belt slips by the same share whatever the load
    FLICKER = "flicker"  # the eye flickers more and more, but never goes blind


FORMS = {
    FaultForm.HOLD: Effect.HOLD,
    FaultForm.STALL: Effect.HOLD,
    FaultForm.EVEN: Effect.SLIP,
    FaultForm.FLICKER: Effect.DIM_EYE,
}
AT_A_PLACE = frozenset({Effect.DRAG, Effect.HOLD, Effect.DIM_EYE, Effect.FREEZE_EYE})
ON_THE_MOTOR_ALONE = frozenset({Effect.HEAVY_PARCELS, Effect.FRICTION, Effect.RUB, Effect.LOW_VOLTS})
ON_THE_SENSORS_ALONE = frozenset({Effect.DIM_EYE, Effect.FREEZE_EYE, Effect.OPEN_ESTOP})


@dataclass(slots=True)
class Strike:
    """How one fault has struck, and how far it has got."""

    severity: float
    place: Place
    ramp_s: float
    hold_after_s: float
    stuck_on: bool
    channels: tuple[bool, bool]  # those of the E-stop that it opens
    dropout_every_s: int
    form: FaultForm | None
    offset_m: float  # from its place's eye, along the belt
    sizing: Sizing
    age_s: float = 0.0

    @property
    def level(self) -> float:
        """How far along its ramp it is, 0 to 1."""
        return min(1.0, self.age_s / self.ramp_s) if self.ramp_s else 1.0

    @property
    def size(self) -> float:
        """The strength for its severity, 0 to 1. It rises quickly, so that severity 0.3 is plain in the signals."""
        return sqrt(self.severity)

    @property
    def is_acting(self) -> bool:
        """Whether an all-or-nothing effect acts now. A mild or young one acts for only part of each minute."""
        return self.age_s % LAPSE_CYCLE_S < LAPSE_CYCLE_S * self.severity * self.level / STEADY_SEVERITY

    def extra_torque(self, most_current: float) -> float:
        """The torque that it adds now. At full severity that raises the current by `most_current` of rated."""
        return self.sizing.torque_to_add(most_current * self.size) * self.level


def _drag(line: Condition, strike: Strike, most: float) -> None:
    torque = STALLING_TORQUE * strike.level if strike.form is FaultForm.STALL else strike.extra_torque(most)
    if strike.form is FaultForm.HOLD:
        torque *= LIGHT_DRAG
    line.drag[strike.place] = line.drag.get(strike.place, 0.0) + torque


def _hold(line: Condition, strike: Strike, _: float) -> None:
    if strike.form or strike.age_s >= strike.hold_after_s:
        line.holds |= {(strike.place, strike.offset_m)}


def _slip(line: Condition, strike: Strike, most: float) -> None:
    if strike.form is FaultForm.EVEN:
        line.slip = max(line.slip, most * strike.size * strike.level)
    else:  # the ramp starts from a grip that only just carries the usual load
        line.grip = min(line.grip, strike.sizing.usual_torque * (1.25 - (0.25 + most * strike.size) * strike.level))


def _part_belt(line: Condition, strike: Strike, _: float) -> None:
    line.parted |= strike.level >= 1


def _heavy_parcels(line: Condition, strike: Strike, most: float) -> None:
    sizing = strike.sizing
    extra = strike.extra_torque(most) / (sizing.usual_torque - sizing.empty_torque)
    line.weight += min(extra, HUB_HEAVIEST * strike.size * strike.level) if sizing.line.is_hub else extra


def _friction(line: Condition, strike: Strike, most: float) -> None:
    line.bearing_torque += strike.extra_torque(most)


def _rub(line: Condition, strike: Strike, most: float) -> None:
    line.rub_torque += strike.extra_torque(most)


def _trip_drive(line: Condition, strike: Strike, _: float) -> None:
    line.drive_faulted |= strike.is_acting and strike.level >= 1


def _dim_eye(line: Condition, strike: Strike, most: float) -> None:
    dirt = line.glare if strike.form is FaultForm.FLICKER else line.dirt
    dirt[strike.place] = dirt.get(strike.place, 0.0) + most * strike.size * strike.level


def _freeze_eye(line: Condition, strike: Strike, _: float) -> None:
    if strike.is_acting:
        line.frozen[strike.place] = strike.stuck_on


def _close_exit(line: Condition, strike: Strike, _: float) -> None:
    if strike.is_acting:
        line.accepting = False
        line.holds |= {(Place.EXIT, 0.0)}
        line.queue_friction = 0.4 + 0.2 * strike.severity


def _stop_feed(line: Condition, strike: Strike, _: float) -> None:
    line.sending &= not strike.is_acting


def _low_volts(line: Condition, strike: Strike, most: float) -> None:
    line.volts = min(line.volts, 1 - most * strike.size * strike.level)


def _drop_phase(line: Condition, strike: Strike, _: float) -> None:
    line.phase_lost |= strike.is_acting


def _open_estop(line: Condition, strike: Strike, _: float) -> None:
    """A broken core opens one channel for good; a loose plug drops both for a second, again and again."""
    line.loose_wire = True
    is_open = strike.age_s % strike.dropout_every_s < 1 if all(strike.channels) else True
    if is_open and strike.is_acting:
        was_a, was_b = line.open_channels
        line.open_channels = (was_a or strike.channels[0], was_b or strike.channels[1])


ACTS: dict[Effect, Callable[[Condition, Strike, float], None]] = {
    Effect.DRAG: _drag,
    Effect.HOLD: _hold,
    Effect.SLIP: _slip,
    Effect.PART_BELT: _part_belt,
    Effect.HEAVY_PARCELS: _heavy_parcels,
    Effect.FRICTION: _friction,
    Effect.RUB: _rub,
    Effect.TRIP_DRIVE: _trip_drive,
    Effect.DIM_EYE: _dim_eye,
    Effect.FREEZE_EYE: _freeze_eye,
    Effect.CLOSE_EXIT: _close_exit,
    Effect.STOP_FEED: _stop_feed,
    Effect.LOW_VOLTS: _low_volts,
    Effect.DROP_PHASE: _drop_phase,
    Effect.OPEN_ESTOP: _open_estop,
}
