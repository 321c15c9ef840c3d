"""The client: it tries, adapts, retries once, and accounts for every attempt."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from threading import Event, Lock
from typing import TYPE_CHECKING

from agent.client.breaker import Breaker, DailyCap, ModelStatus
from agent.client.dialect import Dialect, Feature, as_sent, blamed_for, losses, parameters, thinking_tokens, wanted_for
from agent.client.errors import HUNG_UP, AttemptFailed, Failure
from agent.client.records import Completion, Endpoint, Request
from agent.client.replies import Reply
from agent.client.window import ContextWindow
from agent.ledger import Call, CallFailed, Message, PlainPrompt, Purpose
from agent.tokens import estimate_tokens

if TYPE_CHECKING:
    from agent.client.transport import Transport

RETRY_WAIT_S = 0.5
MAX_RETRY_WAIT_S = 5.0  # a longer Retry-After pauses the client instead of holding up its caller
MAX_KEPT_CHARS = 20_000

TESTING = ModelStatus(None, "Testing the connection: asking for a verdict and a tool call…")


class Overflow(CallFailed):
    """The prompt is too long for the model. `ModelClient.prompt_room` now says how long one may be."""


class ModelClient:
    """Calls one model on one server. It is safe to share between threads.

    A call that fails raises `CallFailed`, whose message never holds the key.
    """

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        *,
        embedding_model: str | None = None,
        daily_tokens: int = 0,
        spent_today: Callable[[], int] = lambda: 0,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], object] | None = None,
    ) -> None:
        self.name = name
        self.embedding_model = embedding_model
        self.provider, self._endpoint, self._clock = endpoint.provider, endpoint, clock
        self._hung_up, self._testing = Event(), Lock()
        self._sleep = sleep or self._hung_up.wait
        self._dialect, self._window = Dialect(clock), ContextWindow(clock)
        self._breaker = Breaker(clock)
        self._embedding_breaker = Breaker(clock)  # a server with no embeddings may still give verdicts
        self.daily_tokens, self._cap = daily_tokens, DailyCap(daily_tokens, spent_today)
        self._capped: ModelStatus | None = None
        self._tested: ModelStatus | None = None  # stands until the next call

    @property
    def status(self) -> ModelStatus:
        """How the last call or test went, and what the client is doing without. Reading this makes no call."""
        if self._testing.locked():
            return TESTING
        status = self._tested or self._capped or self._breaker.status
        return replace(status, text=" ".join(filter(None, [status.text, *losses(self._dialect.lacks), self.shortens])))

    @property
    def shortens(self) -> str | None:
        """A sentence on why `prompt_room` has a limit."""
        return self._window.why

    def prompt_room(self, reply_tokens: int) -> int | None:
        """The estimated tokens that a prompt may have; None where the server has shown no limit lately."""
        return self._window.prompt_tokens(reply_tokens, thinking_tokens(self._dialect.lacks))

    def complete(self, request: Request) -> Completion:
        """Get a reply, leaving out any feature that the server rejects. Raises `Overflow` if the prompt is too long."""
        self._tested = None
        self._check(self._breaker, request)
        calls: list[Call] = []
        for_this_call: set[Feature] = set()
        may_retry = True
        while True:  # each further turn gives up a feature, uses the one retry, or has learned the context's size
            lacks = self._dialect.lacks | for_this_call
            wanted = wanted_for(request, lacks)
            sent = as_sent(request, wanted - lacks)
            sent = replace(sent, max_tokens=self._window.reply_tokens(sent, thinking_tokens(lacks)))
            received = Reply(should_be_json=bool(request.schema))
            try:
                self._attempt(self.name, sent, partial(self._send_chat, sent, wanted - lacks), received, calls)
            except AttemptFailed as error:
                if blamed := blamed_for(error, wanted - lacks):
                    for_this_call.add(blamed)
                    # One bad reply says nothing of the next.
                    if error.kind not in (Failure.GARBLED, Failure.BROKEN_STREAM):
                        self._dialect.give_up(blamed)
                elif may_retry and (wait_s := _wait_before_retry_s(error)) is not None:
                    may_retry = False
                    self._sleep(wait_s)
                elif not self._fits_with_less_thinking(error, request, sent):
                    raise _failure(error, calls, self._breaker) from None
            else:
                self._breaker.succeeded(calls[-1].latency_s)
                return self._completion(received, calls, losses(wanted & lacks))

    def write(self, purpose: Purpose, messages: Sequence[Message], max_tokens: int) -> tuple[Call, ...]:
        """Ask for plain text. It is the `reply` of the last call returned."""
        return self.complete(Request(purpose, PlainPrompt(messages), max_tokens)).calls

    def embed(self, text: str) -> tuple[list[float], Call]:
        if not (model := self.embedding_model):
            raise CallFailed("No embedding model is set; BELTWATCH_EMBEDDING_MODEL names one.")
        request = Request(Purpose.EMBEDDING, PlainPrompt([{"role": "user", "content": text}]), 0)
        self._check(self._embedding_breaker, request)
        calls: list[Call] = []
        received = Reply()
        try:
            self._attempt(model, request, lambda into: self._transport.embed(model, text, into), received, calls)
        except AttemptFailed as error:
            raise _failure(error, calls, self._embedding_breaker) from None
        self._embedding_breaker.succeeded(calls[-1].latency_s)
        return received.vector, calls[-1]

    def begin_test(self) -> bool:
        """Start a connection test, which ends any pause and tries every feature again. False if one is under way."""
        if began := self._testing.acquire(blocking=False):
            self._dialect, self._window = Dialect(self._clock), ContextWindow(self._clock)
            self._breaker.resume()
        return began

    def end_test(self, result: ModelStatus) -> None:
        self._tested = result
        self._testing.release()

    def hang_up(self) -> None:
        """Close the client for good: calls under way fail at once, and so do later ones."""
        self._hung_up.set()

    @cached_property
    def _transport(self) -> "Transport":
        from agent.client.transport import Transport

        return Transport(self._endpoint, self._hung_up)

    def _check(self, breaker: Breaker, request: Request) -> None:
        if self._hung_up.is_set():
            raise CallFailed(HUNG_UP)
        breaker.check()
        try:
            self._cap.check(request.estimated_tokens)
        except CallFailed as failure:
            self._capped = ModelStatus(False, str(failure))
            raise
        self._capped = None

    def _attempt(
        self, model: str, request: Request, send: Callable[[Reply], None], received: Reply, calls: list[Call]
    ) -> None:
        """Send one request, and add it to `calls` if it may have cost anything."""
        if self._hung_up.is_set():
            raise AttemptFailed(Failure.BROKEN, HUNG_UP)
        _ = self._transport  # importing the SDK is no part of the latency
        started = time.perf_counter()
        try:
            send(received)
        except AttemptFailed as error:
            if error.may_have_cost:
                calls.append(self._account(model, request, received, started, error.reason))
            raise
        calls.append(self._account(model, request, received, started, None))

    def _fits_with_less_thinking(self, error: AttemptFailed, request: Request, sent: Request) -> bool:
        """Learn the limit from an overflow, and say whether the same prompt would fit with less room to think."""
        if error.kind is not Failure.OVERFLOW or not error.complaint:
            return False
        is_news = self.shortens is None
        self._window.refused(sent, error.complaint)
        fits = sent.estimated_tokens <= (self.prompt_room(request.max_tokens) or 0)
        return is_news and fits and sent.max_tokens > request.max_tokens

    def _send_chat(self, request: Request, features: frozenset[Feature], into: Reply) -> None:
        def show() -> None:
            """Pass on the text so far, but not its last word, which may be the first half of the key."""
            if request.on_text:
                request.on_text(self._endpoint.redact(into.text[: into.text.rfind(" ") + 1]))

        try:
            self._transport.complete({"model": self.name, **parameters(request, features)}, into, show)
        except AttemptFailed as error:
            if error.kind is Failure.UNUSABLE:  # as a reply to half a prompt may well be
                self._check_all_was_read(request, into)
            raise
        self._check_all_was_read(request, into)

    def _check_all_was_read(self, request: Request, received: Reply) -> None:
        counted = received.prompt_tokens
        if counted and self._window.was_cut(request, counted):
            reason = f"The server read only {counted:,} tokens of the prompt; give the model a larger context."
            raise AttemptFailed(Failure.OVERFLOW, reason, may_have_cost=True)

    def _completion(self, received: Reply, calls: Sequence[Call], lost: tuple[str, ...]) -> Completion:
        redact = self._endpoint.redact
        tool_calls = tuple(
            replace(call, id=redact(call.id), name=redact(call.name), arguments=redact(call.arguments))
            for call in received.tool_calls
        )
        thoughts = json.loads(redact(json.dumps(received.thoughts)))
        return Completion(redact(received.text), tool_calls, tuple(calls), thoughts, lost)

    def _account(self, model: str, request: Request, received: Reply, started: float, error: str | None) -> Call:
        """The ledger's record of an attempt, with the server's counts where it gave them and estimates elsewhere."""
        asked = [f"{tool.name}({tool.arguments})" for tool in received.tool_calls]
        reply = "\n".join(filter(None, (received.text, received.refusal, *asked)))
        written = received.thinking + received.content.removesuffix(received.text) + reply
        call = Call(
            purpose=request.purpose,
            model=model,
            prompt=request.prompt,
            reply=self._endpoint.redact(reply)[:MAX_KEPT_CHARS].replace("\0", " "),
            prompt_tokens=received.prompt_tokens or request.estimated_tokens,
            completion_tokens=received.completion_tokens or estimate_tokens(written),
            estimated=not received.prompt_tokens or bool(written and not received.completion_tokens),
            cached_tokens=min(received.cached_tokens, received.prompt_tokens),
            latency_s=time.perf_counter() - started,
            error=error,
            provider=self.provider,
        )
        self._cap.add(call.tokens)
        return call


def _wait_before_retry_s(error: AttemptFailed) -> float | None:
    wait_s = RETRY_WAIT_S if error.wait_s is None else error.wait_s
    worth_retrying = error.kind in (Failure.PASSING, Failure.RATE_LIMIT)
    return wait_s if worth_retrying and wait_s <= MAX_RETRY_WAIT_S else None


def _failure(error: AttemptFailed, calls: Sequence[Call], breaker: Breaker) -> CallFailed:
    breaker.failed(error)
    if error.kind is Failure.OVERFLOW:
        return Overflow(error.reason, calls)
    return CallFailed(error.reason, calls)
