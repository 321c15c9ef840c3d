"""Plants' imported histories."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

ROW_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _needed(kind: sa.types.TypeEngine, *names: str) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    op.create_table(
        "plants",
        sa.Column("key", sa.Text(), primary_key=True),
        *_needed(sa.Text(), "name", "revision", "site"),
        *_needed(sa.Double(), "gap_s"),
    )
    op.create_table(
        "plant_imports",
        sa.Column("id", ROW_ID, primary_key=True),
        *_needed(sa.Text(), "plant", "by"),
        *_needed(sa.DateTime(), "at"),
        *_needed(sa.JSON(), "files"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "plant_days",
        *_needed(sa.Text(), "plant", "asset", "kind"),
        *_needed(sa.BigInteger(), "day", "import_id"),
        *_needed(sa.LargeBinary(), "data"),
    )
    op.create_index("plant_days_by_asset", "plant_days", ["plant", "asset", "day"])
    op.create_table(
        "plant_incidents",
        *_needed(sa.Text(), "plant", "asset"),
        *_needed(sa.BigInteger(), "number"),
        *_needed(sa.JSON(), "summary"),
        *_needed(sa.LargeBinary(), "detail"),
        sa.PrimaryKeyConstraint("plant", "asset", "number"),
    )
    op.create_table(
        "plant_causes",
        *_needed(sa.Text(), "plant", "asset", "cause", "by"),
        *_needed(sa.Double(), "t"),
        *_needed(sa.JSON(), "steps"),
        *_needed(sa.DateTime(), "at"),
    )
