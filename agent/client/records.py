"""What goes to a server and what comes back."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from agent.ledger import Call, Message, Prompt, Purpose
from agent.tokens import estimate_tokens, message_tokens

OPENAI_URL = "https://api.openai.com/v1"
MIN_SECRET_CHARS = 7  # shorter keys are placeholders such as "ollama", and hiding them would garble ordinary words


@dataclass(frozen=True, slots=True)
class Endpoint:
    base_url: str = field(default=OPENAI_URL, repr=False)
    api_key: str | None = field(default=None, repr=False)  # a local server needs none
    timeout_s: float = 30.0

    @property
    def host(self) -> str:
        """The part of the address that is safe to show: a password or a query may hold a secret."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    def redact(self, text: str) -> str:
        for secret in (self.api_key, urlsplit(self.base_url).password):
            if secret and len(secret) >= MIN_SECRET_CHARS:
                text = text.replace(secret, "[key]")
        return text


@dataclass(frozen=True, slots=True)
class Request:
    purpose: Purpose
    prompt: Prompt
    max_tokens: int
    schema: dict[str, Any] | None = None
    tools: Sequence[dict[str, Any]] = ()
    on_text: Callable[[str], None] | None = None  # asks for a stream; gets all the whole words so far, each time

    @property
    def estimated_tokens(self) -> int:
        extras = "".join(json.dumps(extra, separators=(",", ":")) for extra in (self.schema, self.tools) if extra)
        return sum(map(tokens_in, self.prompt.messages)) + estimate_tokens(extras)


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str  # JSON as the model wrote it, not yet checked


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    tool_calls: tuple[ToolCall, ...]
    calls: tuple[Call, ...]  # every attempt that may have used tokens; the last gave this reply


def tokens_in(message: Message) -> int:
    tool_calls = json.dumps(message["tool_calls"]) if "tool_calls" in message else ""
    return message_tokens((message.get("content") or "") + tool_calls)
