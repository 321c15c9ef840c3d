"""`beltwatch report`."""

from pathlib import Path
from typing import Annotated

import typer

from beltwatch.cli import options
from beltwatch.cli.output import check_output, export_tables, print_json, print_listing, say
from beltwatch.cli.plant import day_of, opened
from beltwatch.files import write_files
from beltwatch.history.plant_report import SHOWN_ROWS, findings, report_html, report_tables
from beltwatch.history.report import report_on


def report(
    plant: options.PlantName,
    first_day: Annotated[str | None, typer.Option("--from", metavar="DATE", help="Such as 2026-03-02.")] = None,
    last_day: Annotated[str | None, typer.Option("--to", metavar="DATE", help="The last day, included.")] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write it as one HTML file.")] = None,
    export: options.Export = None,
    site: Annotated[str | None, typer.Option(hidden=True)] = None,
    as_json: options.Json = False,
) -> None:
    """Downtime, trends and alarm load in a plant's imported history."""
    dates = day_of(first_day, "--from"), day_of(last_day, "--to")
    if html:
        check_output(html, "--html")
    with opened(plant, site) as history:
        made = report_on(history, *dates)
    if html:
        write_files({html: report_html(made).encode(errors="replace")})
    if export:
        export_tables(export, {name: each.listing for name, each in report_tables(made).items()})
    if as_json:
        print_json(made.to_json(findings(made)))
        return
    say(f"{made.plant}, {made.first_day} to {made.last_day}", "bold")
    say("\n".join(f"- {each}" for each in findings(made)))
    for table in report_tables(made).values():
        more = len(list(table.listing.rows)) - SHOWN_ROWS
        print_listing(table.title + f" ({more:,} more with --export)" * (more > 0), table.listing, SHOWN_ROWS)
