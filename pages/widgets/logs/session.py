"""One viewer's log. It lives in their session, and nothing of it is stored."""

from dataclasses import dataclass, field
from itertools import count
from typing import Any

import pandas as pd
import streamlit as st

from agent.incidents import QUIET_S
from beltwatch.history.analysis import Analysis
from beltwatch.history.replay import PlayedLog
from beltwatch.history.report import Listing
from beltwatch.history.uploads import Opened, export, open_upload
from beltwatch.inputs.logs.records import Choices
from beltwatch.jobs import Job
from pages.widgets.listing import download

SHOWN_ROWS = 5_000
ROW_PX = 30
_KEY = "recorded-log"
_READINGS = count()


@dataclass
class Upload:
    name: str
    data: bytes | None  # None is the sample
    choices: Choices = field(default_factory=Choices)
    gap_s: float = QUIET_S
    mapped: dict[str, str | None] = field(default_factory=dict)
    named: dict[int, str] = field(default_factory=dict)
    playing: Job[PlayedLog] | None = None
    reading: Job[Opened] = field(init=False)
    serial: int = field(init=False)  # in the keys of widgets, so that they start afresh with each reading

    def read(self) -> None:
        """Incidents may be numbered anew, so the causes named for them are dropped."""
        self.reading = Job(open_upload, self.data, self.name, self.choices, self.gap_s)
        self.serial, self.named, self.playing = next(_READINGS), {}, None

    def stop(self) -> None:
        self.reading.cancel()
        if self.playing:
            self.playing.cancel()


def current() -> Upload | None:
    upload: Upload | None = st.session_state.get(_KEY)
    return upload


def begin(upload: Upload | None) -> None:
    if last := current():
        last.stop()
    if upload:
        upload.read()
    st.session_state[_KEY] = upload


def show(listing: Listing, alt: str, *, empty: str = "None.", rows: int = 8, **options: Any) -> None:
    columns, cells = listing.shown(SHOWN_ROWS)
    table = pd.DataFrame(cells, columns=columns).convert_dtypes()
    if table.empty:
        st.caption(empty)
    else:
        height = (min(rows, len(table)) + 1) * ROW_PX + 4
        st.dataframe(table, hide_index=True, placeholder="", height=height, row_height=ROW_PX, alt=alt, **options)


def heading(text: str, upload: Upload, analysis: Analysis, table: str, hint: str | None = None) -> None:
    """With a button that exports every row of `table`."""
    row = st.container(horizontal=True, vertical_alignment="center")
    row.subheader(text, anchor=False, help=hint, width="stretch")
    download(row, "CSV", f"{table}.csv", lambda: Job(export, analysis, table, dict(upload.named)).result())
