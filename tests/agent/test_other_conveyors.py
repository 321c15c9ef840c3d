"""Runs of a second conveyor model, written without sight of ours. Nothing is fitted to them."""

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
