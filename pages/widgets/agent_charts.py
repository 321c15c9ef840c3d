"""History size, tokens and verdicts over line time."""

from collections.abc import Callable, Sequence
from typing import Any

from agent.catalogue import Catalogue
from agent.verdicts import CONFIRMED_AT, UNKNOWN, Stage
from beltwatch.live.snapshot import Point
from pages.widgets.chart import BLUE, GREY, LINE_TIME, VIOLET, Layout, Trace, chart
from pages.widgets.wording import percent

MAX_DRAWN = 80
EMPTY = "No verdicts yet."
UNLIMITED = "unlimited full (estimate)"
STAGE_MARKERS = {
    Stage.NORMAL: {"symbol": "circle-open", "color": GREY, "size": 6},
    Stage.WATCHING: {"symbol": "circle", "color": GREY, "size": 7},
    Stage.EMERGING: {"symbol": "circle", "color": BLUE, "size": 8},
    Stage.CONFIRMED: {"symbol": "hexagon", "color": VIOLET, "size": 10},
}


def history_chart(
    points: Sequence[Point], strategy: str, *, key: str = "history", empty: str = EMPTY, height: int | None = 260
) -> None:
    """The messages that `strategy` holds after each reply, beside an unlimited `full`."""
    held = _series(points, lambda point: point.history_messages, strategy)
    unlimited = _series(points, lambda point: point.unlimited_messages, UNLIMITED)
    chart(
        [unlimited, held] if points else [],
        _layout(points, yaxis={"rangemode": "tozero", "tickformat": ",d", "nticks": 5}),
        key=key,
        title="History size",
        legend=_legend(strategy),
        note=f"{points[-1].history_messages:,} messages held after the last reply" if points else "",
        empty=empty,
        height=height,
    )


def token_chart(
    points: Sequence[Point],
    strategy: str,
    *,
    key: str = "tokens",
    note: str | None = None,
    empty: str = EMPTY,
    height: int | None = 260,
) -> None:
    """Tokens for each call and in total, beside an unlimited `full`. `note` replaces the total under the title."""
    estimated = any(point.estimated for point in points)
    traces = [  # an incident may close with no call made, which is not a call of no tokens
        _series([point for point in points if point.unlimited_tokens], lambda point: point.unlimited_tokens, UNLIMITED),
        _series([point for point in points if point.tokens], lambda point: point.tokens, strategy),
        {**_series(points, lambda point: point.unlimited_total_tokens, UNLIMITED), "yaxis": "y2"},
        {**_series(points, lambda point: point.total_tokens, strategy), "yaxis": "y2"},
    ]
    axis = {"rangemode": "tozero", "tickformat": "~s", "hoverformat": ",d", "nticks": 3}
    layout = _layout(
        points,
        yaxis={**axis, "domain": [0.56, 1], "title": {"text": "per call"}},
        yaxis2={**axis, "domain": [0, 0.44], "title": {"text": "total"}},
    )
    layout["xaxis"]["anchor"] = "y2"
    chart(
        traces if points else [],
        layout,
        key=key,
        title="Tokens, estimated" if estimated else "Tokens",
        legend=_legend(strategy),
        note=(note or f"{points[-1].total_tokens:,} in all") if points else "",
        empty=empty,
        height=height,
    )


def verdict_chart(
    catalogue: Catalogue,
    points: Sequence[Point],
    *,
    key: str = "verdicts",
    empty: str = EMPTY,
    height: int | None = 260,
) -> None:
    """Confidence in the leading cause, marked by stage. A verdict that names no cause sits at zero."""
    drawn = _thinned(points, _confidence)
    path = {
        "x": [round(point.t, 1) for point in drawn],
        "y": [None if point.closes_incident or not point.cause else _confidence(point) for point in drawn],
        "mode": "lines",
        "line": {"color": GREY, "width": 1, "shape": "hv"},
        "hoverinfo": "skip",
    }
    stages = [_stage(catalogue, stage, [point for point in drawn if point.stage == stage]) for stage in Stage]
    threshold = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": CONFIRMED_AT, "y1": CONFIRMED_AT}
    layout = _layout(
        points,
        yaxis={"range": [-0.05, 1.07], "tickformat": ".0%", "tickvals": [0, 0.5, CONFIRMED_AT]},
        shapes=[{**threshold, "layer": "below", "line": {"color": VIOLET, "width": 1, "dash": "dot"}}],
    )
    chart(
        [path, *stages] if points else [],
        layout | {"hovermode": "closest"},
        key=key,
        title="Verdicts",
        legend=[("●", str(STAGE_MARKERS[stage]["color"]), stage) for stage in Stage if stage != Stage.NORMAL],
        note=_verdict_note(points),
        empty=empty,
        height=height,
    )


def _confidence(point: Point) -> float:
    return 0 if point.cause in (None, UNKNOWN) else round(point.confidence, 2)


def _named(catalogue: Catalogue, point: Point) -> str:
    if point.cause == UNKNOWN:
        return "no known fault fits"
    return f"{catalogue.label(point.cause)}, {percent(point.confidence)}" if point.cause else "no fault"


def _verdict_note(points: Sequence[Point]) -> str:
    if any(map(_confidence, points)):
        return "Confidence in the leading cause"
    return "No cause has been named" if points else ""


def _legend(strategy: str) -> list[tuple[str, str, str]]:
    return [("━", BLUE, strategy), ("┅", GREY, UNLIMITED)]


def _stage(catalogue: Catalogue, stage: Stage, points: Sequence[Point]) -> Trace:
    return {
        "name": stage,
        "x": [round(point.t, 1) for point in points],
        "y": [_confidence(point) for point in points],
        "text": [_named(catalogue, point) for point in points],
        "mode": "markers",
        "marker": STAGE_MARKERS[stage],
        "hovertemplate": "%{x}<br>%{text}<extra></extra>",
    }


def _series(points: Sequence[Point], value: Callable[[Point], int], name: str) -> Trace:
    drawn = _thinned(points, value)
    estimate = name == UNLIMITED
    return {
        "name": name,
        "x": [round(point.t, 1) for point in drawn],
        "y": [value(point) for point in drawn],
        "mode": "lines+markers" if len(drawn) < 25 else "lines",
        "marker": {"size": 3 if estimate else 5},
        "line": {"color": GREY, "width": 1.5, "dash": "dot"} if estimate else {"color": BLUE, "width": 2},
    }


def _thinned(points: Sequence[Point], value: Callable[[Point], float]) -> Sequence[Point]:
    """About `MAX_DRAWN` at most: both ends, and the lowest and highest of each stretch, so that no peak is lost."""
    if len(points) <= MAX_DRAWN:
        return points
    values = [value(point) for point in points]
    size = -(-2 * len(points) // MAX_DRAWN)
    stretches = [range(start, min(start + size, len(points))) for start in range(0, len(points), size)]
    peaks = {pick(stretch, key=values.__getitem__) for stretch in stretches for pick in (min, max)}
    return [points[index] for index in sorted(peaks | {0, len(points) - 1})]


def _layout(points: Sequence[Point], **parts: Layout | Sequence[Layout]) -> dict[str, Any]:
    first_t, last_t = (points[0].t, points[-1].t) if points else (0, 0)
    margin_s = max(15, (last_t - first_t) * 0.05)
    return {
        "xaxis": {"type": LINE_TIME, "range": [max(0, first_t - margin_s), last_t + margin_s], "nticks": 4},
        "showlegend": False,
        "hovermode": "x unified",
        **parts,
    }
