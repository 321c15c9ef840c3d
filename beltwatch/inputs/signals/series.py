"""One signal's samples, kept packed a day at a time so that a month of them takes little room."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from beltwatch.inputs.cells import Floats
from sim.events import DAY_S


class Series(NamedTuple):
    """One signal's samples."""

    t: Floats  # seconds since 1970
    value: Floats  # NaN for a sample of bad quality

    def take(self, rows: np.ndarray | slice) -> "Series":
        return Series(self.t[rows], self.value[rows])

    def between(self, from_t: float, to_t: float) -> "Series":
        return self.take(slice(*np.searchsorted(self.t, [from_t, to_t])))

    def at(self, t: Floats) -> Floats:
        """Return the last value at or before each time; NaN before the first."""
        held: Floats = np.append(np.nan, self.value)[np.searchsorted(self.t, t, side="right")]
        return held

    @property
    def good(self) -> "Series":
        return self.take(~np.isnan(self.value))

    @property
    def changes(self) -> "Series":
        """The first good sample, and each that differs from the one before."""
        good = self.good
        return good.take(np.diff(good.value, prepend=np.inf) != 0)


NO_SAMPLES = Series(np.zeros(0), np.zeros(0))


def merged(parts: Iterable[Series]) -> Series:
    """Return all the samples in time order. Of samples with the same time, the first good one is kept."""
    t, value = (np.concatenate(column) for column in zip(NO_SAMPLES, *parts, strict=True))
    if np.all(np.diff(t) > 0):
        return Series(t, value)
    order = np.lexsort((np.isnan(value), t))
    return Series(t, value).take(order[np.diff(t[order], prepend=-np.inf) > 0])


def pack(day: int, series: Series) -> bytes:
    """Return the stored form: steps in milliseconds as int32, then values as float32, compressed by zlib."""
    steps = np.diff(np.round((series.t - day * DAY_S) * 1000), prepend=0)
    return zlib.compress(steps.astype("<i4").tobytes() + series.value.astype("<f4").tobytes(), 1)


def unpack(day: int, packed: bytes) -> Series:
    """Return the samples that `pack` stored."""
    data = zlib.decompress(packed)
    steps, values = np.frombuffer(data[: len(data) // 2], "<i4"), np.frombuffer(data[len(data) // 2 :], "<f4")
    return Series(day * DAY_S + np.cumsum(steps) / 1000, values.astype(np.float64).round(4))
