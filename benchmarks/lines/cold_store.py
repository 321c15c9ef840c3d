"""A belt that carries cartons and crates from the packing room of a food factory to its cold store.

Packing runs in batches, with changeovers, breaks and washdowns between them. The belt feeds a spiral or a lift. When
that is busy the belt holds with an item at the exit eye, or slides on under a queue until the middle eye is covered.
On some sites it sleeps when empty. The geared motor is on line behind an overload relay, or on an inverter. The PLC
stops the belt on a jam or an underspeed; the packers reset it a few times, then leave it standing for maintenance.
Ordinary life includes fog at the cold store door, hose spray, a wet belt, loose film, samples lifted off and E-stops.
Loads are fractions of the motor's rated torque. Positions are those of an item's front, in metres from the infeed.
"""

import math
import random
from dataclasses import dataclass

KINDS = (
    "jam", "belt_slip", "belt_break", "overload", "bearing_wear", "sensor_dirty", "sensor_stuck",
    "downstream_blockage", "upstream_starvation", "undervoltage", "phase_loss", "estop_wiring",
)  # fmt: skip
EYES = ("entry", "middle", "exit")
STEP, NEVER = 0.25, math.inf
ALARMS = {  # code: wording, priority, share of the sites that have it
    "current_high": ("Motor current high", 2, 0.75),
    "current_low": ("Motor current low", 3, 0.35),
    "thermal_trip": ("Motor overload tripped", 1, 1),
    "overcurrent_trip": ("Motor overcurrent trip", 1, 0.5),
    "start_failed": ("Belt failed to start", 1, 0.6),
    "drive_fault": ("Inverter fault", 1, 1),
    "underspeed": ("Belt underspeed", 1, 1),
    "eye_blocked": ("Jam at {} photocell", 2, 1),
    "parcel_overdue": ("Case late at {} photocell", 3, 0.5),
    "eye_chatter": ("Unsteady signal, {} photocell", 3, 0.35),
    "no_infeed": ("No product from packing", 3, 0.55),
    "estop": ("Emergency stop", 1, 1),
    "estop_mismatch": ("Safety relay channel fault", 1, 0.7),
}


class Site:
    """The design of one conveyor, its PLC's settings and its recorder."""

    def __init__(self, rng):
        u, pick = rng.uniform, rng.choice
        self.length, self.speed, self.rate = u(9, 26), u(0.3, 0.7), u(6, 16)
        self.carton, self.crate_share = u(0.28, 0.48), pick((0, 0.15, 0.4, 0.9))
        self.item_length = self.carton + self.crate_share * (0.6 - self.carton)
        self.rate = min(self.rate, 0.4 * 60 * self.speed / self.item_length)
        self.eyes = dict(zip(EYES, (u(0.7, 1.2), self.length * u(0.42, 0.6), self.length - u(0.4, 0.8)), strict=True))
        self.rated, self.magnetising = pick((1.5, 1.9, 2.7, 3.5, 4.8)), u(0.45, 0.62)
        self.inverter, self.one_bit, self.ramp = rng.random() < 0.55, rng.random() < 0.6, u(1.2, 3.5)
        self.motor_slip, self.inrush = u(0.035, 0.065), u(4.2, 5.8)
        self.empty_load, self.traffic_load = u(0.36, 0.52), u(0.13, 0.24)
        self.accumulates, self.lift = rng.random() < 0.4, rng.random() < 0.4
        on_belt = self.rate / 60 * self.length / self.speed
        queued = 0.55 * self.length / self.item_length + 0.45 * on_belt if self.accumulates else on_belt
        self.traffic_load = min(self.traffic_load, (0.95 - self.empty_load) * on_belt / queued)  # sized for a queue
        self.item_load = self.traffic_load / on_belt
        self.lift_takes, self.lift_cycle = pick((3, 4, 6)), u(0.25, 0.45) * 60 / self.rate
        self.sleep = pick((NEVER, NEVER, 20, 45, 90))
        self.eye_timeout = math.ceil(0.6 / self.speed * u(2.2, 4) + 1)
        self.underspeed, self.underspeed_s = self.speed * pick((0.7, 0.8, 0.8, 0.85)), pick((2, 3, 5))
        self.high, self.low = self.rated * u(0.98, 1.1), self.amps(self.empty_load) * u(0.88, 0.94)
        self.infeed_s, self.thermal_s = pick((120, 180, 300)), u(150, 280)
        self.fitted = {code for code, (_, _, share) in ALARMS.items() if rng.random() < share}
        self.period, self.on_change = pick((1, 1, 1, 2, 5)), rng.random() < 0.25
        self.setpoint, self.noise = self.inverter and rng.random() < 0.6, u(0.004, 0.014)
        self.tag = f"CV{rng.randint(101, 460)}"

    def amps(self, load, volts=1.0):
        working = load * math.sqrt(1 - self.magnetising**2) / volts
        return self.rated * math.hypot(self.magnetising * volts**1.2, working)

    def nameplate(self, rng):
        design = {
            "usual_amps": self.amps(self.empty_load + self.traffic_load) * rng.uniform(0.95, 1.06),
            "empty_amps": self.amps(self.empty_load) * rng.uniform(0.95, 1.05),
            "rated_amps": self.rated, "high_amps": self.high, "low_amps": self.low, "length_m": self.length,
            "speed_mps": self.speed * rng.uniform(0.98, 1.03), "underspeed_mps": self.underspeed,
            "parcels_per_min": round(self.rate * rng.uniform(0.9, 1.25)), "parcel_length_m": self.item_length,
            "eye_timeout_s": self.eye_timeout,
        }  # fmt: skip
        eyes = {eye: round(at, 1) for eye, at in self.eyes.items()}
        return {name: round(value, 2) for name, value in design.items()} | {"eyes_m": eyes}


class Fault:
    """The start, size, pace, place and variant of what goes wrong."""

    def __init__(self, kind, site, rng):
        self.kind, self.size, self.variant = kind, rng.random(), rng.random()
        self.start = rng.uniform(1200, 1500 if kind == "jam" else 1800)
        self.pace = rng.uniform(3, 5) * 3600 if kind == "bearing_wear" else rng.uniform(60, 600)
        self.eye, self.place = rng.choice(EYES), rng.uniform(site.eyes["entry"], site.eyes["exit"])


@dataclass(slots=True)
class Item:
    length: float
    load: float
    edges: list  # (position, eye, change in cover), the next one last
    front: float = 0.0
    caught: bool = False


def plan_gaps(rng, seconds, busy_at):
    """Return the (start, end, reason) of the gaps between batches. Packing is under way at `busy_at`, if given."""
    while True:
        gaps, t = [], rng.uniform(300, 2700)
        while t < seconds:
            reason, low, high = rng.choice([("change", 90, 300)] * 2 + [("break", 480, 900), ("wash", 400, 780)])
            gaps.append((t, t + rng.uniform(low, high), reason))
            t = gaps[-1][1] + rng.uniform(1300, 3300)
        if busy_at is None or not any(start - 300 < busy_at < end + 60 for start, end, _ in gaps):
            return [*gaps, (NEVER, NEVER, "")]


class Plant:
    """One run: the belt, what is on it, the PLC and the people."""

    def __init__(self, kind, seed, seconds):
        self.rng = rng = random.Random(f"{kind}/{seed}")
        self.site, self.u = Site(rng), rng.uniform
        self.fault = Fault(kind, self.site, rng)
        self.gaps = plan_gaps(rng, seconds, self.fault.start if kind else None)
        self.events, self.items, self.edges, self.active, self.timers, self.last = [], [], [], set(), {}, {}
        self.t = self.shaft = self.mps = self.amps = self.load = self.travel = self.drag = self.drift = 0.0
        self.since = self.last_in = self.last_seen = self.busy_until = self.pause_until = self.wet_until = 0.0
        self.wrong, self.state, self.reset_at, self.failed_at, self.caught_at = None, "stopped", NEVER, -NEVER, None
        self.tries, self.patience, self.heat = 0, rng.randint(2, 4), 0.4
        self.waiting, self.next_item, self.taken, self.weight, self.pace = 0, self.u(3, 12), 0, 1.0, 1.0
        self.cover, self.seen = dict.fromkeys(EYES, 0), dict.fromkeys(EYES, False)
        self.blocked_s, self.flickers = dict.fromkeys(EYES, 0.0), dict.fromkeys(EYES, 0.0)
        self.due, self.channels, self.pressed_until, self.open_until = {}, (False, False), 0.0, 0.0
        self.supply, self.volts, self.fog_until, self.ready, self.full = self.u(0.98, 1.03), 1.0, 0.0, True, False
        self.gap, self.bearing = None, 0.0

    def emit(self, kind, source, at=None, **fields):
        t = round(self.t if at is None else at, 3)
        self.events.append({"kind": kind, "id": 0, "t": t, "line": "line-1", "source": source, **fields})

    def alarm(self, code, source, active, **fields):
        if active == ((code, source) in self.active) or code not in self.site.fitted:
            return
        self.active ^= {(code, source)}
        text, priority, _ = ALARMS[code]
        text = f"{self.site.tag} {text.format(source)}"
        self.emit("alarm", source, code=code, text=text, priority=priority, active=active, **fields)

    def enter(self, state):
        if state != self.state:
            self.state, self.since = state, self.t
            self.timers.clear()
            self.emit("state", "controller", state=state)

    def lasted(self, name, condition, seconds):
        if condition:
            return self.t - self.timers.setdefault(name, self.t) >= seconds
        self.timers.pop(name, None)
        return False

    def every(self, seconds):
        """Draw, once a second, for something that happens about this often."""
        return self.rng.random() * seconds < 1

    def grown(self, kind):
        return min(1.0, (self.t - self.fault.start) / self.fault.pace) if self.wrong == kind else 0.0

    def shade(self, eye, seconds):
        start = self.t + self.u(0, 0.9)
        self.edges += [(start, eye, 1), (start + seconds, eye, -1)]

    def follow_schedule(self):
        start, end, reason = self.gaps[0]
        self.gap = reason if self.t >= start else None
        if self.gap == "wash" and self.t > start + 120:
            self.wet_until = end + 400
            if self.t < (start + end) / 2 + 60:  # scrubbed standing, then rinsed running
                self.pause_until = max(self.pause_until, self.t + 2)
            elif self.t < end - 30:
                self.last_seen = self.t
            if self.every(25):
                self.shade(self.rng.choice(EYES), self.u(0.05, 1.2))
        if self.t >= end:
            self.gaps.pop(0)
            self.weight, self.pace = self.u(0.8, 1.2), self.u(0.85, 1.15)

    def pack(self):
        if self.t < self.next_item:
            return
        self.next_item = self.t + 60 / (self.site.rate * self.pace) * self.u(0.7, 1.25) - 0.5
        if self.rng.random() < 0.012:  # a reel of tape or labels to change
            self.next_item += self.u(20, 130)
        if not self.gap and self.wrong != "upstream_starvation":
            self.waiting = min(self.waiting + 1, 5)

    def ordinary_life(self):
        t, site = self.t, self.site
        self.drift += -0.02 * self.drift + self.u(-0.004, 0.004)
        if self.every(550):  # the spiral or lift waits for the store
            self.busy_until = max(self.busy_until, t + min(200, self.rng.lognormvariate(3.3, 0.7)))
        if self.every(14000):
            self.pressed_until = t + self.u(15, 120)
        if self.every(7000):
            self.pause_until = t + self.u(20, 150)
        if self.every(2500):
            self.fog_until = t + self.u(5, 25)
        if t < self.fog_until and self.every(5):
            self.shade("exit", self.u(0.04, 0.3))
        if self.items and self.every(9000):  # loose film hangs in a beam
            self.shade(self.rng.choice(EYES), site.eye_timeout * self.u(0.5, 2.2))
        if self.items and self.every(3000):
            sample = self.rng.choice(self.items)
            if len(sample.edges) in (2, 4) and not sample.caught:  # between two eyes
                self.items.remove(sample)

    def deteriorate(self):
        fault, rng = self.fault, self.rng
        self.volts = self.supply + 0.3 * self.drift
        if self.wrong == "undervoltage":  # a weak supply, pulled lower as the compressors start
            self.volts = 0.84 - 0.12 * fault.size + self.drift - (self.u(0.04, 0.12) if self.every(70) else 0)
        elif self.wrong == "bearing_wear":
            self.bearing = (0.22 + 0.33 * fault.size) * self.grown("bearing_wear") ** 1.6 * rng.gauss(1, 0.13)
        elif self.wrong == "sensor_dirty":  # frost or product on the lens eats the margin
            dirt = (0.2 + 0.8 * self.grown("sensor_dirty")) * (0.1 + 0.35 * fault.size)
            if rng.random() < dirt * (1.5 if self.seen[fault.eye] else 0.7):
                self.shade(fault.eye, rng.lognormvariate(-1.7, 0.7 + 0.6 * fault.variant))
        elif self.wrong == "estop_wiring":
            if fault.variant < 0.35:
                self.open_until = NEVER
            elif not self.open_until or self.every(90 + 250 * fault.size):
                self.open_until = self.t + rng.lognormvariate(1, 1.2)

    def feed(self):
        site, rng = self.site, self.rng
        if self.full or (self.items and self.items[-1].front - self.items[-1].length < 0.35 + 0.4 * site.speed):
            return
        crate = rng.random() < site.crate_share
        length = 0.6 if crate else site.carton * self.u(0.97, 1.05)
        load = site.item_load * self.weight * length / site.item_length * self.u(0.92, 1.08)
        if self.wrong == "overload":
            load *= (1.02 + 0.4 * self.fault.size - site.empty_load) / site.traffic_load
        shadow = length - 0.03 if crate else length + 0.004  # tapered crates let light by even when they touch
        edges = [edge for eye, at in site.eyes.items() for edge in ((at, eye, 1), (at + shadow, eye, -1))]
        self.items.append(Item(length, load, edges[::-1]))
        self.waiting -= 1

    def carry(self):
        """Move the items, each as far as the belt takes it and what is ahead allows."""
        site, move, load, drag = self.site, self.mps * STEP, 0.0, 0.0
        snag = self.fault.place if self.wrong == "jam" and self.caught_at is None else NEVER
        gate = site.eyes["exit"] + 0.2
        limit = NEVER
        for item in self.items:
            old = item.front
            if not self.ready and old <= gate < limit:
                limit = gate
            new = old if item.caught else old + move
            if new > limit:
                new = max(old, limit)
            if old < snag <= new:
                item.caught, self.caught_at, snag = True, self.t, NEVER
            while item.edges and item.edges[-1][0] <= new:
                at, eye, change = item.edges.pop()
                self.edges.append((self.t - STEP + STEP * (at - old) / move, eye, change))
            if new == old:
                drag += item.load
            item.front, limit = new, new - item.length
            load += item.load
        self.load, self.drag = load, drag
        if self.items and self.items[0].front > site.length + 0.3:
            self.hand_over()

    def hand_over(self):
        self.items.pop(0)
        self.taken += 1
        if self.site.lift and self.taken % self.site.lift_takes == 0:
            self.busy_until = max(self.busy_until, self.t + self.site.lift_cycle * self.site.lift_takes)

    def torque(self):
        """Return the load on the motor, and the share of the drum's speed that reaches the tail pulley."""
        site, fault, wet = self.site, self.fault, self.t < self.wet_until
        if self.wrong == "belt_break":
            return site.empty_load * (0.2 + 0.3 * fault.size), 0.0
        friction = site.empty_load * (1 + self.drift + 0.06 * math.exp(-self.t / 500) - 0.05 * wet)
        load = friction + self.load + 0.15 * self.drag + self.bearing
        slip = 0.006 * load + 0.015 * wet
        if self.caught_at is not None:  # wedged hard against the frame, or held by a guide with the belt sliding under
            wedge = 0.7 + 1.6 * fault.size if fault.variant < 0.5 else 0.08 + 0.3 * fault.size
            load += wedge * min(1.0, (self.t - self.caught_at) / 2)
            slip += max(0.0, load - 1.45) * 0.7
        elif self.wrong == "belt_slip":
            worst = 1 - site.underspeed / site.speed - 0.04 + 0.3 * fault.size
            demand = (load / (site.empty_load + site.traffic_load)) ** 2
            slip += worst * self.grown("belt_slip") * demand * (1 + 8 * self.drift + self.u(-0.25, 0.25))
            load *= 1 - 0.2 * slip
        return load, max(0.0, 1 - slip)

    def drive_on_line(self, load):
        site, volts, single = self.site, self.volts, self.wrong == "phase_loss"
        best = (1.2 if self.shaft > 0.7 else 0.0) if single else 2.2 * volts**2
        if load > best:
            self.shaft = max(0.0, self.shaft - 0.3)
        else:
            slip = site.motor_slip * (load / volts**2 * (1.7 if single else 1) - site.empty_load)
            self.shaft = min(1 - slip, self.shaft + 0.9 * (best - load) * STEP + 0.02)
        if self.shaft < 0.75:
            return site.rated * site.inrush * volts * (0.87 if single else 1) * (1 - 0.4 * self.shaft**2)
        return site.amps(load * (2 - volts) ** 0.4, volts) * (1.8 if single else 1)

    def drive_inverter(self, load):
        site, volts = self.site, min(1.0, self.volts * 1.04)
        amps = site.amps(load + (min(0.3, max(0.0, 1.4 - load)) if self.shaft < 0.85 else 0), volts)
        target = 1 - 0.012 * (load - site.empty_load) - site.motor_slip * load * (1 / volts**2 - 1)
        self.shaft = min(target, self.shaft + STEP / site.ramp)
        if amps > 1.5 * site.rated:  # the current limit pulls the frequency down
            amps, self.shaft = 1.5 * site.rated, max(0.0, self.shaft - 0.3)
        if self.wrong == "phase_loss":  # a motor lead, or a supply phase and so ripple on the DC link
            lead = self.fault.variant < 0.6
            amps *= self.u(1.4, 1.8) if lead else self.u(0.96, 1.14)
            self.shaft *= self.u(0.85, 0.97) if lead else 1
            if self.lasted("phase", lead or load > site.empty_load * 1.15, (2 if lead else 25) * (1 + self.fault.size)):
                self.trip("drive_fault", "motor")
        if self.volts < 0.72 + 0.04 * self.fault.variant:
            self.trip("drive_fault", "motor")
        return amps

    def turn(self):
        site = self.site
        if self.state in ("starting", "running"):
            load, grip = self.torque()
            amps = self.drive_inverter(load) if site.inverter else self.drive_on_line(load)
            self.mps = max(self.shaft * site.speed * grip, self.mps - site.speed * 0.5)
        else:
            self.shaft, amps = max(0.0, self.shaft - 0.4), 0.0
            self.mps = min(self.mps, self.shaft * site.speed)
        self.heat += ((amps / site.rated) ** 2 - self.heat) * STEP / site.thermal_s
        in_lost_phase = self.wrong == "phase_loss" and self.fault.variant < 0.3  # one phase is measured
        self.amps = 0.0 if in_lost_phase and not site.inverter else amps
        self.travel += self.mps * STEP

    def read_eyes(self):
        self.edges.sort()
        while self.edges and self.edges[0][0] <= self.t:
            at, eye, change = self.edges.pop(0)
            self.cover[eye] += change
            if not (self.wrong == "sensor_stuck" and eye == self.fault.eye):
                self.see(eye, self.cover[eye] > 0, at)

    def see(self, eye, blocked, at):
        if blocked == self.seen[eye]:
            return
        self.seen[eye], self.blocked_s[eye], self.last_seen = blocked, 0.0, at
        self.flickers[eye] += at - self.last.get(eye, -1) < 0.3 and not blocked
        self.last[eye] = at
        self.emit("proximity", eye, at, blocked=blocked)
        if not blocked:
            return
        self.due.pop(eye, None)
        self.alarm("parcel_overdue", eye, False)
        if eye == "entry":
            self.last_in = at
        if eye != "exit":
            after = EYES[EYES.index(eye) + 1]
            self.due.setdefault(after, self.travel + 1.3 * (self.site.eyes[after] - self.site.eyes[eye]) + 1)

    def trip(self, code, source, **fields):
        if source == "motor" and code != "start_failed" and self.site.inverter and self.site.one_bit:
            code, fields = "drive_fault", {}
        if self.state in ("starting", "running"):
            self.alarm(code, source, True, **fields)
            self.enter("tripped")
            self.call_operator(self.u(100, 260) if self.heat > 1.25 else self.u(15, 90))

    def call_operator(self, delay):
        self.tries = self.tries + 1 if self.t - self.failed_at < 700 else 1
        self.failed_at = self.t
        self.reset_at = self.t + delay if self.tries <= self.patience else NEVER

    def watch_estop(self):
        pressed, broken = self.t < self.pressed_until, self.t < self.open_until
        a, b = pressed or (broken and self.fault.size < 0.5), pressed or (broken and self.fault.size >= 0.5)
        if (a, b) == self.channels:
            return
        self.channels = a, b
        self.emit("estop", "estop", channel_a_open=a, channel_b_open=b)
        if (a or b) and self.state != "emergency stop":
            self.alarm("estop", "estop", True)
            self.alarm("estop_mismatch", "estop", a != b)
            self.enter("emergency stop")
            self.call_operator(max(0, self.pressed_until - self.t) + self.u(10, 70))

    def sequence(self):
        site, t = self.site, self.t
        if self.state in ("tripped", "emergency stop"):
            if t >= self.reset_at and not any(self.channels):
                for code, source in sorted(self.active):
                    if ALARMS[code][1] == 1 or code == "eye_blocked":
                        self.alarm(code, source, False)
                self.blocked_s, self.last_seen = dict.fromkeys(EYES, 0.0), t
                self.enter("stopped")
            return
        self.full = not self.ready and self.seen["exit"] and (self.full or self.blocked_s["middle"] > 2.5)
        held = self.full if site.accumulates else not self.ready and self.seen["exit"]
        quiet = t - self.last_seen > site.sleep + site.length / site.speed
        if held or t < self.pause_until or (quiet and not self.waiting and not any(self.seen.values())):
            self.enter("stopped")
        elif self.state == "stopped" and t - self.since >= 1:
            self.enter("starting")
        elif self.state == "starting" and t - self.since >= (site.ramp if site.inverter else 0) + 1:
            self.finish_start()

    def finish_start(self):
        if self.mps >= self.site.underspeed or "start_failed" not in self.site.fitted:
            self.enter("running")
        elif self.t - self.since > self.site.ramp + 3:
            self.trip("start_failed", "motor")

    def protect(self):
        site, running, amps = self.site, self.state == "running", self.amps
        if self.heat > 1.3:
            self.trip("thermal_trip", "motor")
        if "overcurrent_trip" in site.fitted and self.lasted("stall", amps > 1.48 * site.rated, 4):
            self.trip("overcurrent_trip", "motor", value=round(amps, 2))
        if self.lasted("slow", running and self.mps < site.underspeed, site.underspeed_s):
            self.trip("underspeed", "tail", value=round(self.mps, 3), limit=round(site.underspeed, 2))
        for eye in EYES:
            if running and self.seen[eye] and (self.ready or eye != "exit"):
                self.blocked_s[eye] += STEP
                queue = site.accumulates and eye != "entry" and self.t < self.busy_until + site.length / site.speed
                if self.blocked_s[eye] > site.eye_timeout and not queue:
                    self.trip("eye_blocked", eye, limit=site.eye_timeout)

    def warn(self):
        site, running, amps = self.site, self.state == "running", self.amps
        high = site.high * (0.96 if ("current_high", "motor") in self.active else 1)
        for code, beyond, limit in (
            ("current_high", amps > high, site.high),
            ("current_low", amps < site.low, site.low),
        ):
            active = self.lasted(code, running and beyond, 2)
            self.alarm(code, "motor", active, value=round(amps, 2), limit=round(limit, 2))
        if self.state not in ("running", "starting") and self.waiting:
            self.last_in += 1  # the timer stands while packing is held back
        self.alarm("no_infeed", "entry", self.t - self.last_in > site.infeed_s)
        for eye in EYES:
            self.flickers[eye] *= 0.97
            self.alarm("eye_chatter", eye, self.flickers[eye] > (1 if ("eye_chatter", eye) in self.active else 3.5))
        for eye, due in list(self.due.items()):
            if self.seen[eye] and not self.ready:
                del self.due[eye]
            elif self.travel > due:
                self.alarm("parcel_overdue", eye, True)

    def record(self):
        site, gauss = self.site, self.rng.gauss
        amps, mps = round(self.amps * gauss(1, site.noise), 2), round(self.mps * gauss(1, site.noise * 0.7), 3)
        speed = {"mps": mps}
        if site.setpoint:
            speed["setpoint_mps"] = round(site.speed, 2) if self.state in ("starting", "running") else 0.0
        for kind, source, value, band, fields in (
            ("current", "motor", amps, 0.02 * site.rated, {"amps": amps}),
            ("speed", "tail", mps, 0.02 * site.speed, speed),
        ):
            at, before = self.last.get(kind, (-NEVER, 0))
            if not site.on_change or abs(value - before) > band or self.t - at >= 60:
                self.last[kind] = self.t, value
                self.emit(kind, source, **fields)

    def each_second(self):
        if self.t >= self.fault.start:
            self.wrong = self.fault.kind
        if self.wrong == "sensor_stuck":
            self.see(self.fault.eye, self.fault.variant < 0.55, self.t)
        elif self.wrong == "downstream_blockage":
            self.busy_until = NEVER
        self.follow_schedule()
        self.pack()
        self.ordinary_life()
        self.deteriorate()
        self.watch_estop()
        self.warn()

    def step(self, count):
        self.t = count * STEP
        self.turn()
        if self.mps:
            self.carry()
        if self.edges:
            self.read_eyes()
        if count % 4 == 0:
            self.each_second()
        if count % (4 * self.site.period) == 0:
            self.record()
        self.ready = self.t >= self.busy_until
        if self.waiting and self.state == "running":
            self.feed()
        self.sequence()
        if self.state in ("starting", "running"):
            self.protect()


def run(kind: str | None, seed: int, hours: float = 1.0) -> tuple[list[dict], dict]:
    """Return the events of one run, and its truth."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"unknown kind of fault: {kind!r}")
    plant = Plant(kind, seed, hours * 3600)
    plant.emit("nameplate", "controller", **plant.site.nameplate(plant.rng))
    plant.emit("state", "controller", state="stopped")
    plant.emit("estop", "estop", channel_a_open=False, channel_b_open=False)
    for eye in EYES:
        plant.emit("proximity", eye, blocked=False)
    for count in range(int(hours * 3600 / STEP)):
        plant.step(count)
    events = sorted(plant.events, key=lambda event: event["t"])
    for number, event in enumerate(events, 1):
        event["id"] = number
    start = math.floor(plant.caught_at or plant.fault.start) if kind else None
    return events, {"kind": kind, "start_s": start, "end_s": None}
