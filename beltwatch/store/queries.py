"""Pieces of SQL that the queries on several tables share."""

from dataclasses import fields
from typing import Any, cast

import sqlalchemy as sa

from beltwatch.errors import printable
from beltwatch.store.tables import runs

MAX_ID = 2**63 - 1
MAX_SEARCHED_WORDS = 20


def matching(text: str, *columns: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    """Match rows that have every word of `text` in one of the columns, in any case. `%` and `_` are no wildcards."""
    words = printable(text).split()[:MAX_SEARCHED_WORDS]
    conditions = [sa.or_(*(column.icontains(word, autoescape=True) for column in columns)) for word in words]
    return sa.and_(sa.true(), *conditions)


def columns_of(record_type: Any, table: sa.Table) -> list[sa.Column[Any]]:
    """Return the table's columns that are named like fields of a dataclass."""
    return [table.c[field.name] for field in fields(record_type) if field.name in table.c]


def inserted_id(connection: sa.Connection, insert: sa.Insert) -> int:
    """Insert a row and return its id. It needs no RETURNING, which SQLite lacks before 3.35."""
    return cast(tuple[int], connection.execute(insert).inserted_primary_key)[0]


def has_id(table: sa.Table, row_id: int) -> sa.ColumnElement[bool]:
    """Match the row with this id. An id that is too large for the database matches nothing, and raises no error."""
    return table.c.id == row_id if 0 <= row_id <= MAX_ID else sa.false()


def equals(column: sa.Column[Any], value: object | None) -> sa.ColumnElement[bool]:
    """Match rows in which the column has this value, or every row if the value is None."""
    return sa.true() if value is None else column == value


def of_run(table: sa.Table, line: str, run: int | None = None) -> sa.ColumnElement[bool]:
    """Match the rows of one run of a line. With no run, match those of every run that no rewind has replaced."""
    if run is not None:
        return (table.c.line == line) & (table.c.run == run)
    abandoned = sa.select(runs.c.run).where(runs.c.line == line, runs.c.abandoned)
    return (table.c.line == line) & table.c.run.not_in(abandoned)
