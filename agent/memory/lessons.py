"""What verified episodes have to say about the incident in hand, and how much each still counts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from statistics import median

from agent.catalogue import Catalogue, Cause
from agent.memory.episodes import Episode, Fact
from agent.memory.shapes import IncidentShape, resemblance
from sim.events import DAY_S, Finding, Place

OVERTAKEN = 0.4  # the share of its weight that a lesson loses to each later one like it
BELIED = 0.15  # what is left of a lesson that its own checks contradict
FRESH_S = 30 * DAY_S
HALF_LIFE_S = 90 * DAY_S  # once it is no longer fresh
OWN_CAUSE_FADES_TO = 0.6  # and no further: a cause that no catalogue has can be recognised only by its lessons
THE_SAME = 0.55  # a resemblance that two showings of one fault usually reach
LEAST_WEIGHT = 0.08
MOST_COMPARED = 30
CITED_FROM, MOST_CITED = 0.25, 3
SHOWINGS = 5  # of one cause, which tell how much it varies
OF_THE_USUAL = 0.9
COUNTED = 30  # the latest verified incidents, which tell how common each cause is on this line
COUNT_FADES = 0.96  # with each later one


@dataclass(frozen=True, slots=True)
class Lesson:
    episode: Episode
    resemblance: float  # to the open incident, and less for an episode that is old or doubtful
    weight: float  # that, less what closer and later lessons have taken over


def lessons_for(catalogue: Catalogue, shape: IncidentShape, t: float, episodes: Iterable[Episode]) -> list[Lesson]:
    """The weightiest first. Only what people have verified is a lesson."""
    newest_first = sorted((each for each in episodes if each.outcomes), key=lambda each: -each.incident)
    likes = [(each, _likeness(catalogue, shape, each) * _trust(catalogue, each, t)) for each in newest_first]
    likes = [(each, alike) for each, alike in likes if alike >= THE_SAME * LEAST_WEIGHT][:MOST_COMPARED]
    if not likes:
        return []
    nearest, closest = max(likes, key=lambda like: like[1])
    the_same, lessons = _how_alike([each.shape for each, _ in likes if each.causes == nearest.causes]), []
    for place, (episode, alike) in enumerate(likes):
        # A later lesson takes over as far as it is as close. One that is only a little alike is about something else.
        left = prod(1 - OVERTAKEN * min(1.0, later / alike) ** 2 for _, later in likes[:place])
        strength = min(1.0, alike / the_same) ** 2
        if (weight := strength * alike / closest * left) >= LEAST_WEIGHT:
            lessons.append(Lesson(episode, strength, weight))
    return sorted(lessons, key=lambda lesson: -lesson.weight)


def worth_citing(lessons: Sequence[Lesson], cause: str | None, *, swayed: bool) -> list[Episode]:
    """The weightiest that agree with a verdict, and the weightiest correction that does not."""
    agreeing = [e.episode for e in lessons if cause in e.episode.causes and (swayed or e.weight >= CITED_FROM)]
    others = [e.episode for e in lessons if e.episode.corrected_to not in (None, cause) and e.weight >= CITED_FROM]
    return agreeing[:MOST_CITED] + others[:1]


def _likeness(catalogue: Catalogue, shape: IncidentShape, episode: Episode) -> float:
    is_own = len(_in_the_catalogue(catalogue, episode)) < len(episode.causes)
    return resemblance(shape, episode.shape, by_any_alarm=is_own)


def _in_the_catalogue(catalogue: Catalogue, episode: Episode) -> list[Cause]:
    """Its causes, less those that a reviewer has named on this line."""
    return [catalogue.causes[c] for c in episode.causes if c in catalogue.causes and not catalogue.is_taught(c)]


def _how_alike(showings: Sequence[IncidentShape]) -> float:
    """How close an incident must come to be one more of these. A habit that hardly varies asks for more."""
    among = [resemblance(later, earlier) for later, earlier in pairwise(showings[:SHOWINGS])]
    return max(THE_SAME, OF_THE_USUAL * median(among)) if len(among) > 1 else THE_SAME


def _trust(catalogue: Catalogue, episode: Episode, t: float) -> float:
    """It falls with age, and where the incident's own checks found another cause than the one that people named."""
    found = {finding for _, finding in episode.shape.checks if finding != Finding.NORMAL}
    known = _in_the_catalogue(catalogue, episode)
    is_belied = bool(found and known) and not any(found.intersection(cause.findings) for cause in known)
    fresh: float = 0.5 ** (max(0.0, t - episode.end_t - FRESH_S) / HALF_LIFE_S)
    if len(known) < len(episode.causes):
        fresh = max(fresh, OWN_CAUSE_FADES_TO)
    return fresh * (BELIED if is_belied else 1.0)


def faded_counts(episodes: Iterable[Episode], facts: Iterable[Fact]) -> dict[tuple[str, Place | None], float]:
    """How often people have verified each cause at each place lately. No incident is counted twice."""
    verified = {(each, fact.cause, fact.place) for fact in facts if fact.cause for each in fact.incidents}
    verified |= {(each.incident, found.cause, found.place) for each in episodes for found in each.outcomes}
    ages = {each: age for age, each in enumerate(sorted({each for each, _, _ in verified}, reverse=True)[:COUNTED])}
    counts: dict[tuple[str, Place | None], float] = defaultdict(float)
    for incident, cause, place in sorted(verified, key=lambda each: each[0]):
        if incident in ages:
            counts[cause, place] += COUNT_FADES ** ages[incident]
    return counts
