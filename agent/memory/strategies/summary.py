"""The `summary` strategy."""

from dataclasses import replace

from agent.memory.context import Context, Frame
from agent.memory.digest import incident_of
from agent.memory.items import ItemKind
from agent.memory.strategies.plain import Window
from agent.memory.strategy import STRATEGIES, New


@STRATEGIES.add
class Summary(Window):
    """Recent exchanges, and a rolling summary that takes each in before it leaves the window."""

    name, rank = "summary", 40
    about = "the last few exchanges, and a rolling summary"
    stores = ItemKind.SUMMARY

    def context(self, frame: Frame, new: New) -> Context:
        transcript = self.memory.transcript
        if len(transcript.after(self.memory.digest.upto)) > self.settings.window:
            self.upkeep()
        digest = self.memory.digest
        recent, notes = transcript.last(self.settings.window), digest.notes(new[-1].incident)
        return self.show(frame, new, recent, notes, summarised=map(incident_of, digest.incidents))

    def upkeep(self) -> None:
        waiting = self.memory.transcript.after(self.memory.digest.upto)
        if not waiting:
            return
        digest = self.memory.digest.plus(seen for exchange in waiting for seen in exchange.observations)
        entries = [note.text for note in digest.unwritten(waiting[-1].incident)]
        prose = self.summariser.summarise(digest.prose, entries)
        if self.memory.keep_up():  # while the model wrote, a person changed what it was writing from
            self.upkeep()
        elif prose and self.summariser.model:
            written = replace(digest, prose=prose, prose_upto=digest.upto)
            self.memory.summarise(written, f"written by {self.summariser.model.name}")
        else:
            self.memory.summarise(digest, "digest of observations")
