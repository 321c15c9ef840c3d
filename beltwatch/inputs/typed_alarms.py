"""Alarms as a person types them, one a line, with or without a number, a date and a time."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from agent.alarms import read_alarm, with_assets
from agent.catalogue import Catalogue
from agent.catalogue.signs import is_placed
from beltwatch.errors import BadInput
from sim.events import DAY_S, Alarm

MAX_LINE_CHARS = 10_000
OUT_OF_ORDER_S = 3_600  # with no dates, a step back this small is a line out of order; a larger one is the next day
NEAR_CHARS = 30  # how far before a date or a time its words are looked for
SOURCE = "typed"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_ANY_YEAR = 2024  # for dates that give none: a leap year, so that every day exists

_EDGE = " \t,;|\"'\ufeff\x1a"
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
    r"(?: ?(?P<half>[ap])\.?m\b\.?)?(?: ?(?:z|utc|gmt)\b)?(?P<zone> ?[+-]\d\d:?\d\d\b)?(?!\w|:\d)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class _Line:
    where: str
    text: str
    date: str | None
    second: float | None  # of the day


def read_typed(catalogue: Catalogue, text: str, name: str) -> tuple[list[Alarm], bool]:
    """One alarm a line in time order, and whether any line had a time. A line with none takes its neighbour's."""
    numbered = enumerate(re.split(r"\r\n|[\r\n\u2028\x85]", text), 1)
    lines = [_split(raw, f"{name}, line {number}") for number, raw in numbered if any(map(str.isalnum, raw))]
    if not lines:
        raise BadInput(f"{name} is empty: it holds no events and no alarms.")
    in_order = sorted(zip(_times(lines), lines, strict=True), key=lambda pair: pair[0])
    alarms = [_alarm(catalogue, number, t, line.text) for number, (t, line) in enumerate(in_order, 1)]
    return with_assets(catalogue, alarms), any(line.second is not None for line in lines)


def _alarm(catalogue: Catalogue, number: int, t: float, text: str) -> Alarm:
    phrase = read_alarm(catalogue, text)
    source, priority = (phrase.source, 2) if is_placed(phrase.code) else (SOURCE, 3)
    return Alarm(number, t, SOURCE, source, phrase.code, text, priority, phrase.active, phrase.value, phrase.limit)


def _split(raw: str, where: str) -> _Line:
    if len(raw) > MAX_LINE_CHARS:
        raise BadInput(f"{where}: over {MAX_LINE_CHARS:,} characters; type one alarm a line.")
    whole = " ".join(unicodedata.normalize("NFKC", raw).replace("\0", " ").split()).strip(_EDGE)
    text = _unprefixed(whole)
    dated = next((each for each in _DATE.finditer(text) if _is_beside_a_time(each, text)), None)
    if dated:
        text = _without(dated, text)
    timed = next((each for each in _TIME.finditer(text) if dated or _is_a_time_of_day(each, text)), None)
    if not timed:
        return _Line(where, _unprefixed(whole) or whole, None, None)
    text = _unprefixed(_without(timed, text)).strip(_EDGE + "-")
    return _Line(where, text or whole, dated[0] if dated else None, _second(timed, where))


def _is_beside_a_time(dated: re.Match[str], text: str) -> bool:
    before, after = _just_before(dated, text), text[dated.end() :]
    return bool(
        re.match(r"\W*(?:at )?\d\d?[:.h]\d\d", after) or re.search(r":\d\d(?: ?[apAP][mM])?\W*(?:on )?$", before)
    )


def _is_a_time_of_day(timed: re.Match[str], text: str) -> bool:
    """Inside an alarm's words, `1:20` may as well be a duration, a ratio or a code."""
    before = _just_before(timed, text)
    if re.search(r"\b(?:for|after|of|ratio|code|error)\W*$", before, re.IGNORECASE):
        return False
    is_set_off = re.search(r"(?:^|[\[(<,;|@-]|\b(?:at|time):?)[\s\"]*$", before, re.IGNORECASE)
    return bool(is_set_off or timed["s"] or timed["half"] or len(timed["h"] or "") == 2)


def _just_before(match: re.Match[str], text: str) -> str:
    """Where it is cut short, a letter stands for the rest, so that it is not taken for the start of the line."""
    start = match.start()
    return text[:start] if start <= NEAR_CHARS else "x" + text[start - NEAR_CHARS : start]


def _unprefixed(text: str) -> str:
    return _PREFIX.sub("", text, count=1)


def _without(match: re.Match[str], text: str) -> str:
    before = re.sub(r"(?:\b(?:at|on)|@) ?$", "", text[: match.start()], flags=re.IGNORECASE)
    return " ".join(re.sub(r"[\[(<]\s*[\])>]", "", f"{before} {text[match.end() :]}").split())


def _second(time: re.Match[str], where: str) -> float:
    parts = time["dotted"].split(".") if time["dotted"] else [time["h"] or time["hour"], time["m"], time["s"]]
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in [*parts, None][:3])
    is_midnight = (hours, minutes, seconds) == (24, 0, 0)
    if (hours > (12 if time["half"] else 23) and not is_midnight) or minutes > 59 or seconds >= 61:
        raise BadInput(f"{where}: {time[0]!r} is not a time of day.")
    if time["half"]:
        hours = hours % 12 + (12 if time["half"].lower() == "p" else 0)
    return hours * 3600 + minutes * 60 + seconds


def _times(lines: Sequence[_Line]) -> list[float]:
    """Seconds from the midnight before the earliest line."""
    days = _days(lines)
    times: list[float | None] = []
    last: float | None = None
    undated = 0  # how many lines at the top came before the first date
    for line in lines:
        if line.second is not None and line.date:
            dated = days[line.date] * DAY_S + line.second
            if undated == len(times) and last is not None:
                shift = dated - _next(last, line.second)
                times = [None if t is None else t + shift for t in times]
            last = dated
        else:
            undated += undated == len(times)
            if line.second is not None:
                last = line.second if last is None else _next(last, line.second)
        times.append(last)
    known = [t for t in times if t is not None] or [0.0]
    midnight = min(known) // DAY_S * DAY_S
    return [round((known[0] if t is None else t) - midnight, 3) for t in times]


def _next(last: float, second: float) -> float:
    return last + (second - last + OUT_OF_ORDER_S) % DAY_S - OUT_OF_ORDER_S


def _days(lines: Sequence[_Line]) -> dict[str, int]:
    """Each date as days from the first. Day first or month first matters only where it changes the gaps."""
    wheres = {line.date: line.where for line in reversed(lines) if line.date}
    readings = [{text: _day(text, day_first) for text in wheres} for day_first in (True, False)]
    valid = [{text: day - min(days.values()) for text, day in days.items()} for days in readings if all(days.values())]
    if not valid:
        text = next(
            text for text, day in max(readings, key=lambda days: sum(map(bool, days.values()))).items() if not day
        )
        raise BadInput(f"{wheres[text]}: {text!r} is not a date, or is not written like the others.")
    if valid[0] != valid[-1]:
        text = next(text for text in wheres if valid[0][text] != valid[-1][text])
        raise BadInput(f"{wheres[text]}: {text!r} could be day first or month first; write dates like 2026-03-11.")
    return valid[0]


def _day(text: str, day_first: bool) -> int:
    """The date's ordinal; 0 if there is no such date."""
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    named = re.search(rf"\b{_MONTH}", text, re.IGNORECASE)
    if named:
        day, month, year = numbers[0], _MONTHS.index(named[0][:3].lower()) + 1, [*numbers, _ANY_YEAR][1]
    elif len(numbers) == 1:
        return numbers[0]
    elif numbers[0] > 31:
        year, month, day = numbers
    else:
        day, month, year = numbers if day_first else (numbers[1], numbers[0], numbers[2])
    try:
        return date(year + 2000 * (year < 100), month, day).toordinal()
    except ValueError:
        return 0
