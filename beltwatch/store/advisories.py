"""Advisories and their decisions."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from agent import codec
from agent.advisories import Advice
from agent.episodes import Review
from beltwatch.errors import BadInput
from beltwatch.store.audit import Audit
from beltwatch.store.database import Database
from beltwatch.store.lines import Lines, RunKey
from beltwatch.store.queries import columns_of, equals, has_id, matching
from beltwatch.store.records import Advisory, Status
from beltwatch.store.signals import Signals
from beltwatch.store.tables import advisories

AGENT = "agent"
UNDECIDED: dict[str, Any] = {"decided_by": None, "decided_at": None, "reason": "", "true_cause": None, "done_steps": []}


class Advisories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._audit = Audit(database)

    def offer(
        self,
        key: RunKey,
        t: float,
        incident: int,
        advice: Advice,
        signals: Signals,
        call: int | None,
        *,
        planted: bool = False,
    ) -> None:
        """Open an advisory, unless the incident's latest has this diagnosis. One that waits is superseded.

        A planted one holds the agent's own back until it is rejected or revealed, and undoes no decision.
        """
        column = advisories.c
        with self._database.write() as connection:
            found = self._select(column.line == key.line, column.incident == incident, ~column.abandoned, lock=True)
            earlier = found[0] if found else None
            real = next((each for each in found if not each.planted), None)
            if not planted and _is_no_news(advice, earlier, real):
                return
            values: dict[str, Any] = key.at(t) | {
                "incident": incident,
                "advice": codec.dump(advice),
                "signals": codec.dump(signals),
                "words": " ".join([advice.cause, advice.title, advice.text, *advice.evidence, *advice.steps]),
                "call": call,
                "status": Status.WAITING,
                "incident_over": False,
                "replaces": earlier and earlier.id,
                "changes": advice.changes_from(earlier.advice) if earlier else (),
                "reason": "",
                "done_steps": [],
                "planted": planted,
            }
            new_id = connection.execute(advisories.insert().values(values).returning(column.id)).scalar_one()
            self._audit.add(key.line, advice.reasoner, AGENT, "opened", advice.title, new_id)
            for each in found:
                waits = each.status is Status.WAITING
                if each.replaced_by is None and (waits or not planted):
                    self.update(each.id, status=Status.SUPERSEDED if waits else each.status, replaced_by=new_id)
                    self._audit.add(key.line, advice.reasoner, AGENT, "superseded", f"by advisory {new_id}", each.id)

    def reveal_planted(self, line: str) -> None:
        """From now on anyone may know which were planted, and the audit trail says so."""
        secret = (advisories.c.line == line) & advisories.c.planted & ~advisories.c.revealed
        with self._database.write():
            for each in self._select(secret):
                self.update(each.id, revealed=True)
                self._audit.add(line, "the drill", "trainer", "shown as planted", "It taught nothing.", each.id)
                Lines(self._database).revise(line)

    def end_incident(self, line: str, incident: int) -> None:
        of_incident = (advisories.c.line == line) & (advisories.c.incident == incident)
        with self._database.write() as connection:
            connection.execute(advisories.update().where(of_incident).values(incident_over=True))

    def update(self, advisory_id: int, **values: Any) -> None:
        with self._database.write() as connection:
            connection.execute(advisories.update().where(advisories.c.id == advisory_id).values(**values))

    def get(self, advisory_id: int, *, lock: bool = False) -> Advisory:
        """With `lock`, inside a write, nobody else can change it until that write ends."""
        found = self._select(has_id(advisories, advisory_id), lock=lock)
        if not found:
            raise BadInput(f"There is no advisory {advisory_id}.")
        return found[0]

    def latest(self, line: str) -> Advisory | None:
        query = sa.select(advisories.c.id).where(advisories.c.line == line, ~advisories.c.abandoned)
        newest = query.order_by(advisories.c.incident.desc(), advisories.c.id.desc()).limit(1).scalar_subquery()
        return next(iter(self._select(advisories.c.id == newest.correlate(None))), None)

    def search(
        self, line: str | None = None, text: str = "", statuses: Collection[Status] = (), limit: int | None = 500
    ) -> list[Advisory]:
        """Newest first."""
        column = advisories.c
        searched = column.words, column.status, column.decided_by, column.reason, column.true_cause
        found = matching(text, *searched)
        return self._select(equals(column.line, line), column.status.in_(statuses or list(Status)), found, limit=limit)

    def signals(self, advisory_id: int) -> Signals:
        with self._database.read() as connection:
            body = connection.scalar(sa.select(advisories.c.signals).where(has_id(advisories, advisory_id)))
        return codec.load(Signals, body or {})

    def reviews(self, line: str) -> dict[int, Review]:
        """Each incident's standing decision. Approving a diagnosis that was later replaced verifies nothing.

        Nor does any decision on advice that was planted, or that a rewind left behind.
        """
        column = advisories.c
        approved = (column.status == Status.APPROVED) & column.replaced_by.is_(None)
        query = sa.select(column.incident, column.status, column.true_cause, column.advice["cause"].as_string())
        query = query.where(column.line == line, approved | (column.status == Status.REJECTED)).order_by(column.id)
        query = query.where(~column.planted, ~column.abandoned)
        standing: dict[int, Review] = {}
        with self._database.read() as connection:
            for incident, status, true_cause, cause in connection.execute(query):
                review = Review(True, cause) if status == Status.APPROVED else Review(False, true_cause)
                earlier = standing.get(incident)
                if review.cause or not (earlier and earlier.cause):
                    standing[incident] = review
        return standing

    def _select(self, *where: sa.ColumnElement[bool], limit: int | None = None, lock: bool = False) -> list[Advisory]:
        query = sa.select(*columns_of(Advisory, advisories)).where(*where).order_by(advisories.c.id.desc()).limit(limit)
        with self._database.read() as connection:
            rows = connection.execute(query.with_for_update() if lock else query)
            return [codec.load(Advisory, dict(row._mapping)) for row in rows]


def _is_no_news(advice: Advice, latest: Advisory | None, real: Advisory | None) -> bool:
    if latest and latest.planted and not latest.revealed and latest.status is not Status.REJECTED:
        return True
    return real is not None and real.status is not Status.SUPERSEDED and advice.same_diagnosis(real.advice)
