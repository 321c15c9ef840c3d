"""The agent on conveyor models that were written without sight of it. From the signals alone, under `layered`.

Name some models to score only those: `python -m benchmarks.strangers feed_mill`.
"""

import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

from agent.agent import Agent, Turn
from agent.catalogue import load_catalogue
from agent.verdicts import UNKNOWN, Stage, Verdict
from benchmarks.figures import report
from benchmarks.lines import FITTED_ON, NOT_FITTED_ON, record_of
from sim.events import Event
from sim.kinds import FAULTS

SEEDS = range(10_000, 10_010)
HEALTHY_SEEDS, HEALTHY_HOURS = range(10_000, 10_012), 2


def verdicts_on(events: Sequence[Event]) -> list[Verdict]:
    return [step.verdict for step in Agent(load_catalogue()).steps(events) if isinstance(step, Turn)]


def named(verdict: Verdict) -> set[str]:
    return {cause for cause in (verdict.opinion.cause, verdict.opinion.also) if cause and cause != UNKNOWN}


def fault_run(model: str, case: tuple[str, int]) -> tuple[bool, bool]:
    """Whether the last verdict names the fault alone, and whether any verdict since it began confirmed another."""
    kind, seed = case
    events, start_s = record_of(model, kind, seed)
    verdicts = [verdict for verdict in verdicts_on(events) if start_s is not None and verdict.t >= start_s]
    confirmed = [named(verdict) for verdict in verdicts if verdict.opinion.stage is Stage.CONFIRMED]
    return bool(verdicts) and named(verdicts[-1]) == {kind}, any(causes - {kind} for causes in confirmed)


def healthy_run(model: str, seed: int) -> tuple[int, int]:
    """How many incidents drew advice, and in how many a fault was confirmed."""
    verdicts = verdicts_on(record_of(model, None, seed, HEALTHY_HOURS)[0])
    advised = {verdict.incident for verdict in verdicts if verdict.opinion.stage.calls_for_advice}
    return len(advised), len({verdict.incident for verdict in verdicts if verdict.opinion.stage is Stage.CONFIRMED})


def main(models: Sequence[str]) -> None:
    hours = len(HEALTHY_SEEDS) * HEALTHY_HOURS
    with ProcessPoolExecutor() as pool:
        for model in models:
            right, wrong = zip(*pool.map(partial(fault_run, model), product(FAULTS, SEEDS)), strict=True)
            advised, confirmed = zip(*pool.map(partial(healthy_run, model), HEALTHY_SEEDS), strict=True)
            print(f"{model}, {'fitted on' if model in FITTED_ON else 'not fitted on'}")
            report(f"Of {len(right)} faults, named rightly", 100 * sum(right) / len(right), "%", at_least=75)
            report("Wrongly confirmed", 100 * sum(wrong) / len(wrong), "%", at_most=3)
            report(f"Incidents with advice in {hours} healthy hours", sum(advised), at_most=hours / 8)
            report("With a fault confirmed", sum(confirmed), at_most=0)


if __name__ == "__main__":
    main(sys.argv[1:] or (*FITTED_ON, *NOT_FITTED_ON))
