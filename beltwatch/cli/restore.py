"""`beltwatch restore`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from beltwatch.reports.terminal import say
from beltwatch.settings import load_settings
from beltwatch.store import restore as restoring
from beltwatch.store.database import Database


def restore(file: Annotated[Path, typer.Argument(help="A copy that `beltwatch backup` wrote.")]) -> None:
    """Replace the store with a backup, and keep the store that is replaced. Stop the server first."""
    with closing(Database(load_settings().db)) as database:
        kept = restoring.restore(database, file)
    say(f"Restored {file} to {database.name}.")
    if kept:
        say(f"The store that it replaced is kept as {kept}. Restore that file to undo this.")
