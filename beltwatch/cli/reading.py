"""The flags that say how to read a plant's export. `analyze`, `diagnose` and `import` share them."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from beltwatch.errors import BadInput
from beltwatch.inputs.reading import ColumnRole, Reading, SignalRole, TimeUnit, quoted

LONG_BYTES = 2_000_000  # from here on, progress is shown even where standard error is no terminal


def condition(text: str) -> tuple[str, str]:
    """`COL=VALUE` as a column and a value."""
    column, equals, value = text.partition("=")
    if not equals or not column.strip():
        raise BadInput(f"--where takes COL=VALUE, such as State=1, not {quoted(text)}.")
    return column.strip(), value.strip()


def role_choice(text: str) -> tuple[SignalRole, str]:
    """`ROLE=COLUMN_OR_TAG` as its two parts."""
    role, _, name = (each.strip() for each in text.partition("="))
    role = role.casefold().replace("-", "")
    if not name or role not in tuple(SignalRole):
        raise BadInput(f"--signal takes ROLE=COLUMN_OR_TAG, not {quoted(text)}. The roles are {', '.join(SignalRole)}.")
    return SignalRole(role), name


def _column(what: str) -> Any:
    return typer.Option(metavar="COL", help=f"The column with {what}.")


def _choices(
    time: Annotated[str | None, _column("each row's time, or DATE+TIME where they stand apart")] = None,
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
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The zone of times that give none, such as Europe/Berlin.")
    ] = None,
    signal: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help=(
                "The column or tag with the current, speed, entry, middle, exit, estop or running signal. It can be"
                " repeated."
            ),
        ),
    ] = None,
) -> Reading:
    if day_first and month_first:
        raise BadInput("Give --day-first or --month-first, not both.")
    named = dict(zip(ColumnRole, (time, end, code, text, machine, state), strict=True))
    return Reading(
        {role: (name,) for role, name in named.items() if name is not None},
        tuple(map(condition, where or ())),
        day_first if day_first or month_first else None,
        time_unit,
        encoding,
        sheet,
        dict(map(role_choice, signal or ())),
        timezone,
    )


def with_reading_flags(*, signals: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Puts the flags in the place of a command's keyword `choices`."""
    flags = {name: each for name, each in inspect.signature(_choices).parameters.items() if signals or name != "signal"}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            choices = _choices(**{name: given.pop(name) for name in flags})
            command(**given, choices=choices)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "choices"]
        signature = inspect.Signature([*own, *flags.values()])
        vars(run)["__signature__"] = signature
        run.__annotations__ = {name: each.annotation for name, each in signature.parameters.items()}
        return run

    return decorate


def source_of(file: str, megabytes: int) -> tuple[bytes | Path, str]:
    """A file and its name. `-` is standard input. A pipe can be read only once, and no further than the limit."""
    enough = (megabytes << 20) + 1
    if file == "-":
        return sys.stdin.buffer.read(enough), "standard input"
    if Path(file).is_fifo():
        with Path(file).open("rb") as pipe:
            return pipe.read(enough), file
    return Path(file), file
