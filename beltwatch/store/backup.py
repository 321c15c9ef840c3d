"""Backups: a whole, consistent copy of a store, taken while others write to it."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, urlencode

import sqlalchemy as sa

from beltwatch.errors import BadInput, StoreError
from beltwatch.store.database import STATEMENT_TIMEOUT_S, Database, read_only

PRIVATE = 0o600  # a store holds people's notes, and the key that signs their cookies
UNFINISHED = ".partial"
BACKUP_MARK = 0x6277626B  # the SQLite `application_id` of a backup that has not been opened as a store


def back_up(database: Database, target: Path) -> None:
    """Write a backup to `target`. It appears only once it is complete, and never replaces an existing file."""
    try:
        if target.exists():
            raise BadInput(f"{target} exists already. Choose another name for the backup.")
        if not target.parent.is_dir():
            raise BadInput(f"There is no folder {target.parent} to put the backup in.")
        # In a folder of its own, so that whatever SQLite leaves beside a failed copy is removed with it.
        with tempfile.TemporaryDirectory(UNFINISHED, f".{target.name}.", target.parent) as folder:
            partial = Path(folder) / target.name
            partial.touch(PRIVATE)
            if database.path:
                copy_file(database.path, partial)
            else:
                wait = f"--lock-wait-timeout={STATEMENT_TIMEOUT_S * 1000}"
                run_postgres_tool("pg_dump", "--format=custom", f"--file={partial}", wait, database=database)
            partial.replace(target)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StoreError(f"The backup {target} could not be written: {cause}.") from error


def copy_file(source: Path, target: Path) -> None:
    """Copy a SQLite store, with what is in its write-ahead log, into one file that is marked as a backup."""
    with closing(read_only(source)) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")
        copy.execute(f"PRAGMA application_id = {BACKUP_MARK}")


def unused_name(path: Path) -> Path:
    """Return `path`, or a variation of it that no file has."""
    while path.exists():
        path = path.with_suffix(f".again{path.suffix}")
    return path


def run_postgres_tool(name: str, *arguments: str, database: Database | None = None) -> str:
    """Run one of PostgreSQL's programs, connected to `database` if one is given, and return what it printed."""
    program = shutil.which(name)
    if program is None:
        raise BadInput(f"Backing up and restoring PostgreSQL need {name}, which is not on the PATH.")
    command = [program, *arguments]
    environment = dict(os.environ)
    if database:
        url = database.engine.url
        options = dict(url.normalized_query)
        (password,) = options.pop("password", (url.password,))
        if password:  # other users can read a command line
            environment["PGPASSWORD"] = password
        address = sa.URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()
        query = urlencode(options, doseq=True, quote_via=quote)  # libpq reads %20 as a space, but not +
        command += ["--no-password", f"--dbname={address}?{query}"]
    done = subprocess.run(
        command, env=environment, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if done.returncode:
        raise StoreError(f"{name} failed: {done.stderr.strip()}")
    return done.stdout
