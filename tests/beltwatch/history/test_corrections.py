"""Putting a plant's history right: readings, exports, conveyors' names and named causes."""

import json
from pathlib import Path

import pytest

from beltwatch.evaluation.site_fit import fitted
from beltwatch.history.plant import PlantHistory
from beltwatch.store import Store
from tests.support.alarms import DATA
from tests.support.historians import changes, wide
from tests.support.plants import HISTORY, Plant

HISTORIAN = DATA / "recordings" / "historian.csv"


def log(*rows):
    """Each row is a time of day, a conveyor and a text."""
    return "\n".join(["Time,Conveyor,Text", *(f"2026-03-13 {row}" for row in rows)])


def without_name(report):
    return report | {"plant": ""}


@pytest.mark.parametrize("name", ["a-and-b", "inbound-and-outbound"])
def test_conveyors_with_like_names_stay_apart(plant, name):
    plant.take(name)
    assert sorted(conveyor["downtime_s"] for conveyor in plant.report()["conveyors"]) == [900, 1500, 1500]


@pytest.mark.parametrize("names", [("L1_CV01", "L2_CV01", "CV01"), ("CV-1.1", "CV-1.2", "CV-11")])
def test_a_line_or_a_part_number_keeps_conveyors_apart(plant, names):
    plant.add(log(*(f"08:0{minute}:00,{name},Oil low" for minute, name in enumerate(names))))
    assert tuple(found["asset"] for found in plant.incidents()) == names


def test_pieces_in_reverse_keep_both_names_and_match_the_whole(plant, cli):
    for piece in (2, 1, 0):
        plant.take(f"piece-{piece}")
    whole = Plant(cli, "Whole")
    whole.take("pieces-whole")
    for history in (plant, whole):
        history.run("plant", "cause", "CV-101", 6, "--to", "jam")
        history.run("plant", "cause", "CV-101", 5, "--to", "overload")
    assert len(plant.named()) == 2
    assert without_name(plant.report()) == without_name(whole.report())


def test_a_name_outlives_the_alarm_that_began_its_incident(plant):
    plant.take("named")
    plant.take("named-earlier-alarm")
    plant.run("plant", "cause", "CV-101", 1, "--to", "overload")
    plant.run("plant", "undo", 2)
    assert plant.named() == [("CV-101", "2026-03-02T01:00:00", "overload")]


def test_a_name_outlives_all_the_records_that_it_was_given_for(plant):
    plant.take("named-earlier-alarm")
    plant.run("plant", "cause", "CV-101", 1, "--to", "overload")
    plant.take("named")
    plant.run("plant", "undo", 1)
    assert plant.named() == [("CV-101", "2026-03-02T01:00:00", "overload")]


def test_a_name_stays_with_a_journal_when_the_signals_go_and_the_journal_tells_of_the_restart(plant):
    plant.run("import", HISTORIAN, "--asset", "CV-101")
    plant.take("journal-for-historian")
    with Store("beltwatch.db") as store:
        assert [record.is_open for record in PlantHistory(store, "Hub", fitted).incidents()] == [False, False]
    plant.run("plant", "cause", "CV-101", 2, "--to", "overload")
    plant.run("plant", "undo", 1)
    assert plant.named() == [("CV-101", "2026-03-14T06:31:00", "overload")]


def test_a_name_that_loses_its_incident_or_meets_another_is_told_of_and_kept(plant):
    plant.add(log("08:00:00,CV-1,Oil low", "08:16:00,CV-1,Air low"))
    plant.run("plant", "cause", "CV-1", 1, "--to", "jam", "--user", "Ann")
    plant.run("plant", "cause", "CV-1", 2, "--to", "overload", "--user", "Bo")
    bridged = plant.add(log("08:08:00,CV-1,Oil hot", "11:00:00,CV-1,Air low"))
    assert "“jam” that Ann named for CV-1 at 2026-03-13 08:00:00 is now in one incident" in " ".join(bridged.split())
    assert [cause for *_, cause in plant.named()] == ["overload"]
    plant.run("plant", "undo", 2)
    assert [cause for *_, cause in plant.named()] == ["jam", "overload"]
    assert "“jam” that Ann named is removed" in plant.said("plant", "cause", "CV-1", 1, "--to", "belt_slip")
    assert plant.said("plant", "undo", 1).count("has no incident now") == 2


def test_steps_that_a_person_gave_come_with_later_incidents_of_that_cause(plant):
    plant.take("named")
    plant.run("plant", "cause", "CV-101", 1, "--to", "Loose guide", "--new-cause", "--step", "Tighten the guide.")
    assert [(found["cause"], found["steps"]) for found in plant.report("--from", "2026-03-02")["incidents"]] == [
        ("Loose guide", ["Tighten the guide."])
    ] * 3


def test_another_machine_column_replaces_the_reading_and_takes_the_names_along(plant):
    plant.take("device-or-section", "--machine", "Device")
    plant.run("plant", "cause", "HMI-A", 2, "--to", "overload")
    alarms = plant.report()["alarms"]
    assert "replaces the reading" in plant.said("import", "--again", 1, "--machine", "Section")
    assert ({found["asset"] for found in plant.incidents()}, plant.report()["alarms"]) == ({"BC-1", "BC-2"}, alarms)
    assert plant.named() == [("BC-2", "2026-04-13T12:00:00", "overload")]
    plant.run("plant", "undo", 2)
    assert plant.named() == [("HMI-A", "2026-04-13T12:00:00", "overload")]


def test_another_signal_column_replaces_the_reading(plant):
    plant.take("spare-column")
    assert plant.incidents() == []
    assert "replaces the reading" in plant.said("import", HISTORY / "spare-column.csv", "--signal", "current=Spare")
    assert [(found["asset"], found["start"][11:15]) for found in plant.incidents()] == [("CV-102", "00:1")]
    plant.run("plant", "undo", 2)
    assert plant.incidents() == []


def test_other_rows_of_one_file_for_another_conveyor_are_no_correction(plant):
    Path("both.csv").write_text("Time,Area,Text\n2026-03-13 08:00,N,Oil low\n2026-03-13 09:00,S,Air low\n")
    for area, conveyor in (("N", "North"), ("S", "South")):
        flags = "--where", f"Area={area}", "--machine", "none", "--code", "Text", "--asset", conveyor
        plant.run("import", "both.csv", *flags)
    assert [found["asset"] for found in plant.incidents()] == ["North", "South"]


def test_a_corrected_export_replaces_the_earlier_one_within_its_times(plant):
    rows = [f"{hour:02}:00:00,CV-1,Oil low" for hour in range(8, 14)]
    Path("alarms.csv").write_text(log(*rows))
    plant.run("import", "alarms.csv")
    Path("alarms.csv").write_text(log(*rows[1:3], "11:30:00,CV-1,Oil low", *rows[4:]))
    assert "it corrects alarms.csv of import 1, which loses 1 alarm" in plant.said("import", "alarms.csv")
    assert [found["start"][11:16] for found in plant.incidents()] == [
        "08:00",
        "09:00",
        "10:00",
        "11:30",
        "12:00",
        "13:00",
    ]


def test_a_correction_holds_for_a_conveyor_with_one_alarm_for_any_dates_and_after_reading_again(plant):
    rows = [f"2026-03-{day} 08:00:00,CV-1,Oil low" for day in range(10, 15)]
    for moved in ("2026-03-12 09:00:00", "2026-03-11 09:00:00"):
        Path("alarms.csv").write_text("\n".join(["Time,Conveyor,Text", *rows, f"{moved},CV-2,Air low"]))
        plant.run("import", "alarms.csv")
    assert [found["start"] for found in plant.incidents("CV-2")] == ["2026-03-11T09:00:00"]
    assert plant.report("--from", "2026-03-12")["alarms"] == 3
    plant.run("import", "--again", 1, "--timezone", "Europe/Berlin")
    assert [found["start"] for found in plant.incidents("CV-2")] == ["2026-03-11T09:00:00+01:00"]


def test_an_export_that_may_be_no_correction_drops_nothing_and_says_that_the_two_differ(plant):
    rows = [f"{hour:02}:00:00,CV-1,Oil low" for hour in range(8, 14)]
    plant.add(log(*rows))
    said = plant.add(log(*rows[:2], *rows[3:]))
    assert "export-0.csv of import 1 has 1 alarm that export-1.csv lacks. Both files count" in said
    assert len(plant.incidents()) == 6


def test_corrected_samples_take_the_place_of_the_earlier_ones(plant):
    run = changes("reference-jam")
    healthy = [change for change in changes("healthy") if change[0] <= run[-1][0] + 1]
    plant.add(wide(run))
    assert [found["cause"] for found in plant.incidents()] == ["jam"]
    plant.add(wide(healthy))
    assert plant.incidents() == []


def test_a_file_that_adds_no_record_still_stands_when_the_other_is_undone(plant):
    rows = [f"{hour:02}:00:00,CV-1,Oil low" for hour in range(8, 12)]
    plant.add(log(*rows))
    plant.add(log(*rows[:2]))
    plant.run("plant", "undo", 1)
    assert len(plant.incidents()) == 2


def test_undo_takes_back_the_gap_and_the_site_of_its_import(plant):
    plant.take("named")
    before = plant.report()
    Path("site.toml").write_text('[[alarms]]\nmatch = "Photo eye*"\nmeans = "ignore"\n')
    plant.take("named", "--incident-gap", 10_000, "--site", "site.toml")
    assert (len(plant.incidents()), plant.report()["alarms"]) == (3, 6)
    assert "Photo eye" not in plant.run("report")
    assert plant.report("--site", "site.toml") == plant.report()
    plant.run("plant", "undo", 2)
    assert plant.report() == before
    assert "import with --site" in plant.said("report", "--site", "site.toml", code=2)


def test_undo_takes_back_a_gap_that_had_joined_incidents(plant):
    plant.add(log("08:00:00,CV-1,Oil low", "09:00:00,CV-1,Oil low"))
    plant.add(log("08:00:00,CV-2,Oil low", "20:00:00,CV-2,Oil low"), flags=["--incident-gap", 7_200])
    assert len(plant.incidents("CV-1")) == 1
    plant.run("plant", "undo", 2)
    assert len(plant.incidents("CV-1")) == 2


def test_likely_matches_are_suggested_and_can_be_joined_and_parted_with_their_names(plant):
    plant.add(log("08:00:00,BC-7,Oil low", "09:00:00,BC-7,Oil low"))
    assert "BC-7 and CV-7 count as two" in " ".join(
        plant.add(log("10:00:00,CV-7,Air low", "12:00:00,CV-7,Oil low")).split()
    )
    plant.run("plant", "cause", "BC-7", 2, "--to", "jam")
    assert json.loads(plant.run("plant", "conveyors", "--json"))[0] == {
        "asset": "BC-7",
        "names": ["BC-7"],
        "may_be": ["CV-7"],
    }

    plant.run("plant", "join", "BC-7", "cv7")
    plant.add(log("14:00:00,bc 7,Oil low", "15:00:00,bc 7,Oil low"))
    assert [found["asset"] for found in plant.incidents()] == ["CV-7"] * 6
    assert plant.named() == [("CV-7", "2026-03-13T09:00:00", "jam")]

    plant.run("plant", "part", "BC-7")
    assert plant.named() == [("BC-7", "2026-03-13T09:00:00", "jam")]
    assert [len(plant.incidents(name)) for name in ("BC-7", "CV-7")] == [2, 4]
    assert "cannot be parted" in plant.said("plant", "part", "BC-7", code=2)
    assert "The conveyors are 'BC-7', 'CV-7'" in plant.said("plant", "join", "X", "CV-7", code=2)


def test_names_that_count_as_one_by_themselves_can_be_parted(plant):
    plant.add(log("08:00:00,CV-01,Oil low", "09:00:00,Belt 1,Oil low"))
    assert len(plant.report()["conveyors"]) == 1
    plant.run("plant", "part", "Belt 1")
    assert [found["asset"] for found in plant.incidents()] == ["CV-01", "Belt 1"]


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE plant_days SET data = x'00' WHERE import_id = 2",
        "UPDATE plant_days SET day = 'x' WHERE import_id = 2",
        "UPDATE plant_imports SET files = '[{' WHERE id = 2",
        "UPDATE plant_imports SET files = '[{}]' WHERE id = 2",
        "UPDATE plant_incidents SET summary = '{}' WHERE number = 2",
        "UPDATE plant_incidents SET summary = '{' WHERE number = 2",
        "UPDATE plant_incidents SET detail = x'00' WHERE number = 1",
        "UPDATE plant_causes SET steps = '['",
    ],
)
def test_a_damaged_row_gives_one_message_and_undo_still_works(plant, damage):
    plant.take("named")
    plant.run("plant", "cause", "CV-101", 2, "--to", "overload")
    plant.take("named-earlier-alarm")
    with Store("beltwatch.db") as store, store.database.write() as connection:
        connection.exec_driver_sql(damage)
    naming = plant.cli("plant", "cause", "CV-101", 1, "--to", "jam", "--plant", "Hub")
    report = plant.cli("report", "--plant", "Hub")
    refused = naming if naming.code else report
    assert (refused.code, "damaged" in refused.err) == (2, True)
    plant.run("plant", "undo", 2)
    assert ("CV-101", "2026-03-02T03:00:00", "overload") in plant.named()
    assert len(plant.incidents()) == 3


def test_a_day_that_no_clock_has_is_refused(plant):
    assert "must be from 1970" in plant.add(
        "08:00 Motor current high\n08:05 Jam\n", flags=["--date", "9999-12-31"], code=2
    )
    plant.take("named")
    assert len(plant.report("--from", "0001-01-01", "--to", "9999-12-31")["incidents"]) == 3


def test_reading_again_keeps_the_conveyor_and_the_first_day_that_were_given(plant):
    plant.add("Seconds,Text\n60,CV-1 oil low\n4000,CV-1 air low\n", flags=["--asset", "Sorter", "--date", "2026-03-13"])
    plant.run("import", "--again", 1, "--time-unit", "minutes")
    found = [(incident["asset"], incident["start"]) for incident in plant.incidents()]
    assert found == [("Sorter", "2026-03-13T01:00:00"), ("Sorter", "2026-03-15T18:40:00")]
