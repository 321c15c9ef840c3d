"""What the ledger adds up to."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from agent.ledger import Purpose
from beltwatch.prices import cost_of
from beltwatch.settings import example_model
from beltwatch.store.records import LedgerRow


@dataclass(frozen=True, slots=True)
class Spend:
    model: str
    sent: bool
    purpose: Purpose
    calls: int
    estimated_calls: int
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    mean_latency_s: float
    cost_usd: float | None


def spend(rows: Sequence[LedgerRow]) -> list[Spend]:
    """The totals by model and purpose. What was never sent is not added to what was paid for."""
    key = attrgetter("model", "sent", "purpose")
    return [_total(list(group)) for _, group in groupby(sorted(rows, key=key), key=key)]


def cost_in_words(cost_usd: float | None, *, sent: bool, estimated: bool) -> str:
    if cost_usd is None:
        return "unknown"
    dollars = f"${cost_usd:.2f}" if cost_usd >= 1 else f"${cost_usd:.5f}"
    if not sent:
        return f"nothing (estimate on {example_model()}: {dollars})"
    if not cost_usd:
        return "nothing"
    return f"{dollars} (estimate)" if estimated else dollars


def _total(rows: list[LedgerRow]) -> Spend:
    costs = [cost_of(row) for row in rows]
    return Spend(
        model=rows[0].model,
        sent=rows[0].sent,
        purpose=rows[0].purpose,
        calls=len(rows),
        estimated_calls=sum(row.estimated for row in rows),
        prompt_tokens=sum(row.prompt_tokens for row in rows),
        cached_tokens=sum(row.cached_tokens for row in rows),
        completion_tokens=sum(row.completion_tokens for row in rows),
        mean_latency_s=sum(row.latency_s for row in rows) / len(rows),
        cost_usd=None if None in costs else sum(filter(None, costs)),
    )
