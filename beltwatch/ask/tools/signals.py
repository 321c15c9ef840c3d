"""Answers about motor current and belt speed."""

from math import inf
from statistics import fmean

from beltwatch.ask.history import History, SignalName
from beltwatch.ask.periods import TimeSpan
from beltwatch.ask.records import ToolResult
from beltwatch.ask.tools.phrasing import SIGNALS, subject
from beltwatch.ask.tools.query import HistoryQuery, Unanswerable, anchor_of, span_for
from beltwatch.ask.words import joined
from beltwatch.reports.wording import capitalised

MOVING_FROM = 0.05  # of the highest reading


def measure(history: History, query: HistoryQuery) -> tuple[ToolResult, TimeSpan]:
    """The answer to a query about a signal, and the time that its readings cover."""
    signal: SignalName = "current" if query.what == "current" else "speed"
    if query.cause and not query.around:
        query = query.but(around="during the last incident")
    span, conveyor = _where_to_look(history, query)
    times, values = history.samples(signal, span, conveyor)
    (name, unit), calendar, about = SIGNALS[signal], history.calendar, subject(query, history.catalogue)
    if not values:
        raise Unanswerable(f"I cannot tell: there are no readings of {about}.")

    def reading(value: float) -> str:
        return f"{value:.2f} {unit}, on {calendar.moment(times[values.index(value)])}"

    peak = max(values)
    moving = [value for value in values if value > MOVING_FROM * peak] or values
    highest = f"the highest {about}{', starts included,' if signal == 'current' else ''} was {reading(peak)}"
    lowest = f"the lowest {about} while moving was {reading(min(moving))}"
    limit, *details = history.limit(signal) or (None,)
    if len(moving) < len(values):
        details.insert(0, f"While moving it averaged {fmean(moving):.2f} {unit}.")
    fact = None
    if query.asks == "any":
        limit = query.below or query.above or limit
        if not limit:
            raise Unanswerable(f"I cannot tell: no limit of {name} is on record. Give one in the question.")
        passed, extreme = (min(moving) < limit, lowest) if query.asks_if_low else (peak > limit, highest)
        headline = f"{'Yes' if passed else 'No'}: {extreme}, against {limit:g} {unit}"
    elif query.asks in ("most", "least"):
        headline = highest if query.asks == "most" else lowest
    elif query.asks == "now":
        headline = f"The last reading of {name} was {values[-1]:.2f} {unit}, on {calendar.moment(times[-1])}"
    else:
        average = (
            f"averaged {fmean(values):.2f} {unit} over {len(values):,} readings from {calendar.moment(times[0])} "
            f"to {calendar.moment(times[-1])}, ranging from {min(values):.2f} to {peak:.2f} {unit}"
        )
        headline = f"{about} {average}"
        if span.to_t > calendar.now_t and not history.is_a_plant:
            fact = f"measured_{signal}", f"{capitalised(name)} {average}."
    result = ToolResult(f"{capitalised(headline)}.", tuple(details), (f"{capitalised(highest)}.",), fact=fact)
    return result, TimeSpan(times[0], times[-1])


def _where_to_look(history: History, query: HistoryQuery) -> tuple[TimeSpan, str]:
    """The time and the conveyor whose readings a query is about."""
    if query.around:
        anchor = anchor_of(history, query)
        spans = {"before": (-inf, anchor.t), "during": (anchor.t, anchor.end_t), "after": (anchor.end_t, inf)}
        return TimeSpan(*spans[query.around.split()[0]]), anchor.conveyor
    if len(history.conveyors) > 1 and not query.conveyor:
        raise Unanswerable(f"I cannot tell until you name a conveyor: {joined(history.conveyors, 'or')}.")
    return span_for(history, query), query.conveyor or next(iter(history.conveyors), "")
