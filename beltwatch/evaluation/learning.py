"""How a strategy's score changes with the number of faults that it has met."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from beltwatch.evaluation.judging import Case
from beltwatch.evaluation.playing import Played
from beltwatch.evaluation.shares import Share, rounded
from sim.kinds import FAULTS

STRETCH = 10
LATE_FROM = 31
NEW_FROM_SHOWING = 3
CHANGED_WITHIN = 3


@dataclass(frozen=True, slots=True)
class Stretch:
    first: int  # faults are counted from 1 in each trial
    last: int
    top1: Share
    catalogue: Share  # the same, for the catalogue's causes alone


@dataclass(frozen=True, slots=True)
class Learning:
    runs: Sequence[Played]

    @property
    def longest(self) -> int:
        return max(len(run.cases) for run in self.runs)

    @property
    def is_measured(self) -> bool:
        """Some trial was long enough for a curve."""
        return self.longest > STRETCH

    @property
    def curve(self) -> list[Stretch]:
        return [self._stretch(first, first + STRETCH - 1) for first in range(1, self.longest + 1, STRETCH)]

    @property
    def late(self) -> Stretch:
        return self._stretch(LATE_FROM, self.longest)

    @property
    def new_causes(self) -> Share:
        """Those in no catalogue, once each has been seen twice."""
        return Share.among(
            case.top1 for run in self.runs for case in _shown_before(run) if case.fault.kind not in FAULTS
        )

    @property
    def changed_habits(self) -> Share:
        """A habit's fourth and later showings since its cause changed."""
        return Share.among(run.cases[place].top1 for run in self.runs for place in run.changed[CHANGED_WITHIN:])

    def to_json(self) -> dict[str, Any]:
        return {
            "learning_curve": list(map(_fields, self.curve)),
            "new_cause_top1": rounded(self.new_causes.value),
            "changed_habit_top1": rounded(self.changed_habits.value),
        }

    def _stretch(self, first: int, last: int) -> Stretch:
        cases = [case for run in self.runs for case in run.cases[first - 1 : last]]
        known = Share.among(case.top1 for case in cases if case.fault.kind in FAULTS)
        return Stretch(first, min(last, self.longest), Share.among(case.top1 for case in cases), known)


def _shown_before(run: Played) -> Iterator[Case]:
    showings: Counter[str] = Counter()
    for case in run.cases:
        showings[case.fault.kind] += 1
        if showings[case.fault.kind] >= NEW_FROM_SHOWING:
            yield case


def _fields(stretch: Stretch) -> dict[str, Any]:
    every = {
        "first": stretch.first,
        "last": stretch.last,
        "cases": stretch.top1.of,
        "top1": rounded(stretch.top1.value),
    }
    return every | {"catalogue_cases": stretch.catalogue.of, "catalogue_top1": rounded(stretch.catalogue.value)}
