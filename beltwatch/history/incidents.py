"""A log's incidents, as the agent groups and recalls them. Each machine has a memory of its own, as each line has."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from agent.incidents.tracker import Incidents
from agent.memory.episodes import Episode
from agent.memory.index import EpisodeIndex
from agent.memory.items import POLICIES, ItemKind
from agent.memory.likeness import Pattern, pattern_of
from agent.observations import Kind, Observation
from beltwatch.inputs.logs.records import Floats, Ints, Log
from beltwatch.jobs import Progress

REMEMBERED = POLICIES[ItemKind.EPISODE].cap
REPORT_EVERY = 5_000  # incidents


@dataclass(frozen=True, slots=True)
class LogIncidents:
    """Incidents in order of their start, one entry each in every array but `rows`. They are numbered from 0."""

    rows: Ints  # the log's rows, incident by incident
    bounds: Ints  # where each incident begins in `rows`, and where the last ends
    seen_before: Ints
    most_like: Ints  # -1 where no earlier incident is alike
    likeness: Floats

    def __len__(self) -> int:
        return len(self.seen_before)

    @property
    def first_rows(self) -> Ints:
        return self.rows[self.bounds[:-1]]

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    def rows_of(self, incident: int) -> Ints:
        return self.rows[self.bounds[incident] : self.bounds[incident + 1]]

    def firsts(self, log: Log) -> tuple[Ints, Ints]:
        """The row where each code first shows in each incident, and that incident."""
        incident = np.repeat(np.arange(len(self)), self.sizes)
        new = ~pd.Index(incident * len(log.code.names) + log.code.index[self.rows]).duplicated()
        return self.rows[new], incident[new]

    def codes(self, log: Log) -> list[list[str]]:
        """Each incident's codes, in the order that they first came."""
        rows, incident = self.firsts(log)
        names = [log.code.names[each] for each in log.code.index[rows].tolist()]
        bounds = np.searchsorted(incident, np.arange(len(self) + 1)).tolist()
        return [names[bounds[n] : bounds[n + 1]] for n in range(len(self))]


def history_of(log: Log, gap_s: float, progress: Progress) -> LogIncidents:
    by_machine = np.argsort(log.machine.index, kind="stable")
    starts, seen, like, likeness, done = [], [], [], [], 0
    for rows in np.split(by_machine, np.flatnonzero(np.diff(log.machine.index[by_machine])) + 1):
        memory, kept = EpisodeIndex(), deque[int]()
        for episode in _episodes(log, rows, gap_s):
            recurrence, alike = memory.recall(episode.pattern, wanted=1)
            starts.append(done + episode.incident)
            seen.append(recurrence.count)
            like.append(done + alike[0].episode.incident if alike else -1)
            likeness.append(alike[0].likeness if alike else 0.0)
            memory.put(episode)
            kept.append(episode.incident)
            if len(kept) > REMEMBERED:
                memory.remove(kept.popleft())
            if len(starts) % REPORT_EVERY == 1:
                progress("Recalling incidents", starts[-1] / len(log))
        done += len(rows)
    # So far incidents stand machine by machine, each known by where it starts in `by_machine`.
    order = np.argsort(by_machine[starts])
    number, sizes, most_like = np.argsort(order), np.diff([*starts, len(log)]), np.array(like)
    return LogIncidents(
        rows=by_machine[np.argsort(np.repeat(number, sizes), kind="stable")],
        bounds=np.concatenate([[0], np.cumsum(sizes[order])]),
        seen_before=np.array(seen)[order],
        most_like=np.where(most_like < 0, -1, number[np.searchsorted(starts, most_like)])[order],
        likeness=np.array(likeness)[order],
    )


def _episodes(log: Log, rows: Ints, gap_s: float) -> Iterator[Episode]:
    """One machine's episodes, each numbered by where it starts in `rows`."""
    incidents, names = Incidents(gap_s), log.code.names
    firsts: dict[str, float] = {}
    start = 0
    for place, (t, code) in enumerate(zip(log.t[rows].tolist(), log.code.index[rows].tolist(), strict=True)):
        if t >= incidents.closes_t and (closed := incidents.close()):
            yield Episode(start, closed.start_t, closed.end_t, _pattern(firsts))
            firsts, start = {}, place
        incidents.join(t)
        firsts.setdefault(names[code], t)
    if closed := incidents.close():
        yield Episode(start, closed.start_t, closed.end_t, _pattern(firsts))


def _pattern(firsts: Mapping[str, float]) -> Pattern:
    return _lone(*firsts) if len(firsts) == 1 else _pattern_of(firsts.items())


@lru_cache(maxsize=4096)
def _lone(code: str) -> Pattern:
    """Most incidents are one code, whose pattern does not depend on when it came."""
    return _pattern_of([(code, 0.0)])


def _pattern_of(firsts: Iterable[tuple[str, float]]) -> Pattern:
    return pattern_of([Observation(t, Kind.ALARM, code, "", "") for code, t in firsts])
