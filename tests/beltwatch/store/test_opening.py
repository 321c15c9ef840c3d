import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from beltwatch.errors import BadInput, StoreError
from beltwatch.review.desk import ReviewDesk
from beltwatch.store import Store, schema
from beltwatch.store.holds import Hold, LineHeld
from beltwatch.store.tables import metadata
from tests.support.catalogue import built_in
from tests.support.stores import FIRST, play_jam

NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{head}"


def upgrade():
    op.add_column("lines", sa.Column("colour", sa.Text))
    {then}
"""


@pytest.fixture
def path():
    play_jam()
    return Path(os.environ["BELTWATCH_DB"])


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def add_migration(monkeypatch, tmp_path, then=""):
    folder = shutil.copytree(schema.MIGRATIONS, tmp_path / "migrations")
    head = schema.versions()[-1]
    (folder / "versions" / "9000_next.py").write_text(NEXT_MIGRATION.format(head=head, then=then))
    monkeypatch.setattr(schema, "MIGRATIONS", folder)
    return head


def test_the_migrations_make_exactly_todays_tables(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_file_store_is_in_wal_mode(path):
    assert run_sql(path, "PRAGMA journal_mode") == [("wal",)]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("My shopping list, which is rather long."), "damaged, or is no Beltwatch store"),
        (lambda path: path.write_bytes(path.read_bytes()[:40_000]), "damaged"),
        (
            lambda path: path.write_bytes(path.read_bytes()[:8192] + b"\xff" * 9000 + path.read_bytes()[17192:]),
            "damaged",
        ),
        (lambda path: run_sql(path, "UPDATE alembic_version SET version_num = '9999'"), "from a newer Beltwatch"),
        (lambda path: run_sql(path, "DROP TABLE alembic_version"), "tables that are not Beltwatch's"),
    ],
)
def test_a_store_that_cannot_be_trusted_is_refused_and_left_untouched(cli, path, spoil, cause):
    spoil(path)
    before = path.read_bytes()
    ran = cli("review", "list")
    assert ran.code == 2
    assert cause in ran.err
    assert path.read_bytes() == before


@pytest.mark.parametrize("target", ["mysql://localhost/x", "sqlite://", "://"])
def test_a_database_that_is_not_supported_is_refused(target):
    with pytest.raises(BadInput, match="BELTWATCH_DB"):
        Store(target)


def test_an_unreachable_server_is_named_without_its_password(closed_port_url):
    address = closed_port_url.split("/")[2]
    with pytest.raises(StoreError, match=address) as raised:
        Store(f"postgresql://someone:hunter2@{address}/beltwatch")
    assert "hunter2" not in str(raised.value)


def test_a_migration_backs_up_first(db, monkeypatch, tmp_path):
    play_jam()
    head = add_migration(monkeypatch, tmp_path)
    with Store(db) as store, store.database.read() as connection:
        assert connection.scalar(sa.text("SELECT count(colour) FROM lines")) == 0
        if store.database.path:
            assert run_sql(f"{db}.format-{head}.bak", "SELECT * FROM alembic_version") == [(head,)]
            assert run_sql(f"{db}.format-{head}.bak", "SELECT count(*) FROM advisories") == [(1,)]
        else:
            assert connection.scalar(sa.text(f"SELECT count(*) FROM beltwatch_format_{head}.advisories")) == 1


def test_a_migration_that_fails_changes_nothing(db, monkeypatch, tmp_path):
    play_jam()
    with monkeypatch.context() as patch:
        add_migration(patch, tmp_path, then='op.execute("SELECT nonsense")')
        with pytest.raises(StoreError, match="nonsense"):
            Store(db)
    with Store(db) as store, store.database.read() as connection:
        assert "colour" not in [column["name"] for column in sa.inspect(connection).get_columns("lines")]


def test_a_line_has_one_holder_at_a_time(store, db):
    with Store(db) as other:
        with Hold(store, "L"), Hold(other, "M"), pytest.raises(LineHeld):
            Hold(other, "L")
        Hold(other, "L").release()


def test_a_backup_taken_while_the_line_is_held_has_everything(cli, path):
    with Store(str(path)) as store, Hold(store, "L"):
        ReviewDesk(store, built_in).approve(FIRST, 1)  # still only in the write-ahead log
        assert cli("backup", "copy.db").code == 0
        with Store("copy.db") as copy:
            assert copy.advisories.search() == store.advisories.search()
            assert copy.audit.entries() == store.audit.entries()
    assert "exists already" in cli("backup", "copy.db").err
    assert "no folder" in cli("backup", "nowhere/copy.db").err


def test_a_backup_of_postgresql_is_a_dump_that_pg_restore_reads(cli, postgres_db):
    play_jam()
    assert cli("backup", "copy.dump").code == 0
    restored = subprocess.run(["pg_restore", "--file=-", "copy.dump"], capture_output=True, text=True, check=True)
    assert "Drive motor drawing 15.2 A" in restored.stdout


def test_there_is_no_backup_of_a_store_that_does_not_exist(cli):
    assert "There is no store at" in cli("backup", "copy.db").err


def test_an_emptied_store_is_neither_backed_up_nor_touched(cli, path):
    path.write_bytes(b"")
    assert "There is no store at" in cli("backup", "copy.db").err
    assert path.read_bytes() == b""


def test_a_store_and_its_backup_are_for_their_owner_alone(cli, path):
    cli("backup", "copy.db")
    assert [each.stat().st_mode & 0o777 for each in (path, Path("copy.db"))] == [0o600, 0o600]


@pytest.mark.parametrize("advice", ["{broken", "{}"])
def test_a_damaged_row_is_named_without_a_traceback(cli, path, advice):
    run_sql(path, f"UPDATE advisories SET advice = '{advice}'")
    assert "holds a damaged row" in cli("review", "list").err
