"""Opening a store: refuse what cannot be trusted without touching it, and migrate what is older after a backup."""

import glob
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock, Timeout

from beltwatch.errors import NoStore, StoreError
from beltwatch.store.backup import PRIVATE, UNFINISHED, back_up
from beltwatch.store.database import Database, read_only

MIGRATIONS = Path(__file__).parent / "migrations"
MIGRATION_LOCK = 0x62656C74
MIGRATION_WAIT_S = 120
QUICKLY_CHECKED_BYTES = 100_000_000


def versions() -> list[str]:
    """Oldest first. Read from the file names, because importing Alembic takes longer than most commands."""
    return sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("[0-9][0-9][0-9][0-9]_*.py"))


def prepare(database: Database, *, create: bool, quick: bool) -> None:
    version = stored_version(database, quick=quick)
    if version is None and not create:
        raise NoStore(f"There is no store at {database.name}. Check BELTWATCH_DB, or store something first.")
    if version != versions()[-1]:
        with _sole_migrator(database):
            _migrate(database)
    database.pin_file()


def _migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    version = stored_version(database)
    if version == versions()[-1]:
        return  # another process got here first
    if database.path:
        if not database.path.exists():
            database.path.touch(PRIVATE)
        if version:
            for left in database.path.parent.glob(f".{glob.escape(database.path.name)}.format-*{UNFINISHED}"):
                shutil.rmtree(left, ignore_errors=True)  # by an upgrade that was killed
            back_up(database, _unused(database.path.with_name(f"{database.path.name}.format-{version}.bak")))
        with database.read() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    with database.write() as connection:
        if version and not database.path:
            _copy_tables(connection, f"beltwatch_format_{version}")
        if not version and not database.path:
            _check_encoding(database, connection)
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")


def _check_encoding(database: Database, connection: sa.Connection) -> None:
    if (encoding := connection.scalar(sa.text("SHOW server_encoding"))) != "UTF8":
        raise StoreError(
            f"The database {database.name} is in {encoding}, and Beltwatch needs UTF-8. "
            "Make one with `createdb --encoding=UTF8 --template=template0 NAME`."
        )


def stored_version(database: Database, *, quick: bool = False) -> str | None:
    """None for a store that is still empty. A file is checked throughout, unless it is large and this is `quick`."""
    tables, version = _read_file(database.path, quick=quick) if database.path else _read_server(database)
    if tables and (version is None or not (version.isdigit() and len(version) == 4)):
        raise StoreError(f"{database.name} holds tables that are not Beltwatch's. It has been left as it is.")
    if version is not None and version not in versions():
        raise StoreError(
            f"The store {database.name} has format {version}, from a newer Beltwatch; this one reads up to "
            f"{versions()[-1]}. It has been left as it is: upgrade Beltwatch, or set BELTWATCH_DB to another file."
        )
    return version


def _read_file(path: Path, *, quick: bool) -> tuple[list[str], str | None]:
    if path.is_dir():
        raise StoreError(f"The store {path} is a folder. Set BELTWATCH_DB to a file.")
    if not path.exists():
        return [], None
    try:
        with closing(read_only(path)) as connection:
            is_checked = not quick or path.stat().st_size <= QUICKLY_CHECKED_BYTES
            if is_checked and (finding := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(finding.splitlines()[-1])
            tables = [name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            if "alembic_version" not in tables:
                return tables, None
            row = connection.execute("SELECT version_num FROM alembic_version").fetchone()
            return tables, row and row[0]
    except sqlite3.OperationalError as error:
        raise StoreError(f"The store {path} could not be opened: {error}.") from error
    except sqlite3.DatabaseError as error:
        raise StoreError(
            f"The store {path} is damaged, or is no Beltwatch store ({error}). It has been left as it is: "
            "restore a backup, or set BELTWATCH_DB to another file."
        ) from error


def _read_server(database: Database) -> tuple[list[str], str | None]:
    with database.read() as connection:
        tables = sa.inspect(connection).get_table_names()
        if "alembic_version" not in tables:
            return tables, None
        return tables, connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


@contextmanager
def _sole_migrator(database: Database) -> Iterator[None]:
    if database.path is None:
        with database.write() as connection:
            connection.exec_driver_sql(
                f"SET LOCAL lock_timeout = '{MIGRATION_WAIT_S}s'; SET LOCAL statement_timeout = 0"
            )
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            yield
        return
    try:
        database.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{database.path}.lock", timeout=MIGRATION_WAIT_S):
            yield
    except Timeout as error:
        raise StoreError(f"Another program is still upgrading the store {database.name}.") from error
    except OSError as error:
        raise StoreError(f"The store {database.name} could not be created: {error.strerror}.") from error


def _copy_tables(connection: sa.Connection, schema: str) -> None:
    quote = connection.dialect.identifier_preparer.quote
    tables = sa.inspect(connection).get_table_names()
    connection.exec_driver_sql(f"CREATE SCHEMA {quote(schema)}")
    for table in map(quote, tables):
        connection.exec_driver_sql(f"CREATE TABLE {quote(schema)}.{table} AS TABLE {table}")


def _unused(path: Path) -> Path:
    while path.exists():
        path = path.with_suffix(".again.bak")
    return path
