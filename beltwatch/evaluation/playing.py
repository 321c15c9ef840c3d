"""One trial under one strategy: an agent with empty memory, a simulated operator and a simulated reviewer."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random
from typing import ClassVar

from agent.agent import Agent, Step, Turn
from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.memory.context import Context
from agent.memory.episodes import Found
from agent.memory.settings import MemorySettings
from agent.observations import Kind
from agent.verdicts import UNKNOWN, Opinion, Stage
from beltwatch.evaluation.judging import NO_ANSWER, Case, Said, false_incidents, healthy_seconds, judge, present
from beltwatch.evaluation.reviewer import Reviewer
from beltwatch.evaluation.sights import Recorder, Sight
from beltwatch.evaluation.suites import Trial
from beltwatch.plugins import NO_PLUGINS, Plugins
from sim.events import Alarm, Current, Event, Proximity, Speed
from sim.headless import simulate
from sim.scenario import Scenario
from sim.views import FaultRecord

CHECKS_AN_INCIDENT = 2
AFTERMATH_S = 60.0
BETWEEN_RUNS_S = 4 * 3600.0
RUN_SEEDS_APART = 1_000_003
SIGNALS = (Current, Speed, Proximity)


@dataclass(frozen=True, slots=True)
class Task:
    catalogue: Catalogue
    trial: Trial
    memory: MemorySettings
    drop: float = 0.0  # the share of signal events that never reach the agent
    keep_verdicts: bool = False
    sight: Sight = Sight.WHOLE
    model: str | None = None  # None is the reasoner of `plugins`
    plugins: Plugins = NO_PLUGINS


@dataclass(frozen=True, slots=True)
class Played:
    cases: tuple[Case, ...]  # in the order that the faults struck
    changed: tuple[int, ...]  # as the trial has them
    false_incidents: int
    warnings: int  # signals that perception reported with no fault on the line
    healthy_s: float
    checks: int
    calls: int
    prompt_tokens: int
    completion_tokens: int
    max_prompt_tokens: int
    tokens_estimated: bool
    fallbacks: int  # questions that the model could not answer, each of which counts as its miss
    verdicts: tuple[Said, ...]
    shortened: int  # prompts that were cut to fit the model's context
    notice: str = ""  # the latest on what else the model had to do without


@dataclass(frozen=True, slots=True)
class Outcome:
    trial: str
    seed: int
    memory: str
    reasoner: str
    with_checks: Played
    without_checks: Played

    def played(self, checks: bool) -> Played:
        return self.with_checks if checks else self.without_checks


def play(task: Task, model: ModelClient | None = None) -> Outcome:
    """With field checks, and then without unless none was asked for."""
    reasoner = task.plugins.load()
    checked = _Game(task, model, reasoner, CHECKS_AN_INCIDENT).play()
    unchecked = _Game(task, model, reasoner, 0).play() if checked.checks else checked
    return Outcome(task.trial.name, task.trial.seed, task.memory.label, task.model or reasoner, checked, unchecked)


class _Silent:
    """Stands behind a model, so that no other reasoner's answer is scored as the model's or enters its transcript."""

    name: ClassVar[str] = NO_ANSWER
    rank: ClassVar[int] = 0

    def opine(self, context: Context) -> Opinion:
        return Opinion(Stage.WATCHING, UNKNOWN, 0.0, "No answer was given.")


class _Game:
    """It stands between the agent and the operator. The truth reaches the agent only through repairs and reviews."""

    def __init__(self, task: Task, model: ModelClient | None, reasoner: str, checks_allowed: int) -> None:
        self._task, instructions = task, task.plugins.instructions
        self._agent = Agent(
            task.catalogue,
            task.memory,
            model=model,
            reasoner=_Silent() if model else reasoner,
            instructions=instructions,
        )
        self._reviewer = Reviewer(self._agent.memory, task.trial.wrong_labels)
        self._losses = Random(f"{task.trial.seed}/dropped events")
        self._checks_allowed = self._checks_left = checks_allowed
        self._wanted: str | None = None
        self._notice = ""
        self._cases: list[Case] = []
        self._verdicts: list[Said] = []
        self._counts: Counter[str] = Counter()
        self._healthy_s = 0.0

    def play(self) -> Played:
        trial, counts, start_t = self._task.trial, self._counts, 0.0
        for number, scenario in enumerate((trial.scenario, *trial.later)):
            self._play_run(scenario, trial.seed + number * RUN_SEEDS_APART, start_t)
            start_t += scenario.duration_s + BETWEEN_RUNS_S
        return Played(
            cases=tuple(self._cases),
            changed=trial.changed,
            false_incidents=counts["false incidents"],
            warnings=counts["warnings"],
            healthy_s=self._healthy_s,
            checks=counts["checks"],
            calls=counts["calls"],
            prompt_tokens=counts["prompt"],
            completion_tokens=counts["completion"],
            max_prompt_tokens=counts["longest"],
            tokens_estimated=counts["estimated"] > 0,
            fallbacks=counts["fallbacks"],
            verdicts=tuple(self._verdicts) if self._task.keep_verdicts else (),
            shortened=counts["shortened"],
            notice=self._notice,
        )

    def next_check(self) -> str | None:
        check, self._wanted = self._wanted, None
        if check is None or not self._checks_left:
            return None
        self._checks_left -= 1
        self._counts["checks"] += 1
        return check

    def repaired(self, fixed: tuple[FaultRecord, ...]) -> None:
        for fault in fixed if self._task.trial.repairs_tell else ():
            self._agent.repaired(Found(fault.kind, fault.where))
        if self._agent.tracker.open_id:
            self._checks_left = 0  # there is nothing left to find

    def _play_run(self, scenario: Scenario, seed: int, start_t: float) -> None:
        run, recorder = simulate(scenario, seed, start_s=start_t, adviser=self), Recorder(self._task.sight)
        first, alarms_t, end_t = len(self._verdicts), list[float](), start_t + scenario.duration_s
        for events in run.batches():
            alarms_t += [event.t for event in events if type(event) is Alarm and event.active]
            self._follow(self._agent.steps(recorder.keeps(self._arriving(events))))
            if self._reviewer.waiting:
                self._reviewer.decide(run.truth(), seed)
        self._follow(self._agent.finish())
        truth, heard = run.truth(), self._verdicts[first:]
        self._reviewer.decide(truth, seed, run_is_over=True)
        self._cases += [judge(fault, truth, heard, alarms_t, end_t) for fault in sorted(truth, key=lambda f: f.start_s)]
        self._counts["false incidents"] += false_incidents(truth, heard)
        self._counts["warnings"] += sum(s.is_signal and not present(truth, s.t - AFTERMATH_S, s.t) for s in heard)
        self._healthy_s += healthy_seconds(truth, end_t) - start_t

    def _arriving(self, events: list[Event]) -> list[Event]:
        drop, chance = self._task.drop, self._losses.random
        return [event for event in events if type(event) not in SIGNALS or chance() >= drop] if drop else events

    def _follow(self, steps: Iterable[Step]) -> None:
        for step in steps:
            for call in (each for each in step.calls if each.model != NO_ANSWER):
                tokens = {"prompt": call.prompt_tokens, "completion": call.completion_tokens}
                self._counts.update(tokens, calls=1, estimated=int(call.estimated))
                self._counts["longest"] = max(self._counts["longest"], call.prompt_tokens)
            if isinstance(step, Turn):
                self._hear(step)
            else:
                self._wanted, self._checks_left = None, self._checks_allowed
                self._reviewer.waiting += filter(None, [step.episode])

    def _hear(self, turn: Turn) -> None:
        verdict, opinion = turn.verdict, turn.verdict.opinion
        said = Said(
            t=verdict.t,
            incident=verdict.incident,
            observation=turn.observations[-1].text,
            is_signal=turn.observations[-1].kind is Kind.SIGNAL,
            stage=opinion.stage,
            cause=NO_ANSWER if verdict.fallback else opinion.cause,
            also=opinion.also,
            confidence=opinion.confidence,
            first_three=tuple(candidate.cause for candidate in opinion.candidates[:3]),
        )
        self._verdicts.append(said)
        self._counts["fallbacks"] += verdict.fallback is not None
        self._counts["shortened"] += verdict.shortened
        if verdict.notice and not verdict.shortened:
            self._notice = verdict.notice
        self._wanted = opinion.check if verdict.incident else None
