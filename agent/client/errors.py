"""Why an attempt at a call failed. Servers agree on little, so this goes by their words as well as the status."""

import json
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from math import isfinite
from typing import Any

from agent.tokens import one_line

OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|too many (input )?tokens|maximum model length"
    r"|input token count.{0,20} exceeds|greater than max_model_len"
)
QUOTA = re.compile(r"insufficient[ _](quota|credit|balance)|exceeded your current quota|billing_hard_limit")
# Gemini words a rate limit as it does a spent quota; only the details tell them apart.
BY_THE_MINUTE, BY_THE_DAY = re.compile(r"per[ _]?minute|retrydelay|retry in \d"), re.compile(r"per_?day|limit: 0\b")
RETRY_IN = re.compile(r"(?:retrydelay\W+|(?:retry|try again) in )(\d{1,6}(?:\.\d+)?)s")
GARBLED = re.compile(r"tool_use_failed|json_validate_failed|failed_generation|(parse|parsing) tool call")
HUNG_UP = "The call was abandoned, because the line was closed or its model was changed."


class Failure(Enum):
    """The kinds of failure, which differ in what the client does next."""

    PASSING = auto()  # worth one more try: a 5xx, a dropped connection
    RATE_LIMIT = auto()
    LASTING = auto()  # a person must mend it: the key, the quota, the model's name
    BROKEN = auto()  # the server failed, and asking again at once would not help
    BROKEN_STREAM = auto()  # the stream ended before the reply did; a whole reply may work
    OVERFLOW = auto()  # the prompt is too long
    UNUSABLE = auto()  # the server works, but the model's reply is no good
    THINKING = auto()  # the model thought, and never came to its answer
    GARBLED = auto()  # the server could not read this one tool call or JSON reply of its model

    @property
    def is_server_fault(self) -> bool:
        return self in (Failure.PASSING, Failure.RATE_LIMIT, Failure.LASTING, Failure.BROKEN)


@dataclass(eq=False)
class AttemptFailed(Exception):
    """One request failed. The client may try again before it gives up on the call."""

    kind: Failure
    reason: str  # a sentence that is fit to show
    may_have_cost: bool = False
    complaint: str = ""  # the server's own words, in lower case, where it may be rejecting a parameter
    wait_s: float | None = None


def from_server_error(
    status: int, error: Any, headers: Mapping[str, str], redact: Callable[[str], str]
) -> AttemptFailed:
    """The failure that a server's error stands for.

    `error` is the server's JSON or text. With a status of 200, it came in a reply or in place of one.
    """
    error = _unwrapped(error)
    if isinstance(error, str) and error.lstrip().startswith("<"):
        error = ""  # a proxy's HTML page says nothing about the request
    message = one_line(redact(_message(error)), 160).rstrip(".")
    said = f": {message}." if message else "."
    body = redact(str(error))[:8_000].lower()
    if status != 200:
        return _from_status(status, body, said, headers)
    codes = (error.get("code"), error.get("status_code")) if isinstance(error, dict) else ()
    status = next((int(str(code)) for code in codes if re.fullmatch(r"[45][0-9]{2}", str(code))), status)
    return replace(_from_status(status, body, said, headers), may_have_cost=status == 200 or status >= 500)


def _unwrapped(error: Any) -> Any:
    """The error itself, out of the list or the `error` key that it came in."""
    error = error[0] if isinstance(error, list) and error else error
    return error["error"] if isinstance(error, dict) and error.get("error") and "message" not in error else error


def _message(error: Any) -> str:
    """The error's words for people. OpenRouter's own say only that the provider failed, so the provider's go first."""
    if not isinstance(error, dict):
        return error if isinstance(error, str) else ""
    metadata = error.get("metadata")
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    with suppress(TypeError, ValueError, RecursionError):
        raw = _message(_unwrapped(json.loads(raw or "")))
    for text in (raw, error.get("message"), error.get("detail")):
        if text and isinstance(text, str):
            return text
    return ""


def _from_status(status: int, body: str, said: str, headers: Mapping[str, str]) -> AttemptFailed:
    """The failure for an HTTP status.

    `body` is the whole error in lower case, and `said` is its part for people, as the end of a sentence.
    """
    if status == 401:  # the server's words are left out, since they quote a part of the key
        return AttemptFailed(Failure.LASTING, "The server rejected the API key (401); check OPENAI_API_KEY.")
    if GARBLED.search(body):
        return AttemptFailed(Failure.GARBLED, f"The server could not read the model's reply{said}", may_have_cost=True)
    passes = status == 429 and BY_THE_MINUTE.search(body) and not BY_THE_DAY.search(body)
    if status == 402 or (QUOTA.search(body) and not passes):
        return AttemptFailed(Failure.LASTING, "The account's quota is used up; check its plan and billing.")
    if status == 429:
        told = RETRY_IN.search(body)
        wait_s = _retry_after_s(headers) or (float(told[1]) if told else None)
        said = "." if QUOTA.search(body) else said
        return AttemptFailed(Failure.RATE_LIMIT, f"The server's rate limit was reached (429){said}", wait_s=wait_s)
    if status == 413 or OVERFLOW.search(body):
        return AttemptFailed(Failure.OVERFLOW, "The prompt is longer than the model's context.", complaint=body or said)
    if status == 403:
        return AttemptFailed(Failure.LASTING, "The server denied access (403); check that the key may use this model.")
    if status == 404:
        reason = f"The model or the address was not found (404); check its name and OPENAI_BASE_URL{said}"
        return AttemptFailed(Failure.LASTING, reason, complaint=body)
    if status >= 500 or status == 408:
        return AttemptFailed(
            Failure.PASSING, f"The server failed ({status}){said}", False, body, _retry_after_s(headers)
        )
    if "thought_signature" in body:  # it speaks of tools, but leaving them out would not help
        return AttemptFailed(Failure.UNUSABLE, f"The server rejected the model's own tool call{said}")
    failed = "reported an error" if status == 200 else f"rejected the request ({status})"
    return AttemptFailed(Failure.BROKEN, f"The server {failed}{said}", complaint=body)


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    """How long the server asks us to wait. Retry-After is seconds or a date; OpenAI also sends milliseconds."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        try:
            wait_s = float(headers.get(name, "")) / per_second
        except ValueError:
            continue
        if isfinite(wait_s):
            return max(0.0, wait_s)
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
