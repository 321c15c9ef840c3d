"""The assessments that trainers have built, and each time that one was started."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from beltwatch.store.database import Database
from beltwatch.store.tables import assessments, sittings


@dataclass(frozen=True, slots=True)
class SittingRow:
    id: int
    assessment: dict[str, Any]  # as it was at the start
    exam: bool
    seed: int
    line: str | None
    person: int | None
    ended: bool


class Assessments:
    def __init__(self, database: Database) -> None:
        self._database = database

    def saved(self) -> list[dict[str, Any]]:
        with self._database.read() as connection:
            return list(connection.scalars(sa.select(assessments.c.body).order_by(assessments.c.name)))

    def save(self, name: str, body: Mapping[str, Any]) -> None:
        with self._database.write() as connection:
            connection.execute(assessments.insert().values(name=name, body=body))

    def delete(self, name: str) -> None:
        with self._database.write() as connection:
            connection.execute(assessments.delete().where(assessments.c.name == name))

    def sittings(self) -> list[SittingRow]:
        """Oldest first. Only the last can still be open."""
        with self._database.read() as connection:
            return [SittingRow(**row._mapping) for row in connection.execute(sa.select(sittings).order_by("id"))]

    def start(self, body: Mapping[str, Any], exam: bool, seed: int, line: str | None, person: int | None) -> None:
        values = {"assessment": body, "exam": exam, "seed": seed, "line": line, "person": person, "ended": False}
        with self._database.write() as connection:
            self.end()
            connection.execute(sittings.insert().values(values))

    def end(self) -> None:
        with self._database.write() as connection:
            connection.execute(sittings.update().where(~sittings.c.ended).values(ended=True))
