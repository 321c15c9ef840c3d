"""The `learning` suite: sixty faults, one after another, on a hub line that has habits of its own."""

import tomllib
from dataclasses import dataclass
from math import exp
from pathlib import Path
from random import Random

from sim.drawing import hub_line, varied_fault, varied_operator
from sim.effects import Effect
from sim.events import Place
from sim.kinds import FAULTS
from sim.scenario import FaultPlan, Scenario
from sim.spec import LineSpec

INCIDENTS = 60
WRONG_LABELS = 0.1
SHOWS_WITHIN_S = 1_000
LONGEST_RAMP_S = 600.0
SEVERITY_SPREAD, RAMP_SPREAD = 0.2, 0.3  # from one showing of a habit to the next, as natural logarithms
# Of every fifteen faults: the line's two-faced habit, its look-alike, its own cause, and so on.
CHANGING, LOOK_ALIKE, OWN, COMES_AND_GOES, PLAIN, ONE_OFFS = 3, 3, 2, 3, 1, 3

_HABITS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@dataclass(frozen=True, slots=True)
class Stream:
    scenarios: tuple[Scenario, ...]  # a run for each fault
    changed: tuple[int, ...]  # the places in it of the habit that has changed its cause


def learning_stream(rng: Random) -> Stream:
    line, operator = hub_line(rng), varied_operator(rng)
    (before, after), others = _habits(rng, line)
    half, plans, changed = INCIDENTS // 2, list[FaultPlan](), list[int]()
    for habit in (before, after):
        turn = ([habit] * CHANGING + others) * (half // (CHANGING + len(others)))
        rng.shuffle(turn)
        changed += [len(plans) + place for place, each in enumerate(turn) if each is after]
        plans += [_showing(each, rng) if each else _any_fault(rng.choice(list(FAULTS)), rng, line) for each in turn]
    timed = [plan.model_copy(update={"at_s": float(rng.randint(400, 700))}) for plan in plans]
    scenarios = []
    for plan in timed:
        duration_s = plan.at_s + (plan.ramp_s or 0) + SHOWS_WITHIN_S
        scenarios.append(Scenario(duration_s=duration_s, line=line, operator=operator, faults=(plan,)))
    return Stream(tuple(scenarios), tuple(changed))


def _habits(rng: Random, line: LineSpec) -> tuple[list[FaultPlan], list[FaultPlan | None]]:
    """The habit that changes, before and after; and one round of the others, where None is a one-off."""

    def drawn(plans: list[dict[str, object]]) -> list[FaultPlan]:
        shared = {"severity": round(rng.uniform(0.3, 0.9), 2), "where": rng.choice(list(Place))}
        return [FaultPlan.model_validate(shared | plan) for plan in plans]

    changing, look_alike = rng.sample(_HABITS["look_alikes"], 2)
    pair = rng.sample(drawn([changing["odd"], changing["usual"]]), 2)
    odd, own = drawn([look_alike["odd"]])[0], drawn([rng.choice(_HABITS["own"])])[0]
    elusive, plain = drawn([rng.choice(_HABITS["comes_and_goes"])])[0], _any_fault(rng.choice(list(FAULTS)), rng, line)
    others = [odd] * LOOK_ALIKE + [own] * OWN + [elusive] * COMES_AND_GOES + [plain] * PLAIN
    return pair, [*others, *[None] * ONE_OFFS]


def _any_fault(kind: str, rng: Random, line: LineSpec) -> FaultPlan:
    plan = varied_fault(rng, kind, 0, line, any_ramp=False, mildest=0.3)
    ramp_s = min(LONGEST_RAMP_S, plan.row_in(FAULTS).ramp_s if plan.ramp_s is None else plan.ramp_s)
    return plan.model_copy(update={"ramp_s": ramp_s, "where": rng.choice(list(Place)), "stuck": _stuck(plan, rng)})


def _stuck(plan: FaultPlan, rng: Random) -> str | None:
    return rng.choice(("on", "off")) if Effect.FREEZE_EYE in plan.row_in(FAULTS).effects else None


def _showing(habit: FaultPlan, rng: Random) -> FaultPlan:
    severity = min(1.0, max(0.3, habit.severity * exp(rng.gauss(0, SEVERITY_SPREAD))))
    ramp_s = (habit.ramp_s or 0.0) * exp(rng.gauss(0, RAMP_SPREAD))
    return habit.model_copy(update={"severity": round(severity, 2), "ramp_s": float(round(ramp_s))})
