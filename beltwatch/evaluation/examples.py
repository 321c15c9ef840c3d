"""Seeded runs to fit the reasoner on, each boiled down to the evidence that it gave from moment to moment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from math import ceil, inf, sqrt
from random import Random

from agent.catalogue import Catalogue
from agent.catalogue.schema import HARMLESS
from agent.catalogue.signs import NUISANCES
from agent.incidents.evidence import Evidence, gather
from agent.incidents.tracker import TYPED, Tracker
from agent.observations import Kind, Observation
from beltwatch.evaluation.sights import Recorder, Sight
from beltwatch.evaluation.suites import healthy_hub, on_a_hub, on_a_steady_line, on_this_line, shown_by_s
from beltwatch.site import Site
from sim.drawing import drag_stage_s
from sim.effects import Effect
from sim.events import Alarm, Event, Nameplate, Place
from sim.headless import simulate
from sim.scenario import Scenario
from sim.views import FaultRecord

STEADY_SHARE = 0.3
ANY_RAMP_SHARE = 0.4
OWN_LINE_SHARE = 0.6
MILDEST = 0.15
RAMP_SPREAD = 0.6  # a natural ramp is drawn from a log-normal about the usual one, or that of a drill
SIGHTS = {Sight.WHOLE: 0.85, Sight.NO_NAMEPLATE: 0.05, Sight.NO_ALARMS: 0.05, Sight.SLOW: 0.05}
MOMENTS = 12  # at most, of one run
LAST_WEIGHT = 0.4  # the last word before a repair matters most
LONGEST_S = 7_200.0


@dataclass(frozen=True, slots=True)
class Example:
    """One fault, or one harmless upset. The weights of its moments add up to 1."""

    cause: str
    place: Place | None
    alarms_only: bool
    moments: tuple[tuple[Evidence, float], ...]


def examples(cause: str, seed: int, site: Site) -> list[Example]:
    """The examples that one run gives: as perception saw it, and as a bare list of its alarms.

    No family of line in `LEFT_OUT` is drawn.
    """
    rng = Random(f"fit/{cause}/{seed}")
    run = simulate(healthy_hub(rng, left_out=0.0) if cause == HARMLESS else _scenario(cause, rng, site.base), seed)
    events: list[Event] = []
    for batch in run.batches():
        events += batch
        if any(fault.end_s is not None for fault in run.truth()):
            break
    with_clears = rng.random() < 0.5  # people who type alarms seldom type their ends
    alarms = [event for event in events if isinstance(event, Alarm) and (event.active or with_clears)]
    (sight,) = rng.choices(list(SIGHTS), list(SIGHTS.values()))
    fault = next(iter(run.truth()), None)
    found = []
    for alarms_only, recorded in ((False, Recorder(sight).keeps(events)), (True, alarms)):
        incidents = [
            [evidence for evidence in _moments(observations, nameplate, fault) if evidence.alarms_only == alarms_only]
            for observations, nameplate in _incidents(site.catalogue, recorded)
        ]
        if fault:  # a fault is one example, however many incidents it made
            incidents = [_without_passing_nuisances(list(chain.from_iterable(incidents)))]
        place = fault.where if fault else None
        found += [Example(cause, place, alarms_only, _weighted(moments)) for moments in incidents if moments]
    return found


def _scenario(kind: str, rng: Random, base: Scenario) -> Scenario:
    """A drawn run with this fault. A site's own fault is mostly on the site's line, at about the pace that it says."""
    site = base.site
    row, is_own = site.rows[kind], kind in site.faults
    any_ramp = rng.random() < ANY_RAMP_SHARE and not is_own
    if is_own and rng.random() < OWN_LINE_SHARE:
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
    return scenario.model_copy(update={"faults": (fault,), "duration_s": min(LONGEST_S, shown_by_s(fault, site))})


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
    observations: list[Observation], nameplate: Nameplate | None, fault: FaultRecord | None
) -> Iterator[Evidence]:
    """The evidence at up to `MOMENTS` points of an incident. What came before or after the fault is left out."""
    if fault:
        observations = [seen for seen in observations if fault.start_s <= seen.t < (fault.end_s or inf)]
    ends = [n for n, seen in enumerate(observations, 1) if seen.kind is not Kind.STATE or n == len(observations)]
    if len(ends) > MOMENTS:  # keep the first few, and a spread that is counted back from the last
        half = MOMENTS // 2
        spread = ends[::-1][:: ceil(len(ends) / half)]
        ends = ends[:half] + spread[::-1]
    for end in ends:
        evidence = gather(observations[:end], nameplate)
        if evidence.signs and not evidence.settled:
            yield evidence


def _without_passing_nuisances(moments: list[Evidence]) -> list[Evidence]:
    """The moments, less those that show only nuisances which were gone by the last one."""
    if not moments:
        return []
    lasting = {(seen.sign, seen.place) for seen in moments[-1].signs}
    return [
        evidence
        for evidence in moments
        if any(seen.sign not in NUISANCES or (seen.sign, seen.place) in lasting for seen in evidence.signs)
    ]


def _weighted(moments: list[Evidence]) -> tuple[tuple[Evidence, float], ...]:
    weights = [(1 - LAST_WEIGHT) / len(moments)] * len(moments)
    weights[-1] += LAST_WEIGHT
    return tuple(zip(moments, weights, strict=True))
