"""`beltwatch backup`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from beltwatch.errors import BadInput
from beltwatch.reports.terminal import say
from beltwatch.settings import load_settings
from beltwatch.store.backup import back_up
from beltwatch.store.database import Database
from beltwatch.store.schema import adopt_copied_backup, stored_version


def backup(file: Annotated[Path, typer.Argument(help="The copy to write. It must not exist yet.")]) -> None:
    """Copy the whole store, also while a server is running."""
    # Not a `Store`, which would create or migrate what is only to be copied.
    with closing(Database(load_settings().db)) as database:
        adopt_copied_backup(database)
        if stored_version(database) is None:
            raise BadInput(f"There is no store at {database.name} to back up.")
        back_up(database, file)
    say(f"Backed up {database.name} to {file}.")
