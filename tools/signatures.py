"""Fits the built-in reasoner to seeded runs, and rewrites agent/catalogue/signatures.toml. Run it with `make fit`."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from agent.catalogue import load_catalogue, parse_catalogue
from agent.catalogue.loader import BUILT_IN, SIGNATURES
from agent.catalogue.schema import HARMLESS, Fitted, Form, Shows
from beltwatch.evaluation.examples import Example, examples
from beltwatch.evaluation.fitting import calibrate, fit_forms
from sim.kinds import FAULTS

RUNS = 240  # of each fault, and twice as many of one that has a place. Every seed is below 1,000
HEALTHY_RUNS = 60
HELD_BACK = 3  # one example in so many calibrates the confidence, before it joins the rest
VIEWS = {"signals": False, "alarms": True}
HEAD = """\
# How each cause shows itself, fitted to simulated runs by `make fit`. Do not edit it. `schema.py` explains the keys.
# `signals` is for records that have readings, and `alarms` for bare lists of alarms.
"""


def collect() -> list[Example]:
    fitted = [kind for kind, cause in load_catalogue().causes.items() if kind in FAULTS and not cause.forms]
    runs = [(kind, seed) for kind in fitted for seed in range(RUNS * (1 + FAULTS[kind].has_place))]
    runs += [(HARMLESS, seed) for seed in range(HEALTHY_RUNS)]
    with ProcessPoolExecutor() as pool:
        return [each for found in pool.map(examples, *zip(*runs, strict=True), chunksize=8) for each in found]


def fit(found: Sequence[Example]) -> str:
    text = HEAD
    for view, alarms_only in VIEWS.items():
        own = [each for each in found if each.alarms_only == alarms_only]
        first = _forms([each for number, each in enumerate(own) if number % HELD_BACK])

        unfitted = "".join(_toml(each, Fitted(), first) for each in VIEWS)
        scaling = calibrate(parse_catalogue(BUILT_IN.read_text("utf-8"), unfitted), own[::HELD_BACK])
        text += _toml(view, scaling, _forms(own))
    return text


def _forms(found: Sequence[Example]) -> dict[str, Sequence[Form]]:
    causes = dict.fromkeys(each.cause for each in found)
    return {cause: fit_forms([each for each in found if each.cause == cause]) for cause in causes}


def _toml(view: str, scaling: Fitted, forms: Mapping[str, Sequence[Form]]) -> str:
    lines = ["", f"[{view}]", f"slope = {scaling.slope}", f"shift = {scaling.shift}"]
    for cause, form in ((cause, form) for cause, each in forms.items() for form in each):
        lines += ["", f"[[{view}.forms.{cause}]]", *[f'place = "{form.place}"'] * bool(form.place)]
        lines += [f"share = {form.share}", "shows = [", *map(_row, form.shows), "]"]
    return "\n".join(lines) + "\n"


def _row(shows: Shows) -> str:
    place = f', place = "{shows.place}"' if shows.place else ""
    traits = ", ".join(f"{trait.name.lower()} = {p}" for trait, p in shows.traits.items())
    named = f", traits = {{ {traits} }}" if traits else ""
    return f'    {{ sign = "{shows.sign.name.lower()}"{place}, p = {shows.p:g}, due_s = {shows.due_s:g}{named} }},'


if __name__ == "__main__":
    Path(str(SIGNATURES)).write_text(fit(collect()), "utf-8")
