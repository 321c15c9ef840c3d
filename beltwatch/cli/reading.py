"""The flags that say how to read a plant's export, and the prompt that asks where the file leaves a doubt."""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from beltwatch.errors import BadInput, printable
from beltwatch.inputs.reading import ColumnRole, Question, Reading, RowRule, SignalRole, TimeUnit, quoted
from beltwatch.inputs.times import zone_named

LONG_BYTES = 2_000_000  # from here on, progress is shown even where standard error is no terminal

T = TypeVar("T")


def _column(what: str) -> Any:
    return typer.Option(metavar="COL", help=f"The column with {what}.")


def _reading(
    time: Annotated[str | None, _column("each row's time, or DATE+TIME where they stand apart")] = None,
    code: Annotated[str | None, _column("the code; A+B joins two")] = None,
    machine: Annotated[str | None, _column("the machine, or none")] = None,
    text: Annotated[str | None, _column("the text, or none")] = None,
    state: Annotated[str | None, _column("the state, or none to count every row")] = None,
    end: Annotated[str | None, _column("each alarm's end or length, or none")] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="COL=VALUE", help="Count only such rows; COL!=VALUE leaves them out. It can be repeated."),
    ] = None,
    rows: Annotated[list[RowRule] | None, typer.Option(help="The answer to a question about doubtful rows.")] = None,
    day_first: Annotated[bool, typer.Option("--day-first", help="02/03 is 2 March.")] = False,
    month_first: Annotated[bool, typer.Option("--month-first", help="02/03 is February 3.")] = False,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="The zone of times that give none, such as Europe/Berlin.")
    ] = None,
    day_starts: Annotated[
        str | None, typer.Option(metavar="HH:MM", help="When a day begins, where rows have their shift's date.")
    ] = None,
    time_unit: Annotated[TimeUnit | None, typer.Option(help="What a time that is a number counts.")] = None,
    duration_unit: Annotated[TimeUnit | None, typer.Option(help="What an alarm's or a stop's length counts.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="Such as cp1250.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The workbook's sheet.")] = None,
    signal: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME", help=f"The column or tag of a role: {', '.join(SignalRole)}. It can be repeated."
        ),
    ] = None,
) -> Reading:
    """Return the reading that the flags give. typer takes the flags from this signature."""
    if day_first and month_first:
        raise BadInput("Give --day-first or --month-first, not both.")
    named = dict(zip(ColumnRole, (time, end, code, text, machine, state), strict=True))
    return Reading(
        columns={role: (name,) for role, name in named.items() if name is not None},
        rows=tuple(rows or ()),
        day_first=day_first if day_first or month_first else None,
        timezone=zone_named(timezone).key if timezone else None,
        day_starts=day_starts,
        time_unit=time_unit,
        duration_unit=duration_unit,
        encoding=encoding,
        sheet=sheet,
        signals=dict(map(_signal, signal or ())),
    ).with_conditions(where or ())


def _signal(text: str) -> tuple[SignalRole, str]:
    role, _, name = (part.strip() for part in text.partition("="))
    role = role.casefold().replace("-", "")
    if not name or role not in tuple(SignalRole):
        raise BadInput(f"--signal takes ROLE=COLUMN_OR_TAG, not {quoted(text)}. The roles are {', '.join(SignalRole)}.")
    return SignalRole(role), name


def with_reading_flags(*, signals: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that puts the flags in the place of a command's keyword `choices`."""
    flags = dict(inspect.signature(_reading).parameters)
    if not signals:
        del flags["signal"]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            choices = _reading(**{name: given.pop(name) for name in flags})
            command(**given, choices=choices)

        own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "choices"]
        signature = inspect.Signature([*own, *flags.values()])
        vars(run)["__signature__"] = signature
        run.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}
        return run

    return decorate


def asking(read: Callable[[Reading, Mapping[str, str]], T], reading: Reading, *, may_prompt: bool = True) -> T:
    """Call `read` until it has no question left, putting each to the person at the terminal.

    `read` also gets the answers that are no part of a reading, by their flag's name, such as `asset`. With no
    terminal, or no answer, the question is raised: its message names the flags that would settle it.
    """
    others: dict[str, str] = {}
    while True:
        try:
            return read(reading, others)
        except Question as question:
            is_terminal = may_prompt and sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
            reply = _prompt(question) if is_terminal else ""
            numbered = {str(number): answer for number, answer in enumerate(question.answers, 1)}
            if reply in numbered:
                reading = reading.updated(numbered[reply].reading)
            elif not (reply and question.needs):
                raise
            elif (flag := question.needs[0].split()[0].removeprefix("--")) in inspect.signature(_reading).parameters:
                typed: dict[str, Any] = {flag: [reply] if flag == "signal" else reply}
                reading = reading.updated(_reading(**typed))
            else:
                others[flag] = reply


def _prompt(question: Question) -> str:
    """Show a question with its answers, and return what the person types."""
    lines = [question.problem, *(f"  {row}" for row in question.rows), ""]
    lines += [f"{n}. {answer.meaning} ({answer.reading.flags})" for n, answer in enumerate(question.answers, 1)]
    if question.needs:
        lines.append(f"{question.needs[1].rstrip(',')}: type what you would give after {question.needs[0]}.")
    print(printable("\n".join([*lines, "Your answer, or Enter to stop: "])), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def source_of(file: str, megabytes: int) -> tuple[bytes | Path, str]:
    """Return a file and its name. `-` is standard input. A pipe can be read only once, so it is read here."""
    enough = (megabytes << 20) + 1
    if file == "-":
        return sys.stdin.buffer.read(enough), "standard input"
    if Path(file).is_fifo():
        with Path(file).open("rb") as pipe:
            return pipe.read(enough), file
    return Path(file), file
