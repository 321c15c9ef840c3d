"""Where a live agent stood after each step of its run, so that it can go back without asking a model again."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from math import inf, nextafter

from agent.agent import Agent
from agent.incidents.tracker import Incidents
from agent.memory.bank import Bookmark
from agent.memory.episodes import NORMAL_AMPS, Review
from agent.memory.items import ItemKind
from beltwatch.live.snapshot import AgentView
from beltwatch.store.rewinds import Fork
from sim.events import Alarm, Event

REWINDABLE_S = 12 * 3600  # a longer run would take too long to replay


@dataclass(frozen=True, slots=True)
class Checkpoint:
    t: float  # every event up to here has been answered
    memory: Bookmark
    incidents: Incidents
    view: AgentView

    def fork(self, t: float) -> Fork:
        incidents = self.incidents
        open_incident = incidents.open.id if incidents.open else 0
        return Fork(t, self.t, incidents.last_observation, incidents.last_incident, open_incident)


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
        self._checkpoints.append(Checkpoint(t, agent.memory.bookmark(), deepcopy(agent.incidents), view))

    def before(self, t: float) -> Checkpoint:
        return next(each for each in reversed(self._checkpoints) if each.t < t)

    def retrace(
        self, agent: Agent, checkpoint: Checkpoint, heard: Sequence[Event], standing: Mapping[int, Review]
    ) -> Agent:
        """The agent as it was, with no model. Its perception is rebuilt by showing it the `heard` events again."""
        self._checkpoints = [each for each in self._checkpoints if each.t <= checkpoint.t]
        memory = agent.memory
        memory.go_back(checkpoint.memory, standing)
        earlier = Agent(
            agent.catalogue,
            agent.settings,
            memory,
            incidents=deepcopy(checkpoint.incidents),
            reasoner=agent.reasoner,
            instructions=agent.instructions,
            compare=True,
        )
        earlier.see(heard[:1])  # the nameplate
        normal = memory.cache.get(ItemKind.FACT, NORMAL_AMPS)
        learned_t = normal.t if normal and heard and normal.t > heard[0].t else None
        if learned_t is not None:
            earlier.perception.normal_amps = None
        for event in heard[1:]:
            if learned_t is not None and event.t >= learned_t:
                earlier.use_learned_normal()
                learned_t = None
            earlier.perception.see(event)
            if isinstance(event, Alarm):
                earlier.incidents.track(event)
        return earlier
