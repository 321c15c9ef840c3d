"""Seeded runs to fit the reasoner on, each boiled down to the evidence that it gave from moment to moment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from math import ceil, inf, sqrt
from random import Random

from agent.catalogue import Catalogue
from agent.catalogue.signs import NUISANCES, Sign, View
from agent.incidents.evidence import Evidence, gather
from agent.incidents.tracker import TYPED, Tracker
from agent.observations import Kind, Observation
from agent.verdicts import HARMLESS
from beltwatch.evaluation.sights import Recorder, Sight
from beltwatch.evaluation.suites import (
    STOP_START_EXTRA_S,
    healthy_hub,
    healthy_stop_start,
    on_a_hub,
    on_a_steady_line,
    on_a_stop_start_line,
    on_this_line,
    shown_by_s,
)
from beltwatch.site import Site
from sim.drawing import drag_stage_s
from sim.effects import Effect
from sim.events import Alarm, Event, Nameplate, Place
from sim.headless import simulate
from sim.scenario import Scenario

STEADY_SHARE = 0.3
ANY_RAMP_SHARE = 0.4
OWN_LINE_SHARE = 0.6
MILDEST = 0.15
RAMP_SPREAD = 0.6  # a natural ramp is drawn from a log-normal about the usual one, or that of a drill
SIGHTS = {Sight.WHOLE: 0.85, Sight.NO_NAMEPLATE: 0.05, Sight.NO_ALARMS: 0.05, Sight.SLOW: 0.05}
MOMENTS = 12  # at most, of one run
LAST_WEIGHT = 0.4  # the last word before a repair matters most
LONGEST_S = 7_200.0
ALWAYS = (-inf, inf)


@dataclass(frozen=True, slots=True)
class Example:
    """One fault, or one harmless upset. The weights of its moments add up to 1."""

    cause: str
    place: Place | None
    moments: tuple[tuple[Evidence, float], ...]

    @property
    def view(self) -> View:
        return self.moments[-1][0].view


def examples(cause: str, seed: int, site: Site, *, stop_start: bool = False) -> list[Example]:
    """The examples that one run gives: as perception saw it and, unless `stop_start`, as a bare list of its alarms.

    No family of line in `LEFT_OUT` is drawn.
    """
    rng = Random(f"fit/{cause}/{seed}")
    if cause == HARMLESS:
        scenario = healthy_stop_start(rng) if stop_start else healthy_hub(rng, left_out=0.0)
    else:
        scenario = _scenario(cause, rng, site.base, stop_start)
    run = simulate(scenario, seed)
    events: list[Event] = []
    for batch in run.batches():
        events += batch
        if any(fault.end_s is not None for fault in run.truth()):
            break
    with_clears = rng.random() < 0.5  # people who type alarms seldom type their ends
    alarms = [event for event in events if isinstance(event, Alarm) and (event.active or with_clears)]
    (sight,) = rng.choices(list(SIGHTS), list(SIGHTS.values()))
    fault = next(iter(run.truth()), None)
    if cause != HARMLESS and fault is None:
        return []
    span, place = ((fault.start_s, fault.end_s or inf), fault.where) if fault else (ALWAYS, None)
    found = examples_in(Recorder(sight).keeps(events), site.catalogue, cause, span, place)
    found = [example for example in found if example.view is not View.ALARMS]
    return found if stop_start else found + examples_in(alarms, site.catalogue, cause, span, place)


def examples_in(
    events: Iterable[Event], catalogue: Catalogue, cause: str, span: tuple[float, float], place: Place | None
) -> list[Example]:
    """The examples in a record whose fault lasted for `span`. A fault is one, however many incidents it made."""
    incidents = [list(_moments(observed, nameplate, span)) for observed, nameplate in _incidents(catalogue, events)]
    if cause != HARMLESS:
        moments = list(chain.from_iterable(incidents))
        moments = [evidence for evidence in moments if not evidence.alarms_only] or moments
        incidents = [_without_passing_nuisances(moments)]
    else:
        incidents = [[evidence for evidence in moments if not _is_held(evidence)] for moments in incidents]
    return [Example(cause, place, _weighted(moments)) for moments in incidents if moments]


def _scenario(kind: str, rng: Random, base: Scenario, stop_start: bool) -> Scenario:
    """A drawn run with this fault. A site's own fault is mostly on the site's line, at about the pace that it says."""
    site = base.site
    row, is_own = site.rows[kind], kind in site.faults
    any_ramp = rng.random() < ANY_RAMP_SHARE and not is_own
    if stop_start:
        scenario = on_a_stop_start_line(kind, rng, any_ramp=any_ramp and rng.random() < 0.5, site=site)
    elif is_own and rng.random() < OWN_LINE_SHARE:
        scenario = on_this_line(kind, rng, base.line, site, mildest=MILDEST)
    elif rng.random() < STEADY_SHARE:
        scenario = on_a_steady_line(kind, rng, any_ramp=any_ramp, site=site)
    else:
        scenario = on_a_hub(kind, rng, any_ramp=any_ramp, left_out=0.0, mildest=MILDEST, site=site)
    (fault,) = scenario.faults
    if fault.ramp_s is None:
        slow_s, quick_s = row.ramp_s, row.lesson_ramp_s or row.ramp_s
        usual_s = rng.choice([slow_s, slow_s, sqrt(slow_s * quick_s), quick_s])
        fault = fault.model_copy(update={"ramp_s": usual_s * rng.lognormvariate(0, RAMP_SPREAD)})
    if Effect.HOLD in row.effects and fault.form is None:
        fault = fault.model_copy(update={"hold_after_s": drag_stage_s(rng)})
    duration_s = min(LONGEST_S, shown_by_s(fault, site)) + (STOP_START_EXTRA_S if stop_start else 0)
    return scenario.model_copy(update={"faults": (fault,), "duration_s": duration_s})


def _incidents(catalogue: Catalogue, events: Iterable[Event]) -> Iterator[tuple[list[Observation], Nameplate | None]]:
    """Each incident with all of its observations. An alarm that stays active does not hold one open."""
    tracker = Tracker(catalogue, rules=TYPED)
    nameplate, observed = None, []
    for event in events:
        if isinstance(event, Nameplate):
            nameplate = event
        observed += [found for found in tracker.see(event) if isinstance(found, Observation)]
    return ((list(group), nameplate) for incident, group in groupby(observed, lambda seen: seen.incident) if incident)


def _moments(
    observations: list[Observation], nameplate: Nameplate | None, span: tuple[float, float]
) -> Iterator[Evidence]:
    """The evidence at up to `MOMENTS` points of an incident. What came before or after the fault is left out."""
    observations = [seen for seen in observations if span[0] <= seen.t < span[1]]
    ends = [n for n, seen in enumerate(observations, 1) if seen.kind is not Kind.STATE or n == len(observations)]
    if len(ends) > MOMENTS:  # keep the first few, and a spread that is counted back from the last
        half = MOMENTS // 2
        spread = ends[::-1][:: ceil(len(ends) / half)]
        ends = ends[:half] + spread[::-1]
    for end in ends:
        evidence = gather(observations[:end], nameplate)
        if evidence.signs and not evidence.settled:
            yield evidence


def _is_held(evidence: Evidence) -> bool:
    """Whether it shows a wait for the next belt. Only time tells that from a blockage, so it is no harmless form."""
    return evidence.is_waiting and any(seen.sign in (Sign.BLOCKED, Sign.HELD_UP) for seen in evidence.signs)


def _without_passing_nuisances(moments: list[Evidence]) -> list[Evidence]:
    """The moments, less those that show only nuisances and waits which were gone by the last one."""
    if not moments:
        return []
    lasting = {(seen.sign, seen.place) for seen in moments[-1].signs}
    return [
        evidence
        for evidence in moments
        if any((seen.sign, seen.place) in lasting for seen in evidence.signs)
        or not (evidence.is_waiting or all(seen.sign in NUISANCES for seen in evidence.signs))
    ]


def _weighted(moments: list[Evidence]) -> tuple[tuple[Evidence, float], ...]:
    weights = [(1 - LAST_WEIGHT) / len(moments)] * len(moments)
    weights[-1] += LAST_WEIGHT
    return tuple(zip(moments, weights, strict=True))
