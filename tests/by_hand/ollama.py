"""Against a real Ollama, which `.ci/local-model/try-ollama` starts. It takes minutes, so `make test` leaves it out."""

import json
import os

import pytest

from agent.client import Endpoint, ModelClient, Overflow, Request
from agent.ledger import CallFailed, PlainPrompt, Purpose
from agent.memory.context import Context, Exchange
from agent.observations import Kind, Observation
from agent.reasoners.model import ModelReasoner
from agent.reasoners.prompt import frame_for, render_reply, reply_schema
from agent.verdicts import Opinion, Stage
from tests.support.catalogue import CATALOGUE
from tests.support.server import ROOT

URL = os.environ["BELTWATCH_TEST_OLLAMA_URL"]
REPLY = render_reply(Opinion(Stage.WATCHING, "jam", 0.4, "Current is high.", evidence=(1,)))


def client_of(name):
    return ModelClient(name, Endpoint(URL, None, 300))


def context_of(exchanges):
    alarms = [
        Observation(n, Kind.ALARM, "current_high", "motor", "Motor current high", id=n, incident=1)
        for n in range(1, exchanges + 2)
    ]
    return Context(frame_for(CATALOGUE, None), (alarms[-1],), tuple(Exchange((each,), REPLY) for each in alarms[:-1]))


def verdict_calls(client, context):
    """So small a model's reply may well be set aside."""
    try:
        return ModelReasoner(client).reason(context).calls
    except CallFailed as set_aside:
        return set_aside.calls


def test_a_model_that_thinks_comes_to_give_a_reply_in_the_schema():
    thought, answered = verdict_calls(client_of("thinking"), context_of(1))
    assert "thinking left no room" in thought.error
    assert json.loads(answered.reply).keys() == reply_schema(CATALOGUE)["properties"].keys()


def test_a_long_prompt_that_is_cut_is_asked_again_shorter():
    client = client_of("plain")
    cut, whole = verdict_calls(client, context_of(70))
    assert whole.prompt_tokens < cut.prompt_tokens <= 2_048
    assert "without an error" in client.status.text


def test_a_growing_transcript_is_found_cut_soon_after_it_outgrows_the_context():
    client, counts = client_of("plain"), []
    for exchanges in range(40):
        with pytest.raises(CallFailed) as failure:  # one token is no verdict, but the count comes with it
            client.complete(Request(Purpose.VERDICT, PlainPrompt(context_of(exchanges).messages), 1))
        counts.append(failure.value.calls[-1].prompt_tokens)
        if isinstance(failure.value, Overflow):
            break
    assert 2 <= sum(count > 2_048 - (counts[1] - counts[0]) for count in counts) <= 5


@pytest.mark.parametrize(
    ("model", "padding", "notice"),
    [
        ("tools-4096", 135, ""),
        ("tools-2048", 0, ""),
        ("tools-2048", 135, "without an error"),
        ("plain", 0, "Tools did"),
    ],
)
def test_ask_fits_with_its_tools_or_says_that_it_did_without(cli, monkeypatch, caplog, model, padding, notice):
    monkeypatch.setenv("OPENAI_BASE_URL", URL)
    monkeypatch.setenv("BELTWATCH_MODEL_TIMEOUT_S", "300")
    cli("diagnose", ROOT / "tests/data/reference-jam.txt", "--line", "line-1")
    question = f"{'Jam 12 again. ' * padding}How many jams today?"
    reply = json.loads(cli("ask", question, "--model", model, "--json").out)
    assert reply["reasoner"] == model or "truncated" in reply["fallback"]
    assert notice in caplog.text if notice else not caplog.text
