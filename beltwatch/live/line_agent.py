"""A live line's agent: it hears events, has its steps stored, and keeps the view that pages show of it."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import inf

from agent.agent import Agent, Step
from agent.catalogue import Catalogue
from agent.ledger import Call
from agent.memory.episodes import Found
from agent.verdicts import UNKNOWN
from beltwatch.ask.escalations import of_unexplained
from beltwatch.ask.facts import StoredLine
from beltwatch.errors import StoreError
from beltwatch.live.alarm_forecast import AlarmForecast
from beltwatch.live.checkpoints import Checkpoint, Checkpoints
from beltwatch.live.journal import AgentJournal
from beltwatch.live.memory_sync import MemorySync
from beltwatch.live.snapshot import AgentView
from beltwatch.live.views import view_after, with_no_incident
from beltwatch.plugins import PluginError
from sim.events import Alarm, Event, clock

THINKING_AFTER_S = 0.3
ESCALATE_EVERY_S = 30.0
MEANWHILE = (
    "The model has not answered yet. This is the built-in reasoner's verdict at {}; later alarms wait their turn."
)

log = logging.getLogger(__name__)


class LineAgent:
    """For the thread of its `AgentWorker` alone."""

    def __init__(self, sync: MemorySync, run: int, t: float) -> None:
        self.line, self._sync, self._store, self._seen = sync.hold.line, sync, sync.hold.store, sync.known
        self.problem: str | None = None  # the store is failing
        self._journals: list[AgentJournal] = []  # an earlier run's stays until it is written
        self._hearing_since, self._escalated_at = inf, -inf
        self._view: AgentView
        self.checkpoints: Checkpoints  # for others to read only once it has caught up
        self.relearn_alarms()
        self._open_run(run, t)

    @property
    def agent(self) -> Agent:
        return self._sync.agent

    @property
    def journal(self) -> AgentJournal:
        return self._journals[-1]

    @property
    def view(self) -> AgentView:
        view, closes_t, interim = self._view, self.agent.tracker.closes_t, self.agent.interim
        thinking = self.agent.model is not None and time.monotonic() - self._hearing_since > THINKING_AFTER_S
        notice = self.agent.summariser.notice or view.notice
        if thinking and interim and interim[0].incident:
            start_t = view.incident_start_t if view.verdict else interim[0].t
            view = replace(
                view, verdict=interim[0], incident_start_t=start_t, observations=interim[1], without_memory=None
            )
            notice = MEANWHILE.format(clock(interim[0].t))
        return replace(
            view,
            thinking=thinking,
            closes_t=None if closes_t == inf else closes_t,
            notice=notice,
            next_alarm=self._forecast.next_alarm,
        )

    def hear(self, events: Sequence[Event]) -> None:
        remaining, together = self.journal.watching(events), self.agent.model is not None
        self._forecast.learn(event for event in events if isinstance(event, Alarm) and event.active)
        self._hearing_since = time.monotonic()
        for _ in events:  # after a crash, carry on from the next event
            if self.guarded(lambda: self._take(self.agent.steps(remaining, together=together))):
                break
        self._hearing_since = inf

    def repaired(self, t: float, found: Found) -> None:
        """A cause that the catalogue lacks is for a reviewer to name."""
        if found.cause in self.agent.catalogue.causes:
            self.agent.repaired(found)
            self.checkpoints.add(t, self.agent, self._view)

    def count(self, calls: Sequence[Call]) -> None:
        self.journal.add_calls(self.agent.memory.t, calls)

    def drop_model(self) -> None:
        self.agent.configure(self.agent.settings, None)

    def finish(self) -> None:
        self._take(self.agent.finish())

    def use_catalogue(self, catalogue: Catalogue) -> None:
        self.finish()
        self.agent.use_catalogue(catalogue)

    def begin_run(self, run: int, t: float) -> None:
        self.finish()
        self._open_run(run, t)

    def go_back(self, run: int, checkpoint: Checkpoint, events: Sequence[Event]) -> None:
        """Carry on in the child `run`, whose replay gave `events`. No model is called for any of them."""
        client, heard = self.agent.model, [event for event in events if event.t <= checkpoint.t]
        self.drop_model()
        self.checkpoints.retrace(self.agent, checkpoint, heard, self._store.advisories.reviews(self.line))
        self._journals.append(AgentJournal(self._sync, run))
        self._view = replace(checkpoint.view, cost_usd=self._view.cost_usd)  # what was spent stays spent
        try:
            deque(self.journal.watching(heard), maxlen=0)
            self._take(self.agent.steps(self.journal.watching(events[len(heard) :])))
        finally:
            self.agent.configure(self.agent.settings, client)

    def relearn_alarms(self) -> None:
        self._forecast = AlarmForecast.resumed(self._store, self.line)

    def escalate(self) -> None:
        """A serious incident that stays unexplained gets a ticket, whether or not anyone asks."""
        verdict, moment = self._view.verdict, time.monotonic()
        unexplained = verdict and (verdict.opinion.cause == UNKNOWN or not verdict.opinion.stage.calls_for_advice)
        if unexplained and self.agent.tracker.closes_t == inf and moment - self._escalated_at >= ESCALATE_EVERY_S:
            self._escalated_at = moment
            with suppress(StoreError):  # `save` reports it
                if escalation := of_unexplained(StoredLine(self._store, self.agent.catalogue, self.line)):
                    self.journal.add(lambda writer: writer.open_ticket(escalation))

    def save(self) -> None:
        """Take in people's changes, and store all that waits."""
        self._sync.try_to_keep_up()
        seen, self._seen = self._seen, self._sync.known
        if self._seen.resets != seen.resets:
            self._forecast, self._view = AlarmForecast(), with_no_incident(self._view)
        if self._seen.revision != seen.revision:
            self.journal.offer_again()
        self.flush()

    def flush(self) -> None:
        try:
            for journal in self._journals:
                journal.flush()
        except StoreError as error:
            self.problem = str(error)
        else:
            self._journals, self.problem = self._journals[-1:], None

    def guarded(self, work: Callable[[], object]) -> bool:
        try:
            work()
        except Exception as error:
            log.exception("The agent of %s failed", self.line)
            general = f"The agent hit an error ({type(error).__name__}) and carried on."
            self._view = replace(self._view, notice=str(error) if isinstance(error, PluginError) else general)
            return False
        return True

    def _open_run(self, run: int, t: float) -> None:
        self._journals.append(AgentJournal(self._sync, run))
        self._view = AgentView(self.agent.settings)
        self.checkpoints = Checkpoints(t, self.agent, self._view)

    def _take(self, steps: Iterable[Step]) -> None:
        for step in steps:
            self.journal.add_step(step)
            view, resets = view_after(self._view, step, self.agent.working), self._seen.resets
            self.save()  # first, so that a verdict on screen has its advisory
            self._view = view if self._seen.resets == resets else with_no_incident(view)
            self.agent.interim = None
            self.checkpoints.add(self._view.points[-1].t, self.agent, self._view)
