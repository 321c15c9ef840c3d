"""A log's incidents as records, each with the earlier ones that raised the same codes."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from agent.memory.episodes import Episode
from agent.memory.index import EpisodeIndex
from agent.memory.items import POLICIES, ItemKind
from agent.memory.likeness import Pattern, pattern_of
from agent.observations import Kind, Observation
from beltwatch.history.record import Diagnosis, IncidentRecord
from beltwatch.inputs.journals import PlantAlarm

REMEMBERED = POLICIES[ItemKind.EPISODE].cap  # incidents of one conveyor
_NO_DETAIL: dict[str, float] = {}  # shared, since a log may give a million observations


def recalled(conveyor: str, alarms: Sequence[PlantAlarm], starts_t: Sequence[float]) -> Iterator[IncidentRecord]:
    """The incidents that begin at these times, each with the alarms until the next.

    Their observations are the first showing of each code, as the log writes it. They have no cause and no downtime.
    """
    memory, times = EpisodeIndex(), [alarm.t for alarm in alarms]
    bounds = pairwise([*(bisect_left(times, t) for t in starts_t), len(alarms)])
    for number, (start_t, (first, end)) in enumerate(zip(starts_t, bounds, strict=True), 1):
        firsts: dict[str, Observation] = {}
        for alarm in alarms[first:end]:
            if alarm.code not in firsts:
                firsts[alarm.code] = Observation(
                    alarm.t, Kind.ALARM, alarm.code, "", alarm.text, None, None, _NO_DETAIL
                )
        end_t, observations = times[end - 1] if firsts else start_t, tuple(firsts.values())
        pattern = _lone_pattern(*firsts) if len(firsts) == 1 else pattern_of(observations)
        recurrence, alike = memory.recall(pattern, wanted=1)
        memory.put(Episode(number, start_t, end_t, pattern))
        memory.remove(number - REMEMBERED)
        diagnosis = Diagnosis(seen_before=recurrence.count, likes=(alike[0].episode.incident,) if alike else ())
        yield IncidentRecord(
            conveyor, number, start_t, end_t, alarms=end - first, observations=observations, diagnosis=diagnosis
        )


@lru_cache(maxsize=4096)
def _lone_pattern(code: str) -> Pattern:
    """Most incidents have one code, and then their pattern does not depend on when it came."""
    return pattern_of([Observation(0.0, Kind.ALARM, code, "", "")])
