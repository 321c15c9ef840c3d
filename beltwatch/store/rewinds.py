"""Branching a line's history. The abandoned run stays whole, as do the audit trail and the ledger."""

from dataclasses import dataclass

import sqlalchemy as sa

from beltwatch.store.advisories import UNDECIDED
from beltwatch.store.audit import Audit
from beltwatch.store.database import Database
from beltwatch.store.lines import Lines, RunKey
from beltwatch.store.records import Status
from beltwatch.store.tables import advisories, alarm_notes, audit, now, runs, verdicts
from sim.events import day_and_clock

DECISIONS = (Status.APPROVED, Status.REJECTED)


@dataclass(frozen=True, slots=True)
class Fork:
    """The moment that a run goes back to, and where its agent stood then."""

    t: float
    heard_t: float  # of the last verdict that stands
    last_observation: int
    last_incident: int
    open_incident: int | None


def branch(database: Database, parent: RunKey, fork: Fork, actor: str, role: str) -> RunKey:
    """Begin the child run, with the verdicts and notes that stand. Its events and commands come from replay."""
    lines, child = Lines(database), RunKey(parent.line, parent.run + 1)
    with database.write() as connection:
        Audit(database).add(parent.line, actor, role, "rewound", f"to {day_and_clock(fork.t)}, as run {child.run}")
        _take_back_decisions(database, parent.line, fork, actor, role)
        _take_back_advice(connection, parent.line, fork)
        of_parent = (runs.c.line == parent.line) & (runs.c.run == parent.run)
        began = dict(connection.execute(sa.select(runs).where(of_parent)).one()._mapping)
        connection.execute(runs.insert().values(began | {"run": child.run, "parent": parent.run, "at": now()}))
        connection.execute(runs.update().where(of_parent).values(abandoned=True))
        _inherit(connection, verdicts, parent, child, fork.heard_t)
        _inherit(connection, alarm_notes, parent, child, fork.t)
        lines.go_back(child, fork.t)
        lines.count_to(child.line, fork.last_observation, fork.last_incident)
    return child


def _take_back_decisions(database: Database, line: str, fork: Fork, actor: str, role: str) -> None:
    """Those made since the fork. One on advice that is itself abandoned stays on record, and teaches nothing."""
    column = advisories.c
    latest = sa.select(audit.c.t).where(audit.c.advisory == column.id, audit.c.action.in_(DECISIONS))
    decided_t = latest.order_by(audit.c.id.desc()).limit(1).scalar_subquery()
    standing = (column.line == line) & ~column.abandoned & (column.t <= fork.heard_t) & column.status.in_(DECISIONS)
    with database.write() as connection:
        for advisory in connection.scalars(sa.select(column.id).where(standing, decided_t > fork.t)).all():
            status = sa.case((column.replaced_by.is_(None), Status.WAITING.value), else_=Status.SUPERSEDED.value)
            connection.execute(advisories.update().where(column.id == advisory).values(status=status, **UNDECIDED))
            Audit(database).add(line, actor, role, "withdrawn", "The line was rewound to before it.", advisory)


def _take_back_advice(connection: sa.Connection, line: str, fork: Fork) -> None:
    column = advisories.c

    def update(where: sa.ColumnElement[bool], **values: object) -> None:
        connection.execute(advisories.update().where(column.line == line, ~column.abandoned, where).values(**values))

    later = column.t > fork.heard_t
    gone = connection.scalars(sa.select(column.id).where(column.line == line, ~column.abandoned, later)).all()
    update(later & (column.status == Status.WAITING), status=Status.SUPERSEDED)
    update(later, abandoned=True, incident_over=True)
    update(column.replaced_by.in_(gone) & (column.status == Status.SUPERSEDED), status=Status.WAITING)
    update(column.replaced_by.in_(gone), replaced_by=None)
    update(column.incident == (fork.open_incident or 0), incident_over=False)


def _inherit(connection: sa.Connection, table: sa.Table, parent: RunKey, child: RunKey, until_t: float) -> None:
    names = [column.name for column in table.c if column.name not in ("id", "run")]
    rows = sa.select(*(table.c[name] for name in names), sa.literal(child.run)).order_by(table.c.id)
    rows = rows.where(table.c.line == parent.line, table.c.run == parent.run, table.c.t <= until_t)
    connection.execute(table.insert().from_select([*names, "run"], rows))
