"""Tickets, for the reviewers who close them and for the people who raised them."""

from collections.abc import Collection
from functools import partial

import streamlit as st

from beltwatch.access.roles import Action
from beltwatch.review.desk import MAX_NOTE_CHARS
from beltwatch.server.viewed_line import Reach
from beltwatch.store.records import Priority, Ticket
from pages.runtime import navigation, viewer
from pages.runtime.dialogs import conclude, open_dialog
from pages.runtime.fragments import fragment
from pages.runtime.messages import as_markdown
from pages.widgets.empty import empty
from pages.widgets.wording import wall_time

SHOWN = 30
TO_ASK = {"ask": partial(navigation.go, "ask")}
BADGES = {
    Priority.URGENT: ":red-badge[Urgent]",
    Priority.HIGH: ":orange-badge[High]",
    Priority.NORMAL: ":gray-badge[Normal]",
}


def waiting() -> list[Ticket]:
    """The open tickets of this viewer's line, most urgent first. Only a reviewer has any."""
    return viewer.line().tickets() if viewer.may(Action.DECIDE) and viewer.reach() > Reach.EXAM else []


@fragment(every_s=2)
def desk() -> None:
    """Show a reviewer the open tickets, and those lately closed."""
    if not viewer.may(Action.DECIDE):
        empty("Tickets are for reviewers.", "Your own are on the Ask page.", TO_ASK)
        return
    queue = waiting()
    open_side, closed_side = st.columns([3, 2], gap="medium")
    with open_side:
        st.subheader(f"Open: {len(queue)}", anchor=False)
        if not queue:
            hint = (
                "One opens when someone reports an emergency or asks for a person, or a serious incident stays unknown."
            )
            empty("No open tickets.", hint, TO_ASK)
        for ticket in queue[:SHOWN]:
            with st.container(border=True, gap="xsmall", key=f"ticket-{ticket.id}"):
                _describe(ticket)
                if st.button("Reply and close", key=f"close-ticket-{ticket.id}"):
                    open_dialog(f"Close ticket {ticket.id}", partial(_closing_form, ticket))
    with closed_side:
        st.subheader("Lately closed", anchor=False)
        closed = viewer.line().tickets(closed=True)
        if not closed:
            st.caption("None yet.")
        for ticket in closed:
            with st.container(border=True, gap="xsmall"):
                _describe(ticket)


@fragment(every_s=3)
def own_tickets(raised: Collection[int]) -> None:
    """Show the viewer's own tickets, with those that they `raised` in this visit."""
    for ticket in viewer.line().own_tickets(raised):
        with st.container(border=True, gap="xsmall"):
            _describe(ticket)


def _describe(ticket: Ticket) -> None:
    badge = ":gray-badge[Closed]" if ticket.closed_at else BADGES[ticket.priority]
    st.markdown(f"{badge} **Ticket {ticket.id}:** {as_markdown(ticket.reason)}")
    st.text(ticket.message)
    sender = "the agent" if ticket.incident else ticket.person or "someone who gave no name"
    st.caption(as_markdown(f"From {sender}, {wall_time(ticket.at)}"))
    if ticket.closed_at:
        st.text(f"{ticket.closed_by}: {ticket.reply}")


def _closing_form(ticket: Ticket) -> None:
    _describe(ticket)
    with st.form(f"closing-{ticket.id}", border=False):
        name = viewer.name_box(f"closer-{ticket.id}")
        reply = st.text_area(
            "Reply", ticket.suggested_reply, max_chars=MAX_NOTE_CHARS, help="Suggested: edit it freely."
        )
        if st.form_submit_button("Close ticket", type="primary"):
            conclude(partial(_close, ticket, name, reply))


def _close(ticket: Ticket, name: str, reply: str) -> str:
    viewer.desk().close_ticket(viewer.set_name(name), ticket.id, reply)
    return f"Ticket {ticket.id} is closed."
