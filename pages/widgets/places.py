"""Going from one page to another."""

from collections.abc import Mapping

import streamlit as st

_PAGES = "pages"


def remember(pages: Mapping[str, st.Page]) -> None:
    st.session_state[_PAGES] = pages


def go(name: str) -> None:
    """`name` is that of the page's script."""
    st.switch_page(st.session_state[_PAGES][name])
