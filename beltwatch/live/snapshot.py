"""What pages read. A snapshot never changes and names no injected fault. `ViewedLine` takes out a hidden verdict."""

import time
from dataclasses import dataclass, field
from enum import StrEnum

from agent.memory.context import Layer
from agent.memory.settings import MemorySettings
from agent.observations import Observation
from agent.verdicts import Opinion, Stage, Verdict
from beltwatch.store.signals import Signals
from sim.events import Check
from sim.views import LineView


@dataclass(frozen=True, slots=True)
class Point:
    """One verdict, or the close of an incident, on the history, token and verdict charts."""

    t: float
    stage: Stage
    cause: str | None
    confidence: float
    history_messages: int
    tokens: int  # of every call made at this point, upkeep included
    total_tokens: int
    estimated: bool
    unlimited_messages: int  # an unlimited `full` for comparison: always an estimate
    unlimited_tokens: int
    unlimited_total_tokens: int
    closes_incident: bool = False


@dataclass(frozen=True, slots=True)
class NextAlarm:
    name: str
    p: float
    learned_from: int  # alarms


@dataclass(frozen=True, slots=True)
class AgentView:
    memory: MemorySettings
    model: str | None = None  # None is the built-in reasoner
    model_ok: bool | None = None  # None until the model has been called
    model_status: str = ""
    thinking: bool = False  # a model call is under way
    verdict: Verdict | None = None  # None while no incident is open
    incident_start_t: float | None = None
    without_memory: Opinion | None = None  # the same reasoner, shown the newest observation alone
    observations: tuple[Observation, ...] = ()  # what that verdict could see of the open incident
    working: tuple[str, ...] = ()  # working memory, line by line, whichever strategy is in use
    make_up: dict[Layer, int] = field(default_factory=dict)  # tokens in the last prompt
    held: tuple[tuple[Layer, str], ...] = ()  # what memory put in that prompt, while its incident is open
    behind_s: float = field(default=0.0, compare=False)  # wall time for which events have waited to be heard
    closes_t: float | None = None  # when the incident will close if all stays quiet; None while an alarm is active
    points: tuple[Point, ...] = ()  # this run's latest
    cost_usd: float | None = 0.0  # this run's, the built-in's at the example model's price; None if one is unknown
    next_alarm: NextAlarm | None = None  # None until a few alarms have been seen
    notice: str | None = None  # such as a summary that the model failed to write
    withheld: bool = False  # a drill hides the verdict from this viewer, and all that would give it away


class DemoStep(StrEnum):
    PLAYING = "playing"
    PAUSED = "paused"  # at the advisory; once that is decided, offer `FinishDemo`
    DONE = "done"


@dataclass(frozen=True, slots=True)
class DemoView:
    step: DemoStep
    caption: str
    of_learning: bool = False


@dataclass(frozen=True, slots=True)
class Snapshot:
    line: str
    run: int
    paused: bool
    speed: float
    view: LineView
    signals: Signals
    agent: AgentView
    traffic: str = "steady"
    script: object = None  # the view of whatever follows this run, such as the demo
    start_t: float = 0.0  # of this run
    trend: Signals = field(default_factory=Signals)  # the current and the alarms of the whole run
    done_in_stop: frozenset[str] = frozenset()  # since the last start: "lock_out", "run_check", a useful "repair"
    check_result: Check | None = None  # the latest field check that bears on the present trouble
    notice: str | None = None  # what a restart did to the line: show this on every page
    problem: str | None = None  # the store or a thread is failing: show this on every page
    taken_at: float = field(default_factory=time.monotonic)

    @property
    def demo(self) -> DemoView | None:
        return self.script if isinstance(self.script, DemoView) else None

    @property
    def age_s(self) -> float:
        """Wall seconds since the line last published, which it does several times a second even when paused."""
        return time.monotonic() - self.taken_at
