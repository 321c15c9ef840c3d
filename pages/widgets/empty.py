"""Placeholders for a part of a page that is empty or closed."""

from beltwatch.access.roles import Action
from beltwatch.server.viewed_line import CLOSED
from pages.runtime import Actions, navigation, viewer
from pages.widgets import demos
from pages.widgets.panel import panel


def empty(heading: str, text: str, actions: Actions | None = None, *, key: str = "empty") -> None:
    """Say what belongs here, with buttons that fill it. `templates/parts.html` has a button for each action's name."""
    panel("empty", actions, key=key, heading=heading, text=text)


def fill_actions() -> Actions:
    """The action that fills an empty page: the demo for a trainer, and the way to the live line for others."""
    if viewer.may(Action.TRAIN):
        return {"demo": demos.run_and_watch}
    return {} if viewer.page() == navigation.HOME else {"live": navigation.go_home}


def closed(what: str) -> None:
    """Say that a drill or an exam has closed `what`."""
    empty(what, CLOSED[viewer.reach()], {"live": navigation.go_home}, key="closed")
