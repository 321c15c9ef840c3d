"""A store written by any release opens whole. Each file in tests/data/stores is one, and is never written again.

The PostgreSQL dump was made by release daeb6b2's own code. The JSON beside it is what that release's lists printed.
"""

import gzip
import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from agent import codec
from agent.memory.items import ItemKind
from beltwatch.evaluation.site_fit import fitted
from beltwatch.history.plant import PlantHistory
from beltwatch.history.report import report_on
from beltwatch.review import memory
from beltwatch.review.learned import TrackRecord
from beltwatch.store import Store, schema
from beltwatch.store.conversations import conversations
from beltwatch.store.database import Database
from beltwatch.store.records import ChatTurn, Status
from beltwatch.training.debrief import Debrief
from sim.scenario import Scenario
from tests.support.alarms import DATA
from tests.support.catalogue import CATALOGUE
from tests.support.drills import INSTRUCTOR
from tests.support.lines import running
from tests.support.stores import play_jam, row_counts

STORES = sorted((DATA / "stores").glob("format-*.db"))


@pytest.fixture(params=STORES, ids=lambda path: path.stem)
def released(request):
    return shutil.copy(request.param, os.environ["BELTWATCH_DB"])


@pytest.fixture
def released_on_postgresql(postgres_db):
    dump = gzip.decompress((DATA / "stores" / "daeb6b2-postgresql.sql.gz").read_bytes())
    with closing(Database(postgres_db)) as database, database.write() as connection:
        connection.connection.execute(dump)
    return postgres_db


def test_todays_format_has_a_sample():
    assert STORES[-1].stem == f"format-{schema.versions()[-1]}"


def test_every_row_is_kept_and_can_be_read(released):
    check_every_row(released)


def test_a_postgresql_store_of_the_release_lists_what_it_did_and_carries_on(released_on_postgresql, cli):
    check_every_row(released_on_postgresql)
    for command, before in json.loads((DATA / "stores" / "daeb6b2-postgresql.json").read_text()).items():
        for was, now_is in zip(before, json.loads(cli(*command.split()).out), strict=True):
            reworded = {"text": now_is["text"]} if was.get("kind") == "episode" else {}
            assert (was | reworded).items() <= now_is.items()
    assert play_jam("typed")[-2].verdict.seen_before == 3
    with running() as server:
        (record,) = server.training_desk(INSTRUCTOR).records()
        assert (record.person.name, len(record.debriefs)) == ("Operator One", 1)
        with server.store.database.read() as connection:
            assert connection.scalar(sa.text("SELECT count(*) FROM beltwatch_format_0003.advisories")) == 5


def check_every_row(released):
    before = row_counts(released)
    assert all(before.values())
    with Store(released) as store, store.database.read() as connection:
        assert before.items() <= row_counts(released).items()
        runs = [(line, run) for line in store.lines.names() for run in store.lines.runs(line)]
        calls = [row for line in store.lines.names() for row in store.ledger.rows(line)]
        advisories = store.advisories.search()
        read = {
            "runs": [run.scenario and Scenario.model_validate(run.scenario) for _, run in runs],
            "events": [each for line, run in runs for each in store.history.events(line, run.run)],
            "commands": [each for line, run in runs for each in store.history.commands(line, run.run)],
            "verdicts": [each for line, run in runs for each in store.history.verdicts(line, run.run)],
            "calls": [row.purpose == "chat" or store.ledger.detail(row.id).messages for row in calls],
            "advisories": [store.advisories.signals(each.id).alarms[0] for each in advisories],
            "audit": store.audit.entries(),
            "tickets": store.tickets.waiting(),
            "conversations": [codec.load(ChatTurn, row.turns[0]) for row in connection.execute(conversations.select())],
            "drills": [codec.load(Debrief, row.debrief) for row in store.drills.rows()],
            "seats": store.classes.seats(),
        }
        assert {table: len(rows) for table, rows in read.items()} == {table: before[table] for table in read}


@pytest.mark.parametrize(
    "released", [e for e in STORES if e.stem >= "format-0006"], indirect=True, ids=lambda e: e.stem
)
def test_a_plants_history_and_its_named_cause_are_kept(released):
    with Store(released) as store:
        incidents = report_on(PlantHistory(store, "North hub", fitted)).incidents
    named = [(each.asset, each.cause, each.named_by) for each in incidents if each.named]
    assert (len(incidents), named) == (9, [("CV-103", "braking resistor", "reviewer")])


def test_a_stored_debrief_is_on_its_trainees_record(released):
    with running() as server:
        record = next(each for each in server.training_desk(INSTRUCTOR).records() if each.person.name == "Operator One")
    (debrief,) = record.debriefs
    assert (record.person.code, debrief.score.points, debrief.result) == (None, 68, "passed")
    assert debrief.remarks == ["rewound once", "scored by earlier rules, under which a later answer counted"]
    assert {name: each.last.points for name, each in record.faults.items()} == {"jam": 68}
    assert (record.skills["acknowledging"].last.passed, record.skills["restarting"].last.passed) == (False, True)


@pytest.mark.parametrize(
    "released", [e for e in STORES if e.stem >= "format-0007"], indirect=True, ids=lambda e: e.stem
)
def test_a_stored_exam_goes_on(released):
    with running(sign_in=True) as server:
        trainee = server.gate.actor(server.gate.read(server.gate.sign_in("", "SAMPLE-ONE", "127.0.0.1", "another")))
        progress, snapshot = (
            server.training_desk(trainee, "trainee-one").progress(),
            server.line("trainee-one").snapshot,
        )
        assert server.classroom.proctor.assessments()[-1].name == progress.name == "Sample"
    assert (progress.done, progress.drills, snapshot.script.waits_for_trainee) == (1, 2, True)
    assert (snapshot.view.state, snapshot.agent.memory.strategy) == ("stopped", "window")


def test_decisions_notes_and_memory_mean_what_they_meant(released):
    with Store(released) as store:
        (approved,) = store.advisories.search(statuses=[Status.APPROVED])
        assert (approved.advice.title, approved.decided_by) == ("jam near the middle eye", "First reviewer")
        assert (approved.reason, approved.done_steps) == ("Parcels are held at the middle eye.", (0,))
        assert store.alarms.search("line-1", "strapping")[0].notes[0].text == "Strapping on the guide."
        held = [*memory.items(store, CATALOGUE, "typed"), *memory.personal_items(store, "Operator")]
        assert {item.kind for item in held} == set(ItemKind)
    last = play_jam("typed")[-2].verdict
    assert (last.opinion.cause, last.seen_before) == ("overload", 3)
    assert [play_jam("typed", memory=strategy)[-2].verdict.seen_before > 0 for strategy in ("summary", "vector")] == [
        True
    ] * 2


def test_stored_episodes_read_as_sentences_and_count_in_the_agents_record(released):
    with Store(released) as store:
        held = memory.items(store, CATALOGUE, "typed")
    assert any("corrected it to overload; the agent had said jam." in item.text for item in held)
    record = TrackRecord.of(held)
    assert [(each.cause, len(each.episodes), each.right) for each in record.causes] == [("overload", 2, 0)]


def test_causes_that_were_stored_with_an_expiry_now_stay(released, cli):
    check_verified_causes_stay(cli)


def test_causes_that_postgresql_stored_with_an_expiry_now_stay(released_on_postgresql, cli):
    check_verified_causes_stay(cli)


def check_verified_causes_stay(cli):
    def listed():
        return json.loads(cli("memory", "list", "--line", "typed", "--json").out)

    verified = [item for item in listed() if "overload" in item["text"] and item["kind"] in ("episode", "fact")]
    assert {(item["kind"], item["expires_t"]) for item in verified} == {("episode", None), ("fact", None)}
    Path("mistyped.txt").write_text("2025-03-01 08:00 Label printer low\n2027-03-01 08:05 Label printer low")
    assert cli("diagnose", "mistyped.txt", "--line", "typed").code == 0
    assert listed()[: len(verified)] == verified
    assert play_jam("typed")[-2].verdict.opinion.episodes
