"""The class in progress, the lines that the server runs and who sits at each, and what passes are checked against."""

import secrets
import time
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from beltwatch.store.part import StorePart
from beltwatch.store.queries import columns_of
from beltwatch.store.records import Seat
from beltwatch.store.tables import classes, keys, lines, now, seats, signed_out

SIGNING = "signing"


@dataclass(frozen=True, slots=True)
class ClassRecord:
    id: int
    code: str
    memory: str | None


class Classes(StorePart):
    def current(self) -> ClassRecord | None:
        query = sa.select(*columns_of(ClassRecord, classes)).where(classes.c.ended_at.is_(None))
        return self._first(ClassRecord, query)

    def start(self, code: str) -> None:
        self._execute(classes.insert().values(code=code, started_at=now()))

    def end(self) -> None:
        self._execute(classes.update().where(classes.c.ended_at.is_(None)).values(ended_at=now()))

    def set_memory(self, strategy: str) -> None:
        self._execute(classes.update().where(classes.c.ended_at.is_(None)).values(memory=strategy))

    def seats(self) -> list[Seat]:
        return self._decoded(Seat, sa.select(seats).order_by(seats.c.line))

    def put_seat(self, seat: Seat) -> None:
        self._execute(
            seats.delete().where(seats.c.line == seat.line),
            seats.insert().values(asdict(seat)),
            lines.update().where(lines.c.name == seat.line).values(person=seat.person),
        )

    def remove_seat(self, line: str) -> None:
        self._execute(
            seats.delete().where(seats.c.line == line),
            seats.update().where(seats.c.reviews == line).values(reviews=None),
        )

    def signing_key(self) -> str:
        """Return the key that signs passes. It is made once and kept, so that a sign-in outlasts a restart."""
        key = self._scalar(sa.select(keys.c.value).where(keys.c.name == SIGNING))
        if key is None:
            key = secrets.token_hex(32)
            self._execute(keys.insert().values(name=SIGNING, value=key))
        return str(key)

    def signed_out(self) -> set[str]:
        """Return the ids of the passes that have been signed out."""
        return set(self._scalars(sa.select(signed_out.c.id)))

    def sign_out(self, pass_id: str, expires_at: float) -> None:
        """List a pass as signed out, until it would have expired anyway."""
        self._execute(
            signed_out.delete().where(signed_out.c.expires_at < time.time()),
            signed_out.insert().values(id=pass_id, expires_at=expires_at),
        )
