"""Tools that report what the instruments recorded."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Annotated

from pydantic import Field

from agent.chat.line import AlarmEntry, LineFacts, SignalName
from agent.chat.records import Lookup, ToolResult
from agent.tokens import one_line
from sim.events import day_and_clock

PAGE = 5
MAX_TEXT_BYTES = 160
UNITS = {"current": ("Motor current", "A"), "speed": ("Belt speed", "m/s")}

Skip = Annotated[int, Field(ge=0, le=100_000, description="How many of the newest to pass over")]


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """Words from a file or a person, marked off from our own."""
    return '"' + one_line(text, MAX_TEXT_BYTES).replace('"', "'") + '"'


def alarm_line(alarm: AlarmEntry) -> str:
    state = "active" if alarm.active else "cleared"
    by = f"acknowledged by {one_line(alarm.acknowledged_by, 60)}" if alarm.acknowledged_by else "not acknowledged"
    note = f"; note: {quoted(alarm.notes[-1])}" if alarm.notes else ""
    return f"- {day_and_clock(alarm.t)} {quoted(alarm.text)} (priority {alarm.priority}, {state}, {by}{note})"


def commonest(alarms: Sequence[AlarmEntry]) -> str:
    key, count = Counter((alarm.code, alarm.source) for alarm in alarms).most_common(1)[0]
    latest = next(alarm for alarm in alarms if (alarm.code, alarm.source) == key)
    return f"{quoted(latest.text)}, {counted(count, 'time')}"


def alarm_history(line: LineFacts, search: Annotated[str, Field(max_length=80)] = "", skip: Skip = 0) -> ToolResult:
    """Alarms, newest first, with who acknowledged them. `search` keeps those that hold all its words."""
    alarms = line.alarms(search)
    page = alarms[skip : skip + PAGE]
    matching = f" matching {quoted(search)}" if search else ""
    earlier = Lookup("alarm_history", {"search": search, "skip": skip + len(page)})
    if not page:
        return ToolResult(f"There is no {'earlier ' if skip else ''}alarm{matching} on record.", earlier=earlier)
    latest = f"{quoted(page[0].text)} at {day_and_clock(page[0].t)}"
    headline = f"On record{matching}: {counted(len(alarms), 'alarm')}. The latest was {latest}."
    frequent = f"The most frequent of {len(alarms)} alarms up to {day_and_clock(line.now_t)} was {commonest(alarms)}."
    return ToolResult(
        f"Before that: {latest}." if skip else headline,
        tuple(map(alarm_line, page)),
        (frequent,),
        earlier,
        fact=("frequent_alarm", frequent) if len(alarms) > PAGE and not (search or skip) else None,
    )


def signal_statistics(
    line: LineFacts,
    signal: SignalName = "current",
    minutes: Annotated[float, Field(gt=0, le=1_440)] = 10,
    minutes_ago: Annotated[float, Field(ge=0, le=1_440)] = 0,
) -> ToolResult:
    """Mean, range and last value of motor current or belt speed, over minutes of line time."""
    (name, unit), end_t = UNITS[signal], line.now_t - minutes_ago * 60
    samples = [(t, value) for t, value in line.samples(signal, end_t - minutes * 60) if t <= end_t]
    if not samples:
        return ToolResult(f"There are no readings of {name.lower()} for that time.")
    values = [value for _, value in samples]
    period = f"over {len(values):,} readings from {day_and_clock(samples[0][0])} to {day_and_clock(samples[-1][0])}"
    spread = f"{min(values):.2f} to {max(values):.2f} {unit}"
    measured = f"{name} averaged {fmean(values):.2f} {unit} {period}, ranging from {spread}."
    peak_t = max(samples, key=lambda sample: sample[1])[0]
    return ToolResult(
        f"{measured} The last reading was {values[-1]:.2f} {unit}.",
        _limits(line, signal),
        (f"The peak came at {day_and_clock(peak_t)}. The readings include any starts and stops.",),
        Lookup("signal_statistics", {"signal": signal, "minutes": minutes, "minutes_ago": minutes_ago + minutes}),
        fact=None if minutes_ago else (f"measured_{signal}", measured),
    )


def _limits(line: LineFacts, signal: SignalName) -> tuple[str, ...]:
    plate = line.nameplate()
    if plate is None:
        return ()
    if signal == "speed":
        return (f"The set speed is {plate.speed_mps:.2f} m/s, and underspeed is below {plate.underspeed_mps:.2f}.",)
    return (
        f"Usual is {plate.usual_amps:.1f} A, rated {plate.rated_amps:.1f} A, and the limit {plate.high_amps:.1f} A.",
    )
