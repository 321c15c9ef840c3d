"""What happened on a line: events, commands and verdicts."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from math import inf
from typing import Any

import sqlalchemy as sa

from agent import codec
from agent.observations import Observation
from agent.verdicts import Verdict
from beltwatch.store.part import StorePart
from beltwatch.store.queries import columns_of, equals, of_run
from beltwatch.store.tables import commands, events, lines, runs, seats, verdicts
from sim.events import EVENT_TYPES, Current, Event, Proximity, Speed

SIGNAL_KINDS = (Current.kind, Speed.kind, Proximity.kind)
PRUNED_AT_ONCE = 5_000


@dataclass(frozen=True, slots=True)
class CommandRecord:
    """A command that someone gave a line, and what came of it."""

    t: float  # when it took effect
    at: datetime
    actor: str
    role: str
    name: str  # such as "press_estop"
    body: dict[str, Any]
    refused: bool
    outcome: str
    unsafe: bool = False  # refused because it would have put hands in a machine that could move


@dataclass(frozen=True, slots=True)
class VerdictRecord:
    """A verdict, with the observations that it answered and the id of its call in the ledger."""

    run: int
    verdict: Verdict
    observations: tuple[Observation, ...]
    call: int | None


class History(StorePart):
    def events(
        self,
        line: str,
        run: int | None = None,
        kinds: Collection[str] = (),
        since_t: float = -inf,
        until_t: float = inf,
    ) -> list[Event]:
        """Return events, oldest first. They are of every kind and run, unless `kinds` or `run` is given."""
        return list(chain.from_iterable(self.events_by_run(line, run, kinds, since_t, until_t).values()))

    def events_by_run(
        self, line: str, run: int | None, kinds: Collection[str], since_t: float = -inf, until_t: float = inf
    ) -> dict[int, list[Event]]:
        def make(run: int, kind: str, body: dict[str, Any], **columns: Any) -> tuple[int, Event]:
            return run, codec.load(EVENT_TYPES[kind], body | columns)

        query = sa.select(events).where(of_run(events, line, run), events.c.t.between(since_t, until_t))
        query = query.where(events.c.kind.in_(kinds or EVENT_TYPES)).order_by(events.c.run, events.c.id)
        by_run: dict[int, list[Event]] = {}
        for number, event in self._rows(make, query):
            by_run.setdefault(number, []).append(event)
        return by_run

    def run_ends(self, line: str, run: int | None = None) -> dict[int, float]:
        """Return the time of each run's last event, by run."""
        query = sa.select(events.c.run, sa.func.max(events.c.t).label("t")).where(of_run(events, line, run))
        return self._mapping(query.group_by(events.c.run))

    def prune_closed(self) -> bool:
        """Delete some signals of simulated lines that nobody holds or sits at. Return True if more are left.

        Such a line's time stands still, so they would never pass the retention. Each run keeps its last event, which
        says when it ended. Only a few go in one transaction, so that no running line is held up.
        """
        closed = sa.select(lines.c.name).where(lines.c.holder.is_(None), lines.c.name.not_in(sa.select(seats.c.line)))
        same = events.alias()
        last = sa.select(sa.func.max(same.c.id)).where(same.c.line == events.c.line, same.c.run == events.c.run)
        simulated = sa.exists().where(
            runs.c.line == events.c.line, runs.c.run == events.c.run, runs.c.seed.is_not(None)
        )
        stale = sa.select(events.c.line, events.c.run, events.c.id).where(
            events.c.line.in_(closed.where(sa.exists().where(runs.c.line == lines.c.name, runs.c.seed.is_not(None)))),
            events.c.kind.in_(SIGNAL_KINDS),
            events.c.id < last.scalar_subquery(),
            simulated,
        )
        found: list[dict[str, Any]] = self._rows(dict, stale.limit(PRUNED_AT_ONCE))
        if found:
            with self._database.write() as connection:
                by_key = (column == sa.bindparam(column.name) for column in events.primary_key)
                connection.execute(events.delete().where(*by_key), found)
        return len(found) == PRUNED_AT_ONCE

    def commands(self, line: str, run: int | None = None, name: str | None = None) -> list[CommandRecord]:
        """Return commands, oldest first. They include the trainer's, which name faults."""
        query = sa.select(*columns_of(CommandRecord, commands))
        query = query.where(of_run(commands, line, run), equals(commands.c.name, name)).order_by(commands.c.id)
        return self._decoded(CommandRecord, query)

    def verdicts(
        self, line: str, run: int | None = None, incident: int | None = None, limit: int | None = None
    ) -> list[VerdictRecord]:
        """Return the latest `limit` verdicts, oldest first."""
        column = verdicts.c
        query = sa.select(column.run, column.body.label("verdict"), column.observations, column.call)
        query = query.where(of_run(verdicts, line, run), equals(column.incident, incident))
        return self._decoded(VerdictRecord, query.order_by(column.id.desc()).limit(limit))[::-1]
