"""What a drill can be made of: a built-in scenario, a trainer's file, or a surprise."""

from collections.abc import Iterable
from functools import cache
from random import Random

from beltwatch.errors import BadInput
from sim.kinds import FaultKind
from sim.scenario import FaultPlan, Scenario, ScenarioError, load_scenario, parse_scenario, scenario_names

SURPRISE = "surprise"
LONGEST_S = 4 * 3600
SURPRISE_AT_S = (90, 240)
SURPRISE_SEVERITY = (0.8, 0.95)  # a milder overload, worn bearing or sagging supply raises no alarm
SURPRISE_RAMP_S = {FaultKind.BEARING_WEAR: 600.0, FaultKind.SENSOR_DIRTY: 180.0}  # their own take too long to wait for

LOOK_ALIKES = {
    FaultKind.JAM: (FaultKind.DOWNSTREAM_BLOCKAGE, FaultKind.OVERLOAD, FaultKind.UNDERVOLTAGE),
    FaultKind.BELT_SLIP: (FaultKind.JAM,),
    FaultKind.BELT_BREAK: (FaultKind.BELT_SLIP, FaultKind.UPSTREAM_STARVATION),
    FaultKind.OVERLOAD: (FaultKind.UNDERVOLTAGE, FaultKind.BEARING_WEAR, FaultKind.JAM),
    FaultKind.BEARING_WEAR: (FaultKind.OVERLOAD, FaultKind.UNDERVOLTAGE),
    FaultKind.SENSOR_DIRTY: (FaultKind.SENSOR_STUCK, FaultKind.JAM),
    FaultKind.SENSOR_STUCK: (FaultKind.SENSOR_DIRTY, FaultKind.JAM, FaultKind.UPSTREAM_STARVATION),
    FaultKind.DOWNSTREAM_BLOCKAGE: (FaultKind.JAM, FaultKind.SENSOR_STUCK),
    FaultKind.UPSTREAM_STARVATION: (FaultKind.SENSOR_STUCK,),
    FaultKind.UNDERVOLTAGE: (FaultKind.OVERLOAD, FaultKind.JAM),
    FaultKind.PHASE_LOSS: (FaultKind.OVERLOAD, FaultKind.JAM),
}


def look_alikes(kinds: Iterable[FaultKind]) -> list[FaultKind]:
    """What a careful person might take these faults for, the closest first."""
    return list(dict.fromkeys(each for kind in kinds for each in LOOK_ALIKES.get(kind, ())))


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
    kind = rng.choice(list(FaultKind))
    severity, at_s = round(rng.uniform(*SURPRISE_SEVERITY), 2), rng.randint(*SURPRISE_AT_S)
    fault = FaultPlan(kind=kind, at_s=at_s, severity=severity, ramp_s=SURPRISE_RAMP_S.get(kind))
    return Scenario(duration_s=1800, description="One fault, drawn at random.", faults=(fault,))
