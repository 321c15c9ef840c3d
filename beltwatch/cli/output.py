"""Printing: outside text stays text, and JSON stays one record a line."""

import io
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.progress import Progress as Bar
from rich.table import Table
from rich.text import Text

from agent.ledger import Call
from beltwatch.errors import BadInput, printable
from beltwatch.files import atomic_writer, check_writable, write_files
from beltwatch.jobs import Progress
from beltwatch.reports.csv import Listing

PROGRESS_EVERY_S = 2
MOST_FITTED_ROWS = 200
MOST_PADDED_CHARS = 60
SQLITE_HEADER = b"SQLite format 3\0"


def set_up_streams() -> None:
    """Make redirected output UTF-8 on every system. A terminal keeps its encoding, and shows ? for what that lacks."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")


def say(text: str, style: str = "", *, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    if style and stream and stream.isatty():
        Console(stderr=err, soft_wrap=True).print(Text(printable(text), style=style))
    elif stream:
        print(printable(text), file=stream, flush=True)


def confirm(question: str, *, yes: bool) -> None:
    if not yes and not sys.stdin.isatty():
        raise BadInput(f"{question} Add --yes to confirm.")
    if not yes:
        typer.confirm(question, abort=True, err=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """A long one has a row on each line: fitting its cells to the terminal would take a millisecond a row."""
    cells = [[printable(str(cell)) for cell in row] for row in (columns, *rows)]
    if len(cells) > MOST_FITTED_ROWS:
        widths = [min(MOST_PADDED_CHARS, max(map(len, column))) for column in zip(*cells, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).replace("\n", " ").rstrip() for row in cells)
        print(*filter(None, [title and printable(title)]), *lines, sep="\n", flush=True)
        return
    table = Table(title=Text(printable(title)) if title else None, title_justify="left", box=None, pad_edge=False)
    for column in cells[0]:
        table.add_column(Text(column), overflow="fold")
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    Console().print(table)


def print_listing(title: str, listing: Listing, limit: int | None = None) -> None:
    """Nothing for an empty one."""
    columns, rows = listing.shown(limit)
    if rows:
        say("")
        print_table(columns, (["" if cell is None else cell for cell in row] for row in rows), title)


def check_output(path: Path, flag: str, *inputs: str | Path | None) -> None:
    """Refuse an output file that cannot be written, that the command reads, or that is a store."""
    try:
        check_writable(path)
        if not path.is_file():
            return
        if any(Path(source).exists() and path.samefile(source) for source in inputs if source):
            raise BadInput(f"{flag} would overwrite {path}, the file to be read.")
        with path.open("rb") as existing:
            if existing.read(len(SQLITE_HEADER)) == SQLITE_HEADER:
                raise BadInput(f"{flag} would overwrite {path}, which is a database.")
    except OSError as error:
        raise BadInput(f"{flag}: cannot write {path}: {error.strerror}.") from error


def export_tables(folder: Path, listings: Mapping[str, Listing], source: str = "") -> None:
    """Write each table into the folder of `--export` as CSV: all of them, or none."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"--export: cannot write to {folder}: {error.strerror}.") from error
    paths = {name: folder / f"beltwatch-{name}.csv" for name in listings}
    for path in paths.values():
        check_output(path, "--export", source)
    write_files({path: listings[name].csv() for name, path in paths.items()})


@contextmanager
def prompt_writer(path: Path | None, *inputs: str | Path | None) -> Iterator[Callable[[Iterable[Call]], object]]:
    """A function that writes each call to the file of `--prompts` as a JSON line. With no path, it does nothing."""
    if path is None:
        yield lambda calls: None
        return
    check_output(path, "--prompts", *inputs)
    with atomic_writer(path) as file:
        yield lambda calls: file.write(json_lines({"messages": call.prompt.messages} for call in calls))


def json_lines(records: Iterable[object]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


@contextmanager
def progress_shown(*, long: bool = False) -> Iterator[Progress]:
    """On standard error: a bar in a terminal, and elsewhere a line every few seconds."""
    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        said, said_at = "", 0.0

        def show(stage: str, share: float) -> None:
            nonlocal said, said_at
            bar.update(task, description=stage, completed=share)
            due = stage != said or time.monotonic() - said_at > PROGRESS_EVERY_S
            if long and due and not console.is_terminal:
                say(f"{stage}: {share:.0%}", err=True)
                said, said_at = stage, time.monotonic()

        yield show
