"""Plants' imported histories: what each import brought, the incidents found in it, and the causes that people named."""

import secrets
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column
from sqlalchemy.dialects import postgresql, sqlite

from beltwatch.errors import BeltwatchError
from beltwatch.store.part import StorePart
from beltwatch.store.queries import columns_of, equals, inserted_id
from beltwatch.store.tables import RowId, Text, WallTime, metadata, now

plants = sa.Table(
    "plants",
    metadata,
    Column("key", Text, primary_key=True),  # its name in lower case
    Column("name", Text, nullable=False),
    Column("revision", Text, nullable=False),  # new with every change
    Column("site", Text, nullable=False),  # the text of the site file that it was diagnosed under
    Column("gap_s", sa.Double, nullable=False),
)
imports = sa.Table(
    "plant_imports",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("plant", Text, nullable=False),
    Column("by", Text, nullable=False),
    Column("at", WallTime, nullable=False),
    Column("files", sa.JSON, nullable=False),
    sqlite_autoincrement=True,
)
days = sa.Table(  # each import keeps all its rows, so that undoing one leaves those that another brought too
    "plant_days",
    metadata,
    *(Column(name, Text, nullable=False) for name in ("plant", "asset", "kind")),
    Column("day", sa.BigInteger, nullable=False),  # since 1970
    Column("import_id", sa.BigInteger, nullable=False),
    Column("data", sa.LargeBinary, nullable=False),
    sa.Index("plant_days_by_asset", "plant", "asset", "day"),
)
incidents = sa.Table(
    "plant_incidents",
    metadata,
    Column("plant", Text, primary_key=True),
    Column("asset", Text, primary_key=True),
    Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
    Column("summary", sa.JSON, nullable=False),
    Column("detail", sa.LargeBinary, nullable=False),
)
causes = sa.Table(
    "plant_causes",
    metadata,
    *(Column(name, Text, nullable=False) for name in ("plant", "asset", "cause", "by")),
    Column("t", sa.Double, nullable=False),  # it belongs to whichever incident holds this moment
    Column("steps", sa.JSON, nullable=False),
    Column("at", WallTime, nullable=False),
)


class Overtaken(BeltwatchError):
    """Someone else changed the plant meanwhile."""


@dataclass(frozen=True, slots=True)
class PlantRow:
    name: str
    revision: str  # empty for a plant that is not stored yet
    site: str
    gap_s: float

    @property
    def key(self) -> str:
        return self.name.casefold()


@dataclass(frozen=True, slots=True)
class ImportRow:
    id: int
    by: str
    at: datetime
    files: list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class DayRow:
    """One day of one conveyor's alarms, or of one of its signals, packed."""

    asset: str
    kind: str
    day: int
    data: bytes = b""
    import_id: int = 0


@dataclass(frozen=True, slots=True)
class IncidentRow:
    asset: str
    number: int
    summary: dict[str, Any]
    detail: bytes


@dataclass(frozen=True, slots=True)
class CauseRow:
    asset: str
    t: float
    cause: str
    steps: Sequence[str]
    by: str
    at: datetime


@dataclass(frozen=True, slots=True)
class PlantChange:
    by: str = ""
    files: Sequence[dict[str, Any]] = ()  # those of a new import
    days: Sequence[DayRow] = ()
    undone: int | None = None
    # By conveyor: how many it has now, and those that have changed.
    incidents: Mapping[str, tuple[int, Sequence[IncidentRow]]] = field(default_factory=dict)
    causes: Mapping[str, Sequence[CauseRow]] = field(default_factory=dict)  # all of that conveyor's


class Plants(StorePart):
    def all(self) -> list[PlantRow]:
        return self._rows(PlantRow, sa.select(*columns_of(PlantRow, plants)).order_by(plants.c.key))

    def get(self, name: str) -> PlantRow | None:
        query = sa.select(*columns_of(PlantRow, plants)).where(plants.c.key == name.casefold())
        return next(iter(self._rows(PlantRow, query)), None)

    def imports(self, plant: PlantRow) -> list[ImportRow]:
        """Newest first."""
        query = sa.select(*columns_of(ImportRow, imports)).where(imports.c.plant == plant.key)
        return self._rows(ImportRow, query.order_by(imports.c.id.desc()))

    def day_list(self, plant: PlantRow) -> list[DayRow]:
        """Without their data, in the order that they were imported."""
        query = sa.select(days.c.asset, days.c.kind, days.c.day, days.c.import_id).where(days.c.plant == plant.key)
        return self._rows(DayRow, query.order_by(days.c.import_id))

    def days(self, plant: PlantRow, asset: str, kinds: Collection[str], first: int, last: int) -> list[DayRow]:
        query = sa.select(*columns_of(DayRow, days)).where(days.c.plant == plant.key, days.c.asset == asset)
        query = query.where(days.c.kind.in_(kinds), days.c.day.between(first, last))
        return self._rows(DayRow, query.order_by(days.c.import_id))

    def incidents(self, plant: PlantRow, asset: str, number: int | None = None) -> list[IncidentRow]:
        query = sa.select(*columns_of(IncidentRow, incidents)).where(incidents.c.plant == plant.key)
        query = query.where(incidents.c.asset == asset, equals(incidents.c.number, number))
        return self._rows(IncidentRow, query.order_by(incidents.c.number))

    def summaries(self, plant: PlantRow) -> list[dict[str, Any]]:
        return self._scalars(sa.select(incidents.c.summary).where(incidents.c.plant == plant.key))

    def causes(self, plant: PlantRow, asset: str) -> list[CauseRow]:
        query = sa.select(*columns_of(CauseRow, causes)).where(causes.c.plant == plant.key, causes.c.asset == asset)
        return self._rows(CauseRow, query.order_by(causes.c.t))

    def change(self, plant: PlantRow, change: PlantChange) -> int | None:
        """All of it or none, and only if the plant is still at its `revision`. Returns the id of a new import."""
        key, values = {"plant": plant.key}, asdict(plant) | {"revision": secrets.token_hex(8)}
        first = (sqlite if self._database.path else postgresql).insert(plants).values(key=plant.key, **values)
        later = plants.update().where(plants.c.key == plant.key, plants.c.revision == plant.revision).values(values)
        with self._database.write() as connection:

            def add(table: sa.Table, rows: Sequence[Any], **more: object) -> None:
                if rows:
                    names = [each.name for each in columns_of(rows[0], table)]
                    connection.execute(
                        table.insert(), [{n: getattr(row, n) for n in names} | key | more for row in rows]
                    )

            claim = later if plant.revision else first.on_conflict_do_nothing()
            if not connection.execute(claim.execution_options(preserve_rowcount=True)).rowcount:
                raise Overtaken(f"Someone else has just changed {plant.name}. Nothing was stored; try again.")
            import_id: int | None = None
            if change.files:
                new = imports.insert().values(**key, by=change.by, at=now(), files=list(change.files))
                import_id = inserted_id(connection, new)
                add(days, change.days, import_id=import_id)
            if change.undone is not None:
                connection.execute(imports.delete().where(imports.c.plant == plant.key, imports.c.id == change.undone))
                connection.execute(days.delete().where(days.c.plant == plant.key, days.c.import_id == change.undone))
            for asset, (count, rows) in change.incidents.items():
                own = incidents.delete().where(incidents.c.plant == plant.key, incidents.c.asset == asset)
                connection.execute(own.where(incidents.c.number > count))
                if rows:
                    numbers = [{"gone": row.number} for row in rows]
                    connection.execute(own.where(incidents.c.number == sa.bindparam("gone")), numbers)
                add(incidents, rows)
            for asset, named in change.causes.items():
                connection.execute(causes.delete().where(causes.c.plant == plant.key, causes.c.asset == asset))
                add(causes, named)
        return import_id

    def delete(self, plant: PlantRow) -> None:
        with self._database.write() as connection:
            connection.execute(plants.delete().where(plants.c.key == plant.key))
            for table in (imports, days, incidents, causes):
                connection.execute(table.delete().where(table.c.plant == plant.key))
