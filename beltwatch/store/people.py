"""Everyone who has a training record: those on the roster, who have a personal code, and guests."""

from collections.abc import Collection

import sqlalchemy as sa

from beltwatch.store.conversations import conversations
from beltwatch.store.part import StorePart
from beltwatch.store.queries import inserted_id
from beltwatch.store.records import Person
from beltwatch.store.tables import alarm_notes, alarms, commands, drills, items, people, seats, sittings
from beltwatch.store.tickets import tickets

ERASED = "someone erased"
NAMED_IN = (commands.c.actor, alarms.c.acknowledged_by, alarm_notes.c.author, tickets.c.person)


class People(StorePart):
    def all(self) -> list[Person]:
        """By name; of two with one name, the one on the roster first."""
        found = self._rows(Person, sa.select(people))
        return sorted(found, key=lambda each: (each.name.casefold(), each.code is None))

    def named(self, name: str, *, trusted: bool = False) -> Person | None:
        """A name alone leads to a guest. Only if it is `trusted` can it lead to someone on the roster."""
        found = (each for each in self.all() if each.name.casefold() == name.casefold())
        return next((each for each in found if trusted or not each.code), None)

    def named_or_new(self, name: str, *, trusted: bool = False) -> Person:
        with self._database.write():
            return self.named(name, trusted=trusted) or self.add(name)

    def add(self, name: str, code: str | None = None) -> Person:
        with self._database.write() as connection:
            return Person(inserted_id(connection, people.insert().values(name=name, code=code)), name, code)

    def put(self, person: Person) -> None:
        self._execute(
            people.update().where(people.c.id == person.id).values(name=person.name, code=person.code),
            seats.update().where(seats.c.person == person.id).values(trainee=person.name),
        )

    def merge(self, guest: Person, into: Person) -> None:
        with self._database.write() as connection:
            for table in (drills, sittings):
                connection.execute(table.update().where(table.c.person == guest.id).values(person=into.id))
            connection.execute(people.delete().where(people.c.id == guest.id))

    def erase(self, person: Person, names: Collection[str]) -> None:
        """Their record goes, with what Ask kept for them. The lines' histories lose these `names` of theirs."""
        with self._database.write() as connection:
            connection.execute(drills.delete().where(drills.c.person == person.id))
            connection.execute(people.delete().where(people.c.id == person.id))
            for name in names:
                theirs = (items.c.person == name) | items.c.person.startswith(f"{name} @", autoescape=True)
                connection.execute(items.delete().where(theirs))
                connection.execute(conversations.delete().where(conversations.c.person == name))
                for column in NAMED_IN:
                    connection.execute(column.table.update().where(column == name).values({column: ERASED}))
