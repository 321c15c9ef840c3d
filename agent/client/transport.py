"""One attempt at a call, through the openai SDK. Only this module imports the SDK."""

import json
import os
import ssl
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any

import httpx2
import openai
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from pydantic import FiniteFloat, TypeAdapter

from agent.client.errors import HUNG_UP, AttemptFailed, Failure, from_server_error
from agent.client.records import Endpoint
from agent.client.replies import Reply

MAX_REPLY_BYTES = 4_000_000
NO_KEY = "none"  # the SDK rejects an empty key, and a local server ignores this one
LOOK_UP_EVERY_S = 0.05
CUT_SHORT = "The reply was cut short: the connection closed early."
VECTOR = TypeAdapter(list[FiniteFloat])
# The SDK builds its objects unchecked, so a body of the wrong shape fails in one of these ways when it is read.
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, RecursionError)

Send = Callable[[], AbstractContextManager[openai.APIResponse[Any]]]


class Transport:
    """The SDK's client for one server.

    Every failure leaves as an `AttemptFailed` with no cause attached, since the SDK's errors may quote the key.
    """

    def __init__(self, endpoint: Endpoint, hung_up: Event) -> None:
        self._endpoint, self._hung_up = endpoint, hung_up
        key = endpoint.api_key or NO_KEY
        self._sdk = openai.OpenAI(
            api_key=key,
            base_url=endpoint.root,
            default_query=endpoint.query,
            default_headers=_headers(endpoint, key),
            http_client=_http_client(endpoint),
            timeout=endpoint.timeout_s,
            max_retries=0,  # the SDK's own retries would be hidden from the ledger
        )

    def complete(self, parameters: dict[str, Any], into: Reply, on_chunk: Callable[[], None]) -> None:
        """Ask for a chat completion. `on_chunk` is called after each chunk of a stream has joined the reply."""
        send = partial(self._sdk.chat.completions.with_streaming_response.create, **parameters)
        came_whole = False
        with closing(self._receive(send)) as parts:
            for part in parts:
                with self._sdk_errors():
                    self._add(part, into)
                if isinstance(part, ChatCompletionChunk):
                    on_chunk()
                else:
                    came_whole = True
        if not came_whole and not into.finish_reason:  # the SDK takes a stream that breaks off for a whole one
            raise AttemptFailed(Failure.BROKEN_STREAM, CUT_SHORT, may_have_cost=True)
        into.check_is_usable()

    def embed(self, model: str, text: str, into: Reply) -> None:
        create = self._sdk.embeddings.with_streaming_response.create
        (response,) = self._receive(partial(create, model=model, input=text, encoding_format="float"))
        with self._sdk_errors():
            self._check_is_no_error(response)
            into.add_usage(response.usage)
            into.vector = VECTOR.validate_python(response.data[0].embedding) if response.data else []
        if not any(into.vector):
            raise AttemptFailed(Failure.BROKEN, "The server's reply has no embedding.", may_have_cost=True)

    def _add(self, part: ChatCompletion | ChatCompletionChunk, into: Reply) -> None:
        if usage := getattr(part, "usage", None):
            into.add_usage(usage)
        self._check_is_no_error(part)
        if part.choices:
            choice = part.choices[0]
            self._check_is_no_error(choice)
            into.has_choice = True
            into.finish_reason = choice.finish_reason or into.finish_reason
            if message := getattr(choice, "message", None) or getattr(choice, "delta", None):
                into.add_message(message)

    def _check_is_no_error(self, part: object) -> None:
        """Raise where the status was 200, but the server sent an error or a web page in place of a reply."""
        if isinstance(part, str) and part.lstrip().startswith("<"):
            reason = "The server sent an HTML page; check that OPENAI_BASE_URL ends in /v1."
            raise AttemptFailed(Failure.BROKEN, reason)
        if isinstance(part, list):  # as Gemini sends its errors
            part = part[0]
        if error := getattr(part, "error", None):
            raise from_server_error(200, error, {}, self._endpoint.redact)

    def _receive(self, send: Send) -> Generator[Any, None, None]:
        """Yield the SDK's objects as they arrive, until the reply ends, the deadline passes or the client hangs up.

        The SDK's own timeout starts again at every byte, so a server that trickles would never meet it.
        """
        deadline = time.monotonic() + self._endpoint.timeout_s
        with closing(_Reader(send)) as reader:
            while not self._hung_up.is_set():
                if time.monotonic() > deadline:
                    raise self._timed_out()
                if reader.bytes_read > MAX_REPLY_BYTES:
                    raise AttemptFailed(Failure.BROKEN, "The server's reply does not end.", may_have_cost=True)
                try:
                    part = reader.inbox.get(timeout=LOOK_UP_EVERY_S)
                except Empty:
                    continue
                if part is reader.END:
                    return
                if isinstance(part, Exception):
                    with self._sdk_errors():
                        raise part
                yield part
        raise AttemptFailed(Failure.BROKEN, HUNG_UP, may_have_cost=True)

    @contextmanager
    def _sdk_errors(self) -> Iterator[None]:
        """Turn the SDK's errors into an `AttemptFailed` whose reason is fit to show."""
        redact = self._endpoint.redact
        try:
            yield
        except openai.APIStatusError as error:
            raise from_server_error(error.status_code, error.body, error.response.headers, redact) from None
        except openai.APIConnectionError as error:
            raise self._from_network_error(error.__cause__) from None
        except httpx2.HTTPError as error:
            raise self._from_network_error(error) from None
        except (openai.APIResponseValidationError, *MALFORMED):
            reason = "The server's reply is not the API's JSON."
            raise AttemptFailed(Failure.BROKEN, reason, may_have_cost=True) from None
        except openai.APIError as error:  # an error in the middle of a stream
            raise from_server_error(200, error.body, {}, redact) from None
        except openai.OpenAIError as error:
            raise AttemptFailed(Failure.BROKEN, f"The call failed ({type(error).__name__}).") from None

    def _from_network_error(self, cause: BaseException | None) -> AttemptFailed:
        if isinstance(cause, httpx2.TimeoutException) and not isinstance(cause, httpx2.ConnectTimeout):
            return self._timed_out()
        if isinstance(cause, httpx2.ReadError | httpx2.RemoteProtocolError):
            return AttemptFailed(Failure.PASSING, CUT_SHORT, may_have_cost=True)
        why = ": the proxy refused" if isinstance(cause, httpx2.ProxyError) else ""
        if "CERTIFICATE_VERIFY_FAILED" in str(cause):
            why = ": its certificate is not trusted. SSL_CERT_FILE names the certificates to trust"
        return AttemptFailed(Failure.BROKEN, f"Could not connect to {self._endpoint.host}{why}.")

    def _timed_out(self) -> AttemptFailed:
        return AttemptFailed(
            Failure.BROKEN, f"The call timed out after {self._endpoint.timeout_s:g} s.", may_have_cost=True
        )


class _Reader:
    """A thread that waits on the socket, so that the caller is free to give up at any moment."""

    END = object()

    def __init__(self, send: Send) -> None:
        self.inbox = SimpleQueue[Any]()  # the SDK's objects, then any exception, then `END`
        self._response: httpx2.Response | None = None
        self._closed = Event()
        Thread(target=self._read, args=(send,), name="beltwatch-model-call", daemon=True).start()

    @property
    def bytes_read(self) -> int:
        return self._response.num_bytes_downloaded if self._response is not None else 0

    def close(self) -> None:
        """Drop the connection, which also tells the server to stop writing."""
        self._closed.set()
        if self._response is not None:
            self._response.close()

    def _read(self, send: Send) -> None:
        try:
            with send() as response:
                self._response = response.http_response
                if not self._closed.is_set():
                    for part in _parts(response):
                        self.inbox.put(part)
        except Exception as error:
            self.inbox.put(error)
        self.inbox.put(self.END)


def _parts(response: openai.APIResponse[Any]) -> Iterator[Any]:
    """The chunks of a stream, or the one object of a whole reply."""
    reply = response.parse()
    if not isinstance(reply, openai.Stream):
        yield reply
    elif "event-stream" in response.headers.get("content-type", ""):
        yield from reply
    else:  # simple servers ignore `stream`, and send a whole reply
        response.read()
        yield from list(reply) or [_whole_completion(response.text())]


def _whole_completion(body: str) -> Any:
    if body.lstrip().startswith("<"):
        return body
    return ChatCompletion.construct(**json.loads(body))


def _headers(endpoint: Endpoint, key: str) -> dict[str, Any]:
    """Return the headers that override the SDK's own, which it takes from environment variables."""
    headers: dict[str, Any] = {}
    if not endpoint.shell_headers:
        custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
        headers = dict.fromkeys(["OpenAI-Organization", "OpenAI-Project", *custom], openai.Omit())
        headers = {name: value for name, value in headers.items() if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
    if _is_azure(endpoint):
        headers["api-key"] = key
    return headers


def _is_azure(endpoint: Endpoint) -> bool:
    return "api-version" in endpoint.query


def _http_client(endpoint: Endpoint) -> httpx2.Client:
    """An HTTP client that reaches a local server directly. No error quotes a proxy, which may hold a password."""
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
    raise AttemptFailed(Failure.LASTING, reason)
