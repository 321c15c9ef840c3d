"""Going from one page to another.

The browser makes the move, as it does for a link. If the server made it, a timed refresh that was already on its way
would still name the old page, and would leave the new one blank.
"""

from secrets import token_hex

import streamlit as st

from pages.runtime.component import mount

HOME = "live"
_WANTED, _SHOWN = "wanted-page", "shown-page"


def go(address: str) -> None:
    """Open the page with this address."""
    lead_to(address)
    st.rerun()


def go_home() -> None:
    go(HOME)


def lead_to(address: str) -> None:
    """Have the browser open the page with this address, once this run has drawn the banner."""
    if address != st.session_state.get(_SHOWN):
        st.session_state[_WANTED] = {"path": "./" if address == HOME else address, "move": token_hex(4)}


def shown() -> str:
    """The address of the page on show."""
    return str(st.session_state.get(_SHOWN, HOME))


def arrive(page: st.Page) -> None:
    """Note which page this run shows. Reaching another page ends any move that was asked for."""
    address = page.url_path or HOME
    if address != st.session_state.get(_SHOWN):
        st.session_state[_SHOWN] = address
        st.session_state[_WANTED] = None


def move_if_asked() -> None:
    if wanted := st.session_state.get(_WANTED):
        mount("move", wanted, key="move")
