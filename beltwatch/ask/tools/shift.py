"""The tool that sums up a shift for the next one."""

from collections import Counter
from math import inf
from typing import Annotated

from pydantic import Field

from beltwatch.ask.happenings import TimeSpan
from beltwatch.ask.line import LineFacts
from beltwatch.ask.periods import PeriodError, span_of
from beltwatch.ask.records import ToolResult
from beltwatch.ask.tools.diagnoses import alarm_line, decision, episode_line, line_status
from beltwatch.ask.tools.query import Short
from beltwatch.ask.tools.ranking import seconds_in
from beltwatch.ask.words import counted, quoted
from sim.events import day_and_clock

SHIFT_HOURS = 8
MAX_LISTED = 10


def shift_summary(
    line: LineFacts, hours: Annotated[float, Field(gt=0, le=168)] = SHIFT_HOURS, period: Short = ""
) -> ToolResult:
    """A handover: running time, stops, alarms, incidents and advisories over the last hours, or over a period."""
    now, history = line_status(line), line.history
    if line.status() is None:
        return now
    try:
        span = span_of(period, history.calendar) if period else TimeSpan(line.now_t - hours * 3_600, inf)
    except PeriodError as error:
        return ToolResult(f"I cannot tell {error}.")
    alarms = [each for each in line.alarms if span.holds(each.t)]
    incidents = {e.incident for e in history.happenings("incidents") if e.t < span.to_t and e.end_t >= span.from_t}
    episodes = [each for each in line.episodes if each.incident in incidents]
    advisories = [each for each in line.advisories() if span.holds(each.t) or each.decided_by is None]
    counts = [counted(len(alarms), "alarm")]
    if not line.withheld:
        waiting = sum(each.decided_by is None for each in advisories)
        counts += [counted(len(incidents), "incident"), f"{waiting or 'none'} waiting for a reviewer"]
    covered = f"{day_and_clock(max(0.0, span.from_t))} to {day_and_clock(min(line.now_t, span.to_t))}"
    frequent = []
    for key, count in Counter((each.code, each.source) for each in alarms).most_common(1):
        text = next(each.text for each in alarms if (each.code, each.source) == key)
        unacknowledged = sum(each.acknowledged_by is None for each in alarms)
        frequent.append(
            f"Most frequent alarm: {quoted(text)}, {counted(count, 'time')}. Not acknowledged: {unacknowledged}."
        )
    return ToolResult(
        f"{'Summary of' if period else 'Shift on'} {line.name}, {covered}: {', '.join(counts)}.",
        (
            *_running(line, span),
            now.headline,
            *frequent,
            *_listed("Closed incidents", [f"- {episode_line(line, each)}" for each in reversed(episodes)]),
            *_listed("Advisories", [f"- {decision(line, each)}" for each in advisories]),
        ),
        _listed("Alarms", [alarm_line(each) for each in alarms]),
    )


def _running(line: LineFacts, span: TimeSpan) -> tuple[str, ...]:
    if not (total_s := line.history.recorded_s(span)):
        return ()
    stops = line.history.happenings("stops")
    running, begun = 1 - seconds_in(stops, span) / total_s, sum(span.holds(each.t) for each in stops)
    return (
        f"Running for {max(0.0, running):.0%} of {total_s / 60:.0f} recorded minutes, with {counted(begun, 'stop')}.",
    )


def _listed(heading: str, lines: list[str]) -> tuple[str, ...]:
    rest = [f"- and {len(lines) - MAX_LISTED} earlier"] if len(lines) > MAX_LISTED else []
    return (f"{heading}, newest first:", *lines[:MAX_LISTED], *rest) if lines else ()
