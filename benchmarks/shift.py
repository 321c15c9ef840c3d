"""An eight-hour shift, simulated and diagnosed in one process with no JSON or store, against a bare SimPy loop."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from resource import RUSAGE_SELF, getrusage

import simpy

from agent.agent import Agent
from agent.catalogue import load_catalogue
from benchmarks.figures import cpu_s, report
from sim.headless import simulate
from sim.scenario import Scenario, load_scenario

SHIFT_S = 8 * 3600
TIMEOUTS = 115_200
ROUNDS = 5


def bare_loop() -> None:
    def tick(env: simpy.Environment) -> Iterator[simpy.Timeout]:
        for _ in range(TIMEOUTS):
            yield env.timeout(0.25)

    env = simpy.Environment()
    env.process(tick(env))
    env.run()


def shifts(count: int, *, faults: bool) -> None:
    """With faults, every shift has the same two jams and one overload."""
    plans = [("jam", 3_600), ("overload", 12_000), ("jam", 21_600)] if faults else []
    strikes = [{"kind": kind, "at_s": at_s + shift * SHIFT_S} for shift in range(count) for kind, at_s in plans]
    scenario = Scenario(duration_s=count * SHIFT_S, faults=strikes) if faults else load_scenario("healthy")
    agent = Agent(load_catalogue())
    deque(agent.steps(simulate(scenario, seed=1)), maxlen=0)
    agent.finish()


def peak_memory(count: int) -> int:
    shifts(count, faults=True)
    return getrusage(RUSAGE_SELF).ru_maxrss


def main() -> None:
    runs = (bare_loop, lambda: shifts(1, faults=False), lambda: shifts(1, faults=True))
    bare_s, healthy_s, faulty_s = map(min, zip(*([cpu_s(run) for run in runs] for _ in range(ROUNDS)), strict=True))
    report(f"Bare SimPy loop of {TIMEOUTS:,} timeouts", bare_s, " s")
    report("A healthy shift, against that loop", healthy_s / bare_s, "x", at_most=15)
    report("A shift with three faults, against that loop", faulty_s / bare_s, "x", at_most=15)
    # The same amount of work on both sides, so that a busy moment of the machine favours neither.
    apart_s = together_s = 0.0
    for _ in range(2):
        apart_s += cpu_s(lambda: [shifts(1, faults=True) for _ in range(10)]) / 10
        together_s += cpu_s(lambda: shifts(10, faults=True))
    report("Ten shifts in one run, against one: time", together_s / apart_s, "x", at_most=11)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        one, ten = pool.map(peak_memory, (1, 10))
    report("Ten shifts in one run, against one: peak memory", ten / one, "x", at_most=1.2)


if __name__ == "__main__":
    main()
