"""The examples in docs/develop.md, added just as a developer would add them, in a copy of the source."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.server import ROOT

GUIDE = (ROOT / "docs/develop.md").read_text("utf-8")
ROW, ENTRY = re.findall(r"^```toml\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)
(STRATEGY,) = re.findall(r"^```python\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE)
SCENARIO = """
duration_s = 900
faults = [{kind = "seized_roller", at_s = 400, severity = 0.9}]
actions = [{at_s = 480, do = "run_check", check = "bearing_temperature"}]
"""
DRILL = """
import json
from tests.support.drills import last_debrief, mend, start_drill
from tests.support.lines import HandCranked
line = HandCranked()
start_drill(line, "run.toml", toml=open("run.toml", "rb").read())
mend(line, "seized_roller")
debrief = last_debrief(line)
line.close()
print(json.dumps([debrief.truth, debrief.score.result]))
"""


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    copy = tmp_path_factory.mktemp("extended")
    for package in ("sim", "agent"):
        shutil.copytree(ROOT / package, copy / package)
    for name, text in (("sim/faults.toml", ROW), ("agent/catalogue/conveyor.toml", ENTRY)):
        with (copy / name).open("a") as file:
            file.write(f"\n{text}")
    (copy / "agent/memory/strategies/last.py").write_text(STRATEGY)
    return copy


@pytest.fixture
def run(extended, tmp_path):
    (tmp_path / "run.toml").write_text(SCENARIO)

    def python(*args, stdin=None):
        env = {**os.environ, "PYTHONPATH": f"{extended}{os.pathsep}{ROOT}"}
        ran = subprocess.run([sys.executable, *args], input=stdin, env=env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    return python


@pytest.mark.slow
def test_a_new_fault_is_injected_diagnosed_advised_on_and_asked_about(run):
    events = run("-m", "beltwatch", "simulate", "run.toml")
    verdicts = run("-m", "beltwatch", "diagnose", "-", "--line", "line-1", "--json", "--prompts", "sent", stdin=events)
    assert json.loads(verdicts.splitlines()[-1])["cause"] == "seized_roller"
    advisory = json.loads(run("-m", "beltwatch", "review", "list", "--json"))[0]
    assert "Find the roller that does not turn." in advisory["steps"]
    assert "Signs of seized roller" in run("-m", "beltwatch", "ask", "how do I fix a roller?")


def test_a_new_fault_is_drilled(run):
    truth, result = json.loads(run("-c", DRILL))
    assert (truth.partition(" near the ")[0], result) == ("seized roller", "passed")


def test_a_new_strategy_takes_one_file(run):
    (score,) = json.loads(run("-m", "beltwatch", "evaluate", "jam", "--seeds", "1", "--memory", "last", "--json"))
    assert (score["memory"], score["cases"]) == ("last", 1)
    assert "last" in run("-m", "beltwatch", "diagnose", "--help")
