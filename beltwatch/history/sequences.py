"""Runs of alarms that come again, in incident after incident."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agent.memory.likeness import MAX_SIGNS
from beltwatch.history.record import IncidentRecord

LISTED = 15
CANDIDATES = 300  # of each length
MAX_LISTINGS = 3  # of one code


@dataclass(frozen=True, slots=True)
class RecurringSequence:
    """Codes that came in this order in several incidents."""

    codes: tuple[str, ...]
    incidents: int
    last_t: float  # the start of the latest incident that holds it


def sequences_of(incidents: Sequence[IncidentRecord], codes: list[str]) -> list[RecurringSequence]:
    """The sequences that beat chance by most. One that mostly repeats the codes of a better one is left out.

    Each incident's observations must be the first showings of its codes, so that chatter makes no sequence.
    """
    listed: list[RecurringSequence] = []
    listings: Counter[str] = Counter()
    for _, found in sorted(_candidates(incidents, codes), key=lambda pair: -pair[0]):
        own = set(found.codes)
        repeats = any(2 * len(own.intersection(better.codes)) > len(own) for better in listed)
        if len(listed) < LISTED and not repeats and all(listings[code] < MAX_LISTINGS for code in own):
            listed.append(found)
            listings.update(own)
    return listed


def _candidates(incidents: Sequence[IncidentRecord], names: list[str]) -> Iterator[tuple[float, RecurringSequence]]:
    """Each sequence with its worth: how often it came, times the log of how much more often that is than chance."""
    number_of = {name: number for number, name in enumerate(names)}
    showings = [seen for record in incidents for seen in record.observations]
    if not showings:
        return
    code, t = np.array([number_of[seen.code] for seen in showings]), np.array([seen.t for seen in showings])
    incident = np.repeat(np.arange(len(incidents)), [len(record.observations) for record in incidents])
    order = np.lexsort((code, np.floor(t), incident))  # order inside one second means nothing
    code, incident = code[order], np.append(incident[order], -1)
    surprise = np.log(len(code) / np.bincount(code)[code])
    starts, run, expected = np.arange(len(code)), code, surprise
    for length in range(2, MAX_SIGNS + 1):
        fits = incident[starts + length - 1] == incident[starts]
        starts, ends = starts[fits], starts[fits] + length - 1
        run, expected = pd.factorize(run[fits] * len(names) + code[ends])[0], expected[fits] + surprise[ends]
        counts = np.bincount(run)
        latest = np.zeros(len(counts), dtype=np.intp)
        np.maximum.at(latest, run, np.arange(len(run)))
        worth = (counts - 1) * (expected[latest] + np.log(counts / len(code)))
        for best in np.argsort(-worth, kind="stable")[:CANDIDATES]:
            if worth[best] > 0:
                start = starts[latest[best]]
                codes = tuple(names[number] for number in code[start : start + length])
                yield (
                    float(worth[best]),
                    RecurringSequence(codes, int(counts[best]), incidents[incident[start]].start_t),
                )
        again = counts[run] > 1
        starts, run, expected = starts[again], run[again], expected[again]
