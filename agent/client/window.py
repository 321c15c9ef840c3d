"""How long a prompt the server takes, learned from its refusals and from its own counts.

A `counted` size is in the server's tokens. Every other size is our estimate, which is all that a caller can work with.
"""

import logging
import re
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from threading import Lock

from agent.client.records import TRY_AGAIN_S, Request, tokens_in
from agent.ledger import Message

WINDOW = re.compile(
    r"(?:n_ctx\W+|context length (?:is|of) (?:only )?|context size \(|limit of |tokens > |model length of "
    r"|max_model_len=(?:max_total_tokens=)?)(\d{3,9})"
)
SENT = re.compile(
    r"(?:n_prompt_tokens\W+|resulted in |request \(|too long: )(\d{3,9})|(\d{3,9}) (?:in the messages|input tokens)"
)
MARGIN = 0.9
BLIND_SHARE = 0.35  # there is one retry, so without the server's figures it keeps little
USUAL_RATE = 1.1  # the server's tokens for each one estimated, where nothing better is known
LEAST_RATE, MOST_RATE = 0.5, 1.5  # for any tokeniser and any of our prompts
LEAST_COUNTED = 1_024  # a cut prompt fills most of its context, and none is under 2,048
TEMPLATE_TOKENS = 40  # by which a server's framing of the same messages may differ
PROMPTS_KEPT = 256

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Limit:
    counted: int  # prompt and reply together
    rate: float
    until: float
    why: str


class ContextWindow:
    """What is known of one model's context size. It is safe to share between threads.

    A limit lapses after a while, so that a server which has been given more room is noticed.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._lock = Lock()
        self._learned: _Limit | None = None
        self._longest = (0, 0)  # the longest prompt that was taken whole: counted, and estimated
        self._least_counted: OrderedDict[int, float] = OrderedDict()  # by the hash of a prompt's opening messages

    @property
    def why(self) -> str | None:
        """A sentence on why prompts are shortened; None while they are not."""
        limit = self._limit
        return limit.why if limit else None

    def prompt_tokens(self, reply_tokens: int, thinking_tokens: int) -> int | None:
        """The longest prompt that fits. Thinking may claim up to a third of the window."""
        if (limit := self._limit) is None:
            return None
        kept_free = max(reply_tokens, min(reply_tokens + thinking_tokens, limit.counted // 3))
        return int(MARGIN * max(0, limit.counted - kept_free) / limit.rate)

    def reply_tokens(self, request: Request, thinking_tokens: int) -> int:
        """The reply's limit, with as much room to think as fits. vLLM refuses a request that could overrun."""
        if limit := self._limit:
            free = limit.counted - int(request.estimated_tokens * limit.rate / MARGIN) - request.max_tokens
            thinking_tokens = max(0, min(thinking_tokens, free))
        return request.max_tokens + thinking_tokens

    def refused(self, request: Request, complaint: str) -> None:
        """Learn a limit from the words with which the server refused a prompt as too long."""
        window, sent, size = WINDOW.search(complaint), SENT.search(complaint), request.estimated_tokens
        rate = int(sent[1] or sent[2]) / size if sent else 0.0
        if not rate or "at least" in complaint:  # vLLM stops counting at the first token too many
            rate = max(rate / MARGIN, self._usual_rate)
        if window:
            self._learn(int(window[1]), rate, f"The model's context holds {int(window[1]):,} tokens")
            return
        taken = self._longest[1] if self._longest[1] < size else 0
        fits = max(BLIND_SHARE * size / MARGIN, taken)
        self._learn(int(fits * rate) + request.max_tokens, rate, "The server refused a prompt as too long")

    def was_cut(self, request: Request, counted: int) -> bool:
        """Whether the count shows that the server silently read only a part of the prompt, as Ollama does."""
        messages, size = request.prompt.messages, request.estimated_tokens
        sizes = [tokens_in(message) for message in messages]
        *openings, whole = _openings(request, messages)
        with self._lock:
            # An earlier prompt that began in the same way shows what the server counts for that beginning.
            known = [self._least_counted.get(opening, 0.0) for opening in openings]
            rests = reversed(list(accumulate(reversed(sizes))))
            least = max(before + LEAST_RATE * rest for before, rest in zip(known, rests, strict=True))
            # Tools are left out of that, since some servers ignore them. A prompt cut in them fills the context.
            fills_a_context = _is_power_of_two(counted) or _is_power_of_two(counted + 1)
            is_full = request.tools and counted < size and fills_a_context
            is_cut = min(size, counted) >= LEAST_COUNTED and bool(counted < least or is_full)
            if not is_cut:
                self._longest = max(self._longest, (counted, size))
                self._least_counted[openings[-1]] = max(known[-1], counted - MOST_RATE * sizes[-1] - TEMPLATE_TOKENS)
                self._least_counted[whole] = counted - TEMPLATE_TOKENS
                while len(self._least_counted) > PROMPTS_KEPT:
                    self._least_counted.popitem(last=False)
                return False
        rate = self._usual_rate
        if (limit := self._limit) and size <= (self.prompt_tokens(request.max_tokens, 0) or 0):
            rate = limit.rate / MARGIN**2  # it should have fitted
        why = f"The server cut a prompt of about {size:,} tokens to {counted:,} without an error"
        self._learn(max(counted, self._longest[0]), rate, why)
        return True

    @property
    def _limit(self) -> _Limit | None:
        limit = self._learned
        return limit if limit and self._clock() < limit.until else None

    @property
    def _usual_rate(self) -> float:
        counted, size = self._longest
        limit = self._limit
        return max(USUAL_RATE, counted / size if size else 0.0, limit.rate if limit else 0.0)

    def _learn(self, counted: int, rate: float, cause: str) -> None:
        why = f"{cause}, so long prompts are shortened."
        if self._limit is None:
            log.warning("%s Whole prompts are tried again in %d minutes.", why, TRY_AGAIN_S // 60)
        self._learned = _Limit(counted, rate, self._clock() + TRY_AGAIN_S, why)


def _is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1


def _openings(request: Request, messages: Sequence[Message]) -> list[int]:
    """For each message, a hash of all that comes before it; and last, one of them all."""
    extras = hash((request.purpose, bool(request.schema), str(request.tools)))
    return list(accumulate(messages, lambda before, message: hash((before, str(message))), initial=extras))
