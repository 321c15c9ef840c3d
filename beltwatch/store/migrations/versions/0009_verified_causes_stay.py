"""A memory item that holds a verified cause loses its expiry."""

from math import inf
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ITEMS = sa.table("items", sa.column("id"), sa.column("kind"), sa.column("body", sa.JSON()), sa.column("expires_t"))


def upgrade() -> None:
    connection = op.get_bind()
    rows = connection.execute(sa.select(ITEMS.c.id, ITEMS.c.body).where(ITEMS.c.kind.in_(("episode", "fact"))))
    if verified := [{"row_id": row_id} for row_id, body in rows if _is_verified(body)]:
        connection.execute(ITEMS.update().where(ITEMS.c.id == sa.bindparam("row_id")).values(expires_t=inf), verified)


def _is_verified(body: dict[str, Any]) -> bool:
    """Whether a fact counts a cause, or an episode has one from a repair, a correction or a decision."""
    review = body.get("review") or {}
    return bool(body.get("cause") or body.get("found") or body.get("named") or review.get("cause"))
