"""Alarm history: each activation, when it cleared, who acknowledged it, and people's notes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from beltwatch.errors import BadInput
from beltwatch.store.lines import RunKey
from beltwatch.store.part import StorePart
from beltwatch.store.queries import has_id, matching, of_run
from beltwatch.store.records import AlarmNote, AlarmRecord, Shelving
from beltwatch.store.tables import alarm_notes, alarms, commands, now
from sim.events import DAY_S

TIME = re.compile(
    r"\bday (?P<day>\d{1,6})\b|\b(?P<hour>\d\d?):(?:(?P<minute>\d\d)(?::(?P<second>\d\d))?)?", re.IGNORECASE
)


class Alarms(StorePart):
    def line_of(self, alarm_id: int) -> str:
        return str(self._row(alarm_id).line)

    def add_note(self, alarm_id: int, author: str, text: str, t: float) -> None:
        with self._database.write() as connection:
            alarm = self._row(alarm_id)
            values = {"at": now(), "code": alarm.code, "source": alarm.source, "author": author, "text": text}
            connection.execute(alarm_notes.insert().values(RunKey(alarm.line, alarm.run).at(t) | values))

    def search(self, line: str, text: str = "", limit: int | None = 500) -> list[AlarmRecord]:
        """Newest first. `text` is looked for in the alarm, in who acknowledged it and in its notes.

        `day 2` and `08:15` in it are the day and the time at which it came in.
        """
        notes = alarm_notes.c
        noted = (
            sa.select(sa.func.aggregate_strings(notes.author + " " + notes.text, " "))
            .where(notes.line == line, notes.run == alarms.c.run)
            .where(notes.code == alarms.c.code, notes.source == alarms.c.source)
            .scalar_subquery()
        )
        words, timed = TIME.sub("", text), map(_came_in, TIME.finditer(text))
        found = matching(words, alarms.c.text, alarms.c.code, alarms.c.source, alarms.c.acknowledged_by, noted)
        query = sa.select(alarms).where(of_run(alarms, line), found, *timed).order_by(alarms.c.id.desc()).limit(limit)
        by_alarm = defaultdict(list)
        with self._database.read() as connection:
            rows = connection.execute(query).all()
            first_run = min((row.run for row in rows), default=0)
            written = sa.select(alarm_notes).where(notes.line == line, notes.run >= first_run).order_by(notes.id)
            for note in connection.execute(written):
                by_alarm[note.run, note.code, note.source].append(AlarmNote(note.author, note.at, note.text))
            shelvings = _shelvings(connection, line, first_run, rows)
        return [
            AlarmRecord(
                **row._mapping,
                notes=tuple(by_alarm.get((row.run, row.code, row.source), ())),
                shelvings=tuple(shelvings.get(row.id, ())),
            )
            for row in rows
        ]

    def _row(self, alarm_id: int) -> sa.Row[*tuple[Any, ...]]:
        with self._database.read() as connection:
            row = connection.execute(sa.select(alarms).where(has_id(alarms, alarm_id))).first()
        if row is None:
            raise BadInput(f"There is no alarm {alarm_id}.")
        return row


def _came_in(time: re.Match[str]) -> sa.ColumnElement[bool]:
    if time["day"]:
        return (alarms.c.t >= (int(time["day"]) - 1) * DAY_S) & (alarms.c.t < int(time["day"]) * DAY_S)
    from_s = int(time["hour"]) * 3_600 + int(time["minute"] or 0) * 60 + int(time["second"] or 0)
    length_s = 1 if time["second"] else 60 if time["minute"] else 3_600
    # SQLite's cast drops the fraction and PostgreSQL's rounds it, so the whole seconds are found from either.
    near_s = sa.cast(alarms.c.t, sa.BigInteger)
    whole_s = near_s - sa.case((near_s > alarms.c.t, 1), else_=0)
    return (whole_s % DAY_S).between(from_s, from_s + length_s - 1)


def _shelvings(connection: sa.Connection, line: str, first_run: int, rows: Sequence[Any]) -> dict[int, list[Shelving]]:
    """Each under the id of the activation that came last before it. `rows` are newest first."""
    column, found = commands.c, defaultdict(list)
    query = sa.select(column.run, column.t, column.actor, column.body).where(
        column.line == line, column.run >= first_run, column.name == "shelve"
    )
    activations = defaultdict(list)
    for row in rows:
        activations[row.run, f"{row.code}@{row.source}"].append(row)
    for run, t, actor, body in connection.execute(query.where(~column.refused).order_by(column.id)):
        if row := next((row for row in activations[run, body["alarm"]] if row._mapping["t"] <= t), None):
            found[row.id].append(Shelving(actor, t, body["duration_s"]))
    return found
