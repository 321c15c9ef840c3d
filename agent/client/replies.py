"""Reading what a server sent. The SDK builds its objects without checking them, so the bodies are validated here."""

import json
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError, field_validator

from agent.client.records import ToolCall
from agent.client.troubles import Trouble, TroubleKind

Count = Annotated[int, Field(ge=0, lt=2**31)]


class _Details(BaseModel):
    cached_tokens: Count | None = None
    reasoning_tokens: Count | None = None


class Usage(BaseModel):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None

    @property
    def cached_tokens(self) -> int:
        return (self.prompt_tokens_details.cached_tokens or 0) if self.prompt_tokens_details else 0

    @property
    def written_tokens(self) -> int:
        """With the thinking, which Gemini bills but shows only in the total."""
        beyond_prompt = (self.total_tokens or 0) - self.prompt_tokens if self.prompt_tokens else 0
        return max(self.completion_tokens or 0, beyond_prompt)

    @property
    def shows_thinking(self) -> bool:
        details = self.completion_tokens_details
        return bool(details and details.reasoning_tokens) or self.written_tokens > (self.completion_tokens or 0)


class _Function(BaseModel):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _ToolCall(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()
    extra_content: dict[str, Any] | None = None


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: str | None = None
    reasoning_details: list[Any] | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Embedding(BaseModel):
    embedding: list[FiniteFloat]


class _Body(BaseModel):
    """A whole completion, one chunk of a stream, or embeddings."""

    choices: list[_Choice] | None = None
    data: list[_Embedding] | None = None
    usage: Usage | None = None
    error: Any = None

    @field_validator("usage", mode="wrap")
    @classmethod
    def _nonsense_is_missing(cls, value: Any, validate: Any) -> Any:
        try:
            return validate(value)
        except ValidationError:
            return None


_BODY = TypeAdapter[_Body | tuple[_Body]](_Body | tuple[_Body])  # Gemini sends an error in a list


class ErrorInReply(Exception):
    """The status was 200, but the body holds an error. It is not fit to show, since it may quote the key."""


@dataclass
class RawReply:
    """All that has arrived of one reply. It outlives a failure, so that a broken reply is still counted."""

    should_be_json: bool = False
    content: str = ""
    thinking: str = ""
    thoughts: dict[str, Any] = field(default_factory=dict)  # DeepSeek and OpenRouter want these back
    refusal: str = ""
    finish_reason: str | None = None
    has_choice: bool = False
    usage: Usage = field(default_factory=Usage)
    vector: list[float] = field(default_factory=list)
    tool_calls: list[ToolCall] = field(default_factory=list)
    _places: dict[int | None, int] = field(default_factory=dict)  # in `tool_calls`, by the server's index

    @property
    def text(self) -> str:
        """Without a block of thinking, finished or not."""
        text = self.content.rpartition("</think>")[2].partition("<think>")[0]
        return text if text == self.content else text.lstrip()

    def add(self, payload: str) -> None:
        body = _parse(payload)
        self.usage = body.usage or self.usage
        if error := body.error or next((choice.error for choice in body.choices or ()), None):
            raise ErrorInReply(error)
        if body.data:
            self.vector = body.data[0].embedding
        if body.choices:
            choice = body.choices[0]
            self.has_choice = True
            self.finish_reason = choice.finish_reason or self.finish_reason
            self._add_message(choice.message or choice.delta or _Message())

    def check_completion(self) -> None:
        if not self.has_choice:
            raise Trouble(TroubleKind.BROKEN, "The server's reply has no choices.", may_have_cost=True)
        if self.refusal or self.finish_reason == "content_filter":
            raise Trouble(TroubleKind.UNUSABLE, "The model refused to answer.", may_have_cost=True)
        if self.finish_reason == "error":
            raise Trouble(TroubleKind.PASSING, "The server failed in the middle of its reply.", may_have_cost=True)
        is_cut, is_empty = self.finish_reason == "length", not self.text.strip() and not self.tool_calls
        # Some templates open the block of thinking in the prompt, so that the reply begins as plain prose.
        never_began = is_empty or (self.should_be_json and not self.text.lstrip().startswith(("{", "```")))
        thought = self.thinking or self.text != self.content or self.usage.shows_thinking or (is_cut and never_began)
        if thought and (is_cut or is_empty):
            raise Trouble(TroubleKind.THINKING, "The model's thinking left no room for its answer.", may_have_cost=True)
        if is_cut or is_empty:
            fault = "was truncated at the token limit" if is_cut else "is empty"
            raise Trouble(TroubleKind.UNUSABLE, f"The model's reply {fault}.", may_have_cost=True)

    def _add_message(self, message: _Message) -> None:
        content = message.content or ""
        self.content += content if isinstance(content, str) else "".join(part.text for part in content)
        self.refusal += message.refusal or ""
        self.thinking += message.reasoning_content or str(message.reasoning or "")
        if message.reasoning_content:
            self.thoughts["reasoning_content"] = self.thinking
        if message.reasoning_details:
            self.thoughts.setdefault("reasoning_details", []).extend(message.reasoning_details)
        for part in message.tool_calls or ():
            self._add_tool_call(part)

    def _add_tool_call(self, part: _ToolCall) -> None:
        place = self._places.get(part.index)
        if place is None or _begins_another(part, self.tool_calls[place]):
            place = self._places[part.index] = len(self.tool_calls)
            is_new = all(each.id != part.id for each in self.tool_calls)
            self.tool_calls.append(ToolCall(part.id if part.id and is_new else f"call_{place}", "", ""))
        so_far, arguments = self.tool_calls[place], part.function.arguments or ""
        self.tool_calls[place] = ToolCall(
            so_far.id,
            part.function.name or so_far.name,
            so_far.arguments + (arguments if isinstance(arguments, str) else json.dumps(arguments)),
            part.extra_content or so_far.extra_content,
        )


def _begins_another(part: _ToolCall, so_far: ToolCall) -> bool:
    """Some servers give every call the index 0, some of those give no id, and others repeat the name in each piece."""
    if not (part.function.name and so_far.name):
        return False
    if part.function.name != so_far.name or (part.id and part.id != so_far.id):
        return True
    try:
        json.loads(so_far.arguments)
    except (ValueError, RecursionError):
        return False
    return bool(part.function.arguments)


def _parse(payload: str) -> _Body:
    if payload.lstrip().startswith("<"):
        raise Trouble(TroubleKind.BROKEN, "The server sent an HTML page; check that OPENAI_BASE_URL ends in /v1.")
    try:
        body = _BODY.validate_json(payload)
    except ValidationError:
        raise Trouble(TroubleKind.BROKEN, "The server's reply is not the API's JSON.", may_have_cost=True) from None
    return body[0] if isinstance(body, tuple) else body
