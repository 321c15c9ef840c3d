"""The registry of tools. Each is a function of `LineFacts`; a model is shown its signature and its docstring."""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from agent.catalogue import Catalogue
from agent.chat.diagnoses import advisory_status, line_status, similar_incidents, verdict_evidence
from agent.chat.line import LineFacts
from agent.chat.playbooks import Topic, playbook, topics
from agent.chat.readings import alarm_history, signal_statistics
from agent.chat.records import Lookup, ToolResult, TraceStep
from agent.chat.shift import shift_summary
from agent.ledger import BUILT_IN
from agent.tokens import one_line

_REGISTERED: tuple[Callable[..., ToolResult], ...] = (
    line_status,
    verdict_evidence,
    alarm_history,
    signal_statistics,
    similar_incidents,
    playbook,
    advisory_status,
    shift_summary,
)
TOOLS = {tool.__name__: tool for tool in _REGISTERED}


def run(line: LineFacts, name: str, arguments: dict[str, Any] | str, by: str = BUILT_IN) -> TraceStep:
    """`arguments` may be a model's JSON. A wrong name or argument is a finding that the model can learn from."""
    if name not in TOOLS:
        return TraceStep(
            Lookup(one_line(name, 60)), ToolResult(f"Error: no such tool. There are: {', '.join(TOOLS)}."), by
        )
    form = _form(line.catalogue, name)
    try:
        checked = form.model_validate_json(arguments or "{}") if isinstance(arguments, str) else form(**arguments)
    except ValidationError as error:
        problem = error.errors()[0]
        fault = one_line(f"{'.'.join(map(str, problem['loc'])) or 'arguments'}: {problem['msg']}", 400)
        return TraceStep(Lookup(name), ToolResult(f"Error in {fault}."), by)
    given = checked.model_dump(exclude_unset=True)
    result = TOOLS[name](line, **given)
    if line.has_gaps and TOOLS[name] in (alarm_history, advisory_status, shift_summary):
        result = replace(result, headline=f"{result.headline} What the agent was told to forget is left out.")
    return TraceStep(Lookup(name, given), result, by)


@lru_cache(maxsize=128)
def tool_schemas(catalogue: Catalogue) -> tuple[dict[str, Any], ...]:
    """As the chat API takes them."""
    return tuple(
        {
            "type": "function",
            "function": {"name": name, "description": tool.__doc__, "parameters": _schema(catalogue, name)},
        }
        for name, tool in TOOLS.items()
    )


@lru_cache(maxsize=128)
def _form(catalogue: Catalogue, name: str) -> type[BaseModel]:
    _, *parameters = inspect.signature(TOOLS[name]).parameters.values()
    known = list(topics(catalogue))
    topic = Annotated[
        str, Field(pattern=f"^({'|'.join(map(_as_pattern, known))})$", json_schema_extra={"enum": [*known]})
    ]
    fields: dict[str, Any] = {
        each.name: (topic if each.annotation is Topic else each.annotation, each.default) for each in parameters
    }
    return create_model(name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)


def _as_pattern(name: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name)


def _schema(catalogue: Catalogue, name: str) -> dict[str, Any]:
    """Titles, and patterns that only repeat an enum, would be paid for in every call."""
    properties = {
        argument: {key: value for key, value in schema.items() if key not in ("title", "pattern")}
        for argument, schema in _form(catalogue, name).model_json_schema()["properties"].items()
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}
