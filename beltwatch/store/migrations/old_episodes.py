"""Completes the episodes of format 0003, which kept only their codes and might lack a reviewer's decision.

That takes the agent's own rules, so this is no numbered migration. It runs after the last one, on today's tables.
"""

import json
from contextlib import suppress
from dataclasses import replace

import sqlalchemy as sa

from agent import codec
from agent.catalogue import load_catalogue
from agent.catalogue.signs import SIGNS, Signal
from agent.incidents.evidence import gather
from agent.memory.bank import Memory
from agent.memory.episodes import Episode
from agent.memory.items import ItemCache, ItemKind, Owner
from agent.memory.likeness import Pattern
from agent.memory.shapes import ELSEWHERE, shape_of
from agent.observations import Kind, Observation
from beltwatch.errors import DamagedRow
from beltwatch.store.advisories import Advisories
from beltwatch.store.database import Database
from beltwatch.store.items import Items, apply_changes
from beltwatch.store.lines import Lines
from beltwatch.store.part import DECODING_ERRORS
from beltwatch.store.tables import items


def complete_episodes(database: Database, connection: sa.Connection) -> None:
    """Give each such episode its shape, its text in sentences, and the decision that stands. Leave damaged rows."""
    catalogue, old_lines = load_catalogue(), set()
    query = sa.select(items.c.id, items.c.line, sa.cast(items.c.body, sa.Text)).where(items.c.kind == ItemKind.EPISODE)
    for item_id, line, text in connection.execute(query).all():
        with suppress(*DECODING_ERRORS):
            if "shape" not in (body := json.loads(text)):
                episode = codec.load(Episode, body)
                episode = replace(episode, shape=shape_of(gather(_observations(episode.pattern), None)))
                update = items.update().values(body=codec.dump(episode), text=episode.describe(catalogue))
                connection.execute(update.where(items.c.id == item_id))
                old_lines.add(line)
    for line in sorted(old_lines):
        with suppress(DamagedRow):
            memory = Memory(catalogue, ItemCache(Owner(line), Items(database).load(Owner(line))))
            memory.t = Lines(database).get(line).t  # not `advance`, since a decision may keep an episode from expiring
            memory.match_reviews(Advisories(database).reviews(line))
            apply_changes(connection, memory.cache)


def _observations(pattern: Pattern) -> list[Observation]:
    """Return an observation for each code that is a sign or an unknown alarm. A size is a share of a limit of 1."""
    observations = []
    for number, (code, source, second, size) in enumerate(pattern):
        if code in SIGNS:
            kind = Kind.SIGNAL if code in list(Signal) else Kind.ALARM
        elif code.startswith(ELSEWHERE):
            kind = Kind.UNKNOWN
        else:
            continue
        words = code.removeprefix(ELSEWHERE).replace("_", " ")
        observations.append(Observation(second, kind, code, source, words, size, 1.0, id=number))
    return observations
