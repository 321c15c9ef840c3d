"""What every strategy is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar, Protocol

from agent.context import Context, Exchange, Frame, Note, Recurrence
from agent.likeness import ALIKE_AT, codes_of, overlap, pattern_of
from agent.memory.bank import Memory
from agent.memory.summariser import Summariser
from agent.observations import Observation
from agent.registry import Registry

New = tuple[Observation, ...]


class Limits(Protocol):
    @property
    def window(self) -> int: ...

    @property
    def context_limit_tokens(self) -> int: ...

    @property
    def prompt_limit_tokens(self) -> int | None: ...


class Strategy(ABC):
    """Chooses from a line's memory what the reasoner is shown."""

    name: ClassVar[str]
    about: ClassVar[str]  # what it shows, in a few words for a menu
    rank: ClassVar[int] = 100
    has_budget = False  # whether `budget_tokens` limits its prompts
    shows_everything = False  # so it needs the whole transcript, and what the context limit cuts off is a loss
    uses_facts = False  # whether perception, too, may judge drift against the learned normal

    def __init__(self, memory: Memory, settings: Limits, summariser: Summariser) -> None:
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


STRATEGIES = Registry[Strategy]("agent.memory.strategies")
