"""Who is looking, and at which line. Pages learn both here and nowhere else."""

from contextlib import suppress
from urllib.parse import quote, unquote

import streamlit as st

from beltwatch.access import MAX_NAME_CHARS, Action, Actor
from beltwatch.errors import BadInput
from beltwatch.live.controls import Control
from beltwatch.live.line import LiveLine
from beltwatch.live.plant import current_plant
from beltwatch.settings import DEFAULT_LINE
from sim.commands import Command

_NAME = "viewer-name"
_NAME_COOKIE = "beltwatch_name"


def actor() -> Actor:
    """Their name is empty until they give one."""
    return Actor(st.session_state.get(_NAME, ""))


def line_name() -> str:
    return DEFAULT_LINE


def line() -> LiveLine:
    return current_plant().line(line_name())


def may(action: Action) -> bool:
    return actor().may(action, line_name())


def submit(command: Command | Control) -> str:
    """Give this viewer's line a command in their name."""
    return line().submit(actor(), command)


def set_name(name: str) -> Actor:
    st.session_state[_NAME] = Actor(name).name
    return actor()


def name_box(key: str) -> str:
    """The viewer's name, asked for here if they have not given it. Pass it to `set_name` along with their action."""
    with st.container():  # holds the place, so that boxes further down keep their text when this one goes
        return actor().name or st.text_input(
            "Your name", key=key, max_chars=MAX_NAME_CHARS, placeholder="It goes in the audit trail"
        )


def remember_name() -> None:
    """Keep the name across a reload, until the browser closes."""
    if _NAME not in st.session_state:
        with suppress(BadInput):
            set_name(unquote(st.context.cookies.get(_NAME_COOKIE, "")))
    cookie = f"{_NAME_COOKIE}={quote(actor().name, safe='')}; path=/; SameSite=Strict"
    with st.container(key="unseen"):
        st.html(f'<script>document.cookie = "{cookie}"</script>', unsafe_allow_javascript=True)
