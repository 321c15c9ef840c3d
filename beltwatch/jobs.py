"""Slow work in a process of its own, so that neither the line nor another viewer waits for it."""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from beltwatch.errors import BeltwatchError

AT_ONCE = 2
ROOT = Path(__file__).parents[1]
_SLOTS = threading.Semaphore(AT_ONCE)
_ENTRY = f"import sys; sys.path.insert(0, sys.argv[1]); from {__name__} import work; work()"

T = TypeVar("T")
Progress = Callable[[str, float], None]  # the stage, and the share of it that is done


def no_progress(stage: str, share: float) -> None:
    pass


class Job(Generic[T]):
    """Starts `function(*arguments, progress)`. All of them must be fit to pickle."""

    def __init__(self, function: Callable[..., T], *arguments: object) -> None:
        self.progress = ("Waiting for other work to finish", 0.0)
        self._result: list[T] = []
        self._problem = "The work ended early, perhaps for lack of memory."
        self._cancelled = False
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._run, args=(function, arguments), name="job", daemon=True)
        self._thread.start()

    @property
    def done(self) -> bool:
        return self._cancelled or not self._thread.is_alive()

    def result(self) -> T:
        """Waits for it. Raises `BeltwatchError` with the reason if there is none."""
        if self._cancelled:
            raise BeltwatchError("It was cancelled.")
        self._thread.join()
        if not self._result:
            raise BeltwatchError(self._problem)
        return self._result[0]

    def cancel(self) -> None:
        self._cancelled = True
        if self._process:
            self._process.kill()

    def _run(self, function: Callable[..., T], arguments: tuple[object, ...]) -> None:
        command = [sys.executable, "-P", "-c", _ENTRY, str(ROOT)]
        with (
            _SLOTS,
            suppress(EOFError, OSError, pickle.UnpicklingError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
        ):
            assert process.stdin and process.stdout
            self._process, self.progress = process, ("Starting", 0.0)
            if self._cancelled:
                process.kill()
            pickle.dump((function, arguments), process.stdin)
            process.stdin.close()
            while (message := pickle.load(process.stdout))[0] == "progress":
                self.progress = message[1]
            if message[0] == "result":
                self._result.append(message[1])
            else:
                self._problem = message[1]


def work() -> None:
    """The other end. If the server has gone, the next report of progress ends this process too."""
    answers, sys.stdout = sys.stdout.buffer, sys.stderr

    def send(kind: str, value: object) -> None:
        try:
            pickle.dump((kind, value), answers)
            answers.flush()
        except BrokenPipeError:
            os._exit(1)

    if sys.platform != "win32":
        os.nice(5)
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
        send("result", function(*arguments, lambda *report: send("progress", report)))
    except BeltwatchError as error:
        send("problem", str(error))
    except Exception as error:
        traceback.print_exc()
        send("problem", f"The work failed with {type(error).__name__}; the server's log has the details.")
