"""Periods as people say them: "yesterday evening", "the last 2 hours", "between 12 and 16 March"."""

import calendar as months
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import inf

from beltwatch.ask.happenings import EPOCH, Calendar, TimeSpan
from beltwatch.ask.words import as_typed, plain
from sim.events import DAY_S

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
MONTHS = [name.lower()[:3] for name in months.month_abbr[1:]]
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

NUMBER = rf"\d{{1,5}}(?:point\d{{1,3}})?|{'|'.join(sorted(NUMBERS, key=len, reverse=True))}"
UNIT = r"sec(?:ond)?s?|min(?:ute)?s?|h(?:ou)?rs?|h|shifts?|days?|weeks?|wks?|fortnight|months?|years?"
MONTH = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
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
PATTERNS = {kind: re.compile(rf"(?:{pattern})s?\b") for kind, pattern in ATOMS.items()}
LEAD = re.compile(
    r"(?:(?:just|shortly|prior"
    r" to|at|about|around|round|in|on|of|over|during|within|for|up|between|from|since|after|before"
    rf"|{RANGE}|the (?:start|beginning) of) )*"
)
EVERY_SUCH = rf"(?:the )?(?:night shift|morning|afternoon|evening|night|lunchtime|weekend|{'|'.join(WEEKDAYS)})s"
NEAR_WORDS = ("just", "shortly")


class PeriodError(ValueError):
    """The message says why, to follow "I cannot tell"."""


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
    """Where the piece of a period that begins here ends, with the small words that lead into it."""
    found = _atom_at(words, start)
    if found is None:
        return None
    is_possessive = re.match(r" is \w", words[found[2].end() :])  # "after this morning's jam" is after the jam
    return None if is_possessive and {"after", "before", "since"} & set(found[0]) else found[2].end()


def span_of(period: str, calendar: Calendar) -> TimeSpan:
    """All time, for no period."""
    words, at, atoms = plain(period).replace(" ,", ""), 0, []
    while at < len(words):
        if not (atom := _atom_at(words, at)):
            raise PeriodError(f'which period "{as_typed(words)}" means')
        atoms.append(atom)
        at = atom[2].end() + 1
    if not atoms:
        return TimeSpan(-inf, inf)
    try:
        span = _combined(atoms, calendar)
    except (ValueError, OverflowError) as error:
        raise (error if isinstance(error, PeriodError) else PeriodError("that: there is no such date")) from None
    if span.from_t > calendar.now_t or span.to_t <= calendar.first_t:
        ends = f"{calendar.day(calendar.first_t)} to {calendar.moment(calendar.now_t)}"
        raise PeriodError(f"that: the records run only from {ends}")
    return span


Atom = tuple[list[str], str, re.Match[str]]  # the words that lead into it, its kind, and its own words


def _atom_at(words: str, start: int) -> Atom | None:
    lead = LEAD.match(words, start)
    at = lead.end() if lead else start
    found = [(kind, match) for kind, pattern in PATTERNS.items() if (match := pattern.match(words, at))]
    if not found:
        return None
    return words[start:at].replace("prior to", "before").split(), *max(found, key=lambda each: each[1].end())


def _combined(atoms: list[Atom], calendar: Calendar) -> TimeSpan:
    leads = [word for lead, _, _ in atoms for word in lead]
    split = next((i for i, (lead, _, _) in enumerate(atoms) if i and set(lead) & {*RANGE.split("|"), "before"}), None)
    if split is not None:
        last = _side(atoms[split:], calendar)
        borrows_month = last.days and atoms[0][1] == "day"  # "from 12 to 16 March"
        first = _side(
            atoms[:split], replace(calendar, now_t=last.days.to_t - 1) if last.days and borrows_month else calendar
        )
        shared = last.days or first.days
        begun = _span(replace(first, days=first.days or shared), calendar, exact=True)
        ended = _span(replace(last, days=shared), calendar, exact=True)
        is_a_list = "and" in atoms[split][0] and "between" not in leads
        if is_a_list and ended.to_t == begun.from_t:
            return TimeSpan(ended.from_t, begun.to_t)
        to_t = ended.to_t + DAY_S * (last.clock_s is not None and ended.to_t <= begun.from_t)
        if to_t <= begun.from_t or (is_a_list and begun.to_t != ended.from_t):
            raise PeriodError("about two periods at once, nor one that ends before it begins")
        return TimeSpan(begun.from_t, to_t)
    side = _side(atoms, calendar)
    bound = next(((lead, kind) for lead, kind, _ in atoms if {"since", "after", "before", "until"} & set(lead)), None)
    if bound is None or (side.clock_s is not None and set(bound[0]) & set(NEAR_WORDS)):
        return _span(side, calendar)
    span = _span(side, calendar, exact=True)
    if "since" in bound[0]:
        return TimeSpan(span.from_t, inf)
    day = TimeSpan(-inf, inf) if side.clock_s is None else side.days or _day(calendar.now_t // DAY_S * DAY_S)
    if side.days is None and (calendar.dated or span.from_t < day.from_t):
        raise PeriodError('which day that means; add "today" or "yesterday"')
    if "after" in bound[0]:
        return TimeSpan(span.to_t, day.to_t)
    return TimeSpan(day.from_t, span.to_t if "until" in bound[0] else span.from_t)


def _span(side: _Side, calendar: Calendar, *, exact: bool = False) -> TimeSpan:
    """Hours with no day are the latest that have begun."""
    if side.clock_s is None and side.hours is None:
        return side.days or TimeSpan(-inf, inf)
    if side.days and side.days.to_t - side.days.from_t > DAY_S:
        raise PeriodError("about the same hours of several days")
    day_t = side.days.from_t if side.days else calendar.now_t // DAY_S * DAY_S
    from_s, to_s = (hour * HOUR_S for hour in side.hours or (0, 24))
    if side.clock_s is not None:
        halves = (0, 12 * HOUR_S, DAY_S) if side.either_half else (0, DAY_S)
        clock_s = next((side.clock_s + each for each in halves if from_s <= side.clock_s + each < to_s), side.clock_s)
        from_s, to_s = clock_s - NEAR_S, clock_s + (HOUR_S if side.whole_hour else NEAR_S)
        from_s, to_s = (clock_s, clock_s) if exact else (from_s, to_s)
    day_t -= DAY_S * (side.days is None and day_t + from_s > calendar.now_t)
    return TimeSpan(day_t + from_s, day_t + to_s)


def _side(atoms: list[Atom], calendar: Calendar) -> _Side:
    side, today_t = _Side(), calendar.now_t // DAY_S * DAY_S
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
        else:
            if kind == "weekday" and any(other in ("day", "date", "date_after") for _, other, _ in atoms):
                continue  # "Friday the 13th"
            days = _days(kind, found, calendar)
            if side.days and side.hours != HOURS_OF["night"]:  # "this shift today" is what both cover
                days = TimeSpan(max(days.from_t, side.days.from_t), min(days.to_t, side.days.to_t))
            if days.to_t <= days.from_t:
                raise PeriodError("about two periods at once")
            side = replace(side, days=days)
    if side.days is None and side.clock_s is None and any(kind == "part" for _, kind, _ in atoms):
        raise PeriodError('which day that means; say "this morning" or "yesterday evening"')
    return side


def _at_clock(side: _Side, found: re.Match[str]) -> _Side:
    spoken = found["hour"] or found["whole"] or found["bare"]
    hour = as_number(spoken) if spoken else 0 if found[0] == "midnight" else 12
    half = found["half"] or (found["suffix"] if found["suffix"] in ("am", "pm") else None)
    if hour > 24 or int(found["minute"] or 0) > 59:
        raise PeriodError("that: there is no such time of day")
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    clock_s = hour * HOUR_S + int(found["minute"] or 0) * 60
    return replace(side, clock_s=clock_s, either_half=not half and hour < 12, whole_hour=not found["minute"])


def _day(t: float) -> TimeSpan:
    return TimeSpan(t, t + DAY_S)


def _days(kind: str, found: re.Match[str], calendar: Calendar) -> TimeSpan:
    now_t, said = calendar.now_t, found.groupdict()
    today_t = now_t // DAY_S * DAY_S
    if kind == "shift":
        return TimeSpan(now_t - 2 * SHIFT_S, now_t - SHIFT_S) if said["back"] else TimeSpan(now_t - SHIFT_S, inf)
    if kind in ("rolling", "ago") or (kind == "unit" and not calendar.dated):
        length_s = as_number(said.get("count") or "1") * unit_s(said["unit"] or "h")
        if kind == "ago" and length_s >= DAY_S:
            return _day(today_t - length_s)
        slack_s = max(60, length_s / 4)
        is_a_point = kind == "ago"
        return TimeSpan(now_t - length_s - slack_s * is_a_point, now_t - length_s + slack_s if is_a_point else inf)
    if kind == "back":
        return _day(today_t - DAY_S * (2 if "before" in found[0] else found[0].startswith("y")))
    if kind == "numbered":
        count = ORDINALS[said["nth"]] if said["nth"] else as_number(said["count"])
        return _day((calendar.first_t // DAY_S + count - 1) * DAY_S)
    if kind == "week" and not said["month"]:
        from_t = (calendar.first_t // DAY_S + 7 * (ORDINALS[said["nth"]] - 1)) * DAY_S
        return TimeSpan(from_t, from_t + 7 * DAY_S)
    if not calendar.dated:
        raise PeriodError(f"by dates or weekdays: this line counts its days from 1, and today is {calendar.day(now_t)}")
    return _dates(kind, said, EPOCH + timedelta(seconds=today_t))


def _dates(kind: str, said: dict[str, str], today: datetime) -> TimeSpan:
    """What is not said is the latest that has begun."""

    def span(first: datetime, days: int) -> TimeSpan:
        from_t = (first - EPOCH).total_seconds()
        return TimeSpan(from_t, from_t + days * DAY_S)

    if kind == "weekday":
        back = (today.weekday() - WEEKDAYS.index(said["name"] or "saturday")) % 7
        return span(today - timedelta(back or 7 * (said["last"] == "last ")), 1 if said["name"] else 2)
    year, month = today.year, today.month
    if kind == "unit":
        back = said["which"] != "this"
        if said["unit"] == "week":
            return span(today - timedelta(today.weekday() + 7 * back), 7)
        if said["unit"] == "year":
            return span(datetime(year - back, 1, 1), 365 + months.isleap(year - back))
        year, month = (year - 1, 12) if back and month == 1 else (year, month - back)
        return span(datetime(year, month, 1), months.monthrange(year, month)[1])
    day = int(said.get("day") or said.get("bare") or 1)
    if kind == "slash":
        a, b = int(said["a"]), int(said["b"])
        if a != b and max(a, b) <= 12:
            raise PeriodError(f"whether {a}/{b} gives the day or the month first; name the month")
        day, month = max(a, b), min(a, b)
    elif named := said.get("month"):
        month = int(named) if named.isdigit() else MONTHS.index(named[:3]) + 1
    elif day > today.day:
        year, month = (year - 1, 12) if month == 1 else (year, month - 1)
    year = int(said["year"]) if said.get("year") else year - (year == today.year and month > today.month)
    if kind == "week":
        return span(datetime(year, month, 7 * ORDINALS[said["nth"]] - 6), 7)
    return span(
        datetime(year, month, day),
        months.monthrange(year, month)[1] if kind == "month" else 7 if kind == "week_from" else 1,
    )
