"""How long a prompt the server takes, learned from its refusals and from its own counts.

A `counted` size is in the server's tokens. Every other size is our estimate, which is all that a caller can work with.
"""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass

from agent.client.errors import AttemptFailed, Failure
from agent.client.records import TRY_AGAIN_S, Request, tokens_in

WINDOW = re.compile(
    r"(?:n_ctx\W+|context length (?:is|of) (?:only )?|context size \(|limit of |tokens > |model length of "
    r"|max_model_len=(?:max_total_tokens=)?)(\d{3,9})"
)
SENT = re.compile(
    r"(?:n_prompt_tokens\W+|resulted in |request \(|too long: |\d, requested )(\d{3,9})"
    r"|(\d{3,9}) (?:in the messages|input tokens)"
)
RATE_LIMIT = re.compile(r"limit (\d{3,9}), requested")
MARGIN = 0.9
BLIND_SHARE = 0.35  # there is one retry, so without the server's figures it keeps little
USUAL_RATE = 1.1  # where nothing better is known
LEAST_RATE, MOST_RATE = 0.5, 1.5  # for any tokeniser and any of our prompts
LEAST_COUNTED = 1_024  # a cut prompt fills most of its context, and none is under 2,048
TEMPLATE_TOKENS = 40  # by which a server's framing of the same messages may differ
PROMPTS_KEPT = 256

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Limit:
    counted: int  # prompt and reply together
    rate: float  # the server's tokens for each one estimated
    until: float
    why: str  # a sentence for people


class ContextWindow:
    """What is known of one model's context size. It is safe to share between threads.

    A limit lapses after a while, so that a server which has been given more room is noticed.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._learned: Limit | None = None
        self._longest = (0, 0)  # the longest prompt that was taken whole: counted, and estimated
        self._least_counted: dict[int, float] = {}  # by the hash of a prompt's opening messages; replaced whole

    @property
    def limit(self) -> Limit | None:
        limit = self._learned
        return limit if limit and self._clock() < limit.until else None

    def prompt_tokens(self, reply_tokens: int, thinking_tokens: int) -> int | None:
        """The longest prompt that fits. Thinking may claim up to a third of the window."""
        if (limit := self.limit) is None:
            return None
        kept_free = max(reply_tokens, min(reply_tokens + thinking_tokens, limit.counted // 3))
        return int(MARGIN * max(0, limit.counted - kept_free) / limit.rate)

    def reply_tokens(self, request: Request, thinking_tokens: int) -> int:
        """The reply's limit, with as much room to think as fits. vLLM refuses a request that could overrun."""
        if limit := self.limit:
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
        elif allowed := RATE_LIMIT.search(complaint):
            self._learn(int(allowed[1]), rate, f"The account's rate limit allows {int(allowed[1]):,} tokens a request")
        else:
            taken = self._longest[1] if self._longest[1] < size else 0
            fits = max(BLIND_SHARE * size / MARGIN, taken)
            self._learn(int(fits * rate) + request.max_tokens, rate, "The server refused a prompt as too long")

    def check_all_was_read(self, request: Request, counted: int) -> None:
        """Raise `AttemptFailed` if its count shows that the server silently cut the prompt, as Ollama does."""
        if not counted or not self._was_cut(request, counted):
            return
        size, rate = request.estimated_tokens, self._usual_rate
        if (limit := self.limit) and size <= (self.prompt_tokens(request.max_tokens, 0) or 0):
            rate = limit.rate / MARGIN**2  # it should have fitted
        why = f"The server cut a prompt of about {size:,} tokens to {counted:,} without an error"
        self._learn(max(counted, self._longest[0]), rate, why)
        reason = f"The server read only {counted:,} tokens of the prompt; give the model a larger context."
        raise AttemptFailed(Failure.OVERFLOW, reason)

    def _was_cut(self, request: Request, counted: int) -> bool:
        """Whether a count is less than the prompt can have. If it is not, it is kept, to compare later prompts with."""
        size, sizes = request.estimated_tokens, [tokens_in(message) for message in request.prompt.messages]
        openings = [hash((request.purpose, bool(request.schema), str(request.tools)))]
        least = 0.0
        for message, message_size in zip(request.prompt.messages, sizes, strict=True):
            # An earlier prompt that began in the same way shows what the server counts for that beginning.
            least = max(least, self._least_counted.get(openings[-1], 0.0)) + LEAST_RATE * message_size
            openings.append(hash((openings[-1], str(message))))
        # Tools are left out of that, since some servers ignore them. A prompt that is cut in them fills the context,
        # whose size is a power of two.
        is_full = request.tools and counted < size and 1 in (counted.bit_count(), (counted + 1).bit_count())
        if min(size, counted) >= LEAST_COUNTED and (counted < least or is_full):
            return True
        self._longest = max(self._longest, (counted, size))
        known = dict(list(self._least_counted.items())[-PROMPTS_KEPT:])
        all_but_last, whole = openings[-2:]
        known[whole] = counted - TEMPLATE_TOKENS
        known[all_but_last] = max(known.get(all_but_last, 0.0), known[whole] - MOST_RATE * sizes[-1])
        self._least_counted = known
        return False

    @property
    def _usual_rate(self) -> float:
        (counted, size), limit = self._longest, self.limit
        return max(USUAL_RATE, counted / size if size else 0.0, limit.rate if limit else 0.0)

    def _learn(self, counted: int, rate: float, cause: str) -> None:
        why = f"{cause}, so long prompts are shortened."
        if self.limit is None:
            log.warning("%s Whole prompts are tried again in %d minutes.", why, TRY_AGAIN_S // 60)
        self._learned = Limit(counted, rate, self._clock() + TRY_AGAIN_S, why)
