"""`beltwatch evaluate`: every memory strategy against the simulator's truth."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, TextIO

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from agent.catalogue import load_catalogue
from agent.client import ModelClient
from agent.memory.strategy import STRATEGIES
from beltwatch.cli import options
from beltwatch.cli.output import open_output, print_json, print_table, say
from beltwatch.errors import BadInput
from beltwatch.evaluation import running
from beltwatch.evaluation.playing import CHECKS_AN_INCIDENT, Task
from beltwatch.evaluation.scores import Score, Scoreboard
from beltwatch.evaluation.sights import Sight
from beltwatch.evaluation.suites import STANDARD, parse_seeds, suite_names, trials_for
from beltwatch.models import connect
from beltwatch.settings import Settings, load_settings

MAX_JOBS = 61  # the most that Windows allows
WHAT = f"Built-in scenarios, TOML files, folders of them, or suites: {', '.join(suite_names())}. Default: {STANDARD}."


def evaluate(
    scenarios: Annotated[list[str] | None, typer.Argument(metavar="[SCENARIO|FOLDER]...", help=WHAT)] = None,
    seeds: Annotated[str, typer.Option(metavar="A-B", help="Each scenario runs once for each seed.")] = "1-2",
    memory: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A strategy; repeat it for several. Default: all.")
    ] = None,
    model: options.Model = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Local processes. Default: one a core.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="URL", help="Run on this Dask cluster.")] = None,
    drop: Annotated[float, typer.Option(metavar="SHARE", help="Lose this share of signal events, as in 0.02.")] = 0.0,
    sight: Annotated[Sight, typer.Option(help="Give the agent a poorer record of each run.")] = Sight.WHOLE,
    cases: Annotated[Path | None, typer.Option(metavar="FILE", help="Write every case as CSV.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask after showing a model's cost.")] = False,
    json: options.Json = False,
) -> None:
    """Score memory strategies on the same seeded scenarios, against the simulator's truth."""
    settings = load_settings(model=model)
    names, strategies = _sort_names(scenarios or [], memory or [])
    tasks = running.tasks_for(
        load_catalogue(), trials_for(names, parse_seeds(seeds)), settings.memory_settings, strategies, drop, sight
    )
    workers = _workers(jobs, scheduler, settings, len(tasks))
    client = None
    if settings.model:
        client = connect(settings, settings.model, lambda: 0)
        _agree_cost(client, tasks, workers, settings, ask=not yes and sys.stdin.isatty())
        workers = running.threads(jobs or 1)
    with _open_cases(cases, names) if cases else nullcontext() as cases_file:
        board = _run(tasks, workers, client, "Scoring")
        if cases_file:
            cases_file.buffer.write(board.cases_csv())
    if json:
        print_json(board.to_json())
    else:
        _print_tables(board)
    if settings.model or not json:
        say(" ".join(board.notes), err=json)


def _sort_names(arguments: Sequence[str], memory: Sequence[str]) -> tuple[list[str], list[str]]:
    """Several strategies may follow one `--memory`, with spaces or commas between them."""
    trailing = [name for name in arguments if memory and name in STRATEGIES]
    strategies = [name.strip() for names in memory for name in names.split(",")] + trailing
    return [name for name in arguments if name not in trailing] or [STANDARD], strategies or list(STRATEGIES)


def _workers(jobs: int | None, scheduler: str | None, settings: Settings, tasks: int) -> running.Workers:
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise BadInput(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}.")
    if scheduler is None:
        jobs = min(jobs or running.cores(), tasks, MAX_JOBS)
        return running.threads(1) if jobs == 1 else running.processes(jobs)
    if jobs is not None:
        raise BadInput("Give --jobs or --scheduler, not both.")
    if settings.model:
        raise BadInput("A model is called from this process, so its key never reaches a cluster: use --jobs instead.")
    return running.cluster(scheduler)


def _agree_cost(
    client: ModelClient, tasks: Sequence[Task], workers: running.Workers, settings: Settings, *, ask: bool
) -> None:
    estimate = running.estimate(client.name, _run(running.rehearsal(tasks), workers, None, "Estimating"), tasks)
    say(str(estimate), err=True)
    estimate.check_against(settings.daily_tokens)
    if ask:
        typer.confirm("Run it?", abort=True, err=True)


def _run(tasks: Sequence[Task], workers: running.Workers, model: ModelClient | None, label: str) -> Scoreboard:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(label, total=len(tasks))
        return running.evaluate(tasks, workers, model, lambda _: progress.advance(bar))


def _print_tables(board: Scoreboard) -> None:
    scores, bare = board.scores(), board.scores(checks=False)
    _print_scores(scores, f"{board.scope}, with at most {CHECKS_AN_INCIDENT} field checks an incident")
    _print_scores(bare, "From the signals alone")
    rows = [
        [kind, scores[0].share("top1", kind).of, *(s.share("top1", kind) for s in scores)] for kind in scores[0].kinds
    ]
    if rows:
        say("Right first by kind, with checks", "bold")
        print_table(["Fault", "cases", *(score.memory for score in scores)], rows)
        print()


def _print_scores(scores: Sequence[Score], title: str) -> None:
    """A column for each strategy, which fits a terminal better than a column for each figure."""
    summaries = [score.summary() for score in scores]
    header, *rows = ([name, *(summary[name] for summary in summaries)] for name in summaries[0])
    say(title, "bold")
    print_table(header, rows)
    print()


def _open_cases(path: Path, scenarios: Sequence[str]) -> TextIO:
    if path.suffix.lower() == ".toml":
        raise BadInput(f"--cases: {path} looks like a scenario; name a CSV file.")
    return open_output(path, "--cases", *scenarios)
