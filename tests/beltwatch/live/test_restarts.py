"""How a line comes back after the server has stopped."""

import pytest

from beltwatch.live.controls import SetModel
from beltwatch.store import Store
from beltwatch.store.holds import Hold
from sim.commands import LockOut, PressEStop, ResetEStop, Start, Stop, Unlock
from sim.events import RunState
from tests.support.catalogue import NO_SITE
from tests.support.lines import TRAINER, running
from tests.support.model_server import ModelServer


@pytest.mark.parametrize(
    ("commands", "state", "locked_out", "words"),
    [
        ([Stop(), LockOut()], RunState.STOPPED, True, "stopped and locked out"),
        ([PressEStop()], RunState.EMERGENCY_STOP, False, "at its E-stop"),
        ([PressEStop(), LockOut()], RunState.EMERGENCY_STOP, True, "at its E-stop and locked out"),
        ([PressEStop(), LockOut(), Unlock(), ResetEStop()], RunState.STOPPED, False, "stopped"),
    ],
)
def test_a_line_that_stood_comes_back_as_it_was_left_after_each_of_two_restarts(commands, state, locked_out, words):
    with running() as server:
        for command in commands:
            server.line().submit(TRAINER, command)
    for _ in range(2):
        with running() as server:
            snapshot = server.line().snapshot
            assert (snapshot.view.state, snapshot.view.locked_out) == (state, locked_out)
            assert snapshot.view.estop_latched == (state is RunState.EMERGENCY_STOP)
            assert snapshot.notice.startswith("A new run began")
            assert snapshot.notice.endswith(f"as it was left: {words}.")


def test_the_notice_goes_once_the_belt_is_started_and_the_line_then_comes_back_running(db):
    with running() as server:
        for command in (Stop(), LockOut()):
            server.line().submit(TRAINER, command)
    with running() as server:
        for command in (Unlock(), Start()):
            server.line().submit(TRAINER, command)
        assert server.line().snapshot.notice is None
    with running() as server:
        snapshot = server.line().snapshot
        assert (snapshot.view.state, snapshot.notice) == (RunState.RUNNING, None)


def test_an_e_stop_that_is_kept_over_a_restart_is_no_second_incident(crank):
    before = crank()
    before.do(PressEStop())
    before.close()
    after = crank()
    assert after.wait(600).view.estop_latched
    assert after.snapshot.agent.verdict is None
    for command in (ResetEStop(), Start()):
        after.do(command)
    assert after.wait(300).view.state is RunState.RUNNING
    assert after.store.lines.get("line-1").last_incident == 1


def test_a_model_that_a_trainer_chose_is_said_to_be_lost_after_one_restart_and_not_after_the_next(db, monkeypatch):
    with ModelServer() as model_server:
        monkeypatch.setenv("OPENAI_BASE_URL", model_server.url)
        with running() as server:
            server.line().submit(TRAINER, SetModel("some-model"))
        with running() as server:
            snapshot = server.line().snapshot
            assert snapshot.agent.model is None
            assert "some-model was lost in the restart, so the built-in reasoner answers now" in snapshot.notice
        with running() as server:
            assert server.line().snapshot.notice is None
            server.line().submit(TRAINER, SetModel("some-model"))
        with running() as server:
            server.line().submit(TRAINER, SetModel("some-model"))
            assert server.line().snapshot.notice is None


def test_a_lock_out_outlasts_a_start_that_was_killed_before_it_stored_anything(crank):
    before = crank()
    for command in (Stop(), LockOut()):
        before.do(command)
    before.close()
    with Store(before.settings.db) as store, Hold(store, "line-1") as hold, hold.write() as writer:
        writer.begin_run(store.lines.get("line-1").t + 1, NO_SITE.base.model_dump(mode="json"), seed=1)
    assert crank().snapshot.view.locked_out
