"""Alarms as a person types them, one a line, with or without a number, a date and a time."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate
from math import inf, isnan, nan

from agent.alarms import read_alarm, with_assets
from agent.catalogue import Catalogue
from agent.catalogue.signs import is_placed
from agent.durations import HOUR_S
from beltwatch.errors import BadInput
from beltwatch.inputs import times
from beltwatch.inputs.reading import DateOrder, DateOrderNeeded, Reading
from beltwatch.inputs.times import ENGLISH_MONTH, OFFSETS_H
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
    return any(_are_rows(rows) for rows in splits if rows)


def _are_rows(lines: list[list[str]]) -> bool:
    width = Counter(map(len, lines)).most_common(1)[0][0]
    rows = [[cell.strip() for cell in cells] for cells in lines if len(cells) >= width > 1]
    if 2 * len(rows) <= len(lines):
        return False
    has_value = [any(_NUMBER.fullmatch(cell) or _STAMP.fullmatch(cell) for cell in cells) for cells in rows]
    has_number = [any(map(_NUMBER.fullmatch, cells[1:])) for cells in rows]  # a typed line may begin with its number
    is_tight = not any(cell.startswith(" ") for cells in lines for cell in cells)
    has_header = not has_value[0] and (2 * sum(has_value) >= len(rows) or (is_tight and width > 2))
    return has_header or 2 * sum(has_number) > len(rows) > 1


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
    days = _days(lines, reading)
    timed = [(line, line.second) for line in lines if line.second is not None]
    given_s = [times.offset_in(line.zone, reading.timezone) for line, _ in timed]
    offset_s = next((seconds for seconds in given_s if not isnan(seconds)), 0.0)
    # Lines above the first date are counted back from the first line that has one.
    wall_t = next((days[line.date] * DAY_S + second for line, second in timed if line.date), nan)
    for _, second in reversed(timed[: next((n for n, (line, _) in enumerate(timed) if line.date), 0)]):
        wall_t = -_next_time(-wall_t, -second)
    instants, offsets_s = dict[_Line, float](), []
    for (line, second), own_s in zip(timed, given_s, strict=True):
        if line.date or isnan(wall_t):
            wall_t = days.get(line.date or "", 0) * DAY_S + second
        else:
            wall_t = _next_time(wall_t if isnan(own_s) else wall_t - offset_s + own_s, second)
        if not isnan(own_s):
            offset_s = own_s
        elif reading.timezone and days:
            offset_s = _offset_at(wall_t, reading.timezone, after_t=next(reversed(instants.values()), -inf))
        instants[line] = wall_t - offset_s
        offsets_s.append(offset_s)
    t, first_s = next(iter(instants.values()), 0.0), next(iter(offsets_s), 0.0)
    midnight_t = (min(instants.values(), default=0.0) + first_s) // DAY_S * DAY_S - first_s
    held = accumulate(lines, lambda last_t, line: instants.get(line, last_t), initial=t)
    return [round(t - midnight_t, 3) for t in held][1:]


def _offset_at(wall_t: float, timezone: str, after_t: float) -> float:
    """Return a zone's offset at a wall time. In an hour that the clocks repeat, the time does not go back."""
    moment = (times.EPOCH + timedelta(seconds=wall_t)).replace(tzinfo=times.zone_named(timezone))
    return wall_t - moment.replace(fold=int(moment.timestamp() < after_t)).timestamp()


def _next_time(last_t: float, second: float) -> float:
    """Return when the clock next shows `second`. A step back of up to an hour is a line out of order."""
    return last_t + (second - last_t + HOUR_S) % DAY_S - HOUR_S


def _days(lines: Sequence[_Line], reading: Reading) -> dict[str, float]:
    """Return each date as days since 1970. Where all are the same, it does not matter which day that is."""
    wheres = {line.date: line.where for line in reversed(lines) if line.date}
    dates = {text: _date(text) for text in wheres}
    try:
        order, _ = times.date_order({dates[text]: where for text, where in wheres.items()}, reading)
    except DateOrderNeeded:
        if len({date.numbers for date in dates.values()}) > 1:
            raise
        order = None
    days = {text: date.day(order or DateOrder.DAY_FIRST) for text, date in dates.items()}
    if wrong := next((text for text, day in days.items() if isnan(day)), None):
        raise BadInput(f"{wheres[wrong]}: {wrong!r} is not a date, or is not written like the others.")
    return days


def _date(text: str) -> times.DateText:
    """Read a date that may give no year. `Day 3` is the third day."""
    if counted := re.fullmatch(r"(?i)day (\d+)", text):
        text = str((times.EPOCH + timedelta(int(counted[1]))).date())
    return times.read_date(text.removesuffix("T"), ANY_YEAR if len(re.findall(r"\d+", text)) == 1 else "")
