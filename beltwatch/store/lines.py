"""Lines and their runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from beltwatch.errors import BadInput
from beltwatch.store.database import Database
from beltwatch.store.holds import Hold
from beltwatch.store.queries import columns_of
from beltwatch.store.tables import advisories, lines, now, runs

LINE_NAME = re.compile(r"\w[\w. -]{0,39}(?<! )")


@dataclass(frozen=True, slots=True)
class LineRecord:
    name: str
    run: int = 0  # the latest
    t: float = 0.0  # the latest line time stored
    last_observation: int = 0
    last_incident: int = 0
    open_incident: int = 0
    revision: int = 0
    resets: int = 0


@dataclass(frozen=True, slots=True)
class RunKey:
    line: str
    run: int

    def at(self, t: float) -> dict[str, Any]:
        """The columns that every row of history begins with."""
        return {"line": self.line, "run": self.run, "t": t}


@dataclass(frozen=True, slots=True)
class RunRecord:
    """It names the faults, so it is for trainers."""

    run: int
    t: float
    scenario: dict[str, Any] | None  # None for a run read from a file
    seed: int | None
    parent: int | None
    abandoned: bool


def checked_line_name(name: str) -> str:
    if not LINE_NAME.fullmatch(name):
        raise BadInput(f"{name[:60]!r} cannot name a line: use up to 40 letters, digits, spaces, dots and hyphens.")
    return name


class Lines:
    def __init__(self, database: Database) -> None:
        self._database = database

    def names(self) -> list[str]:
        with self._database.read() as connection:
            return list(connection.scalars(sa.select(lines.c.name).order_by(lines.c.name)))

    def get(self, name: str) -> LineRecord:
        """A line that has never run has run 0."""
        with self._database.read() as connection:
            row = connection.execute(sa.select(lines).where(lines.c.name == name)).first()
        return LineRecord(**row._mapping) if row else LineRecord(name)

    def hold(self, name: str) -> Hold:
        return Hold(self._database, checked_line_name(name))

    def begin_run(
        self, name: str, t: float, scenario: Mapping[str, Any] | None = None, seed: int | None = None
    ) -> RunKey:
        """For whoever holds the line. An incident that an earlier run left open is over."""
        with self._database.write() as connection:
            key = RunKey(name, self.get(name).run + 1)
            if key.run == 1:
                counters = {"last_observation": 0, "last_incident": 0, "open_incident": 0, "revision": 0, "resets": 0}
                connection.execute(lines.insert().values(name=name, run=1, t=t, **counters))
            self._update(name, run=key.run, t=t)
            connection.execute(runs.insert().values(**key.at(t), at=now(), scenario=scenario, seed=seed))
            left_open = (advisories.c.line == name) & ~advisories.c.incident_over
            connection.execute(advisories.update().where(left_open).values(incident_over=True))
        return key

    def runs(self, name: str) -> list[RunRecord]:
        """Newest first."""
        query = sa.select(*columns_of(RunRecord, runs)).where(runs.c.line == name).order_by(runs.c.run.desc())
        with self._database.read() as connection:
            return [RunRecord(**row._mapping) for row in connection.execute(query)]

    def go_back(self, child: RunKey, t: float) -> None:
        self._update(child.line, run=child.run, t=t)

    def advance(self, name: str, t: float) -> None:
        self._update(name, t=sa.case((lines.c.t < t, t), else_=lines.c.t))

    def count_to(self, name: str, last_observation: int, last_incident: int) -> None:
        self._update(name, last_observation=last_observation, last_incident=last_incident)

    def set_open_incident(self, name: str, incident: int) -> None:
        self._update(name, open_incident=incident)

    def revise(self, name: str, *, reset: bool = False) -> None:
        """Tell whoever drives the line to read its memory and its decisions again."""
        self._update(name, revision=lines.c.revision + 1, resets=lines.c.resets + int(reset))

    def _update(self, name: str, **values: Any) -> None:
        with self._database.write() as connection:
            connection.execute(lines.update().where(lines.c.name == name).values(**values))
