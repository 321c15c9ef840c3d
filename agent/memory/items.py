"""Stored memory and its rules: every item has an owner, a purpose and an expiry, and every kind a cap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import inf
from typing import Any

from sim.events import DAY_S


class ItemKind(StrEnum):
    EPISODE = "episode"
    FACT = "fact"
    SUMMARY = "summary"
    EXCHANGE = "exchange"
    PREFERENCE = "preference"


@dataclass(frozen=True, slots=True)
class Policy:
    purpose: str
    cap: int
    keep_days: int


POLICIES = {
    ItemKind.EPISODE: Policy("Recognise an incident that has happened before", cap=20_000, keep_days=365),
    ItemKind.FACT: Policy("Judge the line against what is known of it", cap=200, keep_days=365),
    ItemKind.SUMMARY: Policy("Stand in for older exchanges under the summary strategy", cap=1, keep_days=30),
    ItemKind.EXCHANGE: Policy("Be recalled by likeness under the vector strategy", cap=1_000, keep_days=30),
    ItemKind.PREFERENCE: Policy("Answer this person the way they asked", cap=20, keep_days=365),
}


@dataclass(frozen=True, slots=True)
class Owner:
    """A line, or a person. What a person keeps about one line names both."""

    line: str = ""
    person: str = ""

    def __str__(self) -> str:
        return f"person {self.person}" if self.person else f"line {self.line}"


@dataclass(frozen=True, slots=True)
class Item:
    owner: Owner
    kind: ItemKind
    key: str
    text: str
    body: Mapping[str, Any]
    source: str
    t: float
    expires_t: float
    id: int = field(default=0, compare=False)  # given by the store, and known once loaded from it

    @property
    def purpose(self) -> str:
        return POLICIES[self.kind].purpose


@dataclass(frozen=True, slots=True)
class Erase:
    kind: ItemKind
    key: str


Name = tuple[ItemKind, str]
Picture = Mapping[ItemKind, tuple[Item, ...]]


class ItemCache:
    """One owner's items. Changes take effect at once. If it was given `stored` items, they also wait in `unsaved`."""

    def __init__(self, owner: Owner | None = None, stored: Sequence[Item] | None = None) -> None:
        self.owner = owner or Owner()
        self.unsaved: list[Item | Erase] = []
        self._is_stored = stored is not None
        self._stored: dict[Name, Item] = {}  # as the store last had them
        self._next_expiry_t = inf
        self.merge(stored or ())

    def items(self, kind: ItemKind | None = None) -> list[Item]:
        return [item for each in ([kind] if kind else ItemKind) for item in self._items[each].values()]

    def get(self, kind: ItemKind, key: str) -> Item | None:
        return self._items[kind].get(key)

    def put(self, kind: ItemKind, key: str, text: str, body: Mapping[str, Any], source: str, t: float) -> list[Item]:
        """Returns the oldest items, where the cap has pushed any out."""
        policy, held = POLICIES[kind], self._items[kind]
        stored_id = self._stored[kind, key].id if (kind, key) in self._stored else 0
        item = Item(self.owner, kind, key, text, body, source, t, t + policy.keep_days * DAY_S, stored_id)
        held.pop(key, None)
        held[key] = item
        self._changed(item)
        self._next_expiry_t = min(self._next_expiry_t, item.expires_t)
        evicted = []
        while len(held) > policy.cap:
            evicted.append(next(iter(held.values())))
            self.erase(kind, evicted[-1].key)
        return evicted

    def erase(self, kind: ItemKind, key: str) -> None:
        if self._items[kind].pop(key, None):
            self._changed(Erase(kind, key))

    def clear(self) -> None:
        for item in self.items():
            self.erase(item.kind, item.key)

    def expire(self, t: float) -> list[Item]:
        """Erase and return what has expired by `t`."""
        if t < self._next_expiry_t:
            return []
        expired = [item for item in self.items() if item.expires_t <= t]
        for item in expired:
            self.erase(item.kind, item.key)
        self._next_expiry_t = min((item.expires_t for item in self.items()), default=inf)
        return expired

    def picture(self) -> Picture:
        """What it holds now. Pictures share every kind that has not changed between them, so they cost little."""
        self._pictured |= {kind: tuple(self._items[kind].values()) for kind in ItemKind if kind not in self._pictured}
        return dict(self._pictured)

    def restore(self, picture: Picture) -> None:
        """Hold what it held then. What came since is erased in every version."""
        for kind, items in picture.items():
            wanted = {item.key: item for item in items}
            for item in self.items(kind):
                if wanted.get(item.key) != item:
                    self.erase(kind, item.key)
            for item in items:
                if item.key not in self._items[kind]:
                    self._changed(item)
            self._items[kind] = wanted
        self._next_expiry_t = min((item.expires_t for item in self.items()), default=inf)

    def mark_saved(self) -> None:
        self._stored = _after(self.unsaved, self._stored)
        self.unsaved = []

    def merge(self, stored: Sequence[Item]) -> list[tuple[Item | None, Item]]:
        """Take in what the store holds now, and return each item that others have put there, after the one before.

        Our unsaved changes to whatever they have changed are dropped.
        """
        before, now = self._stored, _after(stored, {})
        theirs = {name for name in before.keys() | now.keys() if before.get(name) != now.get(name)}
        self._stored, self.unsaved = now, [each for each in self.unsaved if (each.kind, each.key) not in theirs]
        held = _after(self.unsaved, dict(now)).values()
        self._items = {kind: {item.key: item for item in held if item.kind is kind} for kind in ItemKind}
        self._pictured: dict[ItemKind, tuple[Item, ...]] = {}
        self._next_expiry_t = min((item.expires_t for item in held), default=inf)
        return [(before.get(name), item) for name, item in now.items() if name in theirs]

    def _changed(self, change: Item | Erase) -> None:
        self._pictured.pop(change.kind, None)
        if self._is_stored:
            self.unsaved.append(change)


def _after(changes: Sequence[Item | Erase], items: dict[Name, Item]) -> dict[Name, Item]:
    for change in changes:
        items.pop((change.kind, change.key), None)
        if isinstance(change, Item):
            items[change.kind, change.key] = change
    return items
