"""Fitting simple shapes to a stretch of readings."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean, linear_regression
from typing import NamedTuple

import numpy as np

Reading = tuple[float, float]  # its time and its value

RAMPS_S = (1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 25, 32, 40, 50, 65, 80, 100, 130, 160, 200)
TREND_SPANS = (10, 15, 20, 30, 45, 70, 100, 150, 240)
CLEAR_TRENDS = (12.0, 4.0)  # standard errors: a slope known well if there is one, else one that is merely there
LONGER_BY = 8.0  # variances of the noise: how much better a ramp must fit than a step


class Ramp(NamedTuple):
    began_t: float
    took_s: float
    rise: float


def fit_ramp(readings: Sequence[Reading]) -> Ramp:
    """Fit a level, a straight climb and a level again, by least squares. The climb may end at the last reading."""
    times, values = np.array(readings).T
    values = values - values.mean()
    fits = []
    for took_s in RAMPS_S:
        shapes = np.clip((times - times[:, None]) / took_s + 1, 0, 1)  # one row for each reading at which it may end
        shapes -= shapes.mean(axis=1, keepdims=True)
        overlaps = np.maximum(shapes @ values, 0) * (times - took_s >= times[0] - 1)  # it began while we watched
        rises = overlaps / np.maximum((shapes * shapes).sum(axis=1), 1e-9)
        end = int((rises * overlaps).argmax())
        ramp = Ramp(float(times[end] - took_s), float(took_s), float(rises[end] * np.ptp(shapes[end])))
        fits.append((float(values @ values - rises[end] * overlaps[end]), ramp))
    (step_error, step), (least_error, best) = fits[0], min(fits)
    return step if step_error <= least_error * (1 + LONGER_BY / len(times)) + 1e-9 else best


def upward_trend(readings: Sequence[Reading]) -> float | None:
    """The rise a second over the shortest recent stretch in which it stands clear of the noise; None if none does."""
    trends = [_trend(readings[-span:]) for span in TREND_SPANS] if len(readings) >= TREND_SPANS[0] else []
    return next((slope for clear in CLEAR_TRENDS for slope, error in trends if slope > clear * error + 1e-9), None)


def _trend(readings: Sequence[Reading]) -> tuple[float, float]:
    """The slope and its standard error."""
    times, values = zip(*readings, strict=True)
    slope, intercept = linear_regression(times, values)
    scatter = sum((value - intercept - slope * t) ** 2 for t, value in readings) / (len(times) - 2)
    middle_t = fmean(times)
    return slope, sqrt(scatter / sum((t - middle_t) ** 2 for t in times))


def steepest(values: Sequence[float]) -> float:
    """The largest rise from one pair of readings to the pair after the next reading."""
    pairs = np.convolve(values, (0.5, 0.5), "valid")
    return float((pairs[3:] - pairs[:-3]).max()) if len(pairs) > 3 else 0.0


def slope_of_changes(xs: Sequence[float], ys: Sequence[float], lag: int) -> tuple[float, float] | None:
    """How y changes with x from one moment to another, whatever its own trend, with the standard error of that."""
    if len(xs) < lag + 8:
        return None
    dx, dy = (np.array(series[lag:]) - np.array(series[:-lag]) for series in (xs, ys))
    dx, dy = dx - dx.mean(), dy - dy.mean()
    if (moved := float(dx @ dx)) < 1:
        return None
    slope = float(dx @ dy) / moved
    return slope, sqrt(lag * float(np.mean((dy - slope * dx) ** 2)) / moved)
