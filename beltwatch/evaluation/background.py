"""The server's one comparison. It runs away from every page, and all viewers see it."""

import logging
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from agent.client import ModelClient
from beltwatch.access.roles import Action, Actor, permit
from beltwatch.errors import BadInput, BeltwatchError
from beltwatch.evaluation import running
from beltwatch.evaluation.playing import Outcome, Task
from beltwatch.evaluation.scores import Scoreboard
from beltwatch.settings import DEFAULT_LINE

log = logging.getLogger(__name__)


class _Cancelled(Exception):
    pass


@dataclass(frozen=True, slots=True)
class JobStatus:
    doing: str | None = None  # None when idle
    done: Mapping[str, int] = field(default_factory=dict)  # trials, by strategy
    trials: int = 0
    estimate: running.Estimate | None = None  # waiting for `accept`
    problem: str | None = None
    board: Scoreboard | None = None  # the latest to finish


class Comparison:
    """Pages read `status`, which is replaced whole. Each method that acts needs a trainer."""

    def __init__(self) -> None:
        self.status = JobStatus()
        self._lock = threading.Lock()
        self._cancelled = threading.Event()
        self._offered: tuple[Sequence[Task], ModelClient] | None = None

    def start(self, actor: Actor, tasks: Sequence[Task], model: ModelClient | None = None) -> None:
        """With a model this only estimates the cost: nothing is sent until `accept`."""
        permit(actor, Action.TRAIN, DEFAULT_LINE)
        if not tasks:
            raise BadInput("Choose at least one scenario and one strategy.")
        with self._lock:
            if self.status.doing:
                return
            self._offered = (tasks, model) if model else None
            if model:
                self._begin(f"Estimating the cost of {model.name}", running.rehearsal(tasks), None)
            else:
                self._begin("Scoring", tasks, None)

    def accept(self, actor: Actor) -> None:
        permit(actor, Action.TRAIN, DEFAULT_LINE)
        with self._lock:
            if self.status.estimate and self._offered:
                self.status.estimate.check_against(self._offered[1].daily_tokens)
                (tasks, model), self._offered = self._offered, None
                self._begin(f"Scoring {model.name}", tasks, model)

    def cancel(self, actor: Actor) -> None:
        """Trials under way are let finish, and thrown away."""
        permit(actor, Action.TRAIN, DEFAULT_LINE)
        with self._lock:
            self._cancelled.set()
            self.status = JobStatus(board=self.status.board)

    def _begin(self, doing: str, tasks: Sequence[Task], model: ModelClient | None) -> None:
        trials = Counter(task.memory.strategy for task in tasks)
        self.status = JobStatus(doing, dict.fromkeys(trials, 0), max(trials.values()), board=self.status.board)
        self._cancelled = threading.Event()
        threading.Thread(target=self._work, args=(tasks, model, self._cancelled), name="compare", daemon=True).start()

    def _work(self, tasks: Sequence[Task], model: ModelClient | None, cancelled: threading.Event) -> None:
        def count(outcome: Outcome) -> None:
            with self._lock:
                if cancelled.is_set():
                    raise _Cancelled
                done = self.status.done
                self.status = replace(self.status, done={**done, outcome.memory: done[outcome.memory] + 1})

        workers = running.threads(1) if model else running.processes(min(running.cores(), len(tasks)))
        try:
            ending = self._ending(running.evaluate(tasks, workers, model, count))
        except _Cancelled:
            return
        except Exception as error:  # whatever it was, the page must not show a run that goes on for ever
            if not isinstance(error, BeltwatchError) and threading.main_thread().is_alive():
                log.exception("The comparison failed")
            ending = JobStatus(problem=f"The comparison failed: {error}", board=self.status.board)
        with self._lock:
            if not cancelled.is_set():
                self.status = ending

    def _ending(self, board: Scoreboard) -> JobStatus:
        if not (offered := self._offered):
            return JobStatus(board=board)
        tasks, model = offered
        return JobStatus(estimate=running.estimate(model.name, board, tasks), board=self.status.board)


COMPARISON = Comparison()
