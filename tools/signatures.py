"""Fits the built-in reasoner to seeded runs, and rewrites agent/catalogue/signatures.toml. Run it with `make fit`."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from agent.catalogue import load_catalogue, parse_catalogue
from agent.catalogue.loader import BUILT_IN, SIGNATURES
from agent.catalogue.schema import HARMLESS, Fitted
from beltwatch.evaluation.examples import Example, examples
from beltwatch.evaluation.fitting import VIEWS, as_toml, calibrate, forms_by_cause
from beltwatch.site import no_site
from sim.kinds import FAULTS

RUNS = 240  # of each fault, and twice as many of one that has a place. Every seed is below 1,000
HEALTHY_RUNS = 60
HELD_BACK = 3  # one example in so many calibrates the confidence, before it joins the rest
HEAD = """\
# How each cause shows itself, fitted to simulated runs by `make fit`. Do not edit it. `schema.py` explains the keys.
# `signals` is for records that have readings, and `alarms` for bare lists of alarms.
"""


def collect() -> list[Example]:
    fitted = [kind for kind, cause in load_catalogue().causes.items() if kind in FAULTS and not cause.forms]
    runs = [(kind, seed) for kind in fitted for seed in range(RUNS * (1 + FAULTS[kind].has_place))]
    runs += [(HARMLESS, seed) for seed in range(HEALTHY_RUNS)]
    with ProcessPoolExecutor() as pool:
        return [
            each
            for found in pool.map(partial(examples, site=no_site()), *zip(*runs, strict=True), chunksize=8)
            for each in found
        ]


def fit(found: Sequence[Example]) -> str:
    text = HEAD
    for view, alarms_only in VIEWS.items():
        own = [each for each in found if each.alarms_only == alarms_only]
        first = forms_by_cause([each for number, each in enumerate(own) if number % HELD_BACK])

        unfitted = "".join(as_toml(each, Fitted(), first) for each in VIEWS)
        scaling = calibrate(parse_catalogue(BUILT_IN.read_text("utf-8"), unfitted), own[::HELD_BACK])
        text += as_toml(view, scaling, forms_by_cause(own))
    return text


if __name__ == "__main__":
    Path(str(SIGNATURES)).write_text(fit(collect()), "utf-8")
