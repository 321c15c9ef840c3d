"""What every page has: the safety banner with the line's state and alarms, and the sidebar."""

import streamlit as st

from beltwatch.server.viewed_line import CLOSED
from pages.widgets import board, person, places, trainer, viewer
from pages.widgets.empty import empty
from pages.widgets.feed import FEED
from pages.widgets.fragments import fragment
from pages.widgets.frontend import mount


@fragment()
def show() -> None:
    """It makes the places that the feed fills, and runs again only for a click or when `board.stamp` changes."""
    snapshot = viewer.line().snapshot
    viewer.choose_view(viewer.chosen_view())
    _place("banner", stamp=board.stamp(snapshot))
    if viewer.page() == places.HOME:
        _place("board")
    places.move_if_asked()
    with st.sidebar:
        if "faults" in trainer.parts():
            _place("faults")
        trainer.line_settings(snapshot)
        if trainer.parts():
            _place("settings")
        person.person_panel()
    FEED.hurry(snapshot.line)


def _place(slot: str, stamp: str = "") -> None:
    """A click is looked up among what this very viewer would be offered now, whatever they were sent."""
    data = {"query": viewer.feed_query(), "slot": slot, "stamp": stamp}
    mount("feed", data, key=f"{slot}-place", actions=lambda: board.drawn(slot, viewer.line().snapshot).actions)


def closed(what: str) -> None:
    """In place of something that a drill or an exam has closed."""
    empty(what, CLOSED[viewer.reach()], {"live": lambda: places.go(places.HOME)}, key="closed")
