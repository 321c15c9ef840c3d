"""Tickets: what the agent has passed to a person."""

from dataclasses import asdict

import sqlalchemy as sa

from beltwatch.store.lines import Lines, RunKey
from beltwatch.store.part import StorePart
from beltwatch.store.queries import columns_of, equals, has_id, inserted_id
from beltwatch.store.records import Escalation, Priority, Ticket
from beltwatch.store.tables import now, tickets

LATEST_CLOSED = 20
LATEST_OWN = 5


def _raised_by(person: str, browser: str) -> sa.ColumnElement[bool]:
    """Match a person's tickets. Anyone can sign in under any name, so the browser must match too."""
    return (tickets.c.person == person) & (tickets.c.browser == browser)


class Tickets(StorePart):
    def open(self, line: str, person: str, escalation: Escalation, browser: str = "") -> Ticket:
        """Open a ticket, or return the one that the incident has, or the open one with this person's same message."""
        column = tickets.c
        same: sa.ColumnElement[bool] = (
            _raised_by(person, browser) & (column.message == escalation.message) & column.closed_at.is_(None)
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
        return self._by_id(Ticket, tickets, ticket_id, "ticket")

    def waiting(self, line: str | None = None) -> list[Ticket]:
        """Return the open tickets, the most urgent first, and among those the oldest."""
        found = self._select(equals(tickets.c.line, line), tickets.c.closed_at.is_(None))
        return sorted(found, key=lambda ticket: (list(Priority).index(ticket.priority), ticket.id))

    def closed(self, line: str) -> list[Ticket]:
        """Return the latest closed tickets, newest first."""
        return self._select(tickets.c.line == line, tickets.c.closed_at.is_not(None), limit=LATEST_CLOSED)

    def of_person(self, line: str, person: str, browser: str = "") -> list[Ticket]:
        """Return a person's latest tickets, newest first. People with no name are all alike, so they get none."""
        return self._select(tickets.c.line == line, _raised_by(person, browser), limit=LATEST_OWN) if person else []

    def close(self, ticket_id: int, by: str, reply: str) -> bool:
        """Close a ticket. Return False if someone has closed it already."""
        still_open = has_id(tickets, ticket_id) & tickets.c.closed_at.is_(None)
        with self._database.write() as connection:
            closing = tickets.update().where(still_open).values(closed_by=by, closed_at=now(), reply=reply)
            return connection.execute(closing).rowcount == 1

    def _select(self, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Ticket]:
        query = sa.select(*columns_of(Ticket, tickets)).where(*where).order_by(tickets.c.id.desc()).limit(limit)
        return self._decoded(Ticket, query)
