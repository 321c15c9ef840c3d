"""Diagnosing one conveyor's incidents in time order, with an agent that learns from the causes that people named."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from agent import codec
from agent.agent import Agent
from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.memory.episodes import Episode
from agent.memory.settings import MemorySettings
from agent.observations import Observation
from agent.verdicts import UNKNOWN, Verdict
from beltwatch.history.record import Diagnosis, IncidentRecord
from beltwatch.plugins import site_tokens
from beltwatch.store.plants import IncidentRow

MOST_LIKES = 3
REPORT_EVERY = 200  # incidents


@dataclass(frozen=True, slots=True)
class _Detail:
    """The bulky part of a stored incident, which lists leave unread."""

    observations: tuple[Observation, ...]
    episode: Episode | None = None


_DETAIL = TypeAdapter(_Detail)


class Diagnosed(NamedTuple):
    """An incident, and the episode by which the agent remembers it. The episode holds no named cause."""

    record: IncidentRecord
    episode: Episode | None

    @classmethod
    def from_row(cls, summary: dict[str, Any], detail: bytes) -> "Diagnosed":
        read = _DETAIL.validate_json(zlib.decompress(detail))
        return cls(replace(codec.load(IncidentRecord, summary), observations=read.observations), read.episode)

    def as_row(self) -> IncidentRow:
        record = self.record
        detail = zlib.compress(_DETAIL.dump_json(_Detail(record.observations, self.episode)), 3)
        return IncidentRow(record.conveyor, record.number, codec.dump(replace(record, observations=())), detail)


def diagnose_all(
    catalogue: Catalogue,
    incidents: Sequence[IncidentRecord],
    stored: Sequence[Diagnosed],
    progress: Callable[[float], None] = lambda share: None,
    most_again: int | None = None,
) -> list[Diagnosed]:
    """Number and diagnose a conveyor's incidents. Those before the first that differs from `stored` stay as they are.

    With `most_again`, of the later ones that do not differ themselves, only the newest so many are diagnosed again.
    """
    agent, diagnosed = _new_agent(catalogue), list[Diagnosed]()
    first_again = len(incidents) - (most_again or len(incidents))
    has_changed = False
    for place, incident in enumerate(incidents):
        if place % REPORT_EVERY == 0:
            progress(place / len(incidents))
        old = stored[place] if place < len(stored) else None
        if old and old.record != replace(incident, number=place + 1, diagnosis=old.record.diagnosis):
            old = None
        has_changed |= old is None
        if old is None or (has_changed and place >= first_again):
            diagnosed.append(_diagnose(agent, replace(incident, number=place + 1)))
        else:
            diagnosed.append(old)
        _remember(agent, diagnosed[-1])
    return diagnosed


def changed_rows(stored: Sequence[Diagnosed], diagnosed: Sequence[Diagnosed]) -> tuple[int, list[IncidentRow]]:
    """How many incidents a conveyor has now, and the rows of those that differ from the `stored` ones."""
    changed = [new for place, new in enumerate(diagnosed) if place >= len(stored) or stored[place] != new]
    return len(diagnosed), [new.as_row() for new in changed]


def without_noise(catalogue: Catalogue, incidents: Sequence[IncidentRecord]) -> list[IncidentRecord]:
    """Leave out the passing signs in the signals that raised no alarm, and for which the agent would give no advice."""
    agent = _new_agent(catalogue)

    def is_trouble(incident: IncidentRecord) -> bool:
        if incident.alarms or any(seen.source == "estop" for seen in incident.observations):
            return True
        stage = agent.diagnose(incident.observations, 1).verdict.opinion.stage
        agent.discard()
        return stage.calls_for_advice

    return list(filter(is_trouble, incidents))


def ask_model(catalogue: Catalogue, model: ModelClient, stored: Sequence[Diagnosed], number: int) -> Verdict:
    """A model's verdict on one of a conveyor's incidents, given what is remembered of those before it."""
    agent = _new_agent(catalogue, model)
    for earlier in stored[: number - 1]:
        _remember(agent, earlier)
    return agent.diagnose(stored[number - 1].record.observations, number).verdict


def _new_agent(catalogue: Catalogue, model: ModelClient | None = None) -> Agent:
    settings = MemorySettings(budget_tokens=MemorySettings().budget_tokens + site_tokens(catalogue))
    return Agent(catalogue, settings, model=model)


def _diagnose(agent: Agent, incident: IncidentRecord) -> Diagnosed:
    """Diagnose the next incident. A cause is only suspected, unless it calls for advice or a person taught it."""
    turn = agent.diagnose(incident.observations, incident.number)
    opinion, cause = turn.verdict.opinion, turn.verdict.opinion.cause or UNKNOWN
    cited = [episode for episode in turn.context.episodes if episode.incident in opinion.episodes]
    episode = agent.close(incident.end_t)[0].episode
    alike = agent.memory.episodes.recall(episode.pattern, wanted=MOST_LIKES + 1)[1] if episode else []
    likes = [found.episode.incident for found in alike if found.episode.incident < incident.number]
    diagnosis = Diagnosis(
        text=opinion.text,
        seen_before=turn.verdict.seen_before,
        likes=tuple(likes[:MOST_LIKES]),
        cites=tuple(episode.incident for episode in cited),
    )
    if cause != UNKNOWN:
        if opinion.stage.calls_for_advice or any(cause in episode.causes for episode in cited):
            diagnosis = replace(diagnosis, cause=cause, confidence=round(opinion.confidence, 4))
        else:
            diagnosis = replace(diagnosis, suspected=cause)
    return Diagnosed(replace(incident, diagnosis=diagnosis), episode)


def _remember(agent: Agent, diagnosed: Diagnosed) -> None:
    record, episode = diagnosed
    if episode is None:
        return
    if record.verified:
        episode = replace(episode, named=record.cause, named_steps=record.verified.steps)
    agent.memory.advance(episode.end_t)
    if agent.memory.episodes.get(episode.incident) != episode:
        agent.memory.keep(episode)
