"""One plant's history, and every change to it. Each change is worked out first, and then stored whole or not at all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from agent import codec
from agent.alarms import catalogue_for
from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.incidents.tracker import QUIET_S
from agent.memory.naming import checked_cause
from agent.verdicts import Verdict
from beltwatch.errors import BadInput, checked_text
from beltwatch.history import notices
from beltwatch.history.causes import names_by_incident, new_name, with_names
from beltwatch.history.days import NEW_IMPORT, PlantDays
from beltwatch.history.diagnosing import Diagnosed, ask_model, changed_rows, diagnose_all
from beltwatch.history.files import ImportedFile
from beltwatch.history.importing import PlantReader, ReadFile
from beltwatch.history.record import IncidentRecord
from beltwatch.history.rework import Rework, Reworked
from beltwatch.inputs.reading import listed, quoted
from beltwatch.inputs.times import zone_named
from beltwatch.jobs import Progress, no_progress
from beltwatch.reports.wording import counted
from beltwatch.review.sites import stored_site
from beltwatch.site import Site
from beltwatch.store import Store
from beltwatch.store.plants import (
    DayRow,
    ImportRow,
    NewImport,
    Overtaken,
    PlantChange,
    PlantRow,
)
from beltwatch.store.tables import now

MAX_NAME_CHARS = 60
TRIES = 3
MOST_RELEARNED = 2_000  # after a cause is named, the newest so many of the later incidents are diagnosed again


def checked_plant_name(name: str) -> str:
    return " ".join(checked_text(name, "plant's name", MAX_NAME_CHARS, required=True).split())


class PlantHistory:
    """A plant's imports, incidents and named causes. Each method that changes them returns a message for people.

    `site` is for new imports; without it, the plant keeps the site that it has. `fit` learns a site's own faults.
    """

    def __init__(self, store: Store, name: str, fit: Callable[[Site], Site], site: Site | None = None) -> None:
        name = checked_plant_name(name)
        self._store, self._fit, self._given_site = store, fit, site
        self.row = store.plants.get(name) or PlantRow(name, "", "", QUIET_S)

    @cached_property
    def site(self) -> Site:
        return self._given_site or stored_site(self.row.site)

    def existing(self) -> "PlantHistory":
        """Return this history. Raises `BadInput` if nothing has been stored under its name."""
        if not self.row.revision:
            names = [plant.name for plant in self._store.plants.all()]
            there = f"The plants are {listed(names)}." if names else "`beltwatch import` begins one."
            raise BadInput(f"There is no plant {quoted(self.row.name)}. {there}")
        return self

    def imports(self, without: int | None = None) -> list[ImportRow]:
        """The imports, oldest first, each with its `ImportedFile`s."""
        return self._store.plants.imports(self.row, partial(codec.load, ImportedFile), without)

    def days(self) -> PlantDays:
        return self._days(self.row, self.imports())

    def reader(self, also: Sequence[ReadFile] = ()) -> PlantReader:
        """A reader for the plant's next file. `also` are the files of the same import that have been read so far."""
        imports = self.imports()
        days = self._days(self.row, [*imports, self._new_import(also)], _rows_of(also))
        earlier = [file for row in reversed(imports) for file in row.files]
        return PlantReader(self.site.catalogue, earlier, days.conveyors, days.has_dates, days.zone.name or None)

    def kept_files(self, number: int) -> list[tuple[ImportedFile, bytes]]:
        """The files of an import with their bytes, so that they can be read again."""
        self._check_import(number)
        files = next(row.files for row in self.imports() if row.id == number)
        if not all(file.digest for file in files):
            raise BadInput(f"The files of import {number} were not kept. Import them again instead.")
        return [(file, self._store.plants.copy(self.row, number, place)) for place, file in enumerate(files)]

    def incidents(self) -> list[IncidentRecord]:
        """All incidents in time order, without their observations."""
        incidents = self._store.plants.summaries(self.row, IncidentRecord)
        return sorted(incidents, key=lambda incident: (incident.start_t, incident.conveyor))

    def incident(self, conveyor: str, number: int) -> IncidentRecord:
        conveyor = self.days().names.of(conveyor)
        found = self._stored(conveyor, number) if 0 < number < 2**62 else []
        if not found:
            raise BadInput(f"{self.row.name} has no incident {number} on {quoted(conveyor)}.")
        return found[0].record

    def causes(self, conveyor: str) -> Catalogue:
        """The site's catalogue, with the causes that people have named on this conveyor and their latest steps."""
        names = [name for name in self._store.plants.causes(self.row) if name.asset == conveyor]
        names.sort(key=lambda name: bool(name.steps))
        return catalogue_for(self.site.catalogue, conveyor).knowing({name.cause: name.steps for name in names})

    def ask(self, incident: IncidentRecord, model: ModelClient) -> Verdict:
        """Send a model this one incident, and what is remembered of those like it. Nothing of the answer is kept."""
        number = self.incident(incident.conveyor, incident.number).number
        return ask_model(self._catalogue(incident.conveyor), model, self._stored(incident.conveyor), number)

    def add(
        self, files: Sequence[ReadFile], by: str, gap_s: float | None = None, progress: Progress = no_progress
    ) -> str:
        """Store files as one import. One that reads an earlier file again takes its place."""

        def attempt() -> str:
            new, rows = self._new_import(files, gap_s), _rows_of(files)
            before, had, imports = self.days(), self._incident_count(), [*self.imports(), new]
            change, remarks, has_new_records = self._reworked(self.row, imports, rows, progress)
            after = self._days(change.plant, imports, rows)
            remarks[:0] = notices.replacements(before, after)
            is_as_before = change.plant == self.row and after.zone == before.zone
            are_known = {file.digest for file in new.files} <= {file.digest for file in before.files.values()}
            has_new_incidents = any(changed for _, changed in change.incidents.values())
            if are_known and is_as_before and not (has_new_records or has_new_incidents):
                return f"{self.row.name} has all of this already, so nothing was added."
            about, copies = list(map(codec.dump, new.files)), [file.copy for file in files]
            added = NewImport(by, about, copies, rows, new.site, gap_s)
            number = self._store.plants.change(replace(change, added=added))
            count = counted(self._incident_count(), "incident")
            if not has_new_records:
                remarks.append("The plant had all of these records, so nothing was added to them.")
            done = f"Import {number} is stored. {self.row.name} now has {count}; it had {had:,}."
            return " ".join([done, *remarks])

        return self._tried(attempt)

    def undo(self, number: int, progress: Progress = no_progress) -> str:
        """Take an import out, with the site and incident gap that it brought. A file that it replaced comes back."""

        def attempt() -> str:
            self._check_import(number)
            change, remarks, _ = self._reworked(self.row, self.imports(without=number), (), progress)
            self._store.plants.change(replace(change, undone=number))
            return " ".join([f"Import {number} is undone.", *remarks])

        return self._tried(attempt)

    def join(self, conveyor: str, into: str, progress: Progress = no_progress) -> str:
        """Count one conveyor's records as those of another."""
        done = f"{conveyor} now counts as {into}."
        return self._set(lambda: replace(self.row, spellings=self.days().names.joined(conveyor, into)), done, progress)

    def part(self, spelling: str, progress: Progress = no_progress) -> str:
        """Make the records that the files give under one name a conveyor of their own."""
        done = f"{spelling} is now a conveyor of its own."
        return self._set(lambda: replace(self.row, spellings=self.days().names.parted(spelling)), done, progress)

    def set_zone(self, zone: str, progress: Progress = no_progress) -> str:
        """Show times in this zone, and take it for that of every file that was given none."""
        zone = zone_named(zone.strip()).key
        return self._set(lambda: replace(self.row, zone=zone), f"{self.row.name} is now in {zone}.", progress)

    def delete(self) -> str:
        self._store.plants.delete(self.row)
        return f"{self.row.name} is deleted, with all its history and the causes that were named."

    def name_cause(
        self, seen: IncidentRecord, cause: str | None, by: str, *, is_new: bool = False, steps: Sequence[str] = ()
    ) -> str:
        """Say what an incident was; None takes the name back. It is refused if the incident is not as it was `seen`."""
        conveyor = seen.conveyor

        def attempt() -> str:
            stored, names = self._stored(conveyor), self._store.plants.causes(self.row)
            incidents = [diagnosed.record for diagnosed in stored]
            place = _place_of(seen, incidents)
            own = [name for name in names if name.asset == conveyor]
            replaced = names_by_incident(own, incidents).get(place, [])
            own = [name for name in own if name not in replaced]
            if cause is None:
                done = f"Incident {place + 1} on {conveyor} has no named cause now."
            else:
                key, own_steps = self._checked_cause(conveyor, cause, is_new, steps)
                own.append(new_name(incidents[place], key, own_steps, by))
                done = f"Incident {place + 1} on {conveyor} is {self.site.catalogue.label(key)}."
            incidents, own = with_names(incidents, own)
            diagnosed = diagnose_all(self._catalogue(conveyor), incidents, stored, most_again=MOST_RELEARNED)
            names = [name for name in names if name.asset != conveyor] + own
            self._store.plants.change(PlantChange(self.row, {conveyor: changed_rows(stored, diagnosed)}, names))
            return " ".join([done, *notices.removed(replaced, self.site.catalogue)])

        return self._tried(attempt)

    def _checked_cause(
        self, conveyor: str, cause: str, is_new: bool, steps: Sequence[str]
    ) -> tuple[str, Sequence[str]]:
        try:
            return checked_cause(self.causes(conveyor), cause, is_new=is_new, steps=steps)
        except ValueError as error:
            raise BadInput(str(error)) from error

    def _catalogue(self, conveyor: str) -> Catalogue:
        return catalogue_for(self._fit(self.site).catalogue, conveyor)

    def _site_of(self, plant: PlantRow) -> Site:
        return self.site if plant.site == self.site.text else stored_site(plant.site)

    def _days(self, plant: PlantRow, imports: Sequence[ImportRow], added: Sequence[DayRow] = ()) -> PlantDays:
        files = {row.id: row.files for row in imports}
        return PlantDays(self._store, plant, self._site_of(plant).catalogue, files, added)

    def _new_import(self, files: Sequence[ReadFile], gap_s: float | None = None) -> ImportRow:
        site = self._given_site.text if self._given_site else None
        return ImportRow(NEW_IMPORT, "", now(), [file.about for file in files], site, gap_s)

    def _stored(self, conveyor: str, number: int | None = None) -> list[Diagnosed]:
        return self._store.plants.incidents(self.row, conveyor, Diagnosed.from_row, number)

    def _incident_count(self) -> int:
        return sum(self._store.plants.incident_counts(self.row).values())

    def _check_import(self, number: int) -> None:
        numbers = self._store.plants.import_numbers(self.row)
        if number not in numbers:
            there = f" Its imports are {', '.join(map(str, numbers))}." if numbers else ""
            raise BadInput(f"{self.row.name} has no import {number}.{there}")

    def _set(self, changed_row: Callable[[], PlantRow], done: str, progress: Progress) -> str:
        def attempt() -> str:
            change, remarks, _ = self._reworked(changed_row(), self.imports(), (), progress)
            self._store.plants.change(change)
            return " ".join([done, *remarks])

        return self._tried(attempt)

    def _tried(self, attempt: Callable[[], str]) -> str:
        """Make a change, and work it out again if someone else's came first."""
        for _ in range(TRIES - 1):
            try:
                return attempt()
            except Overtaken:
                row = self._store.plants.get(self.row.name)
                if row is None:
                    raise BadInput(f"{self.row.name} has just been deleted.") from None
                self.row = row
        return attempt()

    def _reworked(
        self, plant: PlantRow, imports: Sequence[ImportRow], added: Sequence[DayRow], progress: Progress
    ) -> Reworked:
        """Work out the plant that these imports give. The latest of them to bring a site or a gap decides it."""
        site = next((row.site for row in reversed(imports) if row.site is not None), "")
        gap_s = next((row.gap_s for row in reversed(imports) if row.gap_s is not None), QUIET_S)
        plant = replace(plant, site=site, gap_s=gap_s)
        catalogue = self._fit(self._site_of(plant)).catalogue
        rework = Rework(self._store, self.row, plant, catalogue, self._days(plant, imports, added))
        return rework.run(self.days, progress)


def _rows_of(files: Sequence[ReadFile]) -> list[DayRow]:
    return [replace(row, import_id=NEW_IMPORT, file=place) for place, file in enumerate(files) for row in file.days]


def _place_of(seen: IncidentRecord, incidents: Sequence[IncidentRecord]) -> int:
    """Where an incident stands now. Raises `BadInput` if it has changed since it was seen."""
    place = next((place for place, incident in enumerate(incidents) if incident.start_t == seen.start_t), None)
    if place is None:
        raise BadInput("An import has changed that incident meanwhile. Look at it again.")
    now_is = incidents[place]
    if now_is.verified == seen.verified:
        return place
    if now_is.verified:
        raise BadInput(f"{now_is.verified.who or 'Someone'} has just named it {now_is.cause}. Look at it again.")
    raise BadInput("Its name has just been taken back. Look at it again.")
