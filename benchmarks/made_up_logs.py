"""Made-up alarm logs of different shapes, and the two plain forecasts that the agent's is held against."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import accumulate, islice
from random import Random

Row = tuple[float, str, str]  # time, machine, code
Stream = Iterator[Row]


def _skewed(random: Random, count: int) -> Callable[[], int]:
    """A few codes raise most alarms."""
    weights = list(accumulate(1 / rank for rank in range(1, count + 1)))
    return lambda: random.choices(range(count), cum_weights=weights)[0]


def chain(random: Random) -> Stream:
    """One machine, where each code depends on the last alone."""
    successors, t, code = [random.sample(range(40), 4) for _ in range(40)], 0.0, 0
    while True:
        t, code = t + random.expovariate(1 / 200), random.choices(successors[code], (5, 3, 1, 1))[0]
        yield t, "M0", f"A{code}"


def cascades(random: Random, machines: int = 20, codes: int = 200) -> Stream:
    """Faults set off their own runs of alarms, some of which go missing, amid nuisance alarms."""
    faults = [random.sample(range(codes), random.randint(2, 8)) for _ in range(codes // 4)]
    fault, nuisance, t = _skewed(random, len(faults)), _skewed(random, codes), 0.0
    while True:
        t, machine = t + random.expovariate(machines / 3_600), f"M{random.randrange(machines)}"
        for code in faults[fault()] if random.random() < 0.5 else [nuisance()]:
            if random.random() < 0.9:
                t += random.expovariate(1 / 5)
                yield t, machine, f"A{code}"


def own_habits(random: Random) -> Stream:
    """Ten machines share their codes, and each runs through them in its own way."""
    successors = [[random.sample(range(15), 2) for _ in range(15)] for _ in range(10)]
    last, t = [0] * 10, 0.0
    while True:
        t, machine = t + random.expovariate(1 / 60), random.randrange(10)
        last[machine] = successors[machine][last[machine]][random.random() < 0.25]
        yield t, f"M{machine}", f"A{last[machine]}"


def long_memory(random: Random) -> Stream:
    """Each code depends on the last three."""
    successors: dict[tuple[int, ...], int] = defaultdict(lambda: random.randrange(6))
    last, t = (0, 0, 0), 0.0
    while True:
        t, code = t + random.expovariate(1 / 100), successors[last] if random.random() < 0.8 else random.randrange(6)
        last = (*last[1:], code)
        yield t, "M0", f"A{code}"


def drifting(random: Random) -> Stream:
    """The plant's habits change as it is repaired and rebuilt."""
    successors, t, code = [random.randrange(30) for _ in range(30)], 0.0, 0
    while True:
        if random.random() < 0.01:
            successors[random.randrange(30)] = random.randrange(30)
        t, code = t + random.expovariate(1 / 100), successors[code] if random.random() < 0.7 else random.randrange(30)
        yield t, "M0", f"A{code}"


def noise(random: Random) -> Stream:
    """No order at all."""
    code, t = _skewed(random, 300), 0.0
    while True:
        t += random.expovariate(1 / 30)
        yield t, f"M{random.randrange(30)}", f"A{code()}"


SHAPES: dict[str, Callable[[Random], Stream]] = {
    shape.__name__: shape for shape in (chain, cascades, own_habits, long_memory, drifting, noise)
}


def made_up(shape: str, alarms: int, seed: int) -> list[Row]:
    return list(islice(SHAPES[shape](Random(seed)), alarms))


def baselines(rows: list[Row]) -> tuple[float, float]:
    """Accuracy on the last 30% of two plain forecasts, neither of which uses the time between alarms.

    One is the last alarm's commonest successor. The other blends what followed the last 1 to 4 alarms, per machine and
    pooled, trusting a longer history as it is seen more often.
    """
    counts: defaultdict[tuple[str | None, ...], Counter[str]] = defaultdict(Counter)
    recent: defaultdict[str, tuple[str, ...]] = defaultdict(tuple)
    first, successor_hits, blend_hits = int(0.7 * len(rows)), 0, 0
    for number, (_, machine, code) in enumerate(rows):
        last = recent[machine]
        keys = [(owner, *last[:order]) for order in range(len(last) + 1) for owner in (None, machine)]
        if number >= first:
            successors = counts[None, *last[:1]] or counts[None,]
            successor_hits += max(successors, key=successors.__getitem__) == code
            blend: Counter[str] = Counter()
            room = 1.0
            for chart in filter(None, (counts[key] for key in reversed(keys))):
                share = room / (chart.total() + 2 * len(chart))
                blend.update({each: share * count for each, count in chart.items()})
                room -= share * chart.total()
            blend_hits += max(blend, key=blend.__getitem__) == code
        for key in keys:
            counts[key][code] += 1
        recent[machine] = (code, *last[:3])
    return successor_hits / (len(rows) - first), blend_hits / (len(rows) - first)
