"""When not to call: while a server is failing, and once the day's tokens are spent."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from math import ceil
from threading import Lock

from agent.client.errors import AttemptFailed, Failure
from agent.ledger import CallFailed

FAILURES_TO_PAUSE = 3
PAUSE_S = 60.0
LASTING_PAUSE_S = 300.0
MAX_PAUSE_S = 3_600.0


@dataclass(frozen=True, slots=True)
class ModelStatus:
    """Whether the model is working, with a sentence for the sidebar."""

    ok: bool | None  # None until the first call, and while a test is under way
    text: str


class Breaker:
    """Pauses calls to a failing server. After a pause one more failure starts the next, and one success ends them."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._lock = Lock()
        self._failures = 0
        self._paused_until = 0.0
        self._last = ModelStatus(None, "Not called yet.")

    @property
    def status(self) -> ModelStatus:
        pause = self._pause()
        return ModelStatus(False, pause) if pause else self._last

    def check(self) -> None:
        """Raise `CallFailed` during a pause."""
        if pause := self._pause():
            raise CallFailed(pause)

    def resume(self) -> None:
        with self._lock:
            self._paused_until = 0.0

    def succeeded(self, latency_s: float) -> None:
        with self._lock:
            self._failures, self._paused_until = 0, 0.0
            self._last = ModelStatus(True, f"Answered in {latency_s:.1f} s.")

    def failed(self, error: AttemptFailed) -> None:
        with self._lock:
            self._last = ModelStatus(False, error.reason)
            if not error.kind.is_server_fault:
                self._failures = 0  # the server itself is well
                return
            self._failures += 1
            pause_s = max(
                min(error.wait_s or 0.0, MAX_PAUSE_S),
                LASTING_PAUSE_S if error.kind is Failure.LASTING else 0.0,
                PAUSE_S if self._failures >= FAILURES_TO_PAUSE else 0.0,
            )
            self._paused_until = max(self._paused_until, self._clock() + pause_s)

    def _pause(self) -> str | None:
        with self._lock:
            left_s = self._paused_until - self._clock()
            return f"{self._last.text} Calls are paused for {ceil(left_s)} s." if left_s > 0 else None


class DailyCap:
    """Refuses calls once the day's tokens are spent.

    `spent_today` reads the ledger. Calls made here are tallied too, for callers that store nothing.
    """

    def __init__(self, tokens: int, spent_today: Callable[[], int]) -> None:
        self._tokens = tokens  # 0 is no cap
        self._spent_today = spent_today
        self._lock = Lock()
        self._tokens_by_day: dict[date, int] = {}

    def add(self, tokens: int) -> None:
        with self._lock:
            today = datetime.now(UTC).date()
            self._tokens_by_day = {today: self._tokens_by_day.get(today, 0) + tokens}

    def check(self, prompt_tokens: int) -> None:
        if not self._tokens:
            return
        spent = max(self._spent_today(), self._tokens_by_day.get(datetime.now(UTC).date(), 0))
        if spent + prompt_tokens > self._tokens:
            raise CallFailed(
                f"The daily token cap of {self._tokens:,} is reached ({spent:,} used); BELTWATCH_DAILY_TOKENS sets it."
            )
