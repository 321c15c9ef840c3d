"""Putting a backup in a store's place. The store that it replaces is kept."""

import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from beltwatch.errors import BadInput, StoreError
from beltwatch.store import schema
from beltwatch.store.backup import PRIVATE, UNFINISHED, back_up, copy_file, run_postgres_tool, unused_name
from beltwatch.store.database import Database
from beltwatch.store.holds import lock_files
from beltwatch.store.tables import metadata, now

IN_USE_WAIT_S = 1
HOLDS_ON_SERVER = sa.text(
    "SELECT count(*) FROM pg_locks JOIN pg_database ON pg_database.oid = database"
    " WHERE locktype = 'advisory' AND datname = current_database()"
)


class StoreInUse(StoreError):
    def __init__(self, name: str) -> None:
        super().__init__(f"The store {name} is in use by a running Beltwatch server or command. Stop it first.")


def restore(database: Database, backup: Path) -> Path | None:
    """Make the store hold exactly what the backup holds, in today's format.

    Return the file in which the replaced store is kept, or None if there was no store.
    """
    try:
        if not backup.is_file():
            raise BadInput(f"There is no backup {backup}.")
        if database.path:
            return _restore_file(database.path, backup)
        with tempfile.TemporaryDirectory() as folder:
            return _restore_server(database, backup, Path(folder) / "restore.sql")
    except OSError as error:
        raise StoreError(f"{backup} could not be restored: {error.strerror}: {error.filename}.") from error


def _refusal(backup: Path, reason: str) -> BadInput:
    return BadInput(f"{backup} cannot be restored: {reason}. The store has been left as it is.")


def _kept_name(beside: Path) -> Path:
    return unused_name(beside.with_name(f"{beside.name}.replaced-{now():%Y%m%d-%H%M%S}.bak"))


def _restore_file(path: Path, backup: Path) -> Path | None:
    if path.is_dir():
        raise StoreError(f"The store {path} is a folder. Set BELTWATCH_DB to a file.")
    if path.exists() and path.samefile(backup):
        raise BadInput(f"{backup} is the store itself. Name a backup.")
    path.parent.mkdir(parents=True, exist_ok=True)
    # In the store's own folder, from which a file takes its place in one step.
    with tempfile.TemporaryDirectory(UNFINISHED, ".restore.", path.parent) as folder:
        ready = Path(folder) / "restored.db"
        _copy_and_upgrade(backup, ready)
        with _sole_use(path):
            kept = path.rename(_kept_name(path)) if path.exists() else None
            Path(f"{path}-shm").unlink(missing_ok=True)  # SQLite makes this index of the log again
            for suffix in ("-wal", "-journal"):  # only a damaged or deleted store still has these
                companion = Path(f"{path}{suffix}")
                if kept and companion.exists():
                    companion.rename(f"{kept}{suffix}")
                companion.unlink(missing_ok=True)
            ready.replace(path)
    return kept


def _copy_and_upgrade(backup: Path, copy: Path) -> None:
    """Make a store of today's format from a backup, or refuse a backup that is not whole."""
    with closing(Database(str(copy))) as database:
        try:
            with closing(Database(str(backup))) as original:
                if schema.stored_version(original) is None:
                    raise _refusal(backup, "it is empty")
            copy.touch(PRIVATE)
            copy_file(backup.resolve(), copy)
            schema.prepare(database, create=False, quick=False)
        except schema.UnusableStore as error:
            raise _refusal(backup, f"it {error.reason}") from error
        except sqlite3.Error as error:
            raise _refusal(backup, str(error)) from error
        with database.read() as connection:
            missing = metadata.tables.keys() - set(sa.inspect(connection).get_table_names())
    if missing:
        raise _refusal(backup, f"it lacks the table {min(missing)}")


@contextmanager
def _sole_use(path: Path) -> Iterator[None]:
    """Refuse a SQLite store that a program has open. Otherwise keep servers out, and merge its log into its file."""
    with ExitStack() as locks:
        try:
            for lock in lock_files(path):
                locks.enter_context(FileLock(lock, blocking=False))
        except Timeout as error:
            raise StoreInUse(str(path)) from error
        if path.exists():
            try:
                with closing(sqlite3.connect(path, timeout=IN_USE_WAIT_S)) as connection:
                    connection.execute("PRAGMA locking_mode = EXCLUSIVE")
                    connection.execute("BEGIN EXCLUSIVE")
            except sqlite3.Error as error:  # any other error means a damaged store, which is why people restore
                if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                    raise StoreInUse(str(path)) from error
        yield


def _restore_server(database: Database, backup: Path, script: Path) -> Path | None:
    with database.read() as connection:
        _write_script(backup, str(connection.scalar(sa.select(sa.func.current_schema()))), script)
        if connection.scalar(HOLDS_ON_SERVER):
            raise StoreInUse(database.name)
        tables = sa.inspect(connection).get_table_names()
    kept = None
    clearing = "DROP FUNCTION IF EXISTS audit_is_append_only"
    if tables:
        if "lines" not in tables or "advisories" not in tables:
            raise StoreError(f"{database.name} holds tables that are not Beltwatch's. It has been left as it is.")
        kept = _kept_name(backup)
        back_up(database, kept)
        quote = database.engine.dialect.identifier_preparer.quote
        clearing = f"DROP TABLE {', '.join(map(quote, tables))}; {clearing}"
    run_postgres_tool(
        "psql",
        "--no-psqlrc",
        "--single-transaction",
        "--set=ON_ERROR_STOP=1",
        f"--command=SET lock_timeout = '{IN_USE_WAIT_S}s'; {clearing}",
        f"--file={script}",
        database=database,
    )
    schema.prepare(database, create=False, quick=False)
    return kept


def _write_script(backup: Path, schema_name: str, script: Path) -> None:
    """Turn a dump into the SQL that makes its store, or refuse a dump that is not whole."""
    dump = f"--schema={schema_name}", str(backup.resolve())
    try:
        run_postgres_tool("pg_restore", "--no-owner", f"--file={script}", *dump)
    except StoreError as error:
        raise _refusal(backup, f"it is not a whole backup of PostgreSQL ({error})") from error
    listed = run_postgres_tool("pg_restore", "--data-only", "--table=alembic_version", "--file=-", *dump)
    version = re.search(r"^\d{4}$", listed, re.MULTILINE)
    if version is None:
        raise _refusal(backup, f"it has no Beltwatch store in the schema {schema_name}")
    with script.open(encoding="utf-8", errors="replace") as statements:
        if not any(re.match(r"CREATE TABLE \S+\.advisories ", line) for line in statements):
            raise _refusal(backup, "it lacks Beltwatch's tables")
    if version[0] not in schema.versions():
        raise _refusal(backup, f"it has format {version[0]}, from a newer Beltwatch")
