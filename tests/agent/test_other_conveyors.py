"""Runs of two other conveyor models, written without sight of ours. Nothing is fitted to them."""

import gzip
from pathlib import Path

import pytest

from tests.support.alarms import DATA, json_lines


@pytest.fixture
def verdicts(cli):
    def on(name):
        Path("run.jsonl").write_bytes(gzip.decompress((DATA / "recordings" / f"{name}.jsonl.gz").read_bytes()))
        return json_lines(cli("diagnose", "run.jsonl", "--json").out)

    return on


def test_two_healthy_hours_give_no_warning(verdicts):
    assert {each["stage"] for each in verdicts("a")} == {"normal"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("b", "downstream_blockage"),
        ("c", "sensor_dirty"),
        ("d", "sensor_stuck"),
        ("e", "jam"),
        ("f", "upstream_starvation"),
    ],
)
def test_the_fault_is_named_and_no_other_is_confirmed(verdicts, name, cause):
    said = verdicts(name)
    assert (said[-1]["cause"], said[-1]["also"]) == (cause, None)
    assert {each["cause"] for each in said if each["stage"] == "confirmed"} <= {cause}


@pytest.mark.parametrize("name", ["healthy-with-a-break", "healthy-queueing"])
def test_a_third_models_healthy_belt_that_sleeps_or_queues_gets_no_advice(verdicts, name):
    assert {each["stage"] for each in verdicts(f"stop-start/{name}")} <= {"normal", "watching"}


def test_a_third_models_faults_outlast_its_plcs_stops_and_its_operators_retries(verdicts):
    causes = ["belt_break", "belt_slip", "sensor_stuck", "phase_loss", "overload", "downstream_blockage"]
    said = {cause: verdicts(f"stop-start/{cause.replace('_', '-')}") for cause in causes}
    assert sum(said[cause][-1]["cause"] == cause for cause in causes) >= 5
    for cause in causes:
        assert {each["cause"] for each in said[cause] if each["stage"] == "confirmed"} <= {cause}


def test_no_all_clear_is_given_while_an_alarm_of_the_incident_is_active(verdicts):
    said = [each for each in verdicts("stop-start/false-all-clear") if each["incident"]]
    assert {each["incident"] for each in said} == {1}
    assert "normal" not in {each["stage"] for each in said}


@pytest.mark.parametrize("name", ["setpoint-lowered", "speed-raised-current-follows"])
def test_a_change_of_speed_is_said_to_be_one(cli, name):
    (said,) = json_lines(cli("diagnose", DATA / "recordings" / "stop-start" / f"{name}.csv", "--json").out)
    assert said["stage"] == "normal"
    assert said["text"].startswith("The speed was changed to ")
