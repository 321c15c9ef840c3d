"""Watching the belt's speed, and how far the belt has moved."""

from math import inf
from statistics import median

from agent.catalogue.signs import Signal
from agent.observations import Observation
from agent.perception.lasting import Lasting

# Shares of the normal speed. A loaded motor droops by less than any of these.
SLOW = 0.92
UP_TO_SPEED = 0.95
STANDING = 0.2
NEAR_SET_SPEED = 0.8  # a nameplate may be off by this much

SLOW_FOR_S = 8.0
WELL_FOR_S = 30.0
RUN_UP_S = 12.0
FIRST_READINGS = 15


class SpeedWatch:
    """Reports a slow belt, and keeps the belt's clock.

    That clock counts belt-seconds: the seconds that the belt would have needed at its set speed.
    """

    def __init__(self, set_mps: float | None) -> None:
        self.was_well = False  # at some moment since the last start
        self._set_mps = self._normal_mps = set_mps
        self._first: list[float] | None = []
        self._share, self._rate, self._mps, self._t, self._belt_s = 1.0, 1.0, 0.0, -inf, 0.0
        self._slow = Lasting(Signal.SPEED_LOW, "tail", 90, 270)
        self._slow_since_t, self._well_since_t, self._watch_from_t = inf, inf, -inf
        self._standing = 0  # readings

    @property
    def abnormal(self) -> bool:
        return self._slow.on or self._slow_since_t < inf

    def belt_s(self, t: float) -> float:
        if self._t == -inf:
            self._t = t
        return self._belt_s + self._rate * (t - self._t)

    def see(self, t: float, mps: float) -> None:
        if t < self._t:
            return
        self._belt_s, self._t, self._mps = self.belt_s(t), t, mps
        if self._first is not None:
            self._learn(mps, self._first)
        self._share = share = mps / self._normal_mps if self._normal_mps else 1.0
        self._rate = mps / self._set_mps if self._set_mps else share
        if self._first and share >= NEAR_SET_SPEED:
            self._share = share = 1.0
        if share >= UP_TO_SPEED:
            self._slow_since_t, self._standing, self.was_well = inf, 0, True
            if self._well_since_t == inf:
                self._well_since_t = t
        elif share < SLOW and t >= self._watch_from_t:
            self._slow_since_t, self._well_since_t = min(self._slow_since_t, t), inf
            if share < STANDING:
                self._standing += 1

    def look(self, t: float) -> list[Observation]:
        if self._slow.on and t - self._well_since_t >= WELL_FOR_S:
            return self._slow.end(t, "Belt speed is back to normal")
        is_slow = self._share < SLOW and t - self._slow_since_t >= SLOW_FOR_S
        return self._report(t) if is_slow and self._slow.due(t) else []

    def stop(self, t: float) -> list[Observation]:
        """Note a stop, and report a stall that tripped the drive before the belt had been slow for long."""
        stalled = self._report(t) if self._standing > 1 and not self._slow.on else []
        self._move_at(t, 0.0)
        return stalled

    def start(self, t: float) -> None:
        self._move_at(t, 1.0)
        self._slow.on, self.was_well, self._watch_from_t = False, False, t + RUN_UP_S

    def _move_at(self, t: float, share: float) -> None:
        self._belt_s, self._t, self._share, self._rate = self.belt_s(t), t, share, share
        self._slow_since_t, self._well_since_t, self._standing = inf, inf, 0

    def _learn(self, mps: float, first: list[float]) -> None:
        """Learn the normal speed from the first readings. Those far under the set speed are slow, and left out."""
        if mps > (self._set_mps or 0) * NEAR_SET_SPEED:
            first.append(mps)
        if len(first) >= FIRST_READINGS:
            self._normal_mps, self._first = median(first), None

    def _report(self, t: float) -> list[Observation]:
        text = f"Belt speed is {self._mps:.2f} m/s; normal is {self._normal_mps:.2f} m/s"
        return [self._slow.say(t, text, self._mps, self._normal_mps, began_t=self._slow_since_t)]
