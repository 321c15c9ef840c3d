"""Whole columns of times and durations. A column is read in one way throughout, or a person is asked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from math import isnan

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]

from beltwatch.errors import BadInput
from beltwatch.inputs.cells import NUMBER, Floats, Ints, Mask, numbers_of, stripped
from beltwatch.inputs.reading import Answer, DateOrder, Question, Reading, TimeUnit, quoted
from beltwatch.inputs.times import (
    HOUR_S,
    ClockChange,
    DateText,
    date_order,
    iso_day,
    iso_offset,
    offset_at,
    offset_in,
    read_date,
    zone_named,
)
from beltwatch.inputs.vocabulary import Word, meaning, plain
from sim.events import DAY_S

EXCEL_1970 = 25_569
EXCEL_DAYS = (32_874, 55_153)  # 1990 to 2050
YEAR_ONE_S = 62_135_596_800  # before 1970
LAST_T = 7.3e9  # the year 2200
YEARS_OFF_S = 2 * 365 * DAY_S
_UP_TO_HOURS = r"^(?P<before>(?:.*\D)?)(?P<hours>[0-9]{1,3})$"
_FROM_MINUTES = r"^(?P<minutes>[0-9][0-9]?)(?::(?P<seconds>[0-9][0-9]?(?:[.,:][0-9]+)?))?(?P<after>.*)$"
_COMPACT_DATE = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
_RESPELLINGS = (  # of times that have no colon after the hour, or one before it
    (r"^([^:]*\d{4}):(\d\d:)", r"\1 \2"),
    (rf"^{_COMPACT_DATE}[T _-]?(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (rf"^{_COMPACT_DATE}[T _-]?(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5"),
    (r"^([^:]*\d\d[^:]*\d[ T_-]+\d\d?)[._-](\d\d)[._-](\d\d)\b([^:]*)$", r"\1:\2:\3\4"),
    (r"^([^:]*\d{4} +\d\d?)\.(\d\d)$", r"\1:\2"),
    (r"^([^:]*\d) ?h ?(\d\d)(?: ?m(?:in)? ?(\d\d)s?)", r"\1:\2:\3"),
    (r"^([^:]*\d) ?h ?(\d\d)", r"\1:\2"),
)
_COUNTS = (  # the least and the most that a count usually is; its unit in seconds; where 1970 falls in it; its name
    (3e8, 7.3e9, 1.0, 0.0, "seconds since 1970 in UTC"),
    (3e10, 6e10, DAY_S / 1e6, EXCEL_1970 * 1e6, "millionths of an Excel day"),
    (6.25e10, 6.5e10, 1.0, YEAR_ONE_S, "seconds since the year 1"),
    (3e11, 7.3e12, 1e-3, 0.0, "milliseconds since 1970 in UTC"),
    (3e14, 7.3e15, 1e-6, 0.0, "microseconds since 1970 in UTC"),
    (1.2e17, 1.5e17, 1e-7, 116_444_736e9, "Windows file times in UTC"),
    (6.25e17, 6.5e17, 1e-7, YEAR_ONE_S * 1e7, ".NET ticks"),
    (3e17, 7.3e18, 1e-9, 0.0, "nanoseconds since 1970 in UTC"),
)
_UNITS = {
    TimeUnit.MILLISECONDS: (1e-3, r"ms|msec|millis\w*"),
    TimeUnit.SECONDS: (1.0, r"s|secs?|se[ckg]\w*nd\w*"),
    TimeUnit.MINUTES: (60.0, r"mins?|minut\w+"),
    TimeUnit.HOURS: (3600.0, r"h|hrs?|hours|stunden"),
}


class Shape(Enum):
    """The kind of time that a cell could be."""

    STAMP = auto()
    DATE = auto()
    CLOCK = auto()
    NUMBER = auto()


class Clock(StrEnum):
    """How much a file's times tell."""

    CALENDAR = "calendar"
    RELATIVE = "relative"  # counted from a start that the file does not give
    DATES = "dates only"

    def isos(self, t: Floats, offset_s: Floats) -> list[str]:
        """Return times in ISO 8601, with the offset where there is one. Relative times count from 1970-01-01."""
        moments = np.round((t + np.nan_to_num(offset_s)) * 1000).astype("datetime64[ms]")
        written = np.datetime_as_string(moments, "D" if self is Clock.DATES else "ms").tolist()
        return [text.removesuffix(".000") + iso_offset(s) for text, s in zip(written, offset_s.tolist(), strict=True)]


@dataclass(frozen=True, slots=True)
class Times:
    """A column of times as the file writes them."""

    wall_t: Floats  # NaN where a cell cannot be read
    offset_s: Floats  # NaN where the file gives no zone
    clock: Clock
    notes: tuple[str, ...] = ()
    order: DateOrder | None = None
    is_utc: bool = False  # a count that is in UTC by definition


@dataclass(frozen=True, slots=True)
class _Written:
    """A column of written times, read as far as it can be before the order of its dates is known."""

    dates: list[DateText]
    date_of_row: Ints
    second: Floats  # of the day; NaN where there is no time of day, and infinite where it is impossible


def shape_of(cell: str) -> Shape | None:
    """Return the kind of time that a tidy cell could be, if any."""
    if len(cell) > 70 or not re.search(r"\d", cell):
        return None
    if re.fullmatch(NUMBER, cell):
        return Shape.NUMBER
    for pattern, spelling in _RESPELLINGS:
        cell = re.sub(pattern, spelling, cell)
    head, _, tail = cell.partition(":")
    hours, minutes = re.match(_UP_TO_HOURS, head), re.match(_FROM_MINUTES, tail)
    if not (hours and minutes):
        return Shape.DATE if read_date(cell, "").numbers else None
    date = read_date(hours["before"], minutes["after"])
    if date.numbers:
        return Shape.STAMP
    return Shape.CLOCK if date.is_absent else None


def unit_named(header: str) -> TimeUnit | None:
    """Return the unit of time that a column's name gives."""
    return next((unit for unit, (_, words) in _UNITS.items() if re.search(rf"\b(?:{words})\b", plain(header))), None)


def read_times(groups: Sequence[pd.DataFrame], lines: Ints, reading: Reading) -> list[Times]:
    """Read several times, each of which is one column or more. All of them help to settle the order of dates."""
    parts = [_parts(group, reading) for group in groups]
    dates: list[tuple[DateText, int]] = []
    for part in (part for group in parts for part in group if isinstance(part, _Written)):
        dates += zip(part.dates, lines[np.unique(part.date_of_row, return_index=True)[1]].tolist(), strict=True)
    order, notes = date_order(dates, reading)
    read = []
    for group, own in zip(groups, parts, strict=True):
        times = _joined([_dated(part, order) if isinstance(part, _Written) else part for part in own])
        offset_s = np.asarray(pd.Series(times.offset_s).ffill().bfill(), dtype=np.float64)  # as the row before
        if np.isnan(offset_s).all() and times.clock is Clock.CALENDAR and not times.is_utc:
            offset_s = np.full(len(lines), offset_in(" ".join(group.columns).replace("_", " "), reading.timezone))
        read.append(replace(times, offset_s=offset_s, notes=(*times.notes, *notes), order=order))
    return read


def _parts(group: pd.DataFrame, reading: Reading) -> list[Times | _Written]:
    """Read a whole time; or a date and a time of day; or a column each for the year, month, day and so on."""
    first, *others = (stripped(group[name]) for name in group.columns)
    if len(others) == 1:
        return [_whole_time(first, group.columns[0], reading), _time_of_day(others[0], reading)]
    if others:
        first = first.str.replace(r"^(\d\d)$", r"20\1", regex=True)
        for mark, part in zip("-- ::", others, strict=False):
            first = first + mark + part
    return [_whole_time(first, group.columns[0], reading)]


def _some_cells(column: "pd.Series[str]") -> "pd.Series[str]":
    filled = column[column != ""]
    return filled.iloc[:: 1 + len(filled) // 500]


def _whole_time(column: "pd.Series[str]", name: str, reading: Reading) -> Times | _Written:
    sample = _some_cells(column)
    is_compact = sample.str.fullmatch(rf"{_COMPACT_DATE}(?:\d{{4}}|\d{{6}})?").mean() > 0.9 and not reading.time_unit
    if is_compact or not sample.str.fullmatch(NUMBER).mean() > 0.5:
        return _read_written(column, reading)
    if sample.str.fullmatch(r"\d(?:[.,]\d{1,6})?[eE]\+?(?:0?9|1\d)").mean() > 0.9:
        problem = f"The times in {quoted(name)} have lost their last digits, as in {quoted(sample.iloc[0])}."
        raise BadInput(f"{problem} A spreadsheet does that on saving; use the file as it was exported.")
    return _read_counts(numbers_of(column), name, reading.time_unit, bool(sample.str.contains(r"[.,]\d{9}").any()))


def _time_of_day(column: "pd.Series[str]", reading: Reading) -> Times | _Written:
    """Read a time beside a date: written out, as HHMMSS, HHMM or HH, as a share of a day, or in the given unit."""
    column = column.str.replace(r"^[-/.\d]*(?:1899|1900)[-/.\d]*[ T]", "", regex=True)  # a spreadsheet's day zero
    sample = _some_cells(column)
    is_number = sample.str.fullmatch(NUMBER).mean() > 0.5
    is_digits = sample.str.fullmatch(r"\d{1,6}|\d\d?[.-]\d\d[.-]\d\d").mean() > 0.5
    if is_number and (reading.time_unit in _UNITS or not is_digits):
        numbers = numbers_of(column)
        if reading.time_unit in _UNITS:
            seconds = numbers * _UNITS[reading.time_unit][0]
        else:
            seconds = np.round(np.where((numbers < 1) | (numbers > EXCEL_DAYS[0]), numbers % 1, np.nan) * DAY_S)
        return Times(seconds, np.full(len(column), np.nan), Clock.RELATIVE)
    if is_digits:
        longest = sample.str.len().max()
        digits = column.str.replace("[.-]", "", regex=True)
        digits = (digits + "00" if longest <= 2 else digits).str.zfill(4 if longest <= 4 else 6)
        column = (digits.str[:2] + ":" + digits.str[2:4] + ":" + digits.str[4:]).str.rstrip(":").where(column != "", "")
    return _read_written(column, reading)


def _read_counts(numbers: Floats, name: str, unit: TimeUnit | None, has_fine_digits: bool) -> Times:
    """Read times that are numbers. Their size tells what they count, unless a unit is given."""
    positive = numbers[numbers > 0]
    usual = float(np.median(positive)) if len(positive) else 0.0
    named = unit_named(name) if usual < LAST_T else None
    in_excel_days = EXCEL_DAYS[0] <= usual <= EXCEL_DAYS[1] and np.mean(np.abs(positive - usual) < 3_650) > 0.95
    if not unit and not named and in_excel_days and (np.any(positive % 1) or Word.DATE in meaning(name)):
        unit = TimeUnit.EXCEL
    unit = unit or named
    count = next((count[2:] for count in _COUNTS if count[0] <= usual < count[1]), None)
    if unit is TimeUnit.EXCEL:
        count = (DAY_S, EXCEL_1970, "Excel's serial days")
    elif count and unit and _UNITS[unit][0] != count[0]:
        count = None
    unit = unit or TimeUnit.SECONDS
    unit_s, zero, words = count or (_UNITS[unit][0], 0.0, f"{unit} from an unknown start")
    t = np.round((numbers - zero) * unit_s, 0 if unit is TimeUnit.EXCEL and not has_fine_digits else 3)
    t[(t >= LAST_T) | (t <= (DAY_S if count else -LAST_T / 4))] = np.nan
    note = f"The numbers in {quoted(name)} were read as {words}; --time-unit changes that."
    clock = Clock.CALENDAR if count else Clock.RELATIVE
    return Times(t, np.full(len(t), np.nan), clock, (note,), is_utc=bool(count) and words.endswith("UTC"))


def _read_written(column: "pd.Series[str]", reading: Reading) -> _Written:
    """Read written times. They are cut at the colon after the hour, since each half repeats and is read only once."""
    sample = _some_cells(column)
    for pattern, spelling in _RESPELLINGS:
        if any(re.search(pattern, cell) for cell in sample.tolist()):
            column = column.str.replace(pattern, spelling, regex=True)
    halves = (column + ":").astype(pd.ArrowDtype(pa.large_string())).str.split(":", n=1)
    head_of_row, heads = _extracted(halves.list[0], _UP_TO_HOURS)
    tail_of_row, tails = _extracted(halves.list[1].str.removesuffix(":"), _FROM_MINUTES)
    minutes, seconds = (numbers_of(tails[part].str.replace(":", "."))[tail_of_row] for part in ("minutes", "seconds"))
    seconds, hours = np.nan_to_num(seconds), numbers_of(heads["hours"])[head_of_row]
    is_timed = ~np.isnan(hours + minutes)
    before_of_head, befores = pd.factorize(heads["before"])
    after_of_tail, afters = pd.factorize(tails["after"])
    untimed, texts = pd.factorize(column[~is_timed])
    spelling_of_row = before_of_head[head_of_row] * len(afters) + after_of_tail[tail_of_row]
    spelling_of_row[~is_timed] = -1 - untimed
    date_of_row, spellings = pd.factorize(spelling_of_row)
    dates = []
    for place in spellings.tolist():
        if place < 0:
            dates.append(read_date(texts[-1 - place], ""))
        else:
            dates.append(read_date(befores[place // len(afters)], afters[place % len(afters)], reading.timezone))
    is_captioned = np.array([bool(re.match(r"[^\W\d]{3}\D*\d+[-./]\d+[-./]\d", date.text)) for date in dates])
    if is_captioned[date_of_row].mean() <= 1 / 4:  # a footer's `Printed 15/03/2026` is no row's date
        dates = [date._replace(numbers=()) if is_captioned[n] else date for n, date in enumerate(dates)]
    half_day_h = np.array([date.half_day_h for date in dates])[date_of_row]
    last_hour = np.array([np.inf if date.is_absent else 24 for date in dates])[date_of_row]
    hours = np.where(np.isnan(half_day_h) | (hours > 12), hours, hours % 12 + half_day_h)
    second = np.round(hours * HOUR_S + minutes * 60 + seconds, 3)
    second[(minutes > 59) | (seconds >= 61) | (second > last_hour * HOUR_S)] = np.inf
    return _Written(dates, date_of_row, second)


def _extracted(column: "pd.Series[str]", pattern: str) -> tuple[Ints, pd.DataFrame]:
    """Return each row's place among the distinct cells, and the groups that a pattern finds in each of those."""
    index, distinct = pd.factorize(column)
    return index, pd.Series(distinct).str.extract(pattern).fillna("").astype("str")


def _dated(part: _Written, order: DateOrder | None) -> Times:
    day = np.array([date.day(order or DateOrder.DAY_FIRST) for date in part.dates])[part.date_of_row]
    offset_s = np.array([date.offset_s for date in part.dates])[part.date_of_row]
    if np.isnan(day).all() and np.isfinite(part.second).any():
        is_bare = np.array([date.is_absent for date in part.dates])[part.date_of_row]
        return Times(np.where(is_bare & (part.second < LAST_T), part.second, np.nan), offset_s, Clock.RELATIVE)
    t = day * DAY_S + np.nan_to_num(part.second, posinf=np.inf)  # spreadsheets leave out a time of midnight
    return Times(np.where(np.isfinite(t) & (t != 0), t, np.nan), offset_s, Clock.CALENDAR)


def _joined(parts: list[Times]) -> Times:
    """Join a date with its time of day, and settle what kind of clock the column has."""
    times, no_zone = parts[0], np.full(len(parts[0].wall_t), np.nan)
    if len(parts) > 1:
        second = parts[1].wall_t if parts[1].clock is Clock.RELATIVE else parts[1].wall_t % DAY_S
        times = replace(times, wall_t=times.wall_t // DAY_S * DAY_S + second, offset_s=parts[1].offset_s)
    if times.clock is Clock.CALENDAR and not np.nansum(times.wall_t % DAY_S):
        return replace(times, offset_s=no_zone, clock=Clock.DATES)
    if times.clock is Clock.RELATIVE and not times.notes:
        note = "The times have no dates, so a new day was begun wherever the clock goes back by over an hour."
        return Times(with_days(times.wall_t), no_zone, Clock.RELATIVE, (note,))
    return times


def with_days(seconds: Floats) -> Floats:
    """Return times of day with a new day begun wherever the clock goes back by over an hour."""
    t, is_read = seconds.copy(), ~np.isnan(seconds)
    if is_read.sum() > 1 and np.nanmax(t) <= DAY_S:
        way = direction(t)
        days = way * np.concatenate([[0], np.cumsum(way * np.diff(t[is_read]) < -HOUR_S)])
        t[is_read] += (days - days.min()) * DAY_S
    return t


def direction(t: Floats) -> int:
    """Return 1 if most times stand oldest first, and else -1."""
    return -1 if np.nansum(np.sign(np.diff(t))) < 0 else 1


def read_durations(column: "pd.Series[str]", name: str, unit: TimeUnit | None) -> Floats:
    """Return seconds from numbers, `H:MM:SS`, `H:MM` or `M:SS`, and NaN for the rest. Asks for a missing unit."""
    cells, unit = stripped(column), unit or unit_named(name)
    parts = cells.str.extract(r"^(?:(\d+) days?,? )?(\d{1,5}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?$").fillna("")
    days, first, second, third = (numbers_of(parts[place]) for place in parts.columns)
    numbers, has_two_parts = numbers_of(cells), ~np.isnan(second) & np.isnan(third)
    if re.search(r"(?i)(?<![:\w])(?:hh?|mm?):(?:mm|ss)", name):
        unit = TimeUnit.HOURS if re.search("(?i)h:mm", name) else TimeUnit.MINUTES
    if unit not in _UNITS and (has_two_parts | (numbers > 0)).any():
        units = (TimeUnit.MINUTES, TimeUnit.HOURS, TimeUnit.SECONDS)
        example = cells[has_two_parts | (numbers > 0)].iloc[0]
        answers = [Answer(f"Read it as {unit}", Reading(duration_unit=unit)) for unit in units]
        raise Question(f"{quoted(name)} gives no unit for lengths such as {quoted(example)}.", answers)
    written = np.nan_to_num(days) * DAY_S + first * HOUR_S + second * 60 + np.nan_to_num(third)
    if unit is not TimeUnit.HOURS:
        written[has_two_parts] /= 60
    return np.where(np.isnan(written), numbers * _UNITS[unit][0] if unit in _UNITS else numbers, written)


def zone_offsets(wall_t: Floats, timezone: str, second_pass: Mask | None = None) -> Floats:
    """Return a zone's offset at each wall time.

    In the hour that the clocks repeat, `second_pass` marks the later times. Without it, they are those from the
    point where the times, as they stand, step back.
    """
    zone, (index, quarters) = zone_named(timezone), pd.factorize(np.nan_to_num(wall_t) // 900)
    first, second = (
        np.array([offset_at(quarter * 900, zone, second_pass=later) for quarter in quarters.tolist()])[index]
        for later in (False, True)
    )
    is_repeated = second < first
    if second_pass is None:
        second_pass = np.zeros(len(wall_t), dtype=bool)
        rows = np.flatnonzero(is_repeated)[:: direction(wall_t)]
        for night in np.unique(wall_t[rows] // DAY_S):
            own = rows[wall_t[rows] // DAY_S == night]
            second_pass[own[1:]] = np.cumsum(np.diff(wall_t[own]) < 0) > 0
    offset_s: Floats = np.where(is_repeated & second_pass, second, first)
    return offset_s


def instants(times: Times, timezone: str | None, second_pass: Mask | None = None) -> tuple[Floats, Floats]:
    """Return the times as instants, with their offsets. With no zone at all, they stay as written."""
    if not timezone or times.clock is not Clock.CALENDAR or not np.isnan(times.offset_s).all():
        return times.wall_t - np.nan_to_num(times.offset_s), times.offset_s
    if times.is_utc:
        utc = pd.DatetimeIndex(pd.to_datetime(np.nan_to_num(times.wall_t).astype(np.int64), unit="s"))
        local = utc.tz_localize("UTC").tz_convert(zone_named(timezone)).tz_localize(None)
        return times.wall_t, (local - utc).total_seconds().to_numpy()
    offset_s = zone_offsets(times.wall_t, timezone, second_pass)
    return times.wall_t - offset_s, offset_s


def zone_facts(times: Times, timezone: str | None) -> tuple[float | None, str]:
    """Return the first offset that the file itself gives, and the zone that is applied because it gives none."""
    if not isnan(times.offset_s[0]):
        return float(times.offset_s[0]), ""
    return None, timezone if timezone and times.clock is Clock.CALENDAR else ""


def zone_question(change: ClockChange, evidence: str, rows: Sequence[str] = ()) -> Question:
    """Return the question for a file with no zone, whose figures a change of the clocks would alter."""
    way = "forward" if change.is_forward else "back"
    problem = f"The times give no zone, and {evidence} on {iso_day(change.from_t)}, when many clocks go {way}."
    unchanging = Answer("Take them for a clock that never changes", Reading(timezone="UTC"))
    return Question(problem, [unchanging], rows, ("--timezone", f"Name their zone, such as {change.zone},"))


def years_off(t: Floats) -> Mask:
    """Return the few times that lie years from all the rest, as after a clock has been reset."""
    times = np.sort(t[~np.isnan(t)])
    most = max(np.split(times, np.flatnonzero(np.diff(times) > YEARS_OFF_S) + 1), key=len)
    reach_s = max(YEARS_OFF_S, 5 * (most[-1] - most[0]))
    strays: Mask = (t < most[0] - reach_s) | (t > most[-1] + reach_s)
    return strays & (len(times) >= 5 and strays.sum() <= max(1, len(times) / 10))


def is_even(t: Floats) -> bool:
    """Whether these times come like a clock's ticks, as samples do and alarms do not."""
    gaps = np.diff(np.unique(t[~np.isnan(t)]))
    return bool(len(gaps) >= 8 and np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.25) >= 0.8)
