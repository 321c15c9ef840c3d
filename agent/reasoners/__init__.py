"""The protocol that the built-in reasoner and a model both meet."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

from agent.context import Context
from agent.ledger import Call
from agent.registry import Registry
from agent.verdicts import Opinion


@dataclass(frozen=True, slots=True)
class DidWithout:
    """What had to be given up to get a model's answer."""

    features: tuple[str, ...] = ()  # a sentence for each
    prompt: str = ""  # how and why it was shortened
    exchanges: int = 0  # how many that left out

    @property
    def notice(self) -> str | None:
        return " ".join([*self.features, self.prompt]).strip() or None


@dataclass(frozen=True, slots=True)
class Answer:
    opinion: Opinion
    calls: tuple[Call, ...]  # every attempt; the last gave the opinion, and its reply is what memory keeps
    did_without: DidWithout


class Reasoner(Protocol):
    @property
    def name(self) -> str: ...

    def reason(self, context: Context) -> Answer:
        """A function of `context` alone. Raises `CallFailed` if there is no answer that can be trusted."""
        ...


class LocalReasoner(Protocol):
    """One that runs in this process, so it costs nothing and always answers."""

    name: ClassVar[str]
    rank: ClassVar[int]

    def opine(self, context: Context) -> Opinion:
        """A function of `context` alone."""
        ...


REASONERS = Registry[LocalReasoner]("agent.reasoners.local")
