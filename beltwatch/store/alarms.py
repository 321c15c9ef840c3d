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

AlarmKey = tuple[int, str]  # a run, and the `AlarmView.key` of an alarm in it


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
        written: dict[AlarmKey, list[AlarmNote]] = defaultdict(list)
        with self._database.read() as connection:
            rows = connection.execute(query).mappings().all()
            first_run = min((row["run"] for row in rows), default=0)
            note_query = sa.select(alarm_notes).where(notes.line == line, notes.run >= first_run).order_by(notes.id)
            for note in connection.execute(note_query).mappings():
                written[_key(note)].append(AlarmNote(note["author"], note["at"], note["text"]))
            shelvings = _shelvings(connection, line, first_run)
        return [_record(row, written[_key(row)], shelvings[_key(row)]) for row in rows]

    def _row(self, alarm_id: int) -> sa.Row[*tuple[Any, ...]]:
        with self._database.read() as connection:
            row = connection.execute(sa.select(alarms).where(has_id(alarms, alarm_id))).first()
        if row is None:
            raise BadInput(f"There is no alarm {alarm_id}.")
        return row


def _key(row: sa.RowMapping) -> AlarmKey:
    return row["run"], f"{row['code']}@{row['source']}"


def _came_in(time: re.Match[str]) -> sa.ColumnElement[bool]:
    if time["day"]:
        return (alarms.c.t >= (int(time["day"]) - 1) * DAY_S) & (alarms.c.t < int(time["day"]) * DAY_S)
    from_s = int(time["hour"]) * 3_600 + int(time["minute"] or 0) * 60 + int(time["second"] or 0)
    length_s = 1 if time["second"] else 60 if time["minute"] else 3_600
    # SQLite's cast drops the fraction and PostgreSQL's rounds it, so the whole seconds are found from either.
    near_s = sa.cast(alarms.c.t, sa.BigInteger)
    whole_s = near_s - sa.case((near_s > alarms.c.t, 1), else_=0)
    return (whole_s % DAY_S).between(from_s, from_s + length_s - 1)


def _shelvings(connection: sa.Connection, line: str, first_run: int) -> dict[AlarmKey, list[tuple[int, Shelving]]]:
    """Return each alarm's shelvings, oldest first, each with the id of the activation that it belongs to.

    That is the latest activation before it. Taking an alarm off the shelf belongs with the shelving that it ends.
    """
    command, alarm = commands.c, alarms.c
    query = sa.select(commands).where(command.line == line, command.run >= first_run, command.name == "shelve")
    found: dict[AlarmKey, list[tuple[int, Shelving]]] = defaultdict(list)
    for row in connection.execute(query.where(~command.refused).order_by(command.id)).mappings().all():
        shelving, key = Shelving(row["actor"], row["t"], row["body"]["duration_s"]), row["body"]["alarm"]
        earlier = found[row["run"], key]
        if shelving.duration_s:
            same = (alarm.line == line) & (alarm.run == row["run"]) & (alarm.code + "@" + alarm.source == key)
            activation = connection.scalar(sa.select(sa.func.max(alarm.id)).where(same, alarm.t <= shelving.t))
            earlier.append((activation or 0, shelving))
        elif earlier:
            earlier.append((earlier[-1][0], shelving))
    return found


def _record(row: sa.RowMapping, notes: Sequence[AlarmNote], shelvings: Sequence[tuple[int, Shelving]]) -> AlarmRecord:
    """Make one activation's record, given all the notes and shelvings of its alarm in its run."""
    before = [shelving for _, shelving in shelvings if shelving.t < row["t"]]
    return AlarmRecord(
        **row,
        notes=tuple(notes),
        shelvings=tuple(shelving for activation, shelving in shelvings if activation == row["id"]),
        came_while_shelved=bool(before) and row["t"] < before[-1].t + before[-1].duration_s,
    )
