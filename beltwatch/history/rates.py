"""Alarm rate, floods, chatter, stale alarms and the worst offenders. The limits are modelled on ISA-18.2."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from beltwatch.inputs.logs.records import Clock, Floats, Ints, Log, Mask, sources_of
from sim.events import DAY_S

PERIOD_S = 600
TARGET_PER_PERIOD = 1
FLOOD_ABOVE = 10
FLOOD_TARGET = 0.01  # the share of periods
STALE_TARGET = 5  # at any one time
CHATTER_COUNT = 3
CHATTER_WINDOW_S = 60
STALE_AFTER_S = DAY_S
MAX_STRETCHES = 400


@dataclass(frozen=True, slots=True)
class Offender:
    code: str
    text: str
    alarms: int
    chattering: int  # activations that came three or more to a minute
    stale: int  # activations that stood for over a day


@dataclass(frozen=True, slots=True)
class Rates:
    """Every rate is for one machine in ten minutes. The lists cover the log in equal stretches."""

    mean: float
    peak: int
    flood_periods: int
    flood_share: float
    stretch_s: int
    starts_t: Floats
    means: Floats
    peaks: Ints


@dataclass(frozen=True, slots=True)
class Flood:
    """Flood periods that follow one another on one machine."""

    first: int  # rows of the log
    last: int
    alarms: int
    commonest: str


def floods_of(log: Log) -> list[Flood]:
    """The largest first. A log of dates only has none."""
    if log.clock is Clock.DATES:
        return []
    period = _periods(log)
    key = log.machine.index * (period[-1] - period[0] + 2) + period - period[0]
    keys, counts = np.unique(key, return_counts=True)
    rows = np.flatnonzero(np.isin(key, keys[counts > FLOOD_ABOVE]))
    rows = rows[np.argsort(key[rows], kind="stable")]
    floods = []
    for own in np.split(rows, np.flatnonzero(np.diff(key[rows]) > 1) + 1) if len(rows) else ():
        codes, firsts, times = np.unique(log.code.index[own], return_index=True, return_counts=True)
        commonest = log.text[own[firsts[times.argmax()]]] or log.code.names[codes[times.argmax()]]
        floods.append(Flood(int(own[0]), int(own[-1]), len(own), commonest))
    return sorted(floods, key=lambda each: (-each.alarms, each.first))


def most_stale(log: Log) -> int:
    """The most alarms that were stale at one time."""
    end_t = _ends_t(log)
    stale = end_t - log.t > STALE_AFTER_S
    starts, ends = log.t[stale] + STALE_AFTER_S, np.sort(end_t[stale])
    return int((np.arange(1, len(starts) + 1) - np.searchsorted(ends, starts)).max(initial=0))


def rates_of(log: Log) -> Rates:
    period = _periods(log)
    machines, first, periods = len(log.machine.names), int(period[0]), int(period[-1] - period[0]) + 1
    keys, counts = np.unique((period - first) * machines + log.machine.index, return_counts=True)
    size = -(-periods // MAX_STRETCHES)
    stretch = keys // machines // size
    peaks = np.zeros(stretch[-1] + 1, dtype=np.intp)
    np.maximum.at(peaks, stretch, counts)
    starts = np.arange(len(peaks)) * size
    return Rates(
        mean=len(log) / (periods * machines),
        peak=int(counts.max()),
        flood_periods=int((counts > FLOOD_ABOVE).sum()),
        flood_share=float((counts > FLOOD_ABOVE).sum() / (periods * machines)),
        stretch_s=size * PERIOD_S,
        starts_t=(first + starts).astype(np.float64) * PERIOD_S,
        means=np.bincount(stretch, counts) / (np.minimum(size, periods - starts) * machines),
        peaks=peaks,
    )


def offenders_of(log: Log) -> list[Offender]:
    """Every code, the most frequent first."""
    chattering = _chattering(log) if log.clock is not Clock.DATES else np.zeros(len(log), dtype=bool)
    stale = _ends_t(log) - log.t > STALE_AFTER_S
    counts = pd.DataFrame({"alarms": 1, "chattering": chattering, "stale": stale}).groupby(log.code.index).sum()
    first_texts = log.text.take(np.unique(log.code.index, return_index=True)[1]).tolist()
    rows = zip(log.code.names, first_texts, counts.to_numpy().tolist(), strict=True)
    return sorted((Offender(code, text, *row) for code, text, row in rows), key=lambda each: (-each.alarms, each.code))


def _periods(log: Log) -> Ints:
    return ((log.t + log.zone_s) // PERIOD_S).astype(np.intp)


def _ends_t(log: Log) -> Floats:
    """An alarm that never cleared stood until the log's last one."""
    return np.where(np.isinf(log.end_t), log.t[-1], log.end_t)


def _chattering(log: Log) -> Mask:
    source = sources_of(log.code, log.machine)
    order = np.argsort(source, kind="stable")
    source, t, lag = source[order], log.t[order], CHATTER_COUNT - 1
    starts = np.flatnonzero((source[lag:] == source[:-lag]) & (t[lag:] - t[:-lag] <= CHATTER_WINDOW_S))
    chattering = np.zeros(len(log), dtype=bool)
    chattering[order[starts[:, None] + np.arange(CHATTER_COUNT)]] = True
    return chattering
