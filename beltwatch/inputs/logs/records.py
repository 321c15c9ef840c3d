"""What a person may say about a file, and the log that is read from it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import isnan

import numpy as np
from numpy.typing import NDArray

from agent.tokens import one_line
from beltwatch.errors import BadInput
from sim.events import day_and_clock

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

NO_COLUMN = "none"
MAX_LISTED = 12


def quoted(value: object) -> str:
    """A cell or a column's name, short enough for a message."""
    return f"'{one_line(str(value), 60)}'"


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:MAX_LISTED])) + " and more" * (len(names) > MAX_LISTED)


class ChoiceNeeded(BadInput):
    """The file can be read once a person has made a choice. `problem` says why; the message adds the flag."""

    def __init__(self, problem: str, remedy: str, rows: Sequence[str] = ()) -> None:
        super().__init__("\n  ".join([f"{problem} {remedy}", *rows]))
        self.problem, self.rows = problem, tuple(rows)


class DateOrderNeeded(ChoiceNeeded):
    """No date in the file says whether the day or the month comes first."""


class DateOrder(StrEnum):
    """How year, month and day stand among a date's three numbers."""

    DAY_FIRST = "dmy"
    MONTH_FIRST = "mdy"
    YEAR_FIRST = "ymd"


class SignalRole(StrEnum):
    CURRENT = "current"
    SPEED = "speed"
    ENTRY = "entry"
    MIDDLE = "middle"
    EXIT = "exit"
    ESTOP = "estop"
    RUNNING = "running"


class ColumnRole(StrEnum):
    TIME = "time"
    END = "end"
    CODE = "code"
    TEXT = "text"
    MACHINE = "machine"
    STATE = "state"


# A role has several columns where date and time stand apart, and none where the file has no such column.
Columns = Mapping[ColumnRole, tuple[str, ...]]


class TimeUnit(StrEnum):
    SECONDS = "seconds"
    MILLISECONDS = "milliseconds"
    MINUTES = "minutes"
    HOURS = "hours"
    EXCEL = "excel"


@dataclass(frozen=True, slots=True)
class Choices:
    """Whatever is left out is found from the file."""

    columns: Columns = field(default_factory=dict)
    where: tuple[tuple[str, str], ...] = ()  # values of one column are alternatives; different columns must all match
    day_first: bool | None = None
    time_unit: TimeUnit | None = None
    encoding: str | None = None
    sheet: str | None = None
    signals: Mapping[SignalRole, str] = field(default_factory=dict)  # a column or a tag
    usual_signals: Mapping[str, Mapping[SignalRole, str]] = field(default_factory=dict)  # as last chosen, by conveyor
    usual_order: DateOrder | None = None  # that of other rows from the same source; it holds unless a date belies it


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


class Clock(StrEnum):
    CALENDAR = "calendar"
    RELATIVE = "relative"  # counted from a start that the file does not give
    DATES = "dates only"

    def isos(self, t: Floats, offset_s: Floats) -> list[str]:
        """ISO 8601, with the offset where there is one. Relative times count from 1970-01-01."""
        at = np.round((t + np.nan_to_num(offset_s)) * 1000).astype("datetime64[ms]")
        written = np.datetime_as_string(at, "D" if self is Clock.DATES else "ms").tolist()
        return [each.removesuffix(".000") + _zone(s) for each, s in zip(written, offset_s.tolist(), strict=True)]


def _zone(offset_s: float) -> str:
    if isnan(offset_s):
        return ""
    hours, minutes = divmod(abs(round(offset_s / 60)), 60)
    return f"{'-' if offset_s < 0 else '+'}{hours:02}:{minutes:02}"


@dataclass(frozen=True, slots=True)
class Skipped:
    reason: str
    lines: Ints  # of the file, counted from 1


@dataclass(frozen=True, slots=True)
class Labels:
    """A column of repeated names: for each row, its place in `names`."""

    index: Ints
    names: list[str]

    def __getitem__(self, row: int) -> str:
        return self.names[int(self.index[row])]

    def where(self, holds: Callable[[str], bool]) -> Mask:
        """The rows whose name passes a test, which is made once for each name."""
        rows: Mask = np.array([holds(name) for name in self.names])[self.index]
        return rows

    def tolist(self) -> list[str]:
        return [self.names[each] for each in self.index.tolist()]

    def take(self, rows: Ints) -> "Labels":
        """These rows, and only the names that they use."""
        used, index = np.unique(self.index[rows], return_inverse=True)
        return Labels(index, [self.names[each] for each in used])


def sources_of(code: Labels, machine: Labels) -> Ints:
    """One number for each code on each machine."""
    return machine.index * len(code.names) + code.index


@dataclass(frozen=True, slots=True)
class Log:
    """A file's activations in time order, with ties in file order."""

    t: Floats  # seconds since 1970: of UTC where the file gives zones, else of its own clock
    offset_s: Floats  # from UTC; NaN where the file gives no zone
    end_t: Floats  # NaN where the file does not say; infinite where it says that the alarm never cleared
    code: Labels
    text: Labels
    machine: Labels  # one empty name where the file has no such column
    clock: Clock
    columns: Columns
    skipped: tuple[Skipped, ...]
    notes: tuple[str, ...]  # every judgement that was made in reading it
    order: DateOrder | None = None  # where the dates needed one
    returns: tuple[tuple[float, str, str], ...] = ()  # local time, machine and code, of alarms from before the file

    def __len__(self) -> int:
        return len(self.t)

    def iso(self, row: int) -> str:
        return self.clock.isos(self.t[[row]], self.offset_s[[row]])[0]

    def shown(self, row: int) -> str:
        return self.all_shown(np.array([row]))[0]

    def all_shown(self, rows: Ints) -> list[str]:
        """The times of these rows, for people."""
        if self.clock is Clock.RELATIVE:
            return [day_and_clock(t) for t in self.t[rows].tolist()]
        return [each.replace("T", " ") for each in self.clock.isos(self.t[rows], self.offset_s[rows])]

    @property
    def span_t(self) -> tuple[float, float]:
        """The first and the last alarm, on the file's own clock."""
        first_t, last_t = (self.t + np.nan_to_num(self.offset_s))[[0, -1]].tolist()
        return first_t, last_t

    @property
    def zone_s(self) -> float:
        """The first alarm's offset from UTC; 0 where the file gives no zone."""
        return float(np.nan_to_num(self.offset_s[0]))
