"""A slider-bed belt in a postal or courier depot, carrying parcels and mail trays from the docks to a sorter.

Vehicles are unloaded one by one, with breaks between them, onto a dock conveyor that feeds only while this belt
runs. When the sorter's induction is busy the belt holds with an item at its exit eye, or runs on under a queue
behind a blade stop. Some belts sleep when empty, and some inverter-fed ones have a low speed for light traffic.
The PLC usually stops the belt on a jam or an underspeed. Staff clear snags, reset and retry a few times, then leave
the belt standing for maintenance. Current and speed are filtered, rounded and deadbanded before they are recorded.
"""

import math
import random
from collections import deque
from dataclasses import dataclass

KINDS = (
    "jam", "belt_slip", "belt_break", "overload", "bearing_wear", "sensor_dirty", "sensor_stuck",
    "downstream_blockage", "upstream_starvation", "undervoltage", "phase_loss", "estop_wiring",
)  # fmt: skip
EYES = ("entry", "middle", "exit")
STEP, GRAVITY, NEVER = 0.25, 9.81, math.inf
ALARMS = {  # code: wording, priority, share of PLCs that have it
    "current_high": ("Motor current high", 2, 0.75), "current_low": ("Motor current low", 3, 0.35),
    "thermal_trip": ("Motor overload tripped", 1, 1), "overcurrent_trip": ("Motor overcurrent", 1, 1),
    "start_failed": ("Failed to start", 1, 0.6), "drive_fault": ("Inverter fault", 1, 1),
    "underspeed": ("Belt underspeed", 1, 0.88), "eye_blocked": ("Jam at photocell", 2, 0.93),
    "parcel_overdue": ("Item not arrived", 2, 0.5), "eye_chatter": ("Photocell unstable", 3, 0.35),
    "no_infeed": ("No flow from docks", 3, 0.45), "estop": ("Emergency stop operated", 1, 1),
    "estop_mismatch": ("Safety channel discrepancy", 1, 0.7),
}  # fmt: skip


class Design:
    """The sizes, drive and PLC settings of one depot's belt. Loads are in units of the motor's rated pull."""

    def __init__(self, rng):
        u, chance = rng.uniform, lambda share: rng.random() < share
        self.length, self.speed = round(u(12, 34), 1), round(u(0.7, 1.5), 2)
        self.eyes = [round(x, 2) for x in (u(0.5, 1.2), self.length * u(0.42, 0.6), self.length - u(0.4, 0.9))]
        self.per_min, self.tray_share, self.parcel_kg = self.speed * u(17, 30), u(0.05, 0.45), u(4, 9)
        self.item_kg = self.tray_share * 7 + (1 - self.tray_share) * self.parcel_kg
        self.items_on = self.per_min / 60 * self.length / self.speed
        friction, rise = u(0.25, 0.36), rng.choice((0, 0, u(0.04, 0.2)))
        empty_n = self.length * u(2.6, 4.2) * GRAVITY * friction + u(70, 150)
        usual_n = empty_n + self.items_on * self.item_kg * GRAVITY * (friction + rise)
        needed_kw = usual_n * self.speed / 800 / u(0.62, 0.75)
        kw = next(size for size in (0.37, 0.55, 0.75, 1.1, 1.5, 2.2, 3, 4, 5.5, 7.5) if size >= needed_kw)
        rated_n = kw * 800 / self.speed
        self.empty, self.usual = empty_n / rated_n, usual_n / rated_n
        self.carry_per_kg, self.slide_per_kg = GRAVITY * (friction + rise) / rated_n, GRAVITY * u(0.25, 0.4) / rated_n
        self.rated_amps, self.magnetising = 2.45 * kw**0.88, u(0.42, 0.6)
        self.inverter, self.motor_slip, self.inrush = chance(0.6), u(0.035, 0.065), u(4.5, 6)
        self.ramp_s = u(1, 3) if self.inverter else u(0.4, 0.8)
        self.grip, self.thermal_s = u(1.7, 3), u(150, 320)
        self.low_speed = u(0.5, 0.7) if self.inverter and chance(0.45) else 1.0
        self.sleep_s = rng.choice((20, 30, 60, 120)) if chance(0.5) else NEVER
        self.queues, self.masks_queue, self.full_eye = chance(0.4), chance(0.7), rng.choice((0, 1, 1))
        self.busy_every_s, self.busy_s = rng.choice((120, 240, 500, 1500)), u(6, 16)
        self.codes = {code for code, (_, _, share) in ALARMS.items() if chance(share)}
        self.one_fault_bit, self.supply_relay = self.inverter and chance(0.7), chance(0.4)
        self.jam_stops, self.underspeed_stops, self.overdue_stops = chance(0.88), chance(0.9), chance(0.4)
        self.eye_timeout, self.no_infeed_s = rng.choice((4, 5, 6, 8, 10)), rng.choice((120, 180, 300, 600))
        self.underspeed, self.underspeed_s = u(0.7, 0.87), rng.choice((2, 3, 5))
        self.high_amps = round(self.rated_amps * u(0.98, 1.12), 2)
        self.low_amps = round(self.amps(self.empty) * u(0.85, 0.95), 2)
        self.records_setpoint = self.inverter and chance(0.5)

    def amps(self, load, flux=1.0):
        active = load / flux * math.sqrt(1 - self.magnetising**2)
        return self.rated_amps * math.hypot(self.magnetising * flux**1.3, active)

    def nameplate(self, rng):
        def about(value, error):
            return round(value * rng.uniform(1 - error, 1 + error), 2)

        return {
            "rated_amps": round(self.rated_amps, 2), "usual_amps": about(self.amps(self.usual), 0.07),
            "empty_amps": about(self.amps(self.empty), 0.05), "high_amps": self.high_amps, "low_amps": self.low_amps,
            "length_m": self.length, "speed_mps": about(self.speed, 0.025),
            "underspeed_mps": round(self.speed * self.underspeed, 2), "parcels_per_min": about(self.per_min, 0.25),
            "parcel_length_m": about(0.46, 0.15), "eye_timeout_s": self.eye_timeout,
            "eyes_m": dict(zip(EYES, self.eyes, strict=True)),
        }  # fmt: skip


class Meter:
    """An analogue reading as the historian keeps it."""

    def __init__(self, rng, scale, resolution, noise):
        self.rng, self.resolution, self.noise = rng, resolution, noise * scale
        self.blend, self.period = 1 - math.exp(-STEP / rng.uniform(0.2, 1.5)), rng.choice((1, 1, 1, 2))
        self.deadband = scale * rng.choice((0, 0.005, 0.01, 0.02))
        self.heartbeat_s = rng.choice((10, 30, 60)) if self.deadband else 0
        self.value, self.next_s, self.kept, self.kept_s = 0.0, 0.0, 0.0, -NEVER

    def read(self, t, actual):
        """Follow the signal, and return a reading when one is recorded."""
        self.value += (actual - self.value) * self.blend
        if t < self.next_s:
            return None
        self.next_s += self.period
        noisy = max(0.0, self.rng.gauss(self.value, self.noise)) if self.value > 3 * self.noise else 0.0
        reading = round(round(noisy / self.resolution) * self.resolution, 3)
        quiet = abs(reading - self.kept) <= self.deadband and bool(reading) == bool(self.kept)
        if quiet and t - self.kept_s < self.heartbeat_s:
            return None
        self.kept, self.kept_s = reading, t
        return reading


@dataclass(slots=True)
class Item:
    length: float
    kg: float
    marks: list  # (position of the front, eye, change in cover), the next one last
    front: float = 0.0


class Belt:
    """The motor, the belt and what lies on it."""

    def __init__(self, design, rng):
        self.design, self.rng, self.items, self.edges = design, rng, [], []
        self.drum = self.mps = self.amps = self.heat = self.flutter = self.wear = self.wedge = 0.0
        self.volts, self.grip, self.cold = 1.0, design.grip, rng.uniform(0, 0.1)
        self.broken, self.lost_phase, self.caught, self.load = False, None, None, design.empty

    def carry(self, t, gate_shut):
        """Move the items, each as far as the one ahead allows, and add up their drag."""
        d, travel = self.design, self.mps * STEP
        limit, carried, sliding = NEVER, 0.0, 0.0
        for item in self.items:
            old = item.front
            if gate_shut and old <= d.eyes[2] + 0.1 < limit:
                limit = d.eyes[2] + 0.1
            new = old + travel
            if new > limit or item is self.caught:
                new = old if item is self.caught else max(old, limit)
                sliding += item.kg
            while item.marks and item.marks[-1][0] < new:
                place, eye, change = item.marks.pop()
                self.edges.append((t - STEP + (place - old) / travel, eye, change))
            item.front, limit = new, new - item.length
            carried += item.kg
        if self.items and self.items[0].front - self.items[0].length > d.length:
            self.items.pop(0)
        self.load = d.empty * (1 + self.cold) + carried * d.carry_per_kg + sliding * d.slide_per_kg + self.wedge

    def pull(self):
        """Return the load on the motor and the share of the drum's speed that reaches the belt."""
        self.cold *= 0.9998
        self.flutter = 0.85 * self.flutter + 0.02 * (self.rng.random() - 0.5)
        if self.broken:
            return 0.2 * self.design.empty, 0.0
        load = self.load * (1 + self.flutter) + self.wear * (1 + 10 * self.flutter)
        use = load / self.grip
        slip = 0.01 * use + max(0.0, use - 0.9) * (0.9 + 8 * self.flutter)
        return min(load, self.grip), max(0.0, 1 - slip)

    def turn(self, setpoint):
        d = self.design
        load, traction = self.pull()
        flux = min(1.0, self.volts / max(setpoint, 0.1)) if d.inverter else self.volts
        most = (1.6 if d.inverter else 2.4) * flux * flux
        single_phased = self.lost_phase in ("measured", "other")
        if single_phased:
            most *= 0.5 if self.drum > 0.5 else 0.0
        slip = d.motor_slip * (load / flux**2 * (1.6 if single_phased else 1) - d.usual) * (0.5 if d.inverter else 1)
        target = setpoint - slip if setpoint and load < most else 0.0
        gain = STEP / d.ramp_s * (1 if d.inverter else min(1.0, max(0.1, (most - load) / 1.6)))
        speeding_up = target - self.drum > 0.06
        self.drum = min(target, self.drum + gain) if target > self.drum else max(target, self.drum - STEP / d.ramp_s)
        self.mps = self.drum * traction * d.speed
        amps = d.amps(min(most, load + 0.35 * speeding_up), flux) if setpoint else 0.0
        if setpoint and (not target or (speeding_up and not d.inverter)):
            amps = d.rated_amps * (1.6 if d.inverter else d.inrush * flux * (1 - 0.6 * self.drum**2))
        if single_phased:
            amps *= 1.8 if self.drum > 0.5 else 0.87
        self.heat += ((amps / d.rated_amps) ** 2 * (1.4 if single_phased else 1) - self.heat) * STEP / d.thermal_s
        if self.lost_phase == "supply":
            amps *= 1.04 + 5 * self.flutter
        self.amps = 0.0 if self.lost_phase == "measured" else amps


class Docks:
    """Vehicles, each with its own pace and weight of goods, and the dock conveyor that feeds the belt."""

    def __init__(self, design, rng):
        self.design, self.rng, self.heavy_kg, self.dry = design, rng, 0.0, False
        self.waiting, self.next_s, self.gap = 0, rng.uniform(2, 20), 0.2
        self.arrive(0)

    def arrive(self, t):
        u = self.rng.uniform
        self.empty_s, self.pace, self.weight = t + u(200, 900), u(0.65, 1.3), self.rng.lognormvariate(0, 0.2)

    def unload(self, t):
        if t < self.next_s or self.dry:
            return
        rng, self.waiting = self.rng, min(6, self.waiting + 1)
        self.next_s = t + rng.gammavariate(2, 27 / self.design.per_min / self.pace)
        if t > self.empty_s:
            self.next_s += rng.uniform(240, 480) if rng.random() < 0.2 else rng.uniform(45, 210)
            self.arrive(self.next_s)
        elif rng.random() < 0.015:  # the next roll cage is fetched
            self.next_s += rng.uniform(8, 30)

    def feed(self, items):
        if not self.waiting or (items and items[-1].front - items[-1].length < self.gap):
            return
        d, rng = self.design, self.rng
        length, kg = min(1.4, rng.lognormvariate(-0.95, 0.38)), min(31, d.parcel_kg * rng.lognormvariate(-0.25, 0.7))
        if rng.random() < d.tray_share:
            length, kg = rng.uniform(0.47, 0.53), rng.uniform(4, 10)
        kg = self.heavy_kg * rng.uniform(0.7, 1.3) if self.heavy_kg else kg * self.weight
        spans = [(0.0, length + 0.01)]
        if rng.random() < 0.01:  # a loose flap or strap
            spans.append((length + 0.04, length + rng.uniform(0.06, 0.12)))
        seen = [eye for eye in range(3) if length > 0.25 or rng.random() > 0.02]  # flat bags can pass under a beam
        marks = [(d.eyes[eye] + span[end], eye, 1 - 2 * end) for eye in seen for span in spans for end in (0, 1)]
        items.append(Item(length, kg, sorted(marks, reverse=True)))
        self.waiting, self.gap = self.waiting - 1, rng.uniform(-0.1, 0.45)


class Eye:
    """A photocell, and what the PLC remembers of it."""

    def __init__(self, name):
        self.name, self.cover, self.blocked, self.stuck = name, 0, False, None
        self.dirt = self.blind_until = self.blocked_s = self.changed_s = 0.0
        self.recent, self.due, self.missed = deque([-NEVER] * 12, maxlen=12), deque(), 0


class Depot:
    """The PLC, the staff and the record, around one belt."""

    def __init__(self, rng):
        self.rng, self.t, self.events = rng, 0.0, []
        self.design = d = Design(rng)
        self.belt, self.docks, self.eyes = Belt(d, rng), Docks(d, rng), [Eye(name) for name in EYES]
        self.ammeter = Meter(rng, d.rated_amps, rng.choice((0.01, 0.01, 0.05 if d.rated_amps < 4 else 0.1)), 0.005)
        self.tacho = Meter(rng, d.speed, rng.choice((0.001, 0.01, 0.01)), 0.003)
        self.state, self.state_s, self.setpoint, self.odometer = None, 0.0, 0.0, 0.0
        self.active, self.latched, self.since, self.channels = set(), set(), {}, None
        self.reset_s, self.tries, self.patience, self.last_reset_s = None, 0, rng.randint(2, 4), 0.0
        self.busy_from = self.busy_until = self.queue_until = self.occupied_s = self.pause_until = 0.0
        self.pressed_until, self.wire_open, self.snag, self.snag_until = 0.0, (False, False), None, NEVER
        self.stuck_s, self.notice_s, self.holding = 0.0, rng.uniform(45, 150), False
        self.emit("nameplate", "controller", **d.nameplate(rng))
        for name in EYES:
            self.emit("proximity", name, blocked=False)
        self.safety()
        self.enter("stopped")

    def emit(self, kind, source, t=None, **fields):
        when = round(self.t if t is None else t, 3)
        self.events.append({"kind": kind, "id": 0, "t": when, "line": "line-1", "source": source, **fields})

    def enter(self, state):
        if state != self.state:
            self.state, self.state_s = state, self.t
            self.emit("state", "controller", state=state)

    def alarm(self, code, source, active, **fields):
        key = (code, source)
        if code in self.design.codes and active != (key in self.active) and key not in self.latched:
            self.active ^= {key}
            text = ALARMS[code][0] + (f" ({source})" if source in EYES else "")
            self.emit("alarm", source, code=code, text=text, priority=ALARMS[code][1], active=active, **fields)

    def trip(self, code=None, source="motor", state="tripped"):
        """Stop the belt until somebody comes to reset it. They give up after a few tries in a row."""
        if code:
            self.alarm(code, source, True)
            self.latched.add((code, source))
        if self.reset_s is None:
            explained = self.design.queues and self.busy_from <= self.t <= self.busy_until < NEVER  # a passing queue
            self.tries = self.tries + 1 if self.t - self.last_reset_s < 240 and not explained else 1
            wait = self.rng.uniform(20, 90) + (120 if self.belt.heat > 1.2 else 0)
            self.reset_s = self.t + wait if self.tries <= self.patience else NEVER
        if self.state != "emergency stop":
            self.enter(state)

    def reset(self):
        if any(self.channels):
            return
        latched, self.latched, self.reset_s, self.last_reset_s = self.latched, set(), None, self.t
        for code, source in sorted(latched):
            self.alarm(code, source, False)
        if self.snag_until < NEVER:
            self.snag_until, self.tries = self.t, 0
        for eye in self.eyes:
            eye.blocked_s, eye.missed, eye.dirt = 0.0, 0, eye.dirt * 0.8
            eye.due.clear()
        self.stuck_s, self.occupied_s = 0.0, self.t
        self.enter("stopped")

    def watch(self, code, source, condition, delay, stops=False, **fields):
        """Raise an alarm once its condition has lasted for the delay."""
        key = (code, source)
        if not condition:
            if self.since.pop(key, None) is not None:
                self.alarm(code, source, False)
        elif code in self.design.codes and self.t - self.since.setdefault(key, self.t) >= delay:
            self.alarm(code, source, True, **fields)
            if stops:
                self.trip(code, source)

    def safety(self):
        pressed = self.t < self.pressed_until
        channels = (pressed or self.wire_open[0], pressed or self.wire_open[1])
        if channels != self.channels:
            self.channels = channels
            self.emit("estop", "estop", channel_a_open=channels[0], channel_b_open=channels[1])
            if any(channels):
                self.trip("estop", "estop", "emergency stop")
        if self.reset_s is not None:
            self.watch("estop_mismatch", "estop", channels[0] != channels[1], 0.5, stops=True)

    def everyday(self):
        """Once a second: the induction's waits, passing snags, pauses and the odd E-stop."""
        d, t, rng = self.design, self.t, self.rng
        if t > self.busy_until:
            self.busy_from = t + 20 + rng.expovariate(1 / d.busy_every_s)
            self.busy_until = self.busy_from + min(150, d.busy_s * rng.lognormvariate(0, 0.8))
        luck = rng.random() * 3600 if self.state == "running" else NEVER
        if luck < 0.15:
            self.pressed_until = t + rng.uniform(15, 100)
        elif luck < 0.5:
            self.pause_until = t + rng.uniform(30, 200)
        elif luck < 1.3 and self.belt.items and not self.snag:
            self.snag = (rng.uniform(0, d.length), rng.uniform(0, 0.08))
            self.snag_until = t + rng.uniform(2, 20)

    def catch(self):
        belt = self.belt
        if self.t >= self.snag_until:
            self.snag, self.snag_until, belt.caught, belt.wedge = None, NEVER, None, 0.0
        elif belt.caught:
            belt.wedge += (self.snag[1] - belt.wedge) * 0.1 * belt.mps
        elif belt.items:
            belt.caught = min(belt.items, key=lambda item: abs(item.front - self.snag[0]))

    def show(self, index, t):
        eye = self.eyes[index]
        blocked = (eye.cover > 0 or t < eye.blind_until) if eye.stuck is None else eye.stuck
        if blocked == eye.blocked:
            return
        eye.blocked, eye.blocked_s, eye.changed_s = blocked, 0.0, max(t, eye.changed_s)
        eye.recent.append(t)
        self.emit("proximity", eye.name, eye.changed_s, blocked=blocked)
        if blocked and index < 2:
            self.eyes[index + 1].due.append(self.odometer + self.design.eyes[index + 1] - self.design.eyes[index])
        if blocked:
            self.arrived(eye)

    def arrived(self, eye):
        while eye.due and eye.due[0] < self.odometer + 1:
            eye.due.popleft()
            eye.missed = 0

    def sense(self):
        for t, index, change in sorted(self.belt.edges):
            self.eyes[index].cover += change
            self.show(index, t)
        self.belt.edges.clear()
        if (amps := self.ammeter.read(self.t, self.belt.amps)) is not None:
            self.emit("current", "motor", amps=amps)
        if (mps := self.tacho.read(self.t, self.belt.mps)) is not None:
            extra = {"setpoint_mps": round(self.setpoint * self.design.speed, 2)}
            self.emit("speed", "tail", mps=mps, **(extra if self.design.records_setpoint else {}))

    def supervise_eyes(self):
        d, t, running = self.design, self.t, self.state == "running"
        queued = t < self.queue_until
        judged = running and not (queued and d.masks_queue)
        for eye in self.eyes:
            if eye.blocked:
                eye.blocked_s += 2 * STEP * self.setpoint
                self.arrived(eye)
            while eye.due and self.odometer > eye.due[0] + 2.5:
                eye.due.popleft()
                eye.missed += not queued
            if not (self.since or eye.missed or eye.blocked_s > d.eye_timeout or t - eye.recent[0] < 3):
                continue
            jammed = judged and eye.blocked_s > d.eye_timeout
            self.watch("eye_blocked", eye.name, jammed, 0, d.jam_stops and not queued)
            self.watch("parcel_overdue", eye.name, running and eye.missed, 0, d.overdue_stops and eye.missed > 2)
            window = 8 if ("eye_chatter", eye.name) in self.active else 3
            self.watch("eye_chatter", eye.name, t - eye.recent[0] < window, 0)
        self.watch("no_infeed", "entry", t - self.eyes[0].changed_s > d.no_infeed_s and self.reset_s is None, 0)

    def supervise_motor(self):
        d, belt, running = self.design, self.belt, self.state == "running"
        amps, mps = round(self.ammeter.value, 2), round(self.tacho.value, 2)
        slow = round(d.speed * d.underspeed * self.setpoint, 2)
        self.watch("current_high", "motor", running and amps > d.high_amps, 5, value=amps, limit=d.high_amps)
        self.watch("current_low", "motor", running and amps < d.low_amps, 5, value=amps, limit=d.low_amps)
        self.watch("underspeed", "tail", running and mps < slow, d.underspeed_s, d.underspeed_stops, value=mps)
        if self.state not in ("starting", "running"):
            return
        settled = self.t - self.state_s > 1.5 or running
        if belt.heat > 1.3:
            self.trip("drive_fault" if d.one_fault_bit else "thermal_trip")
        elif d.inverter and (belt.volts < 0.72 or (settled and belt.lost_phase in ("measured", "other"))):
            self.trip("drive_fault")
        elif settled and belt.drum < 0.1 and amps > 1.5 * d.rated_amps:
            self.trip("drive_fault" if d.one_fault_bit else "overcurrent_trip")
        elif belt.volts < (0.75 if d.supply_relay else 0.6):  # the supply relay or the contactor drops out
            self.trip()
        elif belt.lost_phase == "supply" and self.rng.random() < 0.02 * belt.load:  # DC link ripple
            self.trip("drive_fault")
        self.stuck_s = self.stuck_s + 2 * STEP if belt.caught or belt.mps < 0.5 * slow else 0.0
        if self.stuck_s > self.notice_s:  # somebody sees that nothing moves
            self.trip(state="stopped")

    def wanted(self, busy):
        """Say whether the PLC wants the belt to run."""
        d, t = self.design, self.t
        if busy and d.queues:
            self.queue_until = t + 5 + d.length / d.speed / d.low_speed
        if self.belt.items or self.docks.waiting or self.eyes[0].blocked:
            self.occupied_s = t
        full = self.eyes[d.full_eye].blocked_s > 3 if d.queues else self.eyes[2].blocked
        self.holding = busy and (self.holding or full)
        return not self.holding and t >= self.pause_until and t - self.occupied_s < d.sleep_s

    def sequence(self, busy):
        d, age, wanted = self.design, self.t - self.state_s, self.wanted(busy)
        if self.reset_s is not None:
            if self.t >= self.reset_s:
                self.reset()
        elif not wanted:
            self.enter("stopped")
        elif self.state == "stopped" and age >= 2:
            self.enter("starting")
        elif self.state == "starting" and age >= d.ramp_s + 1:
            if "start_failed" not in d.codes or self.tacho.value > 0.5 * d.speed * self.setpoint:
                self.enter("running")
            elif age > d.ramp_s + 5:
                self.trip("start_failed")
        light = self.docks.pace < 0.82 or self.t - self.occupied_s > 15
        self.setpoint = (d.low_speed if light else 1.0) if self.state in ("starting", "running") else 0.0

    def step(self, tick):
        self.t = t = tick * STEP
        busy = self.busy_from <= t <= self.busy_until
        if tick % 4 == 0:
            self.everyday()
        if self.snag:
            self.catch()
        self.docks.unload(t)
        if self.setpoint or self.belt.drum:
            self.belt.carry(t, busy and self.design.queues)
        if self.state == "running" and self.belt.mps > 0.1:
            self.docks.feed(self.belt.items)
        self.belt.turn(self.setpoint)
        self.odometer += self.belt.drum * self.design.speed * STEP
        self.sense()
        self.safety()
        if tick % 2 == 0:
            self.supervise_motor()
            self.supervise_eyes()
        self.sequence(busy)


class Fault:
    """One fault. The method of its name is called at each step, with the seconds since it began."""

    def __init__(self, depot, rng):
        self.depot, self.belt, self.design, self.rng = depot, depot.belt, depot.design, rng
        self.size, self.pace, self.variant, self.eye = rng.random(), rng.random(), rng.random(), rng.randrange(3)
        self.next_s, self.spell = 0.0, False

    def grown(self, age, fastest, slowest):
        return min(1.0, age / (fastest + (slowest - fastest) * self.pace))

    def spells(self, age, on_s, off_s):
        if age >= self.next_s:
            self.spell = not self.spell
            self.next_s = age + self.rng.expovariate(1 / (on_s if self.spell else off_s))
        return self.spell

    def jam(self, age):
        if not age:
            place = self.design.eyes[self.eye] if self.pace < 0.5 else self.rng.uniform(1, self.design.length)
            drag = 0.7 + 1.8 * self.size if self.variant < 0.35 else 0.1 + 0.5 * self.size
            self.depot.snag, self.depot.snag_until = (place, drag), NEVER

    def belt_slip(self, age):
        d = self.design
        worst = d.usual * (0.72 + 0.22 * self.size)
        self.belt.grip = worst + (1.25 * d.usual - worst) * (1 - self.grown(age, 10, 700))

    def belt_break(self, age):
        self.belt.broken = True

    def overload(self, age):
        d = self.design
        self.depot.docks.heavy_kg = min(80, (1.0 + 0.35 * self.size - d.empty) / d.carry_per_kg / d.items_on)

    def bearing_wear(self, age):
        self.belt.wear = (0.25 + 0.45 * self.size) * (age / 20000) ** (1 + 1.5 * self.pace)

    def sensor_dirty(self, age):
        depot, rng, eye = self.depot, self.rng, self.depot.eyes[self.eye]
        eye.dirt = min(0.4 + 0.6 * self.size, eye.dirt + STEP / (90 + 700 * self.pace))
        when = depot.t + rng.uniform(0.01, STEP)
        chance = eye.dirt * (0.4 if depot.t - eye.changed_s < 0.6 else 0.06) * (1 if depot.setpoint else 0.1)
        if when >= eye.blind_until and rng.random() < chance:
            lingers = rng.random() < 0.08 * self.variant * eye.dirt
            eye.blind_until = when + (rng.uniform(1, 9) if lingers else rng.uniform(0.02, 0.2))
            self.belt.edges.append((when, self.eye, 0))
        if depot.t < eye.blind_until <= depot.t + STEP:
            self.belt.edges.append((eye.blind_until, self.eye, 0))

    def sensor_stuck(self, age):
        self.depot.eyes[self.eye].stuck = self.variant < 0.6
        self.depot.show(self.eye, self.depot.t)

    def downstream_blockage(self, age):
        self.depot.busy_from, self.depot.busy_until = 0.0, NEVER

    def upstream_starvation(self, age):
        self.depot.docks.dry = True

    def undervoltage(self, age):
        dip = 0.06 + 0.08 * self.variant if self.spells(age, 10, 120) else 0.0  # other plant loads the weak feeder
        self.belt.volts = 1 - (0.17 + 0.1 * self.size + dip) * self.grown(age, 1, 200)

    def phase_loss(self, age):
        upstream_of_inverter = self.design.inverter and self.size < 0.4
        self.belt.lost_phase = "supply" if upstream_of_inverter else "measured" if self.variant < 0.3 else "other"

    def estop_wiring(self, age):
        opened = self.variant < 0.35 or self.spells(age, 0.5 + 6 * self.size, 60 + 250 * self.pace)
        both = self.variant > 0.92  # a crushed cable that carries both channels
        self.depot.wire_open = (opened and (both or self.eye == 0), opened and (both or self.eye != 0))


def run(kind: str | None, seed: int, hours: float = 1.0) -> tuple[list[dict], dict]:
    """Return the events of one run, and its truth."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"unknown kind of fault: {kind!r}")
    rng = random.Random(f"{kind}/{seed}")
    depot = Depot(rng)
    fault = getattr(Fault(depot, rng), kind) if kind else None
    earliest, start = rng.uniform(1200, 1600), None
    for tick in range(1, int(hours * 3600 / STEP) + 1):
        depot.step(tick)
        if fault and depot.t >= earliest:
            if start is None and ((depot.state == "running" and len(depot.belt.items) > 2) or depot.t >= 1800):
                start = depot.t
            if start is not None:
                fault(depot.t - start)
    events = sorted(depot.events, key=lambda event: event["t"])
    for number, event in enumerate(events, 1):
        event["id"] = number
    return events, {"kind": kind, "start_s": start, "end_s": None}
