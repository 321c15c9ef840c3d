"""`beltwatch backup`."""

from pathlib import Path
from typing import Annotated

import typer

from beltwatch.cli.output import say
from beltwatch.errors import BadInput
from beltwatch.settings import load_settings
from beltwatch.store import Store
from beltwatch.store.backup import back_up
from beltwatch.store.database import Database


def backup(file: Annotated[Path, typer.Argument(help="The copy to write. It must not exist yet.")]) -> None:
    """Copy the whole store, also while a server is running."""
    target = load_settings().db
    if (path := Database(target).path) and not path.exists():
        raise BadInput(f"There is no store at {path} to back up.")
    with Store(target) as store:
        back_up(store.database, file)
    say(f"Backed up {store.database.name} to {file}.")
