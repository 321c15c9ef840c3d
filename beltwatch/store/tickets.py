"""Tickets: what the agent has passed to a person."""

from dataclasses import asdict

import sqlalchemy as sa

from beltwatch.errors import BadInput
from beltwatch.store.lines import Lines, RunKey
from beltwatch.store.part import StorePart
from beltwatch.store.queries import columns_of, equals, has_id, inserted_id
from beltwatch.store.records import Escalation, Priority, Ticket
from beltwatch.store.tables import Text, WallTime, history_columns, metadata, now

LATEST_CLOSED = 20
LATEST_OWN = 5

tickets = sa.Table(
    "tickets",
    metadata,
    *history_columns(),
    sa.Column("at", WallTime, nullable=False),
    sa.Column("person", Text, nullable=False),
    sa.Column("reason", Text, nullable=False),
    sa.Column("priority", Text, nullable=False),
    sa.Column("message", Text, nullable=False),
    sa.Column("suggested_reply", Text, nullable=False),
    sa.Column("incident", sa.BigInteger),
    sa.Column("closed_by", Text),
    sa.Column("closed_at", WallTime),
    sa.Column("reply", Text, nullable=False),
    sa.Column("browser", Text, nullable=False, server_default=""),  # the person's, under sign-in
    sa.Index("tickets_by_line", "line", "closed_at"),
)


def _of(person: str, browser: str) -> sa.ColumnElement[bool]:
    """Anyone can sign in under any name, so a ticket belongs to name and browser together."""
    return (tickets.c.person == person) & (tickets.c.browser == browser)


class Tickets(StorePart):
    def open(self, line: str, person: str, escalation: Escalation, browser: str = "") -> Ticket:
        """An incident has one ticket for good; a person who repeats a message has one for as long as it is open."""
        column = tickets.c
        same: sa.ColumnElement[bool] = (
            _of(person, browser) & (column.message == escalation.message) & column.closed_at.is_(None)
        )
        if escalation.incident:
            same = column.incident == escalation.incident
        with self._database.write() as connection:
            if found := self._select(column.line == line, same):
                return found[0]
            record = Lines(self._database).get(line)
            values = RunKey(line, record.run).at(record.t) | asdict(escalation)
            insert = tickets.insert().values(**values, at=now(), person=person, browser=browser, reply="")
            return self.get(inserted_id(connection, insert))

    def get(self, ticket_id: int) -> Ticket:
        found = self._select(has_id(tickets, ticket_id))
        if not found:
            raise BadInput(f"There is no ticket {ticket_id}.")
        return found[0]

    def waiting(self, line: str | None = None) -> list[Ticket]:
        """The most urgent first, and among those the oldest."""
        found = self._select(equals(tickets.c.line, line), tickets.c.closed_at.is_(None))
        return sorted(found, key=lambda ticket: (list(Priority).index(ticket.priority), ticket.id))

    def closed(self, line: str) -> list[Ticket]:
        """Newest first."""
        return self._select(tickets.c.line == line, tickets.c.closed_at.is_not(None), limit=LATEST_CLOSED)

    def of_person(self, line: str, person: str, browser: str = "") -> list[Ticket]:
        """Newest first. Those who gave no name cannot be told apart, so they are shown none."""
        return self._select(tickets.c.line == line, _of(person, browser), limit=LATEST_OWN) if person else []

    def close(self, ticket_id: int, by: str, reply: str) -> bool:
        """False where it was closed already: the first to close it wins."""
        still_open = has_id(tickets, ticket_id) & tickets.c.closed_at.is_(None)
        with self._database.write() as connection:
            closing = tickets.update().where(still_open).values(closed_by=by, closed_at=now(), reply=reply)
            return connection.execute(closing).rowcount == 1

    def _select(self, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Ticket]:
        query = sa.select(*columns_of(Ticket, tickets)).where(*where).order_by(tickets.c.id.desc()).limit(limit)
        return self._decoded(Ticket, query)
