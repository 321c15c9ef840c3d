"""Tables on the page of plants' histories."""

from typing import Any

import pandas as pd
import streamlit as st

from beltwatch.reports.csv import Listing
from pages.runtime.downloads import download

SHOWN_ROWS = 5_000
ROW_PX = 30


def show(listing: Listing, alt: str, *, empty: str = "None.", rows: int = 8, **options: Any) -> None:
    columns, cells = listing.shown(SHOWN_ROWS)
    table = pd.DataFrame(cells, columns=columns).convert_dtypes()
    if table.empty:
        st.caption(empty)
    else:
        height = (min(rows, len(table)) + 1) * ROW_PX + 4
        st.dataframe(table, hide_index=True, placeholder="", height=height, row_height=ROW_PX, alt=alt, **options)


def titled(title: str, name: str, listing: Listing, hint: str | None = None, **options: Any) -> None:
    """Under a heading, with a button that exports every row."""
    listing = Listing(listing.columns, list(listing.rows))
    row = st.container(horizontal=True, vertical_alignment="center")
    row.subheader(title, anchor=False, help=hint, width="stretch")
    download(row, "CSV", f"{name}.csv", listing.csv)
    show(listing, title, **options)
