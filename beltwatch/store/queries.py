"""Pieces that several tables' queries share."""

from dataclasses import fields
from typing import Any, cast

import sqlalchemy as sa

from beltwatch.store.tables import runs

MAX_ID = 2**63 - 1


def matching(text: str, *columns: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    """Every word of `text` is in one of the columns, in any case. `%` and `_` are only characters."""
    words = text.split()[:20]
    return sa.and_(sa.true(), *(sa.or_(*(each.icontains(word, autoescape=True) for each in columns)) for word in words))


def columns_of(record_type: Any, table: sa.Table) -> list[sa.Column[Any]]:
    return [table.c[field.name] for field in fields(record_type) if field.name in table.c]


def inserted_id(connection: sa.Connection, insert: sa.Insert) -> int:
    """Without RETURNING where there is none, as in SQLite before 3.35."""
    return cast(tuple[int], connection.execute(insert).inserted_primary_key)[0]


def has_id(table: sa.Table, row_id: int) -> sa.ColumnElement[bool]:
    """An id too large for the database matches nothing, where it would otherwise raise."""
    return table.c.id == row_id if 0 <= row_id <= MAX_ID else sa.false()


def equals(column: sa.Column[Any], value: object | None) -> sa.ColumnElement[bool]:
    """No filter where `value` is None."""
    return sa.true() if value is None else column == value


def of_run(table: sa.Table, line: str, run: int | None = None) -> sa.ColumnElement[bool]:
    """One run of a line, or else every run that stands: one that was rewound lives on in its child."""
    abandoned = sa.select(runs.c.run).where(runs.c.line == line, runs.c.abandoned)
    return (table.c.line == line) & (table.c.run.not_in(abandoned) if run is None else table.c.run == run)
