"""Playing many tasks: in this process, in local processes, or on a Dask cluster. The results are the same."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
    wait,
)
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from itertools import islice

from agent.catalogue import Catalogue
from agent.client import ModelClient
from agent.ledger import BUILT_IN, price_usd
from agent.memory.settings import MemorySettings
from beltwatch.errors import BadInput, BeltwatchError
from beltwatch.evaluation.playing import Outcome, Task, play
from beltwatch.evaluation.scores import Scoreboard
from beltwatch.evaluation.sights import Sight
from beltwatch.evaluation.suites import Trial

CONNECT_TIMEOUT_S = 10
WORKERS_TIMEOUT_S = 30

Progress = Callable[[Outcome], None]


@dataclass(frozen=True, slots=True)
class Pool:
    executor: Executor
    width: int  # how many tasks it can work on at once


Workers = Callable[[], AbstractContextManager[Pool]]


def tasks_for(
    catalogue: Catalogue,
    trials: Sequence[Trial],
    memory: MemorySettings,
    strategies: Sequence[str],
    drop: float = 0.0,
    sight: Sight = Sight.WHOLE,
) -> list[Task]:
    """Every strategy meets every trial. Verdicts are kept for the first seed, to be shown side by side."""
    if not 0 <= drop < 1:
        raise BadInput(f"The share of events to drop must be at least 0 and under 1, not {drop}.")
    try:
        settings = [replace(memory, strategy=strategy) for strategy in dict.fromkeys(strategies)]
    except ValueError as error:
        raise BadInput(str(error)) from error
    return [
        Task(catalogue, trial, each, drop, trial.seed == trials[0].seed, sight) for trial in trials for each in settings
    ]


def evaluate(
    tasks: Sequence[Task], workers: Workers, model: ModelClient | None = None, progress: Progress = lambda _: None
) -> Scoreboard:
    """A `model` needs `threads`. An exception from `progress` abandons the run."""
    outcomes: dict[int, Outcome] = {}
    waiting = enumerate(tasks)
    under_way: dict[Future[Outcome], int] = {}
    with workers() as pool:
        while len(outcomes) < len(tasks):
            # Few are queued at a time, so that little is left to finish when the run is abandoned.
            for number, task in islice(waiting, pool.width + 1 - len(under_way)):
                under_way[pool.executor.submit(play, task, model)] = number
            for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                outcomes[under_way.pop(future)] = outcome = future.result()
                progress(outcome)
    return Scoreboard(model.name if model else BUILT_IN, [outcomes[number] for number in range(len(tasks))])


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads(jobs: int) -> Workers:
    """For a model: its calls wait on the network, and one client keeps one daily cap."""
    return lambda: _pool(ThreadPoolExecutor(jobs), jobs)


def processes(jobs: int) -> Workers:
    context = multiprocessing.get_context("spawn")  # a fork would copy the server's threads' locks
    return lambda: _pool(ProcessPoolExecutor(jobs, context, _begin_worker), jobs)


def cluster(scheduler: str) -> Workers:
    return partial(_cluster, scheduler)


@contextmanager
def _pool(executor: Executor, width: int) -> Iterator[Pool]:
    try:
        yield Pool(executor, width)
    except BrokenExecutor as error:
        raise BeltwatchError("A worker process died, perhaps for lack of memory. Try fewer jobs.") from error
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def _begin_worker() -> None:
    """A worker gives way to the live line, and ends with its parent or on Ctrl-C."""

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    if hasattr(os, "nice"):
        os.nice(5)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()


@contextmanager
def _cluster(scheduler: str) -> Iterator[Pool]:
    try:
        distributed = import_module("distributed")
    except ImportError as error:
        raise BadInput("--scheduler needs Dask: pip install 'beltwatch[dask]'.") from error
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"--scheduler: no Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKERS_TIMEOUT_S)
        except TimeoutError as error:
            raise BadInput(f"--scheduler: {scheduler} has no workers.") from error
        try:
            yield Pool(client.get_executor(pure=False), 2 * sum(client.nthreads().values()))
        except Exception as error:  # Dask passes on whatever a worker or the connection raised
            raise BeltwatchError(f"The cluster failed; does each worker have this Beltwatch? {error!r}") from error


@dataclass(frozen=True, slots=True)
class Estimate:
    model: str
    calls: int
    prompt_tokens: int
    completion_tokens: int

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def cost_usd(self) -> float | None:
        """Priced by the mean call, since some models charge more for each token of a very long prompt."""
        calls = self.calls or 1
        price = price_usd(self.model, self.prompt_tokens // calls, self.completion_tokens // calls)
        return None if price is None else price * self.calls

    def check_against(self, daily_tokens: int) -> None:
        """A run that met the cap part-way would spend it all and give no score for the model."""
        if daily_tokens and self.tokens > daily_tokens:
            raise BadInput(
                f"About {self.tokens:,} tokens would pass the daily cap of {daily_tokens:,}. "
                "Score fewer scenarios, seeds or strategies, or raise BELTWATCH_DAILY_TOKENS."
            )

    def __str__(self) -> str:
        cost = self.cost_usd
        price = "its price is unknown" if cost is None else "under $0.01" if cost < 0.01 else f"about ${cost:,.2f}"
        return (
            f"Estimate for {self.model}: about {self.calls:,} calls and {self.tokens:,} tokens; {price}. "
            "Retries, summaries and embeddings come on top."
        )


def rehearsal(tasks: Sequence[Task]) -> list[Task]:
    """The first seed's tasks: played with the built-in reasoner, they show what a model would be sent."""
    return [task for task in tasks if task.trial.seed == tasks[0].trial.seed]


def estimate(model: str, rehearsed: Scoreboard, tasks: Sequence[Task]) -> Estimate:
    runs = [outcome.with_checks for outcome in rehearsed.outcomes]
    runs += [outcome.without_checks for outcome in rehearsed.outcomes if outcome.with_checks.checks]
    seeds = len(tasks) // len(rehearsed.outcomes)
    totals = (
        seeds * sum(getattr(run, name) for run in runs) for name in ("calls", "prompt_tokens", "completion_tokens")
    )
    return Estimate(model, *totals)
