"""A plant keeps its files, its zone and its joined conveyors; a name holds a stretch of records; incidents are flat."""

import json
import re
import zlib
from collections import defaultdict
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

DAY_S = 86_400
NEW_SPAN = ("end_t", "seen_t", "seen_end_t")
DAMAGE = (ValueError, TypeError, KeyError, zlib.error)  # a damaged row is left as it is, to be reported when it is read


def _table(name: str, *columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns))


def upgrade() -> None:
    op.add_column("plants", sa.Column("zone", sa.Text, nullable=False, server_default=""))
    op.add_column("plants", sa.Column("spellings", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("plant_imports", sa.Column("site", sa.Text))
    op.add_column("plant_imports", sa.Column("gap_s", sa.Double))
    op.add_column("plant_days", sa.Column("file", sa.Integer))
    for name in NEW_SPAN:
        op.add_column("plant_causes", sa.Column(name, sa.Double, nullable=False, server_default="0"))
    op.add_column("plant_causes", sa.Column("is_shown", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("plant_causes", sa.Column("offset_s", sa.Double))
    op.create_table(
        "plant_files",
        sa.Column("import_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("file", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("plant", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    # Which import brought the site or the gap was not kept, so each is taken to have brought them.
    op.execute(
        "UPDATE plant_imports SET site = (SELECT site FROM plants WHERE plants.key = plant_imports.plant),"
        " gap_s = (SELECT gap_s FROM plants WHERE plants.key = plant_imports.plant)"
    )
    op.execute("UPDATE plant_causes SET end_t = t, seen_t = t, seen_end_t = t")
    _list_conveyors(op.get_bind())
    _flatten_incidents(op.get_bind())


def _list_conveyors(connection: sa.Connection) -> None:
    """Note whether each file is a log, and the conveyors that its import holds on its days."""
    days = defaultdict(list)
    for import_id, asset, day in connection.execute(sa.text("SELECT import_id, asset, day FROM plant_days")):
        days[import_id].append((asset, day))
    imports = sa.table("plant_imports", sa.column("id"), sa.column("files", sa.JSON()))
    for import_id, text in connection.execute(sa.select(imports.c.id, sa.cast(imports.c.files, sa.Text))).all():
        with suppress(*DAMAGE):
            files = json.loads(text)
            for file in files:
                file["is_log"] = re.match(r"[\d,]+ alarm", file["summary"]) is not None
                first, last = file["first_t"] // DAY_S, file["last_t"] // DAY_S
                file["conveyors"] = sorted({asset for asset, day in days[import_id] if first <= day <= last})
            connection.execute(imports.update().where(imports.c.id == import_id).values(files=files))


def _flatten_incidents(connection: sa.Connection) -> None:
    keys: list[sa.ColumnClause[Any]] = [sa.column(name) for name in ("plant", "asset", "number")]
    incidents = sa.table("plant_incidents", *keys, sa.column("summary", sa.JSON()))
    query: sa.Select[*tuple[Any, ...]] = sa.select(*keys, sa.cast(incidents.c.summary, sa.Text)).select_from(incidents)
    update = incidents.update().where(*(column == sa.bindparam(f"of_{column.name}") for column in keys))
    rows = []
    for plant, asset, number, text in connection.execute(query).all():
        with suppress(*DAMAGE):
            old, key = json.loads(text), {"of_plant": plant, "of_asset": asset, "of_number": number}
            verified = _verified(connection, plant, old) if old["named"] else None
            rows.append(key | {"summary": _flat(old) | {"verified": verified}})
    if rows:
        connection.execute(update, rows)


def _flat(old: dict[str, Any]) -> dict[str, Any]:
    facts = dict(old["facts"])
    renamed = {"first_code": facts.pop("kind"), "waited": facts.pop("waited_t")}
    return {"conveyor": old["asset"], "number": old["number"], "diagnosis": old["diagnosis"], **facts, **renamed}


def _verified(connection: sa.Connection, plant: str, old: dict[str, Any]) -> dict[str, Any]:
    """The verified cause of a named incident. Its names are stretched from one moment to all of its signs."""
    incidents = _table("plant_incidents", "plant", "asset", "number", "detail")
    causes = _table("plant_causes", "plant", "asset", "cause", "steps", "at", "t", *NEW_SPAN, "is_shown")
    own = incidents.c.plant == plant, incidents.c.asset == old["asset"], incidents.c.number == old["number"]
    start_t, end_t = old["facts"]["start_t"], old["facts"]["end_t"]
    last_sign_t, steps = start_t, []
    names = causes.c.plant == plant, causes.c.asset == old["asset"], causes.c.t.between(start_t, end_t)
    with suppress(*DAMAGE):
        detail = json.loads(zlib.decompress(connection.scalar(sa.select(incidents.c.detail).where(*own))))
        last_sign_t = max(seen["t"] for seen in detail["observations"])
        latest = sa.select(sa.cast(causes.c.steps, sa.Text)).where(*names).order_by(causes.c.at.desc()).limit(1)
        steps = json.loads(connection.scalar(latest) or "[]")
    spans: dict[str, Any] = {"end_t": sa.case((causes.c.t > last_sign_t, causes.c.t), else_=last_sign_t)}
    spans |= {"seen_t": start_t, "seen_end_t": last_sign_t, "is_shown": causes.c.cause == old["named"]}
    connection.execute(causes.update().where(*names).values(spans))
    return {"found": [{"cause": old["named"]}], "how": "naming", "who": old["named_by"], "steps": steps}
