"""The record of one call, and its price."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import Any, Protocol

BUILT_IN = "built-in"
LOCAL = "local"  # the provider of a model on this computer

Message = dict[str, Any]


class Purpose(StrEnum):
    VERDICT = "verdict"
    COMPARISON = "comparison"  # the live page's "without memory" question
    SUMMARY = "summary"
    EMBEDDING = "embedding"
    CHAT = "chat"
    TEST = "test"  # of the connection


class Prompt(Protocol):
    """Anything that renders as chat messages. A `Context` does so only when asked, which a long run seldom does."""

    @property
    def messages(self) -> Sequence[Message]: ...


@dataclass(frozen=True, slots=True)
class PlainPrompt:
    messages: Sequence[Message]


@dataclass(frozen=True, slots=True)
class Call:
    """One row of the ledger. Cached tokens are a part of the prompt tokens, not extra."""

    purpose: Purpose
    model: str
    prompt: Prompt
    reply: str
    prompt_tokens: int
    completion_tokens: int
    estimated: bool
    cached_tokens: int = 0
    latency_s: float = 0.0
    error: str | None = None
    sent: bool = True  # False where it was answered in this process, and only counted as if by a model
    provider: str = ""  # `LOCAL` or the server's address; empty where it is not known

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class CallFailed(Exception):
    """A model gave no answer that can be used. The message is fit to show; `calls` still go in the ledger."""

    def __init__(self, reason: str, calls: Sequence[Call] = ()) -> None:
        super().__init__(reason)
        self.calls = tuple(calls)


@lru_cache(maxsize=1024)
def price_usd(
    model: str, provider: str, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0
) -> float | None:
    """A call's price from the list that ships with genai-prices, or None if its model is not there.

    With no provider, it is the maker's price.
    """
    if provider == LOCAL:
        return 0.0
    from genai_prices import Usage, calc_price  # slow to import, and most commands never price anything

    usage = Usage(
        input_tokens=prompt_tokens, output_tokens=completion_tokens, cache_read_tokens=min(cached_tokens, prompt_tokens)
    )
    try:
        return float(calc_price(usage, model, provider_api_url=provider or None).total_price)
    except LookupError:
        return None
