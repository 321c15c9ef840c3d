"""What a person has had erased is in no table, and in none of SQLite's files."""

import os
import subprocess

import pytest
import sqlalchemy as sa

from beltwatch.errors import StoreError
from beltwatch.review.desk import ReviewDesk
from beltwatch.store import Store
from beltwatch.store.people import ERASED
from beltwatch.store.tables import metadata
from beltwatch.training.controls import StartDrill
from tests.support.catalogue import built_in
from tests.support.classes import Member, enrol, records, roster
from tests.support.drills import INSTRUCTOR
from tests.support.lines import running
from tests.support.stores import FIRST, eventually, install_sample, play_jam


def everything_in(store):
    """All rows, and for SQLite all bytes of its files too, in lower case."""
    with store.database.read() as connection:
        stored = repr([connection.execute(table.select()).all() for table in metadata.tables.values()])
    if path := store.database.path:
        # Another process reads them: to close a file here would drop the locks that SQLite has on it.
        stored += subprocess.run(
            ["cat", path, f"{path}-wal"], capture_output=True, encoding="latin-1", check=True
        ).stdout
    return stored.lower()


def test_an_erased_trainee_leaves_no_name_on_their_line_or_in_their_partners_debrief(db):
    with running(sign_in=True) as server:
        zed, bo = (Member(server, code) for code in enrol(server, "Zed Quux", "Bo"))
        server.classroom.pair_up(INSTRUCTOR)
        for member, partner in ((zed, bo), (bo, zed)):
            member.line.submit(INSTRUCTOR, StartDrill(member.line.snapshot.run, "belt-break", seed=1))
            member.wait_for_alarm()
            advisory = eventually(lambda line=member.held.line: server.store.advisories.latest(line))
            server.desk_of("line-1").approve(partner.actor, advisory.id)
            member.mend()
        server.classroom.end(INSTRUCTOR)
        person, entries = records(server)["Zed Quux"].person, len(server.store.audit.entries())
        roster(server).rename(person.id, "Zed Corge")
        roster(server).erase(person.id)

        stored = everything_in(server.store)
        assert [name for name in ("quux", "corge") if name in stored] == []
        (debrief,) = records(server)["Bo"].debriefs
        assert f"{ERASED}, reviewer" in [entry.who for entry in debrief.timeline]
        assert server.store.advisories.search("erased-1")[-1].decided_by == "Bo"
        assert len(server.store.audit.entries()) == entries
        with pytest.raises(StoreError, match="append-only"), server.store.database.write() as connection:
            connection.execute(sa.text("UPDATE audit SET actor = 'nobody'"))


def test_a_trainee_of_an_earlier_release_is_erased_after_their_class_has_ended(postgres_db):
    install_sample("format-0008-postgresql")
    engine = sa.create_engine(postgres_db)
    with engine.begin() as connection:
        connection.execute(sa.text("DELETE FROM seats; DELETE FROM open_drills"))
    engine.dispose()
    with Store(postgres_db) as store:
        store.people.erase(store.people.named("Trainee Two", trusted=True), ())
        assert [name for name in ("trainee two", "trainee-two") if name in everything_in(store)] == []
        assert {"erased-1", "spare", "trainee-one"} <= set(store.lines.names())


def test_a_decision_on_a_shared_line_keeps_its_name(store):
    play_jam()
    ReviewDesk(store, built_in).approve(FIRST, 1)
    store.people.erase(store.people.add(FIRST.name), ())
    assert (store.advisories.get(1).decided_by, store.audit.entries()[-1].actor) == (FIRST.name, FIRST.name)


def test_a_reset_while_another_program_has_the_store_open_leaves_no_copy_in_its_log(cli):
    with Store(os.environ["BELTWATCH_DB"]) as server:
        server.lines.names()
        cli("ask", "remember that I keep bees", "--user", "Ann")
        assert "keep bees" in everything_in(server)
        assert cli("memory", "reset", "--user", "Ann", "--yes").code == 0
        assert "keep bees" not in everything_in(server)
