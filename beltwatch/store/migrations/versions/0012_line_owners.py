"""A trainee's line records whose it is, so that erasing the person can find it after the class has ended."""

import json
import re

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

SLUG_CHARS = 30


def upgrade() -> None:
    op.add_column("lines", sa.Column("person", sa.BigInteger))
    connection = op.get_bind()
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
        try:
            names.append((person, str(json.loads(debrief)["trainee"])))
        except (ValueError, LookupError, TypeError):
            continue  # a damaged row is reported when it is read
    return names + [(person.id, person.name) for person in connection.execute(sa.text("SELECT id, name FROM people"))]


def _slug(name: str) -> str:
    return re.sub(r"\W+", "-", name.lower())[:SLUG_CHARS].strip("-") or "trainee"
