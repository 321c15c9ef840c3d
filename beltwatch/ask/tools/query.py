"""A query about history, as the built-in answerer or a model puts it, and the rows that it selects."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from beltwatch.ask.history import PLACES, History, Row
from beltwatch.ask.periods import PeriodError, TimeSpan, span_of
from beltwatch.ask.words import joined, quoted

Short = Annotated[str, Field(max_length=80)]
Filter = Literal["cause", "part", "kind", "state", "person", "conveyor", "search", "period"]

# How each is said: of an alarm, and of something that a person did.
ALARM_KINDS = {
    "current": "motor current",
    "current_high": "high current",
    "current_low": "low current",
    "underspeed": "low speed",
    "eye_blocked": "blocked eye",
    "parcel_overdue": "overdue parcel",
    "eye_timeout": "timeout",
    "eye_chatter": "chatter",
    "no_infeed": "no infeed",
    "trip": "trip",
    "thermal_trip": "thermal trip",
    "overcurrent_trip": "overcurrent trip",
    "drive_fault": "drive fault",
    "start_failed": "failed start",
    "estop": "E-stop",
    "estop_mismatch": "channel mismatch",
    **{f"priority_{number}": f"priority {number}" for number in (1, 2, 3, 4)},
}
ACTION_KINDS = {
    "estop": "E-stop",
    "start": "restart",
    "reset": "reset",
    "lock_out": "lock-out",
    "unlock": "unlock",
    "repair": "repair",
    "check": "field check",
    "acknowledge": "acknowledgement",
}
KINDS = ["", *ALARM_KINDS | ACTION_KINDS]
NEAR_S = 60  # what comes so near a stop with no incident is "during" it


class HistoryQuery(BaseModel):
    """Count, time, rank or list what has happened. Every filter that is given must hold."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    what: Literal["incidents", "alarms", "stops", "downtime", "actions", "decisions", "current", "speed"] = "incidents"
    asks: Literal[
        "list", "count", "any", "when", "who", "how_long", "average", "ago", "until", "how_often", "share",
        "most", "least", "each", "more", "fewer", "now",
    ] = "list"  # fmt: skip
    pick: Literal["all", "last", "first", "longest", "shortest"] = "all"
    skip: Annotated[int, Field(ge=0, le=100_000)] = 0
    limit: Annotated[int, Field(ge=1, le=50, description="How many to pick")] = 1
    by: Literal["cause", "part", "alarm", "person", "conveyor", "day", "hour", "none"] = "none"
    period: Annotated[Short, Field(description='Such as "today", "the last 2 hours" or "day 2"')] = ""
    cause: Short = ""
    except_for: Annotated[Short, Field(description="A cause, kind, person or conveyor to leave out")] = ""
    part: Literal["entry", "middle", "exit", "eye", "motor", "any"] = "any"
    kind: Annotated[str, Field(pattern=f"^({'|'.join(KINDS)})$", json_schema_extra={"enum": [*KINDS[1:]]})] = ""
    state: Literal[
        "active", "cleared", "acknowledged", "unacknowledged", "verified", "unverified",
        "waiting", "decided", "approved", "rejected", "superseded", "any",
    ] = "any"  # fmt: skip
    person: Short = ""
    conveyor: Short = ""
    search: Annotated[Short, Field(description="Words in an alarm")] = ""
    number: Annotated[int, Field(ge=0, le=10**9, description="Of one incident or advisory")] = 0
    around: Annotated[
        str,
        Field(
            pattern=r"^((during|before|after) (the (last|first|longest|shortest) (incident|stop)|incident \d{1,9}))?$",
            description='Such as "during the last incident" or "after incident 3"; the cause then describes that',
        ),
    ] = ""
    above: Annotated[float, Field(ge=0, description="Minutes, or a signal's value")] = 0
    below: Annotated[float, Field(ge=0)] = 0
    than: Annotated[Short, Field(description="The other period, cause, person or conveyor")] = ""
    tested: Annotated[tuple[Filter, ...], Field(description="Filters to test on the picked one")] = ()

    def but(self, **changes: Any) -> "HistoryQuery":
        """A copy with these fields changed."""
        return HistoryQuery(**self.arguments | changes)

    def without(self, *names: str) -> "HistoryQuery":
        """A copy with these fields back at their defaults."""
        return HistoryQuery(**{name: value for name, value in self.arguments.items() if name not in names})

    @property
    def arguments(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def is_of_a_signal(self) -> bool:
        return self.what in ("current", "speed")

    @property
    def is_of_stops(self) -> bool:
        return self.what in ("stops", "downtime")

    @property
    def asks_if_low(self) -> bool:
        """Whether it asks if a signal was too low. With no figure, that is asked of a speed and not of a current."""
        return bool(self.below) or (not self.above and self.what == "speed")


class Unanswerable(Exception):
    """The records cannot answer a query. The message is the whole reply."""


@dataclass(frozen=True, slots=True)
class Selection:
    """The rows that a query is about."""

    span: TimeSpan
    matching: Sequence[Row]  # oldest first
    chosen: Sequence[Row]  # those picked from them
    overlapping: Sequence[Row]  # those matching, and any that began earlier and lasted into the span


def checked(history: History, query: HistoryQuery) -> HistoryQuery:
    """The query with causes and conveyors as the history names them.

    Raises `Unanswerable` for what the history lacks, which must not pass for "none found".
    """
    catalogue = history.catalogue
    cause = query.cause and (catalogue.key_for(query.cause) or catalogue.named_in(query.cause.casefold()))
    if cause is None:
        raise Unanswerable(f"I cannot answer that: no cause is called {quoted(query.cause)}.")
    conveyor = next((name for name in history.conveyors if name.casefold() == query.conveyor.casefold()), "")
    if query.conveyor and not conveyor and (history.is_a_plant or query.conveyor != history.name):
        known = joined(history.conveyors or [history.name])
        raise Unanswerable(f"I cannot answer that: these records are of {known}, not {quoted(query.conveyor)}.")
    if history.is_a_plant and _is_of_people(query):
        raise Unanswerable("I cannot tell: a plant's records do not say what people did, or who did it.")
    if history.is_a_plant and query.kind.startswith("priority"):
        raise Unanswerable("I cannot tell: a plant's history does not keep the priority of its alarms.")
    return query.but(cause=cause, conveyor=conveyor, except_for=catalogue.key_for(query.except_for) or query.except_for)


def span_for(history: History, query: HistoryQuery) -> TimeSpan:
    """The time that the query's period stands for."""
    try:
        span = span_of(query.period, history.calendar)
    except PeriodError as error:
        raise Unanswerable(f"I cannot tell {error}.") from None
    if history.is_a_plant and query.period and not history.recorded_s(span):
        raise Unanswerable(f"I cannot tell: no file that was imported covers {history.calendar.between(span)}.")
    return span


def anchor_of(history: History, query: HistoryQuery) -> Row:
    """The incident or stop that `query.around` names."""
    *_, pick, noun = query.around.split()
    about = HistoryQuery(cause=query.cause, conveyor=query.conveyor, period=query.period)
    if query.what != "alarms" and not query.is_of_a_signal:
        about = about.but(part=query.part)
    about = about.but(number=int(noun)) if noun.isdigit() else about.but(what=f"{noun}s", pick=pick)
    found = select(history, about).chosen
    if not found:
        raise Unanswerable(f"I cannot answer that: no such {'incident' if noun.isdigit() else noun} is on record.")
    return found[0]


def select(history: History, query: HistoryQuery) -> Selection:
    span = span_for(history, query)
    rows: Sequence[Row] = history.stops if query.is_of_stops else getattr(history, query.what)
    if query.around:
        rows, span = _around(anchor_of(history, query), query.around.split()[0], rows)
        query = query.without("cause") if query.what == "alarms" else query.without("cause", "part")
    fitting = [row for row in rows if _fits(row, query)]
    matching = [row for row in fitting if span.holds(row.t)]
    overlapping = [row for row in fitting if span.touches(row.t, row.end_t)]
    return Selection(span, matching, _pick(matching, query), overlapping)


def seconds_in(rows: Sequence[Row], span: TimeSpan) -> float:
    """How long the rows lasted within a span."""
    return sum(span.overlap_s(row.t, row.end_t) for row in rows)


def _is_of_people(query: HistoryQuery) -> bool:
    if query.what == "decisions" or (query.what == "actions" and query.kind != "estop"):
        return True
    asks_who = query.asks == "who" or query.by == "person" or bool(query.person)
    return asks_who or query.state in ("acknowledged", "unacknowledged")


def _around(anchor: Row, relation: str, rows: Sequence[Row]) -> tuple[Sequence[Row], TimeSpan]:
    """The rows and the time that lie before, during or after an incident or a stop."""
    if relation == "before":
        return rows, TimeSpan(-inf, anchor.t)
    if relation == "after":
        return rows, TimeSpan(anchor.end_t + 1, inf)
    if anchor.incident is None:
        return rows, TimeSpan(anchor.t - NEAR_S, anchor.end_t + NEAR_S)
    own = [row for row in rows if row.incident is anchor.incident]
    times = [anchor.t, anchor.end_t, *(row.t for row in own)]
    return own, TimeSpan(min(times), max(times) + 1)


def _fits(row: Row, query: HistoryQuery) -> bool:
    """Whether a row passes every filter but the period."""
    tags = {query.part, query.kind, query.state} - {"any", ""}
    if row.tags & PLACES:
        tags.discard("eye")
    return (
        tags <= row.tags
        and (not query.cause or query.cause in row.causes)
        and (not query.except_for or query.except_for not in {row.by, row.conveyor, *row.causes, *row.tags})
        and query.person.casefold() in ("", row.by.casefold())
        and query.conveyor in ("", row.conveyor)
        and query.number in (0, row.number)
        and all(word in f"{row.title} {row.words}".casefold() for word in query.search.casefold().split())
        and (not query.above or (row.seconds is not None and row.seconds > 60 * query.above))
        and (not query.below or (row.seconds is not None and row.seconds < 60 * query.below))
        and ("superseded" not in row.tags or query.state == "superseded" or bool(query.number))
    )


def _pick(matching: Sequence[Row], query: HistoryQuery) -> Sequence[Row]:
    if query.pick == "all":
        return matching
    ranked = list(matching if query.pick == "first" else reversed(matching))
    if query.pick in ("longest", "shortest"):
        timed = (row for row in ranked if row.seconds is not None)
        ranked = sorted(timed, key=lambda row: row.seconds or 0, reverse=query.pick == "longest")
    return ranked[query.skip : query.skip + query.limit]
