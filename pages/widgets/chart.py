"""Plotly charts from plain data. They follow the theme, never flicker, and keep their zoom as the data changes."""

from collections.abc import Mapping, Sequence
from typing import Any

from pages.runtime import Actions, mount
from pages.runtime.component import PLOTLY_JS

Trace = Mapping[str, Any]
Layout = Mapping[str, Any]

# The theme's colours, for use anywhere in a trace or layout. Traces that name none take the theme's series in turn.
INK = "var(--st-text-color)"
GREY = "var(--st-gray-color)"
RULE = "var(--st-border-color)"
BLUE = "var(--st-blue-color)"
VIOLET = "var(--st-violet-color)"
RED = "var(--st-red-color)"
ORANGE = "var(--st-orange-color)"
YELLOW = "var(--st-yellow-color)"

LINE_TIME = "line time"  # a `type` for the x axis: its values are seconds, shown as the line's clock


def chart(
    traces: Sequence[Trace],
    layout: Layout | None = None,
    *,
    key: str,
    title: str,
    note: str = "",
    empty: str = "Nothing to show yet.",
    height: int | None = None,
    legend: Sequence[tuple[str, str, str]] = (),
    actions: Actions | None = None,
) -> None:
    """Draw plotly.js traces in a titled card, or `empty` where there are none.

    Every string is shown as text, with `\\n` for a new line, except a `hovertemplate` or `texttemplate`: never build
    those from outside text. With no `height` it fills the space given. A new `layout["uirevision"]` resets the zoom.
    A `legend` of (symbol, colour, name) stands beside the title, for a chart too small for Plotly's own.
    A click on a point calls the action that its `customdata` names. Charts with one `layout["meta"]` zoom together.
    """
    card = {"title": title, "note": note, "empty": empty, "height": height, "legend": legend}
    mount("chart", {"library": PLOTLY_JS, "traces": traces, "layout": layout or {}, **card}, key=key, actions=actions)
