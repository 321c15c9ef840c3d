"""Panels: a template from `templates/`, patched into the page as one element.

A list of alarms with two buttons a row would cost dozens of Streamlit elements every second. As a panel it costs one,
and keeps its focus and scroll position. Templates escape all text.
"""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import streamlit as st
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from agent.advisories import label, title
from pages.widgets import wording
from pages.widgets.feedback import attempt
from pages.widgets.frontend import mount
from sim.events import FIELD_CHECKS, clock, day_and_clock

Actions = Mapping[str, Callable[[], str | None]]

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(diagnosis=title, FIELD_CHECKS=FIELD_CHECKS)
_TEMPLATES.filters.update(
    clock=clock,
    day_and_clock=day_and_clock,
    label=label,
    check_needs=wording.check_needs,
    duration=wording.duration,
    percent=wording.percent,
    sentence=wording.sentence,
    wall_time=wording.wall_time,
)


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


def panel(template: str, actions: Actions | None = None, *, key: str | None = None, **values: object) -> None:
    """Show a template. A click on `<button data-action="name">` calls `actions[name]` once, and shows what it says.

    The browser can call nothing but the actions last offered, so name each after the thing that it acts on.
    """
    key = key or template
    html = render(template, actions=actions or {}, **values)
    mount("panel", {"html": html}, key=key, on_clicks=partial(_carry_out, key, actions or {}))


def _carry_out(key: str, actions: Actions) -> None:
    """Streamlit may merge two messages or deliver one twice, so each holds all the recent clicks, numbered."""
    done = f"{key}-last-click"
    for number, name in st.session_state[key].get("clicks") or ():
        if number > st.session_state.get(done, 0):
            st.session_state[done] = number
            if name in actions:
                attempt(actions[name])
