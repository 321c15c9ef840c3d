"""When to report a thing that lasts."""

from collections.abc import Iterator
from math import inf

EVERY_S = 480.0  # an incident closes after ten quiet minutes


class Reminder:
    """At once, again after each of `waits_s`, and from then on just often enough to keep its incident open."""

    def __init__(self, *waits_s: float) -> None:
        self.on = False
        self._waits_s = waits_s
        self._left_s: Iterator[float] = iter(waits_s)
        self._next_t = -inf

    def due(self, t: float) -> bool:
        """Call while the thing is so."""
        if not self.on:
            self.on, self._left_s = True, iter(self._waits_s)
        elif t < self._next_t:
            return False
        self._next_t = t + next(self._left_s, EVERY_S)
        return True

    def hold(self, until_t: float) -> None:
        self._next_t = max(self._next_t, until_t)

    def clear(self) -> None:
        self.on = False
