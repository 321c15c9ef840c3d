"""Written dates and zones, and settling whether day or month comes first."""

import re
from collections.abc import Sequence
from datetime import date
from math import isnan, nan
from typing import NamedTuple

from beltwatch.errors import BadInput
from beltwatch.inputs.logs.vocabulary import month_of, plain
from beltwatch.inputs.reading import DateOrder, DateOrderNeeded, Question, Reading, quoted

YEARS = range(1970, 2200)  # panels write 1899 or 9999 for "never"
REMEDY = "Say which with --day-first or --month-first."
ZONES_H = {
    **dict.fromkeys(("z", "utc", "gmt", "wet"), 0),
    **dict.fromkeys(("cet", "mez", "bst", "west"), 1),
    **dict.fromkeys(("cest", "mesz", "eet"), 2),
    **{"eest": 3, "msk": 3, "jst": 9, "edt": -4, "est": -5, "cdt": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8},
}
_HALF_DAY = re.compile(r"\b(?:(a\.? ?m|vorm|nachm|p\.? ?m)\b\.?)|(上午|下午|午前|午後|오전|오후)")
_MORNING = ("a", "v", "上", "午前", "오전")
_OFFSET = re.compile(r"(?:^|\s|utc|gmt)\s*([+-])(\d\d?)(?::?([0-5]\d))?(?![\d/.-])")
_ALL_NUMBERS = re.compile(r"\d{4} (?:[^a-z\d]+ )?\d+ (?:[^a-z\d]+ )?\d|\d \d+ \d\d")
_ZONE = re.compile(rf"\b(?:{'|'.join(ZONES_H)})\b")


class DateText(NamedTuple):
    """All that a cell says besides its time of day."""

    text: str
    numbers: tuple[int, ...]  # three, or none where it is no date
    order: DateOrder | None  # None where the date alone does not say
    absent: bool  # the cell does not try to give a date
    half_day_h: float  # 0 for AM, 12 for PM, else NaN
    offset_s: float

    def day(self, order: DateOrder) -> float:
        """Days since 1970; NaN if there is no such date."""
        if not self.numbers:
            return nan
        year, month, day = (self.numbers[(self.order or order).index(part)] for part in "ymd")
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        try:
            return (date(year, month, day) - date(1970, 1, 1)).days if year in YEARS else nan
        except ValueError:
            return nan


def read_date(before: str, after: str) -> DateText:
    """From the text on either side of the time of day."""
    rest, offset_s = re.sub(r"\s+", " ", after.casefold()), nan  # a run of spaces would make the search quadratic
    if offset := _OFFSET.search(rest):
        seconds = int(offset[2]) * 3600 + int(offset[3] or 0) * 60
        if seconds <= 14 * 3600:
            rest, offset_s = rest.replace(offset[0], " "), seconds if offset[1] == "+" else -seconds
    elif zone := _ZONE.search(rest):
        offset_s = ZONES_H[zone[0]] * 3600
    rest = f"{before.casefold()} {_ZONE.sub(' ', rest)}"[:80]
    half = [match[0] for match in _HALF_DAY.finditer(rest)][-1:]
    half_day_h = nan if not half else 0 if half[0].startswith(_MORNING) else 12
    words = plain(_HALF_DAY.sub(" ", rest))
    numbers, order = _numbers(words)
    return DateText(
        before.strip(" T") or after.strip(), numbers, order, words in ("", "uhr", "h"), half_day_h, offset_s
    )


def _numbers(words: str) -> tuple[tuple[int, ...], DateOrder | None]:
    words = re.sub(r"\b(\d{4})(\d\d)(\d\d)\b", r"\1 \2 \3", words)
    digits: list[str] = re.findall(r"\d+", words)
    if any(len(each) not in (1, 2, 4) for each in digits) or len(words.split()) > 8:
        return (), None
    numbers = tuple(map(int, digits))
    if len(numbers) == 2 and (month := month_of(words)):
        return (numbers[0], month, numbers[1]), DateOrder.YEAR_FIRST if len(digits[0]) == 4 else DateOrder.DAY_FIRST
    if len(numbers) != 3 or len(digits[1]) == 4 or not _ALL_NUMBERS.search(words):
        return (), None
    return numbers, DateOrder.YEAR_FIRST if len(digits[0]) == 4 else None


def days_of(
    dates: Sequence[tuple[DateText, int]], choices: Reading
) -> tuple[dict[DateText, float], DateOrder | None, list[str]]:
    """Each date, given with the first line that it is on, as days since 1970; their order, and a note on it."""
    open_dates = [(each, line) for each, line in dates if each.numbers and not each.order]
    open_dates = [(each, line) for each, line in open_dates if not all(isnan(each.day(order)) for order in DateOrder)]
    order, notes = _order(open_dates, choices.day_first, choices.usual_order) if open_dates else (None, [])
    return {each: each.day(order or DateOrder.DAY_FIRST) for each, _ in dates}, order, notes


def _order(
    dates: list[tuple[DateText, int]], day_first: bool | None, usual: DateOrder | None
) -> tuple[DateOrder | None, list[str]]:
    def only(order: DateOrder, other: DateOrder) -> str | None:
        proofs = ((each, line) for each, line in dates if isnan(each.day(other)) and not isnan(each.day(order)))
        return next((f"{quoted(each.text)} on line {line}" for each, line in proofs), None)

    by_day = only(DateOrder.DAY_FIRST, DateOrder.MONTH_FIRST)
    by_month = only(DateOrder.MONTH_FIRST, DateOrder.DAY_FIRST)
    if day_first is not None:
        proof, against = (by_day, by_month) if day_first else (by_month, by_day)
        if against and not proof:
            raise BadInput(f"The dates cannot be {'day' if day_first else 'month'} first: see {against}.")
        return DateOrder.DAY_FIRST if day_first else DateOrder.MONTH_FIRST, []
    if usual and not any(isnan(each.day(usual)) for each, _ in dates):
        return usual, []
    if _is_year_first([each for each, _ in dates]):
        return DateOrder.YEAR_FIRST, ["Dates were read year first, since any other reading scatters them over years."]
    if by_day and by_month:
        raise Question(f"The dates are mixed: {by_day} is day first, and {by_month} is month first.", REMEDY)
    if by_day or by_month:
        note = f"Dates were read {'day' if by_day else 'month'} first, as {by_day or by_month} must be."
        return DateOrder.DAY_FIRST if by_day else DateOrder.MONTH_FIRST, [note]
    for each, line in dates:
        if each.numbers[0] != each.numbers[1]:
            problem = f"The dates are ambiguous: {quoted(each.text)} on line {line} could be day first or month first"
            raise DateOrderNeeded(f"{problem}, and no other date settles it.", REMEDY)
    return None, []


def _is_year_first(dates: list[DateText]) -> bool:
    """Two-digit years: `26-03-11` and `26-03-14` are three days apart, or three years."""
    spans = {}
    for order in DateOrder:
        days = [each.day(order) for each in dates]
        if not any(map(isnan, days)):
            spans[order] = max(days) - min(days)
    own = spans.pop(DateOrder.YEAR_FIRST, None)
    return own is not None and all(span > 364 and span > 5 * own for span in spans.values())
