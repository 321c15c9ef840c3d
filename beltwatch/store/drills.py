"""Finished drills. A row is written only at the debrief, so none gives away a drill that is under way."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from beltwatch.store.database import Database
from beltwatch.store.queries import equals
from beltwatch.store.tables import drills


@dataclass(frozen=True, slots=True)
class DrillRow:
    id: int
    line: str
    run: int
    t: float
    class_id: int | None
    debrief: dict[str, Any]


class Drills:
    def __init__(self, database: Database) -> None:
        self._database = database

    def rows(self, line: str | None = None, class_id: int | None = None, limit: int | None = None) -> list[DrillRow]:
        """Newest first."""
        query = sa.select(drills).where(equals(drills.c.line, line), equals(drills.c.class_id, class_id))
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(drills.c.id.desc()).limit(limit))
            return [DrillRow(**row._mapping) for row in rows]
