from dataclasses import replace

import pytest

from agent.verdicts import Stage
from beltwatch.live.agent_view import Point
from pages.live import agent_charts
from pages.widgets import chart
from pages.widgets.wording import percent
from tests.support.catalogue import CATALOGUE

AXIS = agent_charts.shared_axis(0, 600, 1)


@pytest.fixture
def drawn(monkeypatch):
    charts = []
    monkeypatch.setattr(chart, "mount", lambda script, data, key, actions: charts.append(data))
    return charts


def points(count):
    return [
        Point(n, Stage.WATCHING, "jam", 0.4, 3, 1000, 1000 * n, True, 1 + 2 * n, 1000 + 130 * n)
        for n in range(1, count + 1)
    ]


def test_history_is_drawn_beside_an_unlimited_transcript_marked_as_an_estimate(drawn):
    agent_charts.history_chart(points(3), "layered", AXIS)
    series = {trace["name"]: trace["y"] for trace in drawn[0]["traces"]}
    assert series == {"layered": [3, 3, 3], "if all were kept (estimate)": [3, 5, 7]}


def test_tokens_are_called_estimated_unless_a_server_counted_them_all(drawn):
    counted = [replace(point, estimated=False) for point in points(3)]
    agent_charts.token_chart(counted, "full", AXIS, "")
    agent_charts.token_chart([*points(1), *counted[1:]], "full", AXIS, "")
    assert [each["title"] for each in drawn] == ["Tokens", "Tokens, estimated"]


def test_thinning_a_long_run_keeps_its_peak_and_both_ends(drawn):
    run = points(5_000)
    run[1234] = replace(run[1234], tokens=9_999)
    agent_charts.token_chart(run, "layered", AXIS, "")
    per_call = drawn[0]["traces"][1]
    assert len(per_call["x"]) <= agent_charts.MAX_DRAWN + 2
    assert (per_call["x"][0], max(per_call["y"]), per_call["x"][-1]) == (1, 9_999, 5_000)


def test_the_verdict_line_breaks_between_incidents(drawn):
    run = points(3)
    run[1] = replace(run[1], stage=Stage.NORMAL, cause=None, closes_incident=True)
    agent_charts.verdict_chart(CATALOGUE, run, AXIS, print)
    assert drawn[0]["traces"][0]["y"] == [0.4, None, 0.4]


def test_an_unknown_cause_is_not_drawn_as_confidence_in_a_cause(drawn):
    agent_charts.verdict_chart(
        CATALOGUE, [replace(point, cause="unknown", confidence=0.75) for point in points(2)], AXIS, print
    )
    assert (drawn[0]["traces"][0]["y"], drawn[0]["note"]) == ([0, 0], "No cause has been named")


def test_confidence_is_never_rounded_to_certainty():
    assert [percent(share) for share in (0.001, 0.744, 0.999, 1.0)] == ["<1%", "74%", "99%", "100%"]


def test_closing_an_incident_with_no_call_draws_no_call(drawn):
    run = points(3)
    run[1] = replace(run[1], tokens=0, unlimited_tokens=0, closes_incident=True)
    agent_charts.token_chart(run, "layered", AXIS, "")
    assert [trace["x"] for trace in drawn[0]["traces"]] == [[1, 3], [1, 3], [1, 2, 3]]
