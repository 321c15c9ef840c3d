"""A file on its way into a plant's history by the page: how it was read, or what must be settled first."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import pandas as pd

from beltwatch.errors import BadInput
from beltwatch.history.importing import Placing, PlantReader, ReadFile
from beltwatch.inputs.logs.columns import find_columns
from beltwatch.inputs.reading import Columns, Question, Reading
from beltwatch.inputs.signals.roles import RolesNeeded
from beltwatch.jobs import Progress
from beltwatch.reports.csv import to_csv
from sim.events import Alarm
from sim.headless import simulate
from sim.scenario import SAMPLER, load_scenario

PREVIEW_ROWS = 6
SAMPLE_RUNS = 24
SAMPLE_START = datetime(2026, 3, 2, 6)


@dataclass(frozen=True, slots=True)
class Opened:
    """The file as it would be stored; or why it cannot be, with as much of it as a person needs to set that right."""

    read: ReadFile | None = None
    problem: str = ""
    rows: tuple[str, ...] = ()  # that show the problem
    preview: pd.DataFrame = field(default_factory=pd.DataFrame)
    choices: Reading = field(default_factory=Reading)  # with those that were saved for its shape
    columns: Columns = field(default_factory=dict)
    tags: tuple[str, ...] = ()  # of a file of signals
    sheets: tuple[str, ...] = ()


def open_upload(
    reader: PlantReader, data: bytes | None, name: str, choices: Reading, placing: Placing, progress: Progress
) -> Opened:
    """With no data, the sample."""
    opened, data = Opened(choices=choices), _sample(progress) if data is None else data
    try:
        file = reader.open(data, name, choices)
        sample, merged = file.sample, file.choices
        preview = sample.cells.head(PREVIEW_ROWS).map(lambda cell: cell[:200])
        opened = Opened(preview=preview, choices=merged, sheets=sample.sheets)
        opened = replace(opened, columns=find_columns(sample, merged.columns))
        read = reader.read_open(file, placing, progress)
        return replace(opened, read=read, columns=read.columns or opened.columns, tags=read.tags)
    except Question as error:
        tags = error.tags if isinstance(error, RolesNeeded) else ()
        return replace(opened, problem=f"{error.problem} Settle it below.", rows=error.rows, tags=tags)
    except BadInput as error:
        return replace(opened, problem=str(error))


def _sample(progress: Progress) -> bytes:
    """The simulator's alarms on two conveyors over three weeks, as a panel would export them."""
    rows = []
    for run in range(SAMPLE_RUNS):
        progress("Simulating three weeks of faults", run / SAMPLE_RUNS)
        start, conveyor = SAMPLE_START + timedelta(minutes=1_271 * run), f"CV-{1 + run % len(SAMPLER) % 2}"
        for event in simulate(load_scenario(SAMPLER[run % len(SAMPLER)]), run):
            if isinstance(event, Alarm):
                at = (start + timedelta(seconds=event.t)).isoformat(" ", "seconds")
                code = f"{event.code} {event.source}".removesuffix(" estop")
                rows.append((at, conveyor, code, "Incoming" if event.active else "Outgoing", event.text))
    return to_csv(("Time", "Conveyor", "Code", "State", "Text"), rows)
