"""Which happenings a query is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from beltwatch.ask.happenings import Happening, HistoryFacts, Record, TimeSpan
from beltwatch.ask.periods import PeriodError, span_of
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.words import joined, quoted

RECORDS: dict[str, Record] = {
    "incidents": "incidents",
    "alarms": "alarms",
    "stops": "stops",
    "downtime": "stops",
    "actions": "actions",
    "decisions": "decisions",
}
TIED_S = 60  # an alarm may come a little before the first sign that its incident holds


class Unanswerable(Exception):
    """The message is the whole reply."""


@dataclass(frozen=True, slots=True)
class Selection:
    span: TimeSpan
    matching: Sequence[Happening]  # oldest first
    chosen: Sequence[Happening]  # those picked from them
    overlapping: Sequence[Happening]  # those matching, and any that began earlier and lasted into the span


def checked(history: HistoryFacts, query: HistoryQuery) -> HistoryQuery:
    """With names as the history has them. A name that it lacks must not pass for "none found"."""
    changes = {}
    if given := query.cause:
        changes["cause"] = history.catalogue.key_for(given) or history.catalogue.named_in(given.casefold())
        if changes["cause"] is None:
            raise Unanswerable(f"I cannot answer that: no cause is called {quoted(given)}.")
    changes["except_for"] = history.catalogue.key_for(query.except_for) or query.except_for
    if query.conveyor:
        changes["conveyor"] = next((e for e in history.conveyors if e.casefold() == query.conveyor.casefold()), None)
        if changes["conveyor"] is None and (history.conveyors or query.conveyor != history.name):
            there = joined(history.conveyors or [history.name])
            raise Unanswerable(f"I cannot answer that: these records are of {there}, not {quoted(query.conveyor)}.")
        changes["conveyor"] = changes["conveyor"] or ""
    is_unrecorded = (
        query.what == "decisions"
        or (query.what == "actions" and query.kind != "estop")
        or query.asks == "who"
        or query.person
        or query.by == "person"
        or query.state in ("acknowledged", "unacknowledged")
    )
    if history.conveyors and is_unrecorded:
        raise Unanswerable("I cannot tell: a plant's records do not say what people did, or who did it.")
    if history.conveyors and query.kind.startswith("priority"):
        raise Unanswerable("I cannot tell: a plant's history does not keep the priority of its alarms.")
    return query.but(**changes)


def span_for(history: HistoryFacts, query: HistoryQuery) -> TimeSpan:
    try:
        span = span_of(query.period, history.calendar)
    except PeriodError as error:
        raise Unanswerable(f"I cannot tell {error}.") from None
    if history.conveyors and query.period and not history.recorded_s(span):
        raise Unanswerable(f"I cannot tell: no file that was imported covers {history.calendar.between(span)}.")
    return span


def anchor_of(history: HistoryFacts, query: HistoryQuery) -> Happening:
    """The incident or stop that `around` names."""
    *_, which, noun = query.around.split()
    about = HistoryQuery(cause=query.cause, conveyor=query.conveyor, period=query.period)
    about = about if query.what == "alarms" or query.is_of_a_signal else about.but(part=query.part)
    about = about.but(number=int(noun)) if noun.isdigit() else about.but(what=f"{noun}s", pick=which)
    if not (found := select(history, about).chosen):
        raise Unanswerable(f"I cannot answer that: no such {'incident' if noun.isdigit() else noun} is on record.")
    return found[0]


def select(history: HistoryFacts, query: HistoryQuery) -> Selection:
    span, everything = span_for(history, query), history.happenings(RECORDS[query.what])
    if query.around:
        anchor, relation = anchor_of(history, query), query.around.split()[0]
        query = query.without("cause", *([] if query.what == "alarms" else ["part"]))
        if relation == "during" and anchor.incident is not None:
            everything = [e for e in everything if (e.conveyor, e.incident) == (anchor.conveyor, anchor.incident)]
            span = TimeSpan(min([anchor.t, *(each.t for each in everything)]), inf)
            span = TimeSpan(span.from_t, max([anchor.end_t, *(each.t for each in everything)]) + 1)
        else:
            spans = {"before": (-inf, anchor.t), "after": (anchor.end_t + 1, inf)}
            span = TimeSpan(*spans.get(relation, (anchor.t - TIED_S, anchor.end_t + TIED_S)))
    fitting = [each for each in everything if fits(each, query)]
    matching = [each for each in fitting if span.holds(each.t)]
    overlapping = [each for each in fitting if each.t < span.to_t and each.end_t >= span.from_t]
    return Selection(span, matching, _pick(matching, query), overlapping)


def fits(happening: Happening, query: HistoryQuery) -> bool:
    """By everything but time."""
    tags = {query.part, query.kind, query.state} - {"any", ""}
    tags -= {"eye"} if happening.tags & {"entry", "middle", "exit"} else set()
    minutes = None if happening.seconds is None else happening.seconds / 60
    words = f"{happening.title} {happening.words}".casefold()
    return (
        tags <= happening.tags
        and (not query.cause or query.cause in happening.causes)
        and not (
            query.except_for
            and query.except_for in {happening.by, happening.conveyor, *happening.causes, *happening.tags}
        )
        and query.person.casefold() in ("", happening.by.casefold())
        and query.conveyor in ("", happening.conveyor)
        and query.number in (0, happening.number)
        and all(each in words for each in query.search.casefold().split())
        and (not query.above or (minutes is not None and minutes > query.above))
        and (not query.below or (minutes is not None and minutes < query.below))
        and ("superseded" not in happening.tags or query.state == "superseded" or bool(query.number))
    )


def _pick(matching: Sequence[Happening], query: HistoryQuery) -> Sequence[Happening]:
    if query.pick == "all":
        return matching
    ranked = list(matching if query.pick == "first" else reversed(matching))
    if query.pick in ("longest", "shortest"):
        timed = (each for each in ranked if each.seconds is not None)
        ranked = sorted(timed, key=lambda each: each.seconds or 0, reverse=query.pick == "longest")
    return ranked[query.skip : query.skip + query.limit]
