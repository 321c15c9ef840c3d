"""The one runner of slow work: a `Job` runs in the background, and `run_all` shares many calls among workers.

Slow work takes a `Progress` function as its last argument. A cancelled job stops when it next calls that.
"""

import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from beltwatch.errors import BadInput, BeltwatchError

JOB_PROCESSES = 2  # at once; further jobs wait
PROGRESS_EVERY_S = 0.25
CONNECT_TIMEOUT_S = 10
WORKERS_TIMEOUT_S = 30

T = TypeVar("T")
Item = TypeVar("Item")
Progress = Callable[[str, float], None]  # the stage, and the share of it that is done

log = logging.getLogger(__name__)
_job_slots = threading.Semaphore(JOB_PROCESSES)


def no_progress(stage: str, share: float) -> None:
    """The `Progress` of work that nobody watches."""


def cores() -> int:
    """How many processor cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Cancelled(BeltwatchError):
    """A person stopped the job."""

    def __init__(self) -> None:
        super().__init__("It was cancelled.")


class Job(Generic[T]):
    """Runs `function(*arguments, progress)` in the background.

    It gets a process of its own, so that neither the line nor another viewer waits for it. The function, its arguments
    and its result must then be fit to pickle. Work that mostly waits, for a model or for workers, can run `in_thread`.
    """

    def __init__(self, function: Callable[..., T], *arguments: object, in_thread: bool = False) -> None:
        self.progress = ("Starting" if in_thread else "Waiting for other work to finish", 0.0)
        self._cancelled = False
        self._process: _WorkerProcess | None = None
        self._future: Future[T] = Future()
        threading.Thread(target=self._run, args=(function, arguments, in_thread), name="job", daemon=True).start()

    @property
    def done(self) -> bool:
        return self._cancelled or self._future.done()

    def result(self) -> T:
        """Wait for the result. Raises `BeltwatchError` with the reason if there is none."""
        if self._cancelled:
            raise Cancelled
        return self._future.result()

    def cancel(self) -> None:
        self._cancelled = True
        if self._process:
            self._process.kill()

    def _run(self, function: Callable[..., T], arguments: tuple[object, ...], in_thread: bool) -> None:
        try:
            if in_thread:
                result = function(*arguments, self._report)
            else:
                with _job_slots, closing(_WorkerProcess()) as self._process:
                    self._report("Starting", 0.0)
                    result = self._process.call(function, arguments, self._report)
            self._future.set_result(result)
        except Exception as error:  # whatever it was, a page must not show work that goes on for ever
            self._future.set_exception(_for_people(error))

    def _report(self, stage: str, share: float) -> None:
        if self._cancelled:
            raise Cancelled
        self.progress = (stage, share)


@dataclass(frozen=True, slots=True)
class Pool:
    """Workers that are ready for calls."""

    submit: Callable[..., Future[Any]]  # a function and its argument
    width: int  # how many calls they can work on at once


Workers = AbstractContextManager[Pool]  # `threads`, `processes` or `cluster`; each serves one `run_all`


def run_all(
    function: Callable[[Item], T], items: Sequence[Item], workers: Workers, stage: str, progress: Progress = no_progress
) -> list[T]:
    """The function's result for each item, in the items' order. An exception from `progress` abandons the rest."""
    results: dict[int, T] = {}
    waiting = enumerate(items)
    under_way: dict[Future[T], int] = {}
    with workers as pool:
        while len(results) < len(items):
            progress(stage, len(results) / len(items))
            # None is queued ahead, so that nothing new begins once the run is abandoned.
            for number, item in islice(waiting, pool.width - len(under_way)):
                under_way[pool.submit(function, item)] = number
            for future in wait(under_way, PROGRESS_EVERY_S, FIRST_COMPLETED).done:
                results[under_way.pop(future)] = future.result()
    return [results[number] for number in range(len(items))]


def threads(count: int) -> Workers:
    """Workers in this process, for calls that wait on the network or share an object. One is the caller's thread."""
    return nullcontext(Pool(_call_now, 1)) if count <= 1 else _thread_pool(count)


@contextmanager
def processes(count: int) -> Iterator[Pool]:
    """Workers in local processes, which are killed if the run is abandoned."""
    idle: SimpleQueue[_WorkerProcess] = SimpleQueue()

    def call(function: Callable[[Item], T], item: Item) -> T:
        process = idle.get()
        try:
            return process.call(function, (item,))
        finally:
            idle.put(process)

    with _thread_pool(count) as pool, ExitStack() as started:
        for _ in range(count):
            idle.put(started.enter_context(closing(_WorkerProcess())))
        yield Pool(lambda function, item: pool.submit(call, function, item), count)


@contextmanager
def cluster(scheduler: str) -> Iterator[Pool]:
    """The workers of the Dask scheduler at this address."""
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
            yield Pool(client.get_executor(pure=False).submit, 2 * sum(client.nthreads().values()))
        except BeltwatchError:
            raise
        except Exception as error:  # Dask passes on whatever a worker or the connection raised
            raise BeltwatchError(f"The cluster failed; does each worker have this Beltwatch? {error!r}") from error


def _call_now(function: Callable[[Item], T], item: Item) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(function(item))
    return future


@contextmanager
def _thread_pool(count: int) -> Iterator[Pool]:
    executor = ThreadPoolExecutor(count)
    try:
        yield Pool(executor.submit, count)
    finally:
        executor.shutdown(wait=False)


class _WorkerProcess:
    """A Python process that makes one call at a time, and talks in pickles over its standard input and output.

    It is not forked, which would copy the locks of the server's threads. Nor does multiprocessing spawn it, which
    would run `__main__` again: under Streamlit, that is a page.
    """

    def __init__(self) -> None:
        entry = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import _serve; _serve(int(sys.argv[1]))"
        command = [sys.executable, "-P", "-c", entry, str(os.getpid()), *sys.path]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, function: Callable[..., T], arguments: tuple[object, ...], progress: Progress | None = None) -> T:
        """The function's result. With `progress`, the function gets a last argument that reports to it."""
        assert self._process.stdin and self._process.stdout
        try:
            pickle.dump((function, arguments, progress is not None), self._process.stdin)
            self._process.stdin.flush()
            kind, value = pickle.load(self._process.stdout)
            while progress and kind == "progress":
                progress(*value)
                kind, value = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            raise BeltwatchError("The work ended early, perhaps for lack of memory.") from error
        if kind == "problem":
            raise BeltwatchError(value)
        result: T = value
        return result

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        with suppress(OSError), self._process:  # this closes its pipes and waits for it
            self.kill()


def _serve(parent: int) -> None:
    """The main function of a worker process. It gives way to the live line, and leaves Ctrl+C to its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(5)
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    answers, sys.stdout = sys.stdout.buffer, sys.stderr

    def send(kind: str, value: object) -> None:
        try:
            answers.write(pickle.dumps((kind, value)))
            answers.flush()
        except OSError:
            os._exit(1)

    while True:
        try:
            function, arguments, reports_progress = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        if reports_progress:
            arguments += (lambda stage, share: send("progress", (stage, share)),)
        try:
            send("result", function(*arguments))
        except Exception as error:
            send("problem", str(_for_people(error)))


def _end_with(parent: int) -> None:
    """End this process once its parent has gone, even if that was killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _for_people(error: Exception) -> BeltwatchError:
    """The error itself if its message was written for people. Any other is logged, and only named."""
    if isinstance(error, BeltwatchError):
        return error
    if threading.main_thread().is_alive():  # work that Python's exit cuts short is no news
        log.error("The work failed", exc_info=error)
    return BeltwatchError(f"The work failed with {type(error).__name__}; the log has the details.")
