"""A limit on wrong codes, for each address and for all together."""

import time
from collections import deque
from collections.abc import Callable
from math import ceil

from beltwatch.errors import NotAllowed

WINDOW_S = 60.0
PER_ADDRESS = 5
IN_ALL = 100


class TooManyAttempts(NotAllowed):
    pass


class Attempts:
    """The wrong codes of the last minute. The caller holds a lock across `check` and `failed`."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failures: deque[tuple[float, str]] = deque()

    def check(self, address: str) -> None:
        """Raise `TooManyAttempts` at the limit. Even the right code is then refused, or guessing could go on."""
        now = self._clock()
        while self._failures and self._failures[0][0] <= now - WINDOW_S:
            self._failures.popleft()
        own = [at for at, whose in self._failures if whose == address]
        if len(own) >= PER_ADDRESS or len(self._failures) >= IN_ALL:
            oldest = own[0] if len(own) >= PER_ADDRESS else self._failures[0][0]
            raise TooManyAttempts(f"Too many wrong codes. Try again in {ceil(oldest + WINDOW_S - now)} s.")

    def failed(self, address: str) -> None:
        self._failures.append((self._clock(), address))
