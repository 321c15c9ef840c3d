"""For whoever drives a line: taking up its stored memory, and keeping in step with people's changes to it."""

from math import inf

from agent.agent import Agent
from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.episodes import Episode
from agent.incidents import Incidents
from agent.likeness import pattern_of
from agent.memory.bank import Memory
from agent.memory.settings import MemorySettings
from beltwatch.review.memory import RESET, open_memory
from beltwatch.store import Store


def last_reset_t(store: Store, line: str) -> float:
    return max((entry.t for entry in store.audit.entries(line) if entry.action == RESET), default=-inf)


class MemorySync:
    def __init__(self, store: Store, catalogue: Catalogue, line: str) -> None:
        self._store, self._catalogue, self._line = store, catalogue, line
        self.known = store.lines.get(line)

    def resume(
        self, settings: MemorySettings, client: ModelClient | None, *, compare: bool = False, latching: bool = True
    ) -> Agent:
        """Ids carry on from the last run, so none ever means two things on a line."""
        memory = open_memory(self._store, self._catalogue, self._line)
        if self.known.open_incident:
            self._recover(memory, self.known.open_incident)
        incidents = Incidents(last_observation=self.known.last_observation, last_incident=self.known.last_incident)
        return Agent(self._catalogue, settings, memory, client, incidents=incidents, compare=compare, latching=latching)

    def keep_up(self, agent: Agent) -> None:
        """Take in decisions, corrections and resets, whichever process made them."""
        record = self._store.lines.get(self._line)
        if record.resets != self.known.resets:
            agent.memory.reset()
        if record.revision != self.known.revision:
            agent.memory.reload()
            agent.memory.match_reviews(self._store.advisories.reviews(self._line))
            agent.use_learned_normal()
        self.known = record

    def _recover(self, memory: Memory, incident: int) -> None:
        """The last process died with this incident open. Its stored verdicts hold enough to make its episode."""
        store, since_t = self._store, last_reset_t(self._store, self._line)
        records = [each for each in store.history.verdicts(self._line, incident=incident) if each.verdict.t > since_t]
        with store.database.write():
            pattern = pattern_of(each for record in records for each in record.observations)
            if pattern and memory.episodes.get(incident) is None:
                first, last = records[0].observations[0], records[-1].verdict
                review = store.advisories.reviews(self._line).get(incident)
                memory.keep(
                    Episode(incident, first.t, last.t, pattern, last.opinion.cause, last.opinion.place, (), review)
                )
                memory.cache.save()
            store.lines.set_open_incident(self._line, 0)
