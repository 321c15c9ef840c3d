"""A slider-bed belt that carries filled sacks from a bagging machine to a palletiser in a feed or cement mill.

Most such belts have a geared motor started direct on line behind a thermal relay; a few have a variable-speed drive.
The sacks are a large part of the load, so the current follows the traffic. The bagger discharges only onto a running
belt, and pauses for magazine refills, missed bags and product changes. The palletiser withdraws its permissive for
pallet changes: the belt then stops, at once or when a sack reaches the exit eye, and restarts by itself.

The PLC is old and has few alarms. Current (one phase) and tail speed are filtered, coarse and logged slowly. Dust
flicks the eyes, a sack hangs up now and then, and someone may pull the cord. After a trip the operator walks over,
resets and retries a few times, then leaves the belt standing for maintenance.
"""

import math
import random
from dataclasses import dataclass

KINDS = (
    "jam", "belt_slip", "belt_break", "overload", "bearing_wear", "sensor_dirty", "sensor_stuck",
    "downstream_blockage", "upstream_starvation", "undervoltage", "phase_loss", "estop_wiring",
)  # fmt: skip
STEP = 0.25
GRAVITY = 9.81
NEVER = math.inf
OVERLAP = 0.04  # metres by which queued sacks ride up on each other
MOTORS = ((0.55, 1.5), (0.75, 1.9), (1.1, 2.6), (1.5, 3.5), (2.2, 4.9), (3.0, 6.5), (4.0, 8.4), (5.5, 11.3))  # kW, A
ALARMS = {  # code: text, priority, share of the PLCs that have it
    "current_high": ("SACK CONV HIGH AMPS", 2, 0.5),
    "current_low": ("SACK CONV LOW AMPS", 3, 0.15),
    "thermal_trip": ("SACK CONV O/L TRIPPED", 1, 1.0),
    "start_failed": ("SACK CONV FAIL TO START", 1, 0.45),
    "drive_fault": ("SACK CONV INVERTER FAULT", 1, 1.0),
    "underspeed": ("SACK CONV ROTATION MONITOR", 1, 0.7),
    "eye_blocked": ("PEC COVERED TOO LONG", 2, 0.75),
    "parcel_overdue": ("BAG NOT ARRIVED", 2, 0.2),
    "no_infeed": ("NO BAGS FROM PACKER", 3, 0.4),
    "estop": ("PULL CORD / E-STOP", 1, 1.0),
    "estop_mismatch": ("SAFETY RELAY FAULT", 1, 0.4),
}


class Design:
    """The sizes, drive and settings of one belt. Forces are in newtons at the belt."""

    def __init__(self, rng):
        between = rng.uniform
        self.length = round(between(10, 28), 1)
        self.speed = round(between(0.45, 0.85), 2)
        self.sack_kg, self.sack_m = rng.choice(((25, 0.55), (25, 0.7), (40, 0.85), (50, 0.68), (50, 0.9)))
        self.cycle_s = self.sack_m * between(2.2, 3.6) / self.speed
        self.eyes = {"entry": between(1.1, 1.6), "middle": self.length * between(0.4, 0.6), "exit": self.length - 0.5}
        slope, friction = math.radians(rng.choice((0, 0, 5, 10, 15))), between(0.3, 0.42)
        self.force_per_kg = GRAVITY * (friction * math.cos(slope) + math.sin(slope))
        self.empty_force = 80 + self.length * between(12, 22)
        self.sack_force = self.force_per_kg * self.sack_kg * self.length / (self.speed * self.cycle_s)
        self.usual_force = self.empty_force + self.sack_force
        efficiency = between(0.62, 0.8)
        needed_kw = self.usual_force * self.speed / efficiency / 800
        kilowatts, self.rated_amps = next((motor for motor in MOTORS if motor[0] >= needed_kw), MOTORS[-1])
        self.rated_force = kilowatts * 1000 * efficiency / self.speed
        self.gear_loss, self.magnetising = between(0.05, 0.09), between(0.48, 0.62)
        self.rated_slip, self.locked_amps = between(0.045, 0.07), between(4.5, 6)
        self.grip = self.rated_force * between(1.7, 3.0)
        self.inverter = rng.random() < 0.25
        self.ramp_s = between(1.5, 4) if self.inverter else 0.5
        self.thermal_s = between(110, 220)
        self.high_amps = round(min(self.rated_amps * 1.05, self.amps(self.usual_force) * between(1.15, 1.35)), 1)
        self.low_amps = round(self.amps(self.empty_force * 0.4), 2)
        self.underspeed, self.underspeed_s = round(self.speed * between(0.6, 0.85), 2), between(2, 6)
        self.eye_timeout = rng.choice((5, 6, 8, 10, 15))
        self.infeed_timeout = rng.choice((60, 120, 180, 300))
        self.alarms = {code for code, (_, _, share) in ALARMS.items() if rng.random() < share}
        self.eye_trips = rng.random() < 0.65
        self.runs_to_exit = rng.random() < 0.65
        self.pallet_sacks = rng.choice((35, 40, 48, 56, 64))

    def amps(self, force, volts=1.0):
        torque = force / self.rated_force + self.gear_loss
        working = torque / volts * (1 + 0.06 * min(torque / volts**2, 2.4) ** 2) / 1.06
        return self.rated_amps * math.hypot(self.magnetising * volts, working * math.sqrt(1 - self.magnetising**2))

    def nameplate(self, rng):
        return {
            "rated_amps": self.rated_amps,
            "usual_amps": round(self.amps(self.usual_force) * rng.uniform(0.94, 1.06), 1),
            "empty_amps": round(self.amps(self.empty_force) * rng.uniform(0.94, 1.06), 1),
            "high_amps": self.high_amps,
            "low_amps": self.low_amps,
            "length_m": self.length,
            "speed_mps": round(self.speed * rng.uniform(0.97, 1.04), 2),
            "underspeed_mps": self.underspeed,
            "parcels_per_min": round(60 / self.cycle_s * rng.uniform(0.95, 1.12)),
            "parcel_length_m": self.sack_m,
            "eye_timeout_s": self.eye_timeout,
            "eyes_m": {place: round(metres, 1) for place, metres in self.eyes.items()},
        }


@dataclass(slots=True)
class Sack:
    nose: float
    length: float
    force: float
    marks: list  # (position of the nose, eye, +1 to cover or -1 to uncover), the nearest last


@dataclass(slots=True)
class Eye:
    place: str
    sacks: int = 0
    blocked: bool = False
    changed: float = 0.0
    timer: float = 0.0  # running time since the last edge
    dust_until: float = 0.0
    dirt: float = 0.0
    stuck: bool | None = None


class Gauge:
    """A filtered, noisy and quantised transmitter, logged on a timer or on change."""

    def __init__(self, rng, scale, resolution, period, on_change):
        self.rng, self.resolution, self.period = rng, resolution, period
        self.gain, self.noise = rng.uniform(0.975, 1.025), rng.uniform(0.004, 0.012)
        self.smoothing = STEP / rng.uniform(0.6, 2.0)
        self.deadband = scale * 0.015 if on_change else -1.0
        self.value, self.logged, self.logged_at, self.due = 0.0, 0.0, -NEVER, 0.0

    def read(self, now, actual):
        self.value += (actual - self.value) * self.smoothing
        if now < self.due:
            return None
        self.due = now + self.period
        reading = round(self.value * self.rng.gauss(self.gain, self.noise) / self.resolution) * self.resolution
        if abs(reading - self.logged) <= self.deadband and now - self.logged_at < 30:
            return None
        self.logged, self.logged_at = reading, now
        return round(reading, 3)


class Conveyor:
    """The belt with its neighbours, its PLC and its operator."""

    def __init__(self, rng):
        self.rng, self.design = rng, Design(rng)
        design, between = self.design, rng.uniform
        self.now, self.events, self.state = 0.0, [], "stopped"
        self.sacks, self.eyes = [], [Eye(place) for place in design.eyes]
        self.speed = self.amps = self.revs = self.heat = self.load = self.rubbing = self.started = 0.0
        self.volts, self.mains, self.friction, self.grip = 1.0, between(0.98, 1.03), 1.0, design.grip
        self.bearing_drag = self.wedge = self.ripple_s = self.pallet_until = self.last_delivery = 0.0
        self.snag_at, self.caught, self.snag_until, self.end_stop = NEVER, None, 0.0, NEVER
        self.next_sack, self.product, self.overfill = 5.0, 1.0, 1.0
        self.magazine, self.on_pallet = rng.randint(40, 300), rng.randrange(design.pallet_sacks)
        self.broken = self.phase_lost = self.meter_phase_lost = self.starved = False
        self.channels, self.cord_until, self.wire_open = (False, False), 0.0, (False, False)
        self.active, self.latched, self.timers = set(), set(), {}
        self.reset_at, self.last_trip, self.tries, self.patience = None, -NEVER, 0, rng.randint(2, 4)
        self.notice_s, self.fruitless_s = between(60, 200), 0.0
        logging = rng.choice((1, 2, 2, 3, 5)), rng.random() < 0.3
        self.ammeter = Gauge(rng, design.rated_amps, 0.1 if design.rated_amps > 3 else 0.05, *logging)
        self.tacho = Gauge(rng, design.speed * 1.5, rng.choice((0.01, 0.01, 0.02)), *logging)
        self.records_setpoint = design.inverter and rng.random() < 0.5
        self.emit("nameplate", "controller", **design.nameplate(rng))
        for eye in self.eyes:
            self.emit("proximity", eye.place, blocked=False)
        self.emit("estop", "estop", channel_a_open=False, channel_b_open=False)
        self.emit("state", "controller", state=self.state)

    def emit(self, kind, source, at=None, **fields):
        time = round(self.now if at is None else at, 2)
        self.events.append({"kind": kind, "id": 0, "t": time, "line": "line-1", "source": source, **fields})

    def step(self):
        self.now += STEP
        self.turn_motor()
        if self.speed:
            self.move_sacks()
        self.feed()
        for eye in self.eyes:
            self.sense(eye, self.now)
        self.sequence()
        if (amps := self.ammeter.read(self.now, 0.0 if self.meter_phase_lost else self.amps)) is not None:
            self.emit("current", "motor", amps=amps)
        if (speed := self.tacho.read(self.now, self.speed)) is not None:
            setpoint = self.design.speed if self.powered() else 0.0
            self.emit("speed", "tail", mps=speed, **({"setpoint_mps": setpoint} if self.records_setpoint else {}))

    def powered(self):
        return self.state in ("starting", "running")

    def turn_motor(self):
        design = self.design
        if self.powered():
            self.pull()
        else:
            self.amps = self.revs = 0.0
            self.speed = max(0.0, self.speed - design.speed * STEP / 0.6)
        heating = (self.amps / design.rated_amps) ** 2 * (1.4 if self.phase_lost else 1.0)
        self.heat += (heating - self.heat) * STEP / design.thermal_s
        if self.heat > 1.3 and self.powered():
            self.trip("drive_fault" if design.inverter else "thermal_trip", "motor")

    def pull(self):
        """Balance the belt's drag against the drum's grip and the motor's torque."""
        design = self.design
        drag = (design.empty_force + self.load) * self.friction + self.rubbing + (self.wedge if self.caught else 0)
        force = 0.0 if self.broken else min(drag, self.grip) + self.bearing_drag
        carried = 0.0 if self.broken else min(1.0, max(0.0, 1 - 2.2 * (drag / self.grip - 0.95)))
        volts = min(1.0, self.volts * 1.05) if design.inverter else self.volts
        torque = (force / design.rated_force + design.gear_loss) / volts**2
        limit = 1.6 if design.inverter else 2.4
        if self.phase_lost and not design.inverter:
            limit = 1.15 if self.revs > 0.5 else 0.0  # a single-phased motor runs on, but cannot start
        if torque > limit:
            self.revs = max(0.0, self.revs - 0.4)
            self.amps = design.rated_amps * (1.5 if design.inverter else design.locked_amps * volts)
            self.amps *= 0.87 if self.phase_lost else 1.0
        else:
            self.spin(force, torque, volts)
        self.speed = design.speed * self.revs * carried

    def spin(self, force, torque, volts):
        design = self.design
        slip = design.rated_slip * torque * (1 + 0.1 * torque**2)
        self.amps = design.amps(force, volts)
        if design.inverter:
            slip *= 0.4
        elif self.phase_lost:
            slip, self.amps = slip * 1.7, self.amps * (1.6 + 0.4 * torque)
        target = (1 - slip) / (1 - design.rated_slip * (0.25 if design.inverter else 0.65))
        if self.revs < 0.7:
            self.amps = self.amps * 1.2 if design.inverter else design.rated_amps * design.locked_amps * volts * 0.6
        self.revs = min(target, self.revs + STEP / design.ramp_s)

    def move_sacks(self):
        travel, limit, edges = self.speed * STEP, self.end_stop, []
        self.load = self.rubbing = 0.0
        for sack in self.sacks:
            before = sack.nose
            if self.caught is None and before <= self.snag_at < before + travel:
                self.caught = sack
            if sack is self.caught:
                limit = before
            sack.nose = before + travel
            if sack.nose > limit:
                sack.nose = max(before, limit)
                self.rubbing += sack.force / self.design.force_per_kg * GRAVITY * 0.45
            self.load += sack.force
            while sack.marks and sack.marks[-1][0] <= sack.nose:
                position, index, change = sack.marks.pop()
                edges.append((self.now - STEP * (1 - (position - before) / travel), index, change))
            limit = sack.nose - sack.length + OVERLAP
        for time, index, change in sorted(edges):
            self.uncover_or_cover(self.eyes[index], time, change)
        if self.sacks and self.sacks[0].nose - self.sacks[0].length > self.design.length - 0.3:
            self.deliver()

    def uncover_or_cover(self, eye, time, change):
        eye.sacks += change
        if change < 0 and self.rng.random() < eye.dirt:  # a weak beam is slow to return through the sack's dust
            eye.dust_until = time + self.rng.expovariate(1 / (1.8 * eye.dirt))
        self.sense(eye, time)

    def sense(self, eye, time):
        blocked = (eye.sacks > 0 or time < eye.dust_until) if eye.stuck is None else eye.stuck
        if blocked != eye.blocked:
            eye.blocked, eye.changed, eye.timer = blocked, time, 0.0
            self.emit("proximity", eye.place, at=time, blocked=blocked)

    def deliver(self):
        self.sacks.pop(0)
        self.on_pallet, self.last_delivery = self.on_pallet + 1, self.now
        if self.on_pallet >= self.design.pallet_sacks:
            wait = self.rng.uniform(8, 25) if self.rng.random() < 0.9 else self.rng.uniform(45, 170)
            self.on_pallet, self.pallet_until = 0, max(self.pallet_until, self.now + wait)

    def feed(self):
        if self.now < self.next_sack or self.state != "running" or self.starved:
            return
        design, rng = self.design, self.rng
        if self.sacks and self.sacks[-1].nose - self.sacks[-1].length < design.sack_m + 0.05:
            return
        length = design.sack_m * rng.uniform(0.94, 1.06)
        weight = design.sack_kg * self.product * self.overfill * rng.gauss(1, 0.012)
        marks = [(metres, index, 1) for index, metres in enumerate(design.eyes.values())]
        marks += [(metres + length, index, -1) for metres, index, _ in marks]
        self.sacks.append(Sack(length, length, weight * design.force_per_kg, sorted(marks, reverse=True)))
        self.next_sack = self.now + design.cycle_s * rng.gauss(0.98, 0.05) * self.overfill**0.15 + self.bagger_pause()

    def bagger_pause(self):
        rng = self.rng
        self.magazine -= 1
        if self.magazine <= 0:
            self.magazine = rng.randint(180, 400)
            return rng.uniform(30, 130)
        if rng.random() < self.design.cycle_s / 6000:
            self.product = rng.uniform(0.92, 1.08)
            return rng.uniform(180, 480)
        return self.design.cycle_s * rng.randint(1, 3) if rng.random() < 0.025 else 0.0

    def set_state(self, state):
        if state != self.state:
            self.state = state
            self.emit("state", "controller", state=state)

    def alarm(self, code, source, active):
        if code in self.design.alarms and active != ((code, source) in self.active):
            self.active ^= {(code, source)}
            text, priority, _ = ALARMS[code]
            text = f"{source.upper()} {text}" if code in ("eye_blocked", "parcel_overdue") else text
            self.emit("alarm", source, code=code, text=text, priority=priority, active=active)

    def held(self, name, condition, seconds):
        """An on-delay timer, scanned once a second."""
        self.timers[name] = elapsed = self.timers.get(name, 0) + 1 if condition else 0
        return elapsed >= seconds

    def trip(self, code, source, state="tripped"):
        if code in self.design.alarms:
            self.alarm(code, source, True)
            self.latched.add((code, source))
            self.halt(state)

    def halt(self, state):
        self.set_state(state)
        if self.reset_at is None:
            self.tries = self.tries + 1 if self.now - self.last_trip < 600 else 1
            self.last_trip = self.now
            self.reset_at = self.now + self.rng.uniform(30, 140) if self.tries <= self.patience else NEVER

    def sequence(self):
        channels = (True, True) if self.now < self.cord_until else self.wire_open
        if channels != self.channels:
            self.channels = channels
            self.emit("estop", "estop", channel_a_open=channels[0], channel_b_open=channels[1])
            if any(channels):
                self.trip("estop", "estop", "emergency stop")
        if self.reset_at is not None:
            if self.now >= self.reset_at:
                self.reset()
        elif self.now < self.pallet_until:
            if self.eyes[2].blocked or not self.design.runs_to_exit:
                self.set_state("stopped")
        elif self.state == "stopped":
            self.started = self.now
            self.set_state("starting")
        if self.state == "starting" and self.now - self.started >= self.design.ramp_s + 1:
            self.finish_start()

    def finish_start(self):
        if self.speed > self.design.speed * 0.4 or "start_failed" not in self.design.alarms:
            self.set_state("running")
        elif self.now - self.started > self.design.ramp_s + 5:
            self.trip("start_failed", "motor")

    def reset(self):
        if any(self.channels) or self.heat > 0.95:
            self.reset_at = self.now + self.rng.uniform(15, 45)
            return
        for code, source in sorted(self.latched):
            self.alarm(code, source, False)
        self.latched.clear()
        for eye in self.eyes:
            eye.timer = 0.0
            if eye.dirt and self.rng.random() < 0.5:  # a wipe with a glove helps for a while
                eye.dirt *= 0.6
        self.reset_at, self.fruitless_s = None, self.notice_s * 0.6
        self.set_state("stopped")

    def supervise(self):
        design, running = self.design, self.state == "running"
        amps = 0.0 if self.meter_phase_lost else self.ammeter.value
        high = design.high_amps * (0.95 if ("current_high", "motor") in self.active else 1)
        self.alarm("current_high", "motor", self.held("high", running and amps > high, 5))
        self.alarm("current_low", "motor", self.held("low", running and amps < design.low_amps, 8))
        if self.held("slow", running and self.speed < design.underspeed, design.underspeed_s):
            self.trip("underspeed", "tail")
        if self.held("mismatch", self.channels[0] != self.channels[1], 2):
            self.trip("estop_mismatch", "estop", "emergency stop")
        if self.powered():
            self.protect_supply()
        if running:
            self.watch_eyes()
            self.watch_belt()

    def protect_supply(self):
        if not self.design.inverter:
            if self.volts < 0.66:  # the contactor drops out
                self.halt("tripped")
            return
        self.ripple_s = self.ripple_s + self.amps / self.design.rated_amps if self.phase_lost else 0.0
        stalled = self.held("stall", self.revs < 0.1, 4)
        if stalled or self.volts < 0.74 or self.ripple_s > 12 or self.meter_phase_lost:
            self.ripple_s = 0.0
            self.trip("drive_fault", "motor")

    def watch_eyes(self):
        design, previous = self.design, None
        for eye in self.eyes:
            eye.timer += 1
            covered = eye.blocked and eye.timer > design.eye_timeout
            if covered and design.eye_trips:
                self.trip("eye_blocked", eye.place)
            else:
                self.alarm("eye_blocked", eye.place, covered)
            if previous is None:
                self.alarm("no_infeed", "entry", not eye.blocked and eye.timer > design.infeed_timeout)
            else:
                transit = (design.eyes[eye.place] - design.eyes[previous.place]) / design.speed
                expected = previous.changed > eye.changed and not eye.blocked
                self.alarm("parcel_overdue", eye.place, self.held(eye.place, expected, transit * 1.5 + 5))
            previous = eye

    def watch_belt(self):
        """The operator stops a belt that runs without delivering its sacks, or has long had none to carry."""
        fruitless = self.sacks and self.now - self.last_delivery > 15
        self.fruitless_s = self.fruitless_s + 1 if fruitless else 0.0
        if self.fruitless_s > self.notice_s + self.design.length / self.design.speed:
            self.halt("stopped")
        elif not self.sacks and self.now - self.last_delivery > 600 + self.notice_s * 6:
            self.tries, self.reset_at = self.patience, NEVER
            self.set_state("stopped")

    def ordinary_life(self):
        rng, now = self.rng, self.now
        self.volts = self.mains + rng.gauss(0, 0.003)
        self.friction += (1 + 0.08 * math.exp(-now / 500) - self.friction) * 0.02 + rng.gauss(0, 0.004)
        if now > self.snag_until:
            self.snag_at, self.caught = NEVER, None
        if self.state != "running":
            return
        chance = rng.random() * 3600  # each band below is as wide as its rate per hour
        if chance < 3:
            eye = rng.choice(self.eyes)
            eye.dust_until = max(eye.dust_until, now + rng.uniform(0.3, 1.2))
        elif chance < 3.15:
            self.cord_until = now + rng.uniform(20, 120)
        elif chance < 3.7 and self.snag_at == NEVER:
            self.snag_at, self.snag_until = rng.uniform(2, self.design.length - 1), now + rng.uniform(6, 16)
        elif 4 < chance < 4.4:  # a burst sack is lifted off and swept up
            self.set_state("stopped")
            self.reset_at = now + rng.uniform(40, 180)


class Fault:
    """One fault, applied once a second from its onset. Its size, pace, place and variant lie between 0 and 1."""

    def __init__(self, kind, rng, belt):
        self.rng, self.belt, self.design = rng, belt, belt.design
        self.size, self.pace, self.place, self.variant = (rng.random() for _ in range(4))
        self.eye, self.until = rng.choice(belt.eyes), 0.0
        self.apply = getattr(self, kind)

    def grown(self, age, fastest, slowest):
        return min(1.0, age / (fastest + self.pace * (slowest - fastest)))

    def jam(self, age):
        belt, design = self.belt, self.design
        belt.snag_at, belt.snag_until = 1.8 + self.place * (design.length - 3), NEVER
        self.until += belt.caught is not None and belt.powered()
        wedge = 0.8 + 1.8 * self.size if self.variant < 0.5 else 0.1 + 0.4 * self.size
        belt.wedge = design.rated_force * wedge * self.grown(self.until, 1, 12) * self.rng.uniform(0.9, 1.1)

    def belt_slip(self, age):
        final = self.design.usual_force * (0.9 - 0.25 * self.size) * self.rng.gauss(1, 0.03)
        self.belt.grip = final * (1.5 - 0.5 * self.grown(age, 20, 500))

    def belt_break(self, age):
        self.belt.broken = self.belt.broken or self.belt.powered()

    def overload(self, age):
        growth = 1.0 if self.variant < 0.6 else self.grown(age, 100, 500)
        self.belt.overfill = 1 + (0.55 + 0.65 * self.size) * growth

    def bearing_wear(self, age):
        wear = (age / 20000) ** (1 + 1.5 * self.pace)
        roughness = self.rng.gauss(1, 0.1 + 0.15 * self.variant)
        self.belt.bearing_drag = self.design.rated_force * (0.25 + 0.4 * self.size) * wear * roughness

    def sensor_dirty(self, age):
        eye, now = self.eye, self.belt.now
        eye.dirt = min(0.45 + 0.55 * self.size, eye.dirt + 1 / (150 + 800 * self.pace))
        if self.belt.powered() and self.rng.random() < eye.dirt**2 * (0.15 + 0.5 * self.variant):
            eye.dust_until = max(eye.dust_until, now + STEP + self.rng.expovariate(3))

    def sensor_stuck(self, age):
        self.eye.stuck = self.variant < 0.6

    def downstream_blockage(self, age):
        if self.variant < 0.55 and self.design.runs_to_exit:
            self.belt.pallet_until = NEVER
        elif self.variant < 0.15:  # the permissive drops only when the palletiser's own infeed timer runs out
            self.belt.end_stop = self.design.length
            self.belt.pallet_until = NEVER if age > 10 + 20 * self.pace else self.belt.pallet_until
        else:  # the next belt stands but its permissive stays on
            self.belt.end_stop = self.design.length

    def upstream_starvation(self, age):
        self.belt.starved = self.variant < 0.7 or age > 60 + 200 * self.pace or self.rng.random() < 0.8

    def undervoltage(self, age):
        if self.rng.random() < 0.004 + 0.008 * self.variant:  # a large mill motor starts on the weak supply
            self.until = age + self.rng.uniform(3, 10)
        sag = (0.17 + 0.11 * self.size) * self.grown(age, 1, 200)
        self.belt.volts = 1 - sag - (0.1 if age < self.until else 0) + self.rng.gauss(0, 0.006)

    def phase_loss(self, age):
        self.belt.phase_lost, self.belt.meter_phase_lost = True, self.place < 1 / 3

    def estop_wiring(self, age):
        if age >= self.until:
            opens = not any(self.belt.wire_open)
            self.belt.wire_open = (opens and self.place < 0.5, opens and self.place >= 0.5)
            spell = self.rng.expovariate(1 / (2 + 12 * self.size)) if opens else self.rng.uniform(40, 400)
            self.until = NEVER if self.variant < 0.35 else age + spell


def run(kind: str | None, seed: int, hours: float = 1.0) -> tuple[list[dict], dict]:
    """Return the events of one run, and its truth."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"unknown fault kind: {kind!r}")
    rng = random.Random(f"{kind}/{seed}")
    belt = Conveyor(rng)
    start = rng.randint(1200, 1800) if kind else None
    fault = Fault(kind, rng, belt) if kind else None
    for second in range(round(hours * 3600)):
        belt.ordinary_life()
        if fault and second >= start:
            fault.apply(second - start)
        for _ in range(round(1 / STEP)):
            belt.step()
        belt.supervise()
    events = sorted(belt.events, key=lambda event: event["t"])
    for number, event in enumerate(events, 1):
        event["id"] = number
    return events, {"kind": kind, "start_s": start, "end_s": None}
