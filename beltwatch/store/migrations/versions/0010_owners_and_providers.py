"""A trainee's line records whose it is, and a call's provider gets a column of its own."""

import json
import re
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

SLUG_CHARS = 30


def upgrade() -> None:
    op.add_column("lines", sa.Column("person", sa.BigInteger))
    op.add_column("calls", sa.Column("provider", sa.Text, nullable=False, server_default=""))
    _find_owners(op.get_bind())
    _split_models(op.get_bind())


def _split_models(connection: sa.Connection) -> None:
    """The provider stood after a tab in the model's name."""
    split = sa.text("UPDATE calls SET model = :model, provider = :provider WHERE model = :both")
    for both in connection.scalars(sa.text("SELECT DISTINCT model FROM calls WHERE model LIKE '%\t%'")).all():
        model, _, provider = both.partition("\t")
        connection.execute(split, {"model": model, "provider": provider, "both": both})


def _find_owners(connection: sa.Connection) -> None:
    """Erasing a person must find their line, even after their class has ended."""
    named_after = {_slug(name): person for person, name in _names(connection)}
    seated = {seat.line: seat.person for seat in connection.execute(sa.text("SELECT line, person FROM seats"))}
    simulated = sa.text("SELECT DISTINCT line FROM runs WHERE seed IS NOT NULL AND line != 'line-1'")
    for line in connection.scalars(simulated).all():
        # A seat says whose the line is. Once the class has ended, only its name does: "ann", then "ann-2".
        person = seated.get(line, named_after.get(line) or named_after.get(re.sub(r"-\d+$", "", line)))
        owned = sa.text("UPDATE lines SET person = :person WHERE name = :line")
        if person:
            connection.execute(owned, {"person": person, "line": line})


def _names(connection: sa.Connection) -> list[tuple[int, str]]:
    """Return each person's id with the names in their debriefs, and then with their present name."""
    names = []
    debriefs = sa.text("SELECT person, CAST(debrief AS TEXT) FROM drills WHERE person IS NOT NULL")
    for person, debrief in connection.execute(debriefs):
        with suppress(ValueError, LookupError, TypeError):  # a damaged row is reported when it is read
            names.append((person, str(json.loads(debrief)["trainee"])))
    return names + [(person.id, person.name) for person in connection.execute(sa.text("SELECT id, name FROM people"))]


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower())[:SLUG_CHARS].strip("-") or "trainee"
