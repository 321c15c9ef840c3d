"""The registry of tools. Each is a function of `StoredLine`; a model is shown its signature and its docstring.

Keyword-only arguments ask for a yes or a no. They are the built-in answerer's, since a model says that for itself.
"""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from agent.catalogue import Catalogue
from agent.ledger import BUILT_IN
from agent.tokens import one_line
from beltwatch.ask.facts import StoredLine
from beltwatch.ask.records import ToolResult, TraceStep
from beltwatch.ask.tools.answers import alarm_history, query_history, signal_statistics
from beltwatch.ask.tools.playbooks import Topic, playbook, topics
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.tools.shift import shift_summary
from beltwatch.ask.tools.status import advisory_status, line_status, similar_incidents, verdict_evidence
from beltwatch.store.records import Lookup

_REGISTERED: tuple[Callable[..., ToolResult], ...] = (
    line_status,
    verdict_evidence,
    query_history,
    alarm_history,
    signal_statistics,
    similar_incidents,
    playbook,
    advisory_status,
    shift_summary,
)
TOOLS = {tool.__name__: tool for tool in _REGISTERED}
SHOWN_TO_A_MODEL = ("type", "enum", "items", "description", "default")
OF_A_PLANT = ("query_history", "alarm_history", "playbook")
OF_THE_PAST = ("query_history", "alarm_history", "advisory_status", "shift_summary")


def run(line: StoredLine, name: str, arguments: dict[str, Any] | str, by: str = BUILT_IN) -> TraceStep:
    """Call a tool. `arguments` may be a model's JSON, so a wrong name or argument is a result and not an exception."""
    offered = _offered(line.history.is_a_plant)
    if name not in offered:
        error = ToolResult(f"Error: no such tool. There are: {', '.join(offered)}.")
        return TraceStep(Lookup(one_line(name, 60)), error, by)
    form = _form(line.catalogue, name)
    try:
        checked = form.model_validate_json(arguments or "{}") if isinstance(arguments, str) else form(**arguments)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        fault = one_line(f"{'.'.join(map(str, problem['loc'])) or 'arguments'}: {problem['msg']}", 400)
        return TraceStep(Lookup(name), ToolResult(f"Error in {fault}."), by)
    given = checked.model_dump(mode="json", exclude_unset=True)
    result = TOOLS[name](line, **given)
    if name in OF_THE_PAST and line.has_gaps and not line.history.is_a_plant:
        result = replace(result, headline=f"{result.headline} What the agent was told to forget is left out.")
    return TraceStep(Lookup(name, given), result, by)


@lru_cache(maxsize=128)
def tool_schemas(catalogue: Catalogue, of_a_plant: bool = False) -> tuple[dict[str, Any], ...]:
    """The tools on offer, in the form that the chat API takes."""
    return tuple(
        {
            "type": "function",
            "function": {"name": name, "description": TOOLS[name].__doc__, "parameters": _schema(catalogue, name)},
        }
        for name in _offered(of_a_plant)
    )


def _offered(of_a_plant: bool) -> tuple[str, ...]:
    return OF_A_PLANT if of_a_plant else tuple(TOOLS)


@lru_cache(maxsize=128)
def _form(catalogue: Catalogue, name: str) -> type[BaseModel]:
    """The model that checks a tool's arguments, made from its signature."""
    if TOOLS[name] is query_history:
        return HistoryQuery
    _, *parameters = inspect.signature(TOOLS[name]).parameters.values()
    fields: dict[str, Any] = {}
    for parameter in parameters:
        annotation = Literal[topics(catalogue)] if parameter.annotation is Topic else parameter.annotation
        fields[parameter.name] = annotation, parameter.default
    return create_model(name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)


def _schema(catalogue: Catalogue, name: str) -> dict[str, Any]:
    """A tool's JSON schema, without titles and bounds: each call would pay for them, and `run` checks anyway."""
    parameters = inspect.signature(TOOLS[name]).parameters.values()
    hidden = [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
    properties = {
        argument: {key: value for key, value in schema.items() if key in SHOWN_TO_A_MODEL and value != ""}
        for argument, schema in _form(catalogue, name).model_json_schema()["properties"].items()
        if argument not in hidden
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}
