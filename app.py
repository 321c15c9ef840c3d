"""The dashboard: `beltwatch serve`, or `streamlit run app.py`."""

import gc
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from beltwatch.access.addresses import is_home
from beltwatch.access.guard import Guard, require_sign_in
from beltwatch.cli.output import say
from beltwatch.errors import BeltwatchError, NotAllowed
from beltwatch.server.server import close_server, current_server, open_server
from beltwatch.server.viewed_line import Reach
from beltwatch.settings import load_settings
from pages.widgets import dialogs, frontend, person, places, shell, trainer, viewer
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
    ("site", "Site", "factory"),
    ("logs", "Plant history", "upload_file"),
)
OPEN_FROM = {  # any other page is closed in an exam, and while a drill hides the verdict
    "live": Reach.EXAM,
    "alarms": Reach.EXAM,
    "review": Reach.HIDDEN_DRILL,
    "ask": Reach.HIDDEN_DRILL,
    "training": Reach.HIDDEN_DRILL,
}


def is_open(name: str) -> bool:
    return viewer.reach() >= OPEN_FROM.get(name, Reach.ALL)


def main() -> None:
    st.set_page_config(page_icon=frontend.ICON, layout="wide", initial_sidebar_state=244)
    if viewer.arrive():
        dialogs.forget()
    pages = [
        st.Page(
            PAGES_FOLDER / f"{name}.py",
            title=title,
            icon=f":material/{icon}:",
            default=name == places.HOME,
            visibility="visible" if is_open(name) else "hidden",
        )
        for name, title, icon in PAGES
    ]
    page = st.navigation(pages, position="top")
    places.arrive(page)
    st.set_page_config(page_title=f"{page.title} · Beltwatch")
    frontend.dress()
    try:
        show(page)
    except NotAllowed as refusal:  # someone who has just signed out is no failure to log
        if viewer.has_moved():
            st.rerun()
        show_error(refusal)


def show(page: st.Page) -> None:
    if viewer.line_name() not in viewer.lines():
        person.wrong_line()
        return
    with st.sidebar:
        trainer.demo_and_faults()
    dialogs.show_open()
    is_closed = not is_open(page.url_path or places.HOME)
    if is_closed and viewer.reach() is Reach.EXAM:
        places.lead_to(places.HOME)
    if page.url_path:  # the live page refreshes the shell along with itself
        shell.refresh()
    if is_closed:
        shell.closed(page.title)
    else:
        page.run()


@asynccontextmanager
async def run_server(_: st.App) -> AsyncIterator[None]:
    """The line is running before the first page opens, and until the server stops."""
    try:
        gate = open_server(load_settings()).gate
    except BeltwatchError as error:
        say(f"beltwatch: {error}", err=True)
        os._exit(2)  # the server would bury the message under a traceback, even of SystemExit
    if gate.required or not is_home(st.get_option("server.address")):
        require_sign_in(gate)
    gc.freeze()  # what is loaded by now stays; walking it in every full collection would stall all viewers
    try:
        yield
    finally:
        close_server()


def explain(error: Exception) -> bool:
    """Our own errors are written for people, and need no traceback."""
    if isinstance(error, BeltwatchError):
        show_error(error)
    return isinstance(error, BeltwatchError)


guard = Middleware(Guard, gate=lambda: current_server().gate)
app = st.App(main, lifespan=run_server, routes=frontend.ROUTES, middleware=[guard], on_script_error=explain)
