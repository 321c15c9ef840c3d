"""`beltwatch plant`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Annotated

import typer

from beltwatch.access.roles import local_actor
from beltwatch.cli import options
from beltwatch.cli.output import confirm, print_json, progress_shown
from beltwatch.errors import BadInput
from beltwatch.evaluation.site_fit import fitted
from beltwatch.history.plant import PlantHistory
from beltwatch.inputs.reading import quoted
from beltwatch.reports.terminal import print_table, say
from beltwatch.settings import load_settings
from beltwatch.store import Store

plant = typer.Typer(help="List, teach, undo or delete the histories that `import` keeps.", rich_markup_mode=None)


@contextmanager
def opened(name: str, site: str | None = None, *, create: bool = False) -> Iterator[PlantHistory]:
    """Only an import changes the site that a plant is read under."""
    settings = load_settings(site=site)
    with Store(settings.db, create=create) as store:
        history = PlantHistory(store, name, fitted, settings.named_site() if create else None)
        yield history if create else history.existing()


def day_of(text: str | None, flag: str) -> date | None:
    try:
        return None if text is None else date.fromisoformat(text.strip())
    except ValueError as error:
        raise BadInput(f"{flag} takes a date such as 2026-03-14, not {quoted(text)}.") from error


@plant.command("list")
def list_(as_json: options.Json = False) -> None:
    """Every plant's imports."""
    with Store(load_settings().db, create=False) as store:
        rows = [
            {
                "plant": each.name,
                "import": row.id,
                "at": row.at.isoformat(timespec="seconds"),
                "by": row.by,
                "file": file.name,
                "summary": file.summary,
            }
            for each in store.plants.all()
            for row, files in reversed(PlantHistory(store, each.name, fitted).imports())
            for file in files
        ]
    if as_json:
        print_json(rows)
    elif rows:
        print_table([name.capitalize() for name in rows[0]], (list(row.values()) for row in rows))
    else:
        say("Nothing has been imported.")


@plant.command()
def cause(
    asset: Annotated[str, typer.Argument(help="The conveyor.")],
    incident: Annotated[int, typer.Argument(help="The incident's number on it, as `report` gives it.")],
    name: options.PlantName,
    to: Annotated[str, typer.Option(metavar="NAME", help="The cause; or none, to take a name back.")],
    new_cause: options.NewCause = False,
    step: options.Steps = None,
    user: options.User = None,
) -> None:
    """Say what an incident really was. That conveyor's agent learns from it."""
    with opened(name) as history:
        seen, named = history.incident(asset, incident)[0], None if to.casefold() == "none" else to
        say(history.name_cause(seen, named, local_actor(user).name, is_new=new_cause, steps=step or ()))


@plant.command()
def undo(number: Annotated[int, typer.Argument(help="The import's number.")], name: options.PlantName) -> None:
    """Take one import out again."""
    with opened(name) as history, progress_shown() as progress:
        message = history.undo(number, progress)
    say(message)


@plant.command()
def delete(name: options.PlantName, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Delete a plant, with all its history."""
    with opened(name) as history:
        confirm(f"Delete {history.row.name} and all its history?", yes=yes)
        say(history.delete())
