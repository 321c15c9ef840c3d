from dataclasses import replace
from itertools import groupby, takewhile

import pytest

from agent.agent import Agent
from agent.memory.context import Context
from agent.perception import Perception
from agent.reasoners.local.builtin import BuiltIn
from agent.reasoners.prompt import MAX_TEXT_CHARS, frame_for
from sim.events import Alarm, Check, CheckName, Finding, Place
from sim.kinds import FAULTS
from sim.scenario import Scenario, load_scenario
from tests.support.alarms import ESTOP, HIGH, TIMEOUT, agent_for, alarm, jam, turns
from tests.support.catalogue import CATALOGUE
from tests.support.runs import attended, one_fault, unattended

LINES = [
    {"rated_amps": 5, "length_m": 14, "speed_mps": 1.6, "parcels_per_min": 12, "noise": 2},
    {"rated_amps": 36, "length_m": 55, "speed_mps": 0.6, "parcels_per_min": 28, "noise": 2},
]


def opinions(events):
    return [turn.verdict.opinion for turn in turns(Agent(CATALOGUE), events)]


def before_the_restart(events):
    played = takewhile(lambda turn: turn.observations[-1].code != "running", turns(Agent(CATALOGUE), events))
    return [turn.verdict.opinion for turn in played]


def on_typed(events, strategy="layered"):
    return [turn.verdict.opinion for turn in turns(agent_for(strategy), events)]


def checked(name, finding):
    return Check(10**9, 8 * 3600 + 500, "a", "field", CheckName(name), Finding(finding), "Checked")


def opinion_on(events):
    perception = Perception(CATALOGUE)
    seen = [each for event in events for each in perception.see(event)]
    new = tuple(replace(each, id=number, incident=9) for number, each in enumerate(seen, 1))
    return BuiltIn().opine(Context(frame_for(CATALOGUE, None), new))


def test_every_fault_has_words_a_prior_and_a_signature():
    assert set(CATALOGUE.causes) == set(FAULTS)


@pytest.mark.parametrize("strategy", ["full", "layered"])
@pytest.mark.parametrize("events", [jam(), jam(amps="12.6"), [alarm(0, text) for text in (HIGH, TIMEOUT, ESTOP)]])
def test_the_typed_reference_jam_emerges_and_is_confirmed_with_its_look_alikes(strategy, events):
    said = on_typed(events, strategy)
    assert [(each.stage, each.cause) for each in said] == [
        ("watching", "jam"),
        ("emerging", "jam"),
        ("confirmed", "jam"),
    ]
    assert [each.check for each in said] == ["walk_line", "walk_line", None]
    assert said[-1].evidence == (1, 2, 3)
    assert said[-1].text == (
        "Jam. The motor current was high, then an eye stayed blocked and the E-stop was pressed. "
        "A downstream blockage and an overload can give the same alarms."
    )


def test_without_memory_nothing_gets_past_watching():
    assert {each.stage for each in on_typed(jam(), "none")} == {"watching"}


@pytest.mark.parametrize(
    "lines",
    [
        [(0, TIMEOUT), (30, HIGH), (120, ESTOP)],
        [(0, HIGH), (25_000, TIMEOUT), (54_000, ESTOP)],
        [(0, "Motor current 3.9 A, low limit 4.5 A"), (20, TIMEOUT), (120, ESTOP)],
        [(0, HIGH), (30, "Motor current back to normal"), (300, TIMEOUT), (420, ESTOP)],
    ],
    ids=["another order", "hours apart", "low current", "current recovered"],
)
def test_the_same_alarms_told_otherwise_confirm_no_jam(lines):
    opinion = opinion_on([alarm(t, text) for t, text in lines])
    assert (opinion.stage, opinion.cause) != ("confirmed", "jam")


@pytest.mark.parametrize("nuisance", ["Door {} open", "Entry eye chattering", "Photo-eye flickering", "No infeed"])
def test_forty_nuisance_alarms_do_not_hide_the_typed_jam(nuisance):
    events = jam() + [alarm(8 * 3600 + 5 + 10 * each, nuisance.format(each)) for each in range(40)]
    last = on_typed(sorted(events, key=lambda event: event.t))[-1]
    assert (last.stage, last.cause) == ("confirmed", "jam")


@pytest.mark.parametrize("code", ["door_open", "eye_chatter", "eye_blocked", "parcel_overdue", "no_infeed"])
def test_forty_flapping_alarms_do_not_hide_the_simulated_jam(code):
    noise = [Alarm(10**6 + n, 70 + 5 * n, "line-1", "entry", code, "Nuisance", 3, n % 2 == 0) for n in range(80)]
    last = opinions(sorted(attended(load_scenario("reference-jam")) + noise, key=lambda event: event.t))[-1]
    assert (last.stage, last.cause) == ("confirmed", "jam")


def test_an_alarm_that_cannot_be_placed_is_unknown_and_said_to_be():
    (alone,) = on_typed([alarm(0, "Gearbox oil temperature high")])
    assert (alone.stage, alone.cause) == ("watching", "unknown")
    assert "kept as an unknown alarm" in alone.text
    assert "unknown alarm" in on_typed([alarm(0, HIGH), alarm(1, "Door open")])[-1].text


@pytest.mark.parametrize("seed", range(5))
def test_the_simulated_reference_jam_moves_through_the_stages_without_changing_its_cause(seed):
    said = opinions(attended(load_scenario("reference-jam"), seed))
    assert [stage for stage, _ in groupby(each.stage for each in said)] == ["watching", "emerging", "confirmed"]
    assert {(each.cause, each.also) for each in said} == {("jam", None)}
    assert said[-1].place == "middle"


@pytest.mark.parametrize("line", LINES, ids=["short", "long"])
@pytest.mark.parametrize("kind", FAULTS)
def test_each_fault_is_named_from_the_signals_alone_and_no_other_is_confirmed(kind, line):
    said = before_the_restart(attended(one_fault(kind, 3000 if kind == "bearing_wear" else 800, line), seed=3))
    assert (said[-1].cause, said[-1].also) == (kind, None)
    assert {each.cause for each in said if each.stage == "confirmed"} <= {kind}
    for each in said:
        assert (each.stage == "confirmed") == (each.confidence >= 0.85)
        assert each.also or sum(candidate.p for candidate in each.candidates) <= 1 + 1e-9
        assert len(each.text) <= MAX_TEXT_CHARS


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("lookalike-blockage", ("downstream_blockage", None)),
        ("lookalike-overload", ("overload", "sensor_stuck")),
        ("needless-estop", ("unknown", None)),
    ],
)
def test_a_look_alike_is_never_confirmed_as_a_jam(name, causes):
    said = before_the_restart(attended(load_scenario(name)))
    assert (said[-1].cause, said[-1].also) == causes
    assert ("confirmed", "jam") not in {(each.stage, each.cause) for each in said}


def test_a_gradual_climb_that_lasts_does_not_help_to_confirm_a_jam():
    """On a sparse line the timeout stops the infeed before any parcel has passed the stuck eye."""
    line = {"rated_amps": 40, "length_m": 60, "speed_mps": 2, "parcels_per_min": 10}
    faults = [
        {"kind": "overload", "at_s": 200, "severity": 0.6},
        {"kind": "sensor_stuck", "at_s": 500, "where": "entry", "stuck": "on"},
    ]
    said = opinions(attended(Scenario(duration_s=900, line=line, faults=faults), seed=677))
    assert any("blocked" in each.text for each in said)
    assert ("confirmed", "jam") not in {(each.stage, each.cause) for each in said}
    assert said[-1].check


def test_a_jam_amid_chatter_names_both_with_the_jam_first():
    last = opinions(attended(load_scenario("jam-amid-chatter")))[-1]
    assert (last.stage, last.cause, last.also) == ("confirmed", "jam", "sensor_dirty")


def test_wear_is_named_before_any_alarm_with_the_time_left():
    last = opinions(attended(one_fault("bearing_wear", 2700)))[-1]
    assert last.cause == "bearing_wear"
    assert "reaches the limit in about" in last.text


def test_a_jam_that_frees_itself_is_not_taken_for_a_stuck_eye():
    said = opinions(attended(one_fault("jam", 700, where="exit", hold_after_s=60, lasts_s=150), seed=2))
    assert {each.also for each in said} == {None}
    assert said[-1].text.endswith("The trouble has cleared.")


def test_doubt_is_put_as_a_choice_and_checks_settle_it():
    events = [alarm(8 * 3600, "Motor current 12.6 A, limit 12 A")]
    first = opinion_on(events)
    assert (first.check, "It could be a jam, " in first.text) == ("walk_line", True)
    second = opinion_on([*events, checked("walk_line", "normal")])
    assert second.cause != "jam" and second.check == CATALOGUE.causes[second.cause].check
    third = opinion_on([*events, checked("supply_voltage", "low_volts")])
    assert (third.stage, third.cause, third.check) == ("confirmed", "undervoltage", None)


def test_what_speaks_against_the_cause_and_what_is_missing_are_given():
    opinion = opinion_on([*jam(), checked("walk_line", "normal")])
    assert opinion.stage != "confirmed"
    assert (opinion.cause, opinion.against) == ("jam", (4,))
    dragging = opinion_on([alarm(8 * 3600, HIGH), checked("walk_line", "parcel_caught")])
    assert (dragging.cause, dragging.missing) == ("jam", ("an eye stayed blocked",))


def test_a_verdict_says_what_its_cause_could_be_hiding():
    last = before_the_restart(attended(one_fault("belt_break", 400)))[-1]
    assert last.text.endswith("No other fault can show until the belt moves again.")


def test_a_check_that_finds_nothing_lowers_a_verdict_from_the_signals():
    events = unattended(one_fault("jam", 300, hold_after_s=600))
    nothing = Check(10**9, 301, "line-1", "field", CheckName.WALK_LINE, Finding.NORMAL, "Nothing caught")
    *_, before, after = opinions([*events, nothing])
    assert (before.stage, before.cause) == ("emerging", "jam")
    assert after.cause != "jam"


def test_a_burst_of_chatter_stays_at_watching_asks_for_no_check_and_fades():
    def burst(id_, t, source, active):
        return Alarm(10**6 + id_, t, "line-1", source, "eye_chatter", "Chatter", 3, active)

    flap = [burst(2 * n + k, 200 + 14 * n + 15 * k, eye, not k) for n, eye in enumerate(Place) for k in (0, 1)]
    hub = Scenario(duration_s=600, line={"traffic": "hub", "double_pulses": 0})
    said = opinions(sorted(unattended(hub) + flap, key=lambda event: event.t))
    assert [(each.stage, each.check) for each in said] == [("watching", None)] * 6 + [("normal", None)]
    assert "often happens on a healthy line" in said[0].text


def test_lulls_that_set_off_a_short_timer_give_no_advice():
    line = {"traffic": "hub", "no_infeed_s": 45, "lull_every_s": 120, "lull_s": 100, "low_amps": 7.3}
    said = opinions(unattended(Scenario(duration_s=2400, line=line)))
    assert {each.stage for each in said} <= {"normal", "watching"}
    assert sum(each.cause == "upstream_starvation" for each in said) > 4
