"""Classes, served lines and drills; rewound runs, planted advisories and unsafe acts."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    row_id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.add_column("runs", sa.Column("parent", sa.Integer(), nullable=True))
    for table, flag in (
        ("runs", "abandoned"),
        ("commands", "unsafe"),
        ("advisories", "planted"),
        ("advisories", "revealed"),
        ("advisories", "abandoned"),
    ):
        op.add_column(table, sa.Column(flag, sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "classes",
        sa.Column("id", row_id, primary_key=True),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
    )
    op.create_table(
        "seats",
        sa.Column("line", sa.Text(), primary_key=True),
        sa.Column("trainee", sa.Text(), nullable=False),
        sa.Column("browser", sa.Text(), nullable=False),
        sa.Column("reviews", sa.Text(), nullable=True),
    )
    op.create_table(
        "drills",
        sa.Column("id", row_id, primary_key=True),
        sa.Column("line", sa.Text(), nullable=False),
        sa.Column("run", sa.Integer(), nullable=False),
        sa.Column("t", sa.Double(), nullable=False),
        sa.Column("class_id", sa.BigInteger(), nullable=True),
        sa.Column("debrief", sa.JSON(), nullable=False),
    )
    op.create_index("drills_by_line", "drills", ["line", "id"])
    op.create_table(
        "keys",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("value", sa.Text(), nullable=False),
    )
