"""Indexes that give a line's newest rows without sorting all of them."""

from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_index("alarms_by_line", "alarms", ["line", "id"])
    op.create_index("advisories_by_line", "advisories", ["line", "id", "status"])
    op.create_index("audit_by_line", "audit", ["line", "id"])
