"""What a drill can be made of: a built-in scenario, a trainer's file, or a surprise."""

from functools import cache
from random import Random

from beltwatch.errors import BadInput
from sim.kinds import FAULTS
from sim.scenario import FaultPlan, Scenario, ScenarioError, load_scenario, parse_scenario, scenario_names

SURPRISE = "surprise"
LONGEST_S = 4 * 3600
SURPRISE_AT_S = (90, 240)
SURPRISE_SEVERITY = (0.8, 0.95)  # a milder fault that only loads the motor raises no alarm


@cache
def drill_names() -> tuple[str, ...]:
    """The built-in scenarios that fit in a lesson."""
    return tuple(name for name in scenario_names() if load_scenario(name).duration_s <= LONGEST_S)


def exercise(name: str, toml: bytes | None, seed: int) -> Scenario:
    """With `toml`, `name` is that file's."""
    if toml is not None:
        try:
            return parse_scenario(toml, name[:60])
        except ScenarioError as error:
            raise BadInput(str(error)) from error
    if name == SURPRISE:
        return _surprise(Random(f"{seed}/{SURPRISE}"))
    if name not in drill_names():
        raise BadInput(f"There is no built-in drill {name[:60]!r}; choose {', '.join(drill_names())}.")
    return load_scenario(name)


def _surprise(rng: Random) -> Scenario:
    kind = rng.choice(list(FAULTS))
    severity, at_s = round(rng.uniform(*SURPRISE_SEVERITY), 2), rng.randint(*SURPRISE_AT_S)
    fault = FaultPlan(kind=kind, at_s=at_s, severity=severity, ramp_s=FAULTS[kind].lesson_ramp_s)
    return Scenario(duration_s=1800, description="One fault, drawn at random.", faults=(fault,))
