"""A tote and carton belt in an e-commerce warehouse, running from the pick zones to a merge.

Picked items queue on accumulation rollers and are metered onto a slider-bed belt, level or inclined. The merge
releases the lane in slugs. Between releases the belt runs, or indexes item by item, until the leading item reaches
the exit eye, and holds there. It sleeps when empty, the pickers take breaks, and the sorter is sometimes down.

A small braked gearmotor, on an inverter or a contactor, draws mostly magnetising current. The PLC stops the belt
within seconds of a jam or an underspeed. Operators clear passing snags and reset; after a few fruitless resets they
call maintenance and leave the belt standing. Each seed draws its own conveyor, PLC settings and recorder.
"""

import math
import random
from collections import defaultdict, deque
from dataclasses import dataclass

KINDS = (
    "jam", "belt_slip", "belt_break", "overload", "bearing_wear", "sensor_dirty", "sensor_stuck",
    "downstream_blockage", "upstream_starvation", "undervoltage", "phase_loss", "estop_wiring",
)  # fmt: skip
EYES = ("entry", "middle", "exit")
STEP = 0.25
GRAVITY = 9.81
ALARMS = {
    "current_high": ("Motor current high", 2),
    "current_low": ("Motor current low", 3),
    "thermal_trip": ("Motor overload tripped", 1),
    "overcurrent_trip": ("Motor overcurrent", 1),
    "start_failed": ("Belt failed to start", 1),
    "drive_fault": ("VFD faulted", 1),
    "underspeed": ("Belt underspeed", 1),
    "eye_blocked": ("Photo-eye blocked too long", 2),
    "parcel_overdue": ("Expected carton not seen", 2),
    "eye_chatter": ("Photo-eye unstable", 3),
    "no_infeed": ("No product from picking", 3),
    "estop": ("E-stop circuit open", 1),
    "estop_mismatch": ("E-stop channel discrepancy", 1),
}


class Design:
    """One conveyor as built. Torques are fractions of the motor's rated torque."""

    def __init__(self, rng):
        between = rng.uniform
        self.length, self.speed = between(12, 32), between(0.6, 1.4)
        self.eyes = (between(0.6, 1.2), self.length * between(0.4, 0.6), self.length - between(1.0, 1.5))
        self.incline = math.radians(between(7, 16)) if rng.random() < 0.4 else 0.0
        self.tote_share, self.item_kg, self.gap = between(0.3, 0.9), between(7, 14), between(0.3, 0.55)
        self.item_length = 0.6 * self.tote_share + 0.42 * (1 - self.tote_share)
        self.inverter = rng.random() < 0.65
        self.indexes = self.inverter and rng.random() < 0.6
        self.ramp = between(0.6, 1.4) if self.inverter else 0.5
        self.release_s, self.wait_s = between(15, 35), between(15, 45)
        pitch = self.item_length + self.gap
        self.rate = self.speed / pitch * self.release_s / (self.release_s + self.wait_s) * between(0.4, 0.7)
        self.size_motor(rng, self.length / pitch * self.item_kg)
        self.set_plc(rng)

    def size_motor(self, rng, full_kg):
        friction, self.belt_kg = rng.uniform(0.25, 0.35), self.length * rng.uniform(3, 4.5)
        pull_per_kg = GRAVITY * (friction * math.cos(self.incline) + math.sin(self.incline))
        empty_pull = self.belt_kg * GRAVITY * friction + 60
        watts = (empty_pull + full_kg * pull_per_kg) * self.speed / 0.85 * rng.uniform(1.1, 1.4)
        frames = ((370, 1.1), (550, 1.55), (750, 1.9), (1100, 2.6), (1500, 3.5), (2200, 4.9), (3000, 6.5), (4000, 8.3))
        rated_watts, amps = next((frame for frame in frames if frame[0] >= watts), frames[-1])
        self.rated_amps = amps * rng.choice((1.0, 400 / 460))
        self.rated_pull = rated_watts * 0.85 / self.speed
        self.magnetising = rng.uniform(0.68, 0.8) - 0.03 * rated_watts / 1000
        self.empty_torque, self.torque_per_kg = empty_pull / self.rated_pull + 0.06, pull_per_kg / self.rated_pull
        self.usual_torque = self.empty_torque + full_kg * self.torque_per_kg * (0.75 if self.indexes else 0.55)
        self.full_torque = self.empty_torque + full_kg * self.torque_per_kg
        self.slip, self.inrush, self.thermal_s = rng.uniform(0.04, 0.07), rng.uniform(4, 5.5), rng.uniform(180, 300)

    def set_plc(self, rng):
        odds = {"current_high": 0.8, "current_low": 0.3, "overcurrent_trip": 0.4, "start_failed": 0.6}
        odds |= {"parcel_overdue": 0.65, "eye_chatter": 0.45, "no_infeed": 0.55, "estop_mismatch": 0.75}
        self.codes = {code for code in ALARMS if rng.random() < odds.get(code, 1)}
        self.high_amps = self.rated_amps * rng.uniform(0.98, 1.12)
        self.low_amps = self.amps(self.empty_torque) * rng.uniform(0.8, 0.95)
        self.underspeed, self.underspeed_s = self.speed * rng.uniform(0.75, 0.87), rng.choice((1.5, 2, 3))
        self.eye_timeout = math.ceil(1.2 / self.speed + rng.uniform(1, 3.5))
        self.lane_full_s = rng.choice((120, 180, 300, math.inf, math.inf))
        self.sleep_s = self.length / self.speed + rng.uniform(5, 30)
        self.no_infeed_s, self.misses_to_trip = rng.choice((180, 300, 600)), rng.choice((2, 3))

    def amps(self, torque, volts=1.0):
        active = math.sqrt(1 - self.magnetising**2) * torque / volts
        return self.rated_amps * math.hypot(self.magnetising * volts**1.4, active)

    def nameplate(self, rng):
        values = {
            "rated_amps": self.rated_amps,
            "usual_amps": self.amps(self.usual_torque) * rng.uniform(0.95, 1.07),
            "empty_amps": self.amps(self.empty_torque) * rng.uniform(0.96, 1.04),
            "high_amps": self.high_amps,
            "low_amps": self.low_amps,
            "length_m": self.length,
            "speed_mps": self.speed,
            "underspeed_mps": self.underspeed,
            "parcels_per_min": self.rate * 60 * rng.uniform(0.9, 1.35),
            "parcel_length_m": self.item_length * rng.uniform(0.9, 1.1),
            "eye_timeout_s": self.eye_timeout,
        }
        eyes = {name: round(place, 1) for name, place in zip(EYES, self.eyes, strict=True)}
        return {name: round(value, 2) for name, value in values.items()} | {"eyes_m": eyes}


class Fault:
    """What goes wrong, where and how badly. `kind` stays None until it begins."""

    def __init__(self, kind, rng, design):
        self.planned, self.kind, self.start = kind, None, None
        self.due = rng.uniform(1200, 1700) if kind else math.inf
        self.size, self.variant, self.pace = rng.random(), rng.random(), rng.uniform(30, 500)
        self.eye, self.channel = rng.randrange(3), rng.randrange(2)
        self.place = rng.uniform(design.eyes[0] + 0.2, design.eyes[2] + 0.3)

    def growth(self, now):
        return min(1.0, (now - self.start) / self.pace)


class Spells:
    """A condition that comes and goes at random. It must be asked about in time order."""

    def __init__(self, rng, mean_between, shortest, longest):
        self.rng, self.mean_between, self.lasts = rng, mean_between, (shortest, longest)
        self.begin = self.end = 0.0

    def on(self, now):
        if now >= self.end:
            self.begin = now + self.rng.expovariate(1 / self.mean_between)
            self.end = self.begin + self.rng.uniform(*self.lasts)
        return now >= self.begin


class Log:
    """The plant's recorder."""

    def __init__(self, rng, design):
        self.rng, self.design, self.events, self.last = rng, design, [], {}
        self.period, self.on_change = rng.choice((1, 1, 1, 2)), rng.random() < 0.25
        self.has_setpoint = design.inverter and rng.random() < 0.5
        self.amps_gain, self.speed_gain = rng.uniform(0.97, 1.03), rng.uniform(0.985, 1.015)
        self.noise = rng.uniform(0.005, 0.015)
        self.add(0.0, "nameplate", "controller", **design.nameplate(rng))

    def add(self, now, kind, source, **fields):
        self.events.append({"kind": kind, "id": 0, "t": round(now, 3), "line": "line-1", "source": source, **fields})

    def sample(self, now, amps, speed, driven):
        amps = round(amps * self.rng.gauss(self.amps_gain, self.noise), 2)
        speed = round(speed * self.rng.gauss(self.speed_gain, 0.006), 3)
        if self.worth_keeping(now, "current", amps, 0.025 * self.design.rated_amps):
            self.add(now, "current", "motor", amps=amps)
        if self.worth_keeping(now, "speed", speed, 0.02 * self.design.speed):
            setpoint = {"setpoint_mps": round(self.design.speed * driven, 2)} if self.has_setpoint else {}
            self.add(now, "speed", "tail", mps=speed, **setpoint)

    def worth_keeping(self, now, name, value, deadband):
        then, previous = self.last.get(name, (-math.inf, 0))
        if self.on_change and abs(value - previous) < deadband and now - then < 30:
            return False
        self.last[name] = (now, value)
        return True

    def finish(self):
        self.events.sort(key=lambda event: event["t"])
        for number, event in enumerate(self.events, 1):
            event["id"] = number
        return self.events


@dataclass(slots=True)
class Item:
    length: float
    kg: float
    marks: list  # (place of the front, eye, +1 to cover or -1 to uncover), the nearest last
    front: float = 0.0


class Belt:
    """The pickers, the items on the belt, the merge and the three eyes."""

    def __init__(self, rng, design, fault):
        self.rng, self.design, self.fault = rng, design, fault
        self.items, self.queue, self.kg, self.sliding_kg = [], rng.randrange(6), 0.0, 0.0
        self.cover, self.seen, self.changes = [0, 0, 0], [False] * 3, []
        self.next_pick, self.wave, self.wave_phase = 0.0, rng.uniform(500, 1500), rng.uniform(0, math.tau)
        self.breaks, self.lulls = Spells(rng, 5000, 300, 800), Spells(rng, 700, 40, 150)
        self.sorter_down, self.released, self.merge_turn = Spells(rng, 2200, 70, 300), False, 0.0
        self.snag, self.snag_drag, self.next_snag = math.inf, 0.0, rng.expovariate(1 / 8000)
        self.forced, self.haze_until = None, 0.0

    def traffic(self, now):
        rng, design, fault = self.rng, self.design, self.fault
        if now >= self.next_pick:
            self.next_pick += rng.expovariate(design.rate * (1 + 0.35 * math.sin(now / self.wave + self.wave_phase)))
            if not (self.breaks.on(now) or self.lulls.on(now) or fault.kind == "upstream_starvation"):
                self.queue = min(25, self.queue + 1)
        if now >= self.merge_turn:
            refused = self.sorter_down.on(now) or (fault.kind == "downstream_blockage" and fault.variant < 0.7)
            self.released = not (self.released or refused)
            self.merge_turn = now + (design.release_s if self.released else design.wait_s) * rng.uniform(0.6, 1.4)
        if now >= self.next_snag and self.snag == math.inf:
            self.snag, self.snag_drag = rng.uniform(design.eyes[0] + 0.2, design.eyes[2]), rng.uniform(0, 0.2)
            self.next_snag = now + rng.expovariate(1 / 8000)

    def feed(self, now):
        rng, design, fault = self.rng, self.design, self.fault
        if not self.queue or (self.items and self.items[-1].front - self.items[-1].length < design.gap):
            return
        length = 0.6 if rng.random() < design.tote_share else rng.uniform(0.22, 0.62)
        kg = design.item_kg * min(2.5, rng.lognormvariate(-0.1, 0.45))
        if fault.kind == "overload" and rng.random() < 0.3 + 0.65 * fault.growth(now):
            wanted = (1.25 + 0.5 * fault.size - design.empty_torque) / (design.usual_torque - design.empty_torque)
            kg = min(60, design.item_kg * wanted) * rng.uniform(0.85, 1.15)
        spans = [(0.0, length)]
        if rng.random() < 0.012:  # an open flap or a hand hole breaks the beam twice
            spans = [(0.0, length * 0.7), (length * 0.7 + 0.05, length)]
        reached = design.eyes[:2] if rng.random() < 0.0015 else design.eyes  # a flat mailer passes under the exit eye
        marks = []
        for eye, place in enumerate(reached):
            for head, tail in spans:
                marks += [(place + head, eye, 1), (place + tail + rng.uniform(0, 0.015), eye, -1)]
        self.items.append(Item(length, kg, [(math.inf, 0, 0), *reversed(marks)], -rng.uniform(0, 0.1)))
        self.queue, self.kg = self.queue - 1, self.kg + kg

    def move(self, now, distance):
        """Carry the items forward; those held by a snag or a stalled take-away pile up and slide."""
        stalled = self.fault.kind == "downstream_blockage" and self.fault.variant >= 0.7
        limit, self.sliding_kg = self.design.length if stalled else math.inf, 0.0
        for item in self.items:
            old = item.front
            if old <= self.snag < limit:
                limit = self.snag
            item.front = old + distance
            if item.front > limit:
                item.front = max(old, limit)
                self.sliding_kg += item.kg
            while item.front >= item.marks[-1][0]:
                place, eye, change = item.marks.pop()
                self.changes.append((now - STEP + STEP * (place - old) / distance, eye, change))
            limit = item.front - item.length + 0.01
        if self.items and self.items[0].front > self.design.length + 0.7:
            self.kg -= self.items.pop(0).kg

    def clear_snag(self, now):
        """Free a passing snag, and lift off the items that piled up behind it."""
        if self.fault.kind == "jam" or not self.sliding_kg or self.snag == math.inf:
            return
        for item in self.items:
            if item.front <= self.snag:
                self.kg -= item.kg
                self.changes += [(now, eye, sum(mark[2] for mark in item.marks if mark[1] == eye)) for eye in range(3)]
        self.items = [item for item in self.items if item.front > self.snag]
        self.snag, self.snag_drag, self.sliding_kg = math.inf, 0.0, 0.0

    def spoil_eye(self, now, moving):
        fault, rng = self.fault, self.rng
        if fault.kind == "sensor_stuck" and self.forced is None:
            self.forced = fault.variant < 0.6
            self.changes.append((now, fault.eye, 0))
        elif fault.kind == "sensor_dirty" and now >= self.haze_until:
            per_second = (0.15 + 0.6 * fault.size) * (0.15 + 0.85 * fault.growth(now)) * (1 if moving else 0.12)
            if rng.random() < per_second * STEP:
                lasts = rng.uniform(1, 8) if rng.random() < 0.04 * fault.variant else rng.uniform(0.02, 0.3)
                begin = now - STEP * rng.random()
                self.haze_until = begin + lasts + STEP
                self.changes += [(begin, fault.eye, 1), (begin + lasts, fault.eye, -1)]

    def edges(self, now):
        self.changes.sort()
        while self.changes and self.changes[0][0] <= now:
            when, eye, change = self.changes.pop(0)
            self.cover[eye] += change
            blocked = self.forced if self.forced is not None and eye == self.fault.eye else self.cover[eye] > 0
            if blocked != self.seen[eye]:
                self.seen[eye] = blocked
                yield when, eye, blocked


class Drive:
    """The supply, the gearmotor and the grip of its pulley. `shaft` is a fraction of the design speed."""

    def __init__(self, rng, design, fault):
        self.rng, self.design, self.fault = rng, design, fault
        self.shaft = self.speed = self.amps = self.heat = self.wander = 0.0
        self.mains, self.dips, self.faulted = rng.uniform(0.98, 1.03), Spells(rng, 200, 3, 25), False

    def load(self, now, belt):
        design, fault = self.design, self.fault
        if fault.kind == "belt_break":
            return 0.06
        self.wander += (self.rng.random() - 0.5) * 0.02 - 0.04 * self.wander
        torque = design.empty_torque * (1 + 0.12 * math.exp(-now / 900)) + belt.kg * design.torque_per_kg
        if belt.sliding_kg:
            torque += belt.sliding_kg * GRAVITY * (0.7 if design.incline else 0.4) / design.rated_pull + belt.snag_drag
        if fault.kind == "bearing_wear":
            worn = ((now - fault.start) / 20000) ** (1 + fault.variant)
            torque += (0.35 + 0.4 * fault.size) * worn * self.rng.uniform(0.75, 1.25)
        return torque * (1 + self.wander)

    def volts(self, now):
        if self.fault.kind != "undervoltage":
            return self.mains
        return 1 - (0.16 + 0.1 * self.fault.size) * self.fault.growth(now) - 0.08 * self.dips.on(now)

    def grip(self, now):
        """Return the most torque that the drive pulley can pass to the belt."""
        if self.fault.kind != "belt_slip":
            return max(1.9, 3 * self.design.full_torque)
        worn = self.design.usual_torque * (0.9 - 0.25 * self.fault.size)
        return worn * (1 + 0.8 * (1 - self.fault.growth(now)))

    def step(self, now, powered, belt):
        design, fault, carried = self.design, self.fault, 1.0
        self.faulted = False
        if powered:
            torque, grip = self.load(now, belt), self.grip(now)
            if torque > grip:
                torque, carried = grip, max(0.0, 1 - 1.1 * (1 - grip / torque))
            (self.on_inverter if design.inverter else self.on_contactor)(torque, self.volts(now))
        else:
            self.shaft, self.amps = max(0.0, self.shaft - STEP / (0.6 * design.ramp)), 0.0
            carried = min(1.0, self.speed / (self.shaft * design.speed)) if self.shaft else 0.0
        self.speed = 0.0 if fault.kind == "belt_break" else self.shaft * design.speed * carried
        self.heat += ((self.amps / design.rated_amps) ** 2 - self.heat) * STEP / design.thermal_s
        if fault.kind == "phase_loss" and not design.inverter and fault.channel and fault.size < 0.67:
            self.amps = 0.0  # the current transformer is on the open phase

    def on_inverter(self, torque, volts):
        design, fault = self.design, self.fault
        flux = min(1.0, volts / max(0.5, self.shaft * 0.97))
        target = 1 - 0.5 * design.slip * (torque / flux**2 - design.usual_torque)
        if self.shaft < target - 0.05:
            torque += 0.25 / design.ramp
        lost_output = fault.kind == "phase_loss" and fault.variant < 0.7
        if torque > 2.0 * flux**2 or lost_output:
            self.shaft, self.amps = max(0.0, self.shaft - 0.25), design.rated_amps * self.rng.uniform(1.35, 1.6)
        else:
            self.shaft, self.amps = min(target, self.shaft + STEP / design.ramp), design.amps(torque, flux)
        rippling = fault.kind == "phase_loss" and torque > 0.8 * design.usual_torque
        if rippling:
            self.amps *= self.rng.uniform(0.92, 1.15)
        chance = 0.25 if lost_output else 0.01 * rippling
        self.faulted = volts - 0.04 * torque < 0.745 or self.rng.random() < chance

    def on_contactor(self, torque, volts):
        design, single = self.design, self.fault.kind == "phase_loss"
        available = 2.3 * volts**2
        if single:
            available = 1.1 if self.shaft > 0.7 else 0.0
        target = 1 - design.slip * (torque / volts**2 * (1.8 if single else 1) - design.usual_torque)
        reach = self.shaft + (available - torque) * STEP / (0.35 + 0.3 * torque)
        self.shaft = max(0.0, min(target, reach))
        if volts < 0.76:  # the contactor's coil lets go
            self.shaft, self.amps = 0.0, 0.0
        elif reach < target:
            self.amps = design.rated_amps * design.inrush * volts * (1 - 0.5 * self.shaft**2) * (0.87 if single else 1)
        else:
            self.amps = design.amps(torque, volts) * (1.75 if single else 1)


class Plc:
    """The controller's sequence and alarms, and the operators who answer them."""

    def __init__(self, rng, design, fault, log):
        self.rng, self.design, self.fault, self.log = rng, design, fault, log
        self.belt, self.drive = Belt(rng, design, fault), Drive(rng, design, fault)
        self.now = self.since = self.last_entry = self.idle = self.travel = 0.0
        self.state, self.powered, self.channels = None, False, (False, False)
        self.active, self.latched, self.timers = set(), set(), defaultdict(float)
        self.covered_s, self.misses, self.expected = [0.0] * 3, [0] * 3, [deque() for _ in EYES]
        self.recent_edges = [deque([-math.inf] * 8, maxlen=8) for _ in EYES]
        self.presses, self.loose_wire = Spells(rng, 9000, 25, 150), Spells(rng, fault.pace * 0.4, 0.5, 20)
        self.reset_at, self.last_reset, self.tries, self.patience = math.inf, 0.0, 0, rng.randint(3, 5)
        for name in EYES:
            log.add(0.0, "proximity", name, blocked=False)
        log.add(0.0, "estop", "estop", channel_a_open=False, channel_b_open=False)
        self.enter("stopped")

    def enter(self, state):
        if state != self.state:
            self.state, self.since, self.powered = state, self.now, state in ("starting", "running")
            self.log.add(self.now, "state", "controller", state=state)

    def alarm(self, code, source, active, **reading):
        if active == ((code, source) in self.active) or code not in self.design.codes:
            return
        self.active ^= {(code, source)}
        text, priority = ALARMS[code]
        text = f"{text} ({source})" if source in EYES else text
        reading = {name: round(value, 2) for name, value in reading.items()}
        self.log.add(self.now, "alarm", source, code=code, text=text, priority=priority, active=active, **reading)

    def trip(self, code, source, state="tripped", **reading):
        if code not in self.design.codes:
            return
        self.alarm(code, source, True, **reading)
        if not self.latched:
            self.tries = self.tries + 1 if self.fault.kind and self.now - self.last_reset < 400 else 1
            delay = self.rng.uniform(20, 100) + 120 * (self.drive.heat > 1.2)
            self.reset_at = self.now + delay if self.tries <= self.patience else math.inf
        self.latched.add((code, source))
        self.enter(state)

    def reset(self):
        for code, source in sorted(self.latched):
            self.alarm(code, source, False)
        self.belt.clear_snag(self.now)
        self.latched.clear()
        self.timers.clear()
        self.covered_s, self.misses, self.expected = [0.0] * 3, [0] * 3, [deque() for _ in EYES]
        self.reset_at, self.last_reset, self.idle = math.inf, self.now, 0.0
        self.enter("stopped")

    def held(self, name, condition, seconds):
        self.timers[name] = self.timers[name] + STEP if condition else 0.0
        return self.timers[name] >= seconds

    def watch_estop(self):
        pressed, fault = self.presses.on(self.now), self.fault
        channels = (pressed, pressed)
        if fault.kind == "estop_wiring" and (fault.variant < 0.35 or self.loose_wire.on(self.now)):
            channels = (pressed, True) if fault.channel else (True, pressed)
        if channels != self.channels:
            self.channels = channels
            self.log.add(self.now, "estop", "estop", channel_a_open=channels[0], channel_b_open=channels[1])
        if True in channels:
            self.trip("estop", "estop", "emergency stop")
            if self.held("mismatch", channels[0] != channels[1], 0.75):
                self.trip("estop_mismatch", "estop", "emergency stop")
        elif self.now >= self.reset_at:
            self.reset()

    def on_edge(self, when, eye, blocked):
        self.log.add(when, "proximity", EYES[eye], blocked=blocked)
        self.recent_edges[eye].append(when)
        self.covered_s[eye] = 0.0
        if when - self.recent_edges[eye][0] < 1.6 / self.design.speed:
            self.alarm("eye_chatter", EYES[eye], True)
        if not blocked:
            return
        self.idle, self.misses[eye], expected = 0.0, 0, self.expected[eye]
        while expected and expected[0] - self.travel < 2.0 + 0.075 * self.design.length:
            expected.popleft()
        if not self.latched:
            self.alarm("parcel_overdue", EYES[eye], False)
        if eye == 0:
            self.last_entry = when
        if eye < 2 and self.powered:
            due = self.travel + (self.design.eyes[eye + 1] - self.design.eyes[eye]) * 1.12 + 1.2
            if not self.expected[eye + 1] or due - self.expected[eye + 1][-1] > 0.65:
                self.expected[eye + 1].append(due)

    def watch_eyes(self):
        """Jam timers and tracking count only while the motor is driven."""
        self.travel += self.drive.shaft * self.design.speed * STEP
        for eye, name in enumerate(EYES):
            self.covered_s[eye] += STEP * self.belt.seen[eye]
            if self.covered_s[eye] > self.design.eye_timeout:
                self.trip("eye_blocked", name, value=self.covered_s[eye], limit=self.design.eye_timeout)
            if self.expected[eye] and self.travel > self.expected[eye][0]:
                self.expected[eye].popleft()
                self.misses[eye] += 1
                self.alarm("parcel_overdue", name, True)
                if self.misses[eye] >= self.design.misses_to_trip:
                    self.trip("parcel_overdue", name)

    def watch_motor(self):
        design, drive, running = self.design, self.drive, self.state == "running"
        if drive.faulted or drive.heat > 1.3:
            self.trip("drive_fault" if design.inverter else "thermal_trip", "motor")
        elif self.held("overcurrent", drive.amps > 1.45 * design.rated_amps, 3):
            self.trip("overcurrent_trip", "motor", value=drive.amps, limit=1.45 * design.rated_amps)
        elif running and self.held("slow", drive.speed < design.underspeed, design.underspeed_s):
            self.trip("underspeed", "tail", value=drive.speed, limit=design.underspeed)
        elif not running and self.now - self.since >= design.ramp:
            if drive.speed > 0.6 * design.speed or "start_failed" not in design.codes:
                self.enter("running")
            elif self.now - self.since > design.ramp + 2.5:
                self.trip("start_failed", "motor")

    def watch_slowly(self):
        """Warnings, scanned once a second."""
        design, amps, running = self.design, self.drive.amps, self.state == "running"
        if running or (not self.powered and self.now - self.since > 5):
            high = amps > design.high_amps * (0.95 if ("current_high", "motor") in self.active else 1)
            low = running and amps < design.low_amps
            self.alarm("current_high", "motor", self.held("high", high, 3 * STEP), value=amps, limit=design.high_amps)
            self.alarm("current_low", "motor", self.held("low", low, 3 * STEP), value=amps, limit=design.low_amps)
        for name, edges in zip(EYES, self.recent_edges, strict=True):
            if ("eye_chatter", name) in self.active and self.now - edges[0] > 15:
                self.alarm("eye_chatter", name, False)
        if not self.latched:
            full = self.belt.seen[2] and self.now - self.recent_edges[2][-1] > design.lane_full_s
            self.alarm("eye_blocked", "exit", full)
        if self.latched or (self.belt.seen[2] and not self.powered and ("no_infeed", "entry") not in self.active):
            self.last_entry += 1
        self.alarm("no_infeed", "entry", self.now - self.last_entry > design.no_infeed_s)

    def wants_to_run(self):
        belt, design = self.belt, self.design
        self.idle = 0.0 if belt.queue or True in belt.seen else self.idle + STEP * self.powered
        if self.idle > design.sleep_s:
            return False
        if belt.released:
            return True
        if belt.seen[2] or (belt.items and design.length - 0.3 < belt.items[0].front < design.length):
            return False  # the lane is full, by the exit eye or by the merge's own guard eye
        loading = belt.items and belt.items[-1].front < design.eyes[0] + belt.items[-1].length
        return not design.indexes or belt.queue >= (1 if self.powered else 2) or bool(loading)

    def sequence(self):
        if not self.wants_to_run():
            self.enter("stopped")
        elif not self.powered and self.now - self.since >= (1.0 if self.design.inverter else 4.0):
            self.enter("starting")

    def begin_fault(self):
        fault, belt = self.fault, self.belt
        ready = self.state == "running" or fault.planned not in ("jam", "belt_break")
        if fault.planned == "jam":
            ready = ready and any(0 <= fault.place - item.front < 0.5 for item in belt.items)
        if ready or self.now >= 1800:
            fault.kind, fault.start, fault.due = fault.planned, self.now, math.inf
            if fault.kind == "jam":  # wedged under a guide, or only hung up on one
                belt.snag, belt.snag_drag = fault.place, (1.3 if fault.variant < 0.45 else 0.25) * (0.3 + fault.size)

    def step(self, now):
        self.now, belt, drive = now, self.belt, self.drive
        if now >= self.fault.due:
            self.begin_fault()
        belt.traffic(now)
        drive.step(now, self.powered, belt)
        if drive.speed:
            belt.feed(now)
            belt.move(now, drive.speed * STEP)
        belt.spoil_eye(now, self.powered)
        if belt.changes:
            for edge in belt.edges(now):
                self.on_edge(*edge)
        if now % self.log.period == 0:
            self.log.sample(now, drive.amps, drive.speed, self.powered)
        if now % 1 == 0:
            self.watch_slowly()
        self.watch_estop()
        if self.powered:
            self.watch_motor()
        if self.powered:
            self.watch_eyes()
        if not self.latched:
            self.sequence()


def run(kind: str | None, seed: int, hours: float = 1.0) -> tuple[list[dict], dict]:
    """Return the events of one run, and its truth. `kind` is None for a healthy run."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"unknown kind {kind!r}: expected None or one of {', '.join(KINDS)}")
    rng = random.Random(f"{kind}/{seed}")
    design = Design(rng)
    fault, log = Fault(kind, rng, design), Log(rng, design)
    plc = Plc(rng, design, fault, log)
    for tick in range(1, int(hours * 3600 / STEP) + 1):
        plc.step(tick * STEP)
    return log.finish(), {"kind": kind, "start_s": fault.start, "end_s": None}
