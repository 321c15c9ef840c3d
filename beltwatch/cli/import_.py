"""`beltwatch import`."""

from collections.abc import Mapping
from functools import partial
from glob import glob
from pathlib import Path
from typing import Annotated

import typer

from beltwatch.access.roles import local_actor
from beltwatch.cli import options, reading
from beltwatch.cli.output import print_json, progress_shown
from beltwatch.cli.plant import day_of, opened
from beltwatch.errors import BadInput
from beltwatch.history.analysis import checked_gap
from beltwatch.history.files import Placing
from beltwatch.history.importing import ReadFile
from beltwatch.inputs.reading import Reading
from beltwatch.inputs.tables import SIGNAL_LIMIT, Source
from beltwatch.reports.terminal import print_block, say


@reading.with_reading_flags(signals=True)
def import_(
    plant: options.PlantName,
    files: Annotated[
        list[str] | None, typer.Argument(help="Alarm logs or historian exports, as CSV, text or xlsx.")
    ] = None,
    again: Annotated[
        int | None, typer.Option(metavar="N", help="Read the files of import N again, with the flags given now.")
    ] = None,
    asset: Annotated[str, typer.Option(metavar="NAME", help="The conveyor, for a file that names none.")] = "",
    date: Annotated[str | None, typer.Option(metavar="DATE", help="The first day of a file that has no dates.")] = None,
    incident_gap: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The quiet that ends an incident; 600 at first.")
    ] = None,
    site: options.SitePath = None,
    user: options.User = None,
    as_json: options.Json = False,
    *,
    choices: Reading,
) -> None:
    """Add a plant's exports to its history, and diagnose them. All the files are stored, or none."""
    files = [path for file in files or () for path in _expanded(file)]
    if bool(files) == (again is not None):
        raise BadInput("Name the files to import, or else give --again with the number of an import.")
    gap_s = None if incident_gap is None else checked_gap(incident_gap)
    size = sum(Path(file).stat().st_size for file in files if Path(file).is_file())
    is_long = size >= reading.LONG_BYTES
    with opened(plant, site, create=True) as history:
        read: list[ReadFile] = []

        def read_one(source: Source, name: str, was: Placing, answers: Reading, others: Mapping[str, str]) -> ReadFile:
            first_day = day_of(others.get("date", date), "--date") or was.first_day
            own = Placing(others.get("asset", asset) or was.asset, first_day)
            with progress_shown(long=is_long) as progress:
                return history.reader(read).read(source, name, answers, own, progress)

        for file in files:
            source, name = reading.source_of(file, SIGNAL_LIMIT.megabytes)
            read.append(
                reading.asking(partial(read_one, source, name, Placing()), choices, may_prompt="-" not in files)
            )
        if again is not None:
            for kept, data in history.existing().kept_files(again):
                read_kept = partial(read_one, data, kept.name, kept.placing)
                read.append(reading.asking(read_kept, kept.choices.updated(choices)))
        if choices.signals and not any(done.tags for done in read):
            raise BadInput("--signal names nothing in these files, which were read as logs of alarms.")
        with progress_shown(long=is_long) as progress:
            message = history.add(read, local_actor(user).name, gap_s, progress)
    if as_json:
        about = [{"file": done.about.name, "summary": done.about.summary, "notes": done.notes} for done in read]
        print_json({"plant": history.row.name, "files": about, "message": message})
        return
    for done in read:
        say(f"{done.about.name}: {done.about.summary}", "bold")
        say("\n".join(done.notes))
        print_block(done.skipped)
        say("")
    say(message, "bold")


def _expanded(file: str) -> list[str]:
    """Return the files that a pattern such as *.csv stands for. The shells of Windows leave that to the program."""
    if Path(file).exists():
        return [file]
    return sorted(glob(file)) or [file]  # noqa: PTH207
