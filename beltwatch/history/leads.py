"""Which alarms lead to which. Order in time is all that a log can show; it is no proof of cause.

Counting what follows what would credit every busy code, and would link A to C wherever A leads to B and B to C. So each
alarm is shared out between chance and the codes that came just before it, in proportion to how well each explains it
over the whole log. This is a Hawkes process, fitted by expectation maximisation.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from beltwatch.inputs.cells import Floats, Ints
from beltwatch.inputs.logs.records import Log

WINDOW_S = 300
MAX_ALARMS = 200_000  # the latest
MAX_BETWEEN = 40  # in a flood, alarms further apart than this many are not paired
ROUNDS = 30
LISTED = 50
DELAY_EDGES_S = np.array([1, 2, 4, 8, 16, 32, 64, 128, 256, WINDOW_S + 1])


@dataclass(frozen=True, slots=True)
class Lead:
    """One code that makes another likelier."""

    earlier: str
    later: str
    followed: int  # how many of `later` came within the window after an `earlier`, on the same machine
    reversed: int  # and the other way round
    explained: float  # how many of `later` are put down to `earlier`, less the other way round


def leads_of(log: Log) -> list[Lead]:
    """The codes that lead to others in a log of timed alarms, the strongest link first."""
    rows = np.arange(len(log))[-MAX_ALARMS:]
    rows = rows[np.argsort(log.machine.index[rows], kind="stable")]
    t, code, names = np.floor(log.t[rows]), log.code.index[rows], log.code.names
    before, after = _pairs(t, log.machine.index[rows], code)
    if not len(before):
        return []
    kinds, kind = np.unique(code[before] * len(names) + code[after], return_inverse=True)
    earlier, later = np.divmod(kinds, len(names))
    watched_s = (np.ptp(t) + WINDOW_S) * len(log.machine.names)
    explained = _shared_out(code, earlier, kind, after, t[after] - t[before], watched_s)
    followed, opposite = np.bincount(kind), pd.Index(kinds).get_indexer(pd.Index(later * len(names) + earlier))
    net = explained - np.where(opposite < 0, 0, explained[opposite])
    against = np.where(opposite < 0, 0, followed[opposite])
    return [
        Lead(names[earlier[pair]], names[later[pair]], int(followed[pair]), int(against[pair]), float(net[pair]))
        for pair in np.argsort(-net, kind="stable")[:LISTED]
        if net[pair] > 0
    ]


def _pairs(t: Floats, machine: Ints, code: Ints) -> tuple[Ints, Ints]:
    """Each alarm, with the latest showing of each code in the window before it, its own code included."""
    repeat = pd.Series(np.arange(len(t))).groupby([machine, code]).shift(-1, fill_value=len(t) - 1).to_numpy()
    first, before, after = np.arange(len(t)), [], []
    for lag in range(1, MAX_BETWEEN + 1):
        first = first[first + lag <= repeat[first]]
        first = first[(machine[first + lag] == machine[first]) & (t[first + lag] - t[first] <= WINDOW_S)]
        # Order inside one second means nothing: it is the order in which a controller scans its inputs.
        before.append(first[t[first + lag] > t[first]])
        after.append(before[-1] + lag)
    return np.concatenate(before), np.concatenate(after)


def _shared_out(code: Ints, earlier: Ints, kind: Ints, after: Ints, delay_s: Floats, watched_s: float) -> Floats:
    """For each kind of pair, how many of its later alarms its earlier code explains."""
    counts, widths_s = np.bincount(code), np.diff(DELAY_EDGES_S)
    delay = np.searchsorted(DELAY_EDGES_S, delay_s, side="right") - 1
    chance, explained, timing = counts / watched_s / 2, counts[earlier] / 10, np.full(len(widths_s), 1 / WINDOW_S)
    for _ in range(ROUNDS):
        pull = (explained / counts[earlier])[kind] * timing[delay]
        total = chance[code] + np.bincount(after, pull, len(code))
        share = pull / total[after]
        explained = np.bincount(kind, share).astype(np.float64)
        chance = np.bincount(code, chance[code] / total) / watched_s + 1e-30
        timing = np.bincount(delay, share, len(widths_s)) / (share.sum() + 1e-30) / widths_s
    return explained
