"""One plant's history, and every change to it. Each is worked out first, and then stored whole or not at all."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from math import inf

import numpy as np

from agent import codec
from agent.alarms import asset_key, catalogue_for
from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.incidents.tracker import QUIET_S
from agent.memory.naming import checked_cause
from agent.verdicts import Verdict
from beltwatch.errors import BadInput, checked_text
from beltwatch.history.days import ALARMS, PlantDays
from beltwatch.history.finding import IncidentFinder, Sighting
from beltwatch.history.importing import ImportedFile, PlantReader, ReadFile
from beltwatch.history.judging import ConveyorAgent, naming
from beltwatch.history.records import IncidentDetail, PlantIncident, as_row, from_row
from beltwatch.history.trends import Span
from beltwatch.inputs.reading import listed, quoted
from beltwatch.inputs.signals.events import Day, signal_events
from beltwatch.inputs.signals.series import NO_SAMPLES
from beltwatch.jobs import Progress, no_progress
from beltwatch.reports.wording import counted
from beltwatch.review.sites import stored_site
from beltwatch.site import Site
from beltwatch.store import Store
from beltwatch.store.plants import CauseRow, DayRow, ImportRow, IncidentRow, Overtaken, PlantChange, PlantRow
from beltwatch.store.tables import now
from sim.events import DAY_S

MAX_NAME_CHARS = 60
WARM_UP_S = 2 * 3_600  # of signals before a change, from which perception learns the normal again
TRIES = 3
MOST_RELEARNED = 2_000  # of the later incidents that begin like a named one, the newest so many are judged again

Judged = tuple[PlantIncident, IncidentDetail]


def checked_plant_name(name: str) -> str:
    return " ".join(checked_text(name, "plant's name", MAX_NAME_CHARS, required=True).split())


class PlantHistory:
    """It is read under `site`, or else under the site of its last import. `fit` learns a site's own faults."""

    def __init__(self, store: Store, name: str, fit: Callable[[Site], Site], site: Site | None = None) -> None:
        self._store, self._fit, name = store, fit, checked_plant_name(name)
        self.row = store.plants.get(name) or PlantRow(name, "", "", QUIET_S)
        self.site = site or stored_site(self.row.site)

    def existing(self) -> "PlantHistory":
        if not self.row.revision:
            names = [each.name for each in self._store.plants.all()]
            there = f"The plants are {listed(names)}." if names else "`beltwatch import` begins one."
            raise BadInput(f"There is no plant {quoted(self.row.name)}. {there}")
        return self

    def imports(self) -> list[tuple[ImportRow, list[ImportedFile]]]:
        rows = self._store.plants.imports(self.row)
        return [(row, [codec.load(ImportedFile, each) for each in row.files]) for row in rows]

    def days(self, added: Sequence[DayRow] = (), undone: int | None = None) -> PlantDays:
        return PlantDays(self._store, self.row, added, undone)

    def reader(self, also: Sequence[ReadFile] = ()) -> PlantReader:
        """`also` are the files of this import that have been read so far."""
        earlier = [file for _, files in self.imports() for file in files]
        return PlantReader(self.site.catalogue, earlier, self.days([day for each in also for day in each.days]).listed)

    def incidents(self) -> list[PlantIncident]:
        found = (codec.load(PlantIncident, each) for each in self._store.plants.summaries(self.row))
        return sorted(found, key=lambda each: (each.facts.start_t, each.asset))

    def incident(self, asset: str, number: int) -> Judged:
        asset = next((each for each in self.days().assets if asset_key(each) == asset_key(asset)), asset)
        if not (rows := self._store.plants.incidents(self.row, asset, number) if 0 < number < 2**62 else []):
            raise BadInput(f"{self.row.name} has no incident {number} on {quoted(asset)}.")
        return from_row(rows[0])

    def causes(self, asset: str) -> Catalogue:
        """With those that people have named on this conveyor."""
        named = sorted(self._store.plants.causes(self.row, asset), key=lambda each: (bool(each.steps), each.at))
        return catalogue_for(self.site.catalogue, asset).knowing({each.cause: each.steps for each in named})

    def add(
        self, files: Sequence[ReadFile], by: str, gap_s: float | None = None, progress: Progress = no_progress
    ) -> str:
        def attempt() -> str:
            known = {asset_key(each): each for each in self.days().assets}
            added = [
                replace(e, asset=known.setdefault(asset_key(e.asset), e.asset)) for file in files for e in file.days
            ]
            row = replace(self.row, site=self.site.text, gap_s=gap_s or self.row.gap_s)
            before, change = len(self._store.plants.summaries(self.row)), self._reworked(row, added, None, progress)
            if change is None:
                return f"{self.row.name} has all of this already, so nothing was added."
            if change.days:
                change = replace(change, by=by, files=[codec.dump(each.about) for each in files])
            number = self._store.plants.change(row, change)
            count = len(self._store.plants.summaries(row))
            done = f"Import {number} is stored" if number else "There was nothing new, but all was diagnosed again"
            return f"{done}. {self.row.name} now has {counted(count, 'incident')}; it had {before:,}."

        return self._tried(attempt)

    def undo(self, import_id: int, progress: Progress = no_progress) -> str:
        """The causes that people named are kept, and hold again if their incidents come back."""

        def attempt() -> str:
            if import_id not in (ids := [row.id for row, _ in self.imports()]):
                there = f"Its imports are {', '.join(map(str, reversed(ids)))}." * bool(ids)
                raise BadInput(f"{self.row.name} has no import {import_id}. {there}".strip())
            change = self._reworked(self.row, (), import_id, progress) or PlantChange()
            self._store.plants.change(self.row, replace(change, undone=import_id))
            return f"Import {import_id} is undone."

        return self._tried(attempt)

    def delete(self) -> str:
        self._store.plants.delete(self.row)
        return f"{self.row.name} is deleted, with all its history and the causes that were named."

    def name_cause(
        self, seen: PlantIncident, cause: str | None, by: str, *, is_new: bool = False, steps: Sequence[str] = ()
    ) -> str:
        """None takes the name back. It is refused if the incident is no longer as it was `seen`."""

        def attempt() -> str:
            rows = self._store.plants.incidents(self.row, seen.asset)
            stored = [from_row(each) for each in rows]
            place = bisect_left(stored, seen.facts.start_t, key=lambda each: each[0].facts.start_t)
            if place == len(stored) or stored[place][0].facts.start_t != seen.facts.start_t:
                raise BadInput("An import has changed that incident meanwhile. Look at it again.")
            if (incident := stored[place][0]).named != seen.named:
                said = (
                    f"{incident.named_by} has just named it {incident.named}"
                    if incident.named
                    else "Its name has just been taken back"
                )
                raise BadInput(f"{said}. Look at it again.")
            causes = self._store.plants.causes(self.row, seen.asset)
            causes = [each for each in causes if each not in naming(causes, incident.facts)]
            if cause is not None:
                try:
                    name, own_steps = checked_cause(self.causes(seen.asset), cause, is_new=is_new, steps=steps)
                except ValueError as error:
                    raise BadInput(str(error)) from error
                causes.append(CauseRow(seen.asset, incident.facts.start_t, name, own_steps, by, now()))
                causes.sort(key=lambda each: each.t)
            changed = _changed(rows, self._relearned(stored, place, causes))
            self._store.plants.change(
                self.row, PlantChange(incidents={seen.asset: (len(rows), changed)}, causes={seen.asset: causes})
            )
            said = "has no named cause now" if cause is None else f"is {self.site.catalogue.label(name)}"
            return f"Incident {incident.number} on {seen.asset} {said}."

        return self._tried(attempt)

    def ask(self, incident: PlantIncident, model: ModelClient) -> Verdict:
        """Sends this one incident, and what is remembered of those like it. Nothing of the answer is kept."""
        agent = self._agent(incident.asset, model)
        for row in self._store.plants.incidents(self.row, incident.asset)[: incident.number - 1]:
            agent.recall(*from_row(row))
        return agent.ask(self.incident(incident.asset, incident.number)[1].observations).verdict

    @cached_property
    def _fitted(self) -> Catalogue:
        return self._fit(self.site).catalogue

    def _catalogue(self, asset: str) -> Catalogue:
        return catalogue_for(self._fitted, asset)

    def _agent(self, asset: str, model: ModelClient | None = None) -> ConveyorAgent:
        return ConveyorAgent(self._catalogue(asset), asset, self._store.plants.causes(self.row, asset), model)

    def _tried(self, attempt: Callable[[], str]) -> str:
        """Again, if someone else's change came first."""
        for _ in range(TRIES - 1):
            try:
                return attempt()
            except Overtaken:
                if (row := self._store.plants.get(self.row.name)) is None:
                    raise BadInput(f"{self.row.name} has just been deleted.") from None
                self.row = row
        return attempt()

    def _relearned(self, stored: list[Judged], place: int, causes: list[CauseRow]) -> Iterator[Judged]:
        """The incident at `place`, and the later ones that its name could sway."""
        named = stored[place][0]
        codes = {each.code for each in stored[place][1].observations}
        alike = [n for n in range(place + 1, len(stored)) if any(e.code in codes for e in stored[n][1].observations)]
        again = {place, *alike[-MOST_RELEARNED:]}
        agent = ConveyorAgent(self._catalogue(named.asset), named.asset, causes)
        for number, (incident, detail) in enumerate(stored[: max(again) + 1]):
            if number in again:
                yield agent.judge(Sighting(incident.facts, detail.observations))
            else:
                agent.recall(incident, detail)

    def _reworked(
        self, row: PlantRow, added: Sequence[DayRow], undone: int | None, progress: Progress
    ) -> PlantChange | None:
        """None if it would change nothing. Under another site or gap, all is diagnosed again."""
        before, after, incidents = self.days(), self.days(added, undone), {}
        touched = [*added, *(each for each in before.listed if each.import_id == undone)]
        assets = sorted({each.asset for each in touched})
        spans = {asset: span for asset in assets if (span := _difference(before, after, asset, touched))}
        is_new = bool(spans)
        if row != self.row:
            spans |= dict.fromkeys(before.assets, (-inf, inf))
        for done, (asset, span) in enumerate(spans.items()):

            def report(share: float, done: int = done) -> None:
                progress("Diagnosing", (done + share) / len(spans))

            incidents[asset] = self._diagnosed(after, asset, span, row.gap_s, report)
        return PlantChange(days=added if is_new else (), incidents=incidents) if spans else None

    def _diagnosed(
        self, days: PlantDays, asset: str, span: Span, gap_s: float, progress: Callable[[float], None]
    ) -> tuple[int, list[IncidentRow]]:
        """Incidents are found afresh where the records have changed. Later ones are only judged again."""
        rows = self._store.plants.incidents(self.row, asset)
        stored, (from_t, until_t) = [from_row(each) for each in rows], span
        from_t, until_t = from_t - gap_s, until_t + WARM_UP_S
        for incident, _ in reversed(stored):
            if incident.facts.end_t + gap_s >= from_t or (incident is stored[-1][0] and incident.facts.is_open):
                from_t = min(from_t, incident.facts.start_t)
        for incident, _ in stored:
            until_t = max(until_t, incident.facts.end_t) if incident.facts.start_t <= until_t else until_t
        finder = IncidentFinder(self._catalogue(asset), days.alarms(asset), gap_s, from_t, until_t)
        found = finder.find(signal_events(_signals(days, asset, from_t - WARM_UP_S, until_t, progress)))
        agent = self._agent(asset)
        for incident, detail in (each for each in stored if each[0].facts.start_t < from_t):
            agent.recall(incident, detail)
        later = [Sighting(e.facts, detail.observations) for e, detail in stored if e.facts.start_t >= finder.reached_t]

        def judged() -> Iterator[Judged]:
            for done, sighting in enumerate(chain(found, later)):
                if done % 200 == 0:
                    progress(0.5 + 0.5 * done / (len(found) + len(later)))
                if done >= len(found) or not agent.is_noise(sighting):
                    yield agent.judge(sighting)

        changed = _changed(rows, judged())
        return agent.count, changed


def _changed(rows: list[IncidentRow], judged: Iterator[Judged]) -> list[IncidentRow]:
    fresh = (as_row(*each) for each in judged)
    return [each for each in fresh if rows[each.number - 1 : each.number] != [each]]


def _signals(
    days: PlantDays, asset: str, from_t: float, until_t: float, progress: Callable[[float], None]
) -> Iterator[tuple[int, Day]]:
    wanted = [day for day in days.signal_days(asset) if (day + 1) * DAY_S > from_t]
    for done, day in enumerate(wanted):
        progress(0.5 * min(1.0, done / max(1, sum(each * DAY_S <= until_t for each in wanted))))
        samples = {role: each.between(from_t, inf) for role, each in days.signals(asset, day).items()}
        if samples := {role: each for role, each in samples.items() if len(each.t)}:
            yield day, samples


def _difference(before: PlantDays, after: PlantDays, asset: str, touched: Sequence[DayRow]) -> Span | None:
    """From the first moment at which the two differ to the last."""
    own, times = [each for each in touched if each.asset == asset], list[float]()
    if any(each.kind == ALARMS for each in own):
        old, new = (Counter((e.t, e.words, str(e.end_t)) for e in days.alarms(asset)) for days in (before, after))
        times += [t for t, _, _ in (old - new) + (new - old)]
    for day in {each.day for each in own if each.kind != ALARMS}:
        was, now_is = before.signals(asset, day), after.signals(asset, day)
        for role in {*was, *now_is}:
            differing = np.setxor1d(
                was.get(role, NO_SAMPLES).good.t, now_is.get(role, NO_SAMPLES).good.t, assume_unique=True
            )
            times += differing[[0, -1]].tolist() if len(differing) else []
    return (min(times), max(times)) if times else None
