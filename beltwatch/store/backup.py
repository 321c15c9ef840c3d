"""A whole, consistent copy of a store, taken while others write to it."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from beltwatch.errors import BadInput, StoreError
from beltwatch.store.database import Database

PRIVATE = 0o600  # a store holds people's notes, and the key that signs their cookies


def back_up(database: Database, target: Path) -> None:
    """`target` appears only once it is complete, and nothing that exists is overwritten."""
    if target.exists():
        raise BadInput(f"{target} exists already. Choose another name for the backup.")
    if not target.parent.is_dir():
        raise BadInput(f"There is no folder {target.parent} to put the backup in.")
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        partial.touch(PRIVATE)
        (_copy_file if database.path else _dump_server)(database, partial)
        partial.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise StoreError(f"The backup {target} could not be written: {error}.") from error
    finally:
        partial.unlink(missing_ok=True)


def _copy_file(database: Database, target: Path) -> None:
    with closing(sqlite3.connect(database.name)) as source, closing(sqlite3.connect(target)) as copy:
        source.backup(copy)


def _dump_server(database: Database, target: Path) -> None:
    program = shutil.which("pg_dump")
    if program is None:
        raise StoreError("A backup of PostgreSQL needs pg_dump, which is not on the PATH.")
    url = database.engine.url
    environment = os.environ | ({"PGPASSWORD": url.password} if url.password else {})
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    command = [program, "--format=custom", "--no-password", f"--file={target}", f"--dbname={address}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise StoreError(f"pg_dump failed: {done.stderr.strip()}")
