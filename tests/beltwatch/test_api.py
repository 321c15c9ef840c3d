import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from beltwatch import api
from tests.support.alarms import ESTOP, HIGH, REFERENCE, TIMEOUT, json_lines
from tests.support.server import ROOT

GUIDE = (ROOT / "docs/python.md").read_text("utf-8")


def test_the_guide_names_the_whole_surface_and_its_examples_run():
    assert [name for name in api.__all__ if f"`{name}" not in GUIDE] == []
    examples = "\n".join(re.findall(r"^```python\n(.*?)^```", GUIDE, re.DOTALL | re.MULTILINE))
    Path("guide.py").write_text(examples)
    ran = subprocess.run([sys.executable, "guide.py"], capture_output=True, text=True, check=True)
    assert "seized roller" in ran.stdout


def test_events_give_the_verdicts_that_the_command_line_gives(cli):
    Path("run.jsonl").write_text(cli("simulate", "reference-jam", "--seed", 4).out)
    printed = [each["text"] for each in json_lines(cli("diagnose", "run.jsonl", "--json").out)]
    events = api.read_events("run.jsonl")
    assert events == list(api.simulate("reference-jam", 4))
    agent = api.Diagnoser()
    assert [each.text for part in (events[:900], events[900:]) for each in agent.feed(part)] == printed


def test_alarms_fed_one_at_a_time_are_one_incident():
    agent = api.Diagnoser()
    assert [agent.feed_alarms(text)[0].stage for text in (HIGH, TIMEOUT, ESTOP)] == [
        "watching",
        "emerging",
        "confirmed",
    ]


def test_runs_and_typed_alarms_follow_one_another_in_time_as_new_incidents():
    agent = api.Diagnoser()
    firsts = [
        *(agent.feed(api.simulate("jam"))[0] for _ in range(2)),
        agent.feed_alarms(REFERENCE.read_text())[0],
        agent.feed(api.simulate("overload"))[0],
    ]
    assert [each.incident for each in firsts] == [1, 2, 3, 4]
    assert [each.t for each in firsts] == sorted({each.t for each in firsts})


def test_feedback_teaches_and_forgetting_undoes_it():
    agent, alarms = api.Diagnoser(), REFERENCE.read_text()
    first = agent.feed_alarms(alarms)[-1]
    with pytest.raises(api.BeltwatchError, match="pass new_cause=True"):
        agent.feedback("Seized roller")
    agent.feedback("Seized roller", new_cause=True)
    second = agent.feed_alarms(alarms)[-1]
    assert (second.cause, second.episodes) == ("Seized roller", (1,))
    agent.finish()
    agent.forget(1)
    third = agent.feed_alarms(alarms)[-1]
    assert (third.cause, third.confidence) == (first.cause, first.confidence)


def test_evaluate_gives_what_the_command_prints(cli):
    printed = json.loads(cli("evaluate", "jam", "--seeds", "2-3", "--memory", "incident", "--jobs", 1, "--json").out)
    assert api.evaluate("jam", seeds=range(2, 4), memory="incident") == printed


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda: api.simulate("no-such"), "no such file or built-in scenario"),
        (lambda: api.Diagnoser("total"), "no memory strategy"),
        (lambda: api.Diagnoser().feed([HIGH]), "go to `feed_alarms`"),
        (lambda: api.Diagnoser().feed_alarms([HIGH]), "one string"),
        (lambda: api.Diagnoser().feedback("jam"), "no incident yet"),
        (lambda: api.read_events(REFERENCE), "holds typed alarms"),
        (lambda: api.evaluate("jam", seeds=range(0)), "`seeds` must be"),
        (lambda: api.evaluate("jam", seeds=[1, 2]), "`seeds` must be"),
        (lambda: api.Diagnoser(instructions=REFERENCE), "the text itself"),
        (lambda: api.Diagnoser(REFERENCE), "`memory` must be"),
        (lambda: api.Diagnoser().feedback(None), "must be a name"),
        (lambda: api.evaluate("jam", memory=[]), "at least one"),
    ],
)
def test_a_mistake_is_named(call, why):
    with pytest.raises(api.BeltwatchError, match=why):
        call()
