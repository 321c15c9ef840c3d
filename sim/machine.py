"""The machine as a whole: motor, belt, eyes and controller, stepped once a second under the faults of the moment."""

from functools import partial
from itertools import count
from math import pi, sin

from sim.belt import Belt
from sim.condition import Condition
from sim.controller import Controller
from sim.equipment import Equipment
from sim.events import Current, Place, Speed
from sim.faults import Fault
from sim.instruments import Eye, Instrument
from sim.motor import Motor
from sim.sequencer import Sequencer, Spells
from sim.sizing import Sizing
from sim.timeline import Process, Timeline

CURRENT_NOISE = 0.008  # standard deviations, as shares of the reading
SPEED_NOISE = 0.005
MAINS_PERIODS_S = ((400, 1_500), (2_000, 10_000))
ACCUMULATED_LOAD = 0.3  # the share of its usual load that a queued parcel puts on a belt built to accumulate
HOLD_PAST_EYE = 0.5  # parcel lengths, so that the first parcel held stands in the beam


class Machine:
    """One conveyor's parts, and the SimPy process that steps them."""

    def __init__(self, sizing: Sizing, timeline: Timeline, site: Equipment) -> None:
        self.motor = Motor(sizing)
        self.controller = Controller(sizing, self.motor, timeline, site)
        self.eyes = [Eye(place, sizing.nameplate, timeline) for place in Place]
        for eye in self.eyes:
            eye.on_edge = self.controller.tracking.watches[eye.place].see
        self.belt = Belt(sizing, self.eyes, timeline.generator("infeed"), timeline.generator("holes"))
        self.condition = Condition()
        self.faults: list[Fault] = []  # those on the line now
        self.amps = round(sizing.line.rated_amps * sizing.line.usual_load, 2)
        self._sizing = sizing
        mains = timeline.generator("mains")
        self._swings = [(2 * pi / mains.uniform(*period_s), mains.uniform(0, 2 * pi)) for period_s in MAINS_PERIODS_S]
        self._timeline = timeline
        line = sizing.line
        self._ammeter = Instrument(line, CURRENT_NOISE, line.amps_step, line.rated_amps, timeline.generator("current"))
        self._tachometer = Instrument(line, SPEED_NOISE, line.mps_step, line.speed_mps, timeline.generator("speed"))
        self._busy = Spells(line.next_busy_every_s, line.next_busy_s, timeline.generator("next belt"))
        self._breaks = Spells(line.break_every_s, line.break_s, timeline.generator("breaks"))
        self._sequencer = None
        if line.stops_and_starts:
            self._sequencer = Sequencer(sizing, self.controller, self.motor, self.belt, timeline)
        timeline.env.process(self._run())

    @property
    def setpoint_mps(self) -> float | None:
        """The speed that is asked of the drive, on a line whose speed changes."""
        line = self._sizing.line
        return round(line.speed_mps * self.motor.setpoint, 3) if line.setpoints else None

    def follow_motor(self, t: float) -> None:
        self.belt.travel.set_rate(t, self.motor.belt_speed * self._sizing.nameplate.speed_mps)

    def mend(self, t: float, faults: list[Fault]) -> None:
        """End these faults, and take off the parcels that they left in the way."""
        for fault in faults:
            fault.end_t = t
            self.faults.remove(fault)
        before, after = self.condition, self._condition_at(t)
        self.belt.take_off(t, held=bool(before.holds - after.holds), heavy=after.weight < before.weight)
        self._set_condition(t, after)
        self.controller.tracking.resume(t)

    def _run(self) -> Process:
        timeout = self._timeline.env.timeout
        for second in count():
            self._timeline.t = t = float(second)
            self.belt.run_to(t)
            neighbours_changed = self._busy.turn_if_due(t) | self._breaks.turn_if_due(t)
            if self.faults or neighbours_changed:
                self._set_condition(t, self._condition_at(t))
                self._shake_eyes(t)
            self._step(t)
            yield timeout(1)

    def _step(self, t: float) -> None:
        sizing, condition, belt, motor = self._sizing, self.condition, self.belt, self.motor
        load = belt.weight + condition.queue_friction * sizing.line.queue_friction * belt.held_weight
        if sizing.line.when_blocked == "accumulate" and not condition.is_exit_open:
            load = belt.weight - (1 - ACCUMULATED_LOAD) * belt.held_weight
        friction = sizing.empty_torque + condition.bearing_torque + condition.rub_torque + sum(condition.drag.values())
        self.controller.energise_if_due(t)
        motor.step(friction + sizing.parcel_torque * load, condition, self._mains(t))
        self.controller.scan(t, *self._read_instruments(t))
        if self._sequencer:
            self._sequencer.step(t, condition)
        if sizing.line.discharge_interlock:
            self.controller.follow_downstream(t, condition.accepting)
        belt.feeding = condition.is_fed and self.controller.tracking.feeding
        self.follow_motor(t)

    def _read_instruments(self, t: float) -> tuple[float, float]:
        """Report this second's current and speed, and return them."""
        line = self._sizing.line
        is_unread = self.condition.phase_lost and line.ammeter_on_lost_phase
        self.amps = self._ammeter.read(0.0 if is_unread else self.motor.current * line.rated_amps)
        mps = self._tachometer.read(self.motor.belt_speed * line.speed_mps)
        if self._ammeter.should_report(t, self.amps):
            self._timeline.report(Current, t, "motor", self.amps)
        if self._tachometer.should_report(t, mps):
            self._timeline.report(Speed, t, "tail", mps, self.setpoint_mps if line.reports_setpoint else None)
        return self.amps, mps

    def _mains(self, t: float) -> float:
        drift = self._sizing.line.mains_drift
        return 1 + drift * sum(sin(rate * t + phase) for rate, phase in self._swings) / 2 if drift else 1.0

    def _condition_at(self, t: float) -> Condition:
        condition = Condition(next_busy=self._busy.is_on, on_break=self._breaks.is_on)
        if condition.next_busy:
            condition.holds = frozenset({(Place.EXIT, 0.0)})
        for fault in self.faults:
            fault.act(t, condition)
        return condition

    def _set_condition(self, t: float, condition: Condition) -> None:
        if condition.holds != self.condition.holds:
            plate = self._sizing.nameplate
            past_m = HOLD_PAST_EYE * plate.parcel_length_m
            first_m, last_m = plate.eyes_m[Place.ENTRY], plate.eyes_m[Place.EXIT]
            held_m = (plate.eyes_m[place] + offset_m for place, offset_m in condition.holds)
            self.belt.hold_at(t, [min(max(at_m, first_m), last_m) + past_m for at_m in held_m])
        self.condition = condition
        self.belt.arriving_weight = condition.weight
        for eye in self.eyes:
            place = eye.place
            dirt, glare = condition.dirt.get(place, 0.0), condition.glare.get(place, 0.0)
            eye.set_condition(t, dirt, glare, condition.frozen.get(place))
        self.controller.sense_channels(t, condition.open_channels)
        self.controller.sense_site(t, condition.switches, condition.drive_faulted)
        self.follow_motor(t)

    def _shake_eyes(self, t: float) -> None:
        for eye in self.eyes:
            if self.motor.energised and (flicker := eye.next_flicker(t)):
                self._timeline.at(flicker[0], partial(self._flicker, eye, True))
                self._timeline.at(flicker[1], partial(self._flicker, eye, False))

    def _flicker(self, eye: Eye, on: bool) -> None:
        self.belt.run_to(self._timeline.t)
        eye.flicker(self._timeline.t, on)
