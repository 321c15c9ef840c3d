"""Seats, partners and what each person is shown, on lines that really run."""

from contextlib import closing

import pytest

from agent.memory.items import ItemKind
from beltwatch.access.roles import Action, Actor
from beltwatch.ask.asking import Visit
from beltwatch.errors import BadInput, NotAllowed
from beltwatch.live.controls import SetPaused, SetSpeed
from beltwatch.live.rewinder import SkipToAlarm
from beltwatch.review.exports import advisories_csv, audit_csv, ledger_csv
from beltwatch.server.server import Server
from beltwatch.settings import Settings
from beltwatch.training.controls import EndDrill, GiveHint, NameCause, StartDrill
from sim.commands import RunCheck, Stop
from sim.events import CheckName
from tests.support.drills import INSTRUCTOR, OPERATOR, REVIEWER
from tests.support.stores import eventually

ALONE = Actor("Learner")
OPERATOR_CODE = "belt-operator"


@pytest.fixture
def server():
    with closing(Server(Settings(sign_in=True, memory="vector", operator_code=OPERATOR_CODE))) as opened:
        yield opened


def join(server, name, browser=None):
    """The pass; `server.gate.actor` says what it allows."""
    server.classroom.start(INSTRUCTOR)
    return server.gate.read(server.gate.sign_in(name, server.classroom.current.code, "127.0.0.1", browser or name))


def play_to_advisory(server, name="line-1"):
    line = server.line(name)
    while len(line.snapshot.view.alarms) < 2:
        line.submit(INSTRUCTOR, SkipToAlarm(line.snapshot.view.t))
    return eventually(lambda: line.snapshot.agent.verdict and server.store.advisories.latest(name))


def test_each_trainee_gets_a_fresh_line_that_only_they_and_the_trainer_control(server):
    first, second = (server.gate.actor(join(server, name)) for name in ("Line 1", "Zoë"))
    assert (server.lines_of(first), server.lines_of(second)) == (["line-1-2"], ["zoë"])
    server.line("zoë").submit(second, Stop())
    server.line("zoë").submit(INSTRUCTOR, Stop())
    with pytest.raises(NotAllowed):
        server.line("zoë").submit(first, Stop())
    with pytest.raises(NotAllowed):
        server.viewed(first, "zoë")
    assert server.line("line-1-2").snapshot.view.state == "running"


def test_a_name_keeps_its_line_for_one_browser_until_the_trainer_lets_it_back_in(server):
    held = join(server, "Ann", "laptop")
    assert server.lines_of(server.gate.actor(join(server, "ann", "laptop"))) == ["ann"]
    with pytest.raises(BadInput, match="already has that name"):
        join(server, "Ann", "tablet")
    server.classroom.let_back_in(INSTRUCTOR, "ann")
    assert server.lines_of(server.gate.actor(join(server, "Ann", "tablet"))) == ["ann"]
    assert server.gate.actor(held) is None


def test_pairing_gives_everyone_one_other_line_to_review(server):
    passes = [join(server, name) for name in "abc"]
    server.classroom.pair_up(INSTRUCTOR)
    reviewed = [[line for line in "abc" if server.gate.actor(each).may(Action.DECIDE, line)] for each in passes]
    assert reviewed == [["b"], ["c"], ["a"]]
    with pytest.raises(BadInput, match="own line"):
        server.classroom.set_partner(INSTRUCTOR, "a", "a")


def test_only_a_trainer_manages_the_class(server):
    join(server, "Ann")
    room = server.classroom
    for actor in (OPERATOR, REVIEWER):
        for forbidden in (
            room.start,
            room.end,
            room.pair_up,
            server.board,
            lambda who: room.add_line(who, "more"),
            lambda who: room.close_line(who, "ann"),
            lambda who: room.let_back_in(who, "ann"),
            lambda who: room.set_partner(who, "ann", "line-1"),
            lambda who: room.tell_all(who, ["ann"], lambda _: SetPaused(True)),
            lambda who: server.results(who, of_class=True),
            lambda who: server.viewed(who).truth(),
        ):
            with pytest.raises(NotAllowed):
                forbidden(actor)


def test_a_class_outlasts_a_restart_and_its_passes_end_with_it(db):
    with closing(Server(Settings(sign_in=True))) as server:
        held = join(server, "Ann")
        server.classroom.add_line(INSTRUCTOR, "packing")
        server.line("ann").submit(INSTRUCTOR, StartDrill(1, "jam"))
        server.line("ann").submit(INSTRUCTOR, EndDrill())
    with closing(Server(Settings(sign_in=True))) as server:
        assert server.lines_of(server.gate.actor(held)) == ["ann"]
        assert [each.trainee for each in server.results(INSTRUCTOR, of_class=True).values()] == ["Ann"]
        server.classroom.end(INSTRUCTOR)
        assert server.gate.actor(held) is None
        assert server.lines_of(INSTRUCTOR) == ["line-1", "packing"]


def test_a_trainees_line_calls_no_model_unless_the_trainer_names_one(model_server):
    with closing(Server(Settings(sign_in=True, model="gpt-4o-mini"))) as server:
        join(server, "Ann")
        assert server.line("ann").model_client is None
        assert server.viewed(OPERATOR).asker(Visit()).model_name is None
        assert server.viewed(INSTRUCTOR).asker(Visit()).model_name == "gpt-4o-mini"


def everything_shown(server, viewed):
    questions = ("What is happening?", "What should I check?", "Which advisories are waiting?", "Summarise the shift")
    replies = [viewed.asker(Visit()).answer(each) for each in questions]
    exports = advisories_csv(viewed.advisories()), audit_csv(viewed.audit()), ledger_csv(viewed.ledger())
    prompts = [viewed.call(row.id) for row in server.store.ledger.rows(viewed.name)]
    read = viewed.snapshot, viewed.latest_advisory(), viewed.exported_memory(), viewed.alarms(), viewed.debriefs()
    return repr((read, exports, prompts, replies, viewed.asker(Visit()).handover())).lower()


@pytest.mark.parametrize("reveal", [NameCause("overload"), GiveHint(), EndDrill()])
def test_a_hidden_verdict_reaches_only_the_trainer_until_it_is_earned(server, reveal):
    server.line().submit(INSTRUCTOR, StartDrill(1, "reference-jam", seed=1))
    advisory = play_to_advisory(server)
    eventually(lambda: any(each.kind is ItemKind.EXCHANGE for each in server.viewed(INSTRUCTOR).items()))
    assert "jam" in everything_shown(server, server.viewed(INSTRUCTOR))
    views = [server.viewed(actor) for actor in (OPERATOR, REVIEWER, ALONE)]
    for viewed in views:
        assert not any(word in everything_shown(server, viewed) for word in ("jam", "emerging", "walk"))
        with pytest.raises(BadInput, match="no advisory"):
            viewed.advisory(advisory.id)
        with pytest.raises(NotAllowed):
            viewed.scenario_file(2, with_people=False)
    server.line().submit(INSTRUCTOR, reveal)
    assert all(viewed.snapshot.agent.verdict and viewed.advisory(advisory.id) for viewed in views)
    assert [viewed.sees_truth for viewed in views] == [False, False, reveal == EndDrill()]


def test_a_planted_advisory_looks_like_any_other_until_the_debrief(server):
    server.line().submit(INSTRUCTOR, StartDrill(1, "reference-jam", seed=1, hide_verdict=False, plant=True))
    play_to_advisory(server)
    viewed = server.viewed(REVIEWER)
    assert server.viewed(INSTRUCTOR).latest_advisory().planted
    assert not viewed.latest_advisory().planted
    assert [(each.actor, each.role, each.action) for each in viewed.audit()] == [("built-in", "agent", "opened")]
    planted = viewed.latest_advisory().id
    server.line().submit(INSTRUCTOR, EndDrill())
    assert viewed.advisory(planted).planted


def test_a_partners_line_does_not_give_away_the_same_drill(server):
    quick, slow = join(server, "Quick"), join(server, "Slow")
    server.classroom.pair_up(INSTRUCTOR)
    server.classroom.start_drill(INSTRUCTOR, {"quick": 1, "slow": 1}, StartDrill(0, "reference-jam"))
    play_to_advisory(server, "quick")
    for command in (NameCause("jam"), RunCheck(CheckName.ASK_UPSTREAM), SetSpeed(60)):
        server.line("quick").submit(INSTRUCTOR, command)
    own, partners = (server.viewed(server.gate.actor(each), "quick") for each in (quick, slow))
    eventually(lambda: own.check_results(0))
    server.line("quick").submit(INSTRUCTOR, EndDrill())
    assert own.debriefs()
    assert partners.check_results(0) == []
    assert "jam" not in everything_shown(server, partners)
    server.line("slow").submit(INSTRUCTOR, EndDrill())
    assert partners.debriefs() and partners.advisories()


def test_a_drill_does_not_show_the_last_faults_advisory_as_its_own(server):
    server.line().submit(INSTRUCTOR, StartDrill(1, "reference-jam"))
    earlier = play_to_advisory(server)
    server.line().submit(INSTRUCTOR, StartDrill(2, "bearing-wear", hide_verdict=False))
    viewed = server.viewed(OPERATOR)
    assert viewed.latest_advisory() is None
    assert earlier.id in [each.id for each in viewed.advisories()]


def test_signing_in_under_anothers_name_brings_up_neither_their_preferences_nor_their_tickets(server):
    def ann(browser):
        held = server.gate.read(server.gate.sign_in("Ann", OPERATOR_CODE, "127.0.0.1", browser))
        return server.viewed(server.gate.actor(held))

    for message in ("Remember that I work nights", "I have hurt my hand in the belt"):
        ann("laptop").asker(Visit()).answer(message)
    kept = [(ann(each).asker(Visit()).preferences().notes, ann(each).own_tickets()) for each in ("laptop", "tablet")]
    assert [(len(notes), len(tickets)) for notes, tickets in kept] == [(1, 1), (0, 0)]


def test_a_preference_set_with_no_name_is_kept_once_a_name_is_given(server):
    visit = Visit()
    server.viewed(Actor("")).asker(visit).answer("Keep your answers short")
    server.viewed(Actor("Ann")).asker(visit).preferences()
    assert server.viewed(Actor("Ann")).asker(Visit()).preferences().length == "short"


def test_a_pass_that_was_signed_out_is_refused_after_a_restart():
    settings = Settings(sign_in=True, operator_code=OPERATOR_CODE)
    with closing(Server(settings)) as server:
        gone, kept = (server.gate.sign_in(name, OPERATOR_CODE, "127.0.0.1", name) for name in ("Ann", "Bo"))
        server.gate.sign_out(server.gate.read(gone))
    with closing(Server(settings)) as server:
        assert (server.gate.read(gone), server.gate.read(kept).name) == (None, "Bo")
