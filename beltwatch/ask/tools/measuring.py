"""Answers about motor current and belt speed."""

from math import inf

import numpy as np

from beltwatch.ask.happenings import HistoryFacts, SignalName, TimeSpan
from beltwatch.ask.records import ToolResult
from beltwatch.ask.tools.phrasing import SIGNALS, subject
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.tools.selection import Unanswerable, anchor_of, span_for
from beltwatch.ask.words import capitalised, joined

MOVING_FROM = 0.05  # of the highest reading


def measure(history: HistoryFacts, query: HistoryQuery) -> tuple[ToolResult, TimeSpan]:
    signal: SignalName = "current" if query.what == "current" else "speed"
    (name, unit), calendar, conveyor = SIGNALS[signal], history.calendar, query.conveyor
    if len(history.conveyors) > 1 and not (conveyor or query.around or query.cause):
        raise Unanswerable(f"I cannot tell until you name a conveyor: {joined(history.conveyors, 'or')}.")
    if query.cause and not query.around:
        query = query.but(around="during the last incident")
    span = span_for(history, query)
    if query.around:
        anchor = anchor_of(history, query)
        spans = {"before": (-inf, anchor.t), "during": (anchor.t, anchor.end_t), "after": (anchor.end_t, inf)}
        span, conveyor = TimeSpan(*spans[query.around.split()[0]]), anchor.conveyor
    found = history.samples(signal, span, conveyor or "".join(history.conveyors[:1]))
    times, values = map(np.asarray, found)
    about = subject(query, history.catalogue)
    if not len(values):
        raise Unanswerable(f"I cannot tell: there are no readings of {about}.")

    def reading(index: int | np.integer) -> str:
        return f"{values[index]:.2f} {unit}, on {calendar.moment(times[index])}"

    limit, *usual = history.limits(signal) or (None,)
    moving = np.flatnonzero(values > MOVING_FROM * values.max()) if values.max() > 0 else np.arange(len(values))
    high, low = values.argmax(), moving[values[moving].argmin()]
    extremes = (
        f"The highest {about}{', starts included,' * (signal == 'current')} was {reading(high)}",
        f"The lowest {about} while moving was {reading(low)}",
    )
    read = f"over {len(values):,} readings from {calendar.moment(times[0])} to {calendar.moment(times[-1])}"
    spread = f"ranging from {values.min():.2f} to {values[high]:.2f} {unit}"
    averaged = f"{capitalised(about)} averaged {values.mean():.2f} {unit} {read}, {spread}."
    headline = {
        "most": f"{extremes[0]}.",
        "least": f"{extremes[1]}.",
        "now": f"The last reading of {name} was {reading(-1)}.",
    }.get(query.asks, averaged)
    if query.asks == "any":
        if not (limit := query.below or query.above or limit):
            raise Unanswerable(f"I cannot tell: no limit of {name} is on record. Give one in the question.")
        passed = values[low] < limit if query.asks_if_low else values[high] > limit
        headline = f"{'Yes' if passed else 'No'}: t{extremes[query.asks_if_low][1:]}, against {limit:g} {unit}."
    stood = [f"While moving it averaged {values[moving].mean():.2f} {unit}."] if len(moving) < len(values) else []
    is_recent = headline == averaged and span.to_t > calendar.now_t and not history.conveyors
    result = ToolResult(
        headline,
        (*stood, *usual),
        (f"{extremes[0]}.",),
        fact=(f"measured_{signal}", averaged.replace(about[1:], name[1:], 1)) if is_recent else None,
    )
    return result, TimeSpan(float(times[0]), float(times[-1]))
