"""The search box and export button above a list of records."""

from collections.abc import Callable
from functools import partial

import streamlit as st


def search_and_export(what: str, export: Callable[[str], bytes]) -> str:
    """The text searched for. `export(text)` runs only on a click, and gives every row that matches.

    Draw it outside any timed fragment, whose next refresh would drop a download that is on its way.
    """
    row = st.container(horizontal=True, gap="xsmall", wrap=False)
    label = f"Search {what}"
    text = row.text_input(label, type="search", placeholder=label, label_visibility="collapsed", live=True).strip()
    row.download_button(
        "CSV",
        partial(export, text),
        f"beltwatch-{what}.csv",
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
    )
    return text
