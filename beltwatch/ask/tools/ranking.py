"""Answers that set groups of rows against each other: which had most, how many had each, and more than what."""

import re
from collections import defaultdict
from collections.abc import Sequence

from agent import durations
from beltwatch.ask.history import History, Row
from beltwatch.ask.periods import TimeSpan
from beltwatch.ask.records import ToolResult
from beltwatch.ask.tools.phrasing import subject
from beltwatch.ask.tools.query import HistoryQuery, Selection, Unanswerable, checked, seconds_in, select
from beltwatch.ask.words import count_of, joined
from beltwatch.reports.wording import capitalised
from sim.events import Place

SHOWN_GROUPS = 5
LISTED_GROUPS = 31
READING = re.compile(r":[^:]*\d[^:]*(?=\"$)")  # the figures at the end of an alarm, which differ each time


def rank(history: History, query: HistoryQuery, found: Selection) -> ToolResult:
    """Group the rows as `query.by` says, and give the group with most or least, or every group."""
    groups: defaultdict[str, list[Row]] = defaultdict(list)
    ungrouped = 0
    for row in found.chosen:
        names = _groups_of(history, row, query.by)
        ungrouped += not names
        for name in names:
            groups[name].append(row)
    if not groups:
        raise Unanswerable(
            f"I cannot tell: the records name no {query.by} for the {subject(query, history.catalogue)}."
        )
    notes = _untimed(query, found.chosen)
    if ungrouped:
        notes.insert(0, f"{ungrouped:,} of {len(found.chosen):,} have no {query.by} on record.")
    amounts = {name: _amount(query, rows, found.span) for name, rows in groups.items()}
    if query.asks == "least" and query.by == "conveyor" and not query.conveyor:
        amounts = dict.fromkeys(history.conveyors, 0.0) | amounts
    ranked = list(amounts)
    if (query.asks, query.by) != ("each", "day"):
        ranked.sort(key=amounts.__getitem__, reverse=query.asks != "least")
    shown = [f"{name} ({_worded(query, amounts[name])})" for name in ranked]
    items = [f"- {group}" for group in shown[:LISTED_GROUPS]] if len(shown) > 1 else []
    about = subject(query, history.catalogue)
    if query.what == "downtime":
        about = f"downtime in {about}"
    if query.asks != "each":
        top = [name for name in ranked if amounts[name] == amounts[ranked[0]]]
        return ToolResult(_extreme(query, top, amounts[top[0]], about), (*items, *notes))
    if len(shown) <= SHOWN_GROUPS:
        return ToolResult(f"By {query.by}, the {about}: {joined(shown)}.", tuple(notes))
    first = joined([*shown[:SHOWN_GROUPS], f"{len(shown) - SHOWN_GROUPS} more"])
    return ToolResult(f"By {query.by}, the {about}: {first}.", (*items, *notes))


def compare(history: History, query: HistoryQuery) -> ToolResult:
    """Compare the query's rows with a count, or with those of another period, conveyor, cause or person."""
    asks_more = query.asks in ("more", "most")
    if query.than.isdecimal() and query.than not in history.conveyors:
        count, bound = len(select(history, query).matching), int(query.than)
        holds = count > bound if asks_more else count < bound
        about = subject(query, history.catalogue, many=count != 1)
        return ToolResult(f"{'Yes' if holds else 'No'}: {count:,} {about}.")
    field = _field_compared(history, query.than)
    sides = [query, checked(history, query.but(**{field: query.than}))]
    amounts, notes = [], []
    for side in sides:
        found = select(history, side)
        amounts.append(_amount(query, found.overlapping if query.what == "downtime" else found.matching, found.span))
        notes += _untimed(query, found.overlapping)
    holds = amounts[0] > amounts[1] if asks_more else amounts[0] < amounts[1]
    if query.asks in ("more", "fewer"):
        lead = "Yes" if holds else "No"
    else:
        if not holds:
            sides.reverse()
            amounts.reverse()
        lead = "Neither" if amounts[0] == amounts[1] else history.catalogue.label(getattr(sides[0], field))
    first, second = (_counted(history, side, amount) for side, amount in zip(sides, amounts, strict=True))
    return ToolResult(f"{capitalised(lead)}: {first}, against {second}.", tuple(notes))


def _field_compared(history: History, than: str) -> str:
    """The filter of a query whose place `than` takes."""
    if than.casefold() in map(str.casefold, history.conveyors):
        return "conveyor"
    if history.catalogue.key_for(than):
        return "cause"
    people = {row.by.casefold() for row in (*history.actions, *history.decisions)}
    return "person" if than.casefold() in people else "period"


def _extreme(query: HistoryQuery, names: Sequence[str], amount: float, about: str) -> str:
    """A sentence on the groups that had the most or the least."""
    extreme = "fewest" if query.asks == "least" and query.what != "downtime" else query.asks
    tie = " each" if len(names) > 1 else ""
    return capitalised(f"{joined(names[:SHOWN_GROUPS])} had the {extreme} {about}: {_worded(query, amount)}{tie}.")


def _untimed(query: HistoryQuery, stops: Sequence[Row]) -> list[str]:
    """A note on the stops with no known end, which must not pass for no downtime."""
    count = sum(stop.seconds is None for stop in stops) if query.what == "downtime" else 0
    if count and count == len(stops):
        raise Unanswerable(f"I cannot tell: the records do not say when {count_of(count, 'stop')} ended.")
    return [f"Not counted: {count_of(count, 'stop')} with no known end."] if count else []


def _amount(query: HistoryQuery, rows: Sequence[Row], span: TimeSpan) -> float:
    return seconds_in(rows, span) if query.what == "downtime" else len(rows)


def _worded(query: HistoryQuery, amount: float) -> str:
    return durations.exact(amount) if query.what == "downtime" else f"{amount:,.0f}"


def _counted(history: History, query: HistoryQuery, amount: float) -> str:
    """An amount with what it is of, such as `3 stops today` or `20 min in stops today`."""
    link = " in " if query.what == "downtime" else " "
    return _worded(query, amount) + link + subject(query, history.catalogue, many=amount != 1)


def _groups_of(history: History, row: Row, by: str) -> list[str]:
    """The names of the groups that a row belongs to. An incident with two causes is in two."""
    if by == "cause":
        return sorted(map(history.catalogue.label, row.causes))
    if by == "part":
        places = [f"the {place} eye" for place in Place if place in row.tags]
        if not places and history.is_a_plant and "eye" in row.tags:
            return [READING.sub("", row.title)]
        return places
    name = {
        "alarm": READING.sub("", row.title),
        "person": row.by,
        "conveyor": row.conveyor or history.name,
        "day": history.calendar.day(row.t),
        "hour": f"the hour from {history.calendar.local(row.t):%H}:00",
    }.get(by)
    return [name] if name else []
