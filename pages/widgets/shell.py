"""What every page has: the safety banner with the line's state and alarms, and the sidebar."""

from collections.abc import Callable

import streamlit as st

from beltwatch import SAFETY_NOTICE
from beltwatch.errors import NotAllowed
from beltwatch.live.snapshot import Snapshot
from pages.widgets import person, places, tickets, trainer, viewer
from pages.widgets.feedback import current_message
from pages.widgets.frontend import group
from pages.widgets.panel import panel
from pages.widgets.polling import polled

_SITE = "site-shown"


def _is_still_open() -> bool:
    """Not if the line has been closed or is no longer a partner's, or if the viewer has signed out."""
    try:
        return viewer.line_name() in viewer.lines()
    except NotAllowed:
        return False


def _has_another_site() -> bool:
    """The parts of a page that are outside the fragment list the site's faults."""
    digest = viewer.catalogue().digest
    before, st.session_state[_SITE] = st.session_state.get(_SITE, digest), digest
    return bool(before != digest)


@st.fragment(run_every=1)
def refresh(page: Callable[[Snapshot], None] | None = None) -> None:
    """Redraw once a second from one snapshot. Each timed fragment has a fixed cost, so a `page` can share this one."""
    if not _is_still_open() or _has_another_site():
        st.rerun()
    snapshot = viewer.line().snapshot
    unacknowledged = [alarm for alarm in snapshot.view.alarms if alarm.unacknowledged]
    panel(
        "banner",
        snapshot=snapshot,
        notice=SAFETY_NOTICE,
        unacknowledged=unacknowledged,
        tickets=polled(
            "open-tickets", tickets.waiting, changed_by=(snapshot.line, snapshot.agent.withheld, viewer.actor())
        ),
        message=current_message(),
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
