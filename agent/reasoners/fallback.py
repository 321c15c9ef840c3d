"""Who answers: the model where there is one, and the built-in reasoner whenever it cannot."""

from collections.abc import Callable
from dataclasses import replace

from agent.client import ModelClient
from agent.ledger import Call, CallFailed, Purpose
from agent.memory.context import Context
from agent.reasoners import LocalReasoner, ReasonerResult
from agent.reasoners.model import ModelReasoner
from agent.reasoners.prompt import render_reply
from agent.tokens import estimate_tokens
from agent.verdicts import Opinion


class FallbackReasoner:
    """Asks a model if there is one, and the local reasoner if there is none or it fails."""

    def __init__(self, local: LocalReasoner, client: ModelClient | None) -> None:
        self._local = local
        self._model = ModelReasoner(client) if client else None

    @property
    def name(self) -> str:
        return (self._model or self._local).name

    def answer(self, context: Context, meanwhile: Callable[[ReasonerResult], None]) -> ReasonerResult:
        """Get an opinion on a context. `meanwhile` is given the local reasoner's before a model is asked."""
        own = self._local_result(context)
        if self._model is None:
            return own
        meanwhile(own)
        try:
            answer = self._model.reason(context)
        except CallFailed as failure:
            return replace(own, calls=failure.calls + own.calls, fallback=str(failure))
        return answer if answer.opinion.cause == own.opinion.cause else replace(answer, second_opinion=own.opinion)

    def ask_again(self, result: ReasonerResult, context: Context) -> tuple[Opinion | None, tuple[Call, ...]]:
        """Put another context to whoever gave `result`. Only a model's calls cost anything and are returned."""
        if self._model is None or result.fallback:
            return self._local.opine(context), ()
        try:
            answer = self._model.reason(context)
            opinion, calls = answer.opinion, answer.calls
        except CallFailed as failure:
            opinion, calls = None, failure.calls
        return opinion, tuple(replace(call, purpose=Purpose.COMPARISON) for call in calls)

    def _local_result(self, context: Context) -> ReasonerResult:
        """The local reasoner's opinion, with a call that says what a model would have cost."""
        name, opinion = self._local.name, self._local.opine(context)
        reply = render_reply(opinion)
        tokens = context.tokens, estimate_tokens(reply)
        call = Call(Purpose.VERDICT, name, context, reply, *tokens, estimated=True, sent=False)
        return ReasonerResult(opinion, name, (call,))
