"""Reporting a thing that lasts: when it begins, now and then while it goes on, and when it ends."""

from collections.abc import Iterator
from math import inf

from agent.observations import Kind, Observation

EVERY_S = 480.0  # an incident closes after ten quiet minutes


class Lasting:
    """The schedule of reports on one lasting signal.

    A report is due at once, again after each of `waits_s`, and from then on just often enough to keep its incident
    open.
    """

    def __init__(self, code: str, source: str, *waits_s: float) -> None:
        self.on = False
        self._code, self._source, self._waits_s = code, source, waits_s
        self._left_s: Iterator[float] = iter(waits_s)
        self._next_t = -inf

    def due(self, t: float) -> bool:
        """Whether a report is due at `t`. Call this only while the signal shows."""
        if not self.on:
            self.on, self._left_s = True, iter(self._waits_s)
        elif t < self._next_t:
            return False
        self._next_t = t + next(self._left_s, EVERY_S)
        return True

    def say(
        self, t: float, text: str, value: float | None = None, normal: float | None = None, **detail: float
    ) -> Observation:
        rounded = {name: round(number, 2) for name, number in detail.items()}
        value, normal = (None if number is None else round(number, 2) for number in (value, normal))
        return Observation(t, Kind.SIGNAL, self._code, self._source, text, value, normal, rounded)

    def end(self, t: float, text: str) -> list[Observation]:
        """Return a clear if the signal was on. Call this while it does not show."""
        was_on, self.on = self.on, False
        return [Observation(t, Kind.CLEAR, self._code, self._source, text)] if was_on else []
