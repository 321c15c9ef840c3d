"""Drills: the debriefs of those that have ended, and how those under way stand."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from beltwatch.store.part import StorePart
from beltwatch.store.queries import equals
from beltwatch.store.tables import drills, open_drills, people


@dataclass(frozen=True, slots=True)
class DrillRow:
    id: int
    line: str
    run: int
    t: float
    class_id: int | None
    debrief: dict[str, Any]
    person: int | None
    sitting: int | None  # this and the next are set for a drill that counts in an assessment
    step: int | None
    name: str | None  # the person's, as it is now


class Drills(StorePart):
    def rows(self, limit: int | None = None, **wanted: object) -> list[DrillRow]:
        """Newest first. `wanted` gives the values of columns, and one that is None is not asked about."""
        query = sa.select(drills, people.c.name).outerjoin(people, people.c.id == drills.c.person)
        query = query.where(*(equals(drills.c[column], value) for column, value in wanted.items()))
        return self._rows(DrillRow, query.order_by(drills.c.id.desc()).limit(limit))

    def under_way(self) -> dict[str, dict[str, Any]]:
        """By line. They name their faults."""
        with self._database.read() as connection:
            return {row.line: row.body for row in connection.execute(sa.select(open_drills))}
