"""Downloads, the search box above a list of records, and inputs that keep their values."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import PurePath
from threading import Timer
from typing import Any

import streamlit as st
from streamlit import runtime
from streamlit.delta_generator import DeltaGenerator

from beltwatch.server.viewed_line import Reach
from pages.widgets import viewer

HELD_S = 60
_PLACES = cycle(range(1_000))
MEDIA_TYPES = {
    ".csv": "text/csv",
    ".html": "text/html",
    ".json": "application/json",
    ".toml": "application/toml",
    ".txt": "text/plain",
}


def download(row: DeltaGenerator, caption: str, name: str, content: Callable[[], str | bytes]) -> None:
    """`content` runs only on a click. The file's `name` tells one button on a page from another."""
    if viewer.reach() is Reach.EXAM:  # the server would refuse the file
        return
    file_name, media_type = f"beltwatch-{name}", MEDIA_TYPES[PurePath(name).suffix]
    row.download_button(
        caption,
        partial(_held, content, media_type, file_name),
        file_name,
        media_type,
        key=f"download-{name}",
        icon=":material/download:",
        on_click="ignore",
    )


def _held(content: Callable[[], str | bytes], media_type: str, file_name: str) -> bytes:
    """Streamlit drops a file that no page refers to after any two refreshes, often before the browser has fetched it.

    It names files by their contents, so adding the same one under a place of our own holds it for a while.
    """
    made, files, place = content(), runtime.get_instance().media_file_mgr, f"download-{next(_PLACES)}"
    data = made.encode() if isinstance(made, str) else made
    files.add(data, media_type, place, file_name, is_for_static_download=True)
    release = Timer(HELD_S, files.add, (b"", "text/plain", place))
    release.daemon = True
    release.start()
    return data


def kept(key: str) -> dict[str, Any]:
    """Arguments for a widget that keeps its value while another tab or page is open."""
    return {"key": f"kept-{key}", "persist_state": "session"}


def search_box(row: DeltaGenerator, what: str) -> str:
    label = f"Search {what}"
    return row.text_input(label, type="search", placeholder=label, label_visibility="collapsed", live=True).strip()


def search_and_export(what: str, export: Callable[[str], bytes]) -> str:
    """The text searched for. `export(text)` runs only on a click, and gives every row that matches.

    Draw it outside any timed fragment, whose next refresh would drop a download that is on its way.
    """
    row = st.container(horizontal=True, gap="xsmall", wrap=False)
    text = search_box(row, what)
    download(row, "CSV", f"{what}.csv", partial(export, text))
    return text
