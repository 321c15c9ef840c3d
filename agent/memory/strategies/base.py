"""What every strategy is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace

from agent.context import Context, Exchange, Frame, Note, Recurrence
from agent.likeness import ALIKE_AT, codes_of, overlap, pattern_of
from agent.memory.bank import Memory
from agent.memory.settings import MemorySettings
from agent.memory.summariser import Summariser
from agent.observations import Observation

New = tuple[Observation, ...]


class Strategy(ABC):
    """Chooses from a line's memory what the reasoner is shown."""

    uses_facts = False  # whether perception, too, may judge drift against the learned normal

    def __init__(self, memory: Memory, settings: MemorySettings, summariser: Summariser) -> None:
        self.memory, self.settings, self.summariser = memory, settings, summariser

    @abstractmethod
    def context(self, frame: Frame, new: New) -> Context: ...

    @abstractmethod
    def held(self, context: Context) -> int:
        """The messages held once `context` is answered, with the system message. A note counts as one."""

    def upkeep(self) -> None:  # noqa: B027  (most strategies need none)
        """Runs when an incident closes."""

    def _from_exchanges(
        self,
        frame: Frame,
        new: New,
        exchanges: tuple[Exchange, ...],
        notes: tuple[Note, ...] = (),
        summarised: Iterable[int] = (),
    ) -> Context:
        """A context of whole exchanges within the context limit. It recognises only the incidents that it shows."""
        left_out = max(0, self.memory.transcript.total_exchanges - len(exchanges))
        context = Context(frame, new, exchanges, notes, dropped_exchanges=left_out)
        if limit := self.settings.context_limit_tokens:
            context = context.shrunk(limit)
        codes = codes_of(pattern_of(context.observations))
        shown = {*summarised, *(exchange.incident for exchange in context.exchanges)}
        episodes = filter(None, map(self.memory.episodes.get, shown))
        times = [each.start_t for each in episodes if overlap(codes, codes_of(each.pattern)) >= ALIKE_AT]
        return replace(context, recurrence=Recurrence(len(times), min(times), max(times))) if times else context
