"""One conveyor's agent, going through its incidents in time order and learning from the causes that people named."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace

from agent.agent import Agent, Turn
from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.memory.settings import MemorySettings
from agent.observations import Observation
from agent.verdicts import UNKNOWN
from beltwatch.history.finding import Sighting
from beltwatch.history.records import IncidentDetail, IncidentDiagnosis, IncidentFacts, PlantIncident
from beltwatch.plugins import site_tokens
from beltwatch.store.plants import CauseRow


def naming(causes: Sequence[CauseRow], facts: IncidentFacts) -> list[CauseRow]:
    """Those that were named for a moment in this incident, the latest word last. `causes` are in time order."""
    first = bisect_left(causes, facts.start_t, key=lambda each: each.t)
    last = bisect_right(causes, facts.end_t, key=lambda each: each.t)
    return sorted(causes[first:last], key=lambda each: each.at)


class ConveyorAgent:
    """It uses the built-in reasoner, unless it is given a `model`."""

    def __init__(
        self, catalogue: Catalogue, asset: str, causes: Sequence[CauseRow], model: ModelClient | None = None
    ) -> None:
        self.count = 0  # of its incidents so far
        settings = MemorySettings(budget_tokens=MemorySettings().budget_tokens + site_tokens(catalogue))
        self._agent, self._asset, self._causes = Agent(catalogue, settings, model=model), asset, causes

    def recall(self, incident: PlantIncident, detail: IncidentDetail) -> None:
        """Take in one that was judged before."""
        self.count = incident.number
        self._remember(incident.facts, detail)

    def judge(self, sighting: Sighting) -> tuple[PlantIncident, IncidentDetail]:
        turn, facts, agent = self.ask(sighting.observations), sighting.facts, self._agent
        opinion, cause = turn.verdict.opinion, turn.verdict.opinion.cause or UNKNOWN
        cites = tuple(each.incident for each in turn.context.episodes if each.incident in opinion.episodes)
        is_taught = any(cause in each.causes for each in turn.context.episodes if each.incident in cites)
        episode = agent.close(facts.end_t)[0].episode
        recalled = agent.memory.episodes.recall(episode.pattern, wanted=4)[1] if episode else []
        likes = tuple(each.episode.incident for each in recalled if each.episode.incident <= self.count)[:3]
        is_named = opinion.stage.calls_for_advice or is_taught
        suspected = None if is_named or cause == UNKNOWN else cause
        confidence = round(opinion.confidence, 4) if is_named and cause != UNKNOWN else 0.0
        seen = turn.verdict.seen_before
        diagnosis = IncidentDiagnosis(
            cause if is_named else UNKNOWN, suspected, confidence, opinion.text, seen, likes, cites
        )
        self.count += 1
        detail = IncidentDetail(sighting.observations, episode)
        named = self._remember(facts, detail) if naming(self._causes, facts) else None
        who = (named.cause, named.by) if named else (None, "")
        return PlantIncident(self._asset, self.count, facts, diagnosis, *who), detail

    def is_noise(self, sighting: Sighting) -> bool:
        """A passing sign in the signals, with no alarm, for which the agent would give no advice."""
        if sighting.facts.alarms or naming(self._causes, sighting.facts):
            return False
        is_trouble = self.ask(sighting.observations).verdict.opinion.stage.calls_for_advice
        self._agent.discard()
        return not is_trouble and not any(each.source == "estop" for each in sighting.observations)

    def ask(self, observations: Sequence[Observation]) -> Turn:
        """About the next incident, as a whole."""
        return self._agent.diagnose(observations, self.count + 1)

    def _remember(self, facts: IncidentFacts, detail: IncidentDetail) -> CauseRow | None:
        named, episode = next(reversed(naming(self._causes, facts)), None), detail.episode
        if episode:
            self._agent.memory.advance(episode.end_t)
            self._agent.memory.keep(
                replace(episode, named=named.cause, named_steps=tuple(named.steps)) if named else episode
            )
        return named
