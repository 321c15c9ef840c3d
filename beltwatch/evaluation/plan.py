"""Running a study, and estimating first what it would cost on a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from agent.client import ModelClient
from agent.ledger import LOCAL, price_usd
from beltwatch.errors import BadInput
from beltwatch.evaluation.scores import Scoreboard
from beltwatch.evaluation.study import Study
from beltwatch.evaluation.trials import run_task
from beltwatch.jobs import Progress, Workers, no_progress, run_all
from beltwatch.site import Site

# Nobody waits for one answer of a study, so its calls outlast a busy server.
RETRIES, LONGEST_WAIT_S = 8, 120.0


@dataclass(frozen=True, slots=True)
class Estimate:
    """The tokens that a study would take on one model, and a sentence on its cost."""

    tokens: int
    text: str


class Plan:
    """A study's tasks, with a client for each of its models. It can be scored once."""

    def __init__(self, study: Study, site: Site, clients: Mapping[str, ModelClient] | None = None) -> None:
        self.study, self.tasks, self.clients = study, study.tasks(site), clients or {}
        for client in self.clients.values():
            client.retries, client.longest_wait_s = RETRIES, LONGEST_WAIT_S

    def estimate(self, workers: Workers, progress: Progress = no_progress) -> list[Estimate]:
        """An estimate for each model, from a rehearsal: the first seed's tasks, run with no model."""
        model, seeds = next(iter(self.clients)), self.study.seeds
        tasks = [replace(task, model=None) for task in self.tasks if (task.model, task.trial.seed) == (model, seeds[0])]
        outcomes = run_all(run_task, tasks, workers, "Estimating", progress)
        results = [outcome.with_checks for outcome in outcomes]
        results += [outcome.without_checks for outcome in outcomes if outcome.with_checks.checks]
        calls = len(seeds) * sum(result.calls for result in results)
        prompt_tokens = len(seeds) * sum(result.prompt_tokens for result in results)
        reply_tokens = len(seeds) * sum(result.completion_tokens for result in results)
        return [_estimate(client, calls, prompt_tokens, reply_tokens) for client in self.clients.values()]

    def check_daily_cap(self, estimates: Sequence[Estimate]) -> None:
        """Refuse a study that would pass the cap: it would spend all of it, and give no score."""
        tokens, cap = sum(estimate.tokens for estimate in estimates), next(iter(self.clients.values())).daily_tokens
        if 0 < cap < tokens:
            raise BadInput(
                f"About {tokens:,} tokens would pass the daily cap of {cap:,}. "
                "Score fewer scenarios, seeds, strategies or models, or raise BELTWATCH_DAILY_TOKENS."
            )

    def score(self, workers: Workers, progress: Progress = no_progress) -> Scoreboard:
        """Run every task. The scores are the same on any workers, but models need threads."""
        try:
            outcomes = run_all(partial(run_task, clients=self.clients), self.tasks, workers, "Scoring", progress)
        finally:
            self.hang_up()  # after Ctrl+C or an error, other threads would go on calling
        return Scoreboard(self.study, outcomes)

    def hang_up(self) -> None:
        """End the calls that are under way, and allow no more."""
        for client in self.clients.values():
            client.hang_up()


def _estimate(client: ModelClient, calls: int, prompt_tokens: int, reply_tokens: int) -> Estimate:
    # The price goes by the mean call, since a very long prompt can cost more a token.
    usd_a_call = price_usd(client.name, client.provider, prompt_tokens // (calls or 1), reply_tokens // (calls or 1))
    if client.provider == LOCAL:
        price = "a server on this computer is taken to be free"
    elif usd_a_call is None:
        price = "its price is unknown"
    else:
        price = "under $0.01" if usd_a_call * calls < 0.01 else f"about ${usd_a_call * calls:,.2f}"
    tokens = prompt_tokens + reply_tokens
    size = f"Estimate for {client.name}: about {calls:,} calls and {tokens:,} tokens"
    return Estimate(tokens, f"{size}; {price}. Retries, summaries and embeddings come on top.")
