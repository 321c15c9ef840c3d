"""Reading a column of times, however it is written. The whole column is read one way, or a person is asked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np
import pandas as pd
import pyarrow as pa  # type: ignore[import-untyped]

from beltwatch.errors import BadInput
from beltwatch.inputs.logs.records import Clock, Floats, Ints
from beltwatch.inputs.logs.vocabulary import Word, meaning, plain
from beltwatch.inputs.reading import DateOrder, Reading, TimeUnit, quoted
from beltwatch.inputs.times import DateText, date_order, read_date
from sim.events import DAY_S

EXCEL_1970 = 25_569
EXCEL_DAYS = (32_874, 55_153)  # 1990 to 2050
LAST_T = 7.3e9  # the year 2200
_NUMBER = r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d{1,2})?"
_CLOCK = r"^(?P<before>(?:.*?\D)??)(?P<h>\d{1,3}):(?P<m>\d\d?)(?::(?P<s>\d\d?(?:[.,:]\d+)?))?(?P<after>.*)$"
_ROUNDED = r"\d(?:[.,]\d{1,6})?[eE]\+?(?:0?9|1\d)"  # as a spreadsheet saves a long number
_COMPACT_DATE = r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
_CAPTIONED = re.compile(r"[^\W\d]{3}\D*\d+[-./]\d+[-./]\d")
_RESPELLINGS = (  # of times with no colon
    (rf"^{_COMPACT_DATE}[T _-]?(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (rf"^{_COMPACT_DATE}[T _-]?(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5"),
    (r"^(.*\d\d.*\d[ T_-]+\d\d?)[._-](\d\d)[._-](\d\d)\b", r"\1:\2:\3"),
    (r"^(.*\d{4} +\d\d?)\.(\d\d)$", r"\1:\2"),
    (r"(\d) ?h ?(\d\d)(?: ?m(?:in)? ?(\d\d)s?)", r"\1:\2:\3"),
    (r"(\d) ?h ?(\d\d)", r"\1:\2"),
)
_COUNTS = (  # the usual size of a count; its unit in seconds; where 1970 falls in it; its name
    (3e8, 7.3e9, 1.0, 0.0, "seconds since 1970, shown in UTC"),
    (3e10, 6e10, DAY_S / 1e6, EXCEL_1970 * 1e6, "millionths of an Excel day"),
    (3e11, 7.3e12, 1e-3, 0.0, "milliseconds since 1970, shown in UTC"),
    (3e14, 7.3e15, 1e-6, 0.0, "microseconds since 1970, shown in UTC"),
    (1.2e17, 1.5e17, 1e-7, 116_444_736e9, "Windows file times, shown in UTC"),
    (3e17, 7.3e18, 1e-9, 0.0, "nanoseconds since 1970, shown in UTC"),
)
_UNITS = {
    TimeUnit.MILLISECONDS: (1e-3, r"ms|msec|millis\w*"),
    TimeUnit.SECONDS: (1.0, r"s|secs?|se[ck]\w*nd\w*"),
    TimeUnit.MINUTES: (60.0, r"mins?|minut\w+"),
    TimeUnit.HOURS: (3600.0, r"h|hrs?|hours"),
}


class Shape(Enum):
    STAMP = auto()
    DATE = auto()
    CLOCK = auto()
    NUMBER = auto()


@dataclass(frozen=True, slots=True)
class Times:
    t: Floats  # NaN where a cell cannot be read
    offset_s: Floats
    clock: Clock
    notes: tuple[str, ...] = ()
    order: DateOrder | None = None


@dataclass(frozen=True, slots=True)
class _Written:
    """A column of written times, read as far as it can be before day first or month first is known."""

    dates: list[DateText]
    date_of_row: Ints
    second: Floats  # of the day; NaN where there is no time of day, infinite where it is impossible
    offset_s: Floats


def shape_of(cell: str) -> Shape | None:
    """What kind of time a tidy cell could be."""
    if len(cell) > 70 or not re.search(r"\d", cell):
        return None
    if re.fullmatch(_NUMBER, cell):
        return Shape.NUMBER
    for pattern, spelling in _RESPELLINGS:
        cell = cell if ":" in cell else re.sub(pattern, spelling, cell)
    clock = re.match(_CLOCK, cell)
    date = read_date(clock["before"], clock["after"]) if clock else read_date(cell, "")
    if date.numbers:
        return Shape.STAMP if clock else Shape.DATE
    return Shape.CLOCK if clock and date.is_absent else None


def read_times(groups: Sequence[pd.DataFrame], lines: Ints, choices: Reading) -> list[Times]:
    """Each group is one time, in one column or several. All of them help to settle day first or month first."""
    groups = [_gathered(group) if len(group.columns) > 2 else group for group in groups]
    parts = [
        [_read(stripped(group[name]), name, choices, bool(n)) for n, name in enumerate(group.columns)]
        for group in groups
    ]
    written = [part for group in parts for part in group if isinstance(part, _Written)]
    first_lines = [lines[np.unique(part.date_of_row, return_index=True)[1]].tolist() for part in written]
    dates = [pair for part, at in zip(written, first_lines, strict=True) for pair in zip(part.dates, at, strict=True)]
    order, notes = date_order(dates, choices)
    days = {date: date.day(order or DateOrder.DAY_FIRST) for date, _ in dates}
    read = [_joined([_dated(each, days) if isinstance(each, _Written) else each for each in group]) for group in parts]
    return [replace(read[0], notes=(*read[0].notes, *notes), order=order), *read[1:]]


def unit_named(header: str) -> TimeUnit | None:
    return next((each for each, (_, words) in _UNITS.items() if re.search(rf"\b(?:{words})\b", plain(header))), None)


def read_durations(column: "pd.Series[str]", name: str) -> Floats:
    """Seconds, from hours:minutes[:seconds] or from numbers whose unit is in the column's name. NaN for the rest."""
    cells, unit = stripped(column), unit_named(name)
    parts = cells.str.extract(r"^(\d{1,5}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?$").fillna("")
    hours, minutes, seconds = (floats_of(parts[each]) for each in parts.columns)
    written = hours * 3600 + minutes * 60 + np.nan_to_num(seconds)
    if re.search(r"(?i)(?<!:)mm:ss", name):
        written = hours * 60 + minutes
    counted = floats_of(cells.where(cells.str.fullmatch(_NUMBER), "")) * (_UNITS[unit][0] if unit else np.nan)
    return np.where(np.isnan(written), counted, written)


def is_even(t: Floats) -> bool:
    """Whether these times come like a clock's ticks, as samples do and alarms do not."""
    gaps = np.diff(np.unique(t[~np.isnan(t)]))
    return bool(len(gaps) >= 8 and np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.25) >= 0.8)


def _gathered(group: pd.DataFrame) -> pd.DataFrame:
    """Year, month, day, hour, minute and second as one column. The last may be missing, or the last three."""
    parts = [stripped(group[name]) for name in group.columns]
    stamp = parts[0].str.replace(r"^(\d\d)$", r"20\1", regex=True)
    for mark, part in zip("-- ::", parts[1:], strict=False):
        stamp = stamp + mark + part
    return stamp.to_frame("time")


def stripped(column: "pd.Series[str]") -> "pd.Series[str]":
    if not column.str.isascii().all():
        column = column.str.normalize("NFKC")
    return column.str.strip(" \t\n\0'\"=[]#")


def _read(column: "pd.Series[str]", name: str, choices: Reading, of_day: bool) -> Times | _Written:
    if of_day:  # a spreadsheet gives a time of day the date that it counts from
        column = column.str.replace(r"^[-/.\d]*(?:1899|1900)[-/.\d]*[ T]", "", regex=True)
    filled = column[column != ""]
    sample = filled.iloc[:: 1 + len(filled) // 500]
    if of_day and sample.str.fullmatch(r"\d{1,6}|\d\d?[.-]\d\d[.-]\d\d").mean() > 0.5:
        return _unpunctuated(column, name, int(sample.str.len().max()))
    compact = sample.str.fullmatch(rf"{_COMPACT_DATE}(?:\d{{4}}|\d{{6}})?").mean() > 0.9 and not choices.time_unit
    if compact or not sample.str.fullmatch(_NUMBER).mean() > 0.5:
        return _read_written(column)
    if sample.str.fullmatch(_ROUNDED).mean() > 0.9:
        problem = f"The times in {quoted(name)} have lost their last digits, as in {quoted(sample.iloc[0])}."
        raise BadInput(f"{problem} A spreadsheet does that on saving; use the file as it was exported.")
    numbers = floats_of(column.where(column.str.fullmatch(_NUMBER), ""))
    if of_day:
        return Times(np.round(numbers % 1 * DAY_S), np.full(len(column), np.nan), Clock.RELATIVE)
    return _read_numbers(numbers, name, choices.time_unit, fine=bool(sample.str.contains(r"[.,]\d{9}").any()))


def _unpunctuated(column: "pd.Series[str]", name: str, longest: int) -> Times | _Written:
    """A time of day as HHMMSS, HHMM or HH; or as seconds, where many cells could be no such time."""
    digits = (column + "00" * (longest <= 2)).str.replace("[.-]", "", regex=True).str.zfill(4 if longest <= 4 else 6)
    clock = _read_written((digits.str[:2] + ":" + digits.str[2:4] + ":" + digits.str[4:]).str.rstrip(":"))
    impossible = (digits.str[2:4] > "59") | (digits.str[4:] > "59")
    if longest != len("86399") or impossible.mean() < 0.1:
        return clock
    seconds = floats_of(column.where(column.str.fullmatch(r"\d+"), ""))
    note = f"The numbers in {quoted(name)} were read as seconds since midnight."
    return Times(np.where(seconds < DAY_S, seconds, np.nan), clock.offset_s, Clock.RELATIVE, (note,))


def floats_of(column: "pd.Series[str]") -> Floats:
    numbers = column.str.replace(",", ".").str.replace(":", ".").replace("", None)
    try:
        return numbers.astype(pd.ArrowDtype(pa.float64())).to_numpy(np.float64, na_value=np.nan)
    except pa.ArrowInvalid:  # digits of another script, which Python reads
        return np.array([float(each) for each in numbers.fillna("nan")])


def _read_numbers(numbers: Floats, name: str, unit: TimeUnit | None, *, fine: bool) -> Times:
    """A number's size tells what it counts, except that some seconds could as well be Excel's days."""
    given = numbers[numbers > 0]
    usual = float(np.median(given)) if len(given) else 0.0
    named = unit_named(name)
    in_days = len(given) and np.mean((given >= EXCEL_DAYS[0]) & (given <= EXCEL_DAYS[1])) > 0.95
    if not unit and not named and in_days and (np.any(given % 1) or Word.DATE in meaning(name)):
        unit = TimeUnit.EXCEL
    known = next((count[2:] for count in _COUNTS if count[0] <= usual < count[1]), None)
    if unit is TimeUnit.EXCEL:
        known = (DAY_S, EXCEL_1970, "Excel's serial days")
    elif known and (meant := unit or (named if usual < 7.3e9 else None)) and _UNITS[meant][0] != known[0]:
        known = None
    if known:
        unit_s, zero, words = known
        t = np.round((numbers - zero) * unit_s, 0 if unit is TimeUnit.EXCEL and not fine else 3)
        clock, possible = Clock.CALENDAR, t > DAY_S
    else:
        unit = unit or named or TimeUnit.SECONDS
        t = np.round(numbers * _UNITS[unit][0], 3)
        clock, possible, words = Clock.RELATIVE, t > -LAST_T / 4, f"{unit} from an unknown start"
    note = f"The numbers in {quoted(name)} were read as {words}; --time-unit changes that."
    return Times(np.where(possible & (t < LAST_T), t, np.nan), np.full(len(t), np.nan), clock, (note,))


def _read_written(column: "pd.Series[str]") -> _Written:
    """The time of day is read row by row. The rest repeats, so each spelling of it is read once."""
    for pattern, spelling in _RESPELLINGS:
        if (bare := ~column.str.contains(":", regex=False) & (column != "")).any():
            column = column.mask(bare, column[bare].str.replace(pattern, spelling, regex=True))
    found = column.astype(pd.ArrowDtype(pa.string())).str.extract(_CLOCK).astype("str")
    index, rests = pd.factorize(found["before"].fillna(column) + "\n" + found["after"].fillna(""))
    dates = _without_captions([read_date(*rest.rsplit("\n", 1)) for rest in rests.tolist()], index)
    hours, minutes, seconds = (floats_of(found[part].fillna("")) for part in "hms")
    seconds = np.nan_to_num(seconds)
    half = np.array([date.half_day_h for date in dates])[index]
    last_hour = np.array([np.inf if date.is_absent else 24 for date in dates])[index]
    hours = np.where(np.isnan(half) | (hours > 12), hours, hours % 12 + half)
    second = np.round(hours * 3600 + minutes * 60 + seconds, 3)
    second[(minutes > 59) | (seconds >= 61) | (second > last_hour * 3600)] = np.inf
    return _Written(dates, index, second, np.array([date.offset_s for date in dates])[index])


def _without_captions(dates: list[DateText], date_of_row: Ints) -> list[DateText]:
    """A footer's `Printed 15/03/2026` is no alarm's date. Words before most dates, such as weekdays, may stay."""
    captioned = np.array([bool(_CAPTIONED.match(date.text)) for date in dates])
    if captioned[date_of_row].mean() > 1 / 4:
        return dates
    return [date._replace(numbers=()) if caption else date for date, caption in zip(dates, captioned, strict=True)]


def _dated(part: _Written, days: dict[DateText, float]) -> Times:
    day = np.array([days[date] for date in part.dates])[part.date_of_row]
    if np.isnan(day).all() and np.isfinite(part.second).any():
        bare = np.array([date.is_absent for date in part.dates])[part.date_of_row]
        return Times(np.where(bare & (part.second < LAST_T), part.second, np.nan), part.offset_s, Clock.RELATIVE)
    t = day * DAY_S + np.nan_to_num(part.second, posinf=np.inf)  # spreadsheets leave out a time of midnight
    return Times(np.where(np.isfinite(t) & (t != 0), t, np.nan), part.offset_s, Clock.CALENDAR)


def _joined(parts: list[Times]) -> Times:
    times = parts[0]
    if len(parts) > 1:
        t = np.floor(times.t / DAY_S) * DAY_S + (parts[1].t if parts[1].clock is Clock.RELATIVE else parts[1].t % DAY_S)
        times = replace(times, t=t, offset_s=parts[1].offset_s, notes=times.notes + parts[1].notes)
    if times.clock is Clock.RELATIVE and not times.notes:
        return _without_dates(times)
    if times.clock is Clock.CALENDAR and not np.nansum(times.t % DAY_S):
        return replace(times, offset_s=np.full(len(times.t), np.nan), clock=Clock.DATES)
    return _in_utc(times)


def _without_dates(times: Times) -> Times:
    t, read = times.t.copy(), ~np.isnan(times.t)
    if read.sum() > 1 and np.nanmax(t) <= DAY_S:
        steps = np.diff(t[read])
        way = 1 if (steps > 0).sum() >= (steps < 0).sum() else -1
        days = way * np.concatenate([[0], np.cumsum(way * steps < -3600)])
        t[read] += (days - days.min()) * DAY_S
    note = "The times have no dates, so a new day was begun wherever the clock goes back by over an hour."
    return Times(t, np.full(len(t), np.nan), Clock.RELATIVE, (note,))


def _in_utc(times: Times) -> Times:
    zoned = ~np.isnan(times.offset_s)
    if not zoned.any():
        return times
    bare = int((~zoned & ~np.isnan(times.t)).sum())
    note = f"Times with no zone ({bare:,}) were given that of the row before."
    offset_s = np.asarray(pd.Series(times.offset_s).ffill().bfill(), dtype=np.float64)
    return Times(times.t - offset_s, offset_s, times.clock, times.notes + (note,) * bool(bare))
