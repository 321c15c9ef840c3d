"""The jobs behind the Recorded logs page."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import pandas as pd

from beltwatch.errors import BadInput
from beltwatch.formats.spreadsheets import to_csv
from beltwatch.history import report
from beltwatch.history.analysis import Analysis, analyse
from beltwatch.inputs.logs.columns import find_columns
from beltwatch.inputs.logs.reading import read_log
from beltwatch.inputs.logs.records import ChoiceNeeded, Choices, Columns
from beltwatch.inputs.logs.tables import read_table
from beltwatch.jobs import Progress
from sim.events import Alarm
from sim.headless import simulate
from sim.scenario import SAMPLER, load_scenario

PREVIEW_ROWS = 8
SAMPLE_RUNS = 18
SAMPLE_START = datetime(2026, 3, 2, 6)


@dataclass(frozen=True, slots=True)
class Opened:
    """An analysis; or why there is none, with as much of the file as a person needs to set that right."""

    analysis: Analysis | None = None
    problem: str = ""
    preview: pd.DataFrame = field(default_factory=pd.DataFrame)
    columns: Columns = field(default_factory=dict)
    sheets: tuple[str, ...] = ()


def open_upload(data: bytes | None, name: str, choices: Choices, gap_s: float, progress: Progress) -> Opened:
    """With no data, the sample."""
    opened = Opened()
    try:
        table = read_table(_sample(progress) if data is None else data, name, choices, progress)
        opened = Opened(preview=table.cells.head(PREVIEW_ROWS).map(lambda cell: cell[:200]), sheets=table.sheets)
        try:
            log = read_log(table, choices, progress)
        except BadInput:
            opened = replace(opened, columns=find_columns(table, choices.columns))
            raise
        del table
        return replace(opened, analysis=analyse(log, gap_s, progress), columns=log.columns)
    except BadInput as error:
        return replace(
            opened, problem=f"{error.problem} Settle it below." if isinstance(error, ChoiceNeeded) else str(error)
        )


def export(analysis: Analysis, table: str, named: Mapping[int, str], progress: Progress) -> bytes:
    return (report.incidents(analysis, named) if table == "incidents" else report.EXPORTS[table](analysis)).csv()


def _sample(progress: Progress) -> bytes:
    """The simulator's alarms over a few days, as a panel would export them."""
    rows = []
    for run in range(SAMPLE_RUNS):
        progress("Simulating a few days of faults", run / SAMPLE_RUNS)
        start = SAMPLE_START + timedelta(minutes=317 * run)
        for event in simulate(load_scenario(SAMPLER[run % len(SAMPLER)]), run):
            if isinstance(event, Alarm):
                at = (start + timedelta(seconds=event.t)).isoformat(" ", "seconds")
                code = f"{event.code} {event.source}".removesuffix(" estop")
                rows.append((at, code, "Incoming" if event.active else "Outgoing", event.text))
    return to_csv(("Time", "Code", "State", "Text"), rows)
