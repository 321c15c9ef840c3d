"""A damaged row, odd text or a closed folder gives one clear message, and what is still whole can be used."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from agent.memory.items import Owner
from beltwatch.errors import DamagedRow
from beltwatch.store import Store
from beltwatch.training.debrief import read_debrief
from tests.support.alarms import REFERENCE
from tests.support.server import ROOT
from tests.support.stores import install_sample, play_jam


def run_sql(db, statement):
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(statement).fetchall()


@pytest.fixture(scope="module")
def upgraded_sample(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BELTWATCH_DB", str(tmp_path_factory.mktemp("sample") / "sample.db"))
        Store(db := install_sample("format-0008")).close()
    return db


@pytest.fixture
def sample(upgraded_sample):
    return shutil.copy(upgraded_sample, os.environ["BELTWATCH_DB"])


READERS = {
    ("advisories", "advice"): lambda store: store.advisories.search(),
    ("advisories", "t"): lambda store: store.advisories.search(),
    ("alarms", "t"): lambda store: [store.alarms.search(line) for line in store.lines.names()],
    ("calls", "detail"): lambda store: [store.ledger.detail(number) for number in range(30)],
    ("commands", "at"): lambda store: [store.history.commands(line) for line in store.lines.names()],
    ("drills", "debrief"): lambda store: [read_debrief(row) for row in store.drills.rows()],
    ("items", "body"): lambda store: [store.items.get(number) for number in range(40)],
    ("items", "kind"): lambda store: [store.items.get(number) for number in range(40)],
    ("tickets", "priority"): lambda store: store.tickets.waiting(),
    ("verdicts", "body"): lambda store: [store.history.verdicts(line) for line in store.lines.names()],
}


@pytest.mark.parametrize("damage", ["{broken", "{}"])
@pytest.mark.parametrize(("table", "column"), READERS)
def test_a_damaged_row_is_named(sample, table, column, damage):
    [(row_id,)] = run_sql(sample, f"SELECT max(id) FROM {table}")
    run_sql(sample, f"UPDATE {table} SET {column} = '{damage}' WHERE id = {row_id}")
    with Store(sample) as store, pytest.raises(DamagedRow, match=rf"table {table} \(id {row_id}\)"):
        READERS[table, column](store)


def test_a_row_with_a_longer_key_is_named_by_all_of_it(sample):
    [(run, event)] = run_sql(sample, "SELECT run, id FROM events WHERE line = 'typed' LIMIT 1 OFFSET 4")
    run_sql(sample, f"UPDATE events SET kind = 'speed' WHERE line = 'typed' AND run = {run} AND id = {event}")
    with Store(sample) as store, pytest.raises(DamagedRow, match=rf"events \(line typed, run {run}, id {event}\)"):
        store.history.events("typed")


@pytest.mark.parametrize("remedy", ["reset --yes", "forget 1"])
def test_a_damaged_memory_item_can_be_reset_or_forgotten(cli, store, remedy):
    play_jam()
    play_jam()
    with store.database.write() as connection:
        connection.execute(sa.text("UPDATE items SET body = '[]' WHERE id = 1"))
    for command in (("memory", "list"), ("diagnose", REFERENCE)):
        ran = cli(*command, "--line", "L")
        assert (ran.code, ran.err.count("\n")) == (2, 1)
        assert "table items (id 1). Remove it with `beltwatch memory forget 1`" in ran.err
    assert cli("memory", *remedy.split(), "--line", "L").code == 0
    left = json.loads(cli("memory", "list", "--line", "L", "--json").out)
    assert len(left) == (0 if "reset" in remedy else 1)
    assert cli("diagnose", REFERENCE, "--line", "L").code == 0


@pytest.mark.parametrize("name", ["format-0003", "format-0008"])
@pytest.mark.parametrize("damage", ["{broken", "{}", "[]"])
def test_a_damaged_item_in_an_old_store_does_not_stop_its_upgrade_or_a_reset(cli, name, damage):
    db = install_sample(name)
    run_sql(db, f"UPDATE items SET body = '{damage}' WHERE line = 'typed' AND kind IN ('episode', 'fact')")
    assert "damaged row in its table items" in cli("memory", "list", "--line", "typed").err
    assert cli("memory", "reset", "--yes", "--line", "typed").code == 0


def test_a_nul_in_an_alarm_breaks_no_search_or_decision(cli, store):
    alarm = {"kind": "alarm", "line": "L", "priority": 1, "active": True, "text": "Drive\0 fault"}
    codes = [("current_high", "motor"), ("eye_blocked", "middle"), ("odd\0code", "motor")]
    events = [alarm | {"id": n, "t": 60 * n, "code": code, "source": at} for n, (code, at) in enumerate(codes, 1)]
    Path("events.jsonl").write_text("\n".join(map(json.dumps, events)))
    assert cli("diagnose", "events.jsonl", "--line", "L").code == 0
    advisory = store.advisories.latest("L")
    assert cli("review", "approve", advisory.id, "--user", "A").code == 0
    assert len(store.items.latest_episodes(Owner("L"), 5, "incident\0")) == 1
    assert len(store.alarms.search("L", "drive\0 fault")) == 3


@pytest.mark.parametrize(
    ("db", "command"),
    [
        ("closed/b.db", "review list"),
        ("closed/b.db", "restore copy"),
        ("b.db", "analyze closed/log.csv"),
        ("b.db", "import closed/log.csv --plant P"),
        ("b.db", "simulate closed/run.toml"),
    ],
)
def test_a_folder_that_may_not_be_entered_gives_one_message(db, command):
    Path("closed").mkdir(mode=0)
    Path("copy").touch()
    # Root may enter any folder, unless it gives up the capabilities that let it.
    as_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    ran = subprocess.run(
        [*as_a_user, sys.executable, "-m", "beltwatch", *command.split()],
        env=os.environ | {"BELTWATCH_DB": db, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (ran.returncode, ran.stderr.count("\n")) == (2, 1), ran.stderr
    assert "closed" in ran.stderr
    assert "Permission denied" in ran.stderr
