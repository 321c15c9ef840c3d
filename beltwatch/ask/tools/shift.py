"""The tool that sums up a shift for the next one."""

from collections import Counter
from collections.abc import Sequence
from math import inf
from typing import Annotated

from pydantic import Field

from beltwatch.ask.facts import StoredLine
from beltwatch.ask.periods import PeriodError, TimeSpan, span_of
from beltwatch.ask.records import ToolResult
from beltwatch.ask.tools.query import Short, seconds_in
from beltwatch.ask.tools.status import alarm_line, decision, incident_line, line_status
from beltwatch.ask.words import count_of, quoted
from beltwatch.store.records import AlarmRecord
from sim.events import day_and_clock

SHIFT_HOURS = 8
MAX_LISTED = 10


def shift_summary(
    line: StoredLine, hours: Annotated[float, Field(gt=0, le=168)] = SHIFT_HOURS, period: Short = ""
) -> ToolResult:
    """A handover: running time, stops, alarms, incidents and advisories over the last hours, or over a period."""
    now, past = line_status(line), line.past
    if line.status is None:
        return now
    try:
        span = span_of(period, past.calendar) if period else TimeSpan(line.now_t - hours * 3_600, inf)
    except PeriodError as error:
        return ToolResult(f"I cannot tell {error}.")
    alarms = [alarm for alarm in reversed(past.alarm_records) if span.holds(alarm.t)]
    incidents = [record for record in reversed(past.records) if span.touches(record.start_t, record.end_t)]
    advisories = [advisory for advisory in line.advisories if span.holds(advisory.t) or advisory.decided_by is None]
    counts = [count_of(len(alarms), "alarm")]
    if not line.withheld:
        waiting = sum(advisory.decided_by is None for advisory in advisories)
        counts += [count_of(len(incidents), "incident"), f"{waiting or 'none'} waiting for a reviewer"]
    covered = f"{day_and_clock(max(0.0, span.from_t))} to {day_and_clock(min(line.now_t, span.to_t))}"
    return ToolResult(
        f"{'Summary of' if period else 'Shift on'} {line.name}, {covered}: {', '.join(counts)}.",
        (
            *_running_time(line, span),
            now.headline,
            *_most_frequent(alarms),
            *_listed("Incidents", [f"- {incident_line(line, incident)}" for incident in incidents]),
            *_listed("Advisories", [f"- {decision(line, advisory)}" for advisory in advisories]),
        ),
        tuple(_listed("Alarms", [alarm_line(line, alarm) for alarm in alarms])),
    )


def _running_time(line: StoredLine, span: TimeSpan) -> list[str]:
    total_s, stops = line.past.recorded_s(span), line.past.stops
    if not total_s:
        return []
    running = max(0.0, 1 - seconds_in(stops, span) / total_s)
    begun = count_of(sum(span.holds(stop.t) for stop in stops), "stop")
    return [f"Running for {running:.0%} of {total_s / 60:.0f} recorded minutes, with {begun}."]


def _most_frequent(alarms: Sequence[AlarmRecord]) -> list[str]:
    if not alarms:
        return []
    [(key, count)] = Counter((alarm.code, alarm.source) for alarm in alarms).most_common(1)
    text = next(alarm.text for alarm in alarms if (alarm.code, alarm.source) == key)
    unacknowledged = sum(alarm.acknowledged_by is None for alarm in alarms)
    return [f"Most frequent alarm: {quoted(text)}, {count_of(count, 'time')}. Not acknowledged: {unacknowledged}."]


def _listed(heading: str, items: list[str]) -> list[str]:
    if not items:
        return []
    rest = [f"- and {len(items) - MAX_LISTED} earlier"] if len(items) > MAX_LISTED else []
    return [f"{heading}, newest first:", *items[:MAX_LISTED], *rest]
