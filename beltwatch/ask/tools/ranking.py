"""Answers that set one group of happenings against another: which most, how many of each, and more than what."""

import re
from collections import defaultdict
from collections.abc import Sequence

from agent import durations
from beltwatch.ask.happenings import Happening, HistoryFacts, TimeSpan
from beltwatch.ask.records import ToolResult
from beltwatch.ask.tools.phrasing import subject
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.tools.selection import Selection, Unanswerable, checked, select
from beltwatch.ask.words import capitalised, counted, joined
from sim.events import DAY_S, Place

SHOWN_GROUPS = 5
LISTED_GROUPS = 31
READING = re.compile(r":[^:]*\d[^:]*(?=\"$)")  # the figures at the end of an alarm, which differ each time


def seconds_in(happenings: Sequence[Happening], span: TimeSpan) -> float:
    return sum(max(0.0, min(each.end_t, span.to_t) - max(each.t, span.from_t)) for each in happenings)


def rank(history: HistoryFacts, query: HistoryQuery, found: Selection) -> ToolResult:
    groups: defaultdict[str, list[Happening]] = defaultdict(list)
    for each in found.chosen:
        for name in _groups_of(history, each, query.by):
            groups[name].append(each)
    about = subject(query, history.catalogue)
    if not groups:
        raise Unanswerable(f"I cannot tell: the records name no {query.by} for the {about}.")
    untimed = _untimed(query, found.chosen)
    amounts = {name: _amount(query, own, found.span) for name, own in groups.items()}
    if query.asks == "least" and query.by == "conveyor" and not query.conveyor:
        amounts = dict.fromkeys(history.conveyors, 0.0) | amounts
    in_order = query.asks == "each" and query.by == "day"
    ranked = list(amounts) if in_order else sorted(amounts, key=lambda e: amounts[e] * (query.asks == "least" or -1))
    shown = [f"{name} ({_said(query, amounts[name])})" for name in ranked]
    about = f"downtime in {about}" if query.what == "downtime" else about
    unnamed = sum(not _groups_of(history, each, query.by) for each in found.chosen)
    details = [f"- {each}" for each in shown[:LISTED_GROUPS]] if len(shown) > 1 else []
    details += [f"{unnamed:,} of {len(found.chosen):,} have no {query.by} on record."] if unnamed else []
    details += untimed
    if query.asks == "each":
        rest = [f"{len(shown) - SHOWN_GROUPS} more"] if len(shown) > SHOWN_GROUPS else []
        headline = f"By {query.by}, the {about}: {joined([*shown[:SHOWN_GROUPS], *rest])}."
        return ToolResult(headline, tuple(details if rest else details[len(shown) * (len(shown) > 1) :]))
    top = [name for name in ranked if amounts[name] == amounts[ranked[0]]]
    extreme = "most" if query.asks == "most" else "least" if query.what == "downtime" else "fewest"
    tie = " each" * (len(top) > 1)
    headline = f"{joined(top[:SHOWN_GROUPS])} had the {extreme} {about}: {_said(query, amounts[top[0]])}{tie}."
    return ToolResult(capitalised(headline), tuple(details))


def compare(history: HistoryFacts, query: HistoryQuery) -> ToolResult:
    """`than` takes the place of the filter that it is one of. A number is a count."""
    if query.than.isdecimal() and query.than not in history.conveyors:
        count, other = len(select(history, query).matching), int(query.than)
        holds = count > other if query.asks in ("more", "most") else count < other
        return ToolResult(
            f"{'Yes' if holds else 'No'}: {count:,} {subject(query, history.catalogue, many=count != 1)}."
        )
    if query.than.casefold() in map(str.casefold, history.conveyors):
        field = "conveyor"
    elif history.catalogue.key_for(query.than):
        field = "cause"
    else:
        people = {each.by.casefold() for record in ("actions", "decisions") for each in history.happenings(record)}
        field = "person" if query.than.casefold() in people else "period"
    sides = query, checked(history, query.but(**{field: query.than}))
    found = [select(history, side) for side in sides]
    a, b = (_amount(query, e.overlapping if query.what == "downtime" else e.matching, e.span) for e in found)
    untimed = tuple(note for each in found for note in _untimed(query, each.overlapping))
    said = [
        f"{_said(query, amount)}"
        f" {'in ' * (query.what == 'downtime')}{subject(side, history.catalogue, many=amount != 1)}"
        for side, amount in zip(sides, (a, b), strict=True)
    ]
    holds = a > b if query.asks in ("more", "most") else a < b
    if query.asks in ("more", "fewer"):
        return ToolResult(f"{'Yes' if holds else 'No'}: {said[0]}, against {said[1]}.", untimed)
    winner = history.catalogue.label(getattr(sides[not holds], field))
    lead = "Neither" if a == b else capitalised(winner)
    return ToolResult(f"{lead}: {said[not holds]}, against {said[holds]}.", untimed)


def _untimed(query: HistoryQuery, stops: Sequence[Happening]) -> list[str]:
    """A stop with no known end must not pass for no downtime."""
    count = sum(each.seconds is None for each in stops) if query.what == "downtime" else 0
    if count and count == len(stops):
        raise Unanswerable(f"I cannot tell: the records do not say when {counted(count, 'stop')} ended.")
    return [f"Not counted: {counted(count, 'stop')} with no known end."] if count else []


def _amount(query: HistoryQuery, happenings: Sequence[Happening], span: TimeSpan) -> float:
    return seconds_in(happenings, span) if query.what == "downtime" else len(happenings)


def _said(query: HistoryQuery, amount: float) -> str:
    return durations.exact(amount) if query.what == "downtime" else f"{amount:,.0f}"


def _groups_of(history: HistoryFacts, happening: Happening, by: str) -> list[str]:
    if by == "cause":
        return sorted(map(history.catalogue.label, happening.causes))
    if by == "part":
        places = [f"the {each} eye" for each in Place if each in happening.tags]
        return places or ([READING.sub("", happening.title)] if history.conveyors and "eye" in happening.tags else [])
    name = {
        "alarm": READING.sub("", happening.title),
        "person": happening.by,
        "conveyor": happening.conveyor or history.name,
        "day": history.calendar.day(happening.t),
        "hour": f"the hour from {int(happening.t % DAY_S // 3_600):02}:00",
    }.get(by)
    return [name] if name else []
