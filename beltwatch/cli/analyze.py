"""`beltwatch analyze`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from agent.incidents import QUIET_S
from beltwatch.cli import options
from beltwatch.cli.output import print_json, print_table, progress_shown, say
from beltwatch.errors import BadInput
from beltwatch.history import report
from beltwatch.history.analysis import Analysis, analyse, checked_gap
from beltwatch.inputs.logs.reading import condition, read_log
from beltwatch.inputs.logs.records import Choices, ColumnRole, TimeUnit
from beltwatch.inputs.logs.tables import MAX_BYTES, read_file, read_table

SHOWN = 10
LONG_BYTES = 2_000_000  # from here on, progress is shown even where standard error is no terminal


def _column(what: str) -> Any:
    return typer.Option(metavar="COL", help=f"The column with {what}.")


def analyze(
    file: Annotated[str, typer.Argument(help="An alarm log as CSV, TSV, text or xlsx; - is standard input.")],
    time: Annotated[str | None, _column("each alarm's time, or DATE+TIME where they stand apart")] = None,
    code: Annotated[str | None, _column("the code; A+B joins two")] = None,
    machine: Annotated[str | None, _column("the machine, or none")] = None,
    text: Annotated[str | None, _column("the text, or none")] = None,
    state: Annotated[str | None, _column("the state, or none to count every row")] = None,
    end: Annotated[str | None, _column("the time that each alarm ended, or none")] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COL=VALUE", help="Count only such rows. It can be repeated.")
    ] = None,
    day_first: Annotated[bool, typer.Option("--day-first", help="02/03 is 2 March.")] = False,
    month_first: Annotated[bool, typer.Option("--month-first", help="02/03 is February 3.")] = False,
    time_unit: Annotated[TimeUnit | None, typer.Option(help="What a time that is a number counts.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1250.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")] = None,
    incident_gap: Annotated[
        float, typer.Option(metavar="SECONDS", help="The quiet that ends an incident on a machine.")
    ] = QUIET_S,
    export: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write every table there as CSV.")] = None,
    as_json: options.Json = False,
) -> None:
    """Find the rates, floods, repeats and likely next alarms in a recorded alarm log."""
    if day_first and month_first:
        raise BadInput("Give --day-first or --month-first, not both.")
    checked_gap(incident_gap)
    named = dict(zip(ColumnRole, (time, end, code, text, machine, state), strict=True))
    choices = Choices(
        {role: (name,) for role, name in named.items() if name is not None},
        tuple(map(condition, where or ())),
        day_first if day_first or month_first else None,
        time_unit,
        encoding,
        sheet,
    )
    data = sys.stdin.buffer.read(MAX_BYTES + 1) if file == "-" else read_file(Path(file))
    with progress_shown(long=len(data) >= LONG_BYTES) as progress:
        log = read_log(
            read_table(data, "standard input" if file == "-" else file, choices, progress), choices, progress
        )
        del data
        analysis = analyse(log, incident_gap, progress)
    if export:
        _export(analysis, export, Path(file))
    if as_json:
        print_json(report.to_json(analysis))
    else:
        _print(analysis)


def _export(analysis: Analysis, folder: Path, source: Path) -> None:
    paths = {name: folder / f"beltwatch-{name}.csv" for name in report.EXPORTS}
    if any(path.resolve() == source.resolve() for path in paths.values()):
        raise BadInput(f"--export would overwrite {source}, the file that was read.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, path in paths.items():
            path.write_bytes(report.EXPORTS[name](analysis).csv())
    except OSError as error:
        raise BadInput(f"--export: cannot write to {folder}: {error.strerror}.") from error


def _print(analysis: Analysis) -> None:
    say(report.overview(analysis), "bold")
    say(
        "Columns: "
        + ", ".join(f"{role} = {' + '.join(names) or 'none'}" for role, names in analysis.log.columns.items())
    )
    for note in analysis.notes:
        say(note)
    figures = [(each.name, each.value, each.target) for each in report.figures(analysis)]
    listings = {
        "Skipped rows": report.skip_reasons(analysis),
        "Against the usual targets": report.Listing(("Figure", "Value", "Note"), figures),
        "Worst offenders": report.offenders(analysis),
        "Recurring sequences": report.sequences(analysis),
        "Which alarms lead to which": report.leads(analysis),
        "Latest incidents": report.incidents(analysis, only=report.matching(analysis, "")[-SHOWN:]),
        "The likely next alarm": report.next_alarms(analysis),
    }
    for title, listing in listings.items():
        columns, rows = listing.shown(None if title == "Skipped rows" else SHOWN)
        if rows:
            say("")
            print_table(columns, (["" if cell is None else cell for cell in row] for row in rows), title)
