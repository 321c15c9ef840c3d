"""`beltwatch memory`."""

from enum import StrEnum
from typing import Annotated

import typer

from agent.memory.items import Item
from beltwatch.access.roles import local_actor
from beltwatch.cli import options
from beltwatch.cli.output import confirm, print_json
from beltwatch.errors import BadInput, NoStore
from beltwatch.reports.terminal import print_table, say
from beltwatch.review import memory as stored
from beltwatch.review.sites import line_catalogue
from beltwatch.settings import DEFAULT_LINE, load_settings
from beltwatch.store import Store
from beltwatch.store.lines import checked_line_name


class MemoryVerb(StrEnum):
    LIST = "list"
    FORGET = "forget"
    CORRECT = "correct"
    RESET = "reset"
    EXPORT = "export"


def memory(
    verb: Annotated[MemoryVerb, typer.Argument(metavar="list|forget|correct|reset|export")],
    item: Annotated[int | None, typer.Argument(metavar="[ID]", help="The item, from `memory list`.")] = None,
    to: Annotated[str, typer.Option(metavar="VALUE", help="With correct: the true cause, amps or text.")] = "",
    new_cause: options.NewCause = False,
    step: options.Steps = None,
    limit: options.Limit = None,
    offset: options.Offset = 0,
    line: options.Line = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="This person's own items, not the line's.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Reset without asking.")] = False,
    site: options.SitePath = None,
    as_json: options.Json = False,
) -> None:
    """See, correct, forget or export what is remembered. The audit trail is left whole."""
    _check_flags(verb, item, teaches=bool(new_cause or step), pages=bool(limit or offset))
    actor, name = local_actor(user), checked_line_name(DEFAULT_LINE if line is None else line)
    settings, owner = load_settings(site=site), f"line {name}" if user is None else actor.name
    try:
        store = Store(settings.db, create=False, quick=verb in (MemoryVerb.LIST, MemoryVerb.EXPORT))
    except NoStore as absent:
        if item is not None:
            raise
        say(str(absent), "dim", err=True)
        if verb is MemoryVerb.RESET:
            return _report(f"Erased 0 memory items of {owner}.", as_json=as_json)
        return _print_items([], owner, as_json=as_json or verb is MemoryVerb.EXPORT)
    with store:
        known = None if item is None else store.items.get(item)
        catalogue = line_catalogue(store, known.owner.line if known else name, settings.named_site())
        if item is not None and verb is MemoryVerb.FORGET:
            stored.forget(store, catalogue, actor, item, line)
            return _report(f"Item {item} is forgotten, with all that was made from it.", as_json=as_json)
        if item is not None:
            stored.correct(store, catalogue, actor, item, to, line, is_new=new_cause, steps=step or ())
            return _report(f"Corrected item {item}.", as_json=as_json)
        if user is None:
            held = stored.some_items(store, catalogue, name, limit, offset)
        else:
            held = stored.personal_items(store, actor.name, line)[offset:][:limit]
        if verb is MemoryVerb.EXPORT:
            return print_json(stored.export(store, held))
        if verb is MemoryVerb.LIST:
            return _print_items(held, owner, as_json=as_json, offset=offset)
        confirm(f"Erase all {len(held)} memory items of {owner}?", yes=yes)
        if user is not None:
            stored.reset_personal(store, actor, line)
        elif store.lines.get(name).run:
            stored.reset(store, catalogue, actor, name)
        return _report(f"Erased {len(held)} memory items of {owner}.", as_json=as_json)


def _check_flags(verb: MemoryVerb, item: int | None, *, teaches: bool, pages: bool) -> None:
    if (item is None) == (verb in (MemoryVerb.FORGET, MemoryVerb.CORRECT)):
        raise BadInput(f"`memory {verb}` " + ("needs an item's ID." if item is None else "takes no ID."))
    if teaches and verb is not MemoryVerb.CORRECT:
        raise BadInput("--new-cause and --step go with `memory correct`.")
    if pages and verb is not MemoryVerb.LIST:
        raise BadInput("--limit and --offset go with `memory list`.")


def _report(message: str, *, as_json: bool) -> None:
    if as_json:
        print_json({"message": message})
    else:
        say(message)


def _print_items(held: list[Item], owner: str, *, as_json: bool, offset: int = 0) -> None:
    if as_json:
        print_json([stored.item_fields(each) for each in held])
    elif held:
        rows = [(each.id, each.kind, each.text, each.source) for each in held]
        print_table(("ID", "Kind", "What", "Source"), rows, title=f"Memory of {owner}")
    else:
        say(f"Nothing{' more' * bool(offset)} is remembered for {owner}.")
