"""A memory item that holds a verified cause loses its expiry."""

import json
from math import inf

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ITEMS = sa.table("items", sa.column("id"), sa.column("kind"), sa.column("body"), sa.column("expires_t"))


def upgrade() -> None:
    connection = op.get_bind()
    query = sa.select(ITEMS.c.id, sa.cast(ITEMS.c.body, sa.Text())).where(ITEMS.c.kind.in_(("episode", "fact")))
    if verified := [{"row_id": row_id} for row_id, body in connection.execute(query) if _is_verified(body)]:
        connection.execute(ITEMS.update().where(ITEMS.c.id == sa.bindparam("row_id")).values(expires_t=inf), verified)


def _is_verified(text: str) -> bool:
    """Whether a fact counts a cause, or an episode has one from a repair, a correction or a decision."""
    try:
        body = json.loads(text)
        review = body.get("review") or {}
        return bool(body.get("cause") or body.get("found") or body.get("named") or review.get("cause"))
    except (ValueError, AttributeError):
        return False  # a damaged row is reported when it is read, and must not keep the store shut
