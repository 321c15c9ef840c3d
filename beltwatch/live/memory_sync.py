"""For whoever holds a line: taking up its stored memory, and keeping in step with people's changes to it."""

from contextlib import suppress
from math import inf

from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.incidents.tracker import LIVE, Incident, Numbering, Rules
from agent.memory.items import Erase, Owner
from agent.memory.settings import MemorySettings
from beltwatch.errors import StoreError
from beltwatch.plugins import NO_PLUGINS, Plugins
from beltwatch.review.memory import open_memory
from beltwatch.store import Store
from beltwatch.store.holds import Hold
from beltwatch.store.writer import LineWriter
from sim.events import Nameplate


def last_reset_t(store: Store, line: str) -> float:
    return max((each.t for each in store.lines.forgettings(line) if each.kind is None), default=-inf)


class MemorySync:
    """Makes the line's `agent`. Ids carry on from the last run, so none ever means two things on a line."""

    def __init__(
        self,
        hold: Hold,
        catalogue: Catalogue,
        settings: MemorySettings,
        client: ModelClient | None,
        *,
        live: bool,
        plugins: Plugins = NO_PLUGINS,
        rules: Rules = LIVE,
    ) -> None:
        self.hold, self._store, self._line = hold, hold.store, hold.line
        self.known = known = self._store.lines.get(hold.line)
        self._forgotten_at: dict[int, float] = {}  # by revision, until that is stored
        self._memory = memory = open_memory(self._store, catalogue, hold.line)
        memory.keep_up = self.try_to_keep_up
        numbering = Numbering(last_observation=known.last_observation, last_incident=known.last_incident)
        self.agent = plugins.agent(
            catalogue, settings, memory=memory, model=client, rules=rules, numbering=numbering, compare=live
        )
        if known.open_incident:
            self._recover(known.open_incident)

    def try_to_keep_up(self) -> bool:
        """A store that cannot be read is reported by the next `save`."""
        with suppress(StoreError):
            return self._keep_up()
        return False

    def save(self, writer: LineWriter) -> None:
        """Nobody else can change the line in the writer's transaction, so no person's change is written over."""
        self._keep_up()
        writer.save_memory(self._memory.cache, self._forgotten_at)

    def mark_saved(self) -> None:
        self._memory.cache.mark_saved()
        self._forgotten_at = {}

    @property
    def has_unsaved(self) -> bool:
        return bool(self._memory.cache.unsaved or self._forgotten_at)

    def _keep_up(self) -> bool:
        """Take in decisions, corrections and forgettings, whichever process made them. Says if there were any."""
        store, memory, record = self._store, self._memory, self._store.lines.get(self._line)
        if record.revision == self.known.revision:
            return False
        forgettings, items = store.lines.forgettings(self._line), store.items.load(Owner(self._line))
        reviews = store.advisories.reviews(self._line)
        for each in forgettings:
            if self.known.revision < each.revision <= record.revision:
                memory.forget(Erase(each.kind, each.key)) if each.kind else memory.reset()
                self._forgotten_at[each.revision] = memory.t
        memory.merge(items)
        memory.match_reviews(reviews)
        self.agent.use_learned_normal()
        self.known = record
        return True

    def _recover(self, incident: int) -> None:
        """The last process died with this incident open. Its stored verdicts hold enough to make its episode."""
        store, memory = self._store, self._memory
        with self.hold.write() as writer:
            self._keep_up()
            forgotten, stored = store.lines.forgettings(self._line), store.history.verdicts(self._line, None, incident)
            records = [each for each in stored if not any(gone.covers(each.verdict.t) for gone in forgotten)]
            if records and memory.episodes.get(incident) is None:
                for record in records:
                    memory.observe(record.observations, record.verdict.opinion)
                plates = store.history.events(self._line, records[-1].run, [Nameplate.kind])
                nameplate = next((each for each in plates if isinstance(each, Nameplate)), None)
                memory.close(Incident(incident, records[0].observations[0].t, records[-1].verdict.t), nameplate)
            self.save(writer)
            writer.set_line(open_incident=0)
        self.mark_saved()
