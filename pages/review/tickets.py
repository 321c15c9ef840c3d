"""Tickets, for the reviewers who close them and for the people who raised them."""

from collections.abc import Collection
from functools import partial

import streamlit as st

from beltwatch.access.roles import Action
from beltwatch.review.desk import MAX_NOTE_CHARS
from beltwatch.server.viewed_line import Reach
from beltwatch.store.records import Ticket
from pages.runtime import dialog, fragment, navigation, ok_button, viewer
from pages.widgets.empty import empty
from pages.widgets.panel import panel

SHOWN = 30
TO_ASK = {"ask": partial(navigation.go, "ask")}
HOW_ONE_OPENS = "One opens when someone reports an emergency or asks for a person, or a serious incident stays unknown."


def waiting() -> list[Ticket]:
    """The open tickets of this viewer's line, most urgent first. Only a reviewer has any."""
    return viewer.line().tickets() if viewer.may(Action.DECIDE) and viewer.reach() > Reach.EXAM else []


@fragment(every_s=2)
def desk() -> None:
    """Show a reviewer the open tickets, and those lately closed."""
    if not viewer.may(Action.DECIDE):
        empty("Tickets are for reviewers.", "Your own are on the Ask page.", TO_ASK)
        return
    queue, closed = waiting(), viewer.line().tickets(closed=True)
    open_side, closed_side = st.columns([3, 2], gap="medium")
    with open_side:
        st.subheader(f"Open: {len(queue)}", anchor=False)
        if not queue:
            empty("No open tickets.", HOW_ONE_OPENS, TO_ASK)
        actions = {f"close {ticket.id}": dialog(f"Close ticket {ticket.id}", _closing_form, ticket) for ticket in queue}
        panel("tickets", actions, tickets=queue[:SHOWN])
    with closed_side:
        st.subheader(f"Lately closed: {len(closed)}", anchor=False)
        panel("tickets", key="closed-tickets", tickets=closed)


@fragment(every_s=3)
def own_tickets(raised: Collection[int]) -> None:
    """Show the viewer's own tickets, with those that they `raised` in this visit."""
    panel("tickets", tickets=viewer.line().own_tickets(raised))


def _closing_form(ticket: Ticket) -> None:
    def close() -> str:
        viewer.desk().close_ticket(viewer.set_name(name), ticket.id, reply)
        return f"Ticket {ticket.id} is closed."

    panel("tickets", key="ticket-in-dialog", tickets=[ticket])
    name = viewer.name_box(f"closer-{ticket.id}")
    reply = st.text_area("Reply", ticket.suggested_reply, max_chars=MAX_NOTE_CHARS, help="Suggested: edit it freely.")
    ok_button("Close ticket", close)
