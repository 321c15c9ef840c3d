"""Watching the belt's speed, and how far the belt has moved."""

from collections.abc import Container
from math import inf
from statistics import median

from agent.catalogue.signs import Signal
from agent.observations import WAITING, Kind, Observation
from agent.ordinary import SAME_SPEED, Ordinary, speed_key
from agent.perception.lasting import Lasting
from sim.events import AlarmCode, Speed

# Shares of the normal speed. A loaded motor droops by less than any of these.
SLOW = 0.92
UP_TO_SPEED = 0.95
FAST = 1.07
SAG = 0.025  # under the usual speed, for a minute or more
MOVING = 0.5
STANDING = 0.2
CREEPING = 0.04  # a reading under this is the sensor's noise
NEAR_SET_SPEED = 0.8  # a nameplate may be off by this much
SETPOINTS = (0.3, 0.9)  # a drive is seldom slowed to a share outside these
FLAT = 0.015  # a drive holds its speed within this, and a slipping belt does not

SLOW_FOR_S = 8.0
WELL_FOR_S = 30.0
RUN_UP_S = 12.0
WAKE_S = 6.0  # the run-up after a wait
FIRST_READINGS = 15
FLAT_LOOKS = 3
LATELY_LOOKS, USUAL_LOOKS = 8, 400
MOST_LOOKS = 6  # a change of setpoint is over within so many


class SpeedWatch:
    """Reports a slow belt and a change of speed, and keeps the belt's clock.

    That clock counts belt-seconds: the seconds that the belt would have needed at its nameplate's speed. Where the
    record gives no setpoint, a quick change to a flat new speed, with no alarm, is taken for one.
    """

    def __init__(self, set_mps: float | None, ordinary: Ordinary, alarms: Container[tuple[str, str]]) -> None:
        self.was_well = False  # at some moment since the last start
        self.share = 1.0  # of the normal speed
        self.slow_since_t = inf
        self.key: str | None = None  # of the speed that it runs at; None for its main one
        self._ordinary, self._alarms = ordinary, alarms
        self._set_mps = self._normal_mps = self._main_mps = set_mps
        self._setpoint_mps: float | None = None
        self._first: list[float] | None = []
        self._rate, self._mps, self._t, self._belt_s = 1.0, 0.0, -inf, 0.0
        self._slow = Lasting(Signal.SPEED_LOW, "tail", 90, 270)
        self._well_since_t, self._watch_from_t, self._started_t = inf, -inf, -inf
        self._looked = -inf, 0.0  # when, and the belt's clock then
        self._off_mps: list[float] = []  # the mean speed between looks, since it left the normal one
        self._sag = Lasting(Signal.SPEED_SAGGED, "tail", 240)
        self._lately = self._usual = 1.0  # shares of the normal speed
        self._usual_looks = 0
        self._flat_mps = 0.0  # a flat lower speed that may be a setpoint, on a belt that has shown none
        self._is_resetting = False  # the setpoint has changed, and the belt is following

    @property
    def abnormal(self) -> bool:
        return self._slow.on or self._sag.on or (self.slow_since_t < inf and not self._off_mps)

    @property
    def is_changing(self) -> bool:
        """Whether the belt is on its way to a new speed, at which its current has yet to be judged."""
        return self._is_resetting or self.share > FAST

    def belt_s(self, t: float) -> float:
        if self._t == -inf:
            self._t = t
        return self._belt_s + self._rate * (t - self._t)

    @property
    def stands(self) -> bool:
        """Whether the latest reading shows a belt that hardly moves."""
        return self._t > -inf and self._mps < STANDING * (self._normal_mps or 0.0)

    def moves_since(self, t: float) -> bool:
        """Whether a reading since `t` shows the belt well under way."""
        return self._t >= t and self.share > MOVING

    def see(self, reading: Speed, *, running: bool, driven: bool) -> None:
        """Take in a reading. A belt that is said to run, but is not `driven`, may have stopped with no report."""
        t, mps = reading.t, reading.mps
        if t < self._t:
            return
        self._belt_s, self._t, self._mps = self.belt_s(t), t, mps
        if reading.setpoint_mps and reading.setpoint_mps != self._setpoint_mps:
            self._follow_setpoint(t, reading.setpoint_mps)
        if self._first is not None and running and t >= self._started_t + WAKE_S:
            self._learn(mps, self._first)
        unit_mps = self._set_mps or self._main_mps
        self._rate = mps / unit_mps if unit_mps else float(running)
        if self._rate < CREEPING:
            self._rate = 0.0
        if running:
            self._judge(t)
        if not driven:
            self.slow_since_t = inf

    def look(self, t: float, *, is_stop_start: bool) -> list[Observation]:
        """Report a slow belt or a new speed. One that has never waited is not at once taken to have a lower speed."""
        (looked_t, looked_s), self._looked = self._looked, (t, self.belt_s(t))
        if t < self._watch_from_t:
            return []
        if self._t > self._started_t - RUN_UP_S and self._mps:
            self._judge(t)  # a record that holds only changes may have no reading since the run-up
        if self._is_resetting and self._normal_mps:
            self._is_resetting = False
            return self._change_to(t, self._normal_mps)
        if self._slow.on and t - self._well_since_t >= WELL_FOR_S:
            if self._flat_mps:
                self._ordinary.learn_later(speed_key(self._flat_mps), 0.0, t)
            self._flat_mps = 0.0
            return self._slow.end(t, "Belt speed is back to normal")
        if not self._may_be_a_new_speed():
            self._off_mps.clear()
        elif len(self._off_mps) < MOST_LOOKS or self.share > FAST:
            is_whole = looked_t >= self._watch_from_t and t > looked_t
            unit_mps = self._set_mps or self._main_mps or 0.0
            self._off_mps.append(unit_mps * (self.belt_s(t) - looked_s) / (t - looked_t) if is_whole else self._mps)
            if not self._has_settled():
                return []
            mps = self._off_mps[-1]
            if is_stop_start or self.share > FAST or self._ordinary.speed_near(mps):
                return self._change_to(t, mps)
            self._flat_mps = mps
        is_slow = self.share < SLOW and t - self.slow_since_t >= SLOW_FOR_S
        return self._report(t) if is_slow and self._slow.due(t) else []

    def look_for_sag(self, t: float) -> list[Observation]:
        """Report a speed that stays a few percent low, as on a weak supply. Call this after `look`."""
        if t < self._watch_from_t + WAKE_S or self._off_mps or self._slow.on or not SETPOINTS[1] < self.share < FAST:
            return []
        self._lately += (self.share - self._lately) / min(LATELY_LOOKS, self._usual_looks + 1)
        below = self._usual - self._lately if self._usual_looks > 3 * LATELY_LOOKS else 0.0
        if below < SAG / 2:
            self._usual_looks += 1
            self._usual += (self.share - self._usual) / min(USUAL_LOOKS, self._usual_looks)
            return self._sag.end(t, "Belt speed no longer sags")
        if (below >= SAG or self._sag.on) and self._sag.due(t):
            return [self._sag.say(t, f"Belt speed has sagged to {below:.1%} under its usual")]
        return []

    def stop(self, t: float, *, tripped: bool = False) -> list[Observation]:
        """Note a stop, and report a loss of speed that it cut short."""
        stands = self.share < STANDING and t - self._started_t >= 2
        is_cut_short = t - self.slow_since_t >= (1 if tripped or stands else SLOW_FOR_S)
        found = self._report(t) if (is_cut_short or (tripped and stands)) and not self._slow.on else []
        self.pause(t)
        return found

    def pause(self, t: float) -> None:
        self._move_at(t, 0.0)
        self.share = 0.0

    def start(self, t: float) -> None:
        """Note a start after a stop in which people may have mended something."""
        self.resume(t)
        self._slow.on, self.was_well, self._watch_from_t = False, False, t + RUN_UP_S
        self._off_mps.clear()

    def resume(self, t: float) -> None:
        unit_mps = self._set_mps or self._main_mps
        self._move_at(t, self._rate or (self._normal_mps / unit_mps if self._normal_mps and unit_mps else 1.0))
        self.share, self._started_t, self._watch_from_t = 1.0, t, t + WAKE_S

    def _judge(self, t: float) -> None:
        share = self._mps / self._normal_mps if self._normal_mps else 1.0
        self.share = share = 1.0 if self._first and share >= NEAR_SET_SPEED else share
        if share >= UP_TO_SPEED:
            self.slow_since_t, self.was_well = inf, True
            if self._well_since_t == inf:
                self._well_since_t = t
        elif share < SLOW and t >= self._watch_from_t:
            self.slow_since_t, self._well_since_t = min(self.slow_since_t, t), inf

    def _may_be_a_new_speed(self) -> bool:
        if self.share > FAST:
            return True
        is_denied = self._setpoint_mps or self._slow.on or (AlarmCode.UNDERSPEED, "tail") in self._alarms
        return SETPOINTS[0] < self.share < UP_TO_SPEED and self.slow_since_t < inf and not is_denied

    def _has_settled(self) -> bool:
        """Whether the belt has reached a speed that it is known to use, or has held a new one flat."""
        latest, recent = self._off_mps[-1], self._off_mps[-FLAT_LOOKS:]
        if abs(self._mps / latest - 1) <= SAME_SPEED and (self._is_main(latest) or self._ordinary.speed_near(latest)):
            return True
        if self.share > FAST and len(self._off_mps) >= MOST_LOOKS:
            return True
        is_flat = len(recent) == FLAT_LOOKS and max(recent) - min(recent) <= FLAT * (self._normal_mps or 0.0)
        return is_flat and not SETPOINTS[1] < latest / (self._normal_mps or latest) < 1

    def _is_main(self, mps: float) -> bool:
        return self._main_mps is not None and abs(mps / self._main_mps - 1) <= SAME_SPEED

    def _change_to(self, t: float, mps: float) -> list[Observation]:
        """Take this for the normal speed, and report it if it is a new one."""
        was_mps, known = self._normal_mps or mps, self._ordinary.speed_near(mps)
        if self.key:  # a belt that slips does not step to another speed
            self._ordinary.learn(self.key, 0.0)
        self.key = None if self._is_main(mps) else known or speed_key(mps)
        self._normal_mps, self._first, self.share, self.slow_since_t = mps, None, 1.0, inf
        self._main_mps = self._main_mps or mps
        if not self._sag.on:
            self._usual_looks = 0
        self._off_mps.clear()
        if known:
            self._ordinary.learn(known, 0.0)
        if self.key is None or known:
            return []
        if self._setpoint_mps or mps > was_mps:
            self._ordinary.learn(self.key, 0.0)
            return [Observation(t, Kind.STATE, Signal.SPEED_CHANGED, "tail", f"The speed was changed to {mps:.2f} m/s")]
        text = f"Belt speed stepped from {was_mps:.2f} to {mps:.2f} m/s and stayed flat, with no alarm"
        return [Observation(t, Kind.SIGNAL, Signal.SPEED_STEPPED, "tail", text, round(mps, 2), round(was_mps, 2))]

    def _follow_setpoint(self, t: float, setpoint_mps: float) -> None:
        earlier_mps, self._setpoint_mps = self._setpoint_mps, setpoint_mps
        if earlier_mps and self._normal_mps:
            self._normal_mps *= setpoint_mps / earlier_mps
        elif self._normal_mps is None or abs(setpoint_mps / self._normal_mps - 1) > 1 - SLOW:
            self._normal_mps = setpoint_mps
        if earlier_mps or not self._is_main(setpoint_mps):
            self._main_mps = self._main_mps or setpoint_mps
            self._is_resetting, self._watch_from_t, self.slow_since_t = True, t + RUN_UP_S, inf
            self._first = None if earlier_mps else self._first

    def _move_at(self, t: float, rate: float) -> None:
        self._belt_s, self._t, self._rate = self.belt_s(t), t, rate
        self.slow_since_t, self._well_since_t = inf, inf

    def _learn(self, mps: float, first: list[float]) -> None:
        """Learn the normal speed from the first readings. Those far under the set speed are slow, and left out."""
        if mps > (self._normal_mps or 0) * NEAR_SET_SPEED:
            first.append(mps)
        if len(first) >= FIRST_READINGS:
            self._normal_mps, self._first = median(first), None
            self._main_mps = self._main_mps if self.key else self._normal_mps

    def _report(self, t: float) -> list[Observation]:
        text = f"Belt speed is {self._mps:.2f} m/s; normal is {self._normal_mps:.2f} m/s"
        detail = {"began_t": min(self.slow_since_t, t)}
        is_flat = abs(self._mps - self._flat_mps) < SAME_SPEED * self._flat_mps
        if is_flat and (AlarmCode.UNDERSPEED, "tail") not in self._alarms:
            text, detail[WAITING] = f"{text}; it is flat, and may be a setpoint", 1.0
        return [self._slow.say(t, text, self._mps, self._normal_mps, **detail)]
