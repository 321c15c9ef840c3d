"""Alarms as a person types them, one a line, with or without a number, a date and a time."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan, nan

from agent.alarms import read_alarm, with_assets
from agent.catalogue import Catalogue
from agent.catalogue.signs import is_placed
from beltwatch.errors import BadInput
from beltwatch.inputs.reading import DateOrder, Reading
from beltwatch.inputs.times import ENGLISH_MONTH, HOUR_S, OFFSETS_H, offset_at, offset_in, read_date, zone_named
from sim.events import DAY_S, Alarm

MAX_LINE_CHARS = 10_000
NEAR_CHARS = 30  # how far before a date or a time its words are looked for
HEAD_LINES = 300
ANY_YEAR = "2024"  # for dates that give none: a leap year, so that every day exists
SOURCE = "typed"

_EDGE = " \t,;|\"'\ufeff\x1a"
_MONTH = rf"(?:{ENGLISH_MONTH})\.?"
_ZONE = "|".join(name.upper() for name in OFFSETS_H if name != "west")  # which is also a side of a building
_PREFIX = re.compile(
    r"(?:[\s,;|:\"'*>\u2022\u00b7\u2013\u2014-]"
    r"|(?:alarm|event|no\.?) ?#?\d{1,6}(?![\d:.]\d)\b[.)]?|#\d{1,6}\b[.)]?|[(\[]\d{1,6}[)\]]"
    r"|\d{1,6}(?:[.)](?!\d)|:\s))*",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"(?<![\w.:/])(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:"
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2(?:\d{4}|\d\d)"
    rf"|\d\d?(?:st|nd|rd|th)?[ -]{_MONTH}(?:,?[ -]\d{{4}}|-\d\d)?|{_MONTH} \d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?"
    r"|day \d{1,4})(?:T(?=\d)|(?![\w:]))",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"(?<![\w:.])(?:(?P<h>\d\d?)[:h](?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+|,\d{3})?))?"
    r"|^(?P<dotted>\d\d?\.\d\d(?:\.\d\d)?)(?=\s+(?!a\b|amp|s\b|m/s))|(?P<hour>\d\d?)(?= ?[ap]\.?m\b))"
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?"
    rf"(?P<zone>(?: ?(?:utc|gmt)[+-]\d\d?(?::?\d\d)?| ?(?:z|utc|gmt|(?-i:{_ZONE}))\b| ?[+-]\d\d:?\d\d\b)?)(?!\w|:\d)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?")
_STAMP = re.compile(r".{0,30}\d:\d\d.{0,16}|\d{1,4}[-/.]\d\d?[-/.]\d{2,4}")


@dataclass(frozen=True, slots=True)
class _Line:
    where: str
    text: str
    date: str | None = None
    second: float | None = None  # of the day
    zone: str = ""


def is_a_table(text: str) -> bool:
    """Whether a text is a table, and so no typed alarms: its lines split alike, under a header or into numbers."""
    lines = [line.strip()[:MAX_LINE_CHARS] for line in text.splitlines()[:HEAD_LINES] if any(map(str.isalnum, line))]
    if 2 * sum(bool(_NUMBER.fullmatch(line)) for line in lines) > len(lines):
        return True
    splits = [[next(csv.reader([line], delimiter=separator)) for line in lines] for separator in "\t;,|"]
    splits.append([re.split(r"\s{2,}", line) for line in lines])
    if len({len(line.split()) for line in lines}) == 1 and not any(_TIME.search(line) for line in lines):
        splits.append([line.split() for line in lines if _NUMBER.match(line)])
    return any(_are_rows(rows) for rows in splits if len(rows) > 1)


def _are_rows(lines: list[list[str]]) -> bool:
    width = Counter(map(len, lines)).most_common(1)[0][0]
    rows = [[cell.strip() for cell in cells] for cells in lines if len(cells) >= width > 1]
    if len(rows) < 2 or 2 * len(rows) <= len(lines):
        return False
    has_value = [any(_NUMBER.fullmatch(cell) or _STAMP.fullmatch(cell) for cell in cells) for cells in rows]
    has_number = [any(map(_NUMBER.fullmatch, cells[1:])) for cells in rows]  # a typed line may begin with its number
    is_tight = not any(cell.startswith(" ") for cells in lines for cell in cells)
    has_header = not has_value[0] and (2 * sum(has_value) >= len(rows) or (is_tight and width > 2))
    return has_header or 2 * sum(has_number) > len(rows)


def read_typed(catalogue: Catalogue, text: str, name: str, reading: Reading | None = None) -> tuple[list[Alarm], bool]:
    """Return one alarm for each line, in time order, and whether any line had a time.

    A line with no time takes its neighbour's.
    """
    numbered = enumerate(re.split(r"\r\n|[\r\n\u2028\x85]", text), 1)
    lines = [_split(raw, f"{name}, line {number}") for number, raw in numbered if any(map(str.isalnum, raw))]
    if not lines:
        raise BadInput(f"{name} is empty: it holds no events and no alarms.")
    in_order = sorted(zip(_times(lines, reading or Reading()), lines, strict=True), key=lambda pair: pair[0])
    alarms = [_alarm(catalogue, number, t, line.text) for number, (t, line) in enumerate(in_order, 1)]
    return with_assets(catalogue, alarms), any(line.second is not None for line in lines)


def _alarm(catalogue: Catalogue, number: int, t: float, text: str) -> Alarm:
    phrase = read_alarm(catalogue, text)
    source, priority = (phrase.source, 2) if is_placed(phrase.code) else (SOURCE, 3)
    return Alarm(number, t, SOURCE, source, phrase.code, text, priority, phrase.active, phrase.value, phrase.limit)


def _split(raw: str, where: str) -> _Line:
    """Take a line's number, date and time off its words."""
    if len(raw) > MAX_LINE_CHARS:
        raise BadInput(f"{where}: over {MAX_LINE_CHARS:,} characters; type one alarm a line.")
    whole = " ".join(unicodedata.normalize("NFKC", raw).replace("\0", " ").split()).strip(_EDGE)
    text = _without_prefix(whole)
    dated = next((date for date in _DATE.finditer(text) if _is_beside_a_time(date, text)), None)
    if dated:
        text = _without(dated, text)
    timed = next((time for time in _TIME.finditer(text) if dated or _is_a_time_of_day(time, text)), None)
    if not timed:
        return _Line(where, _without_prefix(whole) or whole)
    text = _without_prefix(_without(timed, text)).strip(_EDGE + "-")
    return _Line(where, text or whole, dated[0] if dated else None, _second_of_day(timed, where), timed["zone"])


def _is_beside_a_time(dated: re.Match[str], text: str) -> bool:
    time_follows = re.match(r"\W*(?:at )?\d\d?[:.h]\d\d", text[dated.end() :])
    time_precedes = re.search(r":\d\d(?: ?[apAP][mM])?\W*(?:on )?$", _just_before(dated, text))
    return bool(time_follows or time_precedes)


def _is_a_time_of_day(timed: re.Match[str], text: str) -> bool:
    """Whether this is the line's time. Inside an alarm's words, `1:20` may be a duration, a ratio or a code."""
    before = _just_before(timed, text)
    if re.search(r"\b(?:for|after|of|ratio|code|error)\W*$", before, re.IGNORECASE):
        return False
    is_set_off = re.search(r"(?:^|[\[(<,;|@-]|\b(?:at|time):?)[\s\"]*$", before, re.IGNORECASE)
    return bool(is_set_off or timed["s"] or timed["half"] or len(timed["h"] or "") == 2)


def _just_before(match: re.Match[str], text: str) -> str:
    """Return the text before a match. Where that is cut short, a letter stands for the rest of the line."""
    start = match.start()
    return text[:start] if start <= NEAR_CHARS else "x" + text[start - NEAR_CHARS : start]


def _without_prefix(text: str) -> str:
    return _PREFIX.sub("", text, count=1)


def _without(match: re.Match[str], text: str) -> str:
    before = re.sub(r"(?:\b(?:at|on)|@) ?$", "", text[: match.start()], flags=re.IGNORECASE)
    return " ".join(re.sub(r"[\[(<]\s*[\])>]", "", f"{before} {text[match.end() :]}").split())


def _second_of_day(time: re.Match[str], where: str) -> float:
    parts = time["dotted"].split(".") if time["dotted"] else [time["h"] or time["hour"], time["m"], time["s"]]
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in [*parts, None][:3])
    is_midnight = (hours, minutes, seconds) == (24, 0, 0)
    if (hours > (12 if time["half"] else 23) and not is_midnight) or minutes > 59 or seconds >= 61:
        raise BadInput(f"{where}: {time[0]!r} is not a time of day.")
    if time["half"]:
        hours = hours % 12 + (12 if time["half"].lower() == "p" else 0)
    return hours * HOUR_S + minutes * 60 + seconds


def _times(lines: Sequence[_Line], reading: Reading) -> list[float]:
    """Return each line's seconds from the midnight before the earliest, on the clock of the first line."""
    days = _days(lines, reading.day_first)
    zone = zone_named(reading.timezone) if reading.timezone and days else None
    timed = [(place, line, line.second) for place, line in enumerate(lines) if line.second is not None]
    given_s = [offset_in(line.zone, reading.timezone) for _, line, _ in timed]
    first_s = offset_s = next((seconds for seconds in given_s if not isnan(seconds)), 0.0)
    # Lines above the first date are counted from the first line that has one.
    wall_t = next((days[line.date] * DAY_S + second for _, line, second in timed if line.date), nan)
    for _, _, second in reversed(timed[: next((n for n, (_, line, _) in enumerate(timed) if line.date), 0)]):
        wall_t = -_next_time(-wall_t, -second)
    instants: dict[int, float] = {}
    for (place, line, second), own_s in zip(timed, given_s, strict=True):
        if line.date:
            wall_t = days[line.date] * DAY_S + second
        elif isnan(wall_t):
            wall_t = second
        elif not isnan(own_s):
            wall_t = _next_time(wall_t - offset_s + own_s, second)
        else:
            wall_t = _next_time(wall_t, second)
        if not isnan(own_s):
            offset_s = own_s
        elif zone:
            has_gone_back = wall_t - offset_at(wall_t, zone) < max(instants.values(), default=0.0)
            offset_s = offset_at(wall_t, zone, second_pass=has_gone_back)
        if not instants:
            first_s = offset_s
        instants[place] = wall_t - offset_s
    midnight = (min(instants.values(), default=0.0) + first_s) // DAY_S * DAY_S - first_s
    times, t = [], next(iter(instants.values()), 0.0)
    for place in range(len(lines)):
        t = instants.get(place, t)
        times.append(round(t - midnight, 3))
    return times


def _next_time(last_t: float, second: float) -> float:
    """Return when the clock next shows `second`. A step back of up to an hour is a line out of order."""
    return last_t + (second - last_t + HOUR_S) % DAY_S - HOUR_S


def _days(lines: Sequence[_Line], day_first: bool | None) -> dict[str, float]:
    """Return each date as days since 1970. Day first or month first matters only where it changes the gaps."""
    wheres = {line.date: line.where for line in reversed(lines) if line.date}
    orders = {True: [DateOrder.DAY_FIRST], False: [DateOrder.MONTH_FIRST]}
    tried = orders[True] + orders[False] if day_first is None else orders[day_first]
    readings = [{text: _day(text, order) for text in wheres} for order in tried]
    valid = [days for days in readings if not any(map(isnan, days.values()))]
    if not valid:
        best = min(readings, key=lambda days: sum(map(isnan, days.values())))
        text = next(text for text, day in best.items() if isnan(day))
        raise BadInput(f"{wheres[text]}: {text!r} is not a date, or is not written like the others.")
    one, other = valid[0], valid[-1]
    for text, where in wheres.items():
        if one[text] - min(one.values()) != other[text] - min(other.values()):
            raise BadInput(f"{where}: {text!r} could be day first or month first; write dates like 2026-03-11.")
    return one


def _day(text: str, order: DateOrder) -> float:
    """Return a date as days since 1970, or NaN. `Day 3` is the third day."""
    numbers = re.findall(r"\d+", text)
    if "day " in text.casefold() and not re.search(_MONTH, text, re.IGNORECASE) and len(numbers) == 1:
        return float(numbers[0])
    return read_date(text.removesuffix("T"), ANY_YEAR if len(numbers) == 1 else "").day(order)
