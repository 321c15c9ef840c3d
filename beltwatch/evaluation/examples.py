"""Seeded runs to fit the reasoner on, each boiled down to the evidence that it gave from moment to moment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from math import inf, sqrt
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
    """One run, as perception saw it and as a bare list of its alarms. No family of line in `LEFT_OUT` is drawn."""
    rng = Random(f"fit/{cause}/{seed}")
    run = simulate(healthy_hub(rng, left_out=0.0) if cause == HARMLESS else _scenario(cause, rng, site.base), seed)
    events: list[Event] = []
    for batch in run.batches():
        events += batch
        if any(fault.end_s is not None for fault in run.truth()):
            break
    with_clears = rng.random() < 0.5  # people who type alarms seldom type their ends
    alarms = [each for each in events if isinstance(each, Alarm) and (each.active or with_clears)]
    (sight,) = rng.choices(list(SIGHTS), list(SIGHTS.values()))
    fault = next(iter(run.truth()), None)
    start_t, end_t = (fault.start_s, fault.end_s or inf) if fault else (0.0, inf)
    found = []
    for alarms_only, record in ((False, Recorder(sight).keeps(events)), (True, alarms)):
        incidents = [
            list(_moments(each, nameplate, start_t, end_t)) for each, nameplate in _incidents(site.catalogue, record)
        ]
        incidents = [[each for each in moments if each.alarms_only == alarms_only] for moments in incidents]
        for moments in [[each for incident in incidents for each in incident]] if fault else incidents:
            if moments := _its_own(moments) if fault and moments else moments:
                found.append(Example(cause, fault.where if fault else None, alarms_only, _weighted(moments)))
    return found


def _scenario(kind: str, rng: Random, base: Scenario) -> Scenario:
    """A site's own fault is mostly on the site's line, and always builds up at about the pace that the site says."""
    site, row, is_own = base.site, base.site.rows[kind], kind in base.site.faults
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
    tracker, nameplate, observed = Tracker(catalogue, rules=TYPED), None, []
    for event in events:
        nameplate = event if isinstance(event, Nameplate) else nameplate
        observed += [found for found in tracker.see(event) if isinstance(found, Observation)]
    return ((list(group), nameplate) for incident, group in groupby(observed, lambda seen: seen.incident) if incident)


def _moments(seen: list[Observation], nameplate: Nameplate | None, start_t: float, end_t: float) -> Iterator[Evidence]:
    """What a healthy line did before the fault is no sign of it."""
    seen = [each for each in seen if start_t <= each.t < end_t]
    ends = [count for count, each in enumerate(seen, 1) if each.kind is not Kind.STATE or count == len(seen)]
    for count in (
        ends if len(ends) <= MOMENTS else [*ends[: MOMENTS // 2], *ends[:: -len(ends) // (MOMENTS // 2)][::-1]]
    ):
        evidence = gather(seen[:count], nameplate)
        if evidence.signs and not evidence.settled:
            yield evidence


def _its_own(moments: list[Evidence]) -> list[Evidence]:
    """Less those that show only nuisances which the fault, in the end, turned out not to bring."""
    lasting = {(seen.sign, seen.place) for seen in moments[-1].signs}
    return [e for e in moments if any(s.sign not in NUISANCES or (s.sign, s.place) in lasting for s in e.signs)]


def _weighted(moments: list[Evidence]) -> tuple[tuple[Evidence, float], ...]:
    share = (1 - LAST_WEIGHT) / len(moments)
    return (*((each, share) for each in moments[:-1]), (moments[-1], share + LAST_WEIGHT))
