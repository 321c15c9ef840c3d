"""The ammeter and the speed sensor, as a plant's records show them: noisy, filtered, rounded and deadbanded."""

from math import exp, inf
from random import Random

from sim.spec import LineSpec

REPORT_AT_LEAST_EVERY_S = 60.0


class Instrument:
    """One reading a second. `step` is its resolution, and the line's deadband is a share of `full_scale`."""

    def __init__(self, line: LineSpec, noise: float, step: float, full_scale: float, rng: Random) -> None:
        self._gauss, self._noise = rng.gauss, noise * line.noise
        self._steps_per_unit = 1 / step
        self._kept_share = exp(-1 / line.filter_s) if line.filter_s else 0.0
        self._deadband = line.deadband * full_scale
        self._filtered: float | None = None
        self._reported, self._reported_t = inf, -inf

    def read(self, true_value: float) -> float:
        value = true_value * self._gauss(1.0, self._noise)
        if self._kept_share:
            if self._filtered is not None:
                value += self._kept_share * (self._filtered - value)
            self._filtered = value
        return round(value * self._steps_per_unit) / self._steps_per_unit

    def should_report(self, t: float, reading: float) -> bool:
        """Whether this reading goes on record: it has left the deadband or come to zero, or a minute has passed."""
        if self._deadband:
            has_moved = abs(reading - self._reported) >= self._deadband or (reading == 0 and self._reported != 0)
            if not has_moved and t - self._reported_t < REPORT_AT_LEAST_EVERY_S:
                return False
            self._reported, self._reported_t = reading, t
        return True
