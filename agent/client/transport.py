"""One attempt through the openai SDK. Only this module imports it."""

import os
import ssl
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from itertools import chain, dropwhile, takewhile
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any

import httpx2
import openai

from agent.client.records import Endpoint
from agent.client.replies import ErrorInReply, RawReply
from agent.client.troubles import HUNG_UP, Trouble, TroubleKind, of_error

MAX_REPLY_CHARS = 4_000_000
STREAM_FIELDS = ("data:", "event:", "id:", "retry:", ":")
NO_KEY = "none"  # the SDK rejects an empty key, and a local server ignores this one
LOOK_UP_EVERY_S = 0.05

Respond = Callable[[], AbstractContextManager[openai.APIResponse[Any]]]


class Transport:
    """Every failure leaves as a `Trouble` with no cause attached, since the SDK's errors may quote the key."""

    def __init__(self, endpoint: Endpoint, hung_up: Event) -> None:
        self._endpoint, self._hung_up = endpoint, hung_up
        key = endpoint.api_key or NO_KEY
        self._sdk = openai.OpenAI(
            api_key=key,
            base_url=endpoint.root,
            default_query=endpoint.query,
            default_headers={"api-key": key} if _is_azure(endpoint) else None,
            http_client=_http_client(endpoint),
            timeout=endpoint.timeout_s,
            max_retries=0,  # the SDK's own retries would be hidden from the ledger
        )

    def complete(self, parameters: dict[str, Any], into: RawReply, on_chunk: Callable[[], None]) -> None:
        respond = partial(self._sdk.chat.completions.with_streaming_response.create, **parameters)
        with self._translated(), closing(self._pieces(respond)) as pieces:
            # The body says what it is: simple servers ignore `stream`, or mislabel what they send.
            lines = dropwhile(lambda line: not line.strip(), _lines(pieces))
            first = next(lines, "")
            if first.startswith(STREAM_FIELDS):
                _read_stream(chain([first], lines), into, on_chunk)
            elif first:
                into.add("\n".join([first, *lines]))
            else:
                raise _cut_short()
        into.check_completion()

    def embed(self, model: str, text: str, into: RawReply) -> None:
        create = self._sdk.embeddings.with_streaming_response.create
        with self._translated():
            into.add("".join(self._pieces(partial(create, model=model, input=text, encoding_format="float"))))
        if not any(into.vector):
            raise Trouble(TroubleKind.BROKEN, "The server's reply has no embedding.", may_have_cost=True)

    def _pieces(self, respond: Respond) -> Generator[str, None, None]:
        """Another thread waits on the socket, so that this one can leave at the deadline or when told to hang up.

        The SDK's own timeout starts again at every byte, so a server that trickles would never meet it.
        """
        inbox, left = SimpleQueue[str | Exception | None](), Event()
        deadline, chars = time.monotonic() + self._endpoint.timeout_s, 0
        Thread(target=_read, args=(respond, inbox, left), name="beltwatch-model-call", daemon=True).start()
        try:
            while not self._hung_up.is_set():
                if time.monotonic() > deadline:
                    raise self._timed_out()
                try:
                    piece = inbox.get(timeout=LOOK_UP_EVERY_S)
                except Empty:
                    continue
                if piece is None:
                    return
                if isinstance(piece, Exception):
                    raise piece
                if (chars := chars + len(piece)) > MAX_REPLY_CHARS:
                    raise Trouble(TroubleKind.BROKEN, "The server's reply does not end.", may_have_cost=True)
                yield piece
            raise Trouble(TroubleKind.BROKEN, HUNG_UP, may_have_cost=True)
        finally:
            left.set()

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except openai.APIStatusError as error:
            raise of_error(error.status_code, error.body, error.response.headers, self._endpoint.redact) from None
        except ErrorInReply as error:
            raise of_error(200, error.args[0], {}, self._endpoint.redact) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self._of_transport(error.__cause__ if isinstance(error, openai.APIError) else error) from None
        except openai.OpenAIError as error:
            raise Trouble(TroubleKind.BROKEN, f"The call failed ({type(error).__name__}).") from None

    def _of_transport(self, cause: BaseException | None) -> Trouble:
        if isinstance(cause, httpx2.TimeoutException) and not isinstance(cause, httpx2.ConnectTimeout):
            return self._timed_out()
        if isinstance(cause, httpx2.ReadError | httpx2.RemoteProtocolError):
            return _cut_short()
        why = ": the proxy refused" if isinstance(cause, httpx2.ProxyError) else ""
        if "CERTIFICATE_VERIFY_FAILED" in str(cause):
            why = ": its certificate is not trusted. SSL_CERT_FILE names the certificates to trust"
        return Trouble(TroubleKind.BROKEN, f"Could not connect to {self._endpoint.host}{why}.")

    def _timed_out(self) -> Trouble:
        return Trouble(
            TroubleKind.BROKEN, f"The call timed out after {self._endpoint.timeout_s:g} s.", may_have_cost=True
        )


def _is_azure(endpoint: Endpoint) -> bool:
    return "api-version" in endpoint.query


def _http_client(endpoint: Endpoint) -> httpx2.Client:
    """A local server is never reached through a proxy. No message quotes a proxy, which may hold a password."""
    try:
        direct = httpx2.HTTPTransport(trust_env=endpoint.root.startswith("https")) if endpoint.is_local else None
        # A redirect to another host loses the usual header for the key, but would keep Azure's.
        return openai.DefaultHttpxClient(transport=direct, follow_redirects=not _is_azure(endpoint))
    except ImportError:
        reason = (
            "A SOCKS proxy is set, which needs the socksio package; install that, or unset ALL_PROXY and HTTPS_PROXY."
        )
    except OSError as error:
        fault = "holds no certificates" if isinstance(error, ssl.SSLError) else "cannot be read"
        reason = f"SSL_CERT_FILE names {os.environ.get('SSL_CERT_FILE')!r}, which {fault}."
    except (ValueError, httpx2.InvalidURL):
        reason = "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY holds an address that cannot be used."
    raise Trouble(TroubleKind.LASTING, reason)


def _read(respond: Respond, inbox: SimpleQueue[str | Exception | None], left: Event) -> None:
    try:
        with respond() as response:
            for piece in takewhile(lambda _: not left.is_set(), response.iter_text()):
                inbox.put(piece)
    except Exception as error:
        inbox.put(error)
    inbox.put(None)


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
