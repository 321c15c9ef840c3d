"""A line's stored memory: opening it, and people's changes to it, which reach a running agent through the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agent.catalogue import Catalogue
from agent.memory.bank import Memory
from agent.memory.items import Erase, Item, ItemCache, Owner
from beltwatch.access.roles import Action, Actor, Role, permit
from beltwatch.errors import BadInput, checked_text
from beltwatch.store import Store

MAX_CORRECTION_CHARS = 1_000
RESET = "reset memory"  # as the audit trail words it


def open_memory(store: Store, catalogue: Catalogue, line: str) -> Memory:
    """As of the line's latest time, with what has expired gone and every standing decision in its episode."""
    memory = Memory(catalogue, ItemCache(store.items, Owner(line)), store.lines.get(line).t)
    memory.match_reviews(store.advisories.reviews(line))
    return memory


def items(store: Store, catalogue: Catalogue, line: str) -> list[Item]:
    """What the line's agent has stored, oldest first."""
    with store.database.write():
        open_memory(store, catalogue, line).cache.save()
        return store.items.load(Owner(line))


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
        store.items.apply(item.owner, [Erase(item.kind, item.key)])
        return
    with _changing(store, catalogue, actor, item.owner.line, _forgot(item.id)) as memory:
        before = store.items.load(item.owner)
        memory.forget(item)
        for each in before:
            if each.id != item.id and memory.cache.get(each.kind, each.key) is None:
                store.audit.add(item.owner.line, actor.name or Role.TRAINER, Role.TRAINER, _forgot(each.id))


def _forgot(item_id: int) -> str:
    return f"forgot memory item {item_id}"


def correct(
    store: Store, catalogue: Catalogue, actor: Actor, item_id: int, value: str, line: str | None = None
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
            memory.correct(current, value, actor.name or "the trainer")
        except ValueError as error:
            raise BadInput(str(error)) from error


def reset(store: Store, catalogue: Catalogue, actor: Actor, line: str) -> None:
    """Erase all that the line's agent remembers. History, decisions and the audit trail stay."""
    with _changing(store, catalogue, actor, line, RESET, reset=True) as memory:
        memory.reset()


def reset_personal(store: Store, actor: Actor, line: str | None = None) -> None:
    with store.database.write():
        store.conversations.erase(actor.name, line)
        for item in personal_items(store, actor.name, line):
            store.items.apply(item.owner, [Erase(item.kind, item.key)])


def item_fields(item: Item) -> dict[str, Any]:
    """The public form, as `memory list --json` prints it."""
    named = {name: getattr(item, name) for name in ("id", "kind", "text", "purpose", "source", "t", "expires_t")}
    return named | {"owner": str(item.owner)}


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
    store: Store, catalogue: Catalogue, actor: Actor, line: str, action: str, *, reset: bool = False
) -> Iterator[Memory]:
    """The audit row names the item and never quotes it, or forgetting would leave a copy."""
    role = permit(actor, Action.MANAGE_MEMORY, line)
    with store.database.write():
        memory = open_memory(store, catalogue, line)
        yield memory
        memory.cache.save()
        store.audit.add(line, actor.name or role, role, action)
        store.lines.revise(line, reset=reset)
