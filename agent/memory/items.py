"""The items that memory stores. Each has an owner and a purpose, and each kind has a cap and an expiry.

A permanent item, which holds a cause that a person verified, never expires and does not count towards the cap.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import islice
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
    expires_t: float  # infinite for a permanent item
    id: int = field(default=0, compare=False)  # given by the store, and known once loaded from it

    @property
    def purpose(self) -> str:
        return POLICIES[self.kind].purpose

    @property
    def is_permanent(self) -> bool:
        return self.expires_t == inf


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
        self._items: dict[ItemKind, dict[str, Item]] = {}
        self._expiring: dict[ItemKind, dict[str, Item]] = {}  # those that are not permanent, oldest first
        self._pictured: dict[ItemKind, tuple[Item, ...]] = {}
        self._next_expiry_t = inf  # no item expires before this
        self.merge(stored or ())

    def items(self, kind: ItemKind | None = None) -> list[Item]:
        if kind:
            return list(self._items[kind].values())
        return [item for of_a_kind in self._items.values() for item in of_a_kind.values()]

    def get(self, kind: ItemKind, key: str) -> Item | None:
        return self._items[kind].get(key)

    def put(
        self,
        kind: ItemKind,
        key: str,
        text: str,
        body: Mapping[str, Any],
        source: str,
        t: float,
        *,
        permanent: bool = False,
    ) -> list[Item]:
        """Add or replace an item. Returns the old items that the cap has pushed out."""
        policy, held, expiring = POLICIES[kind], self._items[kind], self._expiring[kind]
        stored_id = self._stored[kind, key].id if (kind, key) in self._stored else 0
        expires_t = inf if permanent else t + policy.keep_days * DAY_S
        item = Item(self.owner, kind, key, text, body, source, t, expires_t, stored_id)
        held.pop(key, None)
        expiring.pop(key, None)
        held[key] = item
        if not permanent:
            expiring[key] = item
        self._changed(item)
        self._next_expiry_t = min(self._next_expiry_t, expires_t)
        evicted = list(islice(expiring.values(), max(0, len(expiring) - policy.cap)))
        for oldest in evicted:
            self.erase(kind, oldest.key)
        return evicted

    def erase(self, kind: ItemKind, key: str) -> None:
        self._expiring[kind].pop(key, None)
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
        """The items held now, for `restore`. Pictures share each kind that has not changed, so they cost little."""
        self._pictured |= {kind: tuple(self._items[kind].values()) for kind in ItemKind if kind not in self._pictured}
        return dict(self._pictured)

    def restore(self, picture: Picture) -> None:
        """Go back to the items in `picture`. Any item that has changed since is erased in every version."""
        for kind, items in picture.items():
            wanted = {item.key: item for item in items}
            for item in self.items(kind):
                if wanted.get(item.key) != item:
                    self.erase(kind, item.key)
            for item in items:
                if item.key not in self._items[kind]:
                    self._changed(item)
        self._hold(item for items in picture.values() for item in items)

    def mark_saved(self) -> None:
        self._stored = _after(self.unsaved, self._stored)
        self.unsaved = []

    def merge(self, stored: Sequence[Item]) -> list[tuple[Item | None, Item]]:
        """Take in what the store holds now. Returns each item that others have put there, as (old version, new).

        Our unsaved changes to whatever they have changed are dropped.
        """
        before, now = self._stored, _after(stored, {})
        theirs = {name for name in before.keys() | now.keys() if before.get(name) != now.get(name)}
        self._stored = now
        self.unsaved = [change for change in self.unsaved if (change.kind, change.key) not in theirs]
        self._hold(_after(self.unsaved, dict(now)).values())
        self._pictured = {}
        return [(before.get(name), item) for name, item in now.items() if name in theirs]

    def _hold(self, items: Iterable[Item]) -> None:
        """Replace all the items that are held."""
        self._items = {kind: {} for kind in ItemKind}
        self._expiring = {kind: {} for kind in ItemKind}
        for item in items:
            self._items[item.kind][item.key] = item
            if not item.is_permanent:
                self._expiring[item.kind][item.key] = item
        self._next_expiry_t = min((item.expires_t for item in self.items()), default=inf)

    def _changed(self, change: Item | Erase) -> None:
        self._pictured.pop(change.kind, None)
        if self._is_stored:
            self.unsaved.append(change)


def _after(changes: Sequence[Item | Erase], items: dict[Name, Item]) -> dict[Name, Item]:
    """Apply changes to `items`, and return it."""
    for change in changes:
        items.pop((change.kind, change.key), None)
        if isinstance(change, Item):
            items[change.kind, change.key] = change
    return items
