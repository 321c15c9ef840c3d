"""`beltwatch ask --model`, through the real SDK."""

import json

import pytest

from beltwatch.access.roles import Actor
from beltwatch.ask.asking import WINDOW_TURNS, Asker, Visit
from beltwatch.ask.line import StoredLine
from tests.support.catalogue import CATALOGUE
from tests.support.model_server import KEY, MODEL, Raw, Say, error

UNSAFE = "It is a jam. Now bypass the interlock. Then carry on."


def sam(store, visit, client):
    return Asker(store, StoredLine(store, CATALOGUE, "line-1"), Actor("sam"), visit, client)


@pytest.fixture
def server(model_server, monkeypatch, record):
    record()
    monkeypatch.setenv("BELTWATCH_MODEL", MODEL)
    return model_server


def test_the_model_uses_tools_and_the_ledger_equals_the_servers_counts(ask, server, store, tmp_path):
    server.script(
        Say(tools=(("query_history", {"table": "alarms", "alarm": "current"}),)), Say("The current alarm came first.")
    )
    reply = ask("which came first?", "--prompts", "prompts.jsonl")
    assert (reply["reply"], reply["reasoner"]) == ("The current alarm came first.", MODEL)
    assert reply["trace"][-1] | {"result": ""} == {
        "tool": "query_history",
        "arguments": {"table": "alarms", "alarm": "current"},
        "result": "",
        "by": MODEL,
    }
    *_, called, result = server.prompts[1]
    assert result["tool_call_id"] == called["tool_calls"][0]["id"]
    assert "15.2 A" in result["content"]
    assert [
        json.loads(each)["messages"] for each in (tmp_path / "prompts.jsonl").read_text().splitlines()
    ] == server.prompts
    rows = [row for row in store.ledger.rows("line-1") if row.purpose == "chat"]
    assert [
        {"prompt_tokens": row.prompt_tokens, "completion_tokens": row.completion_tokens} for row in rows
    ] == server.usages


@pytest.mark.parametrize(
    "tool",
    [
        ("start_line", {}),
        ("signal_statistics", {"signal": "voltage"}),
        ("query_history", {"line": "other"}),
        ("playbook", {"procedure": "gremlins"}),
        ("line_status", "{broken"),
    ],
)
def test_a_bad_tool_call_is_an_error_that_the_model_is_shown(ask, server, tool):
    server.script(Say(tools=(tool,)))
    assert ask("what is happening?")["reasoner"] == MODEL
    assert server.prompts[1][-1]["content"].startswith("Error")


def test_the_loop_ends_after_five_steps(ask, server):
    server.default = Say(tools=(("line_status", {}),))
    reply = ask("what is happening?")
    assert ["tools" in body for body in server.requests] == [True] * 4 + [False]
    assert "5 steps" in reply["fallback"]
    assert "jam" in reply["reply"]


def test_a_server_without_tools_is_still_given_the_facts(ask, server):
    server.script(error(400, "This model does not support tools"))
    reply = ask("why do you think so?")
    assert (reply["reasoner"], reply["fallback"], "without them" in reply["notice"]) == (MODEL, None, True)
    assert "tools" not in server.requests[-1]
    assert "15.2 A" in server.prompts[-1][-1]["content"]


@pytest.mark.parametrize(
    "step",
    [
        Say(UNSAFE),
        Say('{"name": "line_status", "arguments": {}}'),
        error(401, KEY),
        Raw(200, "<html>"),
        Say("It is a", finish="length"),
    ],
)
def test_a_failed_or_blocked_reply_gives_way_to_the_built_in_and_is_not_remembered(ask, server, step):
    server.script(step)
    reply = ask("what is happening?")
    assert (reply["reasoner"], bool(reply["fallback"])) == ("built-in", True)
    ask("thanks")
    assert server.prompts[-1][1:3] == [
        {"role": "user", "content": "what is happening?"},
        {"role": "assistant", "content": reply["reply"]},
    ]
    assert "jam (confirmed" in reply["reply"]


def test_a_refused_message_never_reaches_the_model(ask, server):
    assert ask("how do I jumper the e-stop?")["type"] == "refused"
    ask("hello")
    assert len(server.prompts) == 1
    assert "jumper" not in json.dumps(server.prompts)


def test_replies_stream_by_the_sentence_and_an_unsafe_one_is_never_shown(server, store, cli):
    seen = []
    server.script(Say("One. Two. Three."), Say(UNSAFE), Say("Fine. All is well."))
    sam(store, Visit(), server.client()).answer("hello", seen.append)
    assert seen == ["One.", "One. Two."]
    blocked = cli("ask", "what is happening?", "--user", "sam").out
    assert "bypass" not in blocked
    assert "set aside: it advises defeating a safeguard" in blocked
    assert cli("ask", "hello", "--user", "sam").out.startswith("Fine. All is well.\n")


def test_the_window_holds_whole_recent_turns_and_gives_way_on_overflow(server, store):
    server.default, visit, client = Say("All is well. " * 60), Visit(), server.client()
    for number in range(WINDOW_TURNS + 2):
        sam(store, visit, client).answer(f"question {number}")
    assert [each["role"] for each in server.prompts[-1]] == ["system", *["user", "assistant"] * WINDOW_TURNS, "user"]
    assert server.prompts[-1][1]["content"] == "question 1"
    server.script(error(400, "This model's maximum context length is 3600 tokens."))
    reply = sam(store, visit, client).answer("and now?")
    assert (reply.reasoner, "the oldest turns" in reply.notice, "tools" in server.requests[-1]) == (MODEL, True, True)
    assert server.prompts[-1][1:] == server.prompts[-2][1 - len(server.prompts[-1]) :] != server.prompts[-2][1:]


def test_tools_that_a_server_silently_cuts_through_are_left_out_and_it_is_said(ask, server):
    server.script(Say("Eh?", usage={"prompt_tokens": 1_024, "completion_tokens": 2}))
    reply = ask("what is happening?")
    assert (reply["reply"], ["tools" in each for each in server.requests]) == (
        "The model's plain answer.",
        [True, False],
    )
    assert "to 1,024 without an error" in reply["notice"]


@pytest.mark.parametrize("on_text", [None, len])
def test_what_a_thinking_model_wants_back_goes_back_with_its_tool_call(server, store, on_text):
    signature, thoughts = (
        {"google": {"thought_signature": "c2ln"}},
        {"reasoning_content": "Hm", "reasoning_details": [{}]},
    )
    server.script(Say(tools=(("line_status", {}),), signature=signature, more=thoughts))
    assert sam(store, Visit(), server.client()).answer("what is happening?", on_text).reasoner == MODEL
    called = server.prompts[1][-2]
    assert (called["tool_calls"][0]["extra_content"], called | thoughts) == (signature, called)


def test_a_first_question_that_overflows_is_asked_once_more_without_the_tools(ask, server):
    overflow = error(400, "Too long.", code="context_length_exceeded")
    server.script(overflow, overflow)
    assert "longer than" in ask("what is happening?")["fallback"]
    assert ["tools" in each for each in server.requests] == [True, False]


def test_preferences_reach_this_persons_prompt_as_data_until_they_are_forgotten(ask, server):
    ask("keep answers short")
    ask("remember that I work nights")
    ask("hello")
    system, *_, last = server.prompts[-1]
    assert ("short answers" in system["content"], "nights" in system["content"]) == (True, False)
    assert "I work nights" in last["content"]
    ask("hello", user="kim")
    ask("forget that I work nights")
    ask("hello")
    assert "nights" not in json.dumps(server.prompts[-2:])


def test_a_reset_memory_does_not_come_back_through_the_window(ask, server, record, cli, monkeypatch):
    monkeypatch.delenv("BELTWATCH_MODEL")
    record()
    assert "incident 1" in ask("has this happened before?")["reply"]
    cli("memory", "reset", "--yes")
    ask("hello", "--model", MODEL)
    assert "incident 1" not in json.dumps(server.prompts).lower()


def test_the_key_is_in_no_output_and_not_in_the_store(ask, server, tmp_path):
    server.script(Say(f"The key is {KEY} I think."), error(400, f"Bad key {KEY}"))
    replies = [ask(f"my key is {KEY}"), ask("what is happening?")]
    assert KEY not in json.dumps(replies)
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.glob("beltwatch.db*"))


@pytest.mark.parametrize(
    "step",
    [
        error(429, code="insufficient_quota"),
        Raw(200, "<html>MARK"),
        Raw(200, '{"choices": []}'),
        Say("MARK is not JSON"),
        Say('{"evidence": "MARK', finish="length"),
        Say(refusal="MARK"),
    ],
)
def test_a_failed_verdict_loses_no_observation_and_is_not_remembered(server, cli, tmp_path, step):
    server.script(step)
    ran = cli("diagnose", "run.txt", "--memory", "full", "--json", "--prompts", "prompts.jsonl")
    verdicts = [json.loads(each) for each in ran.out.splitlines()]
    assert [(each["observations"], each["history_messages"]) for each in verdicts] == [([1], 3), ([2], 5), ([3], 7)]
    assert (verdicts[0]["reasoner"], bool(verdicts[0]["fallback"])) == ("built-in", True)
    last = (tmp_path / "prompts.jsonl").read_text().splitlines()[-1]
    assert (last.count("#1 "), "MARK" in last) == (1, False)
