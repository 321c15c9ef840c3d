"""A line's stored memory: opening it, and people's changes to it, which reach a running agent through the store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from typing import Any

from agent.catalogue import Catalogue
from agent.memory.bank import Memory
from agent.memory.items import Item, ItemCache, ItemKind, Owner
from beltwatch.access.roles import Action, Actor, Role, permit
from beltwatch.errors import BadInput, checked_text
from beltwatch.store import Store
from beltwatch.store.lines import Forgetting

MAX_CORRECTION_CHARS = 1_000
CORRECTED_BY = "corrected by "  # and a name, as the source of an item that a person corrected


def open_memory(store: Store, catalogue: Catalogue, line: str, incident: int | None = None) -> Memory:
    """As of the line's latest time, with what has expired gone and every standing decision in its episode.

    With `incident`, it holds only what a decision on that incident can change.
    """
    owner = Owner(line)
    memory = Memory(catalogue, ItemCache(owner, store.items.load(owner, incident)), store.lines.get(line).t)
    memory.match_reviews(store.advisories.reviews(line, incident))
    return memory


def known_causes(store: Store, catalogue: Catalogue, line: str) -> Catalogue:
    """With the names of the causes that people have given on this line. It reads no episode, so it has no steps."""
    counted = (item.body["cause"] for item in store.items.of_kind(Owner(line), ItemKind.FACT))
    open_incident = store.lines.get(line).open_incident  # it has no episode yet
    decided = store.advisories.reviews(line, open_incident).get(open_incident)
    return catalogue.knowing(dict.fromkeys(filter(None, (*counted, decided.cause if decided else None)), ()))


def items(store: Store, catalogue: Catalogue, line: str) -> list[Item]:
    """What the line's agent has stored, oldest first."""
    return sorted(open_memory(store, catalogue, line).cache.items(), key=lambda item: item.id)


def some_items(store: Store, catalogue: Catalogue, line: str, limit: int | None, offset: int) -> list[Item]:
    """A stretch of `items`. With a limit it reads no others."""
    if limit:
        return store.items.page(Owner(line), store.lines.get(line).t, limit, offset)
    return items(store, catalogue, line)[offset:][:limit]


def personal_items(store: Store, person: str, line: str | None = None) -> list[Item]:
    """A person's own items: with `line`, those about that line and those about none."""
    owners = [owner for owner in store.items.owners(person) if line is None or owner.line in ("", line)]
    return [item for owner in owners for item in store.items.load(owner)]


def forget(store: Store, catalogue: Catalogue, actor: Actor, item_id: int, line: str | None = None) -> None:
    """An item that went along with another has been forgotten too, so naming it afterwards is no error."""
    if any(entry.action == _forgot(item_id) for entry in store.audit.entries(line)):
        return
    item = _find(store, actor, item_id, line)
    if item.owner.person:
        _erase_personal(store, item)
        return
    forgotten = Forgetting(item.kind, item.key, *_stretch(item))
    with _changing(store, catalogue, actor, item.owner.line, _forgot(item.id), forgotten) as memory:
        before = store.items.load(item.owner)
        memory.forget(item)
        for each in before:
            if each.id != item.id and memory.cache.get(each.kind, each.key) is None:
                store.audit.add(item.owner.line, actor.name or Role.TRAINER, Role.TRAINER, _forgot(each.id))


def _stretch(item: Item) -> tuple[float, float]:
    """Of the line's history that an item tells of."""
    if item.kind is ItemKind.EPISODE:
        return item.body["start_t"], item.body["end_t"]
    times = [each["t"] for each in item.body["exchange"]["observations"]] if item.kind is ItemKind.EXCHANGE else []
    return min(times, default=inf), max(times, default=-inf)


def _erase_personal(store: Store, item: Item) -> None:
    cache = ItemCache(item.owner, [item])
    cache.clear()
    store.items.save_personal(cache)


def _forgot(item_id: int) -> str:
    return f"forgot memory item {item_id}"


def correct(
    store: Store,
    catalogue: Catalogue,
    actor: Actor,
    item_id: int,
    value: str,
    line: str | None = None,
    *,
    is_new: bool = False,
    steps: Sequence[str] = (),
) -> None:
    item = _find(store, actor, item_id, line)
    if item.owner.person:
        raise BadInput("Change your own preferences on the Ask page.")
    value = checked_text(value, "correction", MAX_CORRECTION_CHARS, required=True)
    with _changing(store, catalogue, actor, item.owner.line, f"corrected {item.kind} {item.id}") as memory:
        current = memory.cache.get(item.kind, item.key)
        if current is None:
            raise BadInput(f"Memory item {item_id} has expired or been forgotten.")
        try:
            memory.correct(current, value, CORRECTED_BY + (actor.name or "the trainer"), is_new=is_new, steps=steps)
        except ValueError as error:
            raise BadInput(str(error)) from error


def reset(store: Store, catalogue: Catalogue, actor: Actor, line: str) -> None:
    """Erase all that the line's agent remembers. History, decisions and the audit trail stay."""
    with _changing(store, catalogue, actor, line, "reset memory", Forgetting()) as memory:
        memory.reset()


def reset_personal(store: Store, actor: Actor, line: str | None = None) -> None:
    with store.database.write():
        store.conversations.erase(actor.name, line)
        for item in personal_items(store, actor.name, line):
            _erase_personal(store, item)


def item_fields(item: Item) -> dict[str, Any]:
    """The public form, as `memory list --json` prints it."""
    named = {name: getattr(item, name) for name in ("id", "kind", "text", "purpose", "source", "t")}
    return named | {"expires_t": None if item.is_permanent else item.expires_t, "owner": str(item.owner)}


def export(store: Store, held: list[Item]) -> list[dict[str, Any]]:
    """Every item whole, with the versions that it superseded."""
    return [
        item_fields(item) | {"body": item.body, "superseded": list(map(item_fields, store.items.superseded(item)))}
        for item in held
    ]


def _find(store: Store, actor: Actor, item_id: int, line: str | None) -> Item:
    """Another person's item, or another line's, is answered just as one that does not exist."""
    item = store.items.get(item_id)
    if item is None or item.owner.person not in ("", actor.name) or (line and item.owner.line not in ("", line)):
        raise BadInput(f"There is no memory item {item_id}" + (f" on {line}." if line else "."))
    return item


@contextmanager
def _changing(
    store: Store, catalogue: Catalogue, actor: Actor, line: str, action: str, forgotten: Forgetting | None = None
) -> Iterator[Memory]:
    """The audit row names the item and never quotes it, or forgetting would leave a copy."""
    role = permit(actor, Action.MANAGE_MEMORY, line)
    with store.lines.locked(line):
        memory = open_memory(store, catalogue, line)
        yield memory
        store.items.revise(memory.cache, forgotten)
        store.audit.add(line, actor.name or role, role, action)
