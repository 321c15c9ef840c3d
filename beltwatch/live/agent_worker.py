"""The thread that runs a live line's agent, so that neither the line nor a page ever waits for a model."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import groupby

from beltwatch.live.line_agent import LineAgent
from sim.events import Event

POLL_S = 0.5

Job = Callable[[LineAgent], object] | list[Event]


class AgentWorker:
    """Takes work in order from any thread. Other threads only read `agent.view` and `agent.problem`."""

    def __init__(self, agent: LineAgent) -> None:
        self.agent = agent
        self._jobs: queue.Queue[Job] = queue.Queue()
        self._stopping = threading.Event()
        self._taken_at: float | None = None  # when it took the work in hand
        self._saved_at = -POLL_S
        self._thread = threading.Thread(target=self._work, name=f"beltwatch-agent-{agent.line}", daemon=True)
        self._thread.start()

    @property
    def behind_s(self) -> float:
        taken_at = self._taken_at
        return 0.0 if taken_at is None else time.monotonic() - taken_at

    def put(self, job: Job) -> None:
        """Events for the agent to hear, or something to do with it."""
        self._jobs.put(job)

    def catch_up(self, timeout_s: float) -> bool:
        """Wait until all that has been handed over is answered, and stored if it can be."""
        done = threading.Event()
        self.put(LineAgent.save)
        self.put(lambda _: done.set())
        return done.wait(timeout_s)

    def close(self, timeout_s: float) -> None:
        """What still waits is answered by the built-in reasoner, and the open incident becomes an episode."""
        self._stopping.set()
        self.put([])
        self._thread.join(timeout_s)

    def _work(self) -> None:
        while not self._stopping.is_set():
            jobs = self._take_jobs(POLL_S)
            self._taken_at = time.monotonic()
            self._do(jobs)
            self._taken_at = None
        self._do([LineAgent.drop_model, *self._take_jobs(0), LineAgent.finish])

    def _take_jobs(self, wait_s: float) -> list[Job]:
        jobs: list[Job] = []
        with suppress(queue.Empty):
            jobs.append(self._jobs.get(timeout=wait_s))
            while True:
                jobs.append(self._jobs.get_nowait())
        return jobs

    def _do(self, jobs: list[Job]) -> None:
        """Events that came while a model was answering are heard together, and so go into one call."""
        in_order: list[Job] = jobs
        if any(map(callable, jobs)) or time.monotonic() - self._saved_at >= POLL_S:  # a verdict saves for itself
            in_order, self._saved_at = [LineAgent.save, *jobs, LineAgent.escalate, LineAgent.flush], time.monotonic()
        for is_events, group in groupby(in_order, key=lambda job: isinstance(job, list)):
            if is_events:
                self.agent.hear([event for job in group if isinstance(job, list) for event in job])
                continue
            for job in filter(callable, group):
                self.agent.guarded(partial(job, self.agent))
