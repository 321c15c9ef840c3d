"""The assessments that trainers have built, and each time that one was started."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from beltwatch.store.part import StorePart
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


class Assessments(StorePart):
    def saved(self) -> list[dict[str, Any]]:
        return self._scalars(sa.select(assessments.c.body).order_by(assessments.c.name))

    def save(self, name: str, body: Mapping[str, Any]) -> None:
        self._execute(assessments.insert().values(name=name, body=body))

    def delete(self, name: str) -> None:
        self._execute(assessments.delete().where(assessments.c.name == name))

    def sittings(self) -> list[SittingRow]:
        """Oldest first. Only the last can still be open."""
        return self._rows(SittingRow, sa.select(sittings).order_by("id"))

    def start(self, body: Mapping[str, Any], exam: bool, seed: int, line: str | None, person: int | None) -> None:
        values = {"assessment": body, "exam": exam, "seed": seed, "line": line, "person": person, "ended": False}
        with self._database.write() as connection:
            self.end()
            connection.execute(sittings.insert().values(values))

    def end(self) -> None:
        self._execute(sittings.update().where(~sittings.c.ended).values(ended=True))
