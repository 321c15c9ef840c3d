"""Periods as people say them: "yesterday evening", "the last 2 hours", "between 12 and 16 March"."""

import re
from calendar import isleap, monthrange
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from math import inf
from typing import NamedTuple

from beltwatch.ask.words import as_typed, plain
from beltwatch.history.zones import Zone
from beltwatch.inputs.times import ENGLISH_MONTH as MONTH
from beltwatch.inputs.times import month_of
from sim.events import DAY_S

EPOCH = datetime(1970, 1, 1)
HOUR_S = 3_600
SHIFT_S = 8 * HOUR_S
NEAR_S = 20 * 60  # "at 09:05" is this much either way
UNITS = {"sec": 1, "min": 60, "h": HOUR_S, "shift": SHIFT_S, "d": DAY_S, "w": 7 * DAY_S, "fortnight": 14 * DAY_S}
UNITS |= {"month": 30 * DAY_S, "year": 365 * DAY_S}
COUNTING = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
NUMBERS: dict[str, float] = {word: number for number, word in enumerate(COUNTING)}
NUMBERS |= {
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "twenty four": 24,
    "half an": 0.5,
    "half": 0.5,
    "a quarter of an": 0.25,
    "an": 1,
    "a": 1,
}
NUMBERS |= {"couple of": 2, "couple": 2, "few": 3, "once": 1, "twice": 2}
ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5}
HOURS_OF = {"morning": (0, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (18, 30), "tonight": (18, 30)}
HOURS_OF |= {"early hours": (0, 6), "small hours": (0, 6), "lunchtime": (11, 14)}
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

NUMBER = rf"\d{{1,5}}(?:point\d{{1,3}})?|{'|'.join(sorted(NUMBERS, key=len, reverse=True))}"
UNIT = r"sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|h|shifts?|days?|weeks?|wks?|fortnight|months?|years?"
NTH = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
MONTH += "|nov(?:ember)?|dec(?:ember)?"
NTH = r"(?:st|nd|rd|th)"
RANGE = "to|and|until|till|through|thru"
HOUR = rf"\d\d?|{'|'.join(COUNTING[1:])}"
ATOMS = {
    "shift": (
        r"(?:this|my|our|current|the current) shift|(?:the )?(?P<back>previous|(?<!the )last) shift"
        r"|(?<=in )the shift|(?<=of )the shift|(?<=for )the shift|(?<=during )the shift"
    ),
    "unit": r"(?P<which>this|(?<!the )last|(?:the )?previous) (?P<unit>week|month|year)",
    "rolling": rf"(?:the |these )?(?:last|past|previous) (?:(?P<count>{NUMBER}) ?)?(?P<unit>{UNIT})|this hour",
    "ago": rf"(?:a )?(?P<count>{NUMBER}) ?(?P<unit>{UNIT}) ago",
    "night": r"last night|overnight|(?:the |this )?night shift|(?<=during )the night|(?<=in )the night",
    "back": r"(?:the )?day before yesterday|yesterday|yday|today|2day",
    "numbered": rf"days? ?(?P<count>{HOUR}|\d{{3}})|the (?P<nth>{'|'.join(ORDINALS)}) day",
    "week": rf"the (?P<nth>{'|'.join(ORDINALS)}) week(?: (?:of|in) (?P<month>{MONTH}))?",
    "iso": r"(?P<year>\d{4})y(?P<month>\d\d?)y(?P<day>\d\d?)",
    "slash": r"(?P<a>\d\d?)over(?P<b>\d\d?)",
    "date": rf"(?:the )?(?P<day>\d\d?){NTH}? (?:of )?(?P<month>{MONTH})(?: (?P<year>\d{{4}}))?",
    "date_after": rf"(?P<month>{MONTH}) (?:the )?(?P<day>\d\d?){NTH}?(?: (?:, )?(?P<year>\d{{4}}))?",
    "day": (
        rf"the (?P<day>\d\d?){NTH}(?! (?:jam|incident|stop|alarm))|(?P<bare>\d\d?){NTH}?(?= (?:{RANGE}) "
        rf"(?:the )?\d\d?{NTH}? (?:of )?(?:{MONTH})\b)"
    ),
    "week_from": (
        rf"the week (?:beginning|commencing|starting|of) (?:the )?(?P<day>\d\d?){NTH}?(?: (?:of )?(?P<month>{MONTH}))?"
    ),
    "month": rf"(?P<month>(?!may i)(?:{MONTH}))(?: (?P<year>\d{{4}}))?",
    "weekday": rf"(?P<last>last |this )?(?P<name>{'|'.join(WEEKDAYS)})|(?:the|last|this) weekend",
    "part": rf"(?:(?P<this>this )|the |early )?(?P<name>{'|'.join(HOURS_OF)})",
    "clock": (
        rf"(?P<hour>\d\d?)h(?P<minute>\d\d)(?: ?(?P<half>[ap]m))?|(?P<whole>{HOUR}) ?(?P<suffix>[ap]m|o ?clock)"
        rf"|noon|midday|midnight|(?P<bare>{HOUR})(?= (?:this |yesterday|today|in the |last night|(?:{RANGE}) \d\d?"
        r"(?: ?[ap]m| today| yesterday| this )))"
    ),
}
LEAD = re.compile(
    r"(?:(?:just|shortly|prior to|at|about|around|round|in|on|of|over|during|within|for|up|between|from"
    rf"|since|after|before|{RANGE}|the (?:start|beginning) of) )*"
)
EVERY_SUCH = rf"(?:the )?(?:night shift|morning|afternoon|evening|night|lunchtime|weekend|{'|'.join(WEEKDAYS)})s"
NEAR_WORDS = ("just", "shortly")


class PeriodError(ValueError):
    """A period that cannot be read. The message says why, in words that follow "I cannot tell"."""


class TimeSpan(NamedTuple):
    """The time from `from_t` up to, but not including, `to_t`."""

    from_t: float
    to_t: float

    def holds(self, t: float) -> bool:
        return self.from_t <= t < self.to_t

    def touches(self, start_t: float, end_t: float) -> bool:
        return start_t < self.to_t and end_t >= self.from_t

    def overlap_s(self, start_t: float, end_t: float) -> float:
        return max(0.0, min(end_t, self.to_t) - max(start_t, self.from_t))


ALL_TIME = TimeSpan(-inf, inf)


@dataclass(frozen=True, slots=True)
class Calendar:
    """The time that a history covers, and how its moments are named.

    A line counts its days from 1. A plant has dates in its own zone, and its present is the end of its records.
    """

    first_t: float
    now_t: float
    dated: bool = False
    zone: Zone = field(default_factory=Zone)

    def local(self, t: float) -> datetime:
        return self.zone.local(t)

    def day(self, t: float) -> str:
        date = self.local(t)
        return f"{date.day} {date:%B %Y}" if self.dated else f"day {int(t // DAY_S) + 1}"

    def moment(self, t: float) -> str:
        return f"{self.day(t)} at {self.local(t):%H:%M}"

    def between(self, span: TimeSpan) -> str:
        """The part of a span that the history covers, in words."""
        return f"{self.moment(max(span.from_t, self.first_t))} to {self.moment(min(span.to_t, self.now_t))}"


class _Atom(NamedTuple):
    """One piece of a period, such as "since yesterday"."""

    lead: list[str]  # the small words before it
    kind: str  # a key of `ATOMS`
    found: re.Match[str]


@dataclass(frozen=True, slots=True)
class _Side:
    """One end of a range, or the whole of a period: some days, and perhaps some hours of a day."""

    days: TimeSpan | None = None
    hours: tuple[float, float] | None = None
    clock_s: float | None = None
    either_half: bool = False  # the clock's hour came with no am or pm
    whole_hour: bool = False


def as_number(words: str) -> float:
    return NUMBERS[words] if words in NUMBERS else float(words.replace("point", "."))


def unit_s(word: str) -> int:
    return next(seconds for start, seconds in UNITS.items() if word.startswith(start))


def period_at(words: str, start: int) -> int | None:
    """Where the piece of a period that begins at `start` ends, or None if none begins there."""
    atom = _atom_at(words, start)
    if atom is None:
        return None
    is_possessive = re.match(r" is \w", words[atom.found.end() :])  # "after this morning's jam" is after the jam
    if is_possessive and {"after", "before", "since"} & set(atom.lead):
        return None
    return atom.found.end()


def span_of(period: str, calendar: Calendar) -> TimeSpan:
    """The time that a period's words stand for. No words stand for all time."""
    words, at, atoms = plain(period).replace(" ,", ""), 0, []
    while at < len(words):
        atom = _atom_at(words, at)
        if atom is None:
            raise PeriodError(f'which period "{as_typed(words)}" means')
        atoms.append(atom)
        at = atom.found.end() + 1
    if not atoms:
        return ALL_TIME
    zone = calendar.zone
    by_the_clock = Calendar(zone.wall_t(calendar.first_t), zone.wall_t(calendar.now_t), calendar.dated)
    try:
        span = TimeSpan(*map(zone.instant, _combined(atoms, by_the_clock)))
    except PeriodError:
        raise
    except (ValueError, OverflowError):
        raise PeriodError("that: there is no such date") from None
    if not span.touches(calendar.first_t, calendar.now_t):
        ends = f"{calendar.day(calendar.first_t)} to {calendar.moment(calendar.now_t)}"
        raise PeriodError(f"that: the records run only from {ends}")
    return span


def _atom_at(words: str, start: int) -> _Atom | None:
    lead = LEAD.match(words, start)
    at = lead.end() if lead else start
    leading = words[start:at].replace("prior to", "before").split()
    atoms = [_Atom(leading, kind, found) for kind in ATOMS if (found := _pattern(kind).match(words, at))]
    return max(atoms, key=lambda atom: atom.found.end(), default=None)


@cache
def _pattern(kind: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{ATOMS[kind]})s?\b")


def _combined(atoms: list[_Atom], calendar: Calendar) -> TimeSpan:
    """The span of all the pieces: a range, an open-ended period such as "since noon", or one stretch."""
    for index, atom in enumerate(atoms):
        if index and set(atom.lead) & {*RANGE.split("|"), "before"}:
            return _range(atoms[:index], atoms[index:], calendar)
    side = _side(atoms, calendar)
    bound = next((atom.lead for atom in atoms if {"since", "after", "before", "until"} & set(atom.lead)), None)
    if bound is None or (side.clock_s is not None and set(bound) & set(NEAR_WORDS)):
        return _span(side, calendar)
    span = _span(side, calendar, exact=True)
    if "since" in bound:
        return TimeSpan(span.from_t, inf)
    day = ALL_TIME if side.clock_s is None else side.days or _day(calendar.now_t // DAY_S * DAY_S)
    if side.days is None and (calendar.dated or span.from_t < day.from_t):
        raise PeriodError('which day that means; add "today" or "yesterday"')
    if "after" in bound:
        return TimeSpan(span.to_t, day.to_t)
    return TimeSpan(day.from_t, span.to_t if "until" in bound else span.from_t)


def _range(opening: list[_Atom], closing: list[_Atom], calendar: Calendar) -> TimeSpan:
    """The span of "from ... to ...", or of two periods that touch, such as "yesterday and today"."""
    last = _side(closing, calendar)
    if last.days and opening[0].kind == "day":  # "from 12 to 16 March" takes its month from its end
        first = _side(opening, replace(calendar, now_t=last.days.to_t - 1))
    else:
        first = _side(opening, calendar)
    days = last.days or first.days
    begun = _span(replace(first, days=first.days or days), calendar, exact=True)
    ended = _span(replace(last, days=days), calendar, exact=True)
    is_a_list = "and" in closing[0].lead and not any("between" in atom.lead for atom in (*opening, *closing))
    if is_a_list and ended.to_t == begun.from_t:
        return TimeSpan(ended.from_t, begun.to_t)
    to_t = ended.to_t
    if last.clock_s is not None and to_t <= begun.from_t:  # it runs past midnight
        to_t += DAY_S
    if to_t <= begun.from_t or (is_a_list and begun.to_t != ended.from_t):
        raise PeriodError("about two periods at once, nor one that ends before it begins")
    return TimeSpan(begun.from_t, to_t)


def _span(side: _Side, calendar: Calendar, *, exact: bool = False) -> TimeSpan:
    """The span of one side. A time of day has some minutes around it, unless it is to be `exact`."""
    if side.clock_s is None and side.hours is None:
        return side.days or ALL_TIME
    if side.days and side.days.to_t - side.days.from_t > DAY_S:
        raise PeriodError("about the same hours of several days")
    day_t = side.days.from_t if side.days else calendar.now_t // DAY_S * DAY_S
    from_s, to_s = (hour * HOUR_S for hour in side.hours or (0, 24))
    if side.clock_s is not None:
        readings = [side.clock_s + hours * HOUR_S for hours in ((0, 12, 24) if side.either_half else (0, 24))]
        from_s = to_s = next((clock_s for clock_s in readings if from_s <= clock_s < to_s), side.clock_s)
        if not exact:
            from_s, to_s = from_s - NEAR_S, to_s + (HOUR_S if side.whole_hour else NEAR_S)
    if side.days is None and day_t + from_s > calendar.now_t:  # hours with no day are the latest that have begun
        day_t -= DAY_S
    return TimeSpan(day_t + from_s, day_t + to_s)


def _side(atoms: list[_Atom], calendar: Calendar) -> _Side:
    side, today_t = _Side(), calendar.now_t // DAY_S * DAY_S
    kinds = {atom.kind for atom in atoms}
    for lead, kind, found in atoms:
        if lead and re.fullmatch(EVERY_SUCH, found[0]):
            raise PeriodError("about the same hours of several days, nor the same day of several weeks")
        if kind == "clock":
            side = _at_clock(side, found)
        elif kind == "night":
            side = replace(side, days=side.days or _day(today_t - DAY_S), hours=HOURS_OF["night"])
        elif kind == "part":
            is_today = found["this"] or found["name"] == "tonight"
            side = replace(side, days=_day(today_t) if is_today else side.days, hours=HOURS_OF[found["name"]])
        elif kind != "weekday" or kinds.isdisjoint(("day", "date", "date_after")):  # as in "Friday the 13th"
            days = _days(kind, found, calendar)
            if side.days and side.hours != HOURS_OF["night"]:  # "this shift today" is what both cover
                days = TimeSpan(max(days.from_t, side.days.from_t), min(days.to_t, side.days.to_t))
            if days.to_t <= days.from_t:
                raise PeriodError("about two periods at once")
            side = replace(side, days=days)
    if side.days is None and side.clock_s is None and "part" in kinds:
        raise PeriodError('which day that means; say "this morning" or "yesterday evening"')
    return side


def _at_clock(side: _Side, found: re.Match[str]) -> _Side:
    if spoken := found["hour"] or found["whole"] or found["bare"]:
        hour = as_number(spoken)
    else:
        hour = 0 if found[0] == "midnight" else 12
    minute = int(found["minute"] or 0)
    if hour > 24 or minute > 59:
        raise PeriodError("that: there is no such time of day")
    half = {"am": 0, "pm": 12}.get(found["half"] or found["suffix"])
    if half is not None:
        hour = hour % 12 + half
    clock_s = hour * HOUR_S + minute * 60
    return replace(side, clock_s=clock_s, either_half=half is None and hour < 12, whole_hour=not found["minute"])


def _day(t: float) -> TimeSpan:
    return TimeSpan(t, t + DAY_S)


def _days(kind: str, found: re.Match[str], calendar: Calendar) -> TimeSpan:
    """The span of a piece that is no time of day."""
    now_t, said = calendar.now_t, found.groupdict()
    today_t, first_day_t = now_t // DAY_S * DAY_S, calendar.first_t // DAY_S * DAY_S
    if kind == "shift":
        return TimeSpan(now_t - 2 * SHIFT_S, now_t - SHIFT_S) if said["back"] else TimeSpan(now_t - SHIFT_S, inf)
    if kind in ("rolling", "ago") or (kind == "unit" and not calendar.dated):
        length_s = as_number(said.get("count") or "1") * unit_s(said["unit"] or "h")
        if kind != "ago":
            return TimeSpan(now_t - length_s, inf)
        if length_s >= DAY_S:
            return _day(today_t - length_s)
        slack_s = max(60, length_s / 4)
        return TimeSpan(now_t - length_s - slack_s, now_t - length_s + slack_s)
    if kind == "back":
        days_back = {"today": 0, "2day": 0, "yesterday": 1, "yday": 1}.get(found[0].removesuffix("s"), 2)
        return _day(today_t - days_back * DAY_S)
    if kind == "numbered":
        number = ORDINALS[said["nth"]] if said["nth"] else as_number(said["count"])
        return _day(first_day_t + (number - 1) * DAY_S)
    if kind == "week" and not said["month"]:
        from_t = first_day_t + 7 * (ORDINALS[said["nth"]] - 1) * DAY_S
        return TimeSpan(from_t, from_t + 7 * DAY_S)
    if not calendar.dated:
        raise PeriodError(f"by dates or weekdays: this line counts its days from 1, and today is {calendar.day(now_t)}")
    today = EPOCH + timedelta(seconds=today_t)
    first, days = _relative_dates(kind, said, today) if kind in ("weekday", "unit") else _dates(kind, said, today)
    from_t = (first - EPOCH).total_seconds()
    return TimeSpan(from_t, from_t + days * DAY_S)


def _relative_dates(kind: str, said: dict[str, str], today: datetime) -> tuple[datetime, int]:
    """The first day and the number of days of "Friday", "the weekend" or "last month"."""
    if kind == "weekday":
        back = (today.weekday() - WEEKDAYS.index(said["name"] or "saturday")) % 7
        if not back and said["last"] == "last ":
            back = 7
        return today - timedelta(back), 1 if said["name"] else 2
    back = 0 if said["which"] == "this" else 1
    if said["unit"] == "week":
        return today - timedelta(today.weekday() + 7 * back), 7
    if said["unit"] == "year":
        return datetime(today.year - back, 1, 1), 366 if isleap(today.year - back) else 365
    first = _month_before(today) if back else today.replace(day=1)
    return first, monthrange(first.year, first.month)[1]


def _dates(kind: str, said: dict[str, str], today: datetime) -> tuple[datetime, int]:
    """The first day and the number of days of a date. A month or year that is not said is the latest that has begun."""
    year, month, day = today.year, today.month, int(said.get("day") or said.get("bare") or 1)
    if kind == "slash":
        month, day = sorted((int(said["a"]), int(said["b"])))
        if month != day and day <= 12:
            raise PeriodError(f"whether {said['a']}/{said['b']} gives the day or the month first; name the month")
    elif named := said.get("month"):
        month = month_of(named) or int(named)
    elif day > today.day:
        month = _month_before(today).month
    if said.get("year"):
        year = int(said["year"])
    elif month > today.month:
        year -= 1
    if kind == "week":
        return datetime(year, month, 7 * ORDINALS[said["nth"]] - 6), 7
    if kind == "month":
        return datetime(year, month, 1), monthrange(year, month)[1]
    return datetime(year, month, day), 7 if kind == "week_from" else 1


def _month_before(day: datetime) -> datetime:
    return (day.replace(day=1) - timedelta(1)).replace(day=1)
