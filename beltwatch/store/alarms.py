"""Alarm history: each activation, when it cleared, who acknowledged it, and people's notes."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from beltwatch.errors import BadInput
from beltwatch.store.database import Database
from beltwatch.store.lines import RunKey
from beltwatch.store.queries import has_id, matching, of_run
from beltwatch.store.records import AlarmNote, AlarmRecord
from beltwatch.store.tables import alarm_notes, alarms, now


class Alarms:
    def __init__(self, database: Database) -> None:
        self._database = database

    def line_of(self, alarm_id: int) -> str:
        return str(self._row(alarm_id).line)

    def add_note(self, alarm_id: int, author: str, text: str, t: float) -> None:
        with self._database.write() as connection:
            alarm = self._row(alarm_id)
            values = {"at": now(), "code": alarm.code, "source": alarm.source, "author": author, "text": text}
            connection.execute(alarm_notes.insert().values(RunKey(alarm.line, alarm.run).at(t) | values))

    def search(self, line: str, text: str = "", limit: int | None = 500) -> list[AlarmRecord]:
        """Newest first. `text` is looked for in the alarm, in who acknowledged it and in its notes."""
        notes = alarm_notes.c
        noted = (
            sa.select(sa.func.aggregate_strings(notes.author + " " + notes.text, " "))
            .where(notes.line == line, notes.run == alarms.c.run)
            .where(notes.code == alarms.c.code, notes.source == alarms.c.source)
            .scalar_subquery()
        )
        found = matching(text, alarms.c.text, alarms.c.code, alarms.c.source, alarms.c.acknowledged_by, noted)
        query = sa.select(alarms).where(of_run(alarms, line), found).order_by(alarms.c.id.desc()).limit(limit)
        by_alarm = defaultdict(list)
        with self._database.read() as connection:
            for note in connection.execute(sa.select(alarm_notes).where(notes.line == line).order_by(notes.id)):
                by_alarm[note.run, note.code, note.source].append(AlarmNote(note.author, note.at, note.text))
            return [
                AlarmRecord(**row._mapping, notes=tuple(by_alarm.get((row.run, row.code, row.source), ())))
                for row in connection.execute(query)
            ]

    def _row(self, alarm_id: int) -> sa.Row[*tuple[Any, ...]]:
        with self._database.read() as connection:
            row = connection.execute(sa.select(alarms).where(has_id(alarms, alarm_id))).first()
        if row is None:
            raise BadInput(f"There is no alarm {alarm_id}.")
        return row
