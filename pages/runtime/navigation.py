"""Going from one page to another.

The browser makes the move, as it does for a link. If the server made it, a timed refresh that was already on its way
would still name the old page, and would leave the new one blank.
"""

from secrets import token_hex

import streamlit as st

from pages.runtime.component import mount

HOME = "live"
_WANTED, _SHOWN = "wanted-page", "shown-page"


def go(name: str) -> None:
    """By its script's name."""
    lead_to(name)
    st.rerun()


def lead_to(name: str) -> None:
    """The move is made once this run has drawn the banner."""
    if name != st.session_state.get(_SHOWN):
        st.session_state[_WANTED] = {"path": "./" if name == HOME else name, "move": token_hex(4)}


def shown() -> str:
    return str(st.session_state.get(_SHOWN, HOME))


def arrive(page: st.Page) -> None:
    if (name := page.url_path or HOME) != st.session_state.get(_SHOWN):
        st.session_state[_SHOWN], st.session_state[_WANTED] = name, None


def move_if_asked() -> None:
    if wanted := st.session_state.get(_WANTED):
        mount("move", wanted, key="move")
