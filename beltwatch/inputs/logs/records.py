"""What a person may say about a file, and the log that is read from it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from math import isnan

import numpy as np
from numpy.typing import NDArray

from beltwatch.inputs.reading import Columns, DateOrder
from sim.events import day_and_clock

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]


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
    own_offset_s: float | None = None
    timezone: str = ""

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
