"""Conversations on the command line, which outlive the process but not an idle hour. A browser's are never stored."""

from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from agent import codec
from beltwatch.store.part import StorePart
from beltwatch.store.queries import equals
from beltwatch.store.records import ChatTurn
from beltwatch.store.tables import Text, WallTime, metadata, now

IDLE = timedelta(hours=1)

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("line", Text, primary_key=True),
    sa.Column("person", Text, primary_key=True),
    sa.Column("at", WallTime, nullable=False),
    sa.Column("turns", sa.JSON, nullable=False),
)


class Conversations(StorePart):
    def resume(self, line: str, person: str) -> list[ChatTurn]:
        column = conversations.c
        query = sa.select(column.turns).where(column.line == line, column.person == person, column.at >= now() - IDLE)
        turns = self._scalar(query)
        return [codec.load(ChatTurn, turn) for turn in turns or ()]

    def save(self, line: str, person: str, turns: Sequence[ChatTurn]) -> None:
        """Everyone's idle conversations are erased on the way."""
        with self._database.write() as connection:
            connection.execute(conversations.delete().where(conversations.c.at < now() - IDLE))
            self.erase(person, line)
            values = {"line": line, "person": person, "at": now(), "turns": [codec.dump(turn) for turn in turns]}
            connection.execute(conversations.insert().values(values))

    def erase(self, person: str, line: str | None = None) -> None:
        """On every line, unless one is named."""
        theirs = (conversations.c.person == person) & equals(conversations.c.line, line)
        self._execute(conversations.delete().where(theirs))
