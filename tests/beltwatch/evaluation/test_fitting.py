from random import Random

from agent.catalogue.signs import Sign, View
from beltwatch.evaluation.examples import examples
from beltwatch.evaluation.fitting import fit_forms
from beltwatch.evaluation.suites import trials_for
from sim.drawing import LEFT_OUT, hub_line
from tests.support.catalogue import CATALOGUE, NO_SITE


def test_fitting_is_seeded_and_finds_what_a_fault_shows():
    def fitted():
        runs = [each for seed in range(8) for each in examples("belt_break", seed, NO_SITE)]
        return fit_forms([each for each in runs if each.view is not View.ALARMS])

    (form,) = first = fitted()
    assert fitted() == first
    chances = {shows.sign: shows.p for shows in form.shows}
    assert chances[Sign.STANDSTILL] >= 0.9 and Sign.RISE not in chances


def test_every_cause_is_fitted_for_both_kinds_of_record():
    assert all(CATALOGUE.forms(cause, view) for cause in CATALOGUE.causes for view in View)


def test_the_families_that_are_left_out_of_the_fitting_are_scored():
    def families(line):
        is_of = (line.length_m >= 60, line.parcels_per_min <= 8, line.discharge_interlock and line.drive != "on_line")
        return {name for name, is_one in zip(LEFT_OUT, is_of, strict=True) if is_one}

    assert not any(families(hub_line(Random(seed))) for seed in range(500))
    scored = trials_for(["random-hub"], range(10))
    assert set().union(*(families(each.scenario.line) for each in scored)) == set(LEFT_OUT)
