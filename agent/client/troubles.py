"""The ways a call goes wrong, told apart from the little that servers agree on."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from math import isfinite

OVERFLOW = re.compile(r"context[ _](length|size|window)|prompt is too long|too many (input )?tokens|input is too long")
QUOTA = re.compile(r"insufficient[ _](quota|credit|balance)|exceeded your current quota|billing_hard_limit")
WINDOW = re.compile(r"(?:n_ctx\W+|maximum context length is |context size \(|limit of )(\d{3,9})")
SENT = re.compile(r"(?:n_prompt_tokens\W+|resulted in |requested |request \()(\d{3,9})")


class TroubleKind(Enum):
    PASSING = auto()  # worth one more try: a 5xx, a dropped connection
    RATE_LIMIT = auto()
    LASTING = auto()  # a person must mend it: the key, the quota, the model's name
    BROKEN = auto()  # the server failed, and asking again at once would not help
    OVERFLOW = auto()
    UNUSABLE = auto()  # the server works, but the model's reply is no good


@dataclass(eq=False)
class Trouble(Exception):
    kind: TroubleKind
    reason: str  # a sentence that is fit to show
    may_have_cost: bool = False
    complaint: str = ""  # the server's own words, in lower case, where it may be rejecting a parameter
    wait_s: float | None = None


def of_status(status: int, body: str, message: str, headers: Mapping[str, str]) -> Trouble:
    """`body` is the whole error, and `message` its part for people. Neither may hold the key."""
    body = body.lower()
    said = f": {message.rstrip('.')}." if message else "."
    if status == 401:  # the server's words are left out, since they quote a part of the key
        return Trouble(TroubleKind.LASTING, "The server rejected the API key (401); check OPENAI_API_KEY.")
    if status == 402 or QUOTA.search(body):
        return Trouble(TroubleKind.LASTING, "The account's quota is used up; check its plan and billing.")
    if status == 429:
        return Trouble(
            TroubleKind.RATE_LIMIT, "The server's rate limit was reached (429).", wait_s=_retry_after_s(headers)
        )
    if status == 413 or OVERFLOW.search(body):
        return Trouble(TroubleKind.OVERFLOW, "The prompt is longer than the model's context.", complaint=body)
    if status == 403:
        return Trouble(TroubleKind.LASTING, "The server denied access (403); check that the key may use this model.")
    if status == 404:
        reason = f"The model or the address was not found (404); check its name and OPENAI_BASE_URL{said}"
        return Trouble(TroubleKind.LASTING, reason, complaint=body)
    if status >= 500 or status == 408:
        return Trouble(TroubleKind.PASSING, f"The server failed ({status}){said}", False, body, _retry_after_s(headers))
    return Trouble(TroubleKind.BROKEN, f"The server rejected the request ({status}){said}", complaint=body)


def share_that_fits(complaint: str, reply_tokens: int) -> float:
    """How much of an overlong prompt to keep. There is one retry, so without the server's figures it keeps little."""
    window, sent = WINDOW.search(complaint), SENT.search(complaint)
    if not (window and sent and int(sent[1])):
        return 0.35
    return 0.9 * min(1.0, max(0, int(window[1]) - reply_tokens) / int(sent[1]))


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    """Retry-After is seconds or a date; OpenAI also sends milliseconds, under a name of its own."""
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
