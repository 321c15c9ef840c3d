"""The protocol that the built-in reasoner and a model both meet."""

from dataclasses import dataclass
from typing import Protocol

from agent.context import Context
from agent.ledger import Call
from agent.verdicts import Opinion


@dataclass(frozen=True, slots=True)
class Answer:
    opinion: Opinion
    calls: tuple[Call, ...]  # every attempt; the last gave the opinion, and its reply is what memory keeps


class Reasoner(Protocol):
    @property
    def name(self) -> str: ...

    def reason(self, context: Context) -> Answer:
        """A function of `context` alone. Raises `CallFailed` if there is no answer that can be trusted."""
        ...
