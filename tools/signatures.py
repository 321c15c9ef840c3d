"""Fits the built-in reasoner to seeded runs, and rewrites agent/catalogue/signatures.toml. Run it with `make fit`."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from math import inf
from operator import call
from pathlib import Path

from agent.catalogue import load_catalogue, parse_catalogue
from agent.catalogue.loader import BUILT_IN, SIGNATURES
from agent.catalogue.schema import Fitted
from agent.catalogue.signs import View
from agent.verdicts import HARMLESS
from beltwatch.evaluation.examples import ALWAYS, Example, examples, examples_in
from beltwatch.evaluation.fitting import as_toml, calibrate, forms_by_cause
from beltwatch.site import no_site
from benchmarks.lines import FITTED_ON, record_of
from sim.events import Place
from sim.kinds import FAULTS

# Runs of each fault, and twice as many of one that has a place. Every seed is below 1,000.
RUNS, STOP_START_RUNS, OTHER_RUNS = 240, 40, 15
HEALTHY_RUNS, STOP_START_HEALTHY_RUNS, OTHER_HEALTHY_RUNS = 60, 16, 12
HELD_BACK = 3  # one example in so many calibrates the confidence, before it joins the rest
HEAD = """\
# How each cause shows itself, fitted to simulated runs by `make fit`. Do not edit it. `schema.py` explains the keys.
# There is one part for each kind of record: see `View` in `signs.py`.
"""

Run = Callable[[], list[Example]]


def on_another_model(model: str, cause: str, seed: int) -> list[Example]:
    """The examples in one run of an independent model. It does not say where a fault is, so the signs do."""
    if cause == HARMLESS:
        return examples_in(record_of(model, None, seed, hours=2)[0], load_catalogue(), cause, ALWAYS, None)
    events, start_s = record_of(model, cause, seed)
    found = examples_in(events, load_catalogue(), cause, (inf if start_s is None else start_s, inf), None)
    if not found or not FAULTS[cause].has_place:
        return found
    places = [seen.place for seen in found[0].moments[-1][0].signs if seen.place]
    return [replace(found[0], place=places[0] if places else list(Place)[seed % len(Place)])]


def runs() -> tuple[list[Run], list[Run]]:
    """The runs of belts that never pause, and those of belts that stop and start."""
    site, steady, stop_start = no_site(), list[Run](), list[Run]()
    counts = {HARMLESS: (HEALTHY_RUNS, STOP_START_HEALTHY_RUNS, OTHER_HEALTHY_RUNS)}
    for kind, row in FAULTS.items():
        times = 2 if row.has_place else 1
        counts[kind] = times * RUNS, times * STOP_START_RUNS, OTHER_RUNS // 3 if row.is_slow else times * OTHER_RUNS
    for cause, (own, own_stop_start, others) in counts.items():
        steady += [partial(examples, cause, seed, site) for seed in range(own)]
        stop_start += [partial(examples, cause, seed, site, stop_start=True) for seed in range(own_stop_start)]
        stop_start += [partial(on_another_model, model, cause, seed) for model in FITTED_ON for seed in range(others)]
    return steady, stop_start


def collect(some: Sequence[Run]) -> list[Example]:
    with ProcessPoolExecutor() as pool:
        return [example for found in pool.map(call, some, chunksize=8) for example in found]


def fit(steady: Sequence[Example], stop_start: Sequence[Example]) -> str:
    """The signatures file. Belts that stop and start have their own part, even those that fail before they show it."""
    text = HEAD
    for view in View:
        if view is View.STOP_START:
            own = [example for example in (*steady, *stop_start) if example.view is view]
            own += [example for example in stop_start if example.view is View.SIGNALS]
        else:
            own = [example for example in steady if example.view is view]
        first = forms_by_cause([example for number, example in enumerate(own) if number % HELD_BACK])
        trial = parse_catalogue(BUILT_IN.read_text("utf-8"), "".join(as_toml(other, Fitted(), first) for other in View))
        text += as_toml(view, calibrate(trial, own[::HELD_BACK]), forms_by_cause(own))
    return text


if __name__ == "__main__":
    Path(str(SIGNATURES)).write_text(fit(*map(collect, runs())), "utf-8")
