"""A count of hits, with its uncertainty."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import sqrt

Z_95 = 1.959964


@dataclass(frozen=True, slots=True)
class Share:
    hits: int
    of: int

    @classmethod
    def among(cls, results: Iterable[bool]) -> "Share":
        hits = list(results)
        return cls(sum(hits), len(hits))

    @property
    def misses(self) -> int:
        return self.of - self.hits

    @property
    def value(self) -> float | None:
        return self.hits / self.of if self.of else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest near 0 and 1."""
        centre = (self.hits + Z_95**2 / 2) / (self.of + Z_95**2)
        spread = self.hits * (self.of - self.hits) / (self.of or 1)
        half = Z_95 * sqrt(spread + Z_95**2 / 4) / (self.of + Z_95**2)
        return max(0.0, centre - half), min(1.0, centre + half)

    def __str__(self) -> str:
        return "-" if self.value is None else f"{self.value:.1%}"

    @property
    def span(self) -> str:
        low, high = self.interval
        return f"{100 * low:.0f}-{high:.0%}" if self.of else "-"


def rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
