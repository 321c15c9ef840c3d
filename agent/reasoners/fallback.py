"""Who answers: the model where there is one, and the built-in reasoner whenever it cannot."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from agent.client import ModelClient
from agent.context import Context
from agent.ledger import Call, CallFailed, Purpose
from agent.reasoners import DidWithout, LocalReasoner, Reasoner
from agent.reasoners.prompt import render_reply
from agent.tokens import estimate_tokens
from agent.verdicts import Opinion


@dataclass(frozen=True, slots=True)
class Judgement:
    opinion: Opinion
    reasoner: str
    calls: tuple[Call, ...]  # failed attempts first
    fallback: str | None = None
    second_opinion: Opinion | None = None
    did_without: DidWithout = field(default_factory=DidWithout)

    @property
    def call(self) -> Call:
        """The call that gave the opinion."""
        return self.calls[-1]


class FallbackReasoner:
    def __init__(self, local: LocalReasoner, client: ModelClient | None) -> None:
        self._local = local
        self._model: Reasoner | None = None
        if client:
            from agent.reasoners.model import ModelReasoner  # the SDK takes a second to import

            self._model = ModelReasoner(client)

    @property
    def name(self) -> str:
        return (self._model or self._local).name

    def rule(self, context: Context, meanwhile: Callable[[Judgement], None]) -> Judgement:
        """`meanwhile` gets the local reasoner's judgement before a model is asked."""
        own = self._local.opine(context)
        if self._model is None:
            return Judgement(own, self._local.name, (self._unsent(context, own),))
        meanwhile(Judgement(own, self._local.name, (self._unsent(context, own),)))
        try:
            answer = self._model.reason(context)
        except CallFailed as failure:
            return Judgement(own, self._local.name, (*failure.calls, self._unsent(context, own)), fallback=str(failure))
        second_opinion = own if own.cause != answer.opinion.cause else None
        return Judgement(answer.opinion, self._model.name, answer.calls, None, second_opinion, answer.did_without)

    def ask_again(
        self, ruling: Judgement, context: Context, purpose: Purpose
    ) -> tuple[Opinion | None, tuple[Call, ...]]:
        """Put another context to whoever gave `ruling`. Only a model's calls cost anything and are returned."""
        if self._model is None or ruling.fallback:
            return self._local.opine(context), ()
        try:
            answer = self._model.reason(context)
        except CallFailed as failure:
            return None, tuple(replace(call, purpose=purpose) for call in failure.calls)
        return answer.opinion, tuple(replace(call, purpose=purpose) for call in answer.calls)

    def _unsent(self, context: Context, opinion: Opinion) -> Call:
        """What the same question and answer would have cost on a model."""
        reply = render_reply(opinion)
        tokens = context.tokens, estimate_tokens(reply)
        return Call(Purpose.VERDICT, self._local.name, context, reply, *tokens, estimated=True, sent=False)
