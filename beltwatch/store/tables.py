"""The tables as they are today. Each change to them is also a migration."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column, Dialect

metadata = sa.MetaData()

RowId = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class Text(sa.TypeDecorator[str]):
    """Text that any database takes. PostgreSQL refuses a NUL, and both databases refuse a lone surrogate."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", " ").encode(errors="replace").decode()


class WallTime(sa.TypeDecorator[datetime]):
    """A wall-clock time, stored as UTC."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def history_columns() -> list[Column[Any]]:
    """Return the columns that each table of a line's history begins with."""
    return [
        Column("id", RowId, primary_key=True),
        Column("line", Text, nullable=False),
        Column("run", sa.Integer, nullable=False),
        Column("t", sa.Double, nullable=False),
    ]


def flag(name: str) -> Column[bool]:
    """Return a boolean column that is false by default."""
    return Column(name, sa.Boolean, nullable=False, server_default=sa.false())


lines = sa.Table(
    "lines",
    metadata,
    Column("name", Text, primary_key=True),
    Column("run", sa.Integer, nullable=False),
    Column("t", sa.Double, nullable=False),
    Column("last_observation", sa.BigInteger, nullable=False),
    Column("last_incident", sa.BigInteger, nullable=False),
    Column("open_incident", sa.BigInteger, nullable=False),  # 0 for none; a crash leaves it set
    Column("revision", sa.BigInteger, nullable=False),  # rises when a person changes memory or a decision
    Column("resets", sa.Integer, nullable=False),
    Column("holder", Text),  # the token of the present hold; a crash leaves it set
    Column("person", sa.BigInteger),  # the trainee whose line it is or was
)

forgettings = sa.Table(
    "forgettings",
    metadata,
    Column("line", Text, nullable=False, index=True),
    Column("revision", sa.BigInteger, nullable=False),
    Column("kind", Text),
    Column("key", Text, nullable=False),
    *(Column(name, sa.Double, nullable=False) for name in ("t", "from_t", "to_t")),
)

runs = sa.Table(
    "runs",
    metadata,
    Column("line", Text, primary_key=True),
    Column("run", sa.Integer, primary_key=True),
    Column("t", sa.Double, nullable=False),
    Column("at", WallTime, nullable=False),
    Column("scenario", sa.JSON),  # none for a run read from a file
    Column("seed", sa.BigInteger),
    Column("parent", sa.Integer),  # the run that was rewound to make this one, which repeats its first part
    flag("abandoned"),  # it was rewound
    Column("site", Text),  # its digest; none for the built-in line
)

sites = sa.Table(
    "sites",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("text", Text, nullable=False),
)

events = sa.Table(
    "events",
    metadata,
    Column("line", Text, primary_key=True),
    Column("run", sa.Integer, primary_key=True),
    Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
    Column("t", sa.Double, nullable=False),
    Column("kind", Text, nullable=False),
    Column("body", sa.JSON, nullable=False),
    sa.Index("events_by_kind", "line", "kind", "t"),
)

commands = sa.Table(
    "commands",
    metadata,
    *history_columns(),
    Column("at", WallTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("body", sa.JSON, nullable=False),
    Column("refused", sa.Boolean, nullable=False),
    Column("outcome", Text, nullable=False),
    flag("unsafe"),
    sa.Index("commands_by_run", "line", "run"),
)

alarms = sa.Table(
    "alarms",
    metadata,
    *history_columns(),
    Column("code", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("priority", sa.Integer, nullable=False),
    Column("cleared_t", sa.Double),
    Column("acknowledged_by", Text),
    Column("acknowledged_t", sa.Double),
    sa.Index("alarms_by_code", "line", "run", "code", "source"),
    sa.Index("alarms_by_line", "line", "id"),
)

alarm_notes = sa.Table(
    "alarm_notes",
    metadata,
    *history_columns(),
    Column("at", WallTime, nullable=False),
    Column("code", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("text", Text, nullable=False),
    sa.Index("alarm_notes_by_code", "line", "run", "code", "source"),
)

calls = sa.Table(
    "calls",
    metadata,
    *history_columns(),
    Column("at", WallTime, nullable=False, index=True),
    Column("purpose", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("prompt_tokens", sa.BigInteger, nullable=False),
    Column("cached_tokens", sa.BigInteger, nullable=False),
    Column("completion_tokens", sa.BigInteger, nullable=False),
    Column("estimated", sa.Boolean, nullable=False),
    Column("latency_s", sa.Double, nullable=False),
    Column("error", Text),
    flag("sent"),  # to a model
    Column("strategy", Text),
    Column("budget_tokens", sa.BigInteger),
    Column("make_up", sa.JSON),
    Column("detail", sa.LargeBinary),  # a CallDetail as JSON, compressed with zlib; none for a person's private chat
    sa.Index("calls_by_line", "line", "id"),
)

verdicts = sa.Table(
    "verdicts",
    metadata,
    *history_columns(),
    Column("incident", sa.BigInteger, nullable=False),
    Column("call", sa.BigInteger),
    Column("body", sa.JSON, nullable=False),
    Column("observations", sa.JSON, nullable=False),
    sa.Index("verdicts_by_incident", "line", "incident"),
)

advisories = sa.Table(
    "advisories",
    metadata,
    *history_columns(),
    Column("incident", sa.BigInteger, nullable=False),
    Column("advice", sa.JSON, nullable=False),
    Column("signals", sa.JSON, nullable=False),
    Column("words", Text, nullable=False),  # the advice as plain text, to search in
    Column("call", sa.BigInteger),
    Column("status", Text, nullable=False),
    Column("incident_over", sa.Boolean, nullable=False),
    Column("replaces", sa.BigInteger),
    Column("changes", sa.JSON, nullable=False),
    Column("replaced_by", sa.BigInteger),
    Column("decided_by", Text),
    Column("decided_at", WallTime),
    Column("reason", Text, nullable=False),
    Column("true_cause", Text),
    Column("done_steps", sa.JSON, nullable=False),
    flag("planted"),
    flag("revealed"),
    flag("abandoned"),
    Column("version", sa.Integer, nullable=False, server_default="1"),
    Column("true_steps", sa.JSON, nullable=False, server_default="[]"),
    sa.Index("advisories_by_incident", "line", "incident"),
    sa.Index("advisories_by_line", "line", "id", "status"),
)

audit = sa.Table(  # triggers refuse to update or delete a row, but see `People.erase`
    "audit",
    metadata,
    *history_columns(),
    Column("at", WallTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("advisory", sa.BigInteger, index=True),
    Column("reason", Text, nullable=False),
    sa.Index("audit_by_line", "line", "id"),
)

items = sa.Table(
    "items",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("line", Text, nullable=False),
    Column("person", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("body", sa.JSON, nullable=False),
    Column("source", Text, nullable=False),
    Column("t", sa.Double, nullable=False),
    Column("expires_t", sa.Double, nullable=False),
    Column("superseded", sa.Boolean, nullable=False),
    sa.Index("items_by_key", "line", "person", "kind", "key"),
    sqlite_autoincrement=True,  # a forgotten item's id must never come to mean another
)

conversations = sa.Table(
    "conversations",
    metadata,
    Column("line", Text, primary_key=True),
    Column("person", Text, primary_key=True),
    Column("at", WallTime, nullable=False),
    Column("turns", sa.JSON, nullable=False),
)

tickets = sa.Table(
    "tickets",
    metadata,
    *history_columns(),
    Column("at", WallTime, nullable=False),
    Column("person", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("priority", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("suggested_reply", Text, nullable=False),
    Column("incident", sa.BigInteger),
    Column("closed_by", Text),
    Column("closed_at", WallTime),
    Column("reply", Text, nullable=False),
    Column("browser", Text, nullable=False, server_default=""),  # the person's, under sign-in
    sa.Index("tickets_by_line", "line", "closed_at"),
)

classes = sa.Table(
    "classes",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("code", Text, nullable=False),
    Column("started_at", WallTime, nullable=False),
    Column("ended_at", WallTime),
    Column("memory", Text),  # the strategy that the trainer set for everyone
)

people = sa.Table(
    "people",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("name", Text, nullable=False),
    Column("code", Text),  # none for a guest
    sqlite_autoincrement=True,  # an erased person's id must never come to mean another
)

seats = sa.Table(
    "seats",
    metadata,
    Column("line", Text, primary_key=True),
    Column("trainee", Text, nullable=False),
    Column("browser", Text, nullable=False),
    Column("reviews", Text),
    Column("person", sa.BigInteger),
    flag("by_code"),
)

drills = sa.Table(
    "drills",
    metadata,
    *history_columns(),
    Column("class_id", sa.BigInteger),
    Column("debrief", sa.JSON, nullable=False),
    Column("person", sa.BigInteger, index=True),
    Column("sitting", sa.BigInteger),
    Column("step", sa.Integer),
    sa.Index("drills_by_line", "line", "id"),
)

open_drills = sa.Table(
    "open_drills",
    metadata,
    Column("line", Text, primary_key=True),
    Column("body", sa.JSON, nullable=False),
)

assessments = sa.Table(
    "assessments",
    metadata,
    Column("name", Text, primary_key=True),
    Column("body", sa.JSON, nullable=False),
)

sittings = sa.Table(
    "sittings",
    metadata,
    Column("id", RowId, primary_key=True),
    Column("assessment", sa.JSON, nullable=False),
    Column("exam", sa.Boolean, nullable=False),
    Column("seed", sa.BigInteger, nullable=False),
    Column("line", Text),  # this and the next are for someone who takes it alone
    Column("person", sa.BigInteger),
    Column("ended", sa.Boolean, nullable=False),
)

keys = sa.Table(
    "keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

signed_out = sa.Table(
    "signed_out",
    metadata,
    Column("id", Text, nullable=False),  # of a pass
    Column("expires_at", sa.Double, nullable=False),
)
