"""How often a trouble comes, over the time that a plant's records cover."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import sqrt

from sim.events import DAY_S

WEEK_S = 7 * DAY_S
MONDAY_S = 4 * DAY_S  # the first of 1970
MOST_STEPS = 12
LEAST_INCIDENTS = 5
RISING_FROM = 1.64  # standard deviations: chance alone passes it one time in twenty

Span = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Coverage:
    """The time that files have been imported for. A log is taken to have been quiet in a gap of up to a week."""

    spans: tuple[Span, ...]

    @classmethod
    def of(cls, files: Iterable[Span], from_t: float, to_t: float) -> "Coverage":
        spans: list[Span] = []
        for first_t, last_t in sorted(files):
            if spans and first_t - spans[-1][1] <= WEEK_S:
                spans[-1] = spans[-1][0], max(last_t, spans[-1][1])
            else:
                spans.append((first_t, last_t))
        return cls(tuple((max(a, from_t), min(b, to_t)) for a, b in spans if a < to_t and b >= from_t))

    def seconds(self, from_t: float = float("-inf"), to_t: float = float("inf")) -> float:
        return sum(max(0.0, min(b, to_t) - max(a, from_t)) for a, b in self.spans)

    @property
    def step_s(self) -> int:
        return WEEK_S if self.seconds() >= 12 * DAY_S else DAY_S

    @property
    def steps(self) -> list[Span]:
        """The latest weeks, from Monday; or days, in a short period. One that is less than half covered is left out."""
        if not self.spans:
            return []
        last = (self.spans[-1][1] - MONDAY_S) // self.step_s * self.step_s + MONDAY_S
        edges = [last - n * self.step_s for n in range(MOST_STEPS - 1, -2, -1)]
        return [each for each in pairwise(edges) if 2 * self.seconds(*each) >= self.step_s]

    def counts(self, times: Sequence[float]) -> list[int]:
        return [sum(a <= t < b for t in times) for a, b in self.steps]

    def is_rising(self, times: Sequence[float]) -> bool:
        """By Laplace's test: whether they lie later in the covered time than chance would put them."""
        counts = self.counts(times)
        if len(counts) < 2 or sum(counts) < LEAST_INCIDENTS or counts[-1] <= counts[0]:
            return False
        from_t, to_t = self.steps[0][0], self.steps[-1][1]
        places = [self.seconds(from_t, t) / self.seconds(from_t, to_t) for t in times if from_t <= t < to_t]
        return (sum(places) / len(places) - 0.5) * sqrt(12 * len(places)) >= RISING_FROM
