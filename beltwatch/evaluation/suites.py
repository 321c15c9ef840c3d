"""What is scored: scenarios by name, file or folder, and suites drawn at random from a seed."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from random import Random

from beltwatch.errors import BadInput
from sim.commands import Start, Stop
from sim.kinds import FAULTS
from sim.scenario import FaultPlan, Scenario, ScenarioError, TimedCommand, load_scenario, scenario_names
from sim.spec import LineSpec

STANDARD = "standard"
LONGEST_STANDARD_S = 4 * 3600
MAX_SEEDS = 1_000
AFTER_RAMP_S = 1_200  # long enough for the operator to lose patience and have it repaired
HEALTHY_S = 4 * 3600


@dataclass(frozen=True, slots=True)
class Trial:
    name: str  # for people; neither the simulator nor the agent sees it
    scenario: Scenario
    seed: int


def _line(rng: Random) -> LineSpec:
    return LineSpec(
        rated_amps=round(rng.uniform(4, 40), 1),
        length_m=round(rng.uniform(12, 60), 1),
        speed_mps=round(rng.uniform(0.5, 2), 2),
        parcels_per_min=round(rng.uniform(10, 30), 1),
        noise=round(rng.uniform(0.5, 2), 2),
    )


def _fault(kind: str, at_s: float, rng: Random) -> FaultPlan:
    return FaultPlan(kind=kind, at_s=at_s, severity=round(rng.uniform(0.3, 1), 2))


def _with_faults(kinds: Sequence[str], rng: Random) -> Scenario:
    faults, at_s = [], rng.randint(180, 600)
    for kind in kinds:
        faults.append(_fault(kind, at_s, rng))
        at_s += rng.randint(60, 240)
    duration_s = faults[-1].at_s + FAULTS[kinds[-1]].ramp_s + AFTER_RAMP_S
    return Scenario(duration_s=duration_s, line=_line(rng), faults=tuple(faults))


def _struck_together(kinds: Sequence[str], rng: Random) -> Scenario:
    at_s = rng.randint(180, 600)
    faults = tuple(_fault(kind, at_s, rng) for kind in kinds)
    return Scenario(duration_s=at_s + AFTER_RAMP_S, line=_line(rng), faults=faults)


def _healthy(rng: Random) -> Scenario:
    actions = []
    for hour_s in range(0, HEALTHY_S, 3600):
        stop_s = hour_s + rng.uniform(60, 2900)
        actions += [
            TimedCommand(at_s=stop_s, command=Stop()),
            TimedCommand(at_s=stop_s + rng.uniform(10, 600), command=Start()),
        ]
    return Scenario(duration_s=HEALTHY_S, line=_line(rng), actions=tuple(actions))


def _random_suites() -> dict[str, dict[str, Callable[[Random], Scenario]]]:
    # A slow fault takes hours to show, and any other would have it repaired first.
    quick = [kind for kind, row in FAULTS.items() if not row.is_slow]
    # Each of the first leaves the flow of parcels going, so that one of the second can show beside it.
    first = [kind for kind in quick if FAULTS[kind].only_loads_the_motor]
    second = [kind for kind in quick if FAULTS[kind].only_fools_a_sensor]
    return {
        "random": {kind: partial(_with_faults, [kind]) for kind in FAULTS},
        "random-pairs": {f"{a}+{b}": partial(_with_faults, [a, b]) for a in first for b in second},
        "random-any-two": {f"{a}+{b}": partial(_struck_together, [a, b]) for a, b in combinations(quick, 2)},
        "random-healthy": {"four-hours": _healthy},
    }


def suite_names() -> list[str]:
    return [STANDARD, *_random_suites()]


def parse_seeds(text: str) -> range:
    """`7`, or `1-20` with both ends included."""
    match = re.fullmatch(r"\s*(\d{1,15})(?:\s*-\s*(\d{1,15}))?\s*", text)
    seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not seeds:
        raise BadInput(f"Seeds must be one whole number, or a rising range such as 1-20, not {text[:40]!r}.")
    if len(seeds) > MAX_SEEDS:
        raise BadInput(f"That is {len(seeds):,} seeds; the limit is {MAX_SEEDS:,}.")
    return seeds


def trials_for(names: Sequence[str], seeds: Sequence[int]) -> tuple[Trial, ...]:
    """Every scenario that these names stand for, once for each seed. One named twice is still met once."""
    try:
        trials = {(trial.name, trial.seed): trial for name in names for trial in _trials(name, seeds)}
    except ScenarioError as error:
        raise BadInput(str(error)) from error
    return tuple(trials.values())


def _trials(name: str, seeds: Sequence[int]) -> Iterator[Trial]:
    suites, (suite, _, only) = _random_suites(), name.partition("/")
    if makers := {part: make for part, make in suites.get(suite, {}).items() if only in ("", part)}:
        for part, make in makers.items():
            for seed in seeds:
                yield Trial(f"{suite}/{part}", make(Random(f"{suite}/{part}/{seed}")), seed)
        return
    if suite in suites and not Path(suite).is_dir():
        raise BadInput(f"{name}: this suite has {', '.join(f'{suite}/{part}' for part in suites[suite])}.")
    for source in _sources(name):
        scenario = load_scenario(source)
        yield from (Trial(str(source), scenario, seed) for seed in seeds)


def _sources(name: str) -> Sequence[str | Path]:
    if name == STANDARD:
        return [each for each in scenario_names() if load_scenario(each).duration_s <= LONGEST_STANDARD_S]
    try:
        if not name or name in scenario_names() or not Path(name).is_dir():
            return [name]
        files = sorted(path for path in Path(name).iterdir() if path.suffix.lower() == ".toml" and path.name[0] != ".")
    except OSError as error:
        raise BadInput(f"{name}: cannot be read: {error.strerror}.") from error
    if not files:
        raise BadInput(f"{name}: this folder holds no .toml scenario.")
    return files
