"""What every page has: the safety banner with the line's state and alarms, and the sidebar."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from beltwatch import SAFETY_NOTICE
from beltwatch.live.snapshot import Snapshot
from beltwatch.server.viewed_line import CLOSED
from beltwatch.training.drill import in_drill
from pages.widgets import person, places, tickets, trainer, viewer
from pages.widgets.feedback import current_message
from pages.widgets.fragments import fragment
from pages.widgets.frontend import group
from pages.widgets.panel import panel
from pages.widgets.polling import polled


@fragment(every_s=1)
def refresh(page: Callable[[Snapshot], None] | None = None) -> None:
    """Redraw once a second from one snapshot. Each timed fragment has a fixed cost, so a `page` can share this one."""
    snapshot = viewer.line().snapshot
    unacknowledged = [alarm for alarm in snapshot.view.alarms if alarm.unacknowledged]
    panel(
        "banner",
        {"to the drill": partial(places.go, places.HOME)},
        snapshot=snapshot,
        notice=SAFETY_NOTICE,
        unacknowledged=unacknowledged,
        tickets=polled(
            "open-tickets", tickets.waiting, changed_by=(snapshot.line, snapshot.agent.withheld, viewer.actor())
        ),
        message=current_message(),
        drill_waits=page is None and _drill_waits(snapshot),
    )
    if page:
        page(snapshot)
    places.move_if_asked()
    with st.sidebar:
        trainer.line_settings(snapshot)
        with group("sidebar"):
            trainer.settings_panel(snapshot)
            person.person_panel()
            person.horn(unacknowledged)


def _drill_waits(snapshot: Snapshot) -> bool:
    desk = viewer.training()
    progress = desk.progress()
    return bool(progress and not progress.finished and not in_drill(snapshot) and desk.is_own_line)


def closed(what: str) -> None:
    """In place of something that a drill or an exam has closed."""
    panel("empty", key="closed", heading=what, text=CLOSED[viewer.reach()])
