"""A query in words: what it is about, and the plain question that it stands for."""

import re
from collections.abc import Iterator

from agent.catalogue import Catalogue
from beltwatch.ask.periods import WEEKDAYS
from beltwatch.ask.tools.query import ACTION_KINDS, ALARM_KINDS, HistoryQuery
from beltwatch.ask.words import quoted
from beltwatch.inputs.times import ENGLISH_MONTH

SIGNALS = {"current": ("motor current", "A"), "speed": ("belt speed", "m/s")}
DONE_BY = {"alarms": "acknowledged by", "incidents": "dealt with by"}
PARTS = {"any": "", "eye": "at an eye", "motor": "at the motor"}
CAPITALISED = re.compile(rf"\b(?:{ENGLISH_MONTH}|{'|'.join(WEEKDAYS)})\b")
ORDINALS = ("", "second ", "third ", "fourth ", "fifth ")


def subject(query: HistoryQuery, catalogue: Catalogue, *, many: bool = True) -> str:
    """What a query is about, such as `jam incidents at the middle eye today`."""
    cause = catalogue.label(query.cause) if query.cause and not query.around else ""
    words = [] if query.state == "any" else [str(query.state)]
    if query.what == "incidents":
        words += [cause, _noun(query, many)]
        if query.kind:
            words.append(f"with {ALARM_KINDS.get(query.kind)} alarms")
    else:
        words.append(_noun(query, many))
        if cause:
            words.append(f"{'during' if query.is_of_a_signal or query.what == 'alarms' else 'for'} {cause}")
    return " ".join(filter(None, [*words, *_filters(query, catalogue), period_of(query.period)]))


def _filters(query: HistoryQuery, catalogue: Catalogue) -> Iterator[str]:
    if query.except_for:
        yield f"other than {ALARM_KINDS.get(query.except_for) or catalogue.label(query.except_for)}"
    if not query.around or query.what == "alarms":
        yield PARTS.get(query.part, f"at the {query.part} eye")
    if query.search:
        yield f"matching {quoted(query.search)}"
    if query.person:
        yield f"{DONE_BY.get(query.what, 'by')} {query.person}"
    if query.above and not query.is_of_a_signal:
        yield f"longer than {query.above:g} minutes"
    if query.below and not query.is_of_a_signal:
        yield f"shorter than {query.below:g} minutes"
    yield _anchor(query, catalogue)
    if query.conveyor:
        yield f"on {query.conveyor}"


def period_of(period: str) -> str:
    """A period as it stands inside a sentence, such as `on 3 March` or `in the last hour`."""
    period = CAPITALISED.sub(lambda found: found[0].capitalize(), period)
    if period.startswith(("day ", "days ")) or period[:1].isdigit():
        return f"on {period}"
    return f"in {period}" if period.startswith(("the last", "the past")) else period


def picked(query: HistoryQuery, catalogue: Catalogue) -> str:
    """The row or rows that a query picks, such as `the second last stop`."""
    if query.number:
        return f"{'advisory' if query.what == 'decisions' else 'incident'} {query.number}"
    if query.limit > 1:
        return f"the {query.pick} {query.limit} {subject(query, catalogue)}"
    nth = ORDINALS[query.skip] if query.skip < len(ORDINALS) else f"{_ordinal(query.skip + 1)} "
    pick = "" if query.skip and query.pick == "first" else f"{query.pick} "
    return f"the {nth}{pick}{subject(query, catalogue, many=False)}"


def question_for(query: HistoryQuery, catalogue: Catalogue) -> str:
    """The plain question that a query stands for."""
    if query.is_of_a_signal:
        return _of_a_signal(query, catalogue)
    if query.tested:
        return f"Was {picked(query.without(*query.tested), catalogue)} among the {subject(query, catalogue)}?"
    is_picked = query.pick != "all" or query.number
    rows = picked(query, catalogue) if is_picked else subject(query, catalogue)
    if query.asks in ("most", "least", "each", "more", "fewer"):
        return _of_groups(query, catalogue, rows)
    these, when = rows if is_picked else f"the {rows}", f" {period_of(query.period)}".rstrip()
    forms = {
        "list": f"What {'was' if is_picked and query.limit == 1 else 'were'} {these}?",
        "count": f"How many {subject(query.without('period'), catalogue)} were there{when}?",
        "any": f"Were there any {rows}?",
        "when": f"When were {these}?",
        "who": f"Who {'acknowledged' if query.what == 'alarms' else 'handled'} {these}?",
        "how_long": f"How long were {these} in total?",
        "average": f"How long were {these} on average?",
        "until": f"When did {these} end?",
        "ago": f"How long ago was {picked(query.but(pick='last'), catalogue)}?",
        "how_often": f"How often were there {rows}?",
        "share": f"What was the availability{when}?",
    }
    if query.by == "day":
        forms["average"] = f"How many {rows} per day on average?"
    if is_picked:
        forms["count"] = f"How many {rows} were there?"
        forms["when"] = f"When was {these}?"
        forms["how_long"] = f"How long was {these}?"
        forms["ago"] = f"How long ago was {these}?"
    return forms.get(query.asks, forms["list"])


def _of_groups(query: HistoryQuery, catalogue: Catalogue, rows: str) -> str:
    """The question for a ranking or a comparison."""
    group, when = "eye" if query.by == "part" else query.by, f" {period_of(query.period)}".rstrip()
    than = query.than if query.than.isdecimal() else period_of(catalogue.label(query.than))
    if query.what == "downtime":
        rows = f"downtime in {subject(query, catalogue)}"
    if query.asks == "each":
        return f"Show {rows} by {group}."
    if query.asks in ("more", "fewer") and query.what == "downtime":
        return f"Was there {'more' if query.asks == 'more' else 'less'} {rows} than {than}?"
    if query.asks in ("more", "fewer"):
        return f"Were there {query.asks} {rows} than {than}?"
    had = f"came {query.asks} often{when}" if rows == f"{group}s{when}" else f"had the {query.asks} {rows}"
    return f"Which {group} {had}, or {than}?" if than else f"Which {group} {had}?"


def _ordinal(number: int) -> str:
    suffix = "th" if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def _of_a_signal(query: HistoryQuery, catalogue: Catalogue) -> str:
    about, unit = subject(query, catalogue), SIGNALS[query.what][1]
    if query.asks == "any":
        limit = f"{query.above or query.below:g} {unit}" if query.above or query.below else "its limit"
        return f"Was the {about} {'below' if query.asks_if_low else 'above'} {limit}?"
    if query.asks == "now":
        return f"What is the {about} now?"
    return f"What was the {({'most': 'highest', 'least': 'lowest'}).get(query.asks, 'average')} {about}?"


def _noun(query: HistoryQuery, many: bool) -> str:
    if query.is_of_a_signal:
        return SIGNALS[query.what][0]
    if query.what == "decisions":
        return "advisories" if many else "advisory"
    nouns = {
        "incidents": "incident",
        "alarms": f"{ALARM_KINDS.get(query.kind, '')} alarm".strip(),
        "actions": ACTION_KINDS.get(query.kind, "action"),
    }
    noun = nouns.get(query.what) or {"estop": "emergency stop", "trip": "trip"}.get(query.kind, "stop")
    return f"{noun}s" if many else noun


def _anchor(query: HistoryQuery, catalogue: Catalogue) -> str:
    """`query.around` with its cause, such as `during the last jam incident`."""
    if not query.around or not query.cause:
        return query.around
    if query.around.endswith("stop"):
        return f"{query.around} for {catalogue.label(query.cause)}"
    return query.around.replace("incident", f"{catalogue.label(query.cause)} incident")
