"""Going from one page to another."""

from collections.abc import Mapping

import streamlit as st

_WANTED = "wanted-page"


def go(name: str) -> None:
    """By its script's name. A switch from inside a fragment can leave the page half drawn, so the app does it."""
    st.session_state[_WANTED] = name
    st.rerun()


def switch_if_asked(pages: Mapping[str, st.Page]) -> None:
    if name := st.session_state.pop(_WANTED, None):
        st.switch_page(pages[name])
