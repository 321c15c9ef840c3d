"""Memory items: the agent's `ItemStore`."""

from collections.abc import Sequence

import sqlalchemy as sa

from agent.memory.items import Erase, Item, ItemKind, Owner
from beltwatch.store.database import Database
from beltwatch.store.queries import has_id
from beltwatch.store.tables import items

KEPT_VERSIONS = 5


def _owned_by(owner: Owner) -> sa.ColumnElement[bool]:
    return (items.c.line == owner.line) & (items.c.person == owner.person)


def _versions_of(owner: Owner, kind: ItemKind, key: str) -> sa.ColumnElement[bool]:
    return _owned_by(owner) & (items.c.kind == kind) & (items.c.key == key)


class Items:
    def __init__(self, database: Database) -> None:
        self._database = database

    def load(self, owner: Owner) -> list[Item]:
        return self._select(_owned_by(owner), ~items.c.superseded)

    def owners(self, person: str) -> list[Owner]:
        """Every owner that stands for this person."""
        query = sa.select(items.c.line).where(items.c.person == person).distinct().order_by(items.c.line)
        with self._database.read() as connection:
            return [Owner(line, person) for line in connection.scalars(query)] if person else []

    def get(self, item_id: int) -> Item | None:
        """Any version."""
        return next(iter(self._select(has_id(items, item_id))), None)

    def superseded(self, item: Item) -> list[Item]:
        """The earlier versions of an item, oldest first."""
        return self._select(_versions_of(item.owner, item.kind, item.key), items.c.superseded)

    def apply(self, owner: Owner, changes: Sequence[Item | Erase]) -> None:
        with self._database.write() as connection:
            freed: dict[tuple[ItemKind, str], dict[str, int]] = {}  # erased and put back at once, an item keeps its id
            for change in changes:
                versions = _versions_of(owner, change.kind, change.key)
                if isinstance(change, Erase):
                    if ids := connection.scalars(items.delete().where(versions).returning(items.c.id)).all():
                        freed[change.kind, change.key] = {"id": max(ids)}
                    continue
                count = connection.execute(items.update().where(versions).values(superseded=True)).rowcount
                if count >= KEPT_VERSIONS:
                    oldest = connection.scalar(sa.select(sa.func.min(items.c.id)).where(versions))
                    connection.execute(items.delete().where(items.c.id == oldest))
                values = {name: getattr(change, name) for name in ("kind", "key", "text", "source", "t", "expires_t")}
                owned = {"line": owner.line, "person": owner.person, "body": dict(change.body), "superseded": False}
                connection.execute(items.insert(), values | owned | freed.pop((change.kind, change.key), {}))

    def _select(self, *where: sa.ColumnElement[bool]) -> list[Item]:
        with self._database.read() as connection:
            return list(map(_item, connection.execute(sa.select(items).where(*where).order_by(items.c.id)).mappings()))


def _item(row: sa.RowMapping) -> Item:
    plain = {name: row[name] for name in ("id", "key", "text", "body", "source", "t", "expires_t")}
    return Item(Owner(row["line"], row["person"]), ItemKind(row["kind"]), **plain)
