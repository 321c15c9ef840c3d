"""Plants' histories as the page reaches them. Slow work goes to a process of its own, and outlives a reload."""

import secrets
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeVar

from agent.catalogue import Catalogue
from agent.verdicts import Verdict
from beltwatch.access.roles import SERVER, Action, Actor, permit
from beltwatch.ask.plant import PlantFacts
from beltwatch.errors import BadInput
from beltwatch.evaluation.site_fit import fitted
from beltwatch.history.analysis import Analysis, analyse
from beltwatch.history.days import PlantDays
from beltwatch.history.importing import ImportedFile, Placing, ReadFile
from beltwatch.history.plant import PlantHistory
from beltwatch.history.records import PlantIncident
from beltwatch.history.report import PlantReport, report_on
from beltwatch.history.uploads import Opened, open_upload
from beltwatch.inputs.reading import Reading
from beltwatch.jobs import Job, Progress
from beltwatch.models import connect
from beltwatch.review.sites import stored_site
from beltwatch.settings import Settings
from beltwatch.site import Site
from beltwatch.store import Store

KEPT_UPLOADS = 4
KEPT_RESULTS = 12

T = TypeVar("T")


@dataclass
class Upload:
    plant: str
    name: str
    data: bytes | None  # None is the sample
    choices: Reading = field(default_factory=Reading)
    placing: Placing = field(default_factory=Placing)
    gap_s: float | None = None
    readings: int = 0  # so far
    reading: Job[Opened] = field(init=False)
    storing: Job[str] | None = None


@dataclass
class PlantWork:
    """What all viewers of a server share."""

    uploads: dict[str, Upload] = field(default_factory=dict)
    undoing: dict[str, Job[str]] = field(default_factory=dict)  # by plant
    results: OrderedDict[Hashable, Any] = field(default_factory=OrderedDict)
    lock: threading.RLock = field(default_factory=threading.RLock)


class PlantDesk:
    """One person's way in. `site` is the server's; with the built-in one, a plant keeps the site that it had."""

    def __init__(self, store: Store, settings: Settings, site: Site, work: PlantWork, actor: Actor) -> None:
        permit(actor, Action.SEE_PLANTS, SERVER)
        self._store, self._settings, self._site, self._work, self._actor = store, settings, site, work, actor

    def names(self) -> list[str]:
        return [each.name for each in self._store.plants.all()]

    def imports(self, plant: str) -> dict[int, tuple[str, list[ImportedFile]]]:
        """Newest first, each with who made it and when."""
        return {
            row.id: (f"{row.at.astimezone():%Y-%m-%d %H:%M} {row.by}".strip(), files)
            for row, files in self._history(plant).imports()
        }

    def report(self, plant: str, first_day: date | None = None, last_day: date | None = None) -> PlantReport:
        history = self._history(plant)
        return self._kept((history.row.revision, first_day, last_day), lambda: report_on(history, first_day, last_day))

    def analysis(self, report: PlantReport, *, again: bool = False) -> Job[Analysis]:
        row = self._history(report.plant).row
        key = "analysis", row.revision, report.first_day, report.last_day
        if again:
            self._work.results.pop(key, None)
        return self._kept(key, lambda: Job(analyse, report.log, row.gap_s))

    def facts(self, plant: str) -> PlantFacts:
        """For questions about it."""
        history = self._history(plant).existing()
        return self._kept(("facts", history.row.revision), lambda: PlantFacts(self.report(plant), history.days()))

    def days(self, plant: str) -> PlantDays:
        return self._history(plant).days()

    def causes(self, plant: str, asset: str) -> Catalogue:
        return self._history(plant).causes(asset)

    def name_cause(
        self, plant: str, seen: PlantIncident, cause: str | None, *, is_new: bool = False, steps: Sequence[str] = ()
    ) -> str:
        return self._history(plant).existing().name_cause(seen, cause, self._actor.name, is_new=is_new, steps=steps)

    def ask_model(self, plant: str, incident: PlantIncident, model: str) -> Verdict:
        return self._history(plant).ask(incident, connect(self._settings, model, self._store.ledger.spent_today))

    def begin_upload(self, plant: str, name: str, data: bytes | None) -> str:
        """Returns the token by which it is found again."""
        upload, token = Upload(self._history(plant).row.name, name, data), secrets.token_urlsafe(9)
        self.read(upload)
        with self._work.lock:
            self._work.uploads[token] = upload
            for old in list(self._work.uploads)[:-KEPT_UPLOADS]:
                self._work.uploads.pop(old).reading.cancel()
        return token

    def upload(self, token: str) -> Upload | None:
        return self._work.uploads.get(token)

    def read(self, upload: Upload) -> None:
        if upload.readings:
            upload.reading.cancel()
        reader = PlantHistory(self._store, upload.plant, fitted, self._site if self._site.text else None).reader()
        upload.reading = Job(open_upload, reader, upload.data, upload.name, upload.choices, upload.placing)
        upload.readings, upload.storing = upload.readings + 1, None

    def keep(self, upload: Upload, read: ReadFile) -> None:
        upload.storing = Job(
            _add, self._settings.db, upload.plant, self._site.text, read, self._actor.name, upload.gap_s
        )

    def discard(self, token: str) -> None:
        if upload := self._work.uploads.pop(token, None):
            upload.reading.cancel()

    def undo(self, plant: str, import_id: int) -> None:
        if (running := self.undoing(plant)) and not running.done:
            raise BadInput("Another import of this plant is being undone. Wait for that.")
        self._work.undoing[plant] = Job(_undo, self._settings.db, plant, import_id)

    def undoing(self, plant: str, *, take: bool = False) -> Job[str] | None:
        return self._work.undoing.pop(plant, None) if take else self._work.undoing.get(plant)

    def delete(self, plant: str) -> str:
        self._work.results.clear()
        return self._history(plant).existing().delete()

    def _history(self, plant: str) -> PlantHistory:
        return PlantHistory(self._store, plant, fitted)

    def _kept(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._work.lock:
            results = self._work.results
            results[key] = found = results.pop(key) if key in results else make()
            while len(results) > KEPT_RESULTS:
                results.popitem(last=False)
        return found


def _add(db: str, plant: str, site: str, read: ReadFile, by: str, gap_s: float | None, progress: Progress) -> str:
    with Store(db) as store:
        return PlantHistory(store, plant, fitted, stored_site(site) if site else None).add([read], by, gap_s, progress)


def _undo(db: str, plant: str, import_id: int, progress: Progress) -> str:
    with Store(db) as store:
        return PlantHistory(store, plant, fitted).existing().undo(import_id, progress)
