"""The site that each run ran under."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("runs", sa.Column("site", sa.Text()))
    op.create_table(
        "sites", sa.Column("digest", sa.Text(), primary_key=True), sa.Column("text", sa.Text(), nullable=False)
    )
