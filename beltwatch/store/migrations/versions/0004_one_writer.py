"""Holds, forgettings, advisories' versions, titles and steps, tickets' browsers, ended passes, and sent calls."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

RESETS = "SELECT line, 0, NULL, '', t, 0, 0 FROM audit WHERE action = 'reset memory'"
# The audit trail does not say which episode was forgotten, so every closed incident that has none counts as that.
FORGOTTEN_EPISODES = """
SELECT v.line, 0, 'episode', CAST(v.incident AS TEXT), l.t, min(v.t), max(v.t)
FROM verdicts v JOIN lines l ON l.name = v.line
WHERE v.incident NOT IN (0, l.open_incident)
AND v.line IN (SELECT line FROM audit WHERE substr(action, 1, 6) = 'forgot')
AND v.run NOT IN (SELECT run FROM runs WHERE line = v.line AND abandoned)
AND NOT EXISTS (SELECT 1 FROM items WHERE line = v.line AND kind = 'episode' AND key = CAST(v.incident AS TEXT))
GROUP BY v.line, v.incident, l.t"""


def upgrade() -> None:
    op.add_column("calls", sa.Column("sent", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE calls SET sent = (model <> 'built-in')")
    op.add_column("lines", sa.Column("holder", sa.Text()))
    op.add_column("advisories", sa.Column("version", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("advisories", sa.Column("true_steps", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("tickets", sa.Column("browser", sa.Text(), nullable=False, server_default=""))
    op.create_table(
        "signed_out", sa.Column("id", sa.Text(), nullable=False), sa.Column("expires_at", sa.Double(), nullable=False)
    )
    op.create_table(
        "forgettings",
        sa.Column("line", sa.Text(), nullable=False, index=True),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text()),
        sa.Column("key", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Double(), nullable=False) for name in ("t", "from_t", "to_t")),
    )
    op.execute(f"INSERT INTO forgettings {RESETS}")
    op.execute(f"INSERT INTO forgettings {FORGOTTEN_EPISODES}")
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
