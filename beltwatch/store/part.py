"""What each part of the store, such as `Store.alarms`, reads and writes with."""

from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sa

from agent import codec
from beltwatch.store.database import Database

T = TypeVar("T")


class StorePart:
    """Each helper joins the thread's transaction, if one is open."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def _scalar(self, query: sa.Executable) -> Any:
        with self._database.read() as connection:
            return connection.scalar(query)

    def _scalars(self, query: sa.Executable) -> list[Any]:
        with self._database.read() as connection:
            return list(connection.scalars(query))

    def _rows(self, make: Callable[..., T], query: sa.Executable) -> list[T]:
        """`make` is given each row's columns by name. It runs inside the read, which reports a damaged row."""
        with self._database.read() as connection:
            return [make(**row) for row in connection.execute(query).mappings()]

    def _decoded(self, record_type: type[T], query: sa.Executable) -> list[T]:
        """For a record that holds enums, tuples or other records."""
        return self._rows(lambda **row: codec.load(record_type, row), query)

    def _execute(self, *statements: sa.Executable) -> None:
        """In one transaction."""
        with self._database.write() as connection:
            for statement in statements:
                connection.execute(statement)
