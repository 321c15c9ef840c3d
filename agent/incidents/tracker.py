"""Numbering observations, and grouping them into the upsets that they belong to."""

from copy import copy
from dataclasses import dataclass, replace
from math import inf

from agent.catalogue.signs import Signal
from agent.observations import SYMPTOMS, Kind, Observation
from sim.events import Alarm, RunState

QUIET_S = 600.0


@dataclass(frozen=True, slots=True)
class Incident:
    id: int
    start_t: float
    end_t: float


class Incidents:
    """An incident opens with a symptom. It is over when perception says that it has settled, when the line is started
    after a reported repair, or after `quiet_s` with no observation and no active alarm.
    """

    def __init__(self, quiet_s: float = QUIET_S, last_observation: int = 0, last_incident: int = 0) -> None:
        self.quiet_s = quiet_s
        self.last_observation = last_observation
        self.last_incident = last_incident
        self.open: Incident | None = None
        self.closes_t = inf  # when the open incident closes if nothing more happens
        self._alarms: dict[tuple[str, str], Alarm] = {}
        self._active = 0
        self.repaired = False  # a person has said so of the open incident

    def admit(self, observation: Observation, *, opens: bool = False) -> Observation:
        """Give it its id and its incident. `opens` makes one that is no symptom open an incident all the same."""
        incident = self.join(observation.t, opens=opens or observation.kind in SYMPTOMS)
        self.last_observation += 1
        return replace(observation, id=self.last_observation, incident=incident)

    def is_ended_by(self, observation: Observation) -> bool:
        restarts = observation.kind is Kind.STATE and observation.code == RunState.RUNNING
        settles = observation.kind is Kind.CLEAR and observation.code == Signal.SETTLED
        return self.open is not None and (settles or (restarts and self.repaired))

    def join(self, t: float, *, opens: bool = True) -> int:
        """The incident that news at `t` belongs to; 0 if none is open and it opens none."""
        if self.open is None and opens:
            self.last_incident += 1
            self.open = Incident(self.last_incident, t, t)
        self._stir(t)
        return self.open.id if self.open else 0

    def track(self, alarm: Alarm) -> None:
        """Follow which alarms are active. An event that is repeated, or overtaken by a later one, changes nothing."""
        known = self._alarms.get((alarm.code, alarm.source))
        if known and alarm.id <= known.id:
            return
        self._alarms[alarm.code, alarm.source] = alarm
        self._active += alarm.active - bool(known and known.active)
        self._stir(alarm.t)

    def close(self) -> Incident | None:
        closed, self.open, self.closes_t, self.repaired = self.open, None, inf, False
        return closed

    def set_aside(self, resumed: "Incidents") -> "Incidents":
        """Hand over the open incident and its alarms, and carry on with those `resumed`. The numbering goes on."""
        left = copy(self)
        self.open, self.closes_t, self.repaired = resumed.open, resumed.closes_t, resumed.repaired
        self._alarms, self._active = resumed._alarms, resumed._active
        return left

    def new_run(self) -> None:
        self._alarms.clear()
        self._active = 0

    def _stir(self, t: float) -> None:
        if self.open:
            self.open = Incident(self.open.id, self.open.start_t, max(self.open.end_t, t))
            self.closes_t = inf if self._active else self.open.end_t + self.quiet_s
