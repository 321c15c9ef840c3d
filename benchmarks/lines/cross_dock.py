"""A carton belt in a retailer's cross-dock, between the receiving doors and the merge of a shoe sorter.

Each seed is a site. Its belt runs continuously, sleeps when empty, indexes cartons into slugs, holds its lead carton
for the merge, or slides under a queue behind a blade stop. A geared induction motor drives it, across the line or from
an inverter. Cartons come trailer by trailer, with gaps for door changes and breaks. Most PLCs stop the belt on a jam
or an underspeed; some let their timers run on a standing belt, which raises alarms that mean nothing. People stop the
belt, pull the cord and lift cartons off. After a trip they reset a few times, then leave it for maintenance.
Readings come about once a second, rounded, and at some sites deadbanded. Torque is in units of the motor's rating.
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
STEP = 0.25
NEVER = math.inf
ALARMS = {  # code: text, priority, share of PLCs that have it
    "current_high": ("MOTOR AMPS HIGH", 2, 0.75),
    "current_low": ("MOTOR AMPS LOW", 3, 0.4),
    "thermal_trip": ("MOTOR OVERLOAD TRIPPED", 1, 1),
    "overcurrent_trip": ("MOTOR OVERCURRENT", 1, 0.6),
    "start_failed": ("FAILED TO START", 1, 0.6),
    "drive_fault": ("VFD FAULTED", 1, 1),
    "underspeed": ("TAIL PULLEY UNDERSPEED", 1, 0.9),
    "eye_blocked": ("PHOTOEYE JAM", 2, 1),
    "parcel_overdue": ("CARTON LATE AT PHOTOEYE", 3, 0.6),
    "eye_chatter": ("PHOTOEYE FLICKER", 3, 0.5),
    "no_infeed": ("NO PRODUCT FROM RECEIVING", 3, 0.6),
    "estop": ("E-STOP ACTUATED", 1, 1),
    "estop_mismatch": ("E-STOP CHANNEL DISCREPANCY", 1, 0.85),
}


class Site:
    """The equipment, the PLC's settings and the historian of one installation."""

    def __init__(self, rng):
        draw, pick = rng.uniform, rng.choice
        self.mode = pick(("continuous", "sleep", "index", "hold", "accumulate"))
        self.inverter = self.mode == "index" or rng.random() < 0.5
        self.length, self.speed = draw(12, 32), draw(0.6, 1.1 if self.mode in ("index", "accumulate") else 1.6)
        self.eyes = (draw(0.4, 1), self.length * draw(0.4, 0.6), self.length - draw(0.35, 0.5))
        self.carton_m, self.carton_kg = draw(0.4, 0.62), draw(7, 14)
        self.rate = min(draw(12, 32), 18 * self.speed / (self.carton_m + 0.15))
        usual_kg = self.rate / 60 * self.length / self.speed * self.carton_kg
        if self.mode in ("index", "accumulate"):
            usual_kg = 0.4 * self.length / self.carton_m * self.carton_kg
        self.rated, self.magnetising = pick((2.1, 3.0, 3.4, 4.8, 7.6)), draw(0.42, 0.58)
        self.empty, self.payload = draw(0.3, 0.45), draw(0.12, 0.22)
        self.per_kg, self.grip, self.motor_slip = self.payload / usual_kg, draw(1.7, 3.2), draw(0.03, 0.05)
        self.ramp = draw(0.6, 1.1 if self.mode == "index" else 2.5) if self.inverter else draw(0.35, 0.6)
        self.inrush, self.thermal_s = draw(5, 6.5), draw(220, 380)
        self.high, self.low = self.rated * draw(0.98, 1.1), self.amps(self.empty) * draw(0.86, 0.93)
        self.underspeed, self.underspeed_s = self.speed * draw(0.7, 0.88), draw(2, 5)
        self.jam_s, self.late_s, self.idle_s = pick((4, 5, 6, 8, 10)), draw(4, 10), pick((120, 180, 300, 600))
        self.full_s, self.sleep_s = pick((60, 90, 180)), self.length / self.speed + draw(5, 40)
        self.codes = {code for code, (_, _, share) in ALARMS.items() if rng.random() < share}
        self.stops_on = {code for code in ("eye_blocked", "underspeed") if rng.random() < 0.82} | {"start_failed"}
        self.free_timers, self.one_bit = rng.random() < 0.35, rng.random() < 0.65
        self.holds = self.mode in ("hold", "index") or (self.mode == "sleep" and rng.random() < 0.6)
        self.period, self.amps_step = pick((1, 1, 1, 1, 2)), pick((0.01, 0.01, 0.05, 0.1))
        self.deadband, self.heartbeat = pick((0, 0, 0.01, 0.02)), pick((15, 30, 60))
        self.noise, self.logs_setpoint = draw(0.004, 0.014), self.inverter and rng.random() < 0.5
        self.tag = f"RC{rng.randint(101, 480)}"

    def amps(self, torque, volts=1.0):
        """Add the magnetising and the working current in quadrature."""
        return self.rated * math.sqrt(
            (self.magnetising * volts) ** 2 + (1 - self.magnetising**2) * (torque / volts) ** 2
        )

    def nameplate(self, rng):
        values = {
            "rated_amps": self.rated,
            "usual_amps": self.amps(self.empty + self.payload) * rng.uniform(0.95, 1.06),
            "empty_amps": self.amps(self.empty) * rng.uniform(0.95, 1.04),
            "high_amps": self.high, "low_amps": self.low, "length_m": self.length, "underspeed_mps": self.underspeed,
            "speed_mps": self.speed * rng.uniform(0.98, 1.03), "parcels_per_min": self.rate * rng.uniform(0.85, 1.25),
            "parcel_length_m": self.carton_m * rng.uniform(0.9, 1.1), "eye_timeout_s": self.jam_s,
        }  # fmt: skip
        eyes = {name: round(place, 1) for name, place in zip(EYES, self.eyes, strict=True)}
        return {name: round(value, 2) for name, value in values.items()} | {"eyes_m": eyes}


class Spells:
    """Something that comes and goes: off for a random while, then on for a time within a range."""

    def __init__(self, rng, mean_off, shortest, longest):
        self.rng, self.mean_off, self.span, self.start, self.end = rng, mean_off, (shortest, longest), 0, 0

    def on(self, t):
        if t >= self.end:
            self.start = t + self.rng.expovariate(1 / self.mean_off)
            self.end = self.start + self.rng.uniform(*self.span)
        return t >= self.start


@dataclass(slots=True)
class Carton:
    length: float
    kg: float
    marks: list  # (place of the nose, eye, change in cover), the nearest last
    nose: float = 0.0
    caught: bool = False


class Conveyor:
    """The belt, its cartons, its motor and its instruments."""

    def __init__(self, site, rng, kind, onset):
        self.site, self.rng, self.kind, self.onset = site, rng, kind, onset
        self.size, self.variant, self.pace = rng.random(), rng.random(), rng.uniform(60, 500)
        self.bad_eye, self.snag_m = rng.randrange(3), rng.uniform(1.5, site.length - 1)
        self.fault, self.growth, self.caught_at, self.t = None, 0.0, NEVER, 0.0
        self.events, self.cartons, self.logged = [], [], {}
        self.cover, self.seen, self.edges, self.false_beam = [0] * 3, [False] * 3, [], False
        self.shaft = self.speed = self.amps = self.kg = self.sliding_kg = self.wander = self.travel = 0.0
        self.heat, self.torque, self.volts, self.merge_open = 0.4, 0.0, 1.0, True
        self.waiting, self.next_carton, self.trailer_kg, self.trailer_pace, self.last_fed = 0, 3.0, 1.0, 1.0, -9.0
        self.door_change, self.tea_break = Spells(rng, 800, 40, 240), Spells(rng, 8000, 480, 900)
        gated = site.holds or site.mode == "accumulate"
        self.merge_wait = Spells(rng, rng.uniform(50, 160), 4, 30) if gated else Spells(rng, 1200, 1, 7)
        self.sorter_down = Spells(rng, 3000 if gated else 14000, 40, 220)
        self.dips, self.dust = Spells(rng, 70, 2, 14), Spells(rng, rng.uniform(6, 22), 2, 5 + 10 * self.size)

    def emit(self, kind, source, t, **fields):
        self.events.append({"kind": kind, "id": 0, "t": round(t, 3), "line": "line-1", "source": source, **fields})

    def advance(self, t, powered):
        self.t = t
        if self.kind and t >= self.onset:
            pace = 3 * 3600 + 12 * self.pace if self.kind == "bearing_wear" else self.pace
            self.fault, self.growth = self.kind, min(1.0, (t - self.onset) / pace)
        busy = self.merge_wait.on(t) or self.sorter_down.on(t)
        self.merge_open = not busy and self.fault != "downstream_blockage"
        if t >= self.next_carton:
            self.unload()
        self.drive(powered)
        if self.speed > 0:
            self.carry()
            if self.waiting and powered:
                self.induct()
        if self.fault in ("sensor_dirty", "sensor_stuck"):
            self.foul_eye()

    def unload(self):
        rng, site = self.rng, self.site
        self.next_carton = self.t + rng.gammavariate(2, 30 / site.rate / self.trailer_pace)
        snag_due = self.fault == "jam" and self.caught_at == NEVER
        if (self.door_change.on(self.t) or self.tea_break.on(self.t)) and not snag_due:
            self.trailer_kg, self.trailer_pace = rng.uniform(0.75, 1.25), rng.uniform(0.8, 1.2)
        elif self.fault != "upstream_starvation":
            self.waiting = min(self.waiting + 1, 10)

    def induct(self):
        rng, site = self.rng, self.site
        room = self.cartons[-1].nose - self.cartons[-1].length if self.cartons else NEVER
        if room < (0.12 if site.mode == "index" else 0.3):
            return
        length = site.carton_m * min(1.9, max(0.5, rng.lognormvariate(0, 0.25)))
        kg = site.carton_kg * self.trailer_kg * rng.lognormvariate(-0.05, 0.3)
        if self.fault == "overload":
            kg *= ((1.3 if site.mode in ("index", "accumulate") else 1) + 0.3 * self.size - site.empty) / site.payload
        marks = [(place + end, eye, -1 if end else 1) for eye, place in enumerate(site.eyes) for end in (0, length)]
        if rng.random() < 0.006:  # a loose flap or a tail of tape
            marks += [
                (x + length + end, eye, n) for eye, x in enumerate(site.eyes) for end, n in ((0.04, 1), (0.1, -1))
            ]
        self.cartons.append(Carton(length, kg, [*sorted(marks), (NEVER, 0, 0)][::-1], rng.uniform(0, 0.05)))
        self.waiting, self.kg, self.last_fed = self.waiting - 1, self.kg + kg, self.travel
        if rng.random() < 0.0015:  # somebody lifts off a damaged carton
            clear = [c for c in self.cartons[:-1] if not c.caught and sum(mark[2] for mark in c.marks) == 0]
            if clear:
                self.remove(rng.choice(clear))

    def remove(self, carton):
        self.cartons.remove(carton)
        self.kg -= carton.kg

    def carry(self):
        """Move each carton until it meets the one ahead or the closed merge, and time the eyes' edges."""
        move, length, snag = self.speed * STEP, self.site.length, self.fault == "jam" and self.caught_at == NEVER
        self.travel += move
        limit, sliding = NEVER, 0.0
        for carton in self.cartons:
            old = carton.nose
            new = old + move
            if new > length >= old and not self.merge_open:
                limit = min(limit, length)
            if snag and old < self.snag_m <= new:
                carton.caught, self.caught_at, snag = True, self.t, False
            elif carton.caught:
                limit = old
            if new > limit:
                new, sliding = max(old, limit), sliding + carton.kg
            while new >= carton.marks[-1][0]:
                place, eye, change = carton.marks.pop()
                self.edges.append((self.t - STEP + STEP * max(0, place - old) / move, eye, change))
            carton.nose, limit = new, new - carton.length + 0.01
        self.sliding_kg = sliding
        if self.cartons and len(self.cartons[0].marks) == 1 and self.cartons[0].nose > length:
            self.remove(self.cartons[0])

    def foul_eye(self):
        if self.fault == "sensor_stuck":
            self.edges.append((self.t, self.bad_eye, 0))
            return
        marginal = self.dust.on(self.t) and self.rng.random() < 0.25 + 0.45 * self.growth
        beam = marginal and (self.speed > 0 or self.rng.random() < 0.3)
        if self.variant < 0.3 and self.growth > 0.5 and self.dust.start < self.t:
            beam = self.rng.random() < 0.93
        if beam != self.false_beam:
            self.edges.append((self.t - self.rng.uniform(0, STEP), self.bad_eye, 1 if beam else -1))
            self.false_beam = beam

    def eye_changes(self):
        changes = []
        for t, eye, change in sorted(self.edges):
            self.cover[eye] += change
            stuck = self.fault == "sensor_stuck" and eye == self.bad_eye
            blocked = self.variant < 0.6 if stuck else self.cover[eye] > 0
            if blocked != self.seen[eye]:
                self.seen[eye] = blocked
                self.emit("proximity", EYES[eye], t, blocked=blocked)
                changes.append((eye, blocked))
        self.edges.clear()
        return changes

    def resistance(self):
        """Return the torque that the belt asks for, and the share of the drum's speed that reaches the tail."""
        site, rng = self.site, self.rng
        rubbing = 0.1 if site.mode == "accumulate" else 0.7
        torque = site.empty * (1 + 0.07 * math.exp(-self.t / 900)) + site.per_kg * (self.kg + rubbing * self.sliding_kg)
        if self.fault == "belt_break":
            return site.empty * (0.15 + 0.25 * self.size), 0.0
        if self.fault == "belt_slip":
            loss = self.growth * (0.14 + 0.35 * self.size) * (torque / (site.empty + site.payload)) ** 1.5
            loss = min(0.95, max(0.0, loss * (1 + 0.25 * self.wander + rng.gauss(0, 0.12))))
            return torque * (1 - 0.3 * loss), 1 - loss
        if self.fault == "bearing_wear":
            torque += (0.3 + 0.4 * self.size) * self.growth ** (1 + self.variant) * (1 + rng.gauss(0, 0.13))
        elif self.t > self.caught_at:
            wedge = 1 + 2 * self.size if self.variant < 0.4 else 0.08 + 0.4 * self.size
            torque += wedge * min(1, (self.t - self.caught_at) / (1 + self.pace / 60))
        return (torque, 1.0) if torque < site.grip else (site.grip * 0.85, 0.08)

    def drive(self, powered):
        site = self.site
        if self.fault == "undervoltage":
            self.volts = 1 - (0.17 + 0.12 * self.size) * min(1, 0.5 + self.growth) - 0.09 * self.dips.on(self.t)
        if not powered:
            self.shaft = max(0.0, self.shaft - STEP / 0.5)
            self.speed, self.amps = min(self.speed, self.shaft * site.speed), 0.0
            self.heat -= self.heat * STEP / site.thermal_s
            return
        self.wander += 0.3 * (self.rng.random() - 0.5) - 0.01 * self.wander
        torque, traction = self.resistance()
        self.torque = torque * (1 + 0.02 * self.wander)
        turning, self.amps = self.inverter_motor() if site.inverter else self.line_motor()
        self.heat += ((self.amps / site.rated) ** 2 - self.heat) * STEP / site.thermal_s
        if self.fault == "phase_loss" and self.variant < 0.3 and not site.inverter:
            self.amps = 0.0  # the current transformer is on the dead phase
        self.speed = site.speed * turning * traction

    def line_motor(self):
        site, single = self.site, self.fault == "phase_loss"
        strength = 2.4 * self.volts**2 if not single else 1.15 * (self.shaft > 0.6)
        margin = (strength - self.torque) / 1.8
        self.shaft = min(1.0, max(0.0, self.shaft + (margin if margin > 0 else margin - 0.3) * STEP / site.ramp))
        turning = self.shaft * (1 - site.motor_slip * (self.torque * (1.8 if single else 1) / self.volts**2 - 0.5))
        if self.shaft < 1:
            return turning, site.rated * site.inrush * self.volts * (1 - 0.6 * self.shaft**3) * (0.87 if single else 1)
        return turning, site.amps(self.torque, self.volts) * (1.7 + 0.3 * self.size if single else 1)

    def inverter_motor(self):
        site, volts = self.site, min(1.0, self.volts + 0.03)
        limited = self.torque > 1.65 * volts
        self.shaft = max(0.0, self.shaft - 0.2) if limited else min(1.0, self.shaft + STEP / site.ramp)
        amps = min(1.6 * site.rated, site.amps(self.torque + (0.35 / site.ramp if self.shaft < 1 else 0), volts))
        if self.fault == "phase_loss":
            amps *= self.rng.uniform(1.4, 1.9)
            self.shaft = min(self.shaft, self.rng.uniform(0.85, 1))
        return self.shaft * (1 - 0.6 * site.motor_slip * (self.torque / volts**2 - 0.5)) * min(1, volts + 0.14), amps

    def record(self, powered):
        site, rng = self.site, self.rng
        amps = round(self.amps * (1 + rng.gauss(0, site.noise)) / site.amps_step) * site.amps_step
        if self.worth_logging("amps", amps, site.rated):
            self.emit("current", "motor", self.t, amps=round(amps, 2))
        mps = round(self.speed * (1 + rng.gauss(0, site.noise / 2)), 2)
        if self.worth_logging("mps", mps, site.speed):
            extra = {"setpoint_mps": round(site.speed, 2) if powered else 0.0} if site.logs_setpoint else {}
            self.emit("speed", "tail", self.t, mps=mps, **extra)

    def worth_logging(self, name, value, span):
        last, when = self.logged.get(name, (NEVER, 0))
        due = abs(value - last) >= self.site.deadband * span or self.t - when >= self.site.heartbeat
        if due:
            self.logged[name] = value, self.t
        return due


class Controller:
    """The PLC, the safety relay and the people who answer them."""

    def __init__(self, belt):
        self.belt, self.site, self.rng, rng = belt, belt.site, belt.rng, belt.rng
        self.state, self.powered, self.since, self.t, self.clock = None, False, 0.0, 0.0, 0.0
        self.active, self.latched, self.timers = set(), set(), {}
        self.blocked_at, self.flips, self.due = [0.0] * 3, [deque(maxlen=8) for _ in EYES], [deque() for _ in EYES]
        self.last_infeed = self.last_demand = self.release_to = self.last_trip = 0.0
        self.reset_at, self.tries, self.patience = NEVER, 0, rng.randint(2, 4)
        self.pause, self.cord = Spells(rng, 5000, 20, 200), Spells(rng, 12000, 15, 120)
        self.loose_wire, self.channels = Spells(rng, 30 + belt.pace / 2, 0.3, 2 + 25 * belt.size), None

    def alarm(self, code, source, active, **fields):
        if active == ((code, source) in self.active) or code not in self.site.codes:
            return
        self.active ^= {(code, source)}
        text = f"{self.site.tag} {source.upper() + ' ' if source in EYES else ''}{ALARMS[code][0]}"
        self.belt.emit("alarm", source, self.t, code=code, text=text, priority=ALARMS[code][1], active=active, **fields)

    def held(self, name, condition, seconds):
        """An on-delay timer."""
        if condition:
            return self.t - self.timers.setdefault(name, self.t) >= seconds
        self.timers.pop(name, None)
        return False

    def check(self, code, source, condition, **fields):
        if condition and code in self.site.stops_on and code in self.site.codes and self.powered:
            self.trip(code, source, **fields)
        elif (condition or self.active) and (code, source) not in self.latched:
            self.alarm(code, source, condition, **fields)

    def trip(self, code, source, **fields):
        if not self.latched:
            self.tries = self.tries + 1 if self.t - self.last_trip < 600 else 1
            wait = self.rng.uniform(120, 300) if self.belt.heat > 1.25 else self.rng.uniform(25, 130)
            self.last_trip, serious = self.t, self.belt.growth > (0.7 if self.belt.kind == "bearing_wear" else 0)
            self.reset_at = NEVER if serious and self.tries > self.patience else self.t + wait
        self.latched.add((code, source))
        self.alarm(code, source, True, **fields)

    def reset(self):
        for code, source in sorted(self.latched):
            self.alarm(code, source, False)
        self.latched, self.timers, self.blocked_at = set(), {}, [self.clock] * 3
        for queue in self.due:
            queue.clear()

    def safety(self):
        belt = self.belt
        pulled = self.cord.on(self.t)
        broken = belt.fault == "estop_wiring" and (belt.variant < 0.3 or self.loose_wire.on(self.t))
        channels = (pulled or (broken and belt.bad_eye == 0), pulled or (broken and belt.bad_eye != 0))
        if channels != self.channels:
            self.channels = channels
            belt.emit("estop", "estop", self.t, channel_a_open=channels[0], channel_b_open=channels[1])
        if pulled or broken:
            self.trip("estop", "estop")
        elif self.latched and self.t >= self.reset_at:
            self.reset()
        if self.held("discrepancy", broken and not pulled, 0.5):
            self.trip("estop_mismatch", "estop")

    def track(self, eye, blocked):
        """Note an edge, and when the next eye should see the carton. Accumulating belts do not track."""
        site = self.site
        self.flips[eye].append(self.t)
        if not blocked:
            return
        self.blocked_at[eye] = self.clock
        if self.due[eye]:
            self.due[eye].popleft()
        self.alarm("parcel_overdue", EYES[eye], False)
        if eye == 0:
            self.last_infeed = self.t
        if eye < 2 and site.mode != "accumulate":
            transit = (site.eyes[eye + 1] - site.eyes[eye]) / site.speed * (1.5 if site.mode == "index" else 1.05)
            self.due[eye + 1].append(self.clock + transit + site.late_s)

    def watch_eyes(self):
        site, belt = self.site, self.belt
        for eye, name in enumerate(EYES):
            blocked_s = self.clock - self.blocked_at[eye] if belt.seen[eye] else 0
            self.check("eye_blocked", name, blocked_s > (site.full_s if site.mode == "accumulate" else site.jam_s))
            flips, due = self.flips[eye], self.due[eye]
            window = 15 if ("eye_chatter", name) in self.active else 2.5
            self.check("eye_chatter", name, len(flips) == 8 and self.t - flips[0] < window)
            if due and self.clock > due[0]:
                due.popleft()
                self.alarm("parcel_overdue", name, True)
        self.check("no_infeed", "entry", self.t - self.last_infeed > site.idle_s)

    def watch_motor(self):
        site, belt, running = self.site, self.belt, self.state == "running"
        high = belt.amps > site.high * (0.95 if ("current_high", "motor") in self.active else 1)
        for code, source, condition, seconds, value, limit in (
            ("current_high", "motor", high, 3, belt.amps, site.high),
            ("current_low", "motor", belt.amps < site.low, 5, belt.amps, site.low),
            ("underspeed", "tail", belt.speed < site.underspeed, site.underspeed_s, belt.speed, site.underspeed),
        ):
            if self.held(code, running and condition, seconds):
                self.check(code, source, True, value=round(value, 2), limit=round(limit, 2))
            elif self.active:
                self.check(code, source, False)
        late = self.state == "starting" and self.t - self.since > site.ramp + 3
        self.check("start_failed", "motor", late)

    def protect(self):
        site, belt = self.site, self.belt
        code = "thermal_trip" if belt.heat > 1.32 else None
        if self.held("stall", belt.amps > site.rated * (1.55 if site.inverter else 3), 2.5):
            code = "overcurrent_trip" if "overcurrent_trip" in site.codes else code
        if site.inverter:
            unbalanced = self.held("phase", belt.fault == "phase_loss", 1.5 + 8 * belt.size)
            if unbalanced or belt.volts < 0.74 or (code and site.one_bit):
                code = "drive_fault"
        if code:
            self.trip(code, "motor")

    def wanted(self):
        """Say whether the site's flow logic calls for the belt to run."""
        site, belt = self.site, self.belt
        if site.holds and belt.seen[2] and not belt.merge_open:
            return False
        if belt.waiting or belt.seen[0] or belt.seen[2]:
            self.last_demand = self.t
        if site.mode == "index":
            if belt.seen[2] or (self.t - self.last_demand > 45 and self.release_to < belt.last_fed + site.length):
                self.release_to = max(belt.travel, belt.last_fed + site.length) + 1.2
            return bool(belt.waiting) or belt.seen[0] or belt.travel < max(self.release_to, belt.last_fed + 1)
        if site.mode == "accumulate":
            return not self.held("full", all(belt.seen) and not belt.merge_open, 10)
        if site.mode == "sleep" and not self.powered and belt.cartons:
            self.last_demand = self.t
        return site.mode != "sleep" or self.t - self.last_demand < site.sleep_s

    def next_state(self):
        if self.latched:
            return "emergency stop" if ("estop", "estop") in self.latched else "tripped"
        if self.pause.on(self.t) or not self.wanted():
            return "stopped"
        if not self.powered:
            return "starting"
        proven = self.belt.speed > 0.5 * self.site.speed or "start_failed" not in self.site.codes
        return "running" if proven and self.t - self.since >= self.site.ramp else self.state

    def scan(self, t, slow_task):
        self.t = t
        if self.powered or self.site.free_timers:
            self.clock += STEP
        if self.belt.edges:
            for eye, blocked in self.belt.eye_changes():
                self.track(eye, blocked)
        self.safety()
        if slow_task:
            self.watch_eyes()
            self.watch_motor()
            if self.powered:
                self.protect()
        state = self.next_state()
        if state != self.state:
            self.state, self.since, self.powered = state, t, state in ("starting", "running")
            self.belt.emit("state", "controller", t, state=state)
            if state == "starting":
                self.blocked_at = [self.clock] * 3
                self.timers.pop("phase", None)


def run(kind: str | None, seed: int, hours: float = 1.0) -> tuple[list[dict], dict]:
    """Return the events of one run, and its truth."""
    if kind is not None and kind not in KINDS:
        raise ValueError(f"unknown fault kind: {kind!r}")
    rng = random.Random(f"{kind}/{seed}")
    site = Site(rng)
    belt = Conveyor(site, rng, kind, rng.uniform(1200, 1500 if kind == "jam" else 1800))
    plc = Controller(belt)
    belt.emit("nameplate", "controller", 0.0, **site.nameplate(rng))
    for name in EYES:
        belt.emit("proximity", name, 0.0, blocked=False)
    next_reading = 0.0
    for step in range(int(hours * 3600 / STEP)):
        t = step * STEP
        belt.advance(t, plc.powered)
        if t >= next_reading:
            belt.record(plc.powered)
            next_reading = t + site.period + (STEP if rng.random() < 0.04 else 0)
        plc.scan(t, step % 4 == 0)
    events = sorted(belt.events, key=lambda event: event["t"])
    for number, event in enumerate(events, 1):
        event["id"] = number
    start = belt.caught_at if belt.caught_at < NEVER else belt.onset
    return events, {"kind": kind, "start_s": round(start, 2) if kind else None, "end_s": None}
