"""What every page has: the safety banner with the line's state and alarms, and the sidebar."""

import streamlit as st

from pages.live import board
from pages.runtime import fragment, navigation, viewer
from pages.runtime.component import send
from pages.runtime.feed import Feed
from pages.sidebar import person, trainer

FEED = Feed(board.frame, board.news)


@fragment()
def show() -> None:
    """Draw the places that the feed fills. This runs again only for a click, or when `board.stamp` changes."""
    snapshot = viewer.line().snapshot
    viewer.update_url()
    _place("banner", stamp=board.stamp(snapshot))
    if viewer.page() == navigation.HOME:
        _place("board")
    navigation.move_if_asked()
    with st.sidebar:
        if "faults" in trainer.parts():
            _place("faults")
        trainer.line_settings(snapshot)
        if trainer.parts():
            _place("settings")
        person.person_panel()
    FEED.hurry(snapshot.line)


def _place(slot: str, stamp: str = "") -> None:
    """Make a place for one slot. A click in it is looked up among the actions that this viewer is offered now."""
    data = {"query": viewer.feed_query(), "slot": slot, "stamp": stamp}
    send("feed", data, f"{slot}-place", lambda name: board.drawn(slot, viewer.line().snapshot).actions.get(name))
