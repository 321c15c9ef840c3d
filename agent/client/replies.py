"""Reading what a server sent. The SDK builds its objects without checking them, so the bodies are validated here."""

import json
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, Field, FiniteFloat, ValidationError, field_validator

from agent.client.records import ToolCall
from agent.client.troubles import Trouble, TroubleKind

Count = Annotated[int, Field(ge=0, lt=2**31)]


class _PromptDetails(BaseModel):
    cached_tokens: Count | None = None


class Usage(BaseModel):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    prompt_tokens_details: _PromptDetails | None = None

    @property
    def cached_tokens(self) -> int:
        return (self.prompt_tokens_details.cached_tokens or 0) if self.prompt_tokens_details else 0


class _Function(BaseModel):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _ToolCall(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function = _Function()


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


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


@dataclass
class RawReply:
    """All that has arrived of one reply. It outlives a failure, so that a broken reply is still counted."""

    text: str = ""
    refusal: str = ""
    finish_reason: str | None = None
    has_choice: bool = False
    usage: Usage = field(default_factory=Usage)
    vector: list[float] = field(default_factory=list)
    tool_calls: dict[int, ToolCall] = field(default_factory=dict)  # by their index in the reply

    def add(self, payload: str) -> None:
        body = _parse(payload)
        self.usage = body.usage or self.usage
        if body.error:
            raise Trouble(
                TroubleKind.BROKEN, "The server reported an error in place of a whole reply.", may_have_cost=True
            )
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
        if self.finish_reason == "length":
            raise Trouble(
                TroubleKind.UNUSABLE, "The model's reply was truncated at the token limit.", may_have_cost=True
            )
        if not self.text.strip() and not self.tool_calls:
            raise Trouble(TroubleKind.UNUSABLE, "The model's reply is empty.", may_have_cost=True)

    def _add_message(self, message: _Message) -> None:
        content = message.content or ""
        self.text += content if isinstance(content, str) else "".join(part.text for part in content)
        self.refusal += message.refusal or ""
        for part in message.tool_calls or ():
            index = len(self.tool_calls) if part.index is None else part.index
            so_far = self.tool_calls.get(index, ToolCall(f"call_{index}", "", ""))
            arguments = part.function.arguments or ""
            self.tool_calls[index] = ToolCall(
                part.id or so_far.id,
                part.function.name or so_far.name,
                so_far.arguments + (arguments if isinstance(arguments, str) else json.dumps(arguments)),
            )


def _parse(payload: str) -> _Body:
    if payload.lstrip().startswith("<"):
        raise Trouble(TroubleKind.BROKEN, "The server sent an HTML page; check that OPENAI_BASE_URL ends in /v1.")
    try:
        return _Body.model_validate_json(payload)
    except ValidationError:
        raise Trouble(TroubleKind.BROKEN, "The server's reply is not the API's JSON.", may_have_cost=True) from None
