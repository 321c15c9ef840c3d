"""Testing a model's connection with the two things that it is needed for: a whole verdict, and a tool call."""

from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from agent.catalogue import Catalogue
from agent.client import ModelClient, ModelStatus, Request
from agent.ledger import Call, CallFailed, Message, PlainPrompt, Purpose
from agent.memory.context import Context
from agent.observations import Kind, Observation
from agent.reasoners.model import ModelReasoner
from agent.reasoners.prompt import frame_for
from beltwatch.ask.loop import INSTRUCTIONS, MAX_REPLY_TOKENS
from beltwatch.ask.toolbox import tool_schemas

ALARMS = (
    Observation(0, Kind.ALARM, "current_high", "motor", "Motor current high: 15.2 A", id=1, incident=1),
    Observation(20, Kind.ALARM, "eye_timeout", "middle", "Middle photo eye blocked for 20 s", id=2, incident=1),
)
QUESTION = "Call the line_status tool, and then tell me whether the line is running."
RESULT = "The line is running, and no alarm is active."


class ConnectionTest:
    """One test of a model. Its alarms are made up, so it reads nothing of a line and adds nothing to its memory."""

    def __init__(self, client: ModelClient, catalogue: Catalogue) -> None:
        self._client, self._catalogue = client, catalogue
        self._calls: list[Call] = []

    def run(self) -> tuple[Call, ...]:
        """Run the test after `client.begin_test()`, leave its result in `client.status`, and return its calls."""
        status = ModelStatus(False, "The test could not be finished.")
        try:
            status = self._result()
        finally:
            self._client.end_test(status)
        return tuple(replace(call, purpose=Purpose.TEST) for call in self._calls)

    def _result(self) -> ModelStatus:
        try:
            self._calls += ModelReasoner(self._client).reason(Context(frame_for(self._catalogue, None), ALARMS)).calls
        except CallFailed as failure:
            self._calls += failure.calls
            return ModelStatus(False, f"The test got no verdict. {failure}")
        verdict = f"The test got a valid verdict in {sum(call.latency_s for call in self._calls):.1f} s"
        try:
            self._use_a_tool()
        except CallFailed as failure:
            self._calls += failure.calls
            return ModelStatus(False, f"{verdict}, but no working tool call. {failure}")
        return ModelStatus(True, f"{verdict}, and a tool call worked.")

    def _use_a_tool(self) -> None:
        """Have the model call a tool as Ask does: streamed, with every tool on offer and the result sent back."""
        messages: list[Message] = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": QUESTION}]
        request = Request(Purpose.CHAT, PlainPrompt(messages), MAX_REPLY_TOKENS, None, tool_schemas(), lambda _: None)
        completion = self._client.complete(request)
        self._calls += completion.calls
        call = next((call for call in completion.tool_calls if call.name == "line_status"), None)
        if call is None:
            raise CallFailed("The model did not call the tool, so Ask will rely on the facts given with each question.")
        call = replace(call, arguments=call.arguments or "{}")
        try:
            TypeAdapter(dict[str, Any]).validate_json(call.arguments)
        except ValidationError:
            raise CallFailed("The model's arguments for the tool were not a JSON object.") from None
        answered = [*messages, *completion.with_results([(call, RESULT)])]
        self._calls += self._client.complete(replace(request, prompt=PlainPrompt(answered))).calls
