"""Verdicts, prompts and scores, held still while the code beneath them is rearranged."""

import json
import os
import re
from hashlib import sha256
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"
GOLDEN = DATA / "golden/verdicts.json"
STRATEGIES = ("none", "full", "window", "summary", "vector", "layered")
SCENARIOS = [
    "bearing-wear",
    "belt-break",
    "belt-slip",
    "downstream-blockage",
    "estop-wiring",
    "jam",
    "jam-amid-chatter",
    "lookalike-blockage",
    "lookalike-overload",
    "needless-estop",
    "overload",
    "phase-loss",
    "recurring-jam",
    "reference-jam",
    "sensor-dirty",
    "sensor-stuck",
    "undervoltage",
    "upstream-starvation",
]
QUESTIONS = [
    "why do you think so?",
    "has this happened before?",
    "what should I check?",
    "signs of a stuck eye",
    "steps for a jam",
    "how do I fix the estop wiring",
    "is the bearing worn",
    "summarise the shift",
    "is the advisory approved?",
    "a box is stuck",
]


def holds(name, *texts):
    found = sha256("".join(texts).encode()).hexdigest()[:24]
    golden = json.loads(GOLDEN.read_text())
    if os.environ.get("BELTWATCH_TEST_WRITE_GOLDEN"):
        golden[name] = found
        GOLDEN.write_text(json.dumps(golden, indent=1) + "\n")
    return golden[name] == found


@pytest.mark.parametrize(
    "name", [*SCENARIOS, "reference-jam.txt", "hours-apart.txt", "low-current.txt", "wordings.txt"]
)
def test_verdicts_and_prompts(cli, name):
    Path("input").write_text((DATA / name).read_text() if "." in name else cli("simulate", name, "--seed", 1).out)
    for strategy in STRATEGIES:
        ran = cli("diagnose", "input", "--memory", strategy, "--json", "--prompts", "prompts")
        assert ran.code == 0
        assert holds(f"{name}/{strategy}", ran.out, Path("prompts").read_text())


@pytest.mark.parametrize("suite", ["random", "random-pairs"])
def test_scores(cli, suite):
    ran = cli("evaluate", suite, "--seeds", 1, "--memory", "layered", "--jobs", 1, "--json")
    assert ran.code == 0
    assert holds(suite, ran.out)


def test_advice_and_answers(cli):
    for name in ("reference-jam", "sensor-stuck", "reference-jam"):
        Path("input").write_text(cli("simulate", name).out)
        assert holds(
            f"stored/{name}/{len(cli('review', 'list').out)}", cli("diagnose", "input", "--line", "line-1").out
        )
    released_fields = re.sub(r', "version": \d+', "", cli("review", "list", "--json").out)
    assert holds("advisories", released_fields, cli("memory", "list").out)
    assert holds("answers", *(cli("ask", question, "--json", "--user", "a").out for question in QUESTIONS))
