"""The dashboard: `beltwatch serve`, or `streamlit run app.py`."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st

from beltwatch.cli.output import say
from beltwatch.errors import BeltwatchError
from beltwatch.live.plant import close_plant, open_plant
from beltwatch.settings import load_settings
from pages.widgets import dialogs, frontend, shell, trainer, viewer
from pages.widgets.feedback import show_error

PAGES_FOLDER = Path(__file__).parent / "pages"
PAGES = (  # the script's name, which is also its address; its title; its icon
    ("live", "Live line", "conveyor_belt"),
    ("review", "Review", "fact_check"),
    ("alarms", "Alarm history", "notifications"),
    ("memory", "Memory", "neurology"),
    ("compare", "Compare", "leaderboard"),
    ("ask", "Ask", "forum"),
    ("training", "Training", "school"),
    ("logs", "Logs", "upload_file"),
)


def main() -> None:
    st.set_page_config(page_icon=frontend.ICON, layout="wide", initial_sidebar_state=244)
    pages = [
        st.Page(script, title=title, icon=f":material/{icon}:", default=name == "live")
        for name, title, icon in PAGES
        if (script := PAGES_FOLDER / f"{name}.py").exists()
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · Beltwatch")
    frontend.dress()
    viewer.remember_name()
    with st.sidebar:
        trainer.demo_and_faults(live_page=pages[0])
    dialogs.show_open()
    if page.url_path:  # the live page refreshes the shell along with itself
        shell.refresh()
    page.run()


@asynccontextmanager
async def run_plant(_: st.App) -> AsyncIterator[None]:
    """The line is running before the first page opens, and until the server stops."""
    try:
        open_plant(load_settings())
    except BeltwatchError as error:
        say(f"beltwatch: {error}", err=True)
        os._exit(2)  # the server would bury the message under a traceback, even of SystemExit
    try:
        yield
    finally:
        close_plant()


def explain(error: Exception) -> bool:
    """Our own errors are written for people, and need no traceback."""
    if isinstance(error, BeltwatchError):
        show_error(error)
    return isinstance(error, BeltwatchError)


app = st.App(main, lifespan=run_plant, routes=frontend.ROUTES, on_script_error=explain)
