"""The thread that runs a live line's agent, so that neither the line nor a page ever waits for a model."""

import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from math import inf

from agent.advisories import Advice
from agent.agent import Step, Turn
from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.context import Layer
from agent.episodes import Found
from agent.ledger import Call
from agent.memory.settings import MemorySettings
from agent.verdicts import UNKNOWN
from beltwatch.errors import StoreError
from beltwatch.live.alarm_forecast import AlarmForecast
from beltwatch.live.chart_points import ChartPoints
from beltwatch.live.checkpoints import Checkpoint, Checkpoints
from beltwatch.live.journal import AgentJournal
from beltwatch.live.memory_sync import MemorySync
from beltwatch.live.snapshot import AgentView, Point
from beltwatch.review.tickets import escalate_unexplained
from beltwatch.store import Store
from beltwatch.store.lines import RunKey
from sim.events import Alarm, Event

CHART_POINTS = 150
POLL_S = 0.5
THINKING_AFTER_S = 0.3
ESCALATE_EVERY_S = 30.0

log = logging.getLogger(__name__)

Job = Callable[[], None] | list[Event]


class AgentWorker:
    """Takes work in order from any thread. `view` and `problem` may be read from any thread."""

    def __init__(
        self,
        store: Store,
        catalogue: Catalogue,
        key: RunKey,
        t: float,
        settings: MemorySettings,
        client: ModelClient | None,
    ) -> None:
        self.problem: str | None = None
        self._store, self._line = store, key.line
        self._sync = MemorySync(store, catalogue, key.line)
        self._agent = self._sync.resume(settings, client, compare=True)
        self._journals = [AgentJournal(store, key, self._agent)]  # an earlier run's stays until it is written
        self._forecast = AlarmForecast.resumed(store, key.line)
        self._chart, self._points = ChartPoints(), deque[Point](maxlen=CHART_POINTS)
        self._view = AgentView(settings)
        self.checkpoints = Checkpoints(t, self._agent, self._view)  # for others to read only once it has caught up
        self._hearing_since, self._escalated_at = inf, -inf
        self._jobs: queue.Queue[Job] = queue.Queue()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._work, name=f"beltwatch-agent-{key.line}", daemon=True)
        self._thread.start()

    @property
    def view(self) -> AgentView:
        closes_t, notice = self._agent.incidents.closes_t, self._agent.summariser.notice or self._view.notice
        thinking = self._agent.model is not None and time.monotonic() - self._hearing_since > THINKING_AFTER_S
        return replace(
            self._view,
            thinking=thinking,
            closes_t=None if closes_t == inf else closes_t,
            notice=notice,
            next_alarm=self._forecast.next_alarm,
        )

    def hear(self, events: list[Event]) -> None:
        self._jobs.put(events)

    def repaired(self, t: float, found: Found) -> None:
        self._jobs.put(lambda: self._agent.repaired(found))
        self._jobs.put(lambda: self.checkpoints.add(t, self._agent, self._view))

    def configure(self, settings: MemorySettings, client: ModelClient | None) -> None:
        self._jobs.put(lambda: self._agent.configure(settings, client))

    def test_model(self, client: ModelClient) -> None:
        self._jobs.put(lambda: self._journals[-1].add_calls(self._agent.memory.t, client.test_connection()))

    def plant(self, decoy: Callable[[Turn], Advice | None] | None) -> None:
        self._jobs.put(lambda: self._journals[-1].plant(decoy))

    def begin_run(self, key: RunKey, t: float) -> None:
        self._jobs.put(partial(self._begin_run, key, t))

    def go_back(self, key: RunKey, checkpoint: Checkpoint, events: Sequence[Event]) -> None:
        """Carry on in the child run `key`, whose replay gave `events`."""
        self._jobs.put(partial(self._go_back, key, checkpoint, events))

    def relearn_alarms(self) -> None:
        self._jobs.put(lambda: setattr(self, "_forecast", AlarmForecast.resumed(self._store, self._line)))

    def catch_up(self, timeout_s: float) -> bool:
        """Wait until all that has been handed over is answered, and stored if it can be."""
        done = threading.Event()
        self._jobs.put(self._synchronise)
        self._jobs.put(done.set)
        return done.wait(timeout_s)

    def close(self, timeout_s: float) -> None:
        """What still waits is answered by the built-in reasoner, and the open incident becomes an episode."""
        self._stopping.set()
        self._jobs.put([])
        self._thread.join(timeout_s)

    def _work(self) -> None:
        while not self._stopping.is_set():
            self._do(self._take_jobs())
        self._agent.configure(self._agent.settings, None)
        self._do([*self._take_jobs(wait_s=0), lambda: self._take(self._agent.finish())])

    def _take_jobs(self, wait_s: float = POLL_S) -> list[Job]:
        jobs: list[Job] = []
        with suppress(queue.Empty):
            jobs.append(self._jobs.get(timeout=wait_s))
            while True:
                jobs.append(self._jobs.get_nowait())
        return jobs

    def _do(self, jobs: list[Job]) -> None:
        """Events that came while a model was answering are heard together, and so go into one call."""
        self._guarded(self._synchronise)
        for is_events, group in groupby(jobs, key=lambda job: isinstance(job, list)):
            if is_events:
                self._hear([event for job in group if isinstance(job, list) for event in job])
                continue
            for job in filter(callable, group):
                self._guarded(job)
        self._guarded(self._save)
        self._guarded(self._escalate)

    def _hear(self, events: Sequence[Event]) -> None:
        remaining, together = self._journals[-1].watching(events), self._agent.model is not None
        self._forecast.learn(event for event in events if isinstance(event, Alarm) and event.active)
        self._hearing_since = time.monotonic()
        for _ in events:  # after a crash, carry on from the next event
            if self._guarded(lambda: self._take(self._agent.steps(remaining, together=together))):
                break
        self._hearing_since = inf

    def _take(self, steps: Iterable[Step]) -> None:
        for step in steps:
            self._journals[-1].add_step(step)
            self._points.append(self._chart.add(step))
            view = replace(self._view, points=tuple(self._points), cost_usd=_plus(self._view.cost_usd, step.calls))
            if isinstance(step, Turn) and step.verdict.incident:
                view = replace(
                    view,
                    verdict=step.verdict,
                    without_memory=step.without_memory,
                    observations=step.context.observations,
                    working=tuple(fold.note(Layer.WORKING).text for fold in self._agent.memory.working.folds),
                )
            else:
                view = _with_no_incident(view)
            self._save()  # first, so that a verdict on screen has its advisory
            self._view = view
            self.checkpoints.add(self._chart.last.t, self._agent, view)

    def _begin_run(self, key: RunKey, t: float) -> None:
        self._take(self._agent.finish())
        self._journals.append(AgentJournal(self._store, key, self._agent))
        self._chart = ChartPoints()
        self._points.clear()
        self._view = AgentView(self._agent.settings)
        self.checkpoints = Checkpoints(t, self._agent, self._view)

    def _go_back(self, key: RunKey, checkpoint: Checkpoint, events: Sequence[Event]) -> None:
        """No model is called: whatever it had not answered by then, the built-in reasoner answers."""
        client, heard = self._agent.model, [event for event in events if event.t <= checkpoint.t]
        self._agent = self.checkpoints.retrace(self._agent, checkpoint, heard)
        self._journals.append(AgentJournal(self._store, key, self._agent))
        self._view = replace(checkpoint.view, cost_usd=self._view.cost_usd)  # what was spent stays spent
        self._chart, self._points = ChartPoints(), deque(self._view.points, maxlen=CHART_POINTS)
        self._chart.last = self._points[-1] if self._points else self._chart.last
        try:
            self._agent.memory.match_reviews(self._store.advisories.reviews(self._line))
            deque(self._journals[-1].watching(heard), maxlen=0)
            self._take(self._agent.steps(self._journals[-1].watching(events[len(heard) :])))
        finally:
            self._agent.configure(self._agent.settings, client)

    def _escalate(self) -> None:
        """A serious incident that stays unexplained gets a ticket, whether or not anyone asks."""
        verdict, moment = self._view.verdict, time.monotonic()
        unexplained = verdict and (verdict.opinion.cause == UNKNOWN or not verdict.opinion.stage.calls_for_advice)
        if unexplained and self._agent.incidents.closes_t == inf and moment - self._escalated_at >= ESCALATE_EVERY_S:
            self._escalated_at = moment
            with suppress(StoreError):  # `_save` reports it
                escalate_unexplained(self._store, self._agent.catalogue, self._line)

    def _synchronise(self) -> None:
        with suppress(StoreError):  # `_save` reports it
            before = self._sync.known
            self._sync.keep_up(self._agent)
            if self._sync.known.resets != before.resets:
                self._forecast = AlarmForecast()
                self._view = _with_no_incident(self._view)
            if self._sync.known.revision != before.revision:
                self._journals[-1].offer_again()
        self._save()

    def _save(self) -> None:
        try:
            for journal in self._journals:
                journal.flush()
        except StoreError as error:
            self.problem = str(error)
        else:
            self._journals, self.problem = self._journals[-1:], None

    def _guarded(self, work: Callable[[], object]) -> bool:
        try:
            work()
        except Exception as error:
            log.exception("The agent of %s failed", self._line)
            self._view = replace(self._view, notice=f"The agent hit an error ({type(error).__name__}) and carried on.")
            return False
        return True


def _with_no_incident(view: AgentView) -> AgentView:
    return replace(view, verdict=None, without_memory=None, observations=(), working=())


def _plus(total_usd: float | None, calls: Iterable[Call]) -> float | None:
    for call in calls:
        cost = call.cost_usd
        total_usd = None if total_usd is None or cost is None else total_usd + cost
    return total_usd
