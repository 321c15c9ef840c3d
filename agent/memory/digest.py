"""The rolling summary: a structured digest of past observations, and a model's prose where there is one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby

from agent.memory.context import Layer, Note
from agent.memory.folds import Folded, in_time_order
from agent.observations import SIGN_KINDS, Observation
from agent.tokens import one_line
from sim.events import day_and_clock

MAX_INCIDENTS = 8
MAX_LINES = 16  # of the newest incident; an older one has a single line


@dataclass(frozen=True, slots=True)
class Digest:
    """The latest incidents in brief. It is made from observations alone, so that no guess can harden in it."""

    upto: int = 0  # the last observation taken in
    incidents: tuple[Folded, ...] = ()
    earlier: int = 0  # incidents that have rolled off the end
    prose: str = ""
    prose_upto: int = 0

    def plus(self, observations: Iterable[Observation]) -> "Digest":
        incidents, upto = list(self.incidents), self.upto
        for incident, group in groupby(observations, key=lambda seen: seen.incident):
            batch = list(group)
            upto = batch[-1].id
            numbers = [incident_of(folded) for folded in incidents]
            if incident in numbers:
                incidents.append(incidents.pop(numbers.index(incident)).plus(batch))
            elif incident:
                incidents.append(Folded().plus(batch))
        earlier = self.earlier + max(0, len(incidents) - MAX_INCIDENTS)
        return replace(self, upto=upto, incidents=tuple(incidents[-MAX_INCIDENTS:]), earlier=earlier)

    def without(self, incident: int) -> "Digest":
        """A copy without one incident. Prose cannot be unpicked, so it goes too, until the model writes again."""
        kept = tuple(folded for folded in self.incidents if incident_of(folded) != incident)
        return replace(self, incidents=kept, prose="", prose_upto=0)

    def unwritten(self, open_incident: int) -> list[Note]:
        """Notes for the incidents that the prose does not cover: the open one in full, the others in a line each."""
        notes = []
        for folded in self.incidents:
            if max(fold.latest.id for fold in folded.folds) > self.prose_upto:
                notes += _lines(folded) if incident_of(folded) == open_incident else [_line(folded)]
        return notes

    def notes(self, open_incident: int) -> tuple[Note, ...]:
        notes = self.unwritten(open_incident)
        if self.prose:
            # The built-in reasoner cannot read prose: should it have to step in, it gets the digest behind it.
            behind = [_lines(folded) for folded in self.incidents if incident_of(folded) == open_incident]
            observations = tuple(seen for lines in behind for note in lines for seen in note.observations)
            return (Note(Layer.SUMMARY, f"Summary: {self.prose}", observations, folded=True), *notes)
        if self.earlier:
            return (Note(Layer.SUMMARY, f"{self.earlier} earlier incidents, then:"), *notes)
        return tuple(notes)

    def render(self) -> str:
        return "\n".join(note.text for note in self.notes(open_incident=0))


def incident_of(folded: Folded) -> int:
    return folded.folds[0].first.incident


def _lines(folded: Folded) -> list[Note]:
    return in_time_order(note for fold in folded.by_worth()[:MAX_LINES] for note in fold.notes(Layer.SUMMARY))


def _line(folded: Folded) -> Note:
    signs = [fold for fold in folded.folds if fold.first.kind in SIGN_KINDS] or list(folded.folds)
    codes = []
    for fold in signs[:6]:
        code = one_line(fold.first.code, 24)
        codes.append(f"{code} x{fold.count}" if fold.count > 1 else code)
    began = day_and_clock(folded.folds[0].first.t)
    return Note(Layer.SUMMARY, f"Incident {incident_of(folded)}, {began}: {', '.join(codes)}", folded=True)
