"""A model reads the same evidence as the built-in reasoner, and none of its guesses."""

import re

from agent.agent import Agent
from agent.memory.context import Layer
from agent.memory.episodes import Review
from agent.memory.folds import Folded, in_time_order
from agent.observations import Kind, Observation
from sim.scenario import load_scenario
from tests.support.alarms import agent_for, jam, prompt_of, turns, whole_incident
from tests.support.catalogue import CATALOGUE
from tests.support.runs import attended


def test_the_prompt_gives_variation_transit_counts_and_who_stopped_the_line_in_time_order():
    prompt = prompt_of(turns(Agent(CATALOGUE), attended(load_scenario("reference-jam")))[-1])
    for pattern in (r"8\.\d \+/- 0\.\d A", "transit 30 s", r"entry \d+, middle \d+, exit \d+", "a person presses it"):
        assert re.search(pattern, prompt)
    ids = [int(each) for each in re.findall(r"^#(\d+)", prompt, re.MULTILINE)]
    assert ids == sorted(ids)


def test_a_playbook_is_offered_only_for_what_people_found():
    agent = agent_for()
    assert "Playbook" not in prompt_of(whole_incident(agent, jam()))
    assert "Playbook" not in prompt_of(whole_incident(agent, jam(1)))
    agent.memory.review(2, Review(False, "overload"))
    assert re.findall(r"Playbook if (\w+)", prompt_of(whole_incident(agent, jam(2)))) == ["overload"]


def test_folding_keeps_a_large_rise_at_its_own_time():
    def rise(id_, amps):
        return Observation(id_, Kind.SIGNAL, "current_rose", "motor", f"Rose to {amps} A", amps, 8, id=id_)

    other = Observation(2, Kind.ALARM, "eye_chatter", "exit", "Chatter", id=2)
    folded = Folded().plus([rise(1, 9), other, rise(3, 9.2), rise(4, 16), rise(5, 9.1), rise(6, 9.3)])
    notes = in_time_order(note for fold in folded.folds for note in fold.notes(Layer.WORKING))
    assert [note.text.split(": ")[1] for note in notes] == [
        "Rose to 9 A",
        "Chatter",
        "Rose to 16 A",
        "Rose to 9.3 A [x5]",
    ]
    assert sum(each.repeats for note in notes for each in note.observations) == 6
