"""`beltwatch analyze`."""

from typing import Annotated

import typer

from agent.incidents.tracker import QUIET_S
from beltwatch.cli import options, reading
from beltwatch.cli.output import export_tables, print_json, print_listing, progress_shown, say
from beltwatch.history import alarm_report
from beltwatch.history.analysis import Analysis, analyse, checked_gap
from beltwatch.inputs.logs.reading import read_log
from beltwatch.inputs.reading import Reading
from beltwatch.inputs.tables import ALARM_LIMIT, TableFile
from beltwatch.reports.csv import Listing

SHOWN = 10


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
    opened = TableFile(*reading.source_of(file, ALARM_LIMIT.megabytes), choices, ALARM_LIMIT)
    with progress_shown(long=opened.size >= reading.LONG_BYTES) as progress:
        analysis = analyse(read_log(opened.whole(progress), choices, progress), incident_gap, progress)
    if export:
        export_tables(export, {name: listing(analysis) for name, listing in alarm_report.EXPORTS.items()}, file)
    if as_json:
        print_json(alarm_report.to_json(analysis))
    else:
        _print(analysis)


def _print(analysis: Analysis) -> None:
    say(alarm_report.overview(analysis), "bold")
    say(
        "Columns: "
        + ", ".join(f"{role} = {' + '.join(names) or 'none'}" for role, names in analysis.log.columns.items())
    )
    for note in analysis.notes:
        say(note)
    figures = [(each.name, each.value, each.target) for each in alarm_report.figures(analysis)]
    listings = {
        "Rows that are no alarms": alarm_report.skip_reasons(analysis.log),
        "Against the usual targets": Listing(("Figure", "Value", "Note"), figures),
        "Floods": alarm_report.floods(analysis.log),
        "Worst offenders": alarm_report.offenders(analysis),
        "Recurring sequences": alarm_report.sequences(analysis),
        "Which alarms lead to which": alarm_report.leads(analysis),
        "Latest incidents": alarm_report.incidents(analysis, SHOWN),
        "The likely next alarm": alarm_report.next_alarms(analysis),
    }
    for title, listing in listings.items():
        print_listing(title, listing, None if title.startswith("Rows") else SHOWN)
