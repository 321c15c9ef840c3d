"""Memory items, of lines and of people."""

from typing import Any

import sqlalchemy as sa

from agent.memory.items import Erase, Item, ItemCache, ItemKind, Owner
from beltwatch.store.lines import Forgetting, Lines
from beltwatch.store.part import StorePart
from beltwatch.store.queries import has_id, matching
from beltwatch.store.tables import items

KEPT_VERSIONS = 5


def _owned_by(owner: Owner) -> sa.ColumnElement[bool]:
    return (items.c.line == owner.line) & (items.c.person == owner.person)


def _episodes_of(owner: Owner) -> sa.ColumnElement[bool]:
    return _owned_by(owner) & (items.c.kind == ItemKind.EPISODE)


def _versions_of(owner: Owner, kind: ItemKind, key: str) -> sa.ColumnElement[bool]:
    return _owned_by(owner) & (items.c.kind == kind) & (items.c.key == key)


class Items(StorePart):
    def load(self, owner: Owner, incident: int | None = None) -> list[Item]:
        """Oldest first. With `incident`, only what a decision on it can change: its episode, and the facts."""
        if incident is None:
            return self._select(_owned_by(owner), ~items.c.superseded)
        episode = self._select(_versions_of(owner, ItemKind.EPISODE, str(incident)), ~items.c.superseded)
        return sorted([*episode, *self.of_kind(owner, ItemKind.FACT)], key=lambda item: item.id)

    def page(self, owner: Owner, t: float, limit: int, offset: int) -> list[Item]:
        """Of those that have not expired by `t`, oldest first."""
        ids = sa.select(items.c.id).where(_owned_by(owner), ~items.c.superseded, items.c.expires_t > t)
        return self._select(items.c.id.in_(ids.order_by(items.c.id).limit(limit).offset(offset).correlate(None)))

    def episode_count(self, owner: Owner) -> int:
        query = sa.select(sa.func.count(items.c.key.distinct())).where(_episodes_of(owner))
        return self._scalar(query) or 0

    def latest_episodes(self, owner: Owner, limit: int, text: str = "") -> list[Item]:
        """Newest first, of those that hold every word of `text`."""
        keys = sa.select(items.c.key).where(_episodes_of(owner)).group_by(items.c.key)
        if text:
            keys = keys.where(~items.c.superseded, matching(text, items.c.text, items.c.source))
        keys = keys.order_by(sa.cast(items.c.key, sa.BigInteger).desc()).limit(limit).correlate(None)
        found = self._select(_episodes_of(owner), items.c.key.in_(keys), ~items.c.superseded)
        return sorted(found, key=lambda item: -int(item.key))

    def of_kind(self, owner: Owner, kind: ItemKind) -> list[Item]:
        """Oldest first."""
        return self._select(_owned_by(owner), items.c.kind == kind, ~items.c.superseded)

    def owners(self, person: str) -> list[Owner]:
        """Every owner that stands for this person."""
        query = sa.select(items.c.line).where(items.c.person == person).distinct().order_by(items.c.line)
        return [Owner(line, person) for line in self._scalars(query)] if person else []

    def get(self, item_id: int) -> Item | None:
        """Any version."""
        return next(iter(self._select(has_id(items, item_id))), None)

    def superseded(self, item: Item) -> list[Item]:
        """The earlier versions of an item, oldest first."""
        return self._select(_versions_of(item.owner, item.kind, item.key), items.c.superseded)

    def save_personal(self, *caches: ItemCache) -> None:
        for cache in caches:
            if cache.owner.person and cache.unsaved:
                with self._database.write() as connection:
                    apply_changes(connection, cache)
                cache.mark_saved()

    def revise(self, cache: ItemCache, forgotten: Forgetting | None = None) -> None:
        """A person's change to a line's memory. It raises the line's revision, so the holder cannot write over it."""
        with self._database.write() as connection:
            Lines(self._database).revise(cache.owner.line, forgotten)
            apply_changes(connection, cache)

    def _select(self, *where: sa.ColumnElement[bool]) -> list[Item]:
        return self._rows(_item, sa.select(items).where(*where).order_by(items.c.id))


def apply_changes(connection: sa.Connection, cache: ItemCache) -> None:
    """An item supersedes the one with its kind and key; an erasure takes every version."""
    owner = cache.owner
    freed: dict[tuple[ItemKind, str], dict[str, int]] = {}  # erased and put back at once, an item keeps its id
    for change in cache.unsaved:
        versions = _versions_of(owner, change.kind, change.key)
        if isinstance(change, Erase):
            if ids := connection.scalars(sa.select(items.c.id).where(versions)).all():
                connection.execute(items.delete().where(versions))
                freed[change.kind, change.key] = {"id": max(ids)}
            continue
        count = connection.execute(items.update().where(versions).values(superseded=True)).rowcount
        if count >= KEPT_VERSIONS:
            oldest = connection.scalar(sa.select(sa.func.min(items.c.id)).where(versions))
            connection.execute(items.delete().where(items.c.id == oldest))
        values = {name: getattr(change, name) for name in ("kind", "key", "text", "source", "t", "expires_t")}
        owned = {"line": owner.line, "person": owner.person, "body": dict(change.body), "superseded": False}
        connection.execute(items.insert(), values | owned | freed.pop((change.kind, change.key), {}))


def _item(**row: Any) -> Item:
    plain = {name: row[name] for name in ("id", "key", "text", "body", "source", "t", "expires_t")}
    return Item(Owner(row["line"], row["person"]), ItemKind(row["kind"]), **plain)
