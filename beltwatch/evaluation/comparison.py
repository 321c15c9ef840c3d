"""The server's one comparison. It runs away from every page, and all viewers see it."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from agent.client import ModelClient
from beltwatch import jobs
from beltwatch.access.roles import Action, Actor, permit
from beltwatch.errors import BeltwatchError
from beltwatch.evaluation.estimates import Estimate, check_daily_cap, estimate_cost
from beltwatch.evaluation.scores import Scoreboard
from beltwatch.evaluation.study import Study
from beltwatch.evaluation.trials import Task, run_tasks
from beltwatch.settings import DEFAULT_LINE
from beltwatch.site import Site


@dataclass(frozen=True, slots=True)
class ComparisonStatus:
    doing: str | None = None  # None when idle
    share_done: float = 0.0
    estimates: Sequence[Estimate] = ()  # waiting for `accept`
    problem: str | None = None
    board: Scoreboard | None = None  # the latest to finish
    is_earlier: bool = False  # another comparison was begun after that one


@dataclass(frozen=True, slots=True)
class _Plan:
    study: Study
    tasks: Sequence[Task]
    clients: Mapping[str, ModelClient]

    def estimate(self, progress: jobs.Progress) -> list[Estimate]:
        return estimate_cost(self.tasks, self.clients, self._processes(), progress)

    def score(self, progress: jobs.Progress) -> Scoreboard:
        workers = jobs.threads(1) if self.clients else self._processes()
        return Scoreboard(self.study, run_tasks(self.tasks, workers, self.clients, progress))

    def _processes(self) -> jobs.Workers:
        return jobs.processes(min(jobs.cores(), len(self.tasks)))


class Comparison:
    """One study at a time, with the last one's scores. Starting, accepting and cancelling need a trainer."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._status = ComparisonStatus()
        self._plan: _Plan | None = None
        self._job: jobs.Job[Scoreboard | list[Estimate]] | None = None

    @property
    def status(self) -> ComparisonStatus:
        with self._lock:
            if self._job and self._job.done:
                self._status, self._job = self._status_after(self._job), None
            return replace(self._status, share_done=self._job.progress[1]) if self._job else self._status

    def start(self, actor: Actor, study: Study, site: Site, clients: Mapping[str, ModelClient]) -> None:
        """Begin a study, unless one is running. With models this only estimates the cost: `accept` then runs it."""
        permit(actor, Action.TRAIN, DEFAULT_LINE)
        plan = _Plan(study, study.tasks(site), clients)
        with self._lock:
            if not self.status.doing:
                self._plan = plan
                self._begin(plan, estimating=bool(clients))

    def accept(self, actor: Actor) -> None:
        """Run the study whose cost is on show."""
        permit(actor, Action.TRAIN, DEFAULT_LINE)
        with self._lock:
            estimates, plan = self.status.estimates, self._plan
            if estimates and plan:
                check_daily_cap(estimates, next(iter(plan.clients.values())).daily_tokens)
                self._begin(plan, estimating=False)

    def cancel(self, actor: Actor) -> None:
        """Stop the study that is running, or decline the one on offer."""
        permit(actor, Action.TRAIN, DEFAULT_LINE)
        with self._lock:
            status = self.status
            if self._job:
                self._job.cancel()
            self._status, self._job = ComparisonStatus(board=status.board, is_earlier=status.is_earlier), None

    def _begin(self, plan: _Plan, *, estimating: bool) -> None:
        verb = "Estimating the cost of" if estimating else "Scoring"
        doing = f"{verb} {', '.join(plan.clients)}".strip()
        self._status = ComparisonStatus(doing, board=self._status.board, is_earlier=True)
        self._job = jobs.Job(plan.estimate if estimating else plan.score, in_thread=True)

    def _status_after(self, job: jobs.Job[Scoreboard | list[Estimate]]) -> ComparisonStatus:
        idle = replace(self._status, doing=None)
        try:
            result = job.result()
        except BeltwatchError as error:
            return replace(idle, problem=f"The comparison failed: {error}")
        return ComparisonStatus(board=result) if isinstance(result, Scoreboard) else replace(idle, estimates=result)


COMPARISON = Comparison()
