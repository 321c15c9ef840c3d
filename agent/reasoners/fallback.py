"""Who answers: the model where there is one, and the built-in reasoner whenever it cannot."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from agent.context import Context
from agent.ledger import BUILT_IN, Call, CallFailed, Purpose
from agent.reasoners import Reasoner
from agent.reasoners.builtin import BuiltIn, opine
from agent.verdicts import Opinion

if TYPE_CHECKING:
    from agent.client import ModelClient


@dataclass(frozen=True, slots=True)
class Judgement:
    opinion: Opinion
    reasoner: str
    calls: tuple[Call, ...]  # failed attempts first
    fallback: str | None = None
    second_opinion: Opinion | None = None

    @property
    def call(self) -> Call:
        """The call that gave the opinion."""
        return self.calls[-1]


class FallbackReasoner:
    def __init__(self, client: "ModelClient | None") -> None:
        self._model: Reasoner | None = None
        if client:
            from agent.reasoners.model import ModelReasoner  # the SDK takes a second to import

            self._model = ModelReasoner(client)

    @property
    def name(self) -> str:
        return self._model.name if self._model else BUILT_IN

    def rule(self, context: Context) -> Judgement:
        if self._model is None:
            answer = BuiltIn().reason(context)
            return Judgement(answer.opinion, BUILT_IN, answer.calls)
        try:
            answer = self._model.reason(context)
        except CallFailed as failure:
            answer = BuiltIn().reason(context)
            return Judgement(answer.opinion, BUILT_IN, (*failure.calls, *answer.calls), fallback=str(failure))
        own = opine(context)
        differs = own.cause != answer.opinion.cause
        return Judgement(answer.opinion, self._model.name, answer.calls, second_opinion=own if differs else None)

    def ask_again(
        self, ruling: Judgement, context: Context, purpose: Purpose
    ) -> tuple[Opinion | None, tuple[Call, ...]]:
        """Put another context to whoever gave `ruling`. Only a model's calls cost anything and are returned."""
        if self._model is None or ruling.fallback:
            return opine(context), ()
        try:
            answer = self._model.reason(context)
        except CallFailed as failure:
            return None, tuple(replace(call, purpose=purpose) for call in failure.calls)
        return answer.opinion, tuple(replace(call, purpose=purpose) for call in answer.calls)
