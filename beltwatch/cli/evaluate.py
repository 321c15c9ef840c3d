"""`beltwatch evaluate`: every memory strategy against the simulator's truth."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from agent.client import ModelClient
from agent.ledger import BUILT_IN
from agent.memory.strategy import STRATEGIES
from beltwatch.cli import options
from beltwatch.cli.output import check_output, print_json
from beltwatch.cli.site import open_site
from beltwatch.errors import BadInput
from beltwatch.evaluation import running
from beltwatch.evaluation.estimates import check_against, estimates, rehearsal
from beltwatch.evaluation.playing import Outcome, Task
from beltwatch.evaluation.report import cases_table, study_report, terminal_report
from beltwatch.evaluation.scores import Scoreboard
from beltwatch.evaluation.sights import Sight
from beltwatch.evaluation.study import Study
from beltwatch.evaluation.suites import STANDARD, SUITES, parse_seeds
from beltwatch.files import write_files
from beltwatch.models import connect
from beltwatch.reports.csv import table_csv
from beltwatch.reports.html import html_file
from beltwatch.reports.terminal import print_document, say
from beltwatch.settings import Settings, load_settings

MAX_JOBS = 61  # the most that Windows allows
WHAT = f"Built-in scenarios, TOML files, folders of them, or suites: {', '.join(SUITES)}. Default: {STANDARD}."


def evaluate(
    scenarios: Annotated[list[str] | None, typer.Argument(metavar="[SCENARIO|FOLDER]...", help=WHAT)] = None,
    seeds: Annotated[str, typer.Option(metavar="A-B", help="Each scenario runs once for each seed.")] = "1-2",
    memory: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A strategy, or FILE.py:CLASS; repeat it for several. Default: all."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"An OpenAI-compatible model, or {BUILT_IN}; repeat it for several."),
    ] = None,
    reasoner: options.Reasoner = None,
    instructions: options.Instructions = None,
    site: options.SitePath = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Also switch off each kind of memory in turn.")] = False,
    wrong_labels: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The reviewer names this share of faults wrongly.")
    ] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Local processes. Default: one a core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Run on this Dask cluster.")] = None,
    drop: Annotated[float, typer.Option(metavar="SHARE", help="Lose this share of signal events, as in 0.02.")] = 0.0,
    sight: Annotated[Sight, typer.Option(help="Give the agent a poorer record of each run.")] = Sight.WHOLE,
    cases: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every case as CSV.")] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report as one HTML file.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask after showing a model's cost.")] = False,
    json: options.Json = False,
) -> None:
    """Score memory strategies on the same seeded scenarios, against the simulator's truth."""
    settings = load_settings(reasoner=reasoner, instructions=instructions, site=site)
    plant = open_site(settings.site)
    limits = settings.memory_for(plant.catalogue)
    names, strategies = _sort_names(scenarios or [], memory or [])
    clients = _clients(settings, model or [settings.model or BUILT_IN], with_own=bool(reasoner))
    plugins = replace(settings.plugins, strategies=(settings.memory, *strategies))
    study = Study(
        names,
        parse_seeds(seeds),
        strategies,
        limits,
        tuple(clients),
        plugins,
        drop,
        sight,
        wrong_labels,
        ablate,
        plant.name * bool(plant.text),
    )
    tasks, models = study.tasks(plant), {name: each for name, each in clients.items() if name and each}
    workers = _workers(jobs, scheduler, len(tasks), with_models=bool(models))
    plugin_files = [name.rpartition(":")[0] for name in (*strategies, settings.reasoner)]
    _check_outputs(cases, report, [*names, *plugin_files, settings.instructions, settings.site])
    if models:
        _agree_cost(tasks, workers, models, settings, ask=not yes and sys.stdin.isatty())
        workers = running.threads(jobs or 1)
    board = Scoreboard(study, _run(tasks, workers, models, "Scoring"))
    files = {}
    if cases:
        files[cases] = table_csv(cases_table(board))
    if report:
        files[report] = html_file(study_report(board, plant.catalogue))
    write_files(files)
    if not json:
        print_document(terminal_report(board, plant.catalogue))
        return
    print_json(board.to_json())
    if models:
        say(" ".join(board.notes), err=True)


def _clients(settings: Settings, names: Sequence[str], *, with_own: bool) -> dict[str | None, ModelClient | None]:
    """By name. None stands for the reasoner that runs in this process."""
    clients = [None if name.strip() == BUILT_IN else connect(settings, name, lambda: 0) for name in names]
    return {client.name if client else None: client for client in (*[None] * with_own, *clients)}


def _sort_names(arguments: Sequence[str], memory: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Several strategies may follow one `--memory`, with spaces or commas between them."""
    trailing = [name for name in arguments if memory and (name in STRATEGIES or ".py:" in name)]
    strategies = (*(name.strip() for names in memory for name in names.split(",")), *trailing)
    return tuple(name for name in arguments if name not in trailing) or (STANDARD,), strategies or tuple(STRATEGIES)


def _workers(jobs: int | None, scheduler: str | None, tasks: int, *, with_models: bool) -> running.Workers:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise BadInput(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    if scheduler is None:
        jobs = min(jobs or running.cores(), tasks, MAX_JOBS)
        return running.threads(1) if jobs == 1 else running.processes(jobs)
    if jobs is not None:
        raise BadInput("Give --jobs or --scheduler, not both.")
    if with_models:
        raise BadInput("A model is called from this process, so its key never reaches a cluster: use --jobs instead.")
    return running.cluster(scheduler)


def _agree_cost(
    tasks: Sequence[Task], workers: running.Workers, models: Mapping[str, ModelClient], settings: Settings, *, ask: bool
) -> None:
    planned = estimates(_run(rehearsal(tasks), workers, {}, "Estimating"), tasks, models)
    say("\n".join(map(str, planned)), err=True)
    check_against(planned, settings.daily_tokens)
    if ask:
        typer.confirm("Run it?", abort=True, err=True)


def _run(
    tasks: Sequence[Task], workers: running.Workers, models: Mapping[str, ModelClient], label: str
) -> list[Outcome]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(label, total=len(tasks))
        return running.evaluate(tasks, workers, models, lambda _: progress.advance(bar))


def _check_outputs(cases: Path | None, report: Path | None, inputs: Sequence[str | None]) -> None:
    if cases and report and os.path.realpath(cases) == os.path.realpath(report):
        raise BadInput(f"--report would overwrite {report}, the file of --cases.")
    for path, flag, kind in ((cases, "--cases", "a CSV"), (report, "--report", "an HTML")):
        if path and path.suffix.lower() == ".toml":
            raise BadInput(f"{flag}: {path} looks like a scenario; name {kind} file.")
        if path:
            check_output(path, flag, *inputs)
