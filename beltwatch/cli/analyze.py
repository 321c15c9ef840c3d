"""`beltwatch analyze`."""

from typing import Annotated

import typer

from agent.incidents.tracker import QUIET_S
from beltwatch.cli import options, reading
from beltwatch.cli.output import check_export_folder, export_tables, print_json, progress_shown
from beltwatch.history import alarm_report
from beltwatch.history.analysis import Analysis, analyse, checked_gap
from beltwatch.inputs.logs.reading import read_log
from beltwatch.inputs.reading import Reading
from beltwatch.inputs.tables import ALARM_LIMIT, read_table
from beltwatch.reports.terminal import print_document


@reading.with_reading_flags(signals=False)
def analyze(
    file: Annotated[str, typer.Argument(help="An alarm log as CSV, TSV, text or xlsx; - is standard input.")],
    incident_gap: options.IncidentGap = QUIET_S,
    export: options.Export = None,
    as_json: options.Json = False,
    *,
    choices: Reading,
) -> None:
    """Find the rates, floods, repeats and likely next alarms in a recorded alarm log."""
    checked_gap(incident_gap)
    if export:
        check_export_folder(export)
    source, name = reading.source_of(file, ALARM_LIMIT.megabytes)
    size = len(source) if isinstance(source, bytes) else source.is_file() and source.stat().st_size

    def analysed(answers: Reading, _: object) -> Analysis:
        with progress_shown(long=size >= reading.LONG_BYTES) as progress:
            log = read_log(read_table(source, name, answers, ALARM_LIMIT, progress), answers, progress)
            return analyse(log, incident_gap, progress)

    analysis = reading.asking(analysed, choices, may_prompt=file != "-")
    if export:
        export_tables(export, alarm_report.exports(analysis), file)
    if as_json:
        print_json(alarm_report.to_json(analysis))
    else:
        print_document(alarm_report.alarm_report(analysis))
