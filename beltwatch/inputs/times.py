"""Written dates, months and zones, for logs, signals, typed alarms and questions.

A wall time is what a clock on the wall shows, as seconds since 1970. An instant is the same in UTC, so that
`instant = wall time - offset`. `time_columns` applies this module to whole columns, with pandas.
"""

import re
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from math import isnan, nan
from typing import NamedTuple
from zoneinfo import ZoneInfo

from agent.durations import HOUR_S
from agent.words import normalise
from beltwatch.errors import BadInput
from beltwatch.inputs.reading import Answer, DateOrder, DateOrderNeeded, Question, Reading, quoted

EPOCH = datetime(1970, 1, 1)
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

_ORDERS = (
    Answer("Read the day first", Reading(day_first=True)),
    Answer("Read the month first", Reading(day_first=False)),
)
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


def date_order(places: Mapping[DateText, str], reading: Reading) -> tuple[DateOrder | None, list[str]]:
    """Return the order of a file's dates, with a note on it. Each date comes with its place, such as `line 3`.

    The order is None where no date needs one. Raises `Question` where the file does not settle it.
    """
    dates = [text for text in places if not text.order and not all(isnan(text.day(order)) for order in DateOrder)]
    if not dates:
        return None, []
    against = {  # each order that some date rules out, with that date
        order: f"{quoted(text.text)} on {places[text]}"
        for order in DateOrder
        for text in reversed(dates)
        if isnan(text.day(order))
    }
    by_day, by_month = against.get(DateOrder.MONTH_FIRST), against.get(DateOrder.DAY_FIRST)
    if reading.day_first is not None:
        order = DateOrder.DAY_FIRST if reading.day_first else DateOrder.MONTH_FIRST
        if order in against and not (by_day and by_month):
            raise BadInput(
                f"The dates cannot be {'day' if reading.day_first else 'month'} first: see {against[order]}."
            )
        return order, []
    if reading.usual_order and reading.usual_order not in against:
        return reading.usual_order, []
    # `26-03-11` and `26-03-14` are three days apart, or three years.
    days = {order: sorted(text.day(order) for text in dates) for order in DateOrder if order not in against}
    spans = {order: own[-1] - own[0] for order, own in days.items()}
    own_span = spans.pop(DateOrder.YEAR_FIRST, None)
    if own_span is not None and all(span > max(364, 5 * own_span) for span in spans.values()):
        return DateOrder.YEAR_FIRST, ["Dates were read year first, since any other reading scatters them over years."]
    if by_day and by_month:
        raise Question(f"The dates are mixed: {by_day} is day first, and {by_month} is month first.", _ORDERS)
    if by_day:
        return DateOrder.DAY_FIRST, [f"Dates were read day first, as {by_day} must be."]
    if by_month:
        return DateOrder.MONTH_FIRST, [f"Dates were read month first, as {by_month} must be."]
    if text := next((text for text in dates if text.numbers[0] != text.numbers[1]), None):
        problem = f"The dates are ambiguous: {quoted(text.text)} on {places[text]} could be day first or month first"
        raise DateOrderNeeded(f"{problem}, and no other date settles it.", _ORDERS)
    return None, []
