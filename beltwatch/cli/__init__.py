"""The `beltwatch` command. Each subcommand is the function or Typer group of its name, in the module of its name."""

import errno
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from keyword import iskeyword

import typer

from beltwatch import SAFETY_NOTICE
from beltwatch.cli.output import say
from beltwatch.errors import BeltwatchError

COMMANDS = (
    "serve",
    "simulate",
    "diagnose",
    "evaluate",
    "ask",
    "review",
    "memory",
    "backup",
    "analyze",
    "import",
    "report",
    "plant",
    "site",
)


def build(names: Sequence[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(help=f"A simulated conveyor and a diagnostic agent that remembers.\n\n{SAFETY_NOTICE}")(lambda: None)
    for name in names:
        in_python = name + "_" * iskeyword(name)
        command = getattr(import_module(f"beltwatch.cli.{in_python}"), in_python)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """With no subcommand, serve. Bad input exits 2 with one message on standard error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack the letters of a file or a name
    args = list(sys.argv[1:] if arguments is None else arguments)
    if args == ["--version"]:
        print(f"beltwatch {version('beltwatch')}")
        return
    if not args or (args[0].startswith("-") and args[0] != "--help"):
        args.insert(0, "serve")
    try:
        # Only the command asked for is imported, so `simulate` does not wait for Streamlit or pandas.
        build(args[:1] if args[0] in COMMANDS else COMMANDS)(args, prog_name="beltwatch")
    except BeltwatchError as error:
        say(f"beltwatch: {error}", err=True)
        sys.exit(2)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        say(f"beltwatch: The output could not be written: {error.strerror}.", err=True)
        sys.stdout = None  # or Python would try to write the rest again as it exits
        sys.exit(2)
