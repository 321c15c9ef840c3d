"""Seats, partners and what each person is shown, on lines that really run."""

import re
from contextlib import closing

import pytest

from agent.memory.items import ItemKind
from beltwatch.access.roles import Action, Actor
from beltwatch.ask.asking import Visit, answer, handover, preferences_of
from beltwatch.errors import BadInput, NotAllowed
from beltwatch.live.controls import EndDrill, GiveHint, NameCause, SetPaused, SetSpeed, SkipToAlarm, StartDrill
from beltwatch.review.exports import advisories_csv, audit_csv, ledger_csv
from beltwatch.server.server import Server
from beltwatch.settings import Settings
from sim.commands import RunCheck, Stop
from sim.events import CheckName
from tests.support.catalogue import CATALOGUE
from tests.support.drills import INSTRUCTOR, OPERATOR, REVIEWER
from tests.support.server import ROOT
from tests.support.stores import eventually

ALONE = Actor("Learner")


@pytest.fixture
def plant():
    with closing(Server(Settings(sign_in=True, memory="vector"), CATALOGUE)) as opened:
        yield opened


def join(plant, name, browser=None):
    """The pass; `plant.gate.actor` says what it allows."""
    plant.classroom.start(INSTRUCTOR)
    return plant.gate.read(plant.gate.sign_in(name, plant.classroom.current.code, "127.0.0.1", browser or name))


def play_to_advisory(plant, name="line-1"):
    line = plant.line(name)
    while len(line.snapshot.view.alarms) < 2:
        line.submit(INSTRUCTOR, SkipToAlarm(line.snapshot.view.t))
    return eventually(lambda: line.snapshot.agent.verdict and plant.store.advisories.latest(name))


def test_each_trainee_gets_a_fresh_line_that_only_they_and_the_trainer_control(plant):
    first, second = (plant.gate.actor(join(plant, name)) for name in ("Line 1", "Zoë"))
    assert (plant.lines_of(first), plant.lines_of(second)) == (["line-1-2"], ["zoë"])
    plant.line("zoë").submit(second, Stop())
    plant.line("zoë").submit(INSTRUCTOR, Stop())
    with pytest.raises(NotAllowed):
        plant.line("zoë").submit(first, Stop())
    with pytest.raises(NotAllowed):
        plant.lens(first, "zoë")
    assert plant.line("line-1-2").snapshot.view.state == "running"


def test_a_name_keeps_its_line_for_one_browser_until_the_trainer_lets_it_back_in(plant):
    held = join(plant, "Ann", "laptop")
    assert plant.lines_of(plant.gate.actor(join(plant, "ann", "laptop"))) == ["ann"]
    with pytest.raises(BadInput, match="already has that name"):
        join(plant, "Ann", "tablet")
    plant.classroom.let_back_in(INSTRUCTOR, "ann")
    assert plant.lines_of(plant.gate.actor(join(plant, "Ann", "tablet"))) == ["ann"]
    assert plant.gate.actor(held) is None


def test_pairing_gives_everyone_one_other_line_to_review(plant):
    passes = [join(plant, name) for name in "abc"]
    plant.classroom.pair_up(INSTRUCTOR)
    reviewed = [[line for line in "abc" if plant.gate.actor(each).may(Action.DECIDE, line)] for each in passes]
    assert reviewed == [["b"], ["c"], ["a"]]
    with pytest.raises(BadInput, match="own line"):
        plant.classroom.set_partner(INSTRUCTOR, "a", "a")


def test_only_a_trainer_manages_the_class(plant):
    join(plant, "Ann")
    room = plant.classroom
    for actor in (OPERATOR, REVIEWER):
        for forbidden in (
            room.start,
            room.end,
            room.pair_up,
            plant.board,
            lambda who: room.add_line(who, "more"),
            lambda who: room.close_line(who, "ann"),
            lambda who: room.let_back_in(who, "ann"),
            lambda who: room.set_partner(who, "ann", "line-1"),
            lambda who: room.tell_all(who, ["ann"], lambda _: SetPaused(True)),
            lambda who: plant.results(who, of_class=True),
            lambda who: plant.lens(who).truth(),
        ):
            with pytest.raises(NotAllowed):
                forbidden(actor)


def test_a_class_outlasts_a_restart_and_its_passes_end_with_it(db):
    with closing(Server(Settings(sign_in=True), CATALOGUE)) as plant:
        held = join(plant, "Ann")
        plant.classroom.add_line(INSTRUCTOR, "packing")
        plant.line("ann").submit(INSTRUCTOR, StartDrill(1, "jam"))
        plant.line("ann").submit(INSTRUCTOR, EndDrill())
    with closing(Server(Settings(sign_in=True), CATALOGUE)) as plant:
        assert plant.lines_of(plant.gate.actor(held)) == ["ann"]
        assert [each.trainee for each in plant.results(INSTRUCTOR, of_class=True).values()] == ["Ann"]
        plant.classroom.end(INSTRUCTOR)
        assert plant.gate.actor(held) is None
        assert plant.lines_of(INSTRUCTOR) == ["line-1", "packing"]


def test_a_trainees_line_calls_no_model_unless_the_trainer_names_one(model_server):
    with closing(Server(Settings(sign_in=True, model="gpt-4o-mini"), CATALOGUE)) as plant:
        join(plant, "Ann")
        assert plant.line("ann").model_client is None
        assert plant.lens(OPERATOR).model_client is None
        assert plant.lens(INSTRUCTOR).model_client.name == "gpt-4o-mini"


def everything_shown(plant, lens):
    questions = ("What is happening?", "What should I check?", "Which advisories are waiting?", "Summarise the shift")
    replies = [answer(plant.store, lens.facts(), "", Visit(), each) for each in questions]
    exports = advisories_csv(lens.advisories()), audit_csv(lens.audit()), ledger_csv(lens.ledger())
    prompts = [lens.call(row.id) for row in plant.store.ledger.rows(lens.name)]
    read = lens.snapshot, lens.latest_advisory(), lens.exported_memory(), lens.alarms(), lens.debriefs()
    return repr((read, exports, prompts, replies, handover(plant.store, lens.facts()))).lower()


@pytest.mark.parametrize("reveal", [NameCause("overload"), GiveHint(), EndDrill()])
def test_a_hidden_verdict_reaches_only_the_trainer_until_it_is_earned(plant, reveal):
    plant.line().submit(INSTRUCTOR, StartDrill(1, "reference-jam", seed=1))
    advisory = play_to_advisory(plant)
    eventually(lambda: any(each.kind is ItemKind.EXCHANGE for each in plant.lens(INSTRUCTOR).items()))
    assert "jam" in everything_shown(plant, plant.lens(INSTRUCTOR))
    lenses = [plant.lens(actor) for actor in (OPERATOR, REVIEWER, ALONE)]
    for lens in lenses:
        assert not any(word in everything_shown(plant, lens) for word in ("jam", "emerging", "walk"))
        with pytest.raises(BadInput, match="no advisory"):
            lens.advisory(advisory.id)
        with pytest.raises(NotAllowed):
            lens.scenario_file(2, with_people=False)
    plant.line().submit(INSTRUCTOR, reveal)
    assert all(lens.snapshot.agent.verdict and lens.advisory(advisory.id) for lens in lenses)
    assert [lens.sees_truth for lens in lenses] == [False, False, reveal == EndDrill()]


def test_a_planted_advisory_looks_like_any_other_until_the_debrief(plant):
    plant.line().submit(INSTRUCTOR, StartDrill(1, "reference-jam", seed=1, hide_verdict=False, plant=True))
    play_to_advisory(plant)
    lens = plant.lens(REVIEWER)
    assert plant.lens(INSTRUCTOR).latest_advisory().planted
    assert not lens.latest_advisory().planted
    assert [(each.actor, each.role, each.action) for each in lens.audit()] == [("built-in", "agent", "opened")]
    planted = lens.latest_advisory().id
    plant.line().submit(INSTRUCTOR, EndDrill())
    assert lens.advisory(planted).planted


def test_a_partners_line_does_not_give_away_the_same_drill(plant):
    quick, slow = join(plant, "Quick"), join(plant, "Slow")
    plant.classroom.pair_up(INSTRUCTOR)
    plant.classroom.start_drill(INSTRUCTOR, {"quick": 1, "slow": 1}, StartDrill(0, "reference-jam"))
    play_to_advisory(plant, "quick")
    for command in (NameCause("jam"), RunCheck(CheckName.ASK_UPSTREAM), SetSpeed(60)):
        plant.line("quick").submit(INSTRUCTOR, command)
    own, partners = (plant.lens(plant.gate.actor(each), "quick") for each in (quick, slow))
    eventually(lambda: own.check_results(0))
    plant.line("quick").submit(INSTRUCTOR, EndDrill())
    assert own.debriefs()
    assert partners.check_results(0) == []
    assert "jam" not in everything_shown(plant, partners)
    plant.line("slow").submit(INSTRUCTOR, EndDrill())
    assert partners.debriefs() and partners.advisories()


def test_a_drill_does_not_show_the_last_faults_advisory_as_its_own(plant):
    plant.line().submit(INSTRUCTOR, StartDrill(1, "reference-jam"))
    earlier = play_to_advisory(plant)
    plant.line().submit(INSTRUCTOR, StartDrill(2, "bearing-wear", hide_verdict=False))
    lens = plant.lens(OPERATOR)
    assert lens.latest_advisory() is None
    assert earlier.id in [each.id for each in lens.advisories()]


def test_signing_in_under_anothers_name_does_not_bring_up_their_preferences(plant):
    def notes(browser):
        return preferences_of(plant.store, "line-1", "Ann", Visit(browser=browser))

    own = notes("laptop")
    own.add_note("I work nights")
    own.save()
    assert [len(notes(browser).notes) for browser in ("laptop", "tablet", "")] == [1, 0, 0]


def test_no_page_reads_the_store_or_a_lines_truth_except_through_the_lens():
    pattern = re.compile(r"(?<!beltwatch)\.store\.(?!ledger\.spent_today)\w+|plant(\(\))?\.line\(.*\)\.truth")
    assert [page.name for page in ROOT.glob("pages/**/*.py") if pattern.search(page.read_text("utf-8"))] == []
