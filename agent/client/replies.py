"""A model's reply, collected from the SDK's completion or from the chunks of its stream."""

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from agent.client.errors import AttemptFailed, Failure
from agent.client.records import ToolCall

if TYPE_CHECKING:
    from openai.types import CompletionUsage
    from openai.types.chat import ChatCompletionMessage
    from openai.types.chat.chat_completion_chunk import ChoiceDelta
    from openai.types.create_embedding_response import Usage as EmbeddingUsage

MAX_COUNT = 2**31 - 1  # the most that the ledger can store


@dataclass
class Reply:
    """All that has arrived of one reply. It outlives a failure, so that a broken reply is still counted.

    The counts are the server's own, and are 0 where it gave none.
    """

    should_be_json: bool = False
    content: str = ""
    thinking: str = ""
    thoughts: dict[str, Any] = field(default_factory=dict)  # DeepSeek and OpenRouter want these back
    refusal: str = ""
    finish_reason: str | None = None
    has_choice: bool = False
    tool_calls: list[ToolCall] = field(default_factory=list)
    vector: list[float] = field(default_factory=list)
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    billed_for_thinking: bool = False
    _places: dict[int | None, int] = field(default_factory=dict)  # in `tool_calls`, by the server's index

    @property
    def text(self) -> str:
        """The content without its block of thinking, whether that was finished or not."""
        text = self.content.rpartition("</think>")[2].partition("<think>")[0]
        return text if text == self.content else text.lstrip()

    def add_usage(self, usage: "CompletionUsage | EmbeddingUsage") -> None:
        """Take the server's counts. Gemini bills its thinking, but shows it only in the total."""
        self.prompt_tokens = _count(usage, "prompt_tokens")
        self.cached_tokens = _count(getattr(usage, "prompt_tokens_details", None), "cached_tokens")
        stated = _count(usage, "completion_tokens")
        beyond_prompt = _count(usage, "total_tokens") - self.prompt_tokens if self.prompt_tokens else 0
        self.completion_tokens = max(stated, beyond_prompt)
        reasoning = _count(getattr(usage, "completion_tokens_details", None), "reasoning_tokens")
        self.billed_for_thinking = reasoning > 0 or beyond_prompt > stated

    def add_message(self, message: "ChatCompletionMessage | ChoiceDelta") -> None:
        """Take a whole message, or the next piece of a streamed one."""
        content: Any = message.content or ""
        if isinstance(content, list):  # Mistral sends a list of parts
            content = "".join(part.get("text", "") for part in content)
        self.content += content
        self.refusal += message.refusal or ""
        extra = message.model_extra or {}
        self.thinking += extra.get("reasoning_content") or str(extra.get("reasoning") or "")
        if extra.get("reasoning_content"):
            self.thoughts["reasoning_content"] = self.thinking
        if extra.get("reasoning_details"):
            self.thoughts.setdefault("reasoning_details", []).extend(extra["reasoning_details"])
        for piece in message.tool_calls or ():
            self._add_tool_call(piece)

    def check_is_usable(self) -> None:
        """Raise `AttemptFailed` unless this is a whole answer or tool call."""
        if not self.has_choice:
            raise AttemptFailed(Failure.BROKEN, "The server's reply has no choices.", may_have_cost=True)
        if self.refusal or self.finish_reason == "content_filter":
            raise AttemptFailed(Failure.UNUSABLE, "The model refused to answer.", may_have_cost=True)
        if self.finish_reason == "error":
            raise AttemptFailed(Failure.PASSING, "The server failed in the middle of its reply.", may_have_cost=True)
        is_cut = self.finish_reason == "length"
        is_empty = not self.text.strip() and not self.tool_calls
        if not (is_cut or is_empty):
            return
        # Some templates open the block of thinking in the prompt, so that the reply begins as plain prose.
        never_began = is_empty or (self.should_be_json and not self.text.lstrip().startswith(("{", "```")))
        if self.thinking or self.text != self.content or self.billed_for_thinking or (is_cut and never_began):
            reason = "The model's thinking left no room for its answer."
            raise AttemptFailed(Failure.THINKING, reason, may_have_cost=True)
        fault = "was truncated at the token limit" if is_cut else "is empty"
        raise AttemptFailed(Failure.UNUSABLE, f"The model's reply {fault}.", may_have_cost=True)

    def _add_tool_call(self, piece: Any) -> None:
        """Join a piece to its tool call. The SDK's own joining goes by index alone, which some servers never change."""
        name, arguments = getattr(piece.function, "name", None), getattr(piece.function, "arguments", None) or ""
        index = getattr(piece, "index", None)
        place = self._places.get(index)
        if place is None or _begins_another(self.tool_calls[place], piece.id, name, arguments):
            place = self._places[index] = len(self.tool_calls)
            has_own_id = piece.id and all(call.id != piece.id for call in self.tool_calls)
            self.tool_calls.append(ToolCall(str(piece.id) if has_own_id else f"call_{place}", "", ""))
        so_far = self.tool_calls[place]
        self.tool_calls[place] = ToolCall(
            so_far.id,
            str(name or so_far.name),
            so_far.arguments + (arguments if isinstance(arguments, str) else json.dumps(arguments)),
            getattr(piece, "extra_content", None) or so_far.extra_content,
        )


def _count(counts: object, name: str) -> int:
    """A count of tokens, or 0 where it is missing or makes no sense. The SDK does not check what it is sent."""
    value = getattr(counts, name, None)
    return value if isinstance(value, int) and 0 <= value <= MAX_COUNT else 0


def _begins_another(so_far: ToolCall, call_id: str | None, name: str | None, arguments: object) -> bool:
    """Whether a piece starts a new tool call. Some servers give no ids, and others repeat the name in each piece."""
    if not (name and so_far.name):
        return False
    if name != so_far.name or (call_id and call_id != so_far.id):
        return True
    try:
        json.loads(so_far.arguments)
    except (ValueError, RecursionError):
        return False
    return bool(arguments)
