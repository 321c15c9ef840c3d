"""Tabs, search boxes, and choices that last from one run to the next."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.runtime import download


def kept(key: str) -> dict[str, Any]:
    """Arguments for a widget that keeps its value while another tab or page is open."""
    return {"key": f"kept-{key}", "persist_state": "session"}


def remember(key: str, value: object) -> Callable[[], None]:
    """Return a button's handler, which keeps `value` in the session's state."""
    return lambda: st.session_state.update({key: value})


def show_tabs(tabs: Mapping[str, Callable[[], None]], key: str) -> None:
    """Show a tab for each title. Only the open one's function is called."""
    for tab, draw in zip(st.tabs(list(tabs), key=key, on_change="rerun"), tabs.values(), strict=True):
        if tab.open:
            with tab:
                draw()


def search_box(row: DeltaGenerator, what: str) -> str:
    label = f"Search {what}"
    return row.text_input(label, type="search", placeholder=label, label_visibility="collapsed", live=True).strip()


def search_and_export(what: str, export: Callable[[str], bytes]) -> str:
    """Show a search box and a CSV button, and return the text searched for. `export(text)` makes the file."""
    row = st.container(horizontal=True, gap="xsmall", wrap=False)
    text = search_box(row, what)
    download(row, "CSV", f"{what}.csv", partial(export, text))
    return text
