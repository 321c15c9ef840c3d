"""The class in progress, the lines that the server runs and who sits at each, and what passes are checked against."""

import secrets
import time
from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from beltwatch.store.database import Database
from beltwatch.store.queries import columns_of
from beltwatch.store.records import Seat
from beltwatch.store.tables import classes, keys, now, seats, signed_out

SIGNING = "signing"


@dataclass(frozen=True, slots=True)
class ClassRecord:
    id: int
    code: str
    started_at: datetime
    memory: str | None


class Classes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def current(self) -> ClassRecord | None:
        query = sa.select(*columns_of(ClassRecord, classes)).where(classes.c.ended_at.is_(None))
        with self._database.read() as connection:
            row = connection.execute(query).first()
        return ClassRecord(**row._mapping) if row else None

    def start(self, code: str) -> None:
        with self._database.write() as connection:
            connection.execute(classes.insert().values(code=code, started_at=now()))

    def end(self) -> None:
        with self._database.write() as connection:
            connection.execute(classes.update().where(classes.c.ended_at.is_(None)).values(ended_at=now()))

    def set_memory(self, strategy: str) -> None:
        with self._database.write() as connection:
            connection.execute(classes.update().where(classes.c.ended_at.is_(None)).values(memory=strategy))

    def seats(self) -> list[Seat]:
        with self._database.read() as connection:
            return [Seat(**row._mapping) for row in connection.execute(sa.select(seats).order_by(seats.c.line))]

    def put_seat(self, seat: Seat) -> None:
        with self._database.write() as connection:
            connection.execute(seats.delete().where(seats.c.line == seat.line))
            connection.execute(seats.insert().values(asdict(seat)))

    def remove_seat(self, line: str) -> None:
        with self._database.write() as connection:
            connection.execute(seats.delete().where(seats.c.line == line))
            connection.execute(seats.update().where(seats.c.reviews == line).values(reviews=None))

    def signing_key(self) -> str:
        """Made on first use and kept, so that a class stays signed in across a restart."""
        with self._database.read() as connection:
            key = connection.scalar(sa.select(keys.c.value).where(keys.c.name == SIGNING))
        if key is None:
            with self._database.write() as connection:
                connection.execute(keys.insert().values(name=SIGNING, value=(key := secrets.token_hex(32))))
        return str(key)

    def signed_out(self) -> set[str]:
        with self._database.read() as connection:
            return set(connection.scalars(sa.select(signed_out.c.id)))

    def sign_out(self, pass_id: str, expires_at: float) -> None:
        """A pass is listed only until it would have expired anyway."""
        with self._database.write() as connection:
            connection.execute(signed_out.delete().where(signed_out.c.expires_at < time.time()))
            connection.execute(signed_out.insert().values(id=pass_id, expires_at=expires_at))
