"""A belt that carries cured tyres from the press rows to inspection in a tyre factory.

Twin-cavity presses open on their own cycles, so tyres come mostly in pairs, at random overall. They lie flat on a
slider-bed belt, often inclined, driven by a small gear motor direct on line or from an inverter. A belt runs all the
time, sleeps when empty, holds for the next station, or indexes a pitch for each tyre. Shift changes and mould changes
leave it empty. The PLC has only some alarms, often one bit for all drive trips, and logs filtered, rounded readings.
Operators reset and retry a few times, then leave the belt standing for maintenance.
"""

import math
import random
from dataclasses import dataclass

KINDS = (
    "jam", "belt_slip", "belt_break", "overload", "bearing_wear", "sensor_dirty", "sensor_stuck",
    "downstream_blockage", "upstream_starvation", "undervoltage", "phase_loss", "estop_wiring",
)  # fmt: skip
STEP, GRAVITY, NEVER = 0.25, 9.81, math.inf
MOTORS = ((250, 0.8), (370, 1.1), (550, 1.5), (750, 1.9), (1100, 2.6), (1500, 3.4), (2200, 4.8), (3000, 6.4))  # W, A
ALARMS = {  # wording, priority, share of PLCs that have it
    "current_high": ("MOTOR CURRENT HIGH", 2, 0.65),
    "current_low": ("MOTOR CURRENT LOW", 3, 0.3),
    "thermal_trip": ("MOTOR OVERLOAD TRIPPED", 1, 1),
    "overcurrent_trip": ("MOTOR OVERCURRENT", 1, 1),
    "start_failed": ("FAILED TO START", 1, 0.5),
    "drive_fault": ("DRIVE FAULT", 1, 1),
    "underspeed": ("BELT MOTION LOSS", 1, 0.7),
    "eye_blocked": ("PE BLOCKED TOO LONG", 2, 0.85),
    "parcel_overdue": ("TYRE TRANSFER TIMEOUT", 2, 0.5),
    "eye_chatter": ("PE SIGNAL UNSTABLE", 3, 0.3),
    "no_infeed": ("NO TYRES FROM CURING", 3, 0.5),
    "estop": ("EMERGENCY STOP", 1, 1),
    "estop_mismatch": ("SAFETY CHANNEL DISCREPANCY", 1, 0.65),
}


class Design:
    """The sizes, drive, program and instruments of one conveyor."""

    def __init__(self, rng):
        span = rng.uniform
        self.mode = rng.choice(("continuous", "sleep", "hold", "index"))
        self.holds = self.mode in ("hold", "index") or rng.random() < 0.4
        self.sleep_s = span(20, 90) if self.mode == "sleep" or rng.random() < 0.15 else NEVER
        truck = rng.random() < 0.25
        self.diameter, self.mass = (span(0.95, 1.1), span(48, 66)) if truck else (span(0.6, 0.78), span(9, 16))
        self.per_min, self.cure_s = (span(2, 3.5), span(2400, 3200)) if truck else (span(3.5, 9), span(600, 900))
        self.length = span(7, 13) if self.mode == "index" else span(12, 30)
        self.speed, self.pitch = span(0.35, 0.7), self.diameter * span(1.6, 2.1)
        self.eyes = {"entry": span(0.3, 0.7), "middle": self.length * span(0.4, 0.6), "exit": self.length - 0.4}
        self.pull_per_kg = GRAVITY * (span(0.28, 0.4) + math.sin(math.radians(rng.choice((0, 0, 5, 10, 14)))))
        self.empty_pull = 40 + self.length * span(9, 15)
        spacing = self.pitch * 1.3 if self.mode == "index" else self.speed * 60 / self.per_min
        self.tyre_pull = self.length / spacing * self.mass * self.pull_per_kg
        watts = (self.empty_pull + 2.2 * self.tyre_pull) * self.speed / 0.75 * span(1.05, 1.3)
        watts, self.rated_amps = next((motor for motor in MOTORS if motor[0] >= watts), MOTORS[-1])
        self.rated_pull, self.gear_loss = watts * 0.85 / self.speed, span(0.08, 0.15)
        self.inverter = self.mode == "index" or rng.random() < 0.55
        self.ramp_s = span(0.6, 2) if self.inverter else 0.4
        self.magnetising, self.motor_slip = span(0.48, 0.64), span(0.015, 0.03) if self.inverter else span(0.05, 0.07)
        self.grip, self.heat_s = span(1.7, 3.2), span(120, 280)
        self.empty_amps = self.amps_at(self.load_of(self.empty_pull))
        self.usual_amps = self.amps_at(self.load_of(self.empty_pull + self.tyre_pull))
        self.high_amps, self.low_amps = self.rated_amps * span(0.92, 1.1), self.empty_amps * span(0.8, 0.95)
        self.underspeed, self.motion_s = self.speed * span(0.65, 0.85), span(2, 5)
        self.eye_timeout, self.infeed_s = rng.choice((8, 10, 15, 20)), rng.choice((180, 240, 300, 420))
        self.alarms = {code for code, (_, _, share) in ALARMS.items() if rng.random() < share}
        self.stopping = {"start_failed"} | {code for code in ("underspeed", "eye_blocked") if rng.random() < 0.75}
        self.stopping |= {"parcel_overdue"} if rng.random() < 0.3 else set()
        self.one_bit = rng.random() < (0.75 if self.inverter else 0.35)
        self.sample_s, self.filter_s = rng.choice((1, 1, 1, 2)), span(0.3, 1.8)
        self.amps_step = rng.choice((0.01, 0.02, 0.05) if self.rated_amps < 2 else (0.02, 0.05, 0.1))
        self.on_change, self.logs_setpoint = rng.random() < 0.25, self.inverter and rng.random() < 0.5

    def load_of(self, pull):
        return self.gear_loss + pull / self.rated_pull

    def amps_at(self, load, flux=1.0):
        working = load / flux * math.sqrt(1 - self.magnetising**2)
        return self.rated_amps * math.hypot(self.magnetising * flux, working)

    def nameplate(self, rng):
        values = {
            "rated_amps": self.rated_amps, "usual_amps": self.usual_amps * rng.uniform(0.95, 1.07),
            "empty_amps": self.empty_amps * rng.uniform(0.96, 1.05), "high_amps": self.high_amps,
            "low_amps": self.low_amps, "length_m": self.length, "speed_mps": self.speed,
            "underspeed_mps": self.underspeed, "parcels_per_min": self.per_min * rng.uniform(0.9, 1.25),
            "parcel_length_m": self.diameter, "eye_timeout_s": self.eye_timeout,
        }  # fmt: skip
        eyes = {name: round(place, 1) for name, place in self.eyes.items()}
        return {name: round(value, 2) for name, value in values.items()} | {"eyes_m": eyes}


@dataclass(slots=True)
class Tyre:
    diameter: float
    mass: float
    front: float = 0.0
    moved: float = 0.0
    caught_until: float = 0.0


@dataclass(slots=True)
class Eye:
    name: str
    place: float
    blocked: bool = False
    covered_s: float = 0.0
    flicker: float = 0.0  # a count of edges that leaks away
    last_rise: float = -NEVER  # commanded belt travel when the last tyre was counted
    due: tuple = ()  # commanded belt travel by which each tracked tyre should be here
    blind_until: float = 0.0


def spells(rng, end, every_s, shortest, longest):
    """Return the (start, end) pairs of something that happens at random, latest first."""
    found, t = [], rng.expovariate(1 / every_s)
    while t < end:
        found.append((t, t + rng.uniform(shortest, longest)))
        t = found[-1][1] + rng.expovariate(1 / every_s)
    return found[::-1]


def during(periods, t):
    while periods and periods[-1][1] <= t:
        periods.pop()
    return bool(periods) and periods[-1][0] <= t


def press_arrivals(rng, design, end):
    """Return when each tyre reaches the infeed, latest first."""
    idle = spells(rng, end, 9000, 240, 660) + spells(rng, end, 6000, 150, 420)  # shift changes, mould changes
    times = []
    for _ in range(round(design.per_min * design.cure_s / 120)):
        cycle = design.cure_s * rng.uniform(0.9, 1.1)
        t = rng.uniform(0, cycle)
        while t < end:
            if not any(start <= t < stop for start, stop in idle):
                times += [t, t + rng.uniform(2.5, 7)] if rng.random() < 0.9 else [t]
            t += cycle + rng.expovariate(1 / 15)
    return sorted(times, reverse=True)


class Conveyor:
    """The belt, its tyres, its PLC and its operators."""

    def __init__(self, kind, rng, end):
        self.rng, self.kind, self.fault, self.t = rng, kind, None, 0.0
        self.design = design = Design(rng)
        self.start = round(rng.uniform(1200, 1800), 1) if kind else NEVER
        self.size, self.pace, self.variant, self.progress = rng.random(), rng.random(), rng.random(), 0.0
        self.eyes = [Eye(name, place) for name, place in design.eyes.items()]
        self.bad_eye, self.snag_m = rng.choice(self.eyes), design.length * rng.uniform(0.15, 0.92)
        self.arrivals, self.waiting, self.tyres = press_arrivals(rng, design, end), 0, []
        self.busy = spells(rng, end, rng.uniform(300, 900), 5, 40) if design.holds else spells(rng, end, 1500, 3, 12)
        self.outages, self.pauses = spells(rng, end, 7000, 60, 240), spells(rng, end, 7000, 30, 240)
        self.presses, self.open_wire = spells(rng, end, 14000, 20, 150), []
        self.station_s = rng.uniform(0.3, 0.6) * 60 / design.per_min if design.mode == "hold" else 0.0
        self.events, self.active, self.timers, self.logged = [], {}, {}, {}
        self.state, self.since, self.channels = None, 0.0, (False, False)
        self.latched, self.reset_at, self.tripped_at, self.tries = None, NEVER, 0.0, 0
        self.patience, self.notice_s, self.trouble_s = rng.randint(2, 4), rng.uniform(150, 420), 0.0
        self.driven, self.ready, self.station_free, self.last_feed, self.last_seen = False, True, 0.0, 0.0, 0.0
        self.ramp = self.belt = self.amps = self.shown_amps = self.shown_speed = self.travel = self.index_to = 0.0
        self.pull = self.wedge = self.extra = self.wander = self.load = 0.0
        self.heat, self.mains, self.heavier, self.gap, self.caught = 0.3, rng.uniform(0.98, 1.02), 1.0, 0.4, None
        self.volts, self.grip, self.broken, self.single_phase = self.mains, design.grip, False, False
        self.emit("nameplate", "controller", **design.nameplate(rng))
        self.emit("estop", "estop", channel_a_open=False, channel_b_open=False)
        for eye in self.eyes:
            self.emit("proximity", eye.name, blocked=False)

    def emit(self, kind, source, ago=0.0, **fields):
        self.events.append({"kind": kind, "t": round(self.t - ago, 2), "line": "line-1", "source": source, **fields})

    def chance(self, mean_s):
        return self.rng.random() * mean_s < STEP

    def grown(self, fastest_s, slowest_s):
        return min(1.0, (self.t - self.start) / (fastest_s + (slowest_s - fastest_s) * self.pace))

    def develop_fault(self):
        """Bring the state of the machine up to the fault's present age."""
        self.fault, design, rng = self.kind, self.design, self.rng
        if self.fault == "belt_slip":  # a slack take-up, or mould release agent on the lagging
            self.progress = self.grown(20, 600)
        elif self.fault == "belt_break":  # a torn splice may drag on the bed before it parts
            self.broken = self.broken or (self.belt > 0 and (self.variant < 0.6 or self.grown(10, 60) == 1))
            self.extra = 0.0 if self.broken else rng.uniform(0, 0.3)
        elif self.fault == "overload":  # a heavier class of tyre is routed this way
            spare = (1.05 + 0.45 * self.size - design.load_of(design.empty_pull)) * design.rated_pull
            self.heavier = min(7.0, spare / design.tyre_pull)
        elif self.fault == "bearing_wear":
            self.extra = (0.45 + 0.5 * self.size) * self.grown(12000, 19000) ** 1.7 * rng.uniform(0.75, 1.25)
        elif self.fault == "undervoltage":  # a weak supply, which sags further as other loads come on
            sag = (0.24 + 0.11 * self.size) * self.grown(1, 240)
            self.volts = self.mains - sag * (1 + 4 * self.wander)
        elif self.fault == "phase_loss":
            self.single_phase = True
        elif self.fault == "sensor_dirty":
            self.progress = (0.65 + 0.55 * self.size) * self.grown(60, 700)
        elif self.fault == "estop_wiring" and not self.progress:  # a broken core, or a loose terminal
            loose = spells(rng, 2400, 60 + 240 * self.pace, 0.5, 25) if self.variant < 0.6 else [(0, NEVER)]
            self.open_wire = [(self.t + start, self.t + stop) for start, stop in [*loose, (0, 3)]]
            self.progress = 1.0

    def feed(self):
        """Take tyres from the press rows, which wait while this belt cannot accept them."""
        design, rng = self.design, self.rng
        while self.arrivals and self.arrivals[-1] <= self.t:
            self.arrivals.pop()
            self.waiting = min(self.waiting + (self.fault != "upstream_starvation"), 12)
        if not self.waiting or not self.driven or self.travel < self.index_to:
            return
        if self.tyres and self.tyres[-1].front - self.tyres[-1].diameter < self.gap:
            return
        scale = rng.uniform(0.92, 1.08)
        heavier = self.heavier if rng.random() < 0.9 else 1.0
        tyre = Tyre(design.diameter * scale * heavier**0.15, design.mass * scale**2 * heavier)
        self.tyres.append(tyre)
        self.waiting, self.last_feed = self.waiting - 1, self.t
        self.gap = 0.0 if rng.random() < 0.03 else rng.uniform(0.7, 1.6)  # warm tyres sometimes cling together
        if design.mode == "index":
            self.index_to, self.gap = self.travel + max(design.pitch, tyre.diameter + 0.3), 0.05

    def snag(self, tyre):
        if self.fault == "jam" and self.caught is None:
            tyre.caught_until, self.caught = NEVER, tyre
        elif self.rng.random() < 0.006:  # it rubs on a guide and frees itself
            tyre.caught_until = self.t + self.rng.uniform(1, 5)

    def move_tyres(self):
        """Carry the tyres along, and add up the pull that they need."""
        design, advance, pull = self.design, self.belt * STEP, 0.0
        barrier = NEVER if self.ready else design.length
        for tyre in self.tyres:
            if tyre.front > design.length:
                barrier = NEVER  # the next station already has this one
            tyre.moved = 0.0 if tyre.caught_until > self.t else max(0.0, min(advance, barrier - tyre.front))
            if tyre.front < self.snag_m <= tyre.front + tyre.moved:
                self.snag(tyre)
            tyre.front += tyre.moved
            barrier = tyre.front - tyre.diameter
            pull += tyre.mass * (design.pull_per_kg + (0.7 * GRAVITY if tyre.moved < advance / 2 else 0.0))
        if self.tyres and self.tyres[0].front - self.tyres[0].diameter > design.length:
            self.tyres.pop(0)
            self.station_free = self.t + self.station_s * self.rng.uniform(0.6, 1.4)
        if self.caught:  # the belt either draws it under a guide or scrubs past it
            tightest = 1.2 + 2.5 * self.size if self.variant < 0.6 else 0.15 + 0.45 * self.size
            self.wedge = min(tightest, self.wedge + advance * (0.3 + 2 * self.pace))
        self.pull = pull + design.empty_pull * (1 + 0.07 * math.exp(-self.t / 900) + self.wander)

    def traction(self, load):
        """Return the load that reaches the motor, and the share of the pulley's speed that reaches the belt."""
        design = self.design
        if self.broken:
            return design.gear_loss, 0.0
        if load > self.grip:
            return self.grip * 0.8, 0.0
        if self.fault == "belt_slip":
            demand = load / design.load_of(design.empty_pull + design.tyre_pull)
            lost = min(0.95, self.progress * (0.2 + 0.35 * self.size) * demand * self.rng.uniform(0.7, 1.3))
            return load * (1 - 0.25 * lost), 1 - lost
        return load, 1 - 0.004 * load

    def motor(self, load):
        """Return the current and the share of full speed that the motor holds."""
        design = self.design
        flux = min(1.0, self.volts * 1.03) if design.inverter else self.volts
        most = min(1.75, 2.4 * flux**2) if design.inverter else 2.5 * flux**2
        amps, slip = design.amps_at(load, flux), design.motor_slip * load / flux**2
        if self.single_phase and design.inverter and self.variant < 0.5:  # a supply phase: the DC link ripples
            amps, slip = amps * self.rng.uniform(0.95, 1.35), slip + 0.02
        elif self.single_phase:
            most = 1.2 if self.ramp == 1 and self.belt > 0 else 0.0
            amps, slip = amps * (1.7 + 0.3 * load), slip * 1.8
        if load > most:
            return design.rated_amps * (1.6 if design.inverter else (4.2 if self.single_phase else 4.9) * flux), 0.0
        if self.ramp < 1:
            amps = amps * 1.25 if design.inverter else design.rated_amps * 4.5 * flux
        ceiling = min(1.0, self.volts + 0.15) if design.inverter else 1.0
        return amps, (1 - slip + design.motor_slip * 0.5) * ceiling

    def turn(self):
        design = self.design
        if not self.driven:
            self.ramp, self.amps, self.load = 0.0, 0.0, 0.0
            self.belt = max(0.0, self.belt - design.speed * STEP / 0.5)
            return
        self.ramp = min(1.0, self.ramp + STEP / design.ramp_s)
        self.load, gripped = self.traction(design.load_of(self.pull) + self.wedge + self.extra)
        self.amps, pace = self.motor(self.load)
        self.belt = design.speed * self.ramp * pace * gripped
        self.travel += design.speed * self.ramp * STEP

    def protect(self):
        """Trip as the overload relay or the inverter would."""
        design = self.design
        ratio = self.amps / design.rated_amps
        seen = ratio * 1.25 if self.single_phase else ratio  # the relay is sensitive to imbalance
        self.heat += (seen * seen - self.heat) * STEP / design.heat_s
        stalled = self.lasted("stall", ratio > (1.55 if design.inverter else 3), 3)
        if not self.driven:
            return
        if self.heat > 1.25:
            self.drive_trip("thermal_trip")
        elif stalled:
            self.drive_trip("overcurrent_trip")
        elif self.volts < (0.7 + 0.07 * self.load if design.inverter else 0.7) and self.chance(60):
            self.drive_trip("drive_fault" if design.inverter else "start_failed")  # DC link low, or contactor out
        elif design.inverter and self.single_phase and self.chance(40 if self.variant < 0.5 else 2 + 10 * self.pace):
            self.drive_trip("drive_fault")

    def drive_trip(self, code):
        self.announce("drive_fault" if self.design.one_bit else code, "motor", True, latch=True)
        self.latch("tripped", 120 if code == "thermal_trip" else 0)

    def lasted(self, name, condition, seconds):
        if not condition:
            self.timers[name] = self.t
        return condition and self.t - self.timers.get(name, 0.0) >= seconds

    def announce(self, code, source, active, latch=False, **detail):
        if active == ((code, source) in self.active) or code not in self.design.alarms:
            return
        if active:
            self.active[code, source] = latch or code in self.design.stopping
        else:
            del self.active[code, source]
        text, priority, _ = ALARMS[code]
        text = f"{source.upper()} {text}" if source in self.design.eyes and code != "no_infeed" else text
        self.emit("alarm", source, code=code, text=text, priority=priority, active=active, **detail)
        if active and code in self.design.stopping:
            self.latch("tripped")

    def watch(self, code, source, condition, **detail):
        """Follow a condition with an alarm. One that stopped the belt stays until it is reset."""
        if condition:
            self.announce(code, source, True, **detail)
        elif self.active and self.active.get((code, source)) is False:
            self.announce(code, source, False)

    def latch(self, state, cooling_s=0):
        if not self.latched:
            self.tries = self.tries + 1 if self.t - self.tripped_at < 700 else 1
            gives_up = self.fault and self.tries > self.patience
            self.reset_at = NEVER if gives_up else self.t + cooling_s + self.rng.uniform(25, 130)
            self.tripped_at = self.t
        self.latched, self.driven = state, False

    def sense(self, eye):
        """Report an eye's edges, timed from where the tyre's tread is."""
        blocked, ago = False, 0.0
        for tyre in self.tyres:
            past = tyre.front - eye.place
            if past < 0:
                break
            blocked = past < tyre.diameter
            over = past if blocked else past - tyre.diameter
            ago = STEP * over / tyre.moved if over < tyre.moved else 0.0
            if blocked:
                break
        if eye is self.bad_eye and self.fault == "sensor_stuck":
            blocked, ago = self.variant < 0.55, 0.0
        elif eye is self.bad_eye and self.fault == "sensor_dirty" and not blocked:
            blocked, ago = self.grimy(eye), self.rng.uniform(0, 0.2)
        elif eye.blocked and not blocked and ago and self.rng.random() < 0.015:  # a tail of flash follows the tyre
            self.edge(eye, False, ago)
            blocked, ago = True, ago / 2
        if blocked != eye.blocked:
            self.edge(eye, blocked, ago)

    def grimy(self, eye):
        """Return whether a lens filmed with curing fume loses a clear beam. Vibration makes it worse."""
        if eye.blocked and self.t > eye.blind_until + 2 * STEP:  # slow to recover behind a tyre
            eye.blind_until = self.t + self.progress * self.rng.expovariate(1.0)
        elif not eye.blocked and self.chance((5 if self.belt else 20) / (self.progress**2 + 1e-6)):
            eye.blind_until = self.t + self.rng.expovariate(4 if self.variant < 0.6 else 0.7)
        return self.t <= eye.blind_until

    def edge(self, eye, blocked, ago):
        eye.blocked, eye.flicker, eye.covered_s = blocked, eye.flicker + 1, 0.0
        self.emit("proximity", eye.name, ago, blocked=blocked)
        if not blocked or self.travel - eye.last_rise < self.design.diameter * 1.15:
            return
        eye.last_rise, eye.due = self.travel, eye.due[1:]
        self.watch("parcel_overdue", eye.name, False)
        if eye.name == "entry":
            self.last_seen = self.t
        if eye.name != "exit":
            following = self.eyes[self.eyes.index(eye) + 1]
            following.due += (self.travel + (following.place - eye.place) * 1.25 + 1.5,)

    def supervise(self):
        """Run the PLC's alarm rungs, once a second."""
        design, amps, running = self.design, self.shown_amps, self.state == "running"
        high = amps > design.high_amps * (0.95 if ("current_high", "motor") in self.active else 1)
        high = self.lasted("high", running and high, 4)
        self.watch("current_high", "motor", high, value=round(amps, 2), limit=round(design.high_amps, 2))
        self.watch("current_low", "motor", self.lasted("low", running and amps < design.low_amps, 5))
        slow = self.lasted("slow", self.driven and self.shown_speed < design.underspeed, design.motion_s + 3)
        unstarted = self.t - self.since < 7 and self.shown_speed < 0.2 * design.speed
        self.watch("start_failed", "motor", slow and unstarted)
        self.watch("underspeed", "tail", slow and self.driven)
        self.watch("no_infeed", "entry", self.t - self.last_seen > design.infeed_s and not self.latched)
        for eye in self.eyes:
            eye.covered_s = eye.covered_s + self.driven if eye.blocked else 0.0
            eye.flicker *= 0.88
            self.watch("eye_blocked", eye.name, eye.covered_s > design.eye_timeout)
            if eye.flicker > 8 or eye.flicker < 2:
                self.watch("eye_chatter", eye.name, eye.flicker > 8)
            if eye.due and self.travel > eye.due[0]:
                eye.due = eye.due[1:]
                self.watch("parcel_overdue", eye.name, True)

    def safety(self):
        pressed, cut = during(self.presses, self.t), during(self.open_wire, self.t)
        channels = (pressed or (cut and self.size < 0.5), pressed or (cut and self.size >= 0.5))
        if channels != self.channels:
            self.channels = channels
            self.emit("estop", "estop", channel_a_open=channels[0], channel_b_open=channels[1])
        if pressed or cut:
            self.announce("estop", "estop", True, latch=True)
            self.latch("emergency stop")
        if self.lasted("mismatch", channels[0] != channels[1], 0.75):
            self.announce("estop_mismatch", "estop", True, latch=True)

    def attend(self):
        """Stop a belt that is plainly not carrying, and reset a stopped one."""
        if self.driven and (self.caught or self.belt < 0.3 * self.design.speed * self.ramp):
            self.trouble_s += STEP
            if self.trouble_s > self.notice_s:
                self.trouble_s = self.notice_s - self.rng.uniform(10, 40)
                self.latch("stopped")
        if self.t >= self.reset_at and not any(self.channels) and self.heat < 0.9:
            self.latched, self.reset_at, self.last_seen = None, NEVER, self.t
            self.wedge *= 0.5
            for code, source in list(self.active):
                self.announce(code, source, False)
            for eye in self.eyes:
                eye.covered_s, eye.due = 0.0, ()

    def wanted(self):
        """Return whether the sequence calls for the belt to move."""
        design, quiet_s = self.design, self.t - self.last_feed
        if during(self.pauses, self.t):
            return False
        if not self.ready and self.eyes[2].blocked and (design.holds or during(self.outages, self.t)):
            leaving = self.tyres and self.tyres[0].front > design.length
            return bool(leaving) and self.driven
        if design.mode == "index":  # it runs itself empty when nothing has come for a while
            return bool(self.waiting or self.travel < self.index_to or (self.tyres and quiet_s > 75))
        awake = self.waiting or self.tyres or any(eye.blocked for eye in self.eyes)
        return bool(awake) or quiet_s < design.length / design.speed + design.sleep_s

    def sequence(self):
        taken = during(self.busy, self.t) or during(self.outages, self.t) or self.t < self.station_free
        self.ready = not taken and self.fault != "downstream_blockage"
        resting = self.state == "stopped" and self.t - self.since < 1.5
        self.driven = not self.latched and not resting and self.wanted()
        state = self.latched or "stopped"
        if self.driven:
            state = "running" if self.ramp == 1 else "starting"
        if state != self.state:
            self.state, self.since = state, self.t
            self.emit("state", "controller", state=state)

    def measure(self):
        design, rng = self.design, self.rng
        dead_leg = self.single_phase and not design.inverter and self.variant < 0.3  # the one with the transformer
        weight = STEP / (STEP + design.filter_s)
        self.shown_amps += ((0.0 if dead_leg else self.amps) - self.shown_amps) * weight
        self.shown_speed += (self.belt - self.shown_speed) * min(1.0, 2 * weight)
        if self.t % design.sample_s:
            return
        self.wander += rng.gauss(0, 0.004) - 0.02 * self.wander
        amps = round(self.shown_amps * rng.gauss(1, 0.008) / design.amps_step) * design.amps_step
        self.log("current", "motor", {"amps": round(amps, 2)})
        speed = {"mps": round(self.shown_speed * rng.gauss(1, 0.005), 2)}
        if design.logs_setpoint:
            speed["setpoint_mps"] = round(design.speed * self.driven, 2)
        self.log("speed", "tail", speed)

    def log(self, kind, source, fields):
        last, when = self.logged.get(kind, (None, 0.0))
        if not self.design.on_change or fields != last or self.t - when >= 30:
            self.logged[kind] = fields, self.t
            self.emit(kind, source, **fields)

    def step(self):
        self.t += STEP
        if self.t >= self.start:
            self.develop_fault()
        self.turn()
        self.feed()
        self.move_tyres()
        for eye in self.eyes:
            self.sense(eye)
        self.safety()
        self.protect()
        if self.t % 1 == 0:
            self.supervise()
        self.attend()
        self.sequence()
        self.measure()


def run(kind: str | None, seed: int, hours: float = 1.0) -> tuple[list[dict], dict]:
    """Return the events of one run, and its truth."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"unknown fault kind: {kind!r}")
    conveyor = Conveyor(kind, random.Random(f"{kind}/{seed}"), hours * 3600)
    for _ in range(int(hours * 3600 / STEP)):
        conveyor.step()
    events = sorted(conveyor.events, key=lambda event: event["t"])
    for number, event in enumerate(events, 1):
        event["id"] = number
    return events, {"kind": kind, "start_s": conveyor.start if kind else None, "end_s": None}
