"""What a study would cost on a model, before anything is sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from agent.client import ModelClient
from agent.ledger import LOCAL, price_usd
from beltwatch.errors import BadInput
from beltwatch.evaluation.trials import Task, run_task
from beltwatch.jobs import Progress, Workers, no_progress, run_all


@dataclass(frozen=True, slots=True)
class Estimate:
    """The calls and tokens that a study would take on one model."""

    model: str
    provider: str
    calls: int
    prompt_tokens: int
    completion_tokens: int

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def cost_usd(self) -> float | None:
        """The price, if it is known. It goes by the mean call, since a very long prompt can cost more a token."""
        calls = self.calls or 1
        price = price_usd(self.model, self.provider, self.prompt_tokens // calls, self.completion_tokens // calls)
        return None if price is None else price * self.calls

    def __str__(self) -> str:
        return (
            f"Estimate for {self.model}: about {self.calls:,} calls and {self.tokens:,} tokens; {self._price()}. "
            "Retries, summaries and embeddings come on top."
        )

    def _price(self) -> str:
        if self.provider == LOCAL:
            return "a server on this computer is taken to be free"
        cost = self.cost_usd
        if cost is None:
            return "its price is unknown"
        return "under $0.01" if cost < 0.01 else f"about ${cost:,.2f}"


def estimate_cost(
    tasks: Sequence[Task], clients: Mapping[str, ModelClient], workers: Workers, progress: Progress = no_progress
) -> list[Estimate]:
    """An estimate for each model, from a rehearsal: the first seed's tasks, run with no model."""
    first = next(task for task in tasks if task.model)
    rehearsal = [
        replace(task, model=None) for task in tasks if (task.model, task.trial.seed) == (first.model, first.trial.seed)
    ]
    outcomes = run_all(run_task, rehearsal, workers, "Estimating", progress)
    results = [outcome.with_checks for outcome in outcomes]
    results += [outcome.without_checks for outcome in outcomes if outcome.with_checks.checks]
    seeds = len({task.trial.seed for task in tasks})
    calls = seeds * sum(result.calls for result in results)
    prompt_tokens = seeds * sum(result.prompt_tokens for result in results)
    completion_tokens = seeds * sum(result.completion_tokens for result in results)
    return [
        Estimate(name, client.provider, calls, prompt_tokens, completion_tokens) for name, client in clients.items()
    ]


def check_daily_cap(estimates: Sequence[Estimate], daily_tokens: int) -> None:
    """Refuse a study that would pass the cap: it would spend all of it, and give no score for the model."""
    tokens = sum(estimate.tokens for estimate in estimates)
    if 0 < daily_tokens < tokens:
        raise BadInput(
            f"About {tokens:,} tokens would pass the daily cap of {daily_tokens:,}. "
            "Score fewer scenarios, seeds, strategies or models, or raise BELTWATCH_DAILY_TOKENS."
        )
