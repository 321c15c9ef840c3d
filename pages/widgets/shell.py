"""What every page has: the safety banner with the line's state and alarms, and the sidebar."""

from collections.abc import Callable

import streamlit as st

from beltwatch import SAFETY_NOTICE
from beltwatch.live.snapshot import Snapshot
from pages.widgets import tickets, trainer, viewer
from pages.widgets.feedback import current_message
from pages.widgets.panel import panel
from pages.widgets.polling import polled


@st.fragment(run_every=1)
def refresh(page: Callable[[Snapshot], None] | None = None) -> None:
    """Redraw once a second from one snapshot. Each timed fragment has a fixed cost, so a `page` can share this one."""
    snapshot = viewer.line().snapshot
    panel(
        "banner",
        snapshot=snapshot,
        notice=SAFETY_NOTICE,
        unacknowledged=[alarm for alarm in snapshot.view.alarms if alarm.unacknowledged],
        tickets=polled("open-tickets", tickets.waiting, changed_by=(snapshot.line, viewer.actor())),
        message=current_message(),
    )
    if page:
        page(snapshot)
    with st.sidebar:
        trainer.line_settings(snapshot)
