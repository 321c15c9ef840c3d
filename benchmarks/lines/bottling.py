"""A case conveyor in a bottling hall, between a case packer and a palletiser.

The packer sends cases at a regular pitch, in bursts broken by micro-stops and format changeovers. Its rate and the
belt's speed follow the line's setpoint. The palletiser takes nothing while it changes a pallet or has a stop of its
own. Most belts run on under the queue that forms, and hold the packer once it covers the entry eye; the rest stop and
wait. A variable-speed drive turns the motor and reports every trip with one bit. Operators reset a few times, then
leave the belt for maintenance. The historian stores a value only when it has moved by more than a deadband.

Torque, speed, flux and supply voltage are fractions of their rated values. Lengths are in metres, times in seconds.
"""

import math
import random
from collections import defaultdict, deque
from dataclasses import dataclass

KINDS = (
    "jam", "belt_slip", "belt_break", "overload", "bearing_wear", "sensor_dirty", "sensor_stuck",
    "downstream_blockage", "upstream_starvation", "undervoltage", "phase_loss", "estop_wiring",
)  # fmt: skip
STEP, SCAN = 0.25, 0.5
TORQUE_LIMIT = 1.6
MOVING = ("starting", "running")
ALARMS = {  # code: share of PLCs that have it, priority, wording
    "drive_fault": (1.0, 1, "VFD FAULT"),
    "estop": (1.0, 1, "E-STOP ACTIVE"),
    "estop_mismatch": (0.7, 1, "SAFETY RELAY CHANNEL DISCREPANCY"),
    "start_failed": (0.4, 2, "FAILED TO START"),
    "underspeed": (0.75, 2, "MOTION MONITOR LOW SPEED"),
    "current_high": (0.65, 2, "MOTOR LOAD HIGH"),
    "current_low": (0.25, 3, "MOTOR LOAD LOW"),
    "eye_blocked": (0.9, 2, "PHOTOCELL COVERED TOO LONG"),
    "parcel_overdue": (0.45, 2, "CASE LATE AT PHOTOCELL"),
    "eye_chatter": (0.35, 3, "PHOTOCELL SIGNAL UNSTABLE"),
    "no_infeed": (0.65, 3, "NO CASES FROM PACKER"),
}


class Design:
    """The sizes, drive, PLC options and historian settings of one conveyor."""

    def __init__(self, rng):
        draw = rng.uniform
        self.accumulates = rng.random() < 0.7
        self.length = draw(12, 28) if self.accumulates else draw(7, 16)
        self.case_length, self.per_min, fill = draw(0.28, 0.44), draw(24, 55), draw(0.35, 0.52)
        self.speed = round(self.case_length / fill * self.per_min / 60, 2)
        self.eyes = {"entry": draw(0.4, 0.9), "middle": self.length * draw(0.4, 0.6)}
        self.eyes["exit"] = self.length - draw(0.15, 0.6)
        self.rated_amps, self.magnetising = rng.choice((1.9, 2.6, 3.4, 4.7, 6.3)), draw(0.46, 0.62)
        self.empty_torque, self.sliding = draw(0.22, 0.34), draw(0.4, 0.7)
        # An accumulating belt's motor is sized for a full queue sliding on it.
        full_queue = draw(0.88, 1.05) - self.empty_torque
        product = full_queue * fill / (1 + self.sliding) if self.accumulates else draw(0.24, 0.36)
        self.case_torque = product * self.case_length / fill / self.length
        self.usual_torque = self.empty_torque + product
        self.ramp_s, self.droop, self.thermal_s = draw(1.5, 4), draw(0.005, 0.045), draw(90, 240)
        self.high_amps = self.rated_amps * (draw(0.95, 1.08) if self.accumulates else draw(0.88, 1.0))
        self.low_amps = self.amps(self.empty_torque * 0.6)
        self.underspeed, self.underspeed_s = draw(0.65, 0.85), draw(2, 6)
        # Where the PLC cannot tell a queue from a jam, a covered eye is only a warning, on a long timer.
        self.masks_queue = not self.accumulates or rng.random() < 0.6
        self.eye_timeout = rng.choice((4, 5, 8, 10) if self.masks_queue else (30, 45, 60))
        self.alarms = {code for code, (share, _, _) in ALARMS.items() if rng.random() < share}
        trip_shares = {"underspeed": 0.75, "parcel_overdue": 0.3, "eye_blocked": 0.8 * self.masks_queue}
        self.trips = {code for code, share in trip_shares.items() if rng.random() < share}
        self.trips |= {"drive_fault", "start_failed"}
        self.full_sleep_s = rng.choice((15, 30, 60, 120, math.inf))
        self.idle_sleep_s = rng.choice((120, 180, 300, math.inf, math.inf))
        self.no_infeed_s, self.pallet_cases = rng.choice((45, 60, 90, 120)), rng.choice((60, 72, 80, 96, 120))
        self.pallet_s, self.tag = draw(12, 30), f"CC{rng.randint(301, 460)}"
        self.poll_s, self.records_setpoint = rng.choice((1, 1, 1, 2)), rng.random() < 0.6
        self.amps_band, self.speed_band = self.rated_amps * draw(0.006, 0.025), self.speed * draw(0.01, 0.025)

    def amps(self, torque, flux=1.0):
        active = torque / flux * math.sqrt(1 - self.magnetising**2)
        return self.rated_amps * math.hypot(self.magnetising * flux, active)

    def nameplate(self, rng):
        values = {
            "rated_amps": self.rated_amps,
            "usual_amps": self.amps(self.usual_torque) * rng.uniform(0.94, 1.08),
            "empty_amps": self.amps(self.empty_torque) * rng.uniform(0.95, 1.04),
            "high_amps": self.high_amps,
            "low_amps": self.low_amps,
            "length_m": self.length,
            "speed_mps": self.speed,
            "underspeed_mps": self.speed * self.underspeed,
            "parcels_per_min": round(self.per_min * rng.uniform(0.95, 1.1)),
            "parcel_length_m": self.case_length,
            "eye_timeout_s": self.eye_timeout,
        }
        eyes = {name: round(place, 1) for name, place in self.eyes.items()}
        return {name: round(value, 2) for name, value in values.items()} | {"eyes_m": eyes}


@dataclass(slots=True)
class Case:
    length: float
    torque: float
    front: float = 0.0
    stop_at: float = math.inf


class Eye:
    """A photo-eye, with the cases that have yet to pass it."""

    def __init__(self, name, place):
        self.name, self.place, self.coming = name, place, deque()
        self.covered = self.blocked = False
        self.forced, self.forced_until, self.changed = False, -1.0, 0.0
        self.edges, self.due_at = deque(maxlen=12), math.inf

    def crossing(self, travel):
        """Return how many seconds ago a case's edge crossed the beam, or None if none did."""
        case = self.coming[0]
        past = case.front - self.place - (case.length if self.covered else 0.0)
        if past <= 0:
            return None
        if self.covered:
            self.coming.popleft()
            if self.coming and case.front - case.length - self.coming[0].front < 0.012:
                return None  # cases that touch look like one
        self.covered = not self.covered
        return STEP * min(0.99, past / travel)


class Conveyor:
    """The machine and its neighbours. Their slow stories are generators that yield the seconds to their next turn."""

    def __init__(self, rng):
        self.rng, self.design = rng, Design(rng)
        self.t, self.events, self.state = 0.0, [], "stopped"
        self.cases, self.eyes = deque(), [Eye(name, place) for name, place in self.design.eyes.items()]
        self.setpoint, self.case_length, self.case_weight = 1.0, self.design.case_length, 1.0
        self.packing = self.taking = True
        self.starved = self.dammed = self.changing_over = self.broken = self.drive_tripped = False
        self.next_case = self.command = self.motor = self.mps = self.amps = self.load = self.odometer = 0.0
        self.delivered, self.heat, self.friction, self.channels = 0, 0.4, 1.0, (False, False)
        self.drag = self.wedge = self.slip = self.ripple = 0.0
        self.supply = self.excess_weight = self.phase_gain = self.torque_left = 1.0
        self.emit("state", "controller", state=self.state)
        self.set_channels(False, False)
        for eye in self.eyes:
            self.emit("proximity", eye.name, blocked=False)

    def emit(self, kind, source, ago=0.0, **fields):
        self.events.append({"kind": kind, "t": round(self.t - ago, 3), "line": "line-1", "source": source, **fields})

    def set_channels(self, a_open, b_open):
        self.channels = (a_open, b_open)
        self.emit("estop", "estop", channel_a_open=a_open, channel_b_open=b_open)

    def feed(self):
        """Take the packer's next case, unless its interlocks hold it."""
        entry, design = self.eyes[0], self.design
        if self.t < self.next_case or self.state != "running" or not self.packing or self.starved:
            return
        if (entry.blocked and self.t - entry.changed > 2.5) or (
            self.cases and self.cases[-1].front < self.cases[-1].length + 0.03
        ):
            return
        late = self.t - self.next_case if self.t - self.next_case < STEP else 0.0
        weight = self.case_weight * self.excess_weight
        case = Case(self.case_length * self.rng.gauss(1, 0.008), design.case_torque * weight, (late - STEP) * self.mps)
        self.cases.append(case)
        for eye in self.eyes:
            eye.coming.append(case)
        self.next_case = self.t - late + 60 / design.per_min / self.setpoint * self.rng.gauss(1, 0.015)

    def carry(self, travel):
        """Move each case as far as the one ahead allows, and total the torque that they take."""
        design, cases = self.design, self.cases
        limit, load, held = math.inf, 0.0, 1 + design.sliding
        if self.dammed or not self.taking:
            limit = max(design.length, cases[0].front)
        for case in cases:
            if case.stop_at < limit:
                limit = case.stop_at
            front = case.front + travel
            if front > limit:
                front = limit
                load += case.torque * held
            else:
                load += case.torque
            case.front, limit = front, front - case.length
        self.load = load
        if cases[0].front > design.length + cases[0].length:
            self.load -= cases.popleft().torque
            self.delivered += 1

    def sense(self, travel):
        for eye in self.eyes:
            ago = eye.crossing(travel) if travel and eye.coming else None
            blocked = eye.forced if self.t < eye.forced_until else eye.covered
            if blocked != eye.blocked:
                ago = self.rng.uniform(0, STEP * 0.99) if ago is None else ago
                eye.blocked, eye.changed = blocked, self.t - ago
                eye.edges.append(self.t)
                self.emit("proximity", eye.name, ago, blocked=blocked)

    def drive(self):
        """Ramp the drive, and work out the belt's speed, the motor's current and the drive's thermal image."""
        design, ramp = self.design, SCAN / self.design.ramp_s
        target = self.setpoint if self.state in MOVING else 0.0
        change = max(-2 * ramp, min(ramp, target - self.command))
        self.command = self.command + change if self.state in MOVING or self.state == "stopped" else 0.0
        if self.command < 0.01:
            self.motor, self.amps = 0.0, 0.0
        else:
            belt = (design.empty_torque * (0.85 + 0.15 * self.command) + self.load) * self.friction + self.wedge
            torque = 0.07 if self.broken else belt * (1 - 0.4 * self.slip) + self.drag + 0.25 * change / ramp
            torque = max(0.0, torque * self.rng.gauss(1, 0.015 + self.ripple))
            flux = min(1.0, self.supply / self.command) if self.supply < 1 else 1.0
            available = TORQUE_LIMIT * flux * self.torque_left
            if torque > available:
                self.motor *= max(0.0, 1 - 3 * (torque - available))
            else:
                self.motor = self.command * (1 - design.droop * torque / flux**2) * (0.6 + 0.4 * flux)
            self.amps = design.amps(min(torque, available), flux) * self.phase_gain
        heating = (self.amps / design.rated_amps) ** 2 * (4 if self.motor < 0.3 * self.command else 1)
        self.heat += (heating - self.heat) * SCAN / design.thermal_s
        self.drive_tripped = self.drive_tripped or self.heat > 1.25
        self.mps = 0.0 if self.broken else self.motor * design.speed * (1 - self.slip)
        self.odometer += self.command * design.speed * SCAN

    def packer(self):
        draw = self.rng.uniform
        changeover_at = self.rng.expovariate(1 / 9000) + 300
        while True:
            self.packing = True
            yield 20 + self.rng.expovariate(1 / 130)
            self.packing = False
            if self.t < changeover_at:
                yield draw(4, 25) if self.rng.random() < 0.85 else draw(40, 150)
                continue
            yield draw(70, 120)
            self.changing_over = True
            yield draw(180, 480)
            self.case_length, self.case_weight = self.design.case_length * draw(0.88, 1.12), draw(0.8, 1.15)
            self.changing_over, changeover_at = False, self.t + draw(5000, 14000)

    def palletiser(self):
        while True:
            self.taking, full_at = True, self.delivered + self.design.pallet_cases
            while self.delivered < full_at and self.rng.random() > 1 / 1500:
                yield 1
            self.taking = False
            if self.delivered >= full_at:
                yield self.design.pallet_s * self.rng.uniform(0.9, 1.2)
            if self.delivered < full_at or self.rng.random() < 0.05:
                yield self.rng.uniform(20, 160)

    def line_control(self):
        levels = (1.0, 1.0, 1.0, self.rng.uniform(0.6, 0.75), self.rng.uniform(0.8, 0.9), self.rng.uniform(1.0, 1.1))
        while True:
            yield self.rng.uniform(90, 600)
            self.setpoint = self.rng.choice(levels)
            self.friction += 0.2 * (self.rng.gauss(1, 0.07) - self.friction)

    def mishaps(self):
        """Play the small troubles of a shift: a pressed E-stop, a loose flap of film, a case that hangs and frees."""
        draw = self.rng.uniform
        while True:
            yield self.rng.expovariate(1 / 1200)
            chance, eye = self.rng.random(), self.rng.choice(self.eyes)
            if chance < 0.12 and not any(self.channels):
                self.set_channels(True, True)
                yield draw(20, 120)
                self.set_channels(False, False)
            elif chance < 0.6 and eye.forced_until < self.t:
                for _ in range(self.rng.randint(2, 8)):
                    eye.forced, eye.forced_until = True, max(eye.forced_until, self.t + STEP)
                    yield SCAN
            elif self.cases and (case := self.rng.choice(self.cases)).stop_at == math.inf:
                case.stop_at = place = case.front
                yield draw(2, 7)
                case.stop_at = math.inf if case.stop_at == place else case.stop_at


class Controller:
    """The PLC, the operator who resets it, and the historian that polls it."""

    def __init__(self, belt):
        self.belt, self.design, self.rng = belt, belt.design, belt.rng
        self.active, self.since, self.stored = {}, {}, defaultdict(lambda: -math.inf)
        self.entered = self.fed_at = self.clear_from = 0.0
        self.held = False

    def enter(self, state):
        if state != self.belt.state:
            self.belt.state, self.entered = state, self.belt.t
            self.belt.emit("state", "controller", state=state)

    def announce(self, code, source, active, **fields):
        _, priority, wording = ALARMS[code]
        text = f"{self.design.tag} {wording}" + (f" ({source.upper()})" if source in self.design.eyes else "")
        self.belt.emit("alarm", source, code=code, text=text, priority=priority, active=active, **fields)

    def watch(self, code, source, condition, delay=0.0, value=None, limit=None):
        """Raise an alarm once its condition has lasted. One that trips the belt stays until it is reset."""
        key = (code, source)
        if not condition or code not in self.design.alarms:
            if self.since.pop(key, None) is not None and self.active.get(key) == "warning":
                del self.active[key]
                self.announce(code, source, False)
        elif key not in self.active and self.belt.t - self.since.setdefault(key, self.belt.t) >= delay:
            self.active[key] = "trip" if code in self.design.trips else "warning"
            fields = {} if value is None else {"value": round(value, 2), "limit": round(limit, 2)}
            self.announce(code, source, True, **fields)
            if self.active[key] == "trip" and self.belt.state != "emergency stop":
                self.enter("tripped")

    def watch_motor(self):
        belt, design, running = self.belt, self.design, self.belt.state == "running"
        amps, slow = belt.amps, belt.command * design.speed * design.underspeed
        self.watch("drive_fault", "motor", belt.drive_tripped)
        self.watch("start_failed", "motor", belt.state == "starting", design.ramp_s + 4)
        self.watch("underspeed", "tail", running and belt.mps < slow, design.underspeed_s, belt.mps, slow)
        high = design.high_amps * (0.94 if ("current_high", "motor") in self.active else 1)
        self.watch("current_high", "motor", running and amps > high, 4, amps, design.high_amps)
        self.watch("current_low", "motor", running and amps < design.low_amps, 5, amps, design.low_amps)

    def watch_eyes(self):
        belt, design, running = self.belt, self.design, self.belt.state == "running"
        if design.accumulates and (belt.dammed or not belt.taking):
            self.clear_from = belt.odometer + design.length * 1.05
        armed = running and not (design.masks_queue and belt.odometer < self.clear_from)
        before = None
        for eye in belt.eyes:
            self.watch(
                "eye_blocked", eye.name, armed and eye.blocked and belt.t - eye.changed > SCAN, design.eye_timeout
            )
            self.watch("eye_chatter", eye.name, len(eye.edges) == 12 and belt.t - eye.edges[0] < 4)
            if before and "parcel_overdue" in design.alarms:
                if eye.blocked or belt.t - eye.changed < SCAN:
                    eye.due_at = math.inf
                elif before.blocked and belt.t - before.changed < SCAN:
                    eye.due_at = min(eye.due_at, belt.odometer + (eye.place - before.place) * 1.3 + 2)
                self.watch("parcel_overdue", eye.name, belt.odometer > eye.due_at)
            before = eye
        entry = belt.eyes[0]
        idle = not entry.blocked and belt.t - entry.changed > design.no_infeed_s
        self.watch("no_infeed", "entry", running and idle and belt.t - self.entered > design.no_infeed_s)

    def wanted(self):
        """Say whether the line calls for the belt to run."""
        belt, design = self.belt, self.design
        entry, _, last = belt.eyes
        if belt.packing and not belt.starved:
            self.fed_at = belt.t
        if self.held or belt.changing_over or (belt.t - self.fed_at > design.idle_sleep_s and not last.blocked):
            return False
        if belt.taking and not belt.dammed:
            return True
        if design.accumulates:
            return not (entry.blocked and belt.t - entry.changed > design.full_sleep_s)
        return belt.state in MOVING and not last.blocked

    def scan(self):
        belt = self.belt
        self.watch("estop", "estop", any(belt.channels))
        self.watch("estop_mismatch", "estop", belt.channels[0] != belt.channels[1], 0.5)
        if any(belt.channels):
            self.enter("emergency stop")
        elif belt.state in MOVING or belt.state == "stopped":
            if not self.wanted():
                self.enter("stopped")
            elif belt.state == "stopped":
                self.enter("starting")
            elif belt.state == "starting" and belt.motor > 0.7 * belt.command > 0.69 * belt.setpoint:
                self.enter("running")
        if belt.t % 1 == 0 or belt.drive_tripped:
            self.watch_motor()
        self.watch_eyes()

    def reset(self):
        self.belt.drive_tripped = self.held = False
        for key in [key for key, level in self.active.items() if level == "trip"]:
            del self.active[key]
            self.since.pop(key, None)
            self.announce(*key, False)
        for eye in self.belt.eyes:
            eye.due_at = math.inf
        self.enter("stopped")

    def operator(self):
        """Reset trips, stop a belt that runs but delivers nothing, and give up after a few tries."""
        belt, draw = self.belt, self.rng.uniform
        allowed, patience, tries, last_try, fruitless = self.rng.randint(2, 5), draw(150, 400), 0, 0.0, 0
        while True:
            delivered = belt.delivered
            yield 2
            due = belt.state in MOVING and belt.cases and belt.taking and not belt.dammed
            fruitless = fruitless + 2 if due and belt.delivered == delivered else 0
            self.held = fruitless > patience
            if self.held or belt.state in ("tripped", "emergency stop"):
                tries = tries + 1 if belt.t - last_try < 600 else 1
                if tries > allowed:
                    return
                yield draw(15, 70) + 15 * tries
                while any(belt.channels):
                    yield draw(4, 15)
                self.reset()
                last_try = belt.t

    def moved(self, tag, value, band):
        return abs(value - self.stored[tag]) > band or (value == 0) != (self.stored[tag] == 0)

    def historian(self):
        belt, design, gauss = self.belt, self.design, self.rng.gauss
        while True:
            amps, mps = round(belt.amps * gauss(1, 0.004), 2), round(belt.mps * gauss(1, 0.004), 3)
            extra = {"setpoint_mps": round(belt.setpoint * design.speed, 3)} if design.records_setpoint else {}
            if self.moved("amps", amps, design.amps_band):
                self.stored["amps"] = amps
                belt.emit("current", "motor", amps=amps)
            if self.moved("mps", mps, design.speed_band) or extra != self.stored["extra"]:
                self.stored.update(mps=mps, extra=extra)
                belt.emit("speed", "tail", mps=mps, **extra)
            yield design.poll_s


def growth(belt, seconds, every=1.0):
    """Yield a fault's progress, from 0 to 1 over the given time, and 1 ever after."""
    began = belt.t
    while True:
        yield min(1.0, (belt.t - began) / seconds), every


def jam(belt, rng):
    """A case turns and catches in the guides. The belt slides under it, or it wedges and stalls the drive."""
    place = rng.uniform(1.2, belt.design.length - 0.7)
    while not (case := next((case for case in belt.cases if case.front < place), None)):
        yield 1
    case.stop_at = place
    while case.front < place:
        yield SCAN
    force = rng.uniform(0.03, 0.3) if rng.random() < 0.6 else rng.uniform(0.7, 1.8)
    for progress, wait in growth(belt, rng.uniform(1, 8)):
        belt.wedge, case.stop_at = force * progress, place
        yield wait


def belt_slip(belt, rng):
    """A slack or wet belt loses grip, steadily or in snatches, and more so under load."""
    size, snatches = rng.uniform(0.16, 0.5), rng.random() < 0.4
    for progress, wait in growth(belt, rng.uniform(20, 600)):
        pull = (belt.design.empty_torque + belt.load) / belt.design.usual_torque
        belt.slip = min(0.95, size * progress * pull * (rng.uniform(0.2, 1.8) if snatches else rng.gauss(1, 0.06)))
        yield wait


def belt_break(belt, rng):
    """The joint parts while the belt pulls, sometimes after snagging."""
    while belt.state != "running":
        yield 1
    if rng.random() < 0.3:
        belt.wedge = rng.uniform(0.3, 0.9)
        yield rng.uniform(0.5, 2)
    belt.broken = True


def overload(belt, rng):
    """The packer sends a format far heavier than the belt was sized for."""
    belt.excess_weight = rng.uniform(2.2, 3.4)
    yield 0


def bearing_wear(belt, rng):
    """A shaft bearing drags more and runs rougher as the hours pass."""
    size, shape, roughness = rng.uniform(0.3, 0.7), rng.uniform(1.2, 2.6), rng.uniform(0.01, 0.05)
    for progress, wait in growth(belt, rng.uniform(3.5, 5.5) * 3600, 5):
        belt.drag, belt.ripple = size * progress**shape * rng.gauss(1, 0.05), roughness * progress
        yield wait


def sensor_dirty(belt, rng):
    """Syrup and card dust dim a beam, so that it drops out with no case in it."""
    eye, rate, longest = rng.choice(belt.eyes), rng.uniform(0.15, 0.6), rng.choice((0.4, 0.4, 1.5, 5))
    for progress, wait in growth(belt, rng.uniform(60, 700), SCAN):
        if rng.random() < rate * progress * (1 if belt.mps else 0.2) / max(1, longest):
            eye.forced, eye.forced_until = True, belt.t + rng.uniform(0.1, longest)
        yield wait


def sensor_stuck(belt, rng):
    """An eye is knocked off its reflector, or its output fails."""
    eye = rng.choice(belt.eyes)
    eye.forced, eye.forced_until = rng.random() < 0.6, math.inf
    yield 0


def downstream_blockage(belt, _rng):
    belt.dammed = True
    yield 0


def upstream_starvation(belt, _rng):
    belt.starved = True
    yield 0


def undervoltage(belt, rng):
    """The supply sags. The drive runs out of voltage at speed, and trips when a dip empties its DC link."""
    depth, trip_below = rng.uniform(0.2, 0.3), rng.uniform(0.65, 0.73)
    for progress, wait in growth(belt, rng.uniform(2, 300), 2):
        dip = rng.uniform(0.03, 0.12) if rng.random() < 0.03 else 0.0
        belt.supply = 1 - progress * (depth + dip) - 0.02 * belt.amps / belt.design.rated_amps + rng.gauss(0, 0.005)
        belt.drive_tripped = belt.drive_tripped or belt.supply < trip_below
        yield wait


def phase_loss(belt, rng):
    """A supply fuse opens and the DC link ripples, or a motor lead opens and the motor cannot start again."""
    at_motor, exposed = rng.random() < 0.6, 0.0
    tolerance = rng.uniform(2, 12) if at_motor else rng.uniform(15, 120)
    if at_motor:
        belt.phase_gain, belt.ripple = rng.uniform(1.5, 1.8), 0.08
    else:
        belt.supply, belt.ripple = rng.uniform(0.84, 0.92), rng.uniform(0.07, 0.14)
    while True:
        if at_motor:
            belt.torque_left, belt.phase_gain = (0.55, belt.phase_gain) if belt.motor > 0.3 else (0.0, 2.7)
        exposed = exposed + SCAN if belt.amps else 0.0
        belt.drive_tripped = belt.drive_tripped or exposed > tolerance
        yield SCAN


def estop_wiring(belt, rng):
    """One channel's wire breaks, at once or after a spell of making and breaking."""
    faulty = rng.choice(((True, False), (False, True)))
    for _ in range(rng.choice((0, 0, 2, 4, 9))):
        belt.set_channels(*faulty)
        yield rng.uniform(0.5, 6)
        belt.set_channels(False, False)
        yield rng.uniform(30, 240)
    while True:
        if not any(belt.channels):
            belt.set_channels(*faulty)
        yield SCAN


FAULTS = {kind: globals()[kind] for kind in KINDS}


def run(kind: str | None, seed: int, hours: float = 1.0) -> tuple[list[dict], dict]:
    """Return the events of one run, and its truth: the kind of fault and when it began."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"unknown fault kind: {kind!r}")
    rng = random.Random(f"{kind}/{seed}")
    belt = Conveyor(rng)
    plc = Controller(belt)
    belt.emit("nameplate", "controller", **belt.design.nameplate(rng))
    belt.events.insert(0, belt.events.pop())
    start = float(rng.randint(1200, 1800)) if kind else None
    agenda = defaultdict(list)  # scan number: the stories whose turn it is
    agenda[1] = [belt.packer(), belt.palletiser(), belt.line_control(), belt.mishaps(), plc.operator(), plc.historian()]
    if kind:
        agenda[round(start / SCAN)].append(FAULTS[kind](belt, rng))
    for scan in range(1, int(hours * 3600 / SCAN) + 1):
        travel = belt.mps * STEP
        for _ in range(round(SCAN / STEP)):
            belt.t += STEP
            belt.feed()
            if travel and belt.cases:
                belt.carry(travel)
            belt.sense(travel)
        for story in agenda.pop(scan, ()):
            if (wait := next(story, None)) is not None:
                agenda[scan + max(1, round(wait / SCAN))].append(story)
        plc.scan()
        belt.drive()
    belt.events.sort(key=lambda event: event["t"])
    for number, event in enumerate(belt.events, 1):
        event["id"] = number
    return belt.events, {"kind": kind, "start_s": start, "end_s": None}
