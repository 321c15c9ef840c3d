"""Conversations on the command line, kept until they have been idle for an hour. A browser's are never stored."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from agent import codec
from beltwatch.store.part import StorePart
from beltwatch.store.queries import equals
from beltwatch.store.records import ChatTurn
from beltwatch.store.tables import conversations, now

IDLE = timedelta(hours=1)


class Conversations(StorePart):
    def resume(self, line: str, person: str) -> list[ChatTurn]:
        """Return the turns of a person's conversation about a line, or none if it has been idle too long."""
        column = conversations.c
        query = sa.select(column.turns).where(column.line == line, column.person == person, column.at >= now() - IDLE)
        found = self._rows(lambda turns: codec.load(list[ChatTurn], turns), query)
        return found[0] if found else []

    def save(self, line: str, person: str, turns: Sequence[ChatTurn]) -> None:
        """Store a conversation, and delete everyone's idle ones."""
        with self._database.write() as connection:
            connection.execute(conversations.delete().where(conversations.c.at < now() - IDLE))
            self.erase(person, line)
            values = {"line": line, "person": person, "at": now(), "turns": [codec.dump(turn) for turn in turns]}
            connection.execute(conversations.insert().values(values))

    def erase(self, person: str, line: str | None = None) -> None:
        """Delete a person's conversation about one line, or about every line."""
        theirs = (conversations.c.person == person) & equals(conversations.c.line, line)
        self._execute(conversations.delete().where(theirs))
