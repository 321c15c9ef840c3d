"""Every exchange since the process began. It is never stored."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice, takewhile

from agent.memory.context import Exchange

KEPT_EXCHANGES = 1_000
FORGOTTEN_REPLY = '{"text":"This reply may have rested on something since forgotten."}'


class Transcript:
    def __init__(self) -> None:
        self.exchanges: deque[Exchange] = deque()
        self.total_exchanges = 0  # these two count what has been trimmed too: an unlimited `full` would hold it
        self.total_tokens = 0
        self._held_tokens = 0

    def add(self, exchange: Exchange, keep_tokens: float) -> None:
        """Add an exchange. Beyond `KEPT_EXCHANGES`, the oldest are trimmed while more than `keep_tokens` is held."""
        self.exchanges.append(exchange)
        self.total_exchanges += 1
        self.total_tokens += exchange.tokens
        self._held_tokens += exchange.tokens
        while len(self.exchanges) > KEPT_EXCHANGES and self._held_tokens > keep_tokens:
            self._held_tokens -= self.exchanges.popleft().tokens

    def last(self, count: int) -> tuple[Exchange, ...]:
        return tuple(islice(reversed(self.exchanges), count))[::-1]

    def after(self, exchange_id: int) -> list[Exchange]:
        return list(takewhile(lambda exchange: exchange.id > exchange_id, reversed(self.exchanges)))[::-1]

    def remove(self, gone: set[int]) -> None:
        self._keep(exchange for exchange in self.exchanges if exchange.id not in gone)

    def forget_replies(self) -> None:
        self._keep(replace(exchange, reply=FORGOTTEN_REPLY, cites=()) for exchange in self.exchanges)

    def _keep(self, exchanges: Iterable[Exchange]) -> None:
        kept = deque(exchanges)
        tokens = sum(exchange.tokens for exchange in kept)
        self.total_exchanges += len(kept) - len(self.exchanges)
        self.total_tokens += tokens - self._held_tokens
        self.exchanges, self._held_tokens = kept, tokens
