"""The client: it tries, adapts, retries, and accounts for every attempt."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from functools import cached_property
from threading import Event, Lock
from typing import TYPE_CHECKING

from agent.client import dialect
from agent.client.errors import AttemptFailed, Breaker, Failure
from agent.client.records import HUNG_UP, Completion, Endpoint, Request
from agent.client.replies import Reply
from agent.client.window import ContextWindow
from agent.ledger import Call, CallFailed, Message, PlainPrompt, Purpose

if TYPE_CHECKING:
    from agent.client.transport import Transport

FIRST_WAIT_S = 0.5  # before a retry; each further wait is twice as long


@dataclass(frozen=True, slots=True)
class ModelStatus:
    """Whether the model is working, with a sentence for the sidebar."""

    ok: bool | None  # None until the first call, and while a test is under way
    text: str


class Overflow(CallFailed):
    """The prompt is too long for the model. `ModelClient.prompt_room` now says how long one may be."""


class ModelClient:
    """Calls one model on one server. It is safe to share between threads.

    A call that fails raises `CallFailed`, whose message never holds the key.
    """

    # These suit a person who is waiting. A server that asks for a longer wait pauses the client instead.
    retries = 1
    longest_wait_s = 5.0

    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        *,
        embedding_model: str | None = None,
        daily_tokens: int = 0,  # 0 is no cap
        spent_today: Callable[[], int] = lambda: 0,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], object] | None = None,
    ) -> None:
        self.name, self.embedding_model, self.provider = name, embedding_model, endpoint.provider
        self.daily_tokens, self._spent_today = daily_tokens, spent_today
        self._own_tokens: Counter[date] = Counter()  # these count against the cap even where no ledger is kept
        self._is_capped = False
        self._endpoint, self._clock = endpoint, clock
        self._hung_up, self._testing, self._counting = Event(), Lock(), Lock()
        self._sleep = sleep or self._hung_up.wait
        self._dialect, self._window = dialect.Dialect(clock), ContextWindow(clock)
        self._breaker = Breaker(clock)
        self._embedding_breaker = Breaker(clock)  # a server with no embeddings may still give verdicts
        self._latest = ModelStatus(None, "Not called yet.")

    @property
    def status(self) -> ModelStatus:
        """How the last call or test went, and what the client is doing without. Reading this makes no call."""
        if self._testing.locked():
            return ModelStatus(None, "Testing the connection: asking for a verdict and a tool call…")
        sentences = [self._latest.text, self._breaker.pause, *dialect.losses(self._dialect.lacks), self.shortens]
        return ModelStatus(self._latest.ok, " ".join(filter(None, sentences)))

    @property
    def is_halted(self) -> bool:
        """Whether calls now fail unsent, because the client has hung up, has met the daily cap or is paused."""
        return self._hung_up.is_set() or self._is_capped or self._breaker.pause is not None

    @property
    def shortens(self) -> str | None:
        """A sentence on why `prompt_room` has a limit."""
        return limit.why if (limit := self._window.limit) else None

    def prompt_room(self, reply_tokens: int) -> int | None:
        """The estimated tokens that a prompt may have; None where the server has shown no limit lately."""
        return self._window.prompt_tokens(reply_tokens, dialect.thinking_tokens(self._dialect.lacks))

    def complete(self, request: Request) -> Completion:
        """Get a reply, leaving out any feature that the server rejects. Raises `Overflow` if the prompt is too long."""
        self._check_may_call(self._breaker, request)
        calls: list[Call] = []
        left_out: set[dialect.Feature] = set()
        retried = 0
        while True:  # each further turn gives up a feature, is a retry, or has learned the context's size
            lacks = self._dialect.lacks | left_out
            wanted = dialect.wanted_for(request, lacks)
            sent = dialect.as_sent(request, wanted - lacks)
            sent = replace(sent, max_tokens=self._window.reply_tokens(sent, dialect.thinking_tokens(lacks)))
            try:
                with self._counted(self.name, sent, calls) as reply:
                    self._transport.complete(dialect.parameters(self.name, sent, wanted - lacks), reply)
                    self._window.check_all_was_read(sent, reply.prompt_tokens)  # a cut prompt explains a bad reply
                    reply.check_is_usable(wants_json=bool(request.schema))
            except AttemptFailed as error:
                wait_s = FIRST_WAIT_S * 2**retried if error.wait_s is None else error.wait_s
                if blamed := dialect.blamed_for(error, wanted - lacks):
                    left_out.add(blamed)
                    if error.kind not in (Failure.GARBLED, Failure.BROKEN_STREAM):  # these say nothing of the next call
                        self._dialect.give_up(blamed)
                elif error.kind is Failure.PASSING and retried < self.retries and wait_s <= self.longest_wait_s:
                    retried += 1
                    self._sleep(wait_s)
                elif not self._fits_with_less_thinking(error, request, sent):
                    self._breaker.failed(error)
                    self._latest = ModelStatus(False, error.reason)
                    raise (Overflow if error.kind is Failure.OVERFLOW else CallFailed)(error.reason, calls) from None
            else:
                self._breaker.reset()
                self._latest = ModelStatus(True, f"Answered in {reply.latency_s:.1f} s.")
                return reply.as_completion(calls, dialect.losses(wanted & lacks))

    def write(self, purpose: Purpose, messages: Sequence[Message], max_tokens: int) -> tuple[Call, ...]:
        """Ask for plain text. It is the `reply` of the last call returned."""
        return self.complete(Request(purpose, PlainPrompt(messages), max_tokens)).calls

    def embed(self, text: str) -> tuple[list[float], Call]:
        if not (model := self.embedding_model):
            raise CallFailed("No embedding model is set; BELTWATCH_EMBEDDING_MODEL names one.")
        request = Request(Purpose.EMBEDDING, PlainPrompt([{"role": "user", "content": text}]), 0)
        self._check_may_call(self._embedding_breaker, request)
        calls: list[Call] = []
        try:
            with self._counted(model, request, calls) as reply:
                self._transport.embed(model, text, reply)
        except AttemptFailed as error:
            self._embedding_breaker.failed(error)
            raise CallFailed(error.reason, calls) from None
        self._embedding_breaker.reset()
        return reply.vector, calls[-1]

    def begin_test(self) -> bool:
        """Start a connection test, which ends any pause and tries every feature again. False if one is under way."""
        if began := self._testing.acquire(blocking=False):
            self._dialect, self._window = dialect.Dialect(self._clock), ContextWindow(self._clock)
            self._breaker.reset()
        return began

    def end_test(self, result: ModelStatus) -> None:
        self._latest = result
        self._testing.release()

    def hang_up(self) -> None:
        """Close the client for good: calls under way fail at once, and so do later ones."""
        self._hung_up.set()

    @cached_property
    def _transport(self) -> "Transport":
        from agent.client.transport import Transport

        return Transport(self._endpoint, self._hung_up)

    def _check_may_call(self, breaker: Breaker, request: Request) -> None:
        if self._hung_up.is_set():
            raise CallFailed(HUNG_UP)
        if pause := breaker.pause:
            raise CallFailed(f"{breaker.reason} {pause}")
        if cap := self.daily_tokens:
            spent = max(self._spent_today(), self._own_tokens[datetime.now(UTC).date()])
            self._is_capped = spent + request.estimated_tokens > cap
            if self._is_capped:
                reason = f"The daily token cap of {cap:,} is reached ({spent:,} used); BELTWATCH_DAILY_TOKENS sets it."
                self._latest = ModelStatus(False, reason)
                raise CallFailed(reason)

    @contextmanager
    def _counted(self, model: str, request: Request, calls: list[Call]) -> Iterator[Reply]:
        """Give an empty reply for one attempt to fill. The attempt then joins `calls`, if it may have cost anything."""
        reply, failure = Reply(request, self._endpoint), None
        try:
            yield reply
        except AttemptFailed as error:
            failure = error
        if failure is None or failure.may_have_cost:
            calls.append(reply.as_call(model, failure.reason if failure else None))
            with self._counting:
                self._own_tokens[datetime.now(UTC).date()] += calls[-1].tokens
        if failure:
            raise failure

    def _fits_with_less_thinking(self, error: AttemptFailed, request: Request, sent: Request) -> bool:
        """Learn the limit from an overflow, and say whether the same prompt would fit with less room to think."""
        if error.kind is not Failure.OVERFLOW or not error.complaint:
            return False
        is_news = self._window.limit is None
        self._window.refused(sent, error.complaint)
        fits = sent.estimated_tokens <= (self.prompt_room(request.max_tokens) or 0)
        return is_news and fits and sent.max_tokens > request.max_tokens
