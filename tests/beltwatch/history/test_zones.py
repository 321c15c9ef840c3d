"""A plant's times are instants, whatever zones its files give."""

from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.historians import START, changes, wide

STOPS = "Start,End,Line,Reason\n2026-03-28 12:00,2026-03-28 12:10,S,Jam\n2026-03-29 01:55,2026-03-29 03:05,S,Jam\n"
HOURLY = "Time,Conveyor,Text\n" + "".join(f"2026-03-13 {hour}:00,CV-1,Oil low\n" for hour in (10, 11, 12))


@pytest.mark.parametrize(("name", "offset"), [("central", "-05:00"), ("eastern", "-04:00")])
def test_alarms_on_both_sides_of_a_clock_change_are_one_incident(plant, name, offset):
    plant.take(f"clock-change-{name}")
    night, _ = plant.incidents()
    assert (night["start"], night["end"]) == (f"2026-11-01T01:50:00{offset}", f"2026-11-01T02:02:00{offset}")
    assert (night["alarms"], night["first"]) == (3, "Motor current high")


def test_a_journal_in_utc_and_signals_in_local_time_make_one_incident(plant):
    run = changes("reference-jam")
    stop_t = next(t for t, source, value in run if source == "estop" and value)
    pressed = START + timedelta(seconds=stop_t, hours=-1)
    plant.add(f"Time,Conveyor,Text\n{pressed:%Y-%m-%dT%H:%M:%S}Z,CV-7,E-stop pressed\n")
    plant.add(wide(run).replace(".000,", "+01:00,"))
    assert "shown in UTC+01:00" in plant.said("report")
    (incident,) = plant.incidents()
    assert (incident["cause"], incident["alarms"], incident["start"][11:13]) == ("jam", 1, "06")


def test_a_plant_is_asked_for_its_zone_once_when_a_clock_change_matters(plant):
    assert "--timezone" in plant.add(STOPS, code=2)
    plant.add(STOPS, flags=["--timezone", "Europe/Berlin"])
    plant.add("Line,Start,End,Reason\nS,2027-03-28 01:50,2027-03-28 03:10,Jam\n")
    assert [found["downtime_s"] for found in plant.incidents()] == [600, 600, 1200]


def test_the_samples_of_a_repeated_hour_all_count(plant):
    minutes = [(hour, minute) for hour in (1, 2, 2, 3) for minute in range(60)]
    rows = (f"2026-10-25 {hour:02}:{minute:02}:00,9.{minute % 3}" for hour, minute in minutes)
    export = "\n".join(["Time,CV-1 motor current (A)", *rows])
    assert "--timezone" in plant.add(export, code=2)
    assert "240 samples" in plant.add(export, flags=["--timezone", "Europe/Berlin"])


def test_a_name_moves_with_its_records_when_the_plant_gets_a_zone(plant):
    plant.add(HOURLY)
    plant.run("plant", "cause", "CV-1", 2, "--to", "jam")
    for zone, offset in (("Europe/Berlin", "+01:00"), ("America/Chicago", "-05:00")):
        plant.run("plant", "zone", zone)
        assert plant.named() == [("CV-1", f"2026-03-13T11:00:00{offset}", "jam")]


@pytest.mark.parametrize(
    ("first", "second", "start"),
    [
        ([], ["--timezone", "Europe/Berlin"], "2026-03-13T11:00:00+01:00"),
        (["--timezone", "Europe/Berlin"], [], "2026-03-13T11:00:00"),
        (["--timezone", "Europe/Berlin"], ["--timezone", "Europe/Berlin"], "2026-03-13T11:00:00+01:00"),
    ],
)
def test_a_name_comes_back_on_its_own_incident_when_an_undone_file_returns_in_another_zone(plant, first, second, start):
    Path("alarms.csv").write_text(HOURLY)
    plant.run("import", "alarms.csv", *first)
    plant.run("plant", "cause", "CV-1", 2, "--to", "jam")
    plant.run("plant", "undo", 1)
    plant.run("import", "alarms.csv", *second)
    assert plant.named() == [("CV-1", start, "jam")]
