"""The registry of tools. Each is a function of `LineFacts`; a model is shown its signature and its docstring.

Keyword-only arguments ask for a yes or a no. They are the built-in reader's, since a model says that for itself.
"""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from agent.catalogue import Catalogue
from agent.ledger import BUILT_IN
from agent.tokens import one_line
from beltwatch.ask.line import LineFacts
from beltwatch.ask.records import ToolResult, TraceStep
from beltwatch.ask.tools.answers import alarm_history, query_history, signal_statistics
from beltwatch.ask.tools.diagnoses import advisory_status, line_status, similar_incidents, verdict_evidence
from beltwatch.ask.tools.playbooks import Topic, playbook, topics
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.tools.shift import shift_summary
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


def run(line: LineFacts, name: str, arguments: dict[str, Any] | str, by: str = BUILT_IN) -> TraceStep:
    """`arguments` may be a model's JSON. A wrong name or argument is a finding that the model can learn from."""
    if name not in (names := _offered(bool(line.history.conveyors))):
        return TraceStep(
            Lookup(one_line(name, 60)), ToolResult(f"Error: no such tool. There are: {', '.join(names)}."), by
        )
    form = _form(line.catalogue, name)
    try:
        checked = form.model_validate_json(arguments or "{}") if isinstance(arguments, str) else form(**arguments)
    except ValidationError as error:
        problem = error.errors()[0]
        fault = one_line(f"{'.'.join(map(str, problem['loc'])) or 'arguments'}: {problem['msg']}", 400)
        return TraceStep(Lookup(name), ToolResult(f"Error in {fault}."), by)
    given = checked.model_dump(mode="json", exclude_unset=True)
    result = TOOLS[name](line, **given)
    if (
        line.has_gaps
        and not line.history.conveyors
        and TOOLS[name] in (query_history, alarm_history, advisory_status, shift_summary)
    ):
        result = replace(result, headline=f"{result.headline} What the agent was told to forget is left out.")
    return TraceStep(Lookup(name, given), result, by)


@lru_cache(maxsize=128)
def tool_schemas(catalogue: Catalogue, of_a_plant: bool = False) -> tuple[dict[str, Any], ...]:
    """As the chat API takes them."""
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
    if TOOLS[name] is query_history:
        return HistoryQuery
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
    """Titles, bounds and patterns would be paid for in every call, and a wrong argument is refused anyway."""
    parameters = inspect.signature(TOOLS[name]).parameters.values()
    hidden = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    properties = {
        argument: {key: value for key, value in schema.items() if key in SHOWN_TO_A_MODEL and value != ""}
        for argument, schema in _form(catalogue, name).model_json_schema()["properties"].items()
        if argument not in hidden
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}
