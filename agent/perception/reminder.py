"""When to report a thing that lasts."""

from math import inf


class Reminder:
    """At once, again after `first_s`, and from then on just often enough to keep its incident open."""

    EVERY_S = 480.0

    def __init__(self, first_s: float = 90.0) -> None:
        self.on = False
        self._first_s = first_s
        self._next_t = -inf

    def due(self, t: float) -> bool:
        """Call while the thing is so."""
        if self.on and t < self._next_t:
            return False
        self._next_t = t + (self.EVERY_S if self.on else self._first_s)
        self.on = True
        return True

    def hold(self, until_t: float) -> None:
        self._next_t = max(self._next_t, until_t)

    def clear(self) -> None:
        self.on = False
