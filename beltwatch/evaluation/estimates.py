"""What a study would cost on a model, before anything is sent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from agent.client import ModelClient
from agent.ledger import LOCAL, price_usd
from beltwatch.errors import BadInput
from beltwatch.evaluation.playing import Outcome, Task


@dataclass(frozen=True, slots=True)
class Estimate:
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
        """Priced by the mean call, since some models charge more for each token of a very long prompt."""
        calls = self.calls or 1
        price = price_usd(self.model, self.provider, self.prompt_tokens // calls, self.completion_tokens // calls)
        return None if price is None else price * self.calls

    def __str__(self) -> str:
        cost = self.cost_usd
        price = "its price is unknown" if cost is None else "under $0.01" if cost < 0.01 else f"about ${cost:,.2f}"
        if self.provider == LOCAL:
            price = "a server on this computer is taken to be free"
        return (
            f"Estimate for {self.model}: about {self.calls:,} calls and {self.tokens:,} tokens; {price}. "
            "Retries, summaries and embeddings come on top."
        )


def rehearsal(tasks: Sequence[Task]) -> list[Task]:
    """One model's tasks for the first seed: played with no model, they show what each model would be sent."""
    first = next(task for task in tasks if task.model)
    return [
        replace(task, model=None) for task in tasks if (task.model, task.trial.seed) == (first.model, first.trial.seed)
    ]


def estimates(
    rehearsed: Sequence[Outcome], tasks: Sequence[Task], clients: Mapping[str, ModelClient]
) -> list[Estimate]:
    runs = [outcome.with_checks for outcome in rehearsed]
    runs += [outcome.without_checks for outcome in rehearsed if outcome.with_checks.checks]
    seeds = len({task.trial.seed for task in tasks})
    totals = [
        seeds * sum(getattr(run, name) for run in runs) for name in ("calls", "prompt_tokens", "completion_tokens")
    ]
    return [Estimate(name, client.provider, *totals) for name, client in clients.items()]


def check_against(planned: Sequence[Estimate], daily_tokens: int) -> None:
    """A run that met the cap part-way would spend it all and give no score for the model."""
    if 0 < daily_tokens < (tokens := sum(each.tokens for each in planned)):
        raise BadInput(
            f"About {tokens:,} tokens would pass the daily cap of {daily_tokens:,}. "
            "Score fewer scenarios, seeds, strategies or models, or raise BELTWATCH_DAILY_TOKENS."
        )
