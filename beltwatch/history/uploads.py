"""A file on its way into a plant's history by the page: how it was read, or what must be settled first."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import pandas as pd

from beltwatch.errors import BadInput
from beltwatch.history.files import Placing
from beltwatch.history.importing import PlantReader, ReadFile
from beltwatch.inputs.columns import propose_columns
from beltwatch.inputs.reading import Answer, ColumnRole, Columns, Question, Reading
from beltwatch.inputs.signals.layout import signal_layout
from beltwatch.jobs import Progress
from beltwatch.reports.csv import table_csv
from beltwatch.reports.document import Table
from sim.events import Alarm
from sim.headless import simulate
from sim.scenario import SAMPLER, load_scenario

PREVIEW_ROWS = 6
SAMPLE_RUNS = 24
SAMPLE_START = datetime(2026, 3, 2, 6)


@dataclass(frozen=True, slots=True)
class Preview:
    """The file as it would be stored; or why it cannot be, with as much of it as a person needs to settle that."""

    reading: Reading  # with what was saved for its shape
    read: ReadFile | None = None
    problem: str = ""
    answers: tuple[Answer, ...] = ()
    doubtful_rows: tuple[str, ...] = ()
    first_rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    columns: Columns = field(default_factory=dict)
    tags: tuple[str, ...] = ()  # of a file of signals
    sheets: tuple[str, ...] = ()


def preview_upload(
    reader: PlantReader, data: bytes | None, name: str, reading: Reading, placing: Placing, progress: Progress
) -> Preview:
    """Read an upload without storing it. With no data, read a made-up sample.

    Saved answers are applied at first. Once a person has changed the reading, it holds all that they want kept.
    """
    preview = Preview(reading)
    try:
        is_untouched = replace(reading, sheet=None, encoding=None) == Reading()
        opened = reader.open(
            _sample(progress) if data is None else data, name, reading, progress, with_saved=is_untouched
        )
        table, reading = opened.table, opened.reading
        first_rows = table.cells.head(PREVIEW_ROWS).astype("str").map(lambda cell: cell[:200])
        preview = Preview(reading, first_rows=first_rows, sheets=table.sheets)
        preview = replace(preview, columns=propose_columns(table, reading))
        if layout := signal_layout(table, reading, reader.catalogue.tags):
            columns = {ColumnRole.TIME: layout.values[0].time, ColumnRole.MACHINE: layout.machine}
            preview = replace(preview, columns=columns, tags=tuple(layout.tags))
        read = reader.read_open(opened, placing, progress)
        return replace(preview, read=read, columns=read.columns or preview.columns, tags=read.tags)
    except Question as question:
        problem = f"{question.problem} Settle it below."
        return replace(preview, problem=problem, answers=question.answers, doubtful_rows=question.rows)
    except BadInput as error:
        return replace(preview, problem=str(error))


def _sample(progress: Progress) -> bytes:
    """Return the simulator's alarms on two conveyors over three weeks, as a panel would export them."""
    rows = []
    for run in range(SAMPLE_RUNS):
        progress("Simulating three weeks of faults", run / SAMPLE_RUNS)
        start, conveyor = SAMPLE_START + timedelta(minutes=1_271 * run), f"CV-{1 + run % len(SAMPLER) % 2}"
        for event in simulate(load_scenario(SAMPLER[run % len(SAMPLER)]), run):
            if isinstance(event, Alarm):
                at = (start + timedelta(seconds=event.t)).isoformat(" ", "seconds")
                code = f"{event.code} {event.source}".removesuffix(" estop")
                rows.append((at, conveyor, code, "Incoming" if event.active else "Outgoing", event.text))
    return table_csv(Table(("Time", "Conveyor", "Code", "State", "Text"), rows))
