"""Runs of alarms that come again, in incident after incident."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agent.memory.likeness import MAX_SIGNS
from beltwatch.history.incidents import LogIncidents
from beltwatch.inputs.logs.records import Log

LISTED = 15
CANDIDATES = 300  # of each length
MAX_LISTINGS = 3  # of one code


@dataclass(frozen=True, slots=True)
class RecurringSequence:
    codes: tuple[str, ...]
    incidents: int
    last: int  # the latest incident that holds it


def sequences_of(log: Log, history: LogIncidents) -> list[RecurringSequence]:
    """The most telling first. One that mostly repeats the codes of a better one is left out."""
    listed: list[RecurringSequence] = []
    listings: Counter[str] = Counter()
    for _, found in sorted(_candidates(log, history), key=lambda pair: -pair[0]):
        codes = set(found.codes)
        repeats = any(2 * len(codes.intersection(each.codes)) > len(codes) for each in listed)
        if len(listed) < LISTED and not repeats and all(listings[code] < MAX_LISTINGS for code in codes):
            listed.append(found)
            listings.update(codes)
    return listed


def _candidates(log: Log, history: LogIncidents) -> Iterator[tuple[float, RecurringSequence]]:
    """Each with its worth: how often it came, times the log of how much more often that is than chance.

    Only a code's first showing in an incident counts, so chatter makes no sequence.
    """
    rows, incident = history.firsts(log)
    order = np.lexsort((log.code.index[rows], np.floor(log.t[rows]), incident))  # no order inside one second
    code, incident = log.code.index[rows[order]], np.append(incident[order], -1)
    surprise = np.log(len(code) / np.bincount(code))[code]
    starts, run, expected = np.arange(len(code)), code, surprise
    for length in range(2, MAX_SIGNS + 1):
        fits = incident[starts + length - 1] == incident[starts]
        starts, ends = starts[fits], starts[fits] + length - 1
        run, expected = pd.factorize(run[fits] * len(log.code.names) + code[ends])[0], expected[fits] + surprise[ends]
        counts = np.bincount(run)
        latest = np.zeros(len(counts), dtype=np.intp)
        np.maximum.at(latest, run, np.arange(len(run)))
        worth = (counts - 1) * (expected[latest] + np.log(counts / len(code)))
        for each in np.argsort(-worth, kind="stable")[:CANDIDATES]:
            if worth[each] > 0:
                start = starts[latest[each]]
                codes = tuple(log.code.names[n] for n in code[start : start + length])
                yield float(worth[each]), RecurringSequence(codes, int(counts[each]), int(incident[start]))
        again = counts[run] > 1
        starts, run, expected = starts[again], run[again], expected[again]
