"""Turning the agent's steps into the points of the history, token and verdict charts."""

from dataclasses import replace

from agent.agent import Step, Turn
from agent.ledger import Purpose
from agent.verdicts import Stage
from beltwatch.live.snapshot import Point


class ChartPoints:
    """Running totals over one run."""

    def __init__(self) -> None:
        self.last = Point(0.0, Stage.NORMAL, None, 0.0, 1, 0, 0, False, 1, 0, 0)

    def add(self, step: Step) -> Point:
        # The "without memory" question is no cost of the strategy, and the estimate beside it has none.
        calls = [call for call in step.calls if call.purpose is not Purpose.COMPARISON]
        last, tokens = self.last, sum(call.tokens for call in calls)
        spent = replace(
            last,
            tokens=tokens,
            total_tokens=last.total_tokens + tokens,
            estimated=any(call.estimated for call in calls),
        )
        if isinstance(step, Turn):
            verdict = step.verdict
            self.last = replace(
                spent,
                t=verdict.t,
                stage=verdict.opinion.stage,
                cause=verdict.opinion.cause,
                confidence=verdict.opinion.confidence,
                history_messages=verdict.history_messages,
                unlimited_messages=verdict.unlimited_messages,
                unlimited_tokens=verdict.unlimited_tokens,
                unlimited_total_tokens=last.unlimited_total_tokens + verdict.unlimited_tokens,
                closes_incident=False,
            )
        else:
            self.last = replace(
                spent,
                t=step.t,
                stage=Stage.NORMAL,
                cause=None,
                confidence=0.0,
                unlimited_tokens=0,
                closes_incident=True,
            )
        return self.last
