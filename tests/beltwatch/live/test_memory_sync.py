from unittest.mock import patch

import pytest

from beltwatch.inputs.recordings import read_recording
from beltwatch.live.playback import play_on_line
from beltwatch.review import memory
from beltwatch.review.desk import ReviewDesk
from beltwatch.settings import Settings
from tests.support.alarms import REFERENCE, prompt_of
from tests.support.catalogue import CATALOGUE, NO_SITE, built_in
from tests.support.stores import FIRST, play_jam


def playing(**settings):
    return play_on_line(NO_SITE, read_recording(CATALOGUE, str(REFERENCE)), Settings(**settings), "L")


def die_with_the_incident_open():
    with patch("agent.agent.Agent.finish", return_value=[]):
        play_jam()


def test_an_incident_left_open_by_a_crash_becomes_an_episode_with_its_decision_once(store):
    die_with_the_incident_open()
    ReviewDesk(store, built_in).reject(FIRST, 1, "Heavy parcels", "overload")
    assert memory.items(store, CATALOGUE, "L") == []
    last = play_jam()[-2]
    assert last.verdict.seen_before == 1
    assert "Incident 1, day 1 08:00: rise, blocked; reviewer corrected it" in prompt_of(last)
    assert play_jam()[-2].verdict.seen_before == 2


def test_a_reset_after_a_crash_takes_the_open_incident_too(store):
    die_with_the_incident_open()
    memory.reset(store, FIRST, "L")
    assert play_jam()[-2].verdict.seen_before == 0


@pytest.mark.parametrize("strategy", ["summary", "vector", "layered"])
def test_a_reset_reaches_a_file_that_is_being_played(store, strategy):
    play_jam(memory=strategy)
    steps = playing(memory=strategy)
    next(steps)
    memory.reset(store, FIRST, "L")
    *turns, _ = steps
    assert "day 1" not in "".join(map(prompt_of, turns)) + str(memory.items(store, CATALOGUE, "L"))


def test_a_run_cut_short_stores_only_what_was_heard(store):
    steps = playing()
    next(steps)
    steps.close()
    assert len(store.history.events("L")) == len(store.history.verdicts("L")) == 1


def test_a_crash_just_as_an_incident_closes_keeps_its_episode(store):
    with patch("beltwatch.live.recorder.Recorder._end_incident", side_effect=SystemExit), pytest.raises(SystemExit):
        play_jam()
    assert play_jam()[-2].verdict.seen_before == 1
