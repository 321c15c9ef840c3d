"""The figures of a plant's report."""

import json
from pathlib import Path

import pytest

from tests.support.logs import EXPORTS
from tests.support.plants import HISTORY, JOURNAL


def test_a_conveyor_is_covered_only_by_the_files_that_hold_it(plant):
    plant.take("twelve-weeks")
    plant.take("two-weeks")
    late = next(cause for cause in plant.report()["causes"] if cause["asset"] == "CV-102")
    assert (late["worsening"], round(late["between_failures_s"] / 3600)) == (False, 22)
    assert late["counts"] == [None] * 10 + [7, 7]


def test_months_with_no_import_do_not_lower_the_alarm_rate(plant):
    def an_hour(day):
        return "Time,Conveyor,Text\n" + "".join(f"{day} 08:{minute}0,CV-1,Oil low\n" for minute in range(6))

    plant.add(an_hour("2026-01-13"), an_hour("2026-06-13"))
    plant.run("report", "--html", "report.html")
    assert "12 alarms. 1 in ten minutes" in Path("report.html").read_text()


def test_a_code_with_two_meanings_is_two_offenders(plant, cli):
    offenders = json.loads(cli("analyze", HISTORY / "one-code-two-meanings.csv", "--json").out)["offenders"]
    assert [(found["text"], found["alarms"]) for found in offenders[:2]] == [
        ("Guard door open", 6),
        ("Motor current high", 2),
    ]


def test_an_alarm_that_may_have_stopped_the_belt_leaves_the_downtime_unknown(plant):
    plant.take("did-it-stand")
    downtimes = {found["first"]: found["downtime_s"] for found in plant.incidents()}
    assert [downtimes[first] for first in ("Belt broken", "Guard door open", "Pull cord activated")] == [
        None,
        None,
        1200,
    ]


def test_stops_minutes_apart_each_count_under_their_own_reason(plant):
    plant.take("stops-minutes-apart")
    assert [(found["first"], found["downtime_s"] / 60) for found in plant.incidents()] == [
        ("Jam", 12),
        ("Belt tracking", 5),
        ("No operator", 30),
        ("Jam", 30),
        ("Belt tracking", 30),
    ]


def test_listed_stops_that_touch_or_overlap_count_their_time_once(plant):
    stops = [("08:00", "08:10", "Jam"), ("08:10", "08:30", "Belt tracking"), ("08:20", "08:40", "No operator")]
    plant.add(
        "Start,End,Line,Reason\n" + "".join(f"2026-03-13 {a},2026-03-13 {b},Sorter,{why}\n" for a, b, why in stops)
    )
    assert [found["downtime_s"] / 60 for found in plant.incidents()] == [10, 20, 10]


def test_alarms_with_only_a_date_still_count_beside_timed_ones(plant):
    plant.run("import", EXPORTS / "dates-only.csv")
    plant.take("one-timed-alarm")
    report = plant.report()
    assert (report["alarms"], len(report["incidents"]), report["flood_periods"]) == (13, 1, 0)


@pytest.mark.parametrize("path", [JOURNAL, HISTORY / "pieces-whole.csv", HISTORY / "stops-minutes-apart.csv"])
def test_analyze_finds_the_incidents_that_import_does(plant, cli, path):
    plant.run("import", path)
    analysed = json.loads(cli("analyze", path, "--json").out)["incidents"]
    assert sorted((found["start"], found["machine"]) for found in analysed) == [
        (found["start"], found["asset"]) for found in plant.incidents()
    ]
