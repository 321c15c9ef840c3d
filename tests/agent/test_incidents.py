from dataclasses import replace

from agent.agent import Agent, Closed
from tests.support.alarms import ESTOP, HIGH, TIMEOUT, agent_for, alarm, turns
from tests.support.catalogue import CATALOGUE


def closings(steps):
    return [(step.incident.id, step.t) for step in steps if isinstance(step, Closed)]


def test_ten_quiet_minutes_close_an_incident_and_a_second_less_do_not():
    steps = agent_for().see([alarm(0, HIGH), alarm(599, TIMEOUT), alarm(1199, ESTOP)])
    assert closings(steps) == [(1, 1199)]
    assert [step.verdict.incident for step in steps if not isinstance(step, Closed)] == [1, 1, 2]


def test_an_active_alarm_holds_its_incident_open_until_ten_minutes_after_it_clears():
    raised, cleared = alarm(0, HIGH), replace(alarm(5000, HIGH), active=False)
    agent = Agent(CATALOGUE)
    assert closings(agent.see([raised, cleared])) == []
    assert closings(agent.see([alarm(9000, ESTOP)])) == [(1, 5600)]


def test_an_activation_delivered_again_after_its_clear_does_not_hold_the_incident_open():
    raised, cleared = alarm(0, HIGH), replace(alarm(50, HIGH), active=False)
    assert closings(Agent(CATALOGUE).see([raised, cleared, raised, alarm(9000, ESTOP)])) == [(1, 650)]


def test_the_end_of_a_file_closes_the_incident():
    agent = agent_for()
    turns(agent, [alarm(0, HIGH)])
    (closed,) = agent.finish()
    assert [sign.code for sign in closed.episode.pattern] == ["current_high"]
    assert agent.finish() == []


def test_an_event_is_a_repeat_by_its_id_and_never_by_its_text():
    first, second = alarm(0, HIGH), alarm(5, HIGH)
    assert [turn.observations[0].id for turn in turns(agent_for(), [first, first, second])] == [1, 2]
