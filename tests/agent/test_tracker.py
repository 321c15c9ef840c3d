"""Events in, incidents and their downtime out, with no agent."""

from dataclasses import replace
from itertools import count

import pytest

from agent.incidents.downtime import Stop, downtime_s, stops_in
from agent.incidents.tracker import FIRST_KEPT, LAST_KEPT, LIVE, PLANT, TYPED, Tracker
from sim.events import Alarm, RunState, State
from sim.scenario import Scenario
from tests.support.catalogue import CATALOGUE
from tests.support.runs import unattended

_ids = count(1)


def alarm(t, code, *, active=True, text="Words"):
    return Alarm(next(_ids), t, "line", "estop" if code == "estop" else "motor", code, text, 2, active)


def clear(t, code, text="Cleared"):
    return alarm(t, code, active=False, text=text)


def state(t, name):
    return State(next(_ids), t, "line", "controller", RunState(name))


def incidents(events, rules=PLANT):
    return list(Tracker(CATALOGUE, "CV-1", rules).incidents(events))


def test_an_incident_has_its_conveyor_span_observations_and_stops():
    (jam,) = incidents([alarm(0, "current_high"), alarm(60, "estop"), clear(61, "current_high"), clear(500, "estop")])
    assert (jam.id, jam.conveyor, jam.start_t, jam.end_t, jam.downtime_s) == (1, "CV-1", 0, 500, 440)
    assert jam.stops == (Stop(60, 500, RunState.EMERGENCY_STOP),)
    assert [(seen.id, seen.incident, seen.conveyor) for seen in jam.observations] == [
        (number, 1, "CV-1") for number in range(1, 5)
    ]


@pytest.mark.parametrize(
    "events",
    [
        [("estop", True, "Pressed"), ("estop", False, "")],
        [("estop", True, "Pressed")],
        [("underspeed", True, "Slow"), ("underspeed", False, "Cleared")],
    ],
    ids=["a stop with no end", "a stop that never cleared", "no word of a stop"],
)
def test_downtime_that_alarms_do_not_give_is_unknown(events):
    (found,) = incidents([alarm(0, code, active=active, text=text) for code, active, text in events])
    assert found.downtime_s is None


def test_a_belt_that_was_seen_to_run_on_has_no_downtime():
    events = unattended(Scenario(duration_s=300, faults=[{"kind": "belt_slip", "at_s": 60}]))
    assert [found.downtime_s for found in incidents(events, LIVE)] == [0]


def test_a_stop_that_outlasts_its_incident_counts_until_the_restart():
    events = [state(0, "running"), alarm(10, "current_high"), clear(15, "current_high"), state(20, "stopped")]
    (found,) = incidents([*events, state(1_000, "starting"), state(1_005, "running")])
    assert (found.end_t, found.stops) == (20, (Stop(20, 1_005),))


def test_signals_after_a_hole_do_not_say_when_the_belt_started():
    events = [alarm(10, "current_high"), clear(15, "current_high"), state(20, "stopped"), state(90, "stopped")]
    (found,) = incidents([*events, state(90_000, "running")])
    assert found.stops == (Stop(20, 90, is_open=True),)


def test_a_plants_incident_ends_soon_after_a_reset_and_otherwise_after_the_chosen_gap():
    stops = [alarm(0, "estop"), clear(100, "estop"), alarm(230, "estop"), clear(300, "estop")]
    assert [found.downtime_s for found in incidents(stops)] == [100, 70]
    assert [found.downtime_s for found in incidents(stops, LIVE)] == [170]
    apart = [alarm(0, "underspeed"), clear(0, "underspeed", ""), alarm(200, "underspeed")]
    assert [len(incidents(apart, replace(PLANT, quiet_s=gap_s))) for gap_s in (199, 201)] == [2, 1]


def test_a_typed_stop_that_is_never_reset_does_not_swallow_the_next():
    events = [alarm(0, "thermal_trip"), alarm(5_000, "estop"), clear(5_060, "estop")]
    assert [found.downtime_s for found in incidents(events, TYPED)] == [None, 60]


def test_a_flood_keeps_its_first_and_last_observations():
    (flood,) = incidents([alarm(t, "underspeed") for t in range(1_000)], TYPED)
    assert [seen.t for seen in flood.observations] == [*range(FIRST_KEPT), *range(1_000 - LAST_KEPT, 1_000)]


def test_a_runs_stops_include_those_outside_any_incident():
    events = [state(0, "starting"), state(2, "running"), state(50, "stopped"), state(80, "running")]
    stops = stops_in([*events, alarm(100, "estop"), state(100, "emergency stop"), clear(110, "estop")], until_t=130)
    assert stops == [Stop(50, 80), Stop(100, 130, RunState.EMERGENCY_STOP, is_open=True)]
    assert downtime_s(stops, watched=True) == 60


def test_stops_that_overlap_count_once():
    assert downtime_s([Stop(50, 120), Stop(0, 100), Stop(60, 70)], watched=False) == 120
