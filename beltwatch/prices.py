"""What a call cost, or would have cost on the example model."""

from typing import Protocol

from agent.ledger import price_usd
from beltwatch.settings import example_model


class Counted(Protocol):
    """A call, or its row in the ledger."""

    @property
    def model(self) -> str: ...
    @property
    def provider(self) -> str: ...
    @property
    def sent(self) -> bool: ...
    @property
    def prompt_tokens(self) -> int: ...
    @property
    def completion_tokens(self) -> int: ...
    @property
    def cached_tokens(self) -> int: ...


def cost_of(call: Counted) -> float | None:
    """In US dollars; None where the price is unknown. For the built-in reasoner, what the same prompt would cost."""
    model = call.model if call.sent else example_model()
    return price_usd(model, call.provider, call.prompt_tokens, call.completion_tokens, call.cached_tokens)
