"""What is known about this equipment: measurements, and counts of the failures that people have verified."""

from dataclasses import replace

from agent import codec
from agent.catalogue import Catalogue
from agent.memory.episodes import NORMAL_AMPS, Episode, Fact, Found
from agent.memory.items import Item, ItemCache, ItemKind

MAX_COUNTED = 50


class Facts:
    """The facts in one line's item cache."""

    def __init__(self, cache: ItemCache, catalogue: Catalogue) -> None:
        self._cache, self._catalogue = cache, catalogue
        self._read: dict[str, tuple[Item, Fact]] = {}

    def valid(self, basis: str | None) -> list[Fact]:
        """The facts that hold under this nameplate, newest first."""
        facts = [self._fact(item) for item in reversed(self._cache.items(ItemKind.FACT))]
        return [fact for fact in facts if fact.basis in (None, basis)]

    def normal_amps(self, basis: str | None) -> float | None:
        fact = self._get(NORMAL_AMPS)
        return fact.value if fact and fact.basis == basis else None

    def learn_normal(self, amps: float, basis: str | None, source: str, t: float) -> None:
        self._put(Fact(NORMAL_AMPS, f"Normal loaded current is {amps:.2f} A.", source, value=amps, basis=basis), t)

    def reword(self, key: str, text: str, source: str, t: float) -> None:
        """Replace a fact's text with a person's words. When its count next changes, they stay beside it."""
        if fact := self._get(key):
            self._put(replace(fact, text=text, source=source, remark=text), t)

    def recount(self, before: Episode | None, after: Episode, t: float) -> None:
        """Follow a change in one episode's outcome. Counts only ever move by one, so a forgotten one stays gone."""
        old, new = before.outcomes if before else (), after.outcomes
        if old == new:
            return
        if old:
            self.discount(after.incident, t)
        for found in new:
            fact = self._get(_key(found))
            counted = fact.incidents if fact else ()
            if after.incident not in counted:
                incidents = tuple(sorted((*counted, after.incident))[-MAX_COUNTED:])
                self._count(found, incidents, fact.remark if fact else "", t)

    def discount(self, incident: int, t: float) -> None:
        """Take an incident out of every count, and out of their earlier versions."""
        for item in self._cache.items(ItemKind.FACT):
            fact = self._fact(item)
            if incident in fact.incidents and fact.cause:
                self._cache.erase(ItemKind.FACT, fact.key)
                if rest := tuple(number for number in fact.incidents if number != incident):
                    self._count(Found(fact.cause, fact.place), rest, fact.remark, t)

    def _count(self, found: Found, incidents: tuple[int, ...], remark: str, t: float) -> None:
        count = len(incidents)
        times = {1: "once", 2: "twice", MAX_COUNTED: f"at least {count} times"}.get(count, f"{count} times")
        text = f"People have verified {self._catalogue.title(found.cause, place=found.place)} {times}. {remark}".strip()
        source = "incident " + ", ".join(map(str, incidents[-5:])) + (" and earlier" if count > 5 else "")
        fact = Fact(
            _key(found), text, source, count, cause=found.cause, place=found.place, incidents=incidents, remark=remark
        )
        self._put(fact, t)

    def _put(self, fact: Fact, t: float) -> None:
        is_verified = fact.cause is not None
        self._cache.put(ItemKind.FACT, fact.key, fact.text, codec.dump(fact), fact.source, t, permanent=is_verified)

    def _get(self, key: str) -> Fact | None:
        item = self._cache.get(ItemKind.FACT, key)
        return self._fact(item) if item else None

    def _fact(self, item: Item) -> Fact:
        if item.key not in self._read or self._read[item.key][0] is not item:
            self._read[item.key] = item, codec.load(Fact, item.body)
        return self._read[item.key][1]


def _key(found: Found) -> str:
    return f"failures:{found.cause}:{found.place or ''}"
