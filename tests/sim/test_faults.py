from itertools import pairwise
from statistics import fmean

import pytest

from sim.events import EStop, Place, Proximity, RunState, Speed, State
from sim.headless import simulate
from sim.kinds import FAULTS
from sim.scenario import Scenario
from tests.support.runs import (
    FAULT_S,
    between,
    mean_amps,
    one_fault,
    parcels_seen,
    raised,
    raised_keys,
    unattended,
)

LINES = {
    "default": {"rated_amps": 10.0},
    "one parcel": {"rated_amps": 10.0, "length_m": 12, "speed_mps": 2, "parcels_per_min": 10, "noise": 2},
    "sixty parcels": {"rated_amps": 10.0, "length_m": 60, "speed_mps": 0.5, "parcels_per_min": 30, "noise": 2},
}


@pytest.fixture(params=LINES)
def mild(request):
    """The events of a fault at the lowest severity that must show, on a line that usually draws 8 A."""
    line = LINES[request.param]
    return lambda kind, duration_s=600, **plan: unattended(one_fault(kind, duration_s, line, severity=0.3, **plan))


def test_a_jam_drags_while_parcels_pass_and_then_holds_them(mild):
    events = mild("jam", where="middle", hold_after_s=100)
    assert mean_amps(events, 135, 215) == pytest.approx(12.1, abs=0.3)
    assert parcels_seen(events, "exit", 135, 215) > 10
    assert list(dict.fromkeys(raised_keys(events)))[:2] == ["current_high@motor", "eye_blocked@middle"]
    assert parcels_seen(events, "exit", 290, 600) == 0


def test_a_slipping_belt_is_slow_and_draws_less(mild):
    events = mild("belt_slip")
    assert fmean(speed.mps for speed in between(events, Speed, 400, 600)) < 0.8 * events[0].speed_mps
    assert mean_amps(events, 400, 600) < 7.5
    assert "underspeed@tail" in raised_keys(events)


def test_a_parted_belt_stands_still_while_the_motor_idles(mild):
    events = mild("belt_break")
    assert {speed.mps for speed in between(events, Speed, FAULT_S, 600)} == {0}
    assert mean_amps(events, FAULT_S, 600) == pytest.approx(4, abs=0.1)
    assert {"underspeed@tail", "current_low@motor"} <= set(raised_keys(events))


@pytest.mark.parametrize(
    ("kind", "early_amps", "late_amps"),
    [("overload", 8.1, 11.6), ("undervoltage", 9.9, 9.9), ("bearing_wear", 8.0, 8.1)],
)
def test_faults_of_current_alone_differ_by_their_onset(mild, kind, early_amps, late_amps):
    events = mild(kind)
    assert mean_amps(events, FAULT_S, FAULT_S + 18) == pytest.approx(early_amps, abs=0.4)
    assert mean_amps(events, 420, 600) == pytest.approx(late_amps, abs=0.3)
    assert parcels_seen(events, "exit", 420, 600) == pytest.approx(3 * events[0].parcels_per_min, rel=0.06)


def test_a_worn_bearing_draws_more_even_when_the_belt_is_empty():
    faults = [{"kind": "bearing_wear", "ramp_s": 0}, {"kind": "upstream_starvation"}]
    events = unattended(Scenario(duration_s=120, faults=faults))
    assert mean_amps(events, 60, 120) > 1.5 * events[0].empty_amps


def test_a_dirty_eye_lingers_then_chatters_then_goes_blind():
    events = unattended(one_fault("sensor_dirty", 800, where="middle"))

    def dwell_s(start_s, end_s):
        edges = [edge for edge in between(events, Proximity, start_s, end_s) if edge.source == "middle"]
        return fmean(b.t - a.t for a, b in pairwise(edges) if a.blocked)

    assert dwell_s(250, 310) > 1.15 * dwell_s(10, FAULT_S)
    assert list(dict.fromkeys(raised_keys(events))) == ["eye_chatter@middle", "eye_blocked@middle"]
    assert mean_amps(events, 500, 650) == pytest.approx(8.8, abs=0.2)


def test_a_mildly_dirty_eye_chatters_on_any_line(mild):
    assert set(raised_keys(mild("sensor_dirty", 900, where="exit"))) == {"eye_chatter@exit"}


@pytest.mark.parametrize(
    ("where", "stuck", "code", "next_eye"),
    [
        ("entry", "on", "eye_blocked", "middle"),
        ("entry", "off", "no_infeed", "middle"),
        ("middle", "on", "eye_blocked", "exit"),
        ("middle", "off", "parcel_overdue", "exit"),
    ],
)
def test_the_next_eye_keeps_counting_past_a_stuck_one(mild, where, stuck, code, next_eye):
    events = mild("sensor_stuck", where=where, stuck=stuck)
    assert raised_keys(events) == [f"{code}@{where}"]
    assert parcels_seen(events, where, FAULT_S + 1, 600) == 0
    assert parcels_seen(events, next_eye, 420, 600) > 25


def test_a_blockage_times_out_the_exit_before_the_current_climbs(mild):
    events = mild("downstream_blockage")
    assert raised_keys(events)[0] == "eye_blocked@exit"
    assert mean_amps(events, 170, 200) > 8.5


def test_starvation_empties_the_belt(mild):
    events = mild("upstream_starvation")
    assert raised_keys(events) == ["no_infeed@entry"]
    assert mean_amps(events, 300, 600) == pytest.approx(events[0].empty_amps, abs=0.05)


def test_a_lost_phase_trips_the_motor_which_then_will_not_start():
    events = list(simulate(one_fault("phase_loss", 700), 1))
    assert mean_amps(events, FAULT_S, 200) == pytest.approx(1.73 * 8.8, rel=0.03)
    assert raised_keys(events) == ["current_high@motor", "thermal_trip@motor", "start_failed@motor"]


def test_bad_estop_wiring_opens_one_channel_or_drops_both_briefly():
    seen = set()
    for seed in range(8):
        events = unattended(one_fault("estop_wiring", 240), seed)
        first, *later = between(events, EStop, FAULT_S, 240)
        both = first.channel_a_open and first.channel_b_open
        assert raised_keys(events) == (["estop@estop"] if both else ["estop@estop", "estop_mismatch@estop"])
        assert len(later) >= 4 if both else not later
        assert between(events, State, FAULT_S, 240)[0].state is RunState.EMERGENCY_STOP
        seen.add(both)
    assert seen == {True, False}


def test_a_motor_that_stalls_trips_on_overcurrent():
    faults = [{"kind": kind, "at_s": 30, "severity": 1.0, "ramp_s": 0} for kind in ("jam", "undervoltage")]
    events = unattended(Scenario(duration_s=60, faults=faults))
    assert raised(events)[-1].code == "overcurrent_trip"
    assert raised(events)[-1].value == pytest.approx(6.5 * 11 * 0.65, rel=0.05)  # at 65% of the voltage


def test_an_intermittent_fault_comes_and_goes():
    events = unattended(one_fault("undervoltage", 900, severity=1.0, intermittent=True))
    assert raised_keys(events).count("current_high@motor") >= 4


def test_a_fault_with_a_lifetime_ends_by_itself():
    run = simulate(one_fault("undervoltage", 400, lasts_s=100), 1)
    assert mean_amps(list(run), 230, 400) == pytest.approx(8.8, abs=0.2)
    assert [(fault.start_s, fault.end_s) for fault in run.truth()] == [(120, 220)]


def test_the_place_is_drawn_from_the_seed_when_none_is_given():
    runs = [simulate(one_fault("jam", 121), seed) for seed in range(12)]
    assert {run.truth()[0].where for run in runs if list(run)} == set(Place)


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_of_no_severity_changes_nothing(kind):
    assert unattended(one_fault(kind, 330, severity=0.0)) == unattended(Scenario(duration_s=330))
