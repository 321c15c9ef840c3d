"""A small seeded slice of the scores in docs/figures.md, with room for a few cases to change."""

import json

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def score(cli):
    def of(suite, seeds):
        ran = cli("evaluate", suite, "--seeds", seeds, "--memory", "layered", "--jobs", 1, "--json")
        return json.loads(ran.out)[0]

    return of


def test_faults_on_hub_lines(score):
    hub = score("random-hub", "20000-20004")
    assert hub["top1"] >= 0.88 and hub["without_checks"]["top1"] >= 0.76
    assert hub["wrong_confirmed"] <= 0.04


def test_faults_on_steady_lines(score):
    steady = score("random", "20000-20001")
    assert min(steady["top1"], steady["without_checks"]["top1"]) >= 0.95


def test_healthy_hubs(score):
    healthy = score("random-hub-healthy", "20000-20003")
    assert healthy["healthy_hours"] == 16
    assert healthy["warnings"] <= 4 and healthy["false_incidents"] <= 1


def test_two_faults_at_once(score):
    assert score("random-pairs", "20000-20001")["top1"] >= 0.9


def test_teaching_halves_the_late_errors_on_a_line_with_habits(cli):
    strategies = ("--memory", "incident,layered")
    incident, layered = json.loads(
        cli("evaluate", "learning", "--seeds", "20000-20001", *strategies, "--jobs", 1, "--json").out
    )

    def late_errors(score):
        modes = (score, score["without_checks"])
        return sum(each["cases"] * (1 - each["top1"]) for mode in modes for each in mode["learning_curve"][3:])

    assert late_errors(layered) <= late_errors(incident) / 2
    assert layered["wrong_confirmed"] <= incident["wrong_confirmed"] and layered["max_prompt_tokens"] <= 1500
    assert layered["new_cause_top1"] > 0.5 > incident["new_cause_top1"]
