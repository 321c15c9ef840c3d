"""A whole, consistent copy of a store, taken while others write to it."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from beltwatch.errors import BadInput, StoreError
from beltwatch.store.database import STATEMENT_TIMEOUT_S, Database, read_only

PRIVATE = 0o600  # a store holds people's notes, and the key that signs their cookies
UNFINISHED = ".partial"


def back_up(database: Database, target: Path) -> None:
    """`target` appears only once it is complete, and nothing that exists is overwritten."""
    try:
        if target.exists():
            raise BadInput(f"{target} exists already. Choose another name for the backup.")
        if not target.parent.is_dir():
            raise BadInput(f"There is no folder {target.parent} to put the backup in.")
        # A folder, so that whatever SQLite leaves beside a copy that failed goes with it.
        with tempfile.TemporaryDirectory(UNFINISHED, f".{target.name}.", target.parent) as folder:
            partial = Path(folder) / target.name
            partial.touch(PRIVATE)
            if database.path:
                with closing(read_only(database.path)) as source, closing(sqlite3.connect(partial)) as copy:
                    source.backup(copy)
            else:
                _dump_server(database, partial)
            partial.replace(target)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StoreError(f"The backup {target} could not be written: {cause}.") from error


def _dump_server(database: Database, target: Path) -> None:
    program = shutil.which("pg_dump")
    if program is None:
        raise StoreError("A backup of PostgreSQL needs pg_dump, which is not on the PATH.")
    url = database.engine.url
    environment = os.environ | ({"PGPASSWORD": url.password} if url.password else {})
    address = url._replace(drivername="postgresql", password=None).render_as_string()
    command = [program, "--format=custom", "--no-password", f"--file={target}", f"--dbname={address}"]
    command.append(f"--lock-wait-timeout={STATEMENT_TIMEOUT_S * 1000}")
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise StoreError(f"pg_dump failed: {done.stderr.strip()}")
