"""Observations with their repeats folded into counts, so that a flood cannot push out the first alarm."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from agent.context import Layer, Note
from agent.observations import MAX_TEXT_BYTES, Kind, Observation
from agent.tokens import one_line
from sim.events import clock

MAX_FOLDS = 96
MAX_UNKNOWN_FOLDS = 32


@dataclass(frozen=True, slots=True)
class Fold:
    first: Observation
    latest: Observation
    count: int = 1

    def note(self, layer: Layer) -> Note:
        first, latest = self.first, self.latest
        text = f"#{first.id} {clock(first.t)} {first.kind}: {one_line(first.text, MAX_TEXT_BYTES)}"
        if self.count == 1:
            return Note(layer, text, (first,))
        changed = f": {one_line(latest.text, MAX_TEXT_BYTES)}" if latest.text != first.text else ""
        text += f" [x{self.count}, latest #{latest.id} {clock(latest.t)}{changed}]"
        return Note(layer, text, (first, replace(latest, repeats=self.count - 1)), folded=True)


@dataclass(frozen=True, slots=True)
class Folded:
    """One incident, in the order that each kind of observation first came."""

    folds: tuple[Fold, ...] = ()
    overflow: int = 0  # observations of further kinds, once there are too many to list

    def plus(self, observations: Iterable[Observation]) -> "Folded":
        folds, overflow = {fold.first.key: fold for fold in self.folds}, self.overflow
        for each in observations:
            if known := folds.get(each.key):
                folds[each.key] = Fold(known.first, each, known.count + 1)
            elif len(folds) < (MAX_UNKNOWN_FOLDS if each.kind is Kind.UNKNOWN else MAX_FOLDS):
                folds[each.key] = Fold(each, each)
            else:
                overflow += 1
        return Folded(tuple(folds.values()), overflow)

    @property
    def firsts(self) -> list[Observation]:
        return [fold.first for fold in self.folds]

    def by_worth(self) -> list[Fold]:
        """What to keep first where not all fits: the first alarm, checks, other symptoms, then clears and noise."""
        return [*self.folds[:1], *sorted(self.folds[1:], key=_rank)]


def _rank(fold: Fold) -> tuple[int, int]:
    if fold.first.kind is Kind.CHECK:
        return 0, fold.first.id
    if fold.first.kind in (Kind.ALARM, Kind.SIGNAL):
        return 1, fold.first.id
    if fold.first.kind is Kind.UNKNOWN:
        return 3, fold.first.id
    return 2, -fold.latest.id
