"""Playing many tasks: in this process, in local processes, or on a Dask cluster. The results are the same."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import islice

from agent.client import ModelClient
from beltwatch.errors import BadInput, BeltwatchError
from beltwatch.evaluation.playing import Outcome, Task, play

CONNECT_TIMEOUT_S = 10
WORKERS_TIMEOUT_S = 30

Progress = Callable[[Outcome], None]


@dataclass(frozen=True, slots=True)
class Pool:
    executor: Executor
    width: int  # how many tasks it can work on at once


Workers = Callable[[], AbstractContextManager[Pool]]


def evaluate(
    tasks: Sequence[Task],
    workers: Workers,
    clients: Mapping[str, ModelClient] | None = None,
    progress: Progress = lambda _: None,
) -> list[Outcome]:
    """Tasks that name a model need its client, and `threads`. An exception from `progress` abandons the run."""
    outcomes: dict[int, Outcome] = {}
    waiting = enumerate(tasks)
    under_way: dict[Future[Outcome], int] = {}
    with workers() as pool:
        while len(outcomes) < len(tasks):
            # Few are queued at a time, so that little is left to finish when the run is abandoned.
            for number, task in islice(waiting, pool.width + 1 - len(under_way)):
                client = (clients or {})[task.model] if task.model else None
                under_way[pool.executor.submit(play, task, client)] = number
            for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                outcomes[under_way.pop(future)] = outcome = future.result()
                progress(outcome)
    return [outcomes[number] for number in range(len(tasks))]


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
        executor.shutdown()  # a pool that is still closing when Python exits can print a traceback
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
        except BeltwatchError:
            raise
        except Exception as error:  # Dask passes on whatever a worker or the connection raised
            raise BeltwatchError(f"The cluster failed; does each worker have this Beltwatch? {error!r}") from error
