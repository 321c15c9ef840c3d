"""Observations with their repeats folded into counts, so that a flood cannot push out the first alarm."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import inf

from agent.memory.context import Layer, Note
from agent.observations import MAX_TEXT_BYTES, Kind, Observation
from agent.tokens import one_line
from sim.events import clock

PEAK = 2.0  # times as far over normal, or over the limit
MAX_FOLDS = 96
MAX_UNKNOWN_FOLDS = 32


@dataclass(frozen=True, slots=True)
class Fold:
    first: Observation
    latest: Observation
    count: int = 1
    peak: Observation | None = None  # one in between that was far larger than the first

    def plus(self, repeat: Observation) -> "Fold":
        is_peak = self.count > 1 and self.latest.excess > PEAK * (self.peak or self.first).excess > 0
        return Fold(self.first, repeat, self.count + 1, self.latest if is_peak else self.peak)

    @property
    def kept(self) -> list[Observation]:
        """The latest stands for those in between too."""
        kept = [self.first, *filter(None, [self.peak])]
        return [*kept, replace(self.latest, repeats=self.count - len(kept))] if self.count > 1 else kept

    def notes(self, layer: Layer) -> list[Note]:
        """One for each observation that is kept, so that each can stand at its own place in time."""
        kept = self.kept
        latest = kept.pop() if self.count > 1 else None
        notes = [Note(layer, _line(each, each.text), (each,)) for each in kept]
        if latest:
            text = _line(latest, f"again as #{self.first.id}" if latest.text == self.first.text else latest.text)
            notes.append(Note(layer, f"{text} [x{self.count}]", (latest,), folded=True))
        return notes


def in_time_order(notes: Iterable[Note]) -> list[Note]:
    """Those that stand for no observation come last, as they were."""
    return sorted(notes, key=lambda note: note.observations[0].id if note.observations else inf)


def _line(observation: Observation, text: str) -> str:
    return f"#{observation.id} {clock(observation.t)} {observation.kind}: {one_line(text, MAX_TEXT_BYTES)}"


@dataclass(frozen=True, slots=True)
class Folded:
    """One incident, in the order that each kind of observation first came."""

    folds: tuple[Fold, ...] = ()
    overflow: int = 0  # observations of further kinds, once there are too many to list

    def plus(self, observations: Iterable[Observation]) -> "Folded":
        folds, overflow = {fold.first.key: fold for fold in self.folds}, self.overflow
        for each in observations:
            if known := folds.get(each.key):
                folds[each.key] = known.plus(each)
            elif len(folds) < (MAX_UNKNOWN_FOLDS if each.kind is Kind.UNKNOWN else MAX_FOLDS):
                folds[each.key] = Fold(each, each)
            else:
                overflow += 1
        return Folded(tuple(folds.values()), overflow)

    @property
    def firsts(self) -> list[Observation]:
        return [fold.first for fold in self.folds]

    @property
    def observations(self) -> list[Observation]:
        """All that is kept, oldest first."""
        return sorted((each for fold in self.folds for each in fold.kept), key=lambda each: each.id)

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
