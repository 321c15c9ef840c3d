import json
import re
from itertools import product

import pytest

from sim.commands import Start, Stop
from sim.events import RunState, State
from sim.headless import simulate
from sim.kinds import FAULTS
from sim.scenario import Scenario, TimedCommand, load_scenario, scenario_names
from tests.support.runs import attended, raised, raised_keys

THREE_ALARMS = ["current_high", "eye_blocked", "estop"]


@pytest.mark.parametrize("seed", range(10))
def test_the_reference_jam_raises_its_three_alarms_on_time(seed):
    run = simulate(load_scenario("reference-jam"), seed)
    events = list(run)
    high, timeout, estop = raised(events)
    assert [high.code, timeout.code, estop.code] == THREE_ALARMS
    assert (high.value, high.limit) == (pytest.approx(15.2, abs=0.7), 12)
    assert (timeout.value, timeout.limit, timeout.t - high.t) == (8, 8, pytest.approx(300, abs=3))
    assert estop.t - timeout.t == 120
    assert [event.state for event in events if isinstance(event, State)] == [RunState.RUNNING, RunState.EMERGENCY_STOP]
    assert [fault.end_s for fault in run.truth()] == [None]


@pytest.mark.parametrize("name", ["lookalike-blockage", "lookalike-overload"])
@pytest.mark.parametrize("seed", range(5))
def test_a_lookalike_raises_the_same_three_alarms(name, seed):
    assert {alarm.code for alarm in raised(attended(load_scenario(name), seed))} == set(THREE_ALARMS)


@pytest.mark.parametrize("kind", FAULTS)
def test_each_kind_has_a_scenario_that_ends_repaired_and_never_names_it(kind):
    run = simulate(load_scenario(kind), 1)
    events = list(run)
    assert [(fault.kind, fault.end_s is not None) for fault in run.truth()] == [(kind, True)]
    assert [event.state for event in events if isinstance(event, State)][-1] is RunState.RUNNING
    assert all(alarm.t < run.truth()[0].end_s for alarm in raised(events))
    text = json.dumps([event.to_json() for event in events if event.kind not in ("current", "speed")])
    assert not re.search("jam|slip|break|overload|wear|dirty|stuck|blockage|starv|voltage|phase|wiring", text.lower())


def test_the_operator_restarts_after_a_needless_estop():
    events = attended(load_scenario("needless-estop"))
    assert raised_keys(events) == ["estop@estop"]
    assert [event.state for event in events if isinstance(event, State)][-1] is RunState.RUNNING


def test_the_mixed_week_holds_every_kind():
    assert {fault.kind for fault in load_scenario("mixed-week").faults} == set(FAULTS)


def test_every_built_in_scenario_describes_itself():
    assert all(load_scenario(name).description for name in scenario_names())


@pytest.mark.parametrize(("length_m", "speed_mps", "parcels_per_min"), list(product((12, 60), (0.5, 2), (10, 30))))
def test_a_healthy_line_raises_no_alarm_through_stops_and_starts(length_m, speed_mps, parcels_per_min):
    line = {"rated_amps": 4, "length_m": length_m, "speed_mps": speed_mps, "parcels_per_min": parcels_per_min}
    stops = [TimedCommand(at_s=at_s + 0.37, command=Stop()) for at_s in range(300, 1500, 301)]
    starts = [TimedCommand(at_s=stop.at_s + 60, command=Start()) for stop in stops]
    events = attended(Scenario(duration_s=1800, line=line | {"noise": 2}, actions=stops + starts))
    assert raised(events) == []
    assert sum(isinstance(event, State) and event.state is RunState.RUNNING for event in events) == 5
