"""The roster: the people whose records last from class to class, and what a trainer can do to them."""

from collections.abc import Sequence
from dataclasses import replace

from beltwatch.access import access_codes
from beltwatch.access.roles import SERVER, Action, Actor, Role, permit
from beltwatch.errors import BadInput
from beltwatch.inputs.rosters import MAX_PEOPLE, RosterEntry
from beltwatch.store import Store
from beltwatch.store.records import Person
from beltwatch.training.classroom import Classroom


class Roster:
    """The roster as one trainer can change it. Each change returns what to tell them."""

    def __init__(self, store: Store, room: Classroom, actor: Actor, shared_codes: Sequence[str]) -> None:
        permit(actor, Action.TRAIN, SERVER)
        self._store, self._room, self._actor = store, room, actor
        self._shared_codes = {access_codes.plain(code) for code in shared_codes}

    def people(self) -> list[Person]:
        return self._store.people.all()

    def add(self, entries: Sequence[RosterEntry]) -> str:
        """Add all of these people, or none. Anyone on the roster stays as they are, and a guest keeps their record."""
        with self._room.changed_by(self._actor), self._store.database.write():
            known = {person.name.casefold(): person for person in reversed(self.people())}
            codes = {name: person.code for name, person in known.items() if person.code}
            taken = {access_codes.plain(code) for code in codes.values()}
            new = [entry for entry in entries if entry.name.casefold() not in codes]
            if len(taken) + len(new) > MAX_PEOPLE:
                raise BadInput(f"A roster holds at most {MAX_PEOPLE:,} people. Erase some who have left.")
            taken |= self._shared_codes
            for entry in new:
                code = entry.code or access_codes.new_code()
                plain = access_codes.plain(code)
                if len(plain) < access_codes.MIN_CHARS or plain in taken:
                    fault = "is someone else's" if plain in taken else f"needs {access_codes.MIN_CHARS} characters"
                    raise BadInput(f"The personal code of {entry.name} {fault}. Leave it empty to have one made.")
                taken.add(plain)
                if guest := known.get(entry.name.casefold()):
                    self._store.people.put(Person(guest.id, entry.name, code))
                else:
                    self._store.people.add(entry.name, code)
        message = f"Added to the roster: {len(new):,}."
        if len(new) < len(entries):
            message += f" Already on it: {len(entries) - len(new):,}."
        return message

    def rename(self, person_id: int, name: str) -> str:
        """Rename a person. Giving a guest another person's name joins the two records."""
        name = Actor(name).name
        if not name:
            raise BadInput("A name is needed.")
        with self._room.changed_by(self._actor):
            person = self._person(person_id)
            namesakes = [other for other in self.people() if other.name.casefold() == name.casefold()]
            other = next((other for other in namesakes if other != person), None)
            if other is None:
                self._store.people.put(replace(person, name=name))
                return f"{person.name} is now {name}."
            if person.code:
                raise BadInput(f"There is already someone called {other.name}. Only a guest's record can join another.")
            if self._room.seat_of(person.id):
                raise BadInput(f"{person.name} is in the class. Close their line before you join the records.")
            self._room.proctor.check_interruptible("join two records")
            self._store.people.merge(person, other)
        return f"The record of {person.name} is now part of that of {other.name}."

    def new_code(self, person_id: int) -> str:
        """Give a person a new code, which signs out whoever had the old one. That puts a guest on the roster."""
        with self._room.changed_by(self._actor):
            person = self._person(person_id)
            namesake = self._store.people.named(person.name, trusted=True)
            if namesake and namesake != person:
                raise BadInput(f"The roster already has someone called {person.name}. Rename this guest first.")
            self._store.people.put(replace(person, code=access_codes.new_code()))
            if seat := self._room.seat_of(person.id):
                self._room.let_back_in(self._actor, seat.line)
        return f"{person.name} has a new personal code."

    def erase(self, person_id: int) -> str:
        with self._room.changed_by(self._actor):
            person, proctor = self._person(person_id), self._room.proctor
            if seat := self._room.seat_of(person.id):
                self._room.close_line(self._actor, seat.line)
            elif person.id in proctor.sitters().values():
                proctor.end(self._actor)
            other_names = {*Role, *(other.name for other in self.people() if other.id != person.id)}
            self._store.people.erase(person, other_names)
        return f"{person.name} is erased."

    def _person(self, person_id: int) -> Person:
        for person in self.people():
            if person.id == person_id:
                return person
        raise BadInput("That person has been erased, or their record joined to another.")
