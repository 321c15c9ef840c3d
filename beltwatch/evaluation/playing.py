"""One trial under one strategy: an agent with empty memory, a simulated operator and a simulated reviewer."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from random import Random

from agent.agent import Agent, Closed, Step, Turn
from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.episodes import Found, Review
from agent.memory.settings import MemorySettings
from agent.observations import Kind
from beltwatch.evaluation.judging import Case, Said, false_incidents, healthy_seconds, judge, present
from beltwatch.evaluation.sights import Recorder, Sight
from beltwatch.evaluation.suites import Trial
from sim.events import Alarm, CheckName, Current, Event, Proximity, Speed
from sim.headless import simulate
from sim.views import FaultRecord

CHECKS_AN_INCIDENT = 2
AFTERMATH_S = 60.0
SIGNALS = (Current, Speed, Proximity)


@dataclass(frozen=True, slots=True)
class Task:
    catalogue: Catalogue
    trial: Trial
    memory: MemorySettings
    drop: float = 0.0  # the share of signal events that never reach the agent
    keep_verdicts: bool = False
    sight: Sight = Sight.WHOLE


@dataclass(frozen=True, slots=True)
class Played:
    cases: tuple[Case, ...]
    false_incidents: int
    warnings: int  # signals that perception reported with no fault on the line
    healthy_s: float
    checks: int
    calls: int
    prompt_tokens: int
    completion_tokens: int
    max_prompt_tokens: int
    tokens_estimated: bool
    fallbacks: int  # verdicts that the built-in reasoner gave because the model could not
    verdicts: tuple[Said, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    trial: str
    seed: int
    memory: str
    with_checks: Played
    without_checks: Played

    def played(self, checks: bool) -> Played:
        return self.with_checks if checks else self.without_checks


def play(task: Task, model: ModelClient | None = None) -> Outcome:
    """With field checks, and then without unless none was asked for. Only the latter's verdicts are kept."""
    checked = _Game(task, model, CHECKS_AN_INCIDENT).play()
    unchecked = _Game(task, model, 0).play() if checked.checks else checked
    kept = unchecked if task.keep_verdicts else replace(unchecked, verdicts=())
    return Outcome(task.trial.name, task.trial.seed, task.memory.strategy, replace(checked, verdicts=()), kept)


class _Game:
    """It stands between the agent and the operator. The truth reaches the agent only through repairs and reviews."""

    def __init__(self, task: Task, model: ModelClient | None, checks_allowed: int) -> None:
        self._task = task
        self._agent = Agent(task.catalogue, task.memory, model=model)
        self._run = simulate(task.trial.scenario, task.trial.seed, adviser=self)
        self._recorder = Recorder(task.sight)
        self._losses = Random(f"{task.trial.seed}/dropped events")
        self._checks_allowed = self._checks_left = checks_allowed
        self._wanted: CheckName | None = None
        self._advised: Said | None = None
        self._verdicts: list[Said] = []
        self._alarms_t: list[float] = []
        self._counts: Counter[str] = Counter()

    def play(self) -> Played:
        for events in self._run.batches():
            self._alarms_t += [event.t for event in events if type(event) is Alarm and event.active]
            self._follow(self._agent.steps(self._recorder.keeps(self._arriving(events))))
        self._follow(self._agent.finish())
        truth, counts = self._run.truth(), self._counts
        return Played(
            cases=tuple(judge(fault, truth, self._verdicts, self._alarms_t) for fault in truth),
            false_incidents=false_incidents(truth, self._verdicts),
            warnings=sum(
                said.is_signal and not present(truth, said.t - AFTERMATH_S, said.t) for said in self._verdicts
            ),
            healthy_s=healthy_seconds(truth, self._task.trial.scenario.duration_s),
            checks=counts["checks"],
            calls=counts["calls"],
            prompt_tokens=counts["prompt"],
            completion_tokens=counts["completion"],
            max_prompt_tokens=counts["longest"],
            tokens_estimated=counts["estimated"] > 0,
            fallbacks=counts["fallbacks"],
            verdicts=tuple(self._verdicts),
        )

    def next_check(self) -> CheckName | None:
        check, self._wanted = self._wanted, None
        if check is None or not self._checks_left:
            return None
        self._checks_left -= 1
        self._counts["checks"] += 1
        return check

    def repaired(self, fixed: tuple[FaultRecord, ...]) -> None:
        for fault in fixed:
            self._agent.repaired(Found(fault.kind, fault.where))
        if self._agent.incidents.open:
            self._checks_left = 0  # there is nothing left to find

    def _arriving(self, events: list[Event]) -> list[Event]:
        drop, chance = self._task.drop, self._losses.random
        return [event for event in events if type(event) not in SIGNALS or chance() >= drop] if drop else events

    def _follow(self, steps: Iterable[Step]) -> None:
        for step in steps:
            for call in step.calls:
                tokens = {"prompt": call.prompt_tokens, "completion": call.completion_tokens}
                self._counts.update(tokens, calls=1, estimated=int(call.estimated))
                self._counts["longest"] = max(self._counts["longest"], call.prompt_tokens)
            if isinstance(step, Turn):
                self._hear(step)
            else:
                self._review(step)

    def _hear(self, turn: Turn) -> None:
        verdict, opinion = turn.verdict, turn.verdict.opinion
        said = Said(
            t=verdict.t,
            incident=verdict.incident,
            observation=turn.observations[-1].text,
            is_signal=turn.observations[-1].kind is Kind.SIGNAL,
            stage=opinion.stage,
            cause=opinion.cause,
            also=opinion.also,
            confidence=opinion.confidence,
            first_three=tuple(candidate.cause for candidate in opinion.candidates[:3]),
        )
        self._verdicts.append(said)
        self._counts["fallbacks"] += verdict.fallback is not None
        self._wanted = opinion.check if verdict.incident else None
        if said.stage.calls_for_advice:
            self._advised = said

    def _review(self, closed: Closed) -> None:
        """The reviewer decides the incident's last advice, if there was any, knowing what was really wrong."""
        advised, incident = self._advised, closed.incident
        self._advised, self._wanted, self._checks_left = None, None, self._checks_allowed
        if advised:
            kinds = [fault.kind for fault in present(self._run.truth(), incident.start_t, incident.end_t)]
            right = advised.cause in kinds
            self._agent.memory.review(incident.id, Review(right, advised.cause if right else next(iter(kinds), None)))
