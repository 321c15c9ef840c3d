"""Where a live agent stood after each step of its run, so that it can go back without asking a model again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf, nextafter

from agent.agent import Agent, AgentCheckpoint
from agent.memory.episodes import Review
from beltwatch.live.snapshot import AgentView
from beltwatch.store.rewinds import Fork
from sim.events import Event

REWINDABLE_S = 12 * 3600  # a longer run would take too long to replay


@dataclass(frozen=True, slots=True)
class Checkpoint:
    t: float  # every event up to here has been answered
    agent: AgentCheckpoint
    view: AgentView

    def fork(self, t: float) -> Fork:
        numbering, incident = self.agent.tracker.numbering, self.agent.tracker.open
        return Fork(t, self.t, numbering.last_observation, numbering.last_incident, incident.id if incident else 0)


class Checkpoints:
    def __init__(self, start_t: float, agent: Agent, view: AgentView) -> None:
        self._until_t = start_t + REWINDABLE_S
        self._checkpoints: list[Checkpoint] = []
        self.add(nextafter(start_t, -inf), agent, view)

    def add(self, t: float, agent: Agent, view: AgentView) -> None:
        if t > self._until_t:
            self._checkpoints = self._checkpoints[:1]
            return
        t = max([t, *(each.t for each in self._checkpoints[-1:])])
        self._checkpoints.append(Checkpoint(t, agent.checkpoint(), view))

    def before(self, t: float) -> Checkpoint:
        return next(each for each in reversed(self._checkpoints) if each.t < t)

    def retrace(
        self, agent: Agent, checkpoint: Checkpoint, heard: Sequence[Event], standing: Mapping[int, Review]
    ) -> None:
        """Take the agent back to the checkpoint, and drop the later ones."""
        self._checkpoints = [each for each in self._checkpoints if each.t <= checkpoint.t]
        agent.go_back(checkpoint.agent, heard, standing)
