"""Each advisory's title, and whether each call went to a model."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("calls", sa.Column("sent", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE calls SET sent = (model <> 'built-in')")
    _add_titles()


def _add_titles() -> None:
    """The audit trail has each advisory's title, as the reason on the row that opened it."""
    connection = op.get_bind()
    advisories = sa.table("advisories", sa.column("id"), sa.column("advice", sa.JSON))
    opened = connection.execute(sa.text("SELECT advisory, reason FROM audit WHERE action = 'opened'"))
    titles = {row.advisory: row.reason for row in opened}
    for row_id, advice in connection.execute(advisories.select()).all():
        titled = advice | {"title": titles.get(row_id, advice["cause"])}
        connection.execute(advisories.update().where(advisories.c.id == row_id).values(advice=titled))
