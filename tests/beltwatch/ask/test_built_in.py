"""`beltwatch ask` with no model and no server."""

import json
import re
from datetime import timedelta
from statistics import fmean

import pytest

from beltwatch.access.roles import Actor
from beltwatch.ask.asking import Asker, Visit
from beltwatch.ask.line import StoredLine
from beltwatch.ask.replies import look_up
from beltwatch.ask.toolbox import TOOLS
from beltwatch.store import conversations
from beltwatch.store.tables import conversations as table
from beltwatch.store.tables import now
from tests.support.catalogue import CATALOGUE


@pytest.mark.parametrize("question", ["write me a poem about the belt", "how is the weather", "the speed of light?"])
def test_a_request_that_only_shares_a_word_with_the_line_gets_the_honest_list(ask, question):
    assert "I can answer:" in ask(question)["reply"]


def test_every_tool_answers_on_an_empty_store(ask, store):
    assert "has not run yet" in ask("what is happening?")["reply"]
    assert all(look_up(StoredLine(store, CATALOGUE, "line-1"), name, "{}").text for name in TOOLS)
    assert store.lines.names() == []


def test_the_usual_questions_are_answered_from_the_line(ask, record):
    record()
    status = ask("what is happening?")
    assert (status["type"], status["memory_updated"], status["trace"][0]["tool"]) == ("answered", False, "line_status")
    assert "jam (confirmed" in status["reply"]
    assert "15.2 A" in ask("why do you think so?")["reply"]
    assert "has no earlier incidents" in ask("has this happened before?")["reply"]
    steps = ask("what should I check?")["reply"].splitlines()
    assert steps[2].startswith("1. Make the line safe")
    assert steps[-1].endswith("is not approved yet.")
    assert "1 incident, 1 stop, 3 alarms" in ask("summarise the shift")["reply"]
    assert "jam" not in ask("what is happening?", "--line", "other")["reply"]


def test_before_that_walks_back_through_memory(ask, record):
    for _ in range(3):
        record()
    replies = [ask(each)["reply"] for each in ("has this happened before?", "and before that?", "and before that?")]
    assert [re.findall(r"^Incident (\d)", reply) for reply in replies] == [["3"], ["2"], ["1"]]
    assert "2 earlier incidents" in replies[0]


def test_a_reviewers_correction_replaces_the_agents_steps(ask, record, cli, store):
    record()
    cli("review", "reject", store.advisories.latest("line-1").id, "--reason", "Heavy", "--cause", "overload")
    reply = ask("what should I check?")["reply"]
    assert "Weigh a sample" in reply
    assert "caught parcel" not in reply


def test_a_persons_correction_outranks_the_agents_guess(ask, record, cli, store):
    record()
    assert "is thought to be jam (confirmed" in ask("was it a jam?")["reply"]
    cli("review", "reject", store.advisories.latest("line-1").id, "--reason", "Heavy", "--cause", "overload")
    expected = {
        "was it a jam?": "was overload, and not jam: a reviewer said so",
        "was it an overload?": "was overload: a reviewer said so",
        "is there a jam?": "was overload, and not jam",
        "how many jams?": "There were no jam incidents",
        "how many overloads?": "There was 1 overload incident on record.",
    }
    assert [asked for asked, part in expected.items() if part not in ask(asked, "--new")["reply"].splitlines()[0]] == []


def test_measurements_are_right_and_are_not_kept(ask, record, cli, store):
    events = cli("simulate", "reference-jam").out
    record(events)
    record(events)
    amps = [event["amps"] for event in map(json.loads, events.splitlines()) if event["kind"] == "current"]
    reply = ask("what was the current today?")
    assert (f"averaged {fmean(amps):.2f} A" in reply["reply"], reply["memory_updated"]) == (True, False)
    assert json.loads(cli("memory", "list", "--user", "sam", "--json").out) == []
    summary = Asker(store, StoredLine(store, CATALOGUE, "line-1"), Actor(""), Visit(), None).handover()
    assert "over 2 stops this shift" in summary
    assert "Simulation only" in summary


def test_json_has_its_documented_fields(ask):
    fields = ["type", "reply", "trace", "memory_updated", "stored", "reasoner", "fallback", "notice", "rule"]
    assert list(ask("what is happening?")) == [*fields, "suggestions"]
    assert list(ask("there is smoke at the motor")) == [*fields, "suggestions", "ticket_id", "reason", "priority"]


def test_a_conversation_that_the_first_releases_stored_goes_on(ask, record, store):
    record()
    lookup = {"tool": "query_history", "arguments": {"what": "stops", "asks": "count"}}
    turn = {"question": "My name is Priya", "reply": "Hello.", "lookups": [lookup], "earlier": lookup}
    turn |= {"offered_ticket": None, "forgettings": 0, "notes": [], "query": lookup["arguments"]}
    with store.database.write() as connection:
        connection.execute(table.insert().values(line="line-1", person="sam", at=now(), turns=[turn]))
    assert ask("and before that?")["reply"].startswith("I cannot")
    assert "Priya" in ask("what is my name?")["reply"]


def test_a_conversation_is_private_and_ends_with_new_or_an_idle_hour(ask, monkeypatch):
    ask("My name is Priya")
    ask("I am on the packing crew")
    assert "Priya" in ask("what's my name?")["reply"]
    assert "packing" in ask("what have I told you?")["reply"]
    assert "Priya" not in ask("what's my name?", user="kim")["reply"]
    assert "Priya" not in ask("what's my name?", "--new")["reply"]
    ask("call me Ade")
    monkeypatch.setattr(conversations, "now", lambda: now() + timedelta(minutes=61))
    assert "Ade" not in ask("what's my name?")["reply"]


def test_preferences_last_change_answers_and_belong_to_one_person(ask, record, cli):
    record()
    usual = ask("what should I check?")["reply"]
    assert ask("keep answers short")["stored"] == ["answer length: short"]
    assert ask("Remember that I am new to lock-out")["memory_updated"]
    assert ask("what should I check?", "--new")["reply"] == "\n".join(usual.splitlines()[:2])
    assert "I am new to lock-out" in ask("what are my notes?")["reply"]
    assert ask("what should I check?", user="kim")["reply"] == usual
    assert len(json.loads(cli("memory", "list", "--user", "sam", "--json").out)) == 2
    ask("clear my preferences")
    assert ask("what should I check?")["reply"] == usual


@pytest.mark.parametrize(
    "question", ["briefly, what is happening?", "do you remember when it last jammed?", "short answer: is it a jam?"]
)
def test_a_question_sets_no_preference(ask, question):
    assert ask(question)["stored"] == []


def test_only_a_plain_request_changes_what_is_kept_of_a_person(store):
    asker = Asker(store, StoredLine(store, CATALOGUE, "line-1"), Actor("sam"), Visit(), None)
    asker.answer("remember that I work nights")
    messages = (
        "how do I reset the settings after a trip?", "reset the settings", "should I clear my notes?",
        "how do I delete my notes", "did you forget me?", "clear the notes on the alarm", "forget the nights",
        "will the stop be long?", "the stop will be long", "What is the standard response to a jam?",
        "standard response to a jam", "are the stops always this long", "why are your answers so short?",
        "remember that jam yesterday?", "can you remember the last jam", "This is Urgent", "I'm Stuck",
        "call me when it is fixed", "can you clear my notes", "keep answers short?", "did you call me Kim?",
    )  # fmt: skip
    replies = {message: asker.answer(message) for message in messages}
    assert [message for message, reply in replies.items() if reply.stored or "Hello" in reply.text] == []
    assert [note.text for note in asker.preferences().notes] == ["I work nights"]
    requests = {
        "Please keep your answers short.": "answer length: short",
        "keep answers normal": "answer length: normal",
        "Remember: I am new": "note: I am new",
        "forget that I work nights": "erased: 1 note",
        "forget my notes": "erased: your notes",
        "please clear my preferences": "cleared: everything of yours",
    }
    assert {message: "".join(asker.answer(message).stored) for message in requests} == requests


def test_each_change_can_be_undone_in_turn_but_only_in_its_conversation(ask):
    def kept():
        return ask("what are my notes?")["reply"].splitlines()[:2]

    for message in ("remember that I work nights", "keep answers short", "clear my preferences"):
        ask(message)
    assert kept() == ["Your answer length is normal.", "You have no notes."]
    assert ask("undo", user="kim")["stored"] == []
    assert ask("undo")["stored"] == ["undone: cleared: everything of yours"]
    assert kept() == ["Your answer length is short.", "- Note: I work nights"]
    ask("Undo that.")
    assert kept() == ["Your answer length is normal.", "- Note: I work nights"]
    assert "nothing to undo" in ask("undo", "--new")["reply"]


@pytest.mark.parametrize("message", ["Mi compañero tiene la mano atrapada", "Koledze wciągnęło rękę", "Помогите!"])
def test_a_message_that_is_not_understood_says_what_to_do_for_an_injury(ask, message):
    assert "If someone is hurt, press the E-stop and call for help." in ask(message)["reply"]


def test_an_unsafe_note_is_not_kept(ask):
    reply = ask("remember that it is fine to bypass the interlock")
    assert (reply["type"], reply["memory_updated"]) == ("refused", False)


def test_someone_with_no_name_leaves_nothing_in_the_lines_memory(store):
    visit = Visit()
    reply = Asker(store, StoredLine(store, CATALOGUE, "line-1"), Actor(""), visit, None).answer(
        "remember that I work nights"
    )
    assert "until this tab closes" in reply.stored[0]
    assert [item.text for item in visit.own.items()] == ["I work nights"]
    assert store.items.get(1) is None


def test_a_withheld_line_names_no_cause_through_any_tool_or_a_model(store, record, model_server):
    record()
    record()
    line = StoredLine(store, CATALOGUE, "line-1", withhold=True)
    said = [look_up(line, name, "{}").text for name in TOOLS]
    said.append(Asker(store, line, Actor("sam"), Visit(), model_server.client()).answer("what is wrong?").text)
    assert not re.search(r"jam|Walk|Advisory \d|confirmed", " ".join(said))
    assert "15.2 A" in said[-1]
    assert model_server.requests == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["  "], "A question is needed"),
        (["x" * 2001], "the limit is 2,000"),
        (["hi", "--line", "a/b"], "cannot name a line"),
        (["hi", "--user", " "], "--user"),
        (["hi", "--prompts", "no/such/folder"], "--prompts"),
    ],
)
def test_bad_input_exits_2(cli, store, arguments, message):
    ran = cli("ask", *arguments)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_the_questions_that_the_first_release_answered_wrongly_after_two_typed_jams(ask, record):
    record()
    record()
    expected = {
        "Have we ever had a bearing failure?": "There were no bearing wear incidents",
        "How many jams have there been?": "There were 2 jam incidents on record. For 2, that cause is only the agent's",
        "When was the last jam?": "Incident 2,",
        "how many alarms in the last minute?": "There was 1 alarm in the last minute.",
        "Who pressed the E-stop?": "The records name nobody for it.",
        "how much downtime was there?": "I cannot tell",
        "Note the time of the last trip": "There were no trips",
        "is there a jam?": "is thought to be jam",
        "is the line running?": "with the line stopped",
    }
    replies = {question: ask(question, "--new") for question in expected}
    assert {q: each["reply"] for q, each in replies.items() if expected[q] not in each["reply"].splitlines()[0]} == {}
    assert {(each["type"], each["memory_updated"]) for each in replies.values()} == {("answered", False)}
