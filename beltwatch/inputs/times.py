"""Written dates, months and zones, for logs, signals, typed alarms and questions.

A wall time is what a clock on the wall shows, as seconds since 1970. An instant is the same in UTC, so that
`instant = wall time - offset`. `time_columns` applies this module to whole columns, with pandas.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from math import isnan, nan
from typing import NamedTuple
from zoneinfo import ZoneInfo

from agent.words import normalise
from beltwatch.errors import BadInput
from beltwatch.inputs.reading import Answer, DateOrder, DateOrderNeeded, Question, Reading, quoted
from sim.events import DAY_S

EPOCH = datetime(1970, 1, 1)
HOUR_S = 3_600
YEARS = range(1970, 2200)  # panels write 1899 or 9999 for "never"
# Each month's English name, and how it begins in the other languages.
MONTHS = (
    ("jan(?:uary)?", "jan|ene|gen|sty|янв"),
    ("feb(?:ruary)?", "feb|fev|lut|фев"),
    ("mar(?:ch)?", "mar[cstz]|maa|maer|mrz|mrt|мар"),
    ("apr(?:il)?", "apr|avr|abr|kwi|апр"),
    ("may", "may|mai|mag|mei|maj|мая|маи"),
    ("june?", "jun|juin|giu|cze|июн"),
    ("july?", "jul|juil|lug|lip|июл"),
    ("aug(?:ust)?", "aug|aou|ago|sie|авг"),
    ("sep(?:t|tember)?", "sep|set|wrz|сен"),
    ("oct(?:ober)?", "oct|okt|ott|out|paz|окт"),
    ("nov(?:ember)?", "nov|lis|ноя"),
    ("dec(?:ember)?", "dec|dez|dic|des|gru|дек"),
)
ENGLISH_MONTH = "|".join(english for english, _ in MONTHS)
OFFSETS_H: Mapping[str, float] = {
    **dict.fromkeys(("z", "utc", "gmt", "wet"), 0),
    **dict.fromkeys(("cet", "mez", "bst", "west"), 1),
    **dict.fromkeys(("cest", "mesz", "eet", "sast"), 2),
    **{"eest": 3, "msk": 3, "awst": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13},
    **{"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
}
# One zone for each usual rule of daylight saving.
CHANGING_ZONES = ("Europe/London", "Europe/Berlin", "Europe/Helsinki", "America/New_York", "Australia/Sydney")

_HALF_DAY = re.compile(r"\b(?:(a\.? ?m|vorm|nachm|p\.? ?m)\b\.?)|(上午|下午|午前|午後|오전|오후)")
_MORNING = ("a", "v", "上", "午前", "오전")
_OFFSET = re.compile(r"(?:^|\s|utc|gmt)\s*([+-])(\d\d?)(?::?([0-5]\d))?(?![\d/.-])")
_THREE_NUMBERS = re.compile(r"\d{4} (?:[^a-z\d]+ )?\d+ (?:[^a-z\d]+ )?\d|\d \d+ \d\d")


class DateText(NamedTuple):
    """All that a written time says besides its hours, minutes and seconds."""

    text: str
    numbers: tuple[int, ...]  # three, or none where it is no date
    order: DateOrder | None  # None where the date alone does not say
    is_absent: bool  # no date was attempted
    half_day_h: float  # 0 for AM, 12 for PM, else NaN
    offset_s: float  # NaN where it gives no zone

    def day(self, order: DateOrder) -> float:
        """Return the days since 1970, or NaN if there is no such date."""
        if not self.numbers:
            return nan
        year, month, day = (self.numbers[(self.order or order).index(part)] for part in "ymd")
        if year < 100:
            year += 2000 if year < 70 else 1900
        try:
            return (date(year, month, day) - EPOCH.date()).days if year in YEARS else nan
        except ValueError:
            return nan


class ClockChange(NamedTuple):
    """The hour that clocks skip or repeat on one night."""

    from_t: float  # a wall time
    is_forward: bool
    zone: str


def month_of(words: str) -> int | None:
    """Return the last month that plain words name, from 1. A weekday before it can look like one: `mar. 14 avr.`."""
    for word in reversed(words.split()):
        for month, (english, beginnings) in enumerate(MONTHS, 1):
            if re.fullmatch(english, word) or re.match(beginnings, word):
                return month
    return None


def zone_named(name: str) -> ZoneInfo:
    """Return the zone with this name. Raises `BadInput` if there is none."""
    try:
        return ZoneInfo("UTC" if name.casefold() == "utc" else name)
    except (KeyError, ValueError, OSError):
        raise BadInput(f"There is no time zone {quoted(name)}. Give a name such as Europe/Berlin, or UTC.") from None


def offset_at(wall_t: float, zone: ZoneInfo, *, second_pass: bool = False) -> float:
    """Return a zone's offset at a wall time. In an hour that the clocks repeat, `second_pass` picks the later."""
    moment = (EPOCH + timedelta(seconds=wall_t)).replace(tzinfo=zone, fold=int(second_pass))
    return (moment.utcoffset() or timedelta()).total_seconds()


def offset_in(text: str, timezone: str | None = None) -> float:
    """Return the offset that a text gives by a number or an abbreviation, or NaN.

    CST is Chicago's unless `timezone` uses that abbreviation itself, as Shanghai does.
    """
    text = " ".join(text.casefold().split())
    if found := _OFFSET.search(text):
        seconds = int(found[2]) * HOUR_S + int(found[3] or 0) * 60
        if seconds <= 14 * HOUR_S:
            return seconds if found[1] == "+" else -seconds
    offsets_h = dict(OFFSETS_H)
    if timezone:
        for month in (1, 7):
            moment = datetime(2025, month, 1, tzinfo=zone_named(timezone))
            offsets_h[str(moment.tzname()).casefold()] = (moment.utcoffset() or timedelta()) / timedelta(hours=1)
    return next((offsets_h[word] * HOUR_S for word in re.findall("[a-z]+", text) if word in offsets_h), nan)


def iso_day(wall_t: float) -> str:
    """Return a wall time's date in ISO 8601."""
    return (EPOCH + timedelta(seconds=wall_t)).date().isoformat()


def iso_offset(offset_s: float) -> str:
    """Return an offset as ISO 8601 writes it, such as `+01:00`; or nothing for NaN."""
    if isnan(offset_s):
        return ""
    hours, minutes = divmod(abs(round(offset_s / 60)), 60)
    return f"{'-' if offset_s < 0 else '+'}{hours:02}:{minutes:02}"


def clock_changes(first_t: float, last_t: float) -> Iterator[ClockChange]:
    """Yield each change of the clocks that some usual zone has on the days between two wall times."""
    first_day, last_day = int(first_t // DAY_S), int(last_t // DAY_S)
    first_sunday = first_day + (3 - first_day) % 7  # 1970 began on a Thursday
    zones = [ZoneInfo(name) for name in CHANGING_ZONES]
    for day in range(first_sunday, last_day + 1, 7):
        for zone in zones:
            if offset_at(day * DAY_S, zone) != offset_at((day + 1) * DAY_S, zone):
                for wall_t in range(day * DAY_S, day * DAY_S + 5 * HOUR_S, HOUR_S):
                    before, after = offset_at(wall_t, zone), offset_at(wall_t, zone, second_pass=True)
                    if before != after:
                        yield ClockChange(wall_t, after > before, zone.key)


def read_date(before: str, after: str, timezone: str | None = None) -> DateText:
    """Read the text on either side of a time of day."""
    offset_s, rest = offset_in(after, timezone), " ".join(after.casefold().split())
    if not isnan(offset_s):
        rest = " ".join(word for word in _OFFSET.sub(" ", rest).split() if isnan(offset_in(word, timezone)))
    rest = f"{before.casefold()} {rest}"[:80]
    half_day_h = nan
    for half in _HALF_DAY.finditer(rest):
        half_day_h = 0 if half[0].startswith(_MORNING) else 12
    words = normalise(_HALF_DAY.sub(" ", rest))
    is_absent = words in ("", "uhr", "h")
    return DateText(before.strip(" T") or after.strip(), *_date_numbers(words), is_absent, half_day_h, offset_s)


def _date_numbers(words: str) -> tuple[tuple[int, ...], DateOrder | None]:
    words = re.sub(r"\b(\d{4})(\d\d)(\d\d)\b", r"\1 \2 \3", words)
    digits: list[str] = re.findall(r"\d+", words)
    if any(len(part) not in (1, 2, 4) for part in digits) or len(words.split()) > 8:
        return (), None
    numbers = tuple(map(int, digits))
    if len(numbers) == 2 and (month := month_of(words)):
        return (numbers[0], month, numbers[1]), DateOrder.YEAR_FIRST if len(digits[0]) == 4 else DateOrder.DAY_FIRST
    if len(numbers) != 3 or len(digits[1]) == 4 or not _THREE_NUMBERS.search(words):
        return (), None
    return numbers, DateOrder.YEAR_FIRST if len(digits[0]) == 4 else None


def date_order(dates: Sequence[tuple[DateText, int]], reading: Reading) -> tuple[DateOrder | None, list[str]]:
    """Return the order of a file's dates, with a note on it. Each date comes with the first line that it is on.

    The order is None where no date needs one. Raises `Question` where the file does not settle it.
    """
    dates = [(text, line) for text, line in dates if not text.order and not all(isnan(text.day(o)) for o in DateOrder)]
    if not dates:
        return None, []

    def proof(order: DateOrder, other: DateOrder) -> str | None:
        proofs = ((text, line) for text, line in dates if isnan(text.day(other)) and not isnan(text.day(order)))
        return next((f"{quoted(text.text)} on line {line}" for text, line in proofs), None)

    by_day = proof(DateOrder.DAY_FIRST, DateOrder.MONTH_FIRST)
    by_month = proof(DateOrder.MONTH_FIRST, DateOrder.DAY_FIRST)
    if reading.day_first is not None:
        support, against = (by_day, by_month) if reading.day_first else (by_month, by_day)
        if against and not support:
            raise BadInput(f"The dates cannot be {'day' if reading.day_first else 'month'} first: see {against}.")
        return DateOrder.DAY_FIRST if reading.day_first else DateOrder.MONTH_FIRST, []
    if reading.usual_order and not any(isnan(text.day(reading.usual_order)) for text, _ in dates):
        return reading.usual_order, []
    if _is_year_first([text for text, _ in dates]):
        return DateOrder.YEAR_FIRST, ["Dates were read year first, since any other reading scatters them over years."]
    answers = [
        Answer("Read the day first", Reading(day_first=True)),
        Answer("Read the month first", Reading(day_first=False)),
    ]
    if by_day and by_month:
        raise Question(f"The dates are mixed: {by_day} is day first, and {by_month} is month first.", answers)
    if by_day:
        return DateOrder.DAY_FIRST, [f"Dates were read day first, as {by_day} must be."]
    if by_month:
        return DateOrder.MONTH_FIRST, [f"Dates were read month first, as {by_month} must be."]
    for text, line in dates:
        if text.numbers[0] != text.numbers[1]:
            problem = f"The dates are ambiguous: {quoted(text.text)} on line {line} could be day first or month first"
            raise DateOrderNeeded(f"{problem}, and no other date settles it.", answers)
    return None, []


def _is_year_first(dates: list[DateText]) -> bool:
    """Whether a two-digit year stands in front: `26-03-11` and `26-03-14` are three days apart, or three years."""
    spans = {}
    for order in DateOrder:
        days = [text.day(order) for text in dates]
        if not any(map(isnan, days)):
            spans[order] = max(days) - min(days)
    own = spans.pop(DateOrder.YEAR_FIRST, None)
    return own is not None and all(span > 364 and span > 5 * own for span in spans.values())
