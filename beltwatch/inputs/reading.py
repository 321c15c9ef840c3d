"""How an export is to be read, and the question that is asked where the file leaves a doubt."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any, NamedTuple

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
    SETPOINT = "setpoint"  # of the speed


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


class RowRule(StrEnum):
    """What a person has decided about rows that the file leaves in doubt."""

    SKIP_BAD = "skip-bad"  # leave out rows that cannot be read
    SKIP_REPEATS = "skip-repeats"  # of an alarm that is still active, or of a sample's time
    COUNT_REPEATS = "count-repeats"
    COUNT_ALL = "count-all"  # also rows that look like no alarms
    RUN_ON = "run-on"  # where a count of time starts again, go on from the row before


# A role has several columns where date and time stand apart, and none where the file has no such column.
Columns = Mapping[ColumnRole, tuple[str, ...]]
REPEAT_RULES = frozenset({RowRule.SKIP_REPEATS, RowRule.COUNT_REPEATS})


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
    unless: tuple[tuple[str, str], ...] = ()  # columns and values whose rows are left out
    rows: tuple[RowRule, ...] = ()
    day_starts: str | None = None  # such as 06:00, where a column of dates holds each shift's day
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
        said["unless"] = tuple(dict.fromkeys(self.unless + newer.unless))
        if newer.where:
            columns = {column.casefold() for column, _ in newer.where}
            said["where"] = tuple(pair for pair in self.where if pair[0].casefold() not in columns) + newer.where
        said["rows"] = tuple(dict.fromkeys(self.rows + newer.rows))
        if REPEAT_RULES & set(newer.rows):
            said["rows"] = tuple(rule for rule in said["rows"] if rule in newer.rows or rule not in REPEAT_RULES)
        return replace(self, **said)

    @property
    def conditions(self) -> list[str]:
        """Its filters, as `COL=VALUE` and `COL!=VALUE`."""
        kept = [f"{column}={value}" for column, value in self.where]
        return kept + [f"{column}!={value}" for column, value in self.unless]

    def with_conditions(self, conditions: Sequence[str]) -> "Reading":
        """Return this reading with these filters in place of its own."""
        where, unless = [], []
        for condition in conditions:
            column, equals, value = (part.strip() for part in condition.partition("="))
            if not equals or not column.strip("!"):
                raise BadInput(f"A filter is written COL=VALUE, such as State=1, not {quoted(condition)}.")
            if column.endswith("!"):
                unless.append((column[:-1], value))
            else:
                where.append((column, value))
        return replace(self, where=tuple(where), unless=tuple(unless))

    @property
    def flags(self) -> str:
        """The flags that say this on the command line."""
        pairs = [(role.value, "+".join(names) or NO_COLUMN) for role, names in self.columns.items()]
        pairs += [("where", condition) for condition in self.conditions]
        pairs += [("signal", f"{role}={name}") for role, name in self.signals.items()]
        pairs += [("rows", rule) for rule in self.rows]
        for name in ("time_unit", "duration_unit", "encoding", "sheet", "timezone", "day_starts"):
            if value := getattr(self, name):
                pairs.append((name.replace("_", "-"), value))
        flags = [f"--{name} {_as_argument(value)}" for name, value in pairs]
        if self.day_first is not None:
            flags.append("--day-first" if self.day_first else "--month-first")
        return " ".join(flags)


class Answer(NamedTuple):
    """One way to settle a question."""

    meaning: str  # such as "Count every row"
    reading: Reading

    @classmethod
    def rule(cls, meaning: str, rule: RowRule) -> "Answer":
        return cls(meaning, Reading(rows=(rule,)))

    @classmethod
    def column(cls, meaning: str, role: ColumnRole, *names: str) -> "Answer":
        return cls(meaning, Reading({role: names}))


class Question(BadInput):
    """A doubt that a person must settle before the file is read.

    `answers` are the usual ones. `needs` is a flag whose value the person may have to give, with what it is for.
    `rows` are a few of the file's, as they would be counted.
    """

    def __init__(
        self,
        problem: str,
        answers: Sequence[Answer] = (),
        rows: Sequence[str] = (),
        needs: tuple[str, str] | None = None,
    ) -> None:
        remedies = [f"{answer.meaning} with {answer.reading.flags}." for answer in answers]
        if needs:
            remedies.append(f"{needs[1]} with {needs[0]}.")
        super().__init__("\n  ".join([" ".join([problem, *remedies]), *rows]))
        self.problem, self.answers, self.rows, self.needs = problem, tuple(answers), tuple(rows), needs


class DateOrderNeeded(Question):
    """No date in the file says whether the day or the month comes first."""


def _as_argument(value: str) -> str:
    """Return a flag's value as a shell takes it. Double quotes work on Windows too, but do not protect `!` or `$`."""
    quoted_value = shlex.quote(value)
    return quoted_value if quoted_value == value or set(value) & set('!$`"\\') else f'"{value}"'


def quoted(value: object) -> str:
    """Return a cell or a column's name in quotes, short enough for a message."""
    return f"'{one_line(str(value), 60)}'"


def listed(names: Sequence[str]) -> str:
    """Return the first few names in quotes, for a message."""
    shown = ", ".join(map(quoted, names[:MAX_LISTED]))
    return f"{shown} and more" if len(names) > MAX_LISTED else shown
