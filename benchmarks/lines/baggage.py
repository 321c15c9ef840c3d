"""A transport belt in an airport's baggage hall, with its motor, instruments, PLC and attendants.

Bags come in flight waves with quiet spells between. The belt times out when empty and wakes ahead of the next bag.
When the next belt is full or stopped it dies back, at once or when a bag reaches the exit eye, and bags queue
upstream. The geared motor is started direct on line, by a soft starter or by a variable-speed drive. Straps flick
the eyes and sometimes hang in one; soft bags sag under a beam or slide out of their tracking window. Attendants
reset a trip a few times, then leave the belt standing for maintenance.

Torque, current, voltage and shaft speed are per unit of the motor's rating; all else is in SI units.
"""

import math
import random
from collections import deque
from heapq import heappop, heappush
from typing import NamedTuple

KINDS = (
    "jam", "belt_slip", "belt_break", "overload", "bearing_wear", "sensor_dirty", "sensor_stuck",
    "downstream_blockage", "upstream_starvation", "undervoltage", "phase_loss", "estop_wiring",
)  # fmt: skip
EYES = ("entry", "middle", "exit")
STEP = 0.25
BAG_KG, BAG_M = 17.0, 0.72
ALARMS = {  # wording, priority, share of PLCs that have it
    "current_high": ("MOTOR CURRENT HIGH", 2, 0.65),
    "current_low": ("MOTOR CURRENT LOW", 3, 0.3),
    "thermal_trip": ("MOTOR OVERLOAD TRIPPED", 1, 1),
    "overcurrent_trip": ("MOTOR PROTECTOR TRIPPED", 1, 1),
    "start_failed": ("FAILED TO START", 1, 0.6),
    "drive_fault": ("DRIVE FAULT", 1, 1),
    "underspeed": ("BELT MOTION FAULT", 1, 0.8),
    "eye_blocked": ("BAG JAM", 2, 1),
    "parcel_overdue": ("MISSING BAG", 3, 0.65),
    "eye_chatter": ("PEC UNSTABLE", 3, 0.35),
    "no_infeed": ("NO BAGS RECEIVED", 3, 0.35),
    "estop": ("E-STOP ACTIVE", 1, 1),
    "estop_mismatch": ("E-STOP CHANNEL DISCREPANCY", 1, 0.7),
}


class Bag(NamedTuple):
    due: float
    length: float
    kg: float
    soft: bool


class Design:
    """One conveyor's sizes, settings and recording."""

    def __init__(self, rng):
        u, pick = rng.uniform, rng.choice
        self.length, self.speed = round(u(7, 20), 1), pick((0.6, 0.75, 1.0, 1.0, 1.25, 1.5))
        self.eyes = {"entry": u(0.3, 0.7), "middle": self.length * u(0.4, 0.6), "exit": self.length - u(0.5, 0.9)}
        self.rate, self.gap = min(u(8, 20), 22 * self.speed), u(0.35, 0.8)
        self.drive = pick(("direct", "direct", "soft", "variable", "variable"))
        self.rated = pick((2.6, 3.5) if self.length < 12 else (3.5, 4.8, 6.4))
        self.magnetising, self.motor_slip, self.inrush = u(0.42, 0.58), u(0.04, 0.06), u(4.8, 6.5)
        self.ramp, self.inertia, self.thermal_s = u(1, 2.5), u(0.5, 0.9), u(180, 300)
        self.friction, full_belt_kg = u(0.36, 0.52), BAG_KG * self.length / (BAG_M + self.gap)
        self.per_kg = (u(0.85, 1.05) - self.friction) / full_belt_kg  # the motor is sized for a full belt
        self.bag_torque = self.per_kg * BAG_KG * self.rate / 60 * self.length / self.speed
        self.high, self.low = self.rated * u(1.0, 1.15), self.amps(self.friction * 0.55)
        self.underspeed, self.motion_s = self.speed * u(0.7, 0.88), pick((2, 3, 5))
        self.eye_timeout, self.window = round(u(2.4, 3.6) / self.speed + 1, 1), u(0.6, 1.2)
        self.sleep_s, self.wake_s = self.length / self.speed + pick((10, 20, 30, 60, 120)), u(4, 9)
        self.idle_alarm_s, self.miss_limit = pick((240, 300, 600)), pick((3, 3, 5, math.inf))
        self.cascade, self.one_drive_bit = rng.random() < 0.25, self.drive != "direct" and rng.random() < 0.7
        self.codes = {code for code, (_, _, share) in ALARMS.items() if rng.random() < share}
        self.period, self.deadband = pick(((1, 0), (1, 0), (1, 0), (2, 0), (1, 0.015)))
        self.logs_setpoint = self.drive == "variable" and rng.random() < 0.6
        self.tag = f"{pick(('TC', 'OB', 'TX', 'ML'))}{rng.randint(1, 6)}-{rng.randint(2, 38):02d}"

    def amps(self, torque, flux=1.0):
        return self.rated * math.sqrt((self.magnetising * flux) ** 2 + (1 - self.magnetising**2) * (torque / flux) ** 2)

    def nameplate(self, rng):
        off = rng.uniform(0.94, 1.07)
        values = {
            "rated_amps": self.rated, "usual_amps": self.amps(self.friction + self.bag_torque * 0.8) * off,
            "empty_amps": self.amps(self.friction) * off, "high_amps": self.high, "low_amps": self.low,
            "length_m": self.length, "speed_mps": self.speed, "underspeed_mps": self.underspeed,
            "parcels_per_min": round(self.rate * rng.uniform(0.7, 1.2)), "parcel_length_m": 0.75,
            "eye_timeout_s": self.eye_timeout,
        }  # fmt: skip
        eyes = {name: round(place, 1) for name, place in self.eyes.items()}
        return {name: round(value, 2) for name, value in values.items()} | {"eyes_m": eyes}


def timetable(rng, design, end):
    """Return the bags of one flight wave after another, with a straggler in some quiet spells."""
    times, t = [], rng.uniform(0, 60)
    while t < end:
        span, rate, quiet = rng.uniform(300, 1000), design.rate * rng.uniform(0.7, 1.25) / 60, rng.uniform(60, 540)
        opens = t
        while (t := t + rng.expovariate(rate * (0.5 + 0.75 * math.sin(math.pi * (t - opens) / span)))) < opens + span:
            times.append(t)
        times += sorted(t + rng.uniform(0, quiet) for _ in range(rng.choice((0, 0, 1, 2))))
        t += quiet
    bags = deque()
    for due in times:
        length = rng.uniform(1.1, 1.5) if rng.random() < 0.025 else rng.triangular(0.4, 1.0, BAG_M)
        bags.append(Bag(due, length, rng.triangular(4, 32, 15), rng.random() < 0.25))
    return bags


def spells(rng, end, every, shortest, longest):
    """Yield the start and end of random interruptions, most of them short."""
    t = 30
    while (t := t + rng.expovariate(1 / every)) < end:
        start, t = t, t + shortest * (longest / shortest) ** rng.random()
        yield start, t


class Fault:
    """A fault's size, pace, place and variant. It has no effect until `kind` is set."""

    def __init__(self, rng, design, kind, bags):
        self.kind, self.size, self.variant = None, rng.random(), rng.random()
        self.eye, self.channel = rng.choice(EYES), rng.randrange(2)
        self.place = rng.uniform(1.2, design.length - 1)
        self.pace = rng.uniform(11_000, 18_000) if kind == "bearing_wear" else rng.uniform(30, 700)
        self.start = rng.uniform(1200, 1800)
        if kind in ("jam", "belt_break"):
            self.start = rng.choice([bag.due for bag in bags if 1200 < bag.due < 1740] or [self.start])

    def growth(self, t):
        return min(1.0, (t - self.start) / self.pace)


class Motor:
    """The geared motor, its starter or drive, and their protection."""

    def __init__(self, design):
        self.design, self.volts, self.open_phase = design, 1.0, False
        self.shaft = self.amps = self.on_s = self.strain_s = 0.0
        self.heat = 0.3

    def coast(self):
        self.shaft = max(0.0, self.shaft - STEP / 0.5)
        self.amps = self.on_s = self.strain_s = 0.0
        self.heat *= 1 - STEP / (2 * self.design.thermal_s)

    def turn(self, load):
        """Advance one powered step, and return the code of any protection that trips."""
        d = self.design
        self.on_s += STEP
        (self.on_inverter if d.drive == "variable" else self.on_mains)(load)
        current = self.amps / d.rated
        self.heat += (current * current * (1.3 if self.open_phase else 1) - self.heat) * STEP / d.thermal_s
        self.strain_s = self.strain_s + STEP if current > (1.45 if d.drive == "variable" else 2.8) else 0.0
        if self.heat > 1.3 or self.strain_s > 6:
            return "drive_fault" if d.one_drive_bit else "thermal_trip" if self.heat > 1.3 else "overcurrent_trip"
        return None

    def on_mains(self, load):
        d, volts = self.design, self.volts
        if d.drive == "soft" and self.on_s < d.ramp:
            volts *= 0.5 + 0.5 * self.on_s / d.ramp
        torque = volts * volts * (2.4 if self.shaft > 0.7 else 1.9)
        if self.open_phase:
            torque *= 0.5 if self.shaft > 0.7 else 0
        settled = 1 - d.motor_slip * load / (volts * volts) * (1.7 if self.open_phase else 1)
        reach = self.shaft + (torque - load) * STEP / d.inertia
        if torque > load and reach >= settled - 0.03:
            self.shaft, self.amps = settled, d.amps(load, volts) * (1.85 if self.open_phase else 1)
        else:
            self.shaft = max(0.0, min(reach, settled))
            self.amps = d.rated * d.inrush * volts * (1 - 0.6 * self.shaft**3) * (0.87 if self.open_phase else 1)

    def on_inverter(self, load):
        d = self.design
        flux = min(1.0, self.volts * 1.03 / max(self.shaft, 0.1))
        limit = 1.65 * flux * (0.25 if self.open_phase else 1)
        target = min(1.0, self.on_s / d.ramp) * (1 - 0.3 * d.motor_slip * load / (flux * flux))
        torque = min(limit, load + (target - self.shaft) * d.inertia / STEP)
        self.shaft = max(0.0, self.shaft + (torque - load) * STEP / d.inertia)
        self.amps = d.amps(1.4 if self.open_phase else torque, flux)


class Conveyor:
    """The belt with its bags, its PLC and its attendants, stepped through one run."""

    def __init__(self, rng, kind, end):
        self.rng, self.kind, self.end, self.design = rng, kind, end, Design(rng)
        self.waiting = timetable(rng, self.design, end)
        self.fault, self.motor = Fault(rng, self.design, kind, self.waiting), Motor(self.design)
        self.events, self.timers, self.marks, self.serial = [], [], [], 0
        self.t = self.travel = self.speed = self.free_at = self.kg = self.drag = self.wander = self.extra = 0.0
        self.mains, self.grip, self.heavier = rng.uniform(0.98, 1.03), math.inf, 1.0
        self.pile, self.caught, self.broken, self.full, self.hung = None, False, False, 0, []
        self.cover, self.blocked, self.stuck = dict.fromkeys(EYES, 0), dict.fromkeys(EYES, False), None
        self.covered_s, self.seen = dict.fromkeys(EYES, 0.0), dict.fromkeys(EYES, -9.0)
        self.edges, self.misses = {eye: deque(maxlen=14) for eye in EYES}, dict.fromkeys(EYES, 0)
        self.state, self.active, self.since, self.expected, self.logged = "stopped", {}, {}, [], {}
        self.tracked = self.awake_until = self.last_bag = self.hold_until = self.good_s = self.slow_s = 0.0
        self.held, self.pressed, self.wire_open, self.channels = False, False, False, (False, False)
        self.tries, self.patience = 0, rng.randint(3, 5)

    def emit(self, kind, source, **fields):
        self.events.append({"kind": kind, "id": 0, "t": round(self.t, 3), "line": "line-1", "source": source, **fields})

    def at(self, t, action, *args):
        self.serial += 1
        heappush(self.timers, (max(t, self.t), self.serial, action, args))

    def mark(self, travel, action, *args):
        """Call `action` when the belt has travelled this far."""
        self.serial += 1
        heappush(self.marks, (travel, self.serial, action, args))

    def add(self, name, amount):
        setattr(self, name, getattr(self, name) + amount)

    # Bags and eyes

    def admit(self):
        """Take the next bag, and mark along the belt's travel all that will happen to it."""
        d, rng, bag = self.design, self.rng, self.waiting.popleft()
        if self.t - bag.due > 180:  # sent round by another route
            return
        origin, kg = self.travel + rng.uniform(0, 0.25), bag.kg * (self.heavier if rng.random() < 0.85 else 1)
        self.free_at = origin + bag.length + (0.02 if rng.random() < 0.03 else d.gap)
        self.kg += kg
        rest, lag = self.pile, 0.0
        if rest is None:
            self.mark(origin + d.length + bag.length / 2, self.add, "kg", -kg)
        else:
            self.pile -= bag.length * rng.uniform(0.8, 1)
            self.mark(origin + rest, self.pile_up, kg)
        for eye, place in d.eyes.items():
            for front, back in self.shadows(bag) if rest is None else [(0, bag.length)]:
                if rest is None or place + front <= rest:
                    self.mark(origin + lag + place + front, self.shade, eye, 1)
                    if rest is None or place + back <= rest:
                        self.mark(origin + lag + place + back, self.shade, eye, -1)
            if rest is None and bag.soft and rng.random() < 0.0015:
                self.mark(origin + lag + place + bag.length / 2, self.hang, eye)
            lag += rng.uniform(0.3, 1.4) if bag.soft and rng.random() < 0.015 else rng.gauss(0, 0.025)

    def shadows(self, bag):
        """Return the stretches, measured back from a bag's nose, that break one beam."""
        chance, length = self.rng.random(), bag.length * self.rng.uniform(0.94, 1.04)
        if bag.soft and chance < 0.06:
            return [(0, length * 0.45), (length * self.rng.uniform(0.5, 0.65), length)]
        if chance > (0.82 if bag.soft else 0.97):
            strap = length + self.rng.uniform(0.04, 0.25)
            return [(0, length), (strap, strap + self.rng.uniform(0.02, 0.06))]
        return [(0, length)]

    def pile_up(self, kg):
        self.drag += kg * self.design.per_kg * 1.2
        if self.fault.kind == "jam" and not self.caught:
            self.caught, self.fault.start = True, self.t
            wedged = self.fault.variant < 0.45
            self.drag += 0.5 + 1.5 * self.fault.size if wedged else 0.06 + 0.3 * self.fault.size

    def hang(self, eye):
        self.hung.append(eye)
        self.shade(eye, 1)

    def shade(self, eye, change):
        self.cover[eye] += change
        blocked = self.stuck if self.stuck is not None and eye == self.fault.eye else self.cover[eye] > 0
        if blocked == self.blocked[eye]:
            return
        if not blocked and change < 0 and self.fault.kind == "sensor_dirty" and self.slow_to_clear(eye):
            return
        self.blocked[eye] = blocked
        self.emit("proximity", eye, blocked=blocked)
        self.track(eye, blocked)

    def slow_to_clear(self, eye):
        """With little light to spare, an eye may stay dark for a while after a bag has gone."""
        fault = self.fault
        if eye != fault.eye or self.rng.random() > 0.6 * fault.growth(self.t):
            return False
        self.at(self.t + self.rng.expovariate(1 / (0.15 + 2 * fault.variant**2)), self.shade, eye, 0)
        return True

    # The PLC and the attendants

    def set_state(self, state):
        if state != self.state:
            self.state = state
            self.emit("state", "controller", state=state)

    def alarm(self, code, source, active, **detail):
        if code not in self.design.codes or active == ((code, source) in self.active):
            return
        if active:
            self.active[code, source] = self.t
        else:
            del self.active[code, source]
        words, priority, _ = ALARMS[code]
        text = f"{self.design.tag} {words}" + (f" {source.upper()} PEC" if source in EYES else "")
        detail = {name: round(value, 2) for name, value in detail.items()}
        self.emit("alarm", source, code=code, text=text, priority=priority, active=active, **detail)

    def trip(self, code, source, state="tripped", **detail):
        if code not in self.design.codes:
            return
        self.alarm(code, source, True, **detail)
        if self.state not in ("tripped", "emergency stop"):
            self.tries = 1 if self.good_s > 180 else self.tries + 1
            self.good_s = 0.0
            if self.tries <= self.patience:
                self.at(self.t + self.rng.uniform(25, 130), self.reset)
        if self.state != "emergency stop":
            self.set_state(state)

    def reset(self):
        if any(self.channels) or self.motor.heat > 0.9:
            self.at(self.t + self.rng.uniform(20, 60), self.reset)
            return
        while self.hung:
            self.shade(self.hung.pop(), -1)
        for code, source in list(self.active):
            if code != "no_infeed":
                self.alarm(code, source, False)
        self.covered_s, self.misses, self.expected = dict.fromkeys(EYES, 0.0), dict.fromkeys(EYES, 0), []
        self.hold_until, self.awake_until = self.t + 3, self.t + self.design.sleep_s
        self.set_state("stopped")

    def safety(self, pressed=None, wire_open=None):
        self.pressed = self.pressed if pressed is None else pressed
        self.wire_open = self.wire_open if wire_open is None else wire_open
        channels = tuple(self.pressed or (self.wire_open and side == self.fault.channel) for side in (0, 1))
        if channels != self.channels:
            self.channels = channels
            self.emit("estop", "estop", channel_a_open=channels[0], channel_b_open=channels[1])
            if any(channels):
                self.trip("estop", "estop", "emergency stop")
                self.at(self.t + 0.5, self.compare_channels)

    def compare_channels(self):
        if self.channels[0] != self.channels[1]:
            self.alarm("estop_mismatch", "estop", True)

    def track(self, eye, blocked):
        d, edges = self.design, self.edges[eye]
        edges.append(self.t)
        if len(edges) == edges.maxlen and self.t - edges[0] < 5:
            self.alarm("eye_chatter", eye, True)
        if blocked and eye != "exit" and self.tracked - self.seen[eye] > 0.3:
            following = EYES[EYES.index(eye) + 1]
            heappush(self.expected, (self.tracked + d.eyes[following] - d.eyes[eye] + d.window, following))
        if blocked and eye == "entry":
            self.last_bag, self.awake_until = self.t, self.t + d.sleep_s
        self.seen[eye], self.covered_s[eye] = self.tracked, 0.0

    def sequence(self):
        """Start, sleep, wake and die back."""
        d, t = self.design, self.t
        if self.waiting and self.waiting[0].due - d.wake_s <= t:
            self.awake_until = t + d.sleep_s
        self.held = self.full > 0 and (self.held or self.blocked["exit"] or (d.cascade and self.kg > 1))
        if self.held:
            self.hold_until, self.awake_until = t + 1.5, t + d.sleep_s
        if t < self.hold_until or (t > self.awake_until and not any(self.blocked.values())):
            self.set_state("stopped")
        elif self.state == "stopped":
            self.slow_s = 0.0
            self.set_state("starting")
        elif self.state == "starting" and self.motor.on_s >= (1 if d.drive == "direct" else d.ramp + 0.5):
            if self.speed > 0.6 * d.speed or "start_failed" not in d.codes:
                self.set_state("running")
            elif self.motor.on_s > d.ramp + 3:
                self.trip("start_failed", "motor")

    def supervise(self):
        """Run the timers that count only while the belt is running."""
        d = self.design
        self.good_s += STEP
        self.slow_s = self.slow_s + STEP if self.speed < d.underspeed else 0.0
        if self.slow_s > d.motion_s:
            self.trip("underspeed", "tail", value=self.speed, limit=d.underspeed)
        for eye, blocked in self.blocked.items():
            if blocked:
                self.covered_s[eye] += STEP
                if self.covered_s[eye] > d.eye_timeout:
                    self.trip("eye_blocked", eye, limit=d.eye_timeout)
        while self.expected and self.expected[0][0] <= self.tracked:
            deadline, eye = heappop(self.expected)
            missing = not self.blocked[eye] and self.seen[eye] < deadline - 2 * d.window + 0.2
            self.misses[eye] = self.misses[eye] + 1 if missing else 0
            self.alarm("parcel_overdue", eye, missing)
            if self.misses[eye] >= d.miss_limit:
                self.trip("parcel_overdue", eye)

    def warn(self, amps):
        d, running = self.design, self.state == "running"
        high = d.high * (0.95 if ("current_high", "motor") in self.active else 1)
        for code, beyond, limit in (("current_high", amps > high, d.high), ("current_low", amps < d.low, d.low)):
            if not (running and beyond):
                self.since[code] = self.t
            if self.t - self.since[code] > 3 or (code, "motor") in self.active:
                self.alarm(code, "motor", running and beyond, value=amps, limit=limit)
        self.alarm("no_infeed", "entry", self.t - self.last_bag > d.idle_alarm_s and not self.held)
        for code, source in list(self.active):
            if code == "eye_chatter" and self.t - self.edges[source][0] > 20:
                self.alarm(code, source, False)

    # Faults

    def begin_fault(self):
        fault, kind = self.fault, self.kind
        if kind == "belt_break" and self.state != "running":
            self.at(self.t + 1, self.begin_fault)
            return
        fault.kind, fault.start, self.broken = kind, self.t, kind == "belt_break"
        if kind == "jam":
            self.pile = fault.place
        elif kind == "overload":
            self.heavier = min(7, (1.15 + 0.45 * fault.size - self.design.friction) / self.design.bag_torque)
        elif kind == "sensor_stuck":
            self.stuck = fault.variant < 0.6
            self.shade(fault.eye, 0)
        elif kind == "downstream_blockage" and fault.variant < 0.7:
            self.full += 1
        elif kind == "downstream_blockage":  # the next belt still signals ready, so bags pile at the transfer
            self.pile = self.design.length + fault.size
        elif kind == "upstream_starvation":
            self.waiting.clear()
        elif kind == "phase_loss":  # a variable-speed drive may lose a supply phase instead of a motor lead
            self.motor.open_phase = self.design.drive != "variable" or fault.variant < 0.75

    def age_fault(self, powered):
        """Apply one second of a fault that grows or comes and goes."""
        d, fault, rng, growth = self.design, self.fault, self.rng, self.fault.growth(self.t)
        if fault.kind == "belt_slip":
            self.grip = (d.friction + d.bag_torque * (0.5 - 0.9 * fault.size)) * (2 - growth) * rng.gauss(1, 0.04)
        elif fault.kind == "bearing_wear":
            self.extra = (0.3 + 0.45 * fault.size) * growth ** (1.2 + fault.variant) * rng.lognormvariate(0, 0.12)
        elif fault.kind == "sensor_dirty" and rng.random() < (0.08 + 0.3 * fault.size) * growth * (powered + 0.03):
            t = self.t
            for _ in range(rng.randint(1, 4)):
                self.at(t := t + rng.uniform(0.03, 0.4), self.shade, fault.eye, 1)
                self.at(t := t + rng.uniform(0.02, 0.25), self.shade, fault.eye, -1)
        elif fault.kind == "estop_wiring" and not self.wire_open:
            if self.t - fault.start <= 1 or rng.random() < (powered + 0.2) / (40 + 200 * fault.size):
                self.safety(wire_open=True)
                if fault.variant > 0.25:
                    self.at(self.t + rng.lognormvariate(0, 1.4), self.safety, None, False)
        elif fault.kind == "undervoltage":
            sag = (0.15 + 0.11 * fault.size) * min(1, 5 * growth) * (1 + 0.2 * math.sin(self.t / 47))
            self.motor.volts = 1 - sag - (rng.uniform(0.03, 0.12) if rng.random() < 0.03 else 0)
        if powered:
            self.check_supply()

    def check_supply(self):
        """Let the contactor, soft starter or drive react to a poor supply or an open motor lead."""
        d, motor = self.design, self.motor
        if d.drive == "direct":
            if motor.volts < 0.72:  # the contactor drops out and pulls in again
                motor.shaft *= 0.3
            return
        if self.fault.kind == "phase_loss" and not motor.open_phase:  # the DC link ripples and sags under load
            motor.volts = 1 - (d.friction + self.kg * d.per_kg) * self.rng.uniform(0.15, 0.48)
        if motor.volts < 0.73 or (motor.open_phase and motor.on_s > 2 and self.rng.random() < 0.3):
            self.trip("drive_fault", "motor")

    # Motion and recording

    def move(self):
        d, motor, traction = self.design, self.motor, 1.0
        load = (d.friction + self.kg * d.per_kg) * (1 + self.wander) + self.drag + self.extra
        if self.broken:
            load, traction = d.friction * 0.25, 0.0
        elif load > self.grip:
            traction = max(0.0, 1 - 0.9 * (load - self.grip) / load)
            load = self.grip + 0.3 * (load - self.grip)
        if self.state in ("starting", "running"):
            self.tracked += d.speed * STEP * (1 if self.state == "running" else motor.shaft)
            if code := motor.turn(load):
                self.trip(code, "motor")
        else:
            motor.coast()
            self.tracked += self.speed * STEP
        self.speed = d.speed * motor.shaft * traction * (1.01 if d.drive == "variable" else 1.03)
        reached = self.travel + self.speed * STEP
        while self.speed and self.marks and self.marks[0][0] <= reached:
            travel, _, action, args = heappop(self.marks)
            self.at(self.t + (travel - self.travel) / self.speed, action, *args)
        self.travel = reached

    def each_second(self, second):
        d, rng, powered = self.design, self.rng, self.state in ("starting", "running")
        self.wander += rng.gauss(0, 0.003) - 0.015 * self.wander
        self.motor.volts = self.mains + 0.3 * self.wander
        amps, speed = self.motor.amps * rng.gauss(1, 0.012), self.speed * rng.gauss(1, 0.006)
        if self.motor.open_phase and self.fault.variant < 0.25:  # the one current transformer is on the dead phase
            amps *= 1 if d.drive == "variable" else 0.01
        if second % d.period == 0:
            if self.worth_logging("current", amps / d.rated):
                self.emit("current", "motor", amps=round(amps, 2))
            if self.worth_logging("speed", speed / d.speed):
                setpoint = {"setpoint_mps": d.speed * powered} if d.logs_setpoint else {}
                self.emit("speed", "tail", mps=round(speed, 3), **setpoint)
        self.warn(amps)
        if self.fault.kind:
            self.age_fault(powered)

    def worth_logging(self, name, value):
        last, when = self.logged.get(name, (math.inf, 0))
        if abs(value - last) < self.design.deadband and self.t - when < 30:
            return False
        self.logged[name] = value, self.t
        return True

    def open_run(self):
        rng = self.rng
        self.emit("nameplate", "controller", **self.design.nameplate(rng))
        self.emit("state", "controller", state=self.state)
        self.emit("estop", "estop", channel_a_open=False, channel_b_open=False)
        for eye in EYES:
            self.emit("proximity", eye, blocked=False)
        for start, end in spells(rng, self.end, rng.uniform(250, 1200), 4, 200):
            self.at(start, self.add, "full", 1)
            self.at(end, self.add, "full", -1)
        for start, end in spells(rng, self.end, 12_000, 15, 150):
            self.at(start, self.safety, True)
            self.at(end, self.safety, False)
        if self.kind:
            self.at(self.fault.start, self.begin_fault)

    def simulate(self):
        self.open_run()
        per_second = round(1 / STEP)
        for step in range(int(self.end / STEP)):
            now = step * STEP
            while self.timers and self.timers[0][0] <= now:
                self.t, _, action, args = heappop(self.timers)
                action(*args)
            self.t = now
            if self.state in ("stopped", "starting", "running"):
                self.sequence()
            if self.state == "running":
                room = self.travel >= self.free_at and (self.pile is None or self.pile > 0)
                if room and self.waiting and self.waiting[0].due <= now:
                    self.admit()
                self.supervise()
            self.move()
            if step % per_second == 0:
                self.each_second(step // per_second)
        for number, event in enumerate(self.events, 1):
            event["id"] = number


def run(kind: str | None, seed: int, hours: float = 1.0) -> tuple[list[dict], dict]:
    """Return the events of one run, and its truth: the fault's kind and when it began."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"unknown fault kind: {kind!r}")
    rng = random.Random(f"{kind}/{seed}")
    while True:  # a jam or a break needs a moving belt: draw again if a long stop put it off past 1,800 s
        conveyor = Conveyor(rng, kind, hours * 3600)
        conveyor.simulate()
        began = conveyor.caught if kind == "jam" else conveyor.fault.kind is not None
        if kind is None or hours <= 0.5 or (began and conveyor.fault.start <= 1800):
            start = round(conveyor.fault.start, 3) if began else None
            return conveyor.events, {"kind": kind, "start_s": start, "end_s": None}
