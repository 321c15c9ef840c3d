"""Only one process may drive a line. A hold ends with its process, however that ends."""

from hashlib import sha256

import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy.exc import SQLAlchemyError

from beltwatch.errors import StoreError
from beltwatch.store.database import Database


class LineHeld(StoreError):
    def __init__(self, line: str) -> None:
        super().__init__(f"The line {line} is held by a running Beltwatch server or command. Stop it, or use another.")


class Hold:
    """A file lock beside a SQLite store; an advisory lock in PostgreSQL."""

    def __init__(self, database: Database, line: str) -> None:
        self._database, self._line = database, line
        self._key = int.from_bytes(sha256(line.encode()).digest()[:7])
        self._connection: sa.Connection | None = None
        self._file = FileLock(f"{database.path}.{self._key:x}.lock", thread_local=False) if database.path else None
        self.renew()

    def renew(self) -> None:
        """Take the hold, or take it again after a lost connection. Raises `LineHeld` if another has it."""
        try:
            if self._file is None:
                self._renew_on_server()
            elif not self._file.is_locked:
                self._file.acquire(blocking=False)
        except Timeout as error:
            raise LineHeld(self._line) from error
        except (OSError, SQLAlchemyError) as error:
            self.release()
            raise StoreError(f"The store {self._database.name} could not be reached to hold {self._line}.") from error

    def release(self) -> None:
        if self._file:
            self._file.release()
        if self._connection:
            self._connection.invalidate()  # ends the session, and its lock with it
            self._connection.close()
            self._connection = None

    def _renew_on_server(self) -> None:
        if self._connection:
            self._connection.execute(sa.select(1))
            return
        self._connection = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        if not self._connection.scalar(sa.select(sa.func.pg_try_advisory_lock(sa.cast(self._key, sa.BigInteger)))):
            self.release()
            raise LineHeld(self._line)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.release()
