"""A system of conveyors: an agent for each, and the layer that routes events to them."""

from collections.abc import Iterable, Iterator

from agent.agent import Agent, Closed, Step
from agent.incidents.tracker import Rules
from sim.events import Alarm, Event

MAX_CONVEYORS = 500  # beyond this, the agent that has gone longest without an event is retired


class System:
    """Gives each event to its conveyor's agent, and passes on the steps of them all.

    The agents share the memory and the numbering of the `first`, so an incident's number means one thing throughout.
    An event that names no conveyor is about the one that was last named.
    """

    def __init__(self, first: Agent) -> None:
        self.first = first
        self._current = first
        self._others: dict[str, Agent] = {}  # by conveyor; the one that has waited longest comes first

    @property
    def open_incidents(self) -> list[int]:
        return [agent.tracker.open_id for agent in self._with_open_incidents()]

    def steps(self, events: Iterable[Event]) -> Iterator[Step]:
        for event in events:
            if type(event) is Alarm:
                yield from self._close_others(event.t)
                self._route_to(event.asset or self._current.tracker.conveyor)
            yield from self._current.steps([event])

    def finish(self, next_rules: Rules | None = None) -> list[Closed]:
        """End the run. The open incidents close in the order of their numbers."""
        closed = [step for agent in self._with_open_incidents() for step in agent.finish()]
        self.first.finish(next_rules)
        self._current, self._others = self.first, {}
        return closed

    def _with_open_incidents(self) -> list[Agent]:
        agents = [agent for agent in (self._current, *self._others.values()) if agent.tracker.open_id]
        return sorted(agents, key=lambda agent: agent.tracker.open_id)

    def _close_others(self, t: float) -> Iterator[Closed]:
        """Close the other conveyors' incidents that have been quiet for long enough by `t`."""
        for agent in self._others.values():
            if agent.tracker.closes_t <= t:
                yield from agent.close(agent.tracker.closes_t)
        if len(self._others) > MAX_CONVEYORS:
            yield from self._others.pop(next(iter(self._others))).close(t)

    def _route_to(self, conveyor: str) -> None:
        current = self._current
        if conveyor == current.tracker.conveyor:
            return
        if not current.tracker.conveyor:  # the events so far were about this conveyor, though they did not name it
            current.assign(conveyor)
            return
        self._others[current.tracker.conveyor] = current
        self._current = self._others.pop(conveyor) if conveyor in self._others else self.first.colleague(conveyor)
