"""The page renderer of reports: a document as a panel, and a long table as a grid that sorts and scrolls."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from beltwatch.reports.csv import table_csv
from beltwatch.reports.document import Block, Document, Table
from beltwatch.reports.html import html_part, style_sheet
from pages.runtime import download, mount

MOST_GRID_ROWS = 5_000
ROW_PX = 30


def show_report(content: Document | Block, *, key: str) -> None:
    """Show a document, or one block, as its HTML file would."""
    st.html(f"<style>{style_sheet()}</style>")
    mount("panel", {"html": html_part(content)}, key=key)


def show_grid(table: Table, *, rows: int = 8, **options: Any) -> None:
    """Show a table of plain cells, `rows` high. The options go to `st.dataframe`."""
    columns, cells = table.shown(MOST_GRID_ROWS)
    if not cells:
        st.caption(table.empty)
        return
    frame = pd.DataFrame(cells, columns=columns).convert_dtypes()
    height = (min(rows, len(cells)) + 1) * ROW_PX + 4
    st.dataframe(frame, hide_index=True, placeholder="", height=height, row_height=ROW_PX, alt=table.title, **options)


def show_titled_grid(table: Table, *, rows: int = 8) -> None:
    """Show a grid under its title, with a button that exports every row."""
    row = st.container(horizontal=True, vertical_alignment="center")
    row.subheader(table.title, anchor=False, help=table.about or None, width="stretch")
    download(row, "CSV", f"{table.name}.csv", partial(table_csv, table))
    show_grid(table, rows=rows)
