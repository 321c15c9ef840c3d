"""The twelve faults. To add one, write its effect and give it a row in `NATURES`."""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from random import Random

from sim.effects import Effects
from sim.events import Place
from sim.kinds import FaultKind
from sim.scenario import FaultPlan
from sim.sizing import USUAL_CURRENT, USUAL_TORQUE, Sizing, torque_for

STEADY_SEVERITY = 0.3
LAPSE_CYCLE_S = 60.0
DRAG_STAGE_S = (60.0, 180.0)
SPELL_S = (30.0, 70.0)
RESPITE_S = (40.0, 120.0)
DROPOUT_EVERY_S = (20, 50)


class Fault:
    """One fault on the line. All that its plan leaves open is drawn once, from its own generator."""

    def __init__(self, number: int, plan: FaultPlan, start_t: float, rng: Random) -> None:
        nature = NATURES[plan.kind]
        place, hold_after_s, stuck = rng.choice(list(Place)), rng.uniform(*DRAG_STAGE_S), rng.choice(("on", "off"))
        self.id = number
        self.plan = plan
        self.kind = plan.kind
        self.severity = plan.severity
        self.start_t = start_t
        self.end_t: float | None = None
        self.age_s = 0.0
        self.place = plan.where or place
        self.where = self.place if nature.has_place else None
        self.ramp_s = nature.ramp_s if plan.ramp_s is None else plan.ramp_s
        self.hold_after_s = hold_after_s if plan.hold_after_s is None else plan.hold_after_s
        self.stuck_on = (plan.stuck or stuck) == "on"
        self.channels = rng.choice(((True, False), (False, True), (True, True)))
        self.dropout_every_s = rng.randint(*DROPOUT_EVERY_S)
        self._effect = nature.effect
        self._rng = rng
        self._present = True
        self._turns_at_s = rng.uniform(*SPELL_S) if plan.intermittent else float("inf")

    @property
    def level(self) -> float:
        """How far along its ramp it is, 0 to 1."""
        return min(1.0, self.age_s / self.ramp_s) if self.ramp_s else 1.0

    @property
    def size(self) -> float:
        """Rises quickly at low severities, so that 0.3 is already plain in the signals."""
        return sqrt(self.severity)

    @property
    def bites(self) -> bool:
        """For faults that are all or nothing: a mild or young one lasts only for part of each minute."""
        return self.age_s % LAPSE_CYCLE_S < LAPSE_CYCLE_S * self.severity * self.level / STEADY_SEVERITY

    def extra_torque(self, most_current: float) -> float:
        """Severity is defined by the current it causes: `most_current` more, as a share of rated, at 1."""
        return (torque_for(USUAL_CURRENT + most_current * self.size) - USUAL_TORQUE) * self.level

    def act(self, t: float, effects: Effects, sizing: Sizing) -> None:
        self.age_s = t - self.start_t
        while self.age_s >= self._turns_at_s:
            self._present = not self._present
            self._turns_at_s += self._rng.uniform(*(SPELL_S if self._present else RESPITE_S))
        if self._present and self.severity > 0:
            self._effect(self, effects, sizing)


def _jam(fault: Fault, effects: Effects, _: Sizing) -> None:
    effects.drag[fault.place] = effects.drag.get(fault.place, 0.0) + fault.extra_torque(0.75)
    if fault.age_s >= fault.hold_after_s:
        effects.holds |= {fault.place}


def _belt_slip(fault: Fault, effects: Effects, _: Sizing) -> None:
    # The ramp starts from a grip that only just carries the usual load.
    grip = USUAL_TORQUE * (1.25 - (0.25 + 0.5 * fault.size) * fault.level)
    effects.grip = min(effects.grip, grip)


def _belt_break(fault: Fault, effects: Effects, _: Sizing) -> None:
    effects.parted |= fault.level >= 1


def _overload(fault: Fault, effects: Effects, sizing: Sizing) -> None:
    effects.weight += fault.extra_torque(0.65) / (USUAL_TORQUE - sizing.empty_torque)


def _bearing_wear(fault: Fault, effects: Effects, _: Sizing) -> None:
    effects.bearing_torque += fault.extra_torque(0.6)


def _sensor_dirty(fault: Fault, effects: Effects, _: Sizing) -> None:
    effects.dirt[fault.place] = effects.dirt.get(fault.place, 0.0) + 1.5 * fault.size * fault.level


def _sensor_stuck(fault: Fault, effects: Effects, _: Sizing) -> None:
    if fault.bites:
        effects.frozen[fault.place] = fault.stuck_on


def _downstream_blockage(fault: Fault, effects: Effects, _: Sizing) -> None:
    if fault.bites:
        effects.accepting = False
        effects.holds |= {Place.EXIT}
        effects.queue_friction = 0.4 + 0.2 * fault.severity


def _upstream_starvation(fault: Fault, effects: Effects, _: Sizing) -> None:
    effects.sending &= not fault.bites


def _undervoltage(fault: Fault, effects: Effects, _: Sizing) -> None:
    effects.volts = min(effects.volts, 1 - 0.35 * fault.size * fault.level)


def _phase_loss(fault: Fault, effects: Effects, _: Sizing) -> None:
    effects.phase_lost |= fault.bites


def _estop_wiring(fault: Fault, effects: Effects, _: Sizing) -> None:
    """A broken core opens one channel for good; a loose plug drops both for a second, again and again."""
    effects.loose_wire = True
    is_open = fault.age_s % fault.dropout_every_s < 1 if all(fault.channels) else True
    if is_open and fault.bites:
        was_a, was_b = effects.open_channels
        effects.open_channels = (was_a or fault.channels[0], was_b or fault.channels[1])


@dataclass(frozen=True, slots=True)
class Nature:
    effect: Callable[[Fault, Effects, Sizing], None]
    ramp_s: float  # the natural default
    has_place: bool = False


NATURES = {
    FaultKind.JAM: Nature(_jam, 10, has_place=True),
    FaultKind.BELT_SLIP: Nature(_belt_slip, 60),
    FaultKind.BELT_BREAK: Nature(_belt_break, 0),
    FaultKind.OVERLOAD: Nature(_overload, 120),
    FaultKind.BEARING_WEAR: Nature(_bearing_wear, 3 * 3600),
    FaultKind.SENSOR_DIRTY: Nature(_sensor_dirty, 600, has_place=True),
    FaultKind.SENSOR_STUCK: Nature(_sensor_stuck, 0, has_place=True),
    FaultKind.DOWNSTREAM_BLOCKAGE: Nature(_downstream_blockage, 0),
    FaultKind.UPSTREAM_STARVATION: Nature(_upstream_starvation, 0),
    FaultKind.UNDERVOLTAGE: Nature(_undervoltage, 0),
    FaultKind.PHASE_LOSS: Nature(_phase_loss, 0),
    FaultKind.ESTOP_WIRING: Nature(_estop_wiring, 0),
}
