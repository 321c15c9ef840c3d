"""Fitting simple shapes to a stretch of readings."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, linear_regression
from typing import NamedTuple

import numpy as np

Reading = tuple[float, float]  # its time and its value

RAMPS_S = (1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50, 65, 80, 100, 130, 160, 200)
TREND_SPANS = (10, 15, 20, 30, 45, 70, 100, 150, 240)
CLEAR_TREND = 4.0  # standard errors


class Ramp(NamedTuple):
    began_t: float
    took_s: float
    rise: float


def fit_ramp(readings: Sequence[Reading]) -> Ramp:
    """Least squares for a level, a straight climb and a level again. The climb may end at the last reading."""
    times, values = np.array(readings).T
    values = values - values.mean()
    best, best_gain = Ramp(times[0], 0.0, 0.0), 0.0
    for took_s in RAMPS_S:
        shapes = np.clip((times - times[:, None]) / took_s + 1, 0, 1)  # one row for each reading at which it may end
        shapes -= shapes.mean(axis=1, keepdims=True)
        overlaps = np.maximum(shapes @ values, 0)
        rises = overlaps / np.maximum((shapes * shapes).sum(axis=1), 1e-9)
        end = int((rises * overlaps).argmax())
        # Where a missing reading leaves two ramps equally good, the shorter stays.
        if rises[end] * overlaps[end] > best_gain * (1 + 1e-9):
            best_gain = rises[end] * overlaps[end]
            best = Ramp(float(times[end] - took_s), float(took_s), float(rises[end] * np.ptp(shapes[end])))
    return best


def upward_trend(readings: Sequence[Reading]) -> float | None:
    """The rise a second over the shortest recent stretch in which it stands clear of the noise; None if none does."""
    for span in TREND_SPANS:
        times, values = zip(*readings[-span:], strict=True)
        if len(times) < TREND_SPANS[0]:
            break
        slope, intercept = linear_regression(times, values)
        scatter = sum((value - intercept - slope * t) ** 2 for t, value in readings[-span:]) / (len(times) - 2)
        middle_t = fmean(times)
        if slope > CLEAR_TREND * sqrt(scatter / sum((t - middle_t) ** 2 for t in times)) + 1e-9:
            return slope
    return None
