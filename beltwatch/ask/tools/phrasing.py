"""A query in words: what it is about, and the plain question that it stands for."""

import re

from agent.catalogue import Catalogue
from beltwatch.ask.periods import MONTH, WEEKDAYS
from beltwatch.ask.tools.query import ACTION_KINDS, ALARM_KINDS, HistoryQuery
from beltwatch.ask.words import quoted

SIGNALS = {"current": ("motor current", "A"), "speed": ("belt speed", "m/s")}
DONE_BY = {"alarms": "acknowledged by", "incidents": "dealt with by"}
PARTS = {"any": "", "eye": "at an eye", "motor": "at the motor"}
CAPITALISED = re.compile(rf"\b(?:{MONTH}|{'|'.join(WEEKDAYS)})\b")
ORDINALS = ("", "second ", "third ", "fourth ", "fifth ")


def subject(query: HistoryQuery, catalogue: Catalogue, *, many: bool = True) -> str:
    """Such as `jam incidents at the middle eye today`."""
    own_cause = query.cause if not query.around else ""
    is_a_signal, label = query.is_of_a_signal, catalogue.label(own_cause)
    is_named_for_it = query.what == "incidents" and own_cause
    words = (
        "" if query.state == "any" else query.state,
        label if is_named_for_it else "",
        SIGNALS[query.what][0] if is_a_signal else _noun(query, many),
        f"{'during' if is_a_signal or query.what == 'alarms' else 'for'} {label}"
        * bool(own_cause and not is_named_for_it),
        f"with {ALARM_KINDS.get(query.kind)} alarms" if query.kind and query.what == "incidents" else "",
        f"other than {ALARM_KINDS.get(query.except_for) or catalogue.label(query.except_for)}"
        if query.except_for
        else "",
        "" if query.around and query.what != "alarms" else PARTS.get(query.part, f"at the {query.part} eye"),
        f"matching {quoted(query.search)}" if query.search else "",
        f"{DONE_BY.get(query.what, 'by')} {query.person}" if query.person else "",
        f"longer than {query.above:g} minutes" if query.above and not is_a_signal else "",
        f"shorter than {query.below:g} minutes" if query.below and not is_a_signal else "",
        _anchor(query, catalogue),
        f"on {query.conveyor}" if query.conveyor else "",
        period_of(query.period),
    )
    return " ".join(filter(None, words))


def period_of(period: str) -> str:
    """With the small word that it needs inside a sentence."""
    period = CAPITALISED.sub(lambda found: found[0].capitalize(), period)
    if period.startswith(("day ", "days ")) or period[:1].isdigit():
        return f"on {period}"
    return f"in {period}" if period.startswith(("the last", "the past")) else period


def picked(query: HistoryQuery, catalogue: Catalogue) -> str:
    """Such as `the second last stop`."""
    if query.number:
        return f"{'advisory' if query.what == 'decisions' else 'incident'} {query.number}"
    if query.limit > 1:
        return f"the {query.pick} {query.limit} {subject(query, catalogue)}"
    nth = ORDINALS[query.skip] if query.skip < len(ORDINALS) else f"{_ordinal(query.skip + 1)} "
    pick = "" if query.skip and query.pick == "first" else f"{query.pick} "
    return f"the {nth}{pick}{subject(query, catalogue, many=False)}"


def question_for(query: HistoryQuery, catalogue: Catalogue) -> str:
    if query.is_of_a_signal:
        return _of_a_signal(query, catalogue)
    is_one = query.pick != "all" or query.number
    many = picked(query, catalogue) if is_one else subject(query, catalogue)
    these, group = many if is_one else f"the {many}", "eye" if query.by == "part" else query.by
    stops = subject(query.but(what="stops"), catalogue) if query.what == "downtime" else many
    amount = f"downtime in {stops}" if query.what == "downtime" else many
    if query.tested:
        chosen = picked(query.without(*query.tested), catalogue)
        return f"Was {chosen} among the {subject(query, catalogue)}?"
    than = query.than if query.than.isdecimal() else period_of(catalogue.label(query.than))
    undated, when = subject(query.without("period"), catalogue), f" {period_of(query.period)}".rstrip()
    last = these if is_one else picked(query.but(pick="last"), catalogue)
    has = f"had the {query.asks} {amount}"
    has = f"came {query.asks} often{when}" if amount == f"{group}s{when}" else has
    forms = {
        "list": f"What {'was' if is_one and query.limit == 1 else 'were'} {these}?",
        "count": f"How many {many} were there?" if is_one else f"How many {undated} were there{when}?",
        "any": f"Were there any {many}?",
        "when": f"When {'was' if is_one else 'were'} {these}?",
        "who": f"Who {'acknowledged' if query.what == 'alarms' else 'handled'} {these}?",
        "how_long": f"How long was {these}?" if is_one else f"How long were {these} in total?",
        "average": f"How many {many} per day on average?"
        if query.by == "day"
        else f"How long were {these} on average?",
        "until": f"When did {these} end?",
        "ago": f"How long ago was {last}?",
        "how_often": f"How often were there {many}?",
        "share": f"What was the availability {period_of(query.period)}".rstrip() + "?",
        "most": f"Which {group} {has}{f', or {than}' * bool(than)}?",
        "least": f"Which {group} {has}{f', or {than}' * bool(than)}?",
        "each": f"Show {amount} by {group}.",
        "more": f"Was there more {amount} than {than}?" if amount != many else f"Were there more {many} than {than}?",
        "fewer": f"Was there less {amount} than {than}?" if amount != many else f"Were there fewer {many} than {than}?",
    }
    return forms.get(query.asks, forms["list"])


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
    if query.what == "decisions":
        return "advisories" if many else "advisory"
    noun = {
        "incidents": "incident",
        "alarms": f"{ALARM_KINDS.get(query.kind, '')} alarm".strip(),
        "actions": ACTION_KINDS.get(query.kind, "action"),
    }.get(query.what) or {"estop": "emergency stop", "trip": "trip"}.get(query.kind, "stop")
    return noun + "s" * many


def _anchor(query: HistoryQuery, catalogue: Catalogue) -> str:
    if not query.around or not query.cause:
        return query.around
    if query.around.endswith("stop"):
        return f"{query.around} for {catalogue.label(query.cause)}"
    return query.around.replace("incident", f"{catalogue.label(query.cause)} incident")
