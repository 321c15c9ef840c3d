"""One attempt through the openai SDK. Only this module imports it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, dropwhile
from typing import Any

import httpx2
import openai

from agent.client.records import Endpoint
from agent.client.replies import RawReply
from agent.client.troubles import Trouble, TroubleKind, of_status
from agent.tokens import one_line

MAX_REPLY_CHARS = 4_000_000
STREAM_FIELDS = ("data:", "event:", "id:", "retry:", ":")
NO_KEY = "none"  # the SDK rejects an empty key, and a local server ignores this one


class Transport:
    """Every failure leaves as a `Trouble` with no cause attached, since the SDK's errors may quote the key."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        # The SDK's own retries would be hidden from the ledger.
        self._sdk = openai.OpenAI(
            api_key=endpoint.api_key or NO_KEY, base_url=endpoint.base_url, timeout=endpoint.timeout_s, max_retries=0
        )

    def complete(self, parameters: dict[str, Any], into: RawReply, on_chunk: Callable[[], None]) -> None:
        deadline = time.monotonic() + self._endpoint.timeout_s
        with self._translated(), self._sdk.chat.completions.with_streaming_response.create(**parameters) as response:
            # The body says what it is: simple servers ignore `stream`, or mislabel what they send.
            lines = dropwhile(lambda line: not line.strip(), _lines(self._bounded(response.iter_text(), deadline)))
            first = next(lines, "")
            if first.startswith(STREAM_FIELDS):
                _read_stream(chain([first], lines), into, on_chunk)
            elif first:
                into.add("\n".join([first, *lines]))
            else:
                raise _cut_short()
        into.check_completion()

    def embed(self, model: str, text: str, into: RawReply) -> None:
        deadline = time.monotonic() + self._endpoint.timeout_s
        create = self._sdk.embeddings.with_streaming_response.create
        with self._translated(), create(model=model, input=text, encoding_format="float") as response:
            into.add("".join(self._bounded(response.iter_text(), deadline)))
        if not any(into.vector):
            raise Trouble(TroubleKind.BROKEN, "The server's reply has no embedding.", may_have_cost=True)

    def _bounded(self, pieces: Iterator[str], deadline: float) -> Iterator[str]:
        """The SDK's timeout starts again at every byte, so a server that trickles would never meet it."""
        chars = 0
        for piece in pieces:
            chars += len(piece)
            if time.monotonic() > deadline:
                raise self._timed_out()
            if chars > MAX_REPLY_CHARS:
                raise Trouble(TroubleKind.BROKEN, "The server's reply does not end.", may_have_cost=True)
            yield piece

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            raise self._of_status(error) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self._of_transport(error.__cause__ if isinstance(error, openai.APIError) else error) from None
        except openai.OpenAIError as error:
            raise Trouble(TroubleKind.BROKEN, f"The call failed ({type(error).__name__}).") from None

    def _of_status(self, error: openai.APIStatusError) -> Trouble:
        said = error.body.get("message") if isinstance(error.body, dict) else error.body
        is_page = isinstance(said, str) and said.lstrip().startswith("<")
        message = one_line(self._endpoint.redact(said), 160) if isinstance(said, str) and not is_page else ""
        body = "" if is_page else self._endpoint.redact(str(error.body))[:4_000]
        return of_status(error.status_code, body, message, error.response.headers)

    def _of_transport(self, cause: BaseException | None) -> Trouble:
        if isinstance(cause, httpx2.TimeoutException) and not isinstance(cause, httpx2.ConnectTimeout):
            return self._timed_out()
        if isinstance(cause, httpx2.ReadError | httpx2.RemoteProtocolError):
            return _cut_short()
        return Trouble(TroubleKind.BROKEN, f"Could not connect to {self._endpoint.host}.")

    def _timed_out(self) -> Trouble:
        return Trouble(
            TroubleKind.BROKEN, f"The call timed out after {self._endpoint.timeout_s:g} s.", may_have_cost=True
        )


def _read_stream(lines: Iterator[str], into: RawReply, on_chunk: Callable[[], None]) -> None:
    """A stream that stops with neither a finish reason nor `[DONE]` is cut, though the SDK would take it as whole."""
    for line in lines:
        name, _, payload = line.partition(":")
        if name != "data" or not payload.strip():
            continue
        if payload.strip() == "[DONE]":
            return
        into.add(payload)
        on_chunk()
    if not into.finish_reason:
        raise _cut_short()


def _lines(pieces: Iterator[str]) -> Iterator[str]:
    unfinished = ""
    for piece in pieces:
        *lines, unfinished = (unfinished + piece).split("\n")
        yield from lines
    if not unfinished.startswith("data:") or unfinished.rstrip().endswith("[DONE]"):  # not half a chunk
        yield unfinished


def _cut_short() -> Trouble:
    return Trouble(TroubleKind.PASSING, "The reply was cut short: the connection closed early.", may_have_cost=True)
