"""How an export is to be read, and the question that is asked where the file leaves a doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any

from agent.tokens import one_line
from beltwatch.errors import BadInput

NO_COLUMN = "none"
MAX_LISTED = 12


class ColumnRole(StrEnum):
    TIME = "time"
    END = "end"
    CODE = "code"
    TEXT = "text"
    MACHINE = "machine"
    STATE = "state"


class SignalRole(StrEnum):
    CURRENT = "current"
    SPEED = "speed"
    ENTRY = "entry"
    MIDDLE = "middle"
    EXIT = "exit"
    ESTOP = "estop"
    RUNNING = "running"


class DateOrder(StrEnum):
    """The order of year, month and day among a date's three numbers."""

    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"


class TimeUnit(StrEnum):
    SECONDS = "seconds"
    MILLISECONDS = "milliseconds"
    MINUTES = "minutes"
    HOURS = "hours"
    EXCEL = "excel"


# A role has several columns where date and time stand apart, and none where the file has no such column.
Columns = Mapping[ColumnRole, tuple[str, ...]]


@dataclass(frozen=True, slots=True)
class Reading:
    """What a person has said about how to read an export. Whatever is left out is proposed from the file.

    It is stored with each import, for the next export of the same shape.
    """

    columns: Columns = field(default_factory=dict)
    where: tuple[tuple[str, str], ...] = ()  # values of one column are alternatives; different columns must all match
    day_first: bool | None = None
    time_unit: TimeUnit | None = None
    encoding: str | None = None
    sheet: str | None = None
    signals: Mapping[SignalRole, str] = field(default_factory=dict)  # a column or a tag
    timezone: str | None = None  # of the times that give none
    duration_unit: TimeUnit | None = None
    skip_bad_rows: bool | None = None
    # The rest is how earlier exports were read. It is proposed again, and holds unless the file contradicts it.
    usual_columns: Columns = field(default_factory=dict)
    usual_signals: Mapping[str, Mapping[SignalRole, str]] = field(default_factory=dict)  # by conveyor
    usual_order: DateOrder | None = None

    def updated(self, newer: "Reading") -> "Reading":
        """Return this reading with all that `newer` says in place of its own."""
        values = {part.name: getattr(newer, part.name) for part in fields(newer)}
        said: dict[str, Any] = {name: value for name, value in values.items() if value not in (None, (), {})}
        said["columns"] = {**self.columns, **newer.columns}
        said["signals"] = {**self.signals, **newer.signals}
        return replace(self, **said)


class Question(BadInput):
    """The file can be read once a person has made a choice. `problem` says why; the message adds the flag."""

    def __init__(self, problem: str, remedy: str, rows: Sequence[str] = ()) -> None:
        super().__init__("\n  ".join([f"{problem} {remedy}", *rows]))
        self.problem, self.rows = problem, tuple(rows)


class DateOrderNeeded(Question):
    """No date in the file says whether the day or the month comes first."""


def quoted(value: object) -> str:
    """Return a cell or a column's name in quotes, short enough for a message."""
    return f"'{one_line(str(value), 60)}'"


def listed(names: Sequence[str]) -> str:
    """Return the first few names in quotes, for a message."""
    shown = ", ".join(map(quoted, names[:MAX_LISTED]))
    return f"{shown} and more" if len(names) > MAX_LISTED else shown
