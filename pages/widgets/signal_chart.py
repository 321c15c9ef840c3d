"""Motor current, belt speed, the three eyes and the alarms, on one time axis."""

from collections.abc import Sequence
from itertools import pairwise

from beltwatch.store.signals import Marker, Sample, Signals, Span
from pages.widgets.agent_charts import Y_AXIS, with_times
from pages.widgets.chart import GREY, INK, LINE_TIME, ORANGE, RED, YELLOW, Layout, Trace, chart
from sim.events import Place

PRIORITY_MARKS = {1: ("square", RED, "#fff"), 2: ("triangle-up", ORANGE, "#111"), 3: ("diamond", YELLOW, "#111")}
LANES = {Place.ENTRY: 3, Place.MIDDLE: 2, Place.EXIT: 1}
MIN_WIDTH_S = 60
# Along the top of the current.
ALARM_LANE = {"overlaying": "y", "range": [-1, 0.2], "visible": False, "fixedrange": True}
EYE_LANES = {"tickvals": list(LANES.values()), "ticktext": list(LANES), "showgrid": False, "fixedrange": True}


def signal_chart(
    signals: Signals,
    *,
    key: str = "signals",
    height: int | None = 340,
    revision: object = 0,
    note: str = "Drag to zoom, double-click to go back",
) -> None:
    """A new `revision` resets the zoom."""
    has_any = signals.amps or signals.speed_mps or any(signals.blocked.values())
    traces = [
        _samples(signals.amps, "Motor current", "A", "y"),
        _samples(signals.speed_mps, "Belt speed", "m/s", "y2"),
        *(_lane(place, spans) for place, spans in signals.blocked.items()),
        *(_alarms(priority, signals.alarms) for priority in PRIORITY_MARKS),
    ]
    chart(
        traces if has_any else [],
        _layout(signals, revision) if has_any else {},
        key=key,
        title="Signals",
        note=note,
        empty="No signals have been recorded.",
        height=height,
    )


def trend_chart(trend: Signals, high_amps: float, axis: Layout, *, is_last: bool) -> None:
    """The motor current and the alarms, above the agent's charts."""
    yaxis = {**Y_AXIS, **_scale(trend.amps, high_amps, "A"), "nticks": 3}
    layout = {"hovermode": "closest", "yaxis": yaxis, "yaxis4": ALARM_LANE, "shapes": [_limit_line("y", high_amps)]}
    chart(
        [_samples(trend.amps, "Motor current", "A", "y"), *(_alarms(each, trend.alarms) for each in PRIORITY_MARKS)],
        {**(with_times(axis) if is_last else axis), **layout},
        key="signals",
        title="Motor current and alarms",
        note=trend.alarms[-1].text if trend.alarms else "",
        legend=[("┅", GREY, f"limit, {high_amps:.3g} A")],
        height=None,
    )


def _layout(signals: Signals, revision: object) -> Layout:
    start_t = max(signals.start_t, signals.amps[0][0] if signals.amps else 0)
    end_t = max(signals.end_t, start_t + MIN_WIDTH_S)
    known = [("y", signals.high_amps, "A"), ("y2", signals.underspeed_mps, "m/s")]
    limits = [(axis, value, unit) for axis, value, unit in known if value is not None]
    return {
        "uirevision": str(revision),
        "showlegend": False,
        "hovermode": "closest",
        "margin": {"l": 52, "r": 72},
        "xaxis": {"type": LINE_TIME, "range": [start_t, end_t + (end_t - start_t) * 0.02], "anchor": "y3"},
        "yaxis4": ALARM_LANE,
        "yaxis": {"domain": [0.52, 1], **_scale(signals.amps, signals.high_amps, "A"), "nticks": 4},
        "yaxis2": {"domain": [0.28, 0.45], **_scale(signals.speed_mps, signals.underspeed_mps, "m/s"), "nticks": 2},
        "yaxis3": {"domain": [0, 0.23], "range": [0.4, 3.6], **EYE_LANES},
        "shapes": [_limit_line(axis, value) for axis, value, _ in limits],
        "annotations": [_limit_label(*limit) for limit in limits],
    }


def _scale(samples: Sequence[Sample], limit: float | None, unit: str) -> Layout:
    """A steady scale. The inrush of a start would flatten all else, so it may run off the top."""
    highest = max((value for _, value in samples), default=0)
    top = min(max(highest * 1.08, limit * 1.5), limit * 2.5) if limit else highest * 1.1 or 1
    return {"range": [-0.04 * top, top], "ticksuffix": f" {unit}"}


def _limit_line(axis: str, value: float) -> Layout:
    line = {"color": GREY, "width": 1, "dash": "dash"}
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "yref": axis, "y0": value, "y1": value, "line": line}


def _limit_label(axis: str, value: float, unit: str) -> Layout:
    place = {"xref": "paper", "x": 1, "xanchor": "left", "yref": axis, "y": value}
    return {**place, "text": f"limit {value:.3g} {unit}", "align": "left", "showarrow": False}


def _samples(samples: Sequence[Sample], name: str, unit: str, axis: str) -> Trace:
    return {
        "name": name,
        "x": [t for t, _ in samples],
        "y": [value for _, value in samples],
        "yaxis": axis,
        "mode": "lines",
        "line": {"color": INK, "width": 1.4},
        "hovertemplate": f"%{{x}}<br>{name} %{{y}} {unit}<extra></extra>",
    }


def _lane(place: Place, spans: Sequence[Span]) -> Trace:
    edges = [0, *(round(t * 10) for span in spans for t in span)]
    return {
        "name": place,
        "spans": {"y": LANES[place], "tenths": [after - before for before, after in pairwise(edges)]},
        "yaxis": "y3",
        "mode": "lines",
        "line": {"color": GREY, "width": 9, "simplify": False},  # or Plotly drops each bar that is under a pixel
        "hovertemplate": f"%{{x}}<br>{place} eye blocked<extra></extra>",
    }


def _alarms(priority: int, markers: Sequence[Marker]) -> Trace:
    symbol, colour, ink = PRIORITY_MARKS[priority]
    alarms = [marker for marker in markers if marker.priority == priority]
    return {
        "name": f"priority {priority}",
        "x": [round(alarm.t, 1) for alarm in alarms] or [None],
        "y": [0] * len(alarms) or [None],
        "yaxis": "y4",
        "mode": "markers+text",
        "cliponaxis": False,
        "marker": {"symbol": symbol, "color": colour, "size": 17 if priority == 2 else 14, "line": {"width": 0}},
        "text": str(priority),
        "textfont": {"color": ink, "size": 10, "weight": 700},
        "hovertext": [alarm.text for alarm in alarms],
        "hovertemplate": "%{x}<br>%{hovertext}<extra></extra>",
    }
