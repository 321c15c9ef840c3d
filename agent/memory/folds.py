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
    """One observation and its repeats."""

    first: Observation
    latest: Observation
    count: int = 1
    peak: Observation | None = None  # one in between that was far larger than the first

    def plus(self, repeat: Observation) -> "Fold":
        is_peak = self.count > 1 and self.latest.excess > PEAK * (self.peak or self.first).excess > 0
        return Fold(self.first, repeat, self.count + 1, self.latest if is_peak else self.peak)

    @property
    def kept(self) -> list[Observation]:
        """The first, any peak, and the latest, which stands for those in between too."""
        kept = [self.first, *filter(None, [self.peak])]
        return [*kept, replace(self.latest, repeats=self.count - len(kept))] if self.count > 1 else kept

    def notes(self, layer: Layer) -> list[Note]:
        """A note for each observation that is kept, so that each can stand at its own place in time."""
        kept = self.kept
        latest = kept.pop() if self.count > 1 else None
        notes = [Note(layer, _line(seen, seen.text), (seen,)) for seen in kept]
        if latest:
            text = _line(latest, f"again as #{self.first.id}" if latest.text == self.first.text else latest.text)
            notes.append(Note(layer, f"{text} [x{self.count}]", (latest,), folded=True))
        return notes


def in_time_order(notes: Iterable[Note]) -> list[Note]:
    """The notes sorted by their observations. Those with none come last, in the order given."""
    return sorted(notes, key=lambda note: note.observations[0].id if note.observations else inf)


def _line(observation: Observation, text: str) -> str:
    return f"#{observation.id} {clock(observation.t)} {observation.kind}: {one_line(text, MAX_TEXT_BYTES)}"


@dataclass(frozen=True, slots=True)
class Folded:
    """One incident's folds, in the order that each first came."""

    folds: tuple[Fold, ...] = ()
    overflow: int = 0  # observations of further kinds, once there are too many to list

    def plus(self, observations: Iterable[Observation]) -> "Folded":
        folds, overflow = {fold.first.key: fold for fold in self.folds}, self.overflow
        for seen in observations:
            if known := folds.get(seen.key):
                folds[seen.key] = known.plus(seen)
            elif len(folds) < (MAX_UNKNOWN_FOLDS if seen.kind is Kind.UNKNOWN else MAX_FOLDS):
                folds[seen.key] = Fold(seen, seen)
            else:
                overflow += 1
        return Folded(tuple(folds.values()), overflow)

    @property
    def firsts(self) -> list[Observation]:
        return [fold.first for fold in self.folds]

    @property
    def observations(self) -> list[Observation]:
        """All the observations that are kept, oldest first."""
        return sorted((seen for fold in self.folds for seen in fold.kept), key=lambda seen: seen.id)

    def by_worth(self) -> list[Fold]:
        """The folds most worth keeping first: the first alarm, checks, other signs, then clears and noise."""
        return [*self.folds[:1], *sorted(self.folds[1:], key=_rank)]


def _rank(fold: Fold) -> tuple[int, int]:
    if fold.first.kind is Kind.CHECK:
        return 0, fold.first.id
    if fold.first.kind in (Kind.ALARM, Kind.SIGNAL):
        return 1, fold.first.id
    if fold.first.kind is Kind.UNKNOWN:
        return 3, fold.first.id
    return 2, -fold.latest.id
