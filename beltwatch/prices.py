"""What a call cost, or would have cost on the example model."""

from functools import cache
from typing import Protocol

from pydantic import Field, field_validator
from pydantic_core import PydanticCustomError

from agent.ledger import price_usd
from beltwatch.environment import FromEnvironment


class ExampleChoice(FromEnvironment):
    example_model: str = Field("gpt-6-luna", validate_default=False)  # suggested on pages, and quoted in costs

    @field_validator("example_model")
    @classmethod
    def _has_a_price(cls, name: str) -> str:
        if price_usd(name, "", 1, 1) is None:
            raise PydanticCustomError("unpriced", "Input should be a model whose price genai-prices lists")
        return name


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


@cache
def example_model() -> str:
    """Read once, so that every page and export of a process quotes the same one."""
    return ExampleChoice().example_model


def cost_of(call: Counted) -> float | None:
    """In US dollars; None where the price is unknown. For the built-in reasoner, what the same prompt would cost."""
    model = call.model if call.sent else example_model()
    return price_usd(model, call.provider, call.prompt_tokens, call.completion_tokens, call.cached_tokens)
