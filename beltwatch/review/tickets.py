"""Closing tickets, and opening one that nobody asked for."""

from agent.catalogue import Catalogue
from agent.chat.escalations import of_unexplained
from beltwatch.access.roles import Action, Actor, permit
from beltwatch.ask.facts import StoredLine
from beltwatch.errors import BadInput, checked_text
from beltwatch.review.desk import MAX_NOTE_CHARS, AlreadyDecided
from beltwatch.store import Store
from beltwatch.store.tickets import Ticket


def close_ticket(store: Store, actor: Actor, ticket_id: int, reply: str) -> Ticket:
    """The first to close it wins, and goes in the audit trail. The same closing twice changes nothing more."""
    reply = checked_text(reply, "reply", MAX_NOTE_CHARS, required=True)
    if not actor.name:
        raise BadInput("Closing a ticket needs the name of the person who does it.")
    tickets = store.tickets
    with store.database.write():
        line = tickets.get(ticket_id).line
        role = permit(actor, Action.DECIDE, line)
        if tickets.close(ticket_id, actor.name, reply):
            store.audit.add(line, actor.name, role, f"closed ticket {ticket_id}", reply)
        ticket = tickets.get(ticket_id)
    if (ticket.closed_by, ticket.reply) != (actor.name, reply):
        raise AlreadyDecided(f"Ticket {ticket_id} was already closed by {ticket.closed_by}.")
    return ticket


def escalate_unexplained(store: Store, catalogue: Catalogue, line: str) -> Ticket | None:
    """The ticket for a serious incident whose cause stays unknown, if the line has one. It is opened only once."""
    escalation = of_unexplained(StoredLine(store, catalogue, line))
    return store.tickets.open(line, "", escalation) if escalation else None
