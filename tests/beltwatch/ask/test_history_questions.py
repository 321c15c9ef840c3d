"""Questions about the three days and the small plant of `tests/support/histories.py`."""

import json
import shutil
from collections import Counter

import pytest

from beltwatch.access.roles import Actor
from beltwatch.ask.asking import Asker, Visit
from beltwatch.ask.facts import StoredLine
from beltwatch.ask.periods import Calendar, PeriodError, span_of
from beltwatch.ask.questions.routing import understand
from beltwatch.ask.tools.phrasing import picked
from beltwatch.ask.tools.query import HistoryQuery
from beltwatch.ask.tools.toolbox import run, tool_schemas
from beltwatch.evaluation.site_fit import fitted
from beltwatch.history.plant import PlantHistory
from beltwatch.history.report import report_on
from beltwatch.store import Store
from tests.support.catalogue import CATALOGUE
from tests.support.histories import PLANT, write_history
from tests.support.model_server import Say
from tests.support.questions import QUESTIONS, RIGHT, WRONG, Examiner


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("history") / "history.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BELTWATCH_DB", path)
        write_history(path)
    return path


@pytest.fixture(scope="module")
def examiner(db):
    with Store(db) as store:
        yield Examiner(store)


def first_lines(examiner, *questions, about="line"):
    visit = Visit()
    return [examiner.ask(each, about, visit).text.splitlines()[0] for each in questions]


def test_held_out_questions_are_answered_rightly_and_seldom_wrongly(examiner):
    marks = Counter(mark for mark, _, _ in examiner.marks(QUESTIONS / "held-out.txt"))
    assert (marks.total(), marks[RIGHT] >= 85, marks[WRONG] <= 2) == (100, True, True), marks


@pytest.mark.parametrize("name", ["development-4.txt", "development-6.txt"])
def test_a_keyword_does_not_answer_for_the_whole_question(examiner, name):
    assert [row for mark, row, _ in examiner.marks(QUESTIONS / name) if mark == WRONG] == []


@pytest.mark.parametrize(
    ("tool", "questions"),
    [
        ("line_status", ["What's going on?", "is everything ok", "whats happenning", "status", "what is wrong?"]),
        ("line_status", ["anything I should know?", "parcel stuck at the middle eye", "status of the belt"]),
        ("verdict_evidence", ["Why do you think so?", "why?", "how sure are you", "could it be overload?"]),
        ("verdict_evidence", ["how did you work that out", "what points to that", "why a jam?"]),
        ("similar_incidents", ["Has this happened before?", "have we seen this before", "anything similar?"]),
        ("similar_incidents", ["Has this ever happened?", "is this new?"]),
        ("playbook", ["what would you do", "what needs checking", "what are the lockout steps"]),
        ("playbook", ["What should I check?", "what do I do now", "how do I clear a jam safely", "next steps?"]),
        ("playbook", ["what do I do if there is a fire", "what does watching mean", "what is an interlock"]),
        ("shift_summary", ["summarize the shift", "give me a handover", "what did I miss?"]),
        ("alarm_history", ["which alarms came in?"]),
        ("query_history", ["what's the motor current", "how fast is the belt", "peak amps in the last 1.5 hours"]),
        ("advisory_status", ["has it been approved?", "what does the advisory say"]),
    ],
)
def test_ordinary_wordings_reach_the_right_tool(examiner, tool, questions):
    history = examiner.lines["line"].history
    found = {each: [lookup.tool for lookup in understand(each, history).lookups] for each in questions}
    assert found == {each: [tool] for each in questions}


def test_the_answer_comes_first_and_then_how_the_question_was_read(examiner):
    assert examiner.ask("how many jams yesterday?").text.splitlines()[:2] == [
        "There was 1 jam incident yesterday.",
        "I read this as: How many jam incidents were there yesterday? Time covered: day 2 at 00:00 to day 3 at 00:00.",
    ]


@pytest.mark.parametrize(
    ("question", "word"),
    [("how many jams on the blue belt?", "blue"), ("how many parcels were lost today", "parcels"),
     ("when was the last jam caused by a forklift", "forklift"), ("how many alarms did I acknowledge?", "did i")],
)  # fmt: skip
def test_a_part_that_is_not_understood_is_named_and_the_nearest_questions_can_be_answered(examiner, question, word):
    reply = examiner.ask(question)
    assert (reply.type, reply.text.startswith("I cannot"), f'"{word}"' in reply.text) == ("answered", True, True)
    assert reply.suggestions
    assert [each for each in reply.suggestions if examiner.ask(each).text.startswith("I cannot")] == []


def test_follow_ups_change_the_last_question_and_a_new_one_starts_afresh(examiner):
    said = first_lines(
        examiner, "when was the last jam?", "and before that?", "how long was it?", "how many stops today?",
        "and yesterday?", "what about day 1", "when was the first jam", "who fixed it?", "how many alarms?",
    )  # fmt: skip
    expected = [
        "07:04",
        "day 2 at 02:04",
        "lasted 12 min",
        "2 stops",
        "3 stops",
        "2 stops",
        "09:04",
        "Sam:",
        "15 alarms",
    ]
    assert [(text, part) for text, part in zip(said, expected, strict=True) if part not in text] == []


@pytest.mark.parametrize(
    ("question", "opening"),
    [
        ("was the last stop an e-stop?", "Yes"),
        ("was the last jam at the exit?", "No"),
        ("did Rui approve the last advisory?", "No"),
        ("has it been approved?", "No"),
        ("is it locked out?", "Yes"),
        ("can I restart?", "No"),
        ("is the current too high?", "No"),
        ("were there more than 2 jams?", "Yes"),
        ("how many jams on Monday?", "I cannot"),
        ("how many jams on day 9?", "I cannot"),
    ],
)
def test_yes_no_and_cannot_come_first(examiner, question, opening):
    assert first_lines(examiner, question)[0].startswith(opening)


@pytest.mark.parametrize("question", ["how many jams in April?", "who pressed the e-stop?", "is it running?"])
def test_what_a_plants_records_cannot_say_is_not_answered_as_none(examiner, question):
    assert first_lines(examiner, question, about="plant")[0].startswith("I cannot")


def test_the_command_line_asks_about_a_plant_and_agrees_with_its_report(db, cli, store):
    store.close()
    shutil.copy(db, "plant.db")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BELTWATCH_DB", "plant.db")
        report = json.loads(cli("report", "--plant", PLANT, "--json").out)
        asked = cli("ask", "how many incidents?", "--plant", PLANT, "--user", "sam")
        missing = cli("ask", "how many incidents?", "--plant", "Nowhere", "--user", "sam")
    assert asked.out.startswith(f"There were {len(report['incidents'])} incidents on record.")
    assert (missing.code, "There is no plant" in missing.err) == (2, True)


def test_what_to_do_about_a_cause_that_a_person_named_in_a_plant_is_their_steps(db, cli, monkeypatch):
    shutil.copy(db, "plant.db")
    monkeypatch.setenv("BELTWATCH_DB", "plant.db")
    with Store("plant.db") as store:
        history = PlantHistory(store, PLANT, fitted)
        first = report_on(history).incidents[0]
        history.name_cause(first, "torn skirt", "Lea", is_new=True, steps=["Trim the skirt."])
    reply = cli("ask", "what should I do about a torn skirt?", "--plant", PLANT, "--user", "sam").out
    assert "2. Trim the skirt." in reply


def test_a_plants_conversation_is_not_that_of_a_line_named_like_it(db, cli, monkeypatch):
    shutil.copy(db, "plant.db")
    monkeypatch.setenv("BELTWATCH_DB", "plant.db")
    assert cli("ask", "how many incidents?", "--plant", PLANT, "--user", "sam").code == 0
    with Store("plant.db") as store:
        assert store.conversations.resume(f"plant {PLANT}", "sam") == []


def test_a_model_gets_the_same_query_as_a_tool(db, model_server):
    query = {"what": "downtime", "asks": "how_long", "cause": "belt slip"}
    model_server.script(Say(tools=(("query_history", query),)), Say("21 minutes."))
    with Store(db) as store:
        line = StoredLine(store, CATALOGUE, "line-1")
        reply = Asker(store, line, Actor(""), Visit(), model_server.client()).answer("what did slipping set us back?")
        assert "lasted 21 min" in reply.trace[-1].finding.headline
        assert "no cause is called" in run(line, "query_history", {"cause": "gremlins"}).finding.headline
    assert '"whether"' not in json.dumps(tool_schemas(CATALOGUE))


def test_a_hidden_drill_withholds_causes_from_every_query(db):
    with Store(db) as store:
        line = StoredLine(store, CATALOGUE, "line-1", withhold=True)
        questions = ("what was the last stop", "what did Kim do yesterday", "how many jams", "downtime by cause")
        said = " ".join(Asker(store, line, Actor(""), Visit(), None).answer(each).text for each in questions)
    assert "emergency stop" in said
    assert [each.label for each in CATALOGUE.causes.values() if each.label in said] == []


SUNDAY = Calendar(20_514 * 86_400, 20_534 * 86_400 + 16 * 3_600, dated=True)  # 2 to 22 March 2026


@pytest.mark.parametrize(
    ("period", "covered"),
    [
        ("last week", "9 March 2026 at 00:00 to 16 March 2026 at 00:00"),
        ("the last week", "15 March 2026 at 16:00 to 22 March 2026 at 16:00"),
        ("on Friday", "20 March 2026 at 00:00 to 21 March 2026 at 00:00"),
        ("last night", "21 March 2026 at 18:00 to 22 March 2026 at 06:00"),
        ("from 12 to 16 March", "12 March 2026 at 00:00 to 17 March 2026 at 00:00"),
        ("between 10pm and 6am yesterday", "21 March 2026 at 22:00 to 22 March 2026 at 06:00"),
        ("since 2026-03-20", "20 March 2026 at 00:00 to 22 March 2026 at 16:00"),
        ("before 18/3", "2 March 2026 at 00:00 to 18 March 2026 at 00:00"),
    ],
)
def test_periods(period, covered):
    assert SUNDAY.between(span_of(period, SUNDAY)) == covered


@pytest.mark.parametrize("period", ["3/4", "31 February", "25:00", "Monday and Friday", "in the morning", "soon"])
def test_a_period_that_is_unclear_or_impossible_is_refused(period):
    with pytest.raises(PeriodError):
        span_of(period, SUNDAY)


def test_a_list_keeps_the_capitals_of_a_name(examiner):
    conveyor = examiner.lines["plant"].history.conveyors[0]
    [said] = first_lines(examiner, f"What were the last 2 incidents on {conveyor}?", about="plant")
    assert said.startswith(f"The last 2 incidents on {conveyor}")


@pytest.mark.parametrize(("skip", "nth"), [(1, "second"), (5, "6th"), (11, "12th"), (20, "21st"), (22, "23rd")])
def test_one_far_back_has_its_ordinal(skip, nth):
    assert picked(HistoryQuery(pick="last", skip=skip), CATALOGUE) == f"the {nth} last incident"
