"""The server's one comparison. It runs away from every page, and all viewers see it."""

import logging
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from agent.client import ModelClient
from beltwatch.access.roles import Action, Actor, permit
from beltwatch.errors import BeltwatchError
from beltwatch.evaluation import running
from beltwatch.evaluation.estimates import Estimate, check_against, estimates, rehearsal
from beltwatch.evaluation.playing import Outcome, Task
from beltwatch.evaluation.scores import Scoreboard
from beltwatch.evaluation.study import Study
from beltwatch.settings import DEFAULT_LINE
from beltwatch.site import Site

log = logging.getLogger(__name__)


class _Cancelled(Exception):
    pass


@dataclass(frozen=True, slots=True)
class JobStatus:
    doing: str | None = None  # None when idle
    done: int = 0
    tasks: int = 0
    estimates: tuple[Estimate, ...] = ()  # waiting for `accept`
    problem: str | None = None
    board: Scoreboard | None = None  # the latest to finish
    is_earlier: bool = False  # another comparison was begun after that one


@dataclass(frozen=True, slots=True)
class _Job:
    study: Study
    tasks: Sequence[Task]
    clients: Mapping[str, ModelClient]


class Comparison:
    """Pages read `status`, which is replaced whole. Each method that acts needs a trainer."""

    def __init__(self) -> None:
        self.status = JobStatus()
        self._lock = threading.Lock()
        self._cancelled = threading.Event()
        self._offered: _Job | None = None

    def start(self, actor: Actor, study: Study, site: Site, clients: Mapping[str, ModelClient]) -> None:
        """With models this only estimates the cost: nothing is sent until `accept`."""
        permit(actor, Action.TRAIN, DEFAULT_LINE)
        tasks = study.tasks(site)
        with self._lock:
            if not self.status.doing:
                job = _Job(study, tasks, clients)
                self._offered = job if clients else None
                self._begin(job, rehearsing=bool(clients))

    def accept(self, actor: Actor) -> None:
        permit(actor, Action.TRAIN, DEFAULT_LINE)
        with self._lock:
            if self.status.estimates and (job := self._offered):
                check_against(self.status.estimates, next(iter(job.clients.values())).daily_tokens)
                self._offered = None
                self._begin(job, rehearsing=False)

    def cancel(self, actor: Actor) -> None:
        """Trials under way are let finish, and thrown away."""
        permit(actor, Action.TRAIN, DEFAULT_LINE)
        with self._lock:
            self._cancelled.set()
            self.status = JobStatus(board=self.status.board, is_earlier=self.status.is_earlier)

    def _begin(self, job: _Job, *, rehearsing: bool) -> None:
        tasks = rehearsal(job.tasks) if rehearsing else job.tasks
        doing = f"{'Estimating the cost of' if rehearsing else 'Scoring'} {', '.join(job.clients)}".strip()
        self.status = JobStatus(doing, 0, len(tasks), board=self.status.board, is_earlier=True)
        self._cancelled = threading.Event()
        arguments = job, tasks, rehearsing, self._cancelled
        threading.Thread(target=self._work, args=arguments, name="compare", daemon=True).start()

    def _work(self, job: _Job, tasks: Sequence[Task], rehearsing: bool, cancelled: threading.Event) -> None:
        def count(_: Outcome) -> None:
            with self._lock:
                if cancelled.is_set():
                    raise _Cancelled
                self.status = replace(self.status, done=self.status.done + 1)

        if cancelled.is_set():
            return
        is_local = rehearsing or not job.clients
        workers = running.processes(min(running.cores(), len(tasks))) if is_local else running.threads(1)
        ending = JobStatus(board=self.status.board, is_earlier=True)
        try:
            outcomes = running.evaluate(tasks, workers, job.clients, count)
            if rehearsing:
                ending = replace(ending, estimates=tuple(estimates(outcomes, job.tasks, job.clients)))
            else:
                ending = JobStatus(board=Scoreboard(job.study, outcomes))
        except _Cancelled:
            return
        except Exception as error:  # whatever it was, the page must not show a run that goes on for ever
            if not isinstance(error, BeltwatchError) and threading.main_thread().is_alive():
                log.exception("The comparison failed")
            ending = replace(ending, problem=f"The comparison failed: {error}")
        with self._lock:
            if not cancelled.is_set():
                self.status = ending


COMPARISON = Comparison()
