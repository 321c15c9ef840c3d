"""Which optional parameters a server takes. All are tried, and each is dropped for good once it is rejected."""

import json
import re
from dataclasses import replace
from enum import Enum
from typing import Any

from agent.client.records import Request
from agent.ledger import PlainPrompt

REASONING_TOKENS = 4_000  # models that insist on `max_completion_tokens` spend it on hidden reasoning first


class Feature(Enum):
    """Each value matches a server's complaint about that feature. Earlier ones are blamed first."""

    TEMPERATURE = r"temperature"
    MAX_TOKENS = r"max_completion_tokens|max_tokens.{0,20}(not supported|unsupported)"
    STREAM_USAGE = r"stream_options|include_usage"
    SCHEMA = r"response[_ ]format|schema|structured output|grammar"
    JSON_MODE = r"response[_ ]format|json_object|json mode"
    TOOLS = r"\btools?\b|tool[_ ](choice|call|use)|function[_ ]call"
    STREAM = r"(?<![a-z])stream"


class Dialect:
    def __init__(self) -> None:
        self._lacks: frozenset[Feature] = frozenset()  # replaced whole, so that threads need no lock

    def features_for(self, request: Request) -> frozenset[Feature]:
        wanted = {Feature.TEMPERATURE, Feature.MAX_TOKENS}
        if request.schema:
            wanted.add(Feature.JSON_MODE if Feature.SCHEMA in self._lacks else Feature.SCHEMA)
        if request.tools:
            wanted.add(Feature.TOOLS)
        if request.on_text and Feature.STREAM not in self._lacks:
            wanted |= {Feature.STREAM, Feature.STREAM_USAGE}
        return frozenset(wanted - self._lacks)

    def learn(self, complaint: str, used: frozenset[Feature]) -> bool:
        """Whether the complaint is about one of the features `used`, which is then not used again."""
        blamed = next((each for each in Feature if each in used and re.search(each.value, complaint)), None)
        if blamed:
            self._lacks |= {blamed}
        return blamed is not None


def as_sent(request: Request, features: frozenset[Feature]) -> Request:
    """Without what the server lacks. A schema that it cannot enforce joins the system message instead."""
    if Feature.TOOLS not in features:
        request = replace(request, tools=())
    if request.schema and Feature.SCHEMA not in features:
        system, *rest = request.prompt.messages
        told = f"{system['content']}\nJSON schema: {json.dumps(request.schema, separators=(',', ':'))}"
        request = replace(request, prompt=PlainPrompt([system | {"content": told}, *rest]), schema=None)
    return request


def parameters(request: Request, features: frozenset[Feature]) -> dict[str, Any]:
    schema = {"name": "reply", "strict": True, "schema": request.schema}
    optional: dict[Feature, dict[str, Any]] = {
        Feature.TEMPERATURE: {"temperature": 0},
        Feature.MAX_TOKENS: {"max_tokens": request.max_tokens},
        Feature.STREAM_USAGE: {"stream_options": {"include_usage": True}},
        Feature.SCHEMA: {"response_format": {"type": "json_schema", "json_schema": schema}},
        Feature.JSON_MODE: {"response_format": {"type": "json_object"}},
        Feature.TOOLS: {"tools": request.tools},
        Feature.STREAM: {"stream": True},
    }
    chosen: dict[str, Any] = {"messages": request.prompt.messages}
    if Feature.MAX_TOKENS not in features:
        chosen["max_completion_tokens"] = request.max_tokens + REASONING_TOKENS
    for feature in features:
        chosen |= optional[feature]
    return chosen
