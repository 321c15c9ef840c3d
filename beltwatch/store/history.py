"""What happened on a line: events, commands and verdicts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from math import inf
from typing import Any

import sqlalchemy as sa

from agent import codec
from agent.observations import Observation
from agent.verdicts import Verdict
from beltwatch.store.database import Database
from beltwatch.store.lines import RunKey
from beltwatch.store.queries import columns_of, equals, of_run
from beltwatch.store.tables import commands, events, verdicts
from sim.events import EVENT_TYPES, Current, Event, Proximity, Speed

SIGNAL_KINDS = (Current.kind, Speed.kind, Proximity.kind)
OWN_COLUMNS = ("id", "t", "line", "kind")


@dataclass(frozen=True, slots=True)
class CommandRecord:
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
    run: int
    verdict: Verdict
    observations: tuple[Observation, ...]
    call: int | None


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add_events(self, key: RunKey, batch: Sequence[Event]) -> None:
        rows = [
            key.at(event.t)
            | {"id": event.id, "kind": event.kind}
            | {"body": {name: value for name, value in event.to_json().items() if name not in OWN_COLUMNS}}
            for event in batch
        ]
        if rows:
            with self._database.write() as connection:
                connection.execute(events.insert(), rows)

    def events(
        self, line: str, run: int | None = None, kinds: Collection[str] = (), since_t: float = -inf
    ) -> list[Event]:
        """Oldest first; of every kind and run unless told."""
        query = sa.select(events).where(of_run(events, line, run), events.c.t >= since_t)
        query = query.where(events.c.kind.in_(kinds or EVENT_TYPES)).order_by(events.c.run, events.c.id)
        with self._database.read() as connection:
            return [
                codec.load(EVENT_TYPES[row["kind"]], row["body"] | {"id": row["id"], "t": row["t"], "line": line})
                for row in connection.execute(query).mappings()
            ]

    def end_t(self, line: str, run: int) -> float | None:
        """The time of a run's last event."""
        with self._database.read() as connection:
            end_t: float | None = connection.scalar(sa.select(sa.func.max(events.c.t)).where(of_run(events, line, run)))
        return end_t

    def prune_signals(self, line: str, before_t: float) -> None:
        """Current, speed and eye edges alone: every other row is kept."""
        old = (events.c.line == line) & events.c.kind.in_(SIGNAL_KINDS) & (events.c.t < before_t)
        with self._database.write() as connection:
            connection.execute(events.delete().where(old))

    def add_command(self, key: RunKey, command: CommandRecord) -> None:
        values = {column.name: getattr(command, column.name) for column in columns_of(CommandRecord, commands)}
        with self._database.write() as connection:
            connection.execute(commands.insert().values(key.at(command.t) | values))

    def commands(self, line: str, run: int | None = None) -> list[CommandRecord]:
        """Oldest first. They include the trainer's, which name faults."""
        query = sa.select(*columns_of(CommandRecord, commands))
        query = query.where(of_run(commands, line, run)).order_by(commands.c.id)
        with self._database.read() as connection:
            return [CommandRecord(**row._mapping) for row in connection.execute(query)]

    def add_verdict(self, key: RunKey, verdict: Verdict, observations: Sequence[Observation], call: int) -> None:
        values = {"body": codec.dump(verdict), "observations": [codec.dump(each) for each in observations]}
        with self._database.write() as connection:
            connection.execute(
                verdicts.insert().values(**key.at(verdict.t), incident=verdict.incident, call=call, **values)
            )

    def verdicts(
        self, line: str, run: int | None = None, incident: int | None = None, limit: int | None = None
    ) -> list[VerdictRecord]:
        """The latest `limit`, oldest first."""
        query = sa.select(verdicts).where(of_run(verdicts, line, run), equals(verdicts.c.incident, incident))
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(verdicts.c.id.desc()).limit(limit)).all()
        return [
            VerdictRecord(
                row.run,
                codec.load(Verdict, row.body),
                tuple(codec.load(Observation, each) for each in row.observations),
                row.call,
            )
            for row in reversed(rows)
        ]

    def last_verdict(self, line: str, incident: int | None = None) -> Verdict | None:
        records = self.verdicts(line, incident=incident, limit=1)
        return records[0].verdict if records else None
