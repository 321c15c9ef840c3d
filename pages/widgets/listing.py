"""Downloads, the search box above a list of records, and inputs that keep their values."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

MEDIA_TYPES = {
    ".csv": "text/csv",
    ".html": "text/html",
    ".json": "application/json",
    ".toml": "application/toml",
    ".txt": "text/plain",
}


def download(row: DeltaGenerator, caption: str, name: str, content: Callable[[], str | bytes]) -> None:
    """`content` runs only on a click. The file's `name` tells one button on a page from another."""
    row.download_button(
        caption,
        content,
        f"beltwatch-{name}",
        MEDIA_TYPES[PurePath(name).suffix],
        key=f"download-{name}",
        icon=":material/download:",
        on_click="ignore",
    )


def kept(key: str) -> dict[str, Any]:
    """Arguments for a widget that keeps its value while another tab or page is open."""
    return {"key": f"kept-{key}", "persist_state": "session"}


def search_and_export(what: str, export: Callable[[str], bytes]) -> str:
    """The text searched for. `export(text)` runs only on a click, and gives every row that matches.

    Draw it outside any timed fragment, whose next refresh would drop a download that is on its way.
    """
    row = st.container(horizontal=True, gap="xsmall", wrap=False)
    label = f"Search {what}"
    text = row.text_input(label, type="search", placeholder=label, label_visibility="collapsed", live=True).strip()
    download(row, "CSV", f"{what}.csv", partial(export, text))
    return text
