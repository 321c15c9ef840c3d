"""The tool that sums up a shift for the next one."""

from itertools import pairwise
from typing import Annotated

from pydantic import Field

from agent.chat.diagnoses import decision, episode_line, line_status
from agent.chat.line import LineFacts
from agent.chat.readings import alarm_line, commonest, counted
from agent.chat.records import ToolResult
from sim.events import RunState, day_and_clock

SHIFT_HOURS = 8
MAX_LISTED = 10
MOVING = (RunState.STARTING, RunState.RUNNING)
HALTS = (RunState.STOPPED, RunState.TRIPPED, RunState.EMERGENCY_STOP)


def shift_summary(line: LineFacts, hours: Annotated[float, Field(gt=0, le=168)] = SHIFT_HOURS) -> ToolResult:
    """A handover: running time, stops, alarms, incidents and advisories over the last hours of line time."""
    now = line_status(line)
    if line.status() is None:
        return now
    since_t = max(0.0, line.now_t - hours * 3_600)
    alarms = [each for each in line.alarms() if each.t >= since_t]
    episodes = [each for each in line.episodes() if each.end_t >= since_t]
    advisories = [each for each in line.advisories() if each.t >= since_t or each.decided_by is None]
    diagnosis = line.diagnosis()
    incidents = {each.incident for each in episodes}
    if diagnosis and (not diagnosis.over or diagnosis.verdict.t >= since_t):
        incidents.add(diagnosis.verdict.incident)
    counts = [counted(len(alarms), "alarm")]
    if not line.withheld:
        waiting = sum(each.decided_by is None for each in advisories)
        counts += [counted(len(incidents), "incident"), f"{waiting or 'none'} waiting for a reviewer"]
    period = f"{day_and_clock(since_t)} to {day_and_clock(line.now_t)}"
    unacknowledged = sum(each.acknowledged_by is None for each in alarms)
    return ToolResult(
        f"Shift on {line.name}, {period}: {', '.join(counts)}.",
        (
            *_running(line, since_t),
            now.headline,
            *([f"Most frequent alarm: {commonest(alarms)}. Not acknowledged: {unacknowledged}."] if alarms else []),
            *_listed("Closed incidents", [f"- {episode_line(line, each)}" for each in reversed(episodes)]),
            *_listed("Advisories", [f"- {decision(line, each)}" for each in advisories]),
        ),
        _listed("Alarms", [alarm_line(each) for each in alarms]),
    )


def _running(line: LineFacts, since_t: float) -> tuple[str, ...]:
    changes = line.states()
    spans = [
        (state, end_t - max(t, since_t)) for (t, state), (end_t, _) in pairwise(changes) if state and end_t > since_t
    ]
    total_s = sum(seconds for _, seconds in spans)
    if total_s <= 0:
        return ()
    running_s = sum(seconds for state, seconds in spans if state is RunState.RUNNING)
    stops = sum(t >= since_t and now in HALTS and was in MOVING for (_, was), (t, now) in pairwise(changes))
    return (
        f"Running for {running_s / total_s:.0%} of {total_s / 60:.0f} recorded minutes, with {counted(stops, 'stop')}.",
    )


def _listed(heading: str, lines: list[str]) -> tuple[str, ...]:
    rest = [f"- and {len(lines) - MAX_LISTED} earlier"] if len(lines) > MAX_LISTED else []
    return (f"{heading}, newest first:", *lines[:MAX_LISTED], *rest) if lines else ()
