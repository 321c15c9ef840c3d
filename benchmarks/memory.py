"""What each strategy costs over 1,000 alarms, and whether `layered` slows as its episodes pile up."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

from agent.agent import Agent
from agent.catalogue import load_catalogue
from agent.incidents.tracker import TYPED
from agent.memory.settings import MemorySettings
from agent.memory.strategy import STRATEGIES
from beltwatch.inputs.typed_alarms import read_typed
from benchmarks.figures import cpu_s, report
from sim.events import Alarm

ALARMS = 1_000
TEXTS = """\
Motor current high: 15.2 A, limit 12 A
Motor current low: 3.9 A, limit 4.5 A
Middle eye blocked for 8 s
Exit eye blocked for 8 s
Parcel overdue at the exit eye
Entry eye chattering
Belt underspeed: 0.6 m/s
Thermal relay tripped
E-stop channel mismatch
E-stop pressed"""


def alarms(seed: int) -> Iterator[Alarm]:
    """Incidents of two to five alarms drawn at random, twenty minutes apart."""
    kinds, _ = read_typed(load_catalogue(), TEXTS, "the benchmark")
    chance, ids = random.Random(seed), count(1)
    for incident in count():
        for place, alarm in enumerate(chance.sample(kinds, chance.randint(2, 5))):
            yield replace(alarm, id=next(ids), t=incident * 1_200.0 + place * 30)


def prompts_and_total(strategy: str) -> tuple[int, int]:
    agent = Agent(load_catalogue(), MemorySettings(strategy, context_limit_tokens=0), rules=TYPED)
    calls = [call for step in [*agent.see(islice(alarms(1), ALARMS)), *agent.finish()] for call in step.calls]
    return max(call.prompt_tokens for call in calls), sum(call.tokens for call in calls)


def with_episodes(episodes: int) -> tuple[Agent, Iterator[Alarm]]:
    agent, coming = Agent(load_catalogue(), rules=TYPED), alarms(2)
    while len(agent.memory.episodes) < episodes:
        agent.see([next(coming)])
    return agent, coming


def ms_a_verdict(agent: Agent, coming: Iterator[Alarm]) -> float:
    batch = list(islice(coming, 100))
    return cpu_s(lambda: agent.see(batch)) * 1_000 / len(batch)


def main() -> None:
    used = {strategy: prompts_and_total(strategy) for strategy in STRATEGIES}
    for strategy, (largest, total) in used.items():
        layered = strategy == "layered"
        report(f"{strategy}: largest prompt, tokens", largest, at_most=1_500 if layered else None)
        share = 100 * total / used["full"][1]
        report(f"{strategy}: {total:,} tokens, against unlimited full", share, "%", at_most=4 if layered else None)
    few, many = with_episodes(1_000), with_episodes(10_000)
    few_ms, many_ms = map(min, zip(*((ms_a_verdict(*few), ms_a_verdict(*many)) for _ in range(5)), strict=True))
    report("A verdict at 1,000 stored episodes", few_ms, " ms")
    report("A verdict at 10,000, against that", many_ms / few_ms, "x", at_most=2)


if __name__ == "__main__":
    main()
