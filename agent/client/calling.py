"""The client: it tries, adapts, retries once, and accounts for every attempt."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from agent.client.breaker import Breaker, DailyCap, ModelStatus
from agent.client.dialect import Dialect, Feature, as_sent, parameters
from agent.client.records import Completion, Endpoint, Request, ToolCall
from agent.client.replies import RawReply
from agent.client.troubles import Trouble, TroubleKind, share_that_fits
from agent.ledger import Call, CallFailed, Message, PlainPrompt, Purpose
from agent.tokens import estimate_tokens

if TYPE_CHECKING:
    from agent.client.transport import Transport

RETRY_WAIT_S = 0.5
MAX_RETRY_WAIT_S = 5.0  # a longer Retry-After pauses the client instead of holding up its caller
MAX_KEPT_CHARS = 20_000

Send = Callable[[Request, frozenset[Feature], RawReply], None]


class Overflow(CallFailed):
    """The prompt is too long for the model; about `share` of it would fit."""

    def __init__(self, reason: str, calls: Sequence[Call], share: float) -> None:
        super().__init__(reason, calls)
        self.share = share


class ModelClient:
    """Safe to share between threads. Every method that calls raises `CallFailed`, which never holds the key."""

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        *,
        embedding_model: str | None = None,
        daily_tokens: int = 0,
        spent_today: Callable[[], int] = lambda: 0,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.name = name
        self.embedding_model = embedding_model
        self._endpoint = endpoint
        self._sleep = sleep
        self._dialect = Dialect()
        self._breaker = Breaker(clock)
        self._embedding_breaker = Breaker(clock)  # a server with no embeddings may still give verdicts
        self.daily_tokens, self._cap = daily_tokens, DailyCap(daily_tokens, spent_today)
        self._capped: str | None = None

    @property
    def status(self) -> ModelStatus:
        """As of the last call; reading it calls nothing."""
        return ModelStatus(False, capped) if (capped := self._capped) else self._breaker.status

    def complete(self, request: Request) -> Completion:
        """Raises `Overflow` where a shorter prompt might do."""
        self._breaker.check()
        received, calls = self._call(self.name, request, self._send_chat, self._breaker)
        redact = self._endpoint.redact
        tool_calls = (ToolCall(redact(c.id), redact(c.name), redact(c.arguments)) for c in received.tool_calls.values())
        return Completion(redact(received.text), tuple(tool_calls), calls)

    def write(self, purpose: Purpose, messages: Sequence[Message], max_tokens: int) -> tuple[Call, ...]:
        """Plain text, which is the last call's reply."""
        return self.complete(Request(purpose, PlainPrompt(messages), max_tokens)).calls

    def embed(self, text: str) -> tuple[list[float], Call]:
        if not (model := self.embedding_model):
            raise CallFailed("No embedding model is set; BELTWATCH_EMBEDDING_MODEL names one.")
        self._embedding_breaker.check()
        request = Request(Purpose.EMBEDDING, PlainPrompt([{"role": "user", "content": text}]), 0)

        def send(_: Request, __: frozenset[Feature], into: RawReply) -> None:
            self._transport.embed(model, text, into)

        received, calls = self._call(model, request, send, self._embedding_breaker, retries=0)
        return received.vector, calls[-1]

    def test_connection(self) -> tuple[Call, ...]:
        """One tiny call, even while calls are paused. It never raises: `status` then says how it went."""
        request = Request(Purpose.CHAT, PlainPrompt([{"role": "user", "content": "Reply with the word OK."}]), 16)
        try:
            return self._call(self.name, request, self._send_test, self._breaker, retries=0)[1]
        except CallFailed as failure:
            return failure.calls

    @cached_property
    def _transport(self) -> "Transport":
        from agent.client.transport import Transport

        return Transport(self._endpoint)

    def _call(
        self, model: str, request: Request, send: Send, breaker: Breaker, retries: int = 1
    ) -> tuple[RawReply, tuple[Call, ...]]:
        self._check_cap(request)
        _ = self._transport  # importing the SDK is no part of the latency
        calls: list[Call] = []
        while True:  # ends, as each turn spends a feature or the retry
            features = self._dialect.features_for(request)
            sent, received, started = as_sent(request, features), RawReply(), time.perf_counter()
            try:
                send(sent, features, received)
            except Trouble as trouble:
                if trouble.may_have_cost:
                    calls.append(self._account(model, sent, received, started, trouble.reason))
                if self._adapts_to(trouble, request, features):
                    continue
                if retries and (wait_s := _wait_before_retry_s(trouble)) is not None:
                    retries -= 1
                    self._sleep(wait_s)
                    continue
                breaker.failed(trouble)
                raise _failure(trouble, calls, request) from None
            calls.append(self._account(model, sent, received, started, None))
            breaker.succeeded(calls[-1].latency_s)
            return received, tuple(calls)

    def _adapts_to(self, trouble: Trouble, request: Request, features: frozenset[Feature]) -> bool:
        is_chat = request.purpose is not Purpose.EMBEDDING
        return is_chat and trouble.kind is not TroubleKind.OVERFLOW and self._dialect.learn(trouble.complaint, features)

    def _check_cap(self, request: Request) -> None:
        try:
            self._cap.check(request.estimated_tokens)
        except CallFailed as failure:
            self._capped = str(failure)
            raise
        self._capped = None

    def _send_chat(self, request: Request, features: frozenset[Feature], into: RawReply) -> None:
        def show() -> None:
            """The last word is held back, since it may be the first half of the key."""
            if request.on_text:
                request.on_text(self._endpoint.redact(into.text[: into.text.rfind(" ") + 1]))

        self._transport.complete({"model": self.name, **parameters(request, features)}, into, show)

    def _send_test(self, request: Request, features: frozenset[Feature], into: RawReply) -> None:
        try:
            self._send_chat(request, features, into)
        except Trouble as trouble:
            if trouble.kind is not TroubleKind.UNUSABLE:  # a model that rambles past 16 tokens is still connected
                raise

    def _account(self, model: str, request: Request, received: RawReply, started: float, error: str | None) -> Call:
        """The server's counts where it gave them; some send zeros in place of none."""
        asked = [f"{each.name}({each.arguments})" for each in received.tool_calls.values()]
        reply = "\n".join(part for part in (received.text, received.refusal, *asked) if part)
        usage = received.usage
        call = Call(
            purpose=request.purpose,
            model=model,
            prompt=request.prompt,
            reply=self._endpoint.redact(reply)[:MAX_KEPT_CHARS].replace("\0", " "),
            prompt_tokens=usage.prompt_tokens or request.estimated_tokens,
            completion_tokens=usage.completion_tokens or estimate_tokens(reply),
            estimated=not usage.prompt_tokens or bool(reply and not usage.completion_tokens),
            cached_tokens=min(usage.cached_tokens, usage.prompt_tokens or 0),
            latency_s=time.perf_counter() - started,
            error=error,
        )
        self._cap.add(call.tokens)
        return call


def _wait_before_retry_s(trouble: Trouble) -> float | None:
    wait_s = RETRY_WAIT_S if trouble.wait_s is None else trouble.wait_s
    worth_retrying = trouble.kind in (TroubleKind.PASSING, TroubleKind.RATE_LIMIT)
    return wait_s if worth_retrying and wait_s <= MAX_RETRY_WAIT_S else None


def _failure(trouble: Trouble, calls: Sequence[Call], request: Request) -> CallFailed:
    if trouble.kind is TroubleKind.OVERFLOW:
        return Overflow(trouble.reason, calls, share_that_fits(trouble.complaint, request.max_tokens))
    return CallFailed(trouble.reason, calls)
