"""The dashboard: `beltwatch serve`, or `streamlit run app.py`."""

import gc
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from beltwatch.access.addresses import is_loopback
from beltwatch.access.guard import Guard, require_sign_in
from beltwatch.errors import BeltwatchError, NotAllowed
from beltwatch.reports.terminal import say
from beltwatch.server.server import close_server, current_server, open_server
from beltwatch.server.viewed_line import Reach
from beltwatch.settings import load_settings
from pages import shell
from pages.runtime import dialogs, downloads, frontend, places, viewer
from pages.runtime.feedback import show_error
from pages.sidebar import person, trainer
from pages.widgets.empty import closed

PAGES_FOLDER = Path(__file__).parent / "pages"
OWN_PLANT, THE_AGENT = "Your plant", "Check the agent"
PAGES = (  # its address; its title; its icon; its group; whose job needs it
    ("live", "Live line", "conveyor_belt", "", "operator trainee reviewer trainer"),
    ("alarms", "Alarm history", "notifications", "", "operator trainee reviewer trainer"),
    ("ask", "Ask", "forum", "", "operator trainee reviewer trainer"),
    ("training", "Training", "school", "", "operator trainee trainer"),
    ("review", "Review", "fact_check", THE_AGENT, "reviewer trainer"),
    ("memory", "Memory", "neurology", THE_AGENT, "trainee reviewer trainer"),
    ("compare", "Compare", "leaderboard", THE_AGENT, "trainee trainer"),
    ("logs", "Plant history", "upload_file", OWN_PLANT, "reviewer trainer"),
    ("site", "Site", "factory", OWN_PLANT, "trainer"),
)
FOLDERS = {"logs": "plant"}  # any other page's folder is named as its address
OPEN_FROM = {  # any other page is closed in an exam, and while a drill hides the verdict
    "live": Reach.EXAM,
    "alarms": Reach.EXAM,
    "review": Reach.HIDDEN_DRILL,
    "ask": Reach.HIDDEN_DRILL,
    "training": Reach.HIDDEN_DRILL,
}
MOST_UNGROUPED = 6


def is_open(name: str) -> bool:
    return viewer.reach() >= OPEN_FROM.get(name, Reach.ALL)


def navigation() -> dict[str, list[st.Page]]:
    """A page that is not listed can still be opened by its address. A few pages need no groups."""
    jobs = viewer.jobs()
    listed = [name for name, *_, whose in PAGES if is_open(name) and jobs & set(whose.split())]
    groups: dict[str, list[st.Page]] = {}
    for name, title, icon, group, _ in PAGES:
        page = st.Page(
            PAGES_FOLDER / FOLDERS.get(name, name) / "page.py",
            url_path=name,
            title=title,
            icon=f":material/{icon}:",
            default=name == places.HOME,
            visibility="visible" if name in listed else "hidden",
        )
        groups.setdefault(group if len(listed) > MOST_UNGROUPED else "", []).append(page)
    return groups


def main() -> None:
    st.set_page_config(page_icon=frontend.ICON, layout="wide", initial_sidebar_state=244)
    frontend.watch_connection()
    if viewer.arrive():
        dialogs.forget()
    page = st.navigation(navigation(), position="top")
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
    shell.show()
    if is_closed:
        closed(page.title)
    else:
        page.run()
    downloads.refuse_unmade()
    frontend.show_message("page")


@asynccontextmanager
async def run_server(_: st.App) -> AsyncIterator[None]:
    """The line is running before the first page opens, and until the server stops."""
    try:
        gate = open_server(load_settings()).gate
    except BeltwatchError as error:
        say(f"beltwatch: {error}", err=True)
        os._exit(2)  # the server would bury the message under a traceback, even of SystemExit
    if gate.required or not is_loopback(st.get_option("server.address")):
        require_sign_in(gate)
    gc.freeze()  # what is loaded by now stays; walking it in every full collection would stall all viewers
    sys.setswitchinterval(0.001)  # a command gives way at each read or write, and waits this long to go on
    try:
        yield
    finally:
        close_server()


def explain(error: Exception) -> bool:
    """Our own errors are written for people, and need no traceback."""
    if isinstance(error, BeltwatchError):
        show_error(error)
    return isinstance(error, BeltwatchError)


ROUTES = [*frontend.ROUTES, *downloads.ROUTES, *shell.FEED.routes]
guard = Middleware(Guard, gate=lambda: current_server().gate, base=lambda: st.get_option("server.baseUrlPath"))
app = st.App(main, lifespan=run_server, routes=ROUTES, middleware=[guard], on_script_error=explain)
