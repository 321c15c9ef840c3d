"""Field checks: what a person sent to look would measure or see. Readings are noisy and a look can miss."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import sqrt
from random import Random

from sim.condition import FULL_GRIP, Condition
from sim.events import CheckName, FieldCheck, Finding, Place
from sim.faults import Fault
from sim.kinds import FaultRow, finding_of
from sim.scenario import FaultPlan
from sim.sizing import Sizing

MISSES = 0.02
IMAGINES = 0.003
NOMINAL_VOLTS = 400
CLEAN_MARGIN = 10.0  # times the light that an eye needs


@dataclass(frozen=True, slots=True)
class CheckResult:
    finding: str
    text: str
    value: float | None = None
    unit: str | None = None
    place: Place | None = None


@dataclass(frozen=True, slots=True)
class Inspector:
    """The person who makes a check. Their readings are noisy, and they sometimes miss or imagine things."""

    rng: Random
    noise: float

    def measures(self, true_value: float, spread: float, digits: int = 0) -> float:
        return round(max(0.0, self.rng.gauss(true_value, spread * self.noise)), digits)

    def notices(self, is_there: bool) -> bool:
        return self.rng.random() < (1 - MISSES * self.noise if is_there else IMAGINES * self.noise)


def _judged(abnormal: bool, finding: Finding) -> Finding:
    return finding if abnormal else Finding.NORMAL


def _walk_line(condition: Condition, person: Inspector) -> CheckResult:
    if condition.parted:
        return CheckResult(Finding.BELT_PARTED, "Walked the line: the belt has parted")
    if person.notices(bool(condition.drag)):
        drag = condition.drag
        place = max(drag, key=drag.__getitem__) if drag else person.rng.choice(list(Place))
        text = f"Walked the line: a parcel is caught near the {place} eye"
        return CheckResult(Finding.PARCEL_CAUGHT, text, place=place)
    if person.notices(not condition.accepting):
        text = "Walked the line: parcels queue back from the exit, with nothing caught"
        return CheckResult(Finding.QUEUE_FROM_EXIT, text, place=Place.EXIT)
    return CheckResult(Finding.NORMAL, "Walked the line: nothing caught, belt whole")


def _belt_tension(condition: Condition, person: Inspector) -> CheckResult:
    if condition.parted:
        return CheckResult(Finding.BELT_PARTED, "Belt tension is nil: the belt has parted", 0.0, "%")
    percent = person.measures(100 * sqrt(condition.grip / FULL_GRIP) * (1 - condition.slip) ** 3, 5)
    text = f"Belt tension is {percent:.0f}% of its setting"
    return CheckResult(_judged(percent < 72, Finding.SLACK), text, percent, "%")


def _weigh_parcels(condition: Condition, person: Inspector) -> CheckResult:
    percent = person.measures(100 * condition.weight, 5)
    return CheckResult(_judged(percent > 125, Finding.HEAVY), f"Parcels weigh {percent:.0f}% of usual", percent, "%")


def _bearing_temperature(condition: Condition, person: Inspector) -> CheckResult:
    celsius = person.measures(42 + 90 * sqrt(condition.bearing_torque), 2.5)
    text = f"Drive bearing is at {celsius:.0f} C; usual is about 42 C"
    return CheckResult(_judged(celsius > 54, Finding.HOT), text, celsius, "C")


def _light_margin(condition: Condition, person: Inspector) -> CheckResult:
    if person.notices(bool(condition.frozen)):
        place = next(iter(condition.frozen), None) or person.rng.choice(list(Place))
        text = f"The {place} eye's output does not change when its beam is broken"
        return CheckResult(Finding.OUTPUT_FROZEN, text, place=place)
    margins = {
        place: CLEAN_MARGIN ** (1 - condition.dirt.get(place, 0.0) - condition.glare.get(place, 0.0)) for place in Place
    }
    margin, place = min((person.measures(true, 0.06 * true, 1), place) for place, true in margins.items())
    if margin < 0.65 * CLEAN_MARGIN:
        text = f"Light margin at the {place} eye is {margin:.1f}x; clean is about {CLEAN_MARGIN:.0f}x"
        return CheckResult(Finding.LOW_MARGIN, text, margin, "x", place)
    return CheckResult(Finding.NORMAL, f"All three eyes switch; the lowest light margin is {margin:.1f}x", margin, "x")


def _ask_downstream(condition: Condition, person: Inspector) -> CheckResult:
    if person.notices(not condition.accepting):
        return CheckResult(Finding.NOT_ACCEPTING, "Downstream says it is not accepting parcels")
    if condition.next_busy:
        return CheckResult(Finding.NORMAL, "Downstream says it is only busy, and nothing is wrong")
    return CheckResult(Finding.NORMAL, "Downstream says it is accepting parcels")


def _ask_upstream(condition: Condition, person: Inspector) -> CheckResult:
    if person.notices(not condition.sending):
        return CheckResult(Finding.NOT_SENDING, "Upstream says it has nothing to send")
    if condition.on_break:
        return CheckResult(Finding.NORMAL, "Upstream says it is on a break, and nothing is wrong")
    return CheckResult(Finding.NORMAL, "Upstream says it has parcels to send")


def _supply_voltage(condition: Condition, person: Inspector) -> CheckResult:
    volts = person.measures(NOMINAL_VOLTS * condition.volts, 5)
    text = f"Supply is {volts:.0f} V; nominal is {NOMINAL_VOLTS} V"
    return CheckResult(_judged(volts < 0.92 * NOMINAL_VOLTS, Finding.LOW_VOLTS), text, volts, "V")


def _phase_currents(condition: Condition, person: Inspector) -> CheckResult:
    percent = min(100.0, person.measures(100 if condition.phase_lost else 3, 1.5))
    text = f"The motor's three phases are {percent:.0f}% out of balance"
    return CheckResult(_judged(percent > 12, Finding.UNBALANCED), text, percent, "%")


def _circuit_test(condition: Condition, person: Inspector) -> CheckResult:
    if person.notices(condition.loose_wire):
        return CheckResult(Finding.CHANNEL_OPEN, "E-stop circuit test: a channel opens with no button pressed")
    return CheckResult(Finding.NORMAL, "E-stop circuit test: both channels are sound")


READINGS: dict[str, Callable[[Condition, Inspector], CheckResult]] = {
    CheckName.WALK_LINE: _walk_line,
    CheckName.BELT_TENSION: _belt_tension,
    CheckName.WEIGH_PARCELS: _weigh_parcels,
    CheckName.BEARING_TEMPERATURE: _bearing_temperature,
    CheckName.LIGHT_MARGIN: _light_margin,
    CheckName.ASK_DOWNSTREAM: _ask_downstream,
    CheckName.ASK_UPSTREAM: _ask_upstream,
    CheckName.SUPPLY_VOLTAGE: _supply_voltage,
    CheckName.PHASE_CURRENTS: _phase_currents,
    CheckName.CIRCUIT_TEST: _circuit_test,
}


def inspect(
    name: str, check: FieldCheck, condition: Condition, faults: Iterable[Fault], person: Inspector
) -> CheckResult:
    """Make a field check. It finds any site's own fault that names it, or else reads the line's condition."""
    for fault in faults:
        if fault.row.check == name and fault.shows and person.notices(True):
            text = f"{check.label}: {fault.row.found or f'found {fault.row.label or fault.kind}'}"
            return CheckResult(finding_of(fault.kind), text, place=fault.where)
    if name in READINGS:
        return READINGS[name](condition, person)
    return CheckResult(Finding.NORMAL, f"{check.label}: nothing wrong")


def findings_of(row: FaultRow, sizing: Sizing) -> list[str]:
    """The abnormal findings that the built-in checks give for this kind of fault, once it has built up."""
    condition, rng = Condition(), Random(0)
    Fault(1, FaultPlan(kind="any", severity=0.7, ramp_s=0), 0.0, rng, sizing, row).act(3_600.0, condition)
    found = (read(condition, Inspector(rng, 0.0)).finding for name, read in READINGS.items() if name != row.check)
    return list(dict.fromkeys(finding for finding in found if finding != Finding.NORMAL))
