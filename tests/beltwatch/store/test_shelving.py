"""Which activation of a flapping alarm a shelving belongs to."""

import csv

from beltwatch.reports.csv import table_csv
from beltwatch.review.exports import alarms_table
from beltwatch.store import Store
from beltwatch.store.history import CommandRecord
from beltwatch.store.holds import Hold
from beltwatch.store.tables import now
from sim.events import Alarm

MINUTE_S = 60.0


def flap(store, minutes, shelvings):
    """Raise one alarm at each of `minutes`. `shelvings` maps a minute to the minutes for which it is then shelved."""
    with Hold(store, "line-1") as hold, hold.write() as writer:
        run = writer.begin_run(0.0)
        for minute in minutes:
            fields = {"source": "motor", "code": "current_high", "text": "Motor current high", "priority": 2}
            writer.add_events(run, [Alarm(id=minute, t=minute * MINUTE_S, line="line-1", active=True, **fields)])
        for minute, length in shelvings.items():
            body = {"alarm": "current_high@motor", "duration_s": length * MINUTE_S}
            writer.add_command(
                run, CommandRecord(minute * MINUTE_S, now(), "Ann", "operator", "shelve", body, False, "")
            )


def shelving_of(alarms):
    return {
        alarm.t / MINUTE_S: ([shelving.t / MINUTE_S for shelving in alarm.shelvings], alarm.came_while_shelved)
        for alarm in alarms
    }


def test_a_shelving_stays_with_its_activation_whatever_is_searched_for(db):
    with Store(db) as store:
        flap(store, [1, 2, 3, 5, 9, 12, 14], {3.5: 5, 9: 60, 13: 0})
        expected = {
            1: ([], False),
            2: ([], False),
            3: ([3.5], False),
            5: ([], True),
            9: ([9, 13], False),
            12: ([], True),
            14: ([], False),
        }
        assert shelving_of(store.alarms.search("line-1")) == expected
        for minute, shelving in expected.items():
            assert shelving_of(store.alarms.search("line-1", f"00:{minute:02}")) == {minute: shelving}


def test_the_csv_of_a_search_has_the_same_shelving_and_mark(db):
    with Store(db) as store:
        flap(store, [1, 3, 5], {4: 5})
        files = [table_csv(alarms_table(store.alarms.search("line-1", f"00:0{minute}"))) for minute in (1, 3, 5)]
    rows = [row for file in files for row in csv.DictReader(file.decode("utf-8-sig").splitlines())]
    assert ["Ann" in row["shelved"] for row in rows] == [False, True, False]
    assert [row["came_while_shelved"].lower() for row in rows] == ["false", "false", "true"]
