"""Connections and transactions, on SQLite or PostgreSQL, with every failure turned into a `StoreError`."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, SQLAlchemyError, StatementError

from beltwatch.errors import BadInput, StoreError, Unstorable

BUSY_TIMEOUT_S = 5


def parse_url(target: str) -> sa.URL:
    """A file path or a database URL."""
    if "://" not in target:
        return sa.URL.create("sqlite", database=str(Path(target).expanduser().resolve()))
    try:
        url = sa.make_url(target.replace("postgres://", "postgresql://", 1))
    except (ArgumentError, ValueError) as error:
        raise BadInput("BELTWATCH_DB is neither a file path nor a database URL.") from error
    if url.get_backend_name() == "postgresql":
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return parse_url(url.database)
    raise BadInput("BELTWATCH_DB must be a file path, a sqlite:/// URL of a file, or a postgresql:// URL.")


class Database:
    def __init__(self, target: str) -> None:
        url = parse_url(target)
        self.path = Path(url.database) if url.get_backend_name() == "sqlite" and url.database else None
        self.name = str(self.path) if self.path else url.set(query={}).render_as_string(hide_password=True)
        self.engine = _sqlite_engine(url) if self.path else _postgres_engine(url)
        self._inode: int | None = None
        self._open = threading.local()
        # SQLite has one writer at a time. Queueing here is fairer and quicker than its own sleep and retry.
        self._writer = threading.Lock() if self.path else None

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        if connection := getattr(self._open, "connection", None):
            yield connection
            return
        with self._translated("read"):
            self._check_file()
            with self.engine.connect() as connection:
                yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction, durable once the block ends. A `write` inside another joins it."""
        if connection := getattr(self._open, "connection", None):
            yield connection
            return
        with self._translated("written"), self._turn_to_write():
            self._check_file()
            with self.engine.connect() as connection, connection.begin():
                if self.path:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                self._open.connection = connection
                try:
                    yield connection
                finally:
                    self._open.connection = None

    def pin_file(self) -> None:
        """From now on, notice if the file goes: SQLite would carry on writing to one that nobody can open."""
        if self.path:
            self._inode = self.path.stat().st_ino

    def close(self) -> None:
        self.engine.dispose()

    def _check_file(self) -> None:
        if self.path is None or self._inode is None:
            return
        if not self.path.exists():
            raise StoreError(f"The store {self.name} is gone. Put it back, or restart Beltwatch to begin a new one.")
        if self.path.stat().st_ino != self._inode:
            raise StoreError(f"The store {self.name} has been replaced by another file. Restart Beltwatch to use it.")

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        if self._writer and not self._writer.acquire(timeout=2 * BUSY_TIMEOUT_S):
            raise StoreError(f"The store {self.name} could not be written: it is busy.")
        try:
            yield
        finally:
            if self._writer:
                self._writer.release()

    @contextmanager
    def _translated(self, done: str) -> Iterator[None]:
        try:
            yield
        except (JSONDecodeError, ValidationError) as error:
            raise StoreError(f"The store {self.name} holds a damaged row. Restore a backup.") from error
        except (SQLAlchemyError, sqlite3.Error, OSError) as error:
            cause = str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]
            is_the_value = type(error) is StatementError or isinstance(error, DataError)
            failure = Unstorable if is_the_value else StoreError
            raise failure(f"The store {self.name} could not be {done}: {cause}.") from error


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, connect_args={"timeout": BUSY_TIMEOUT_S}, pool_size=8, max_overflow=-1)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.isolation_level = None  # `write` begins its own transactions, which then cover DDL too
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")  # what is forgotten is overwritten
        connection.create_function("lower", 1, _lower, deterministic=True)

    return engine


def _lower(text: str | None) -> str | None:
    """SQLite's own knows only A to Z."""
    return text.lower() if isinstance(text, str) else text


def _postgres_engine(url: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(
            url, pool_pre_ping=True, max_overflow=60, connect_args={"connect_timeout": BUSY_TIMEOUT_S}
        )
    except ImportError as error:
        raise BadInput('PostgreSQL needs the postgres extra: pip install ".[postgres]" in the project.') from error
