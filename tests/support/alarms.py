"""Typed alarms, and agents to play them to."""

import json
from dataclasses import replace
from itertools import count
from pathlib import Path

from agent.agent import Agent, Turn
from agent.alarms import read_alarm
from agent.catalogue.signs import is_placed
from agent.incidents.tracker import TYPED
from agent.memory.settings import MemorySettings
from beltwatch.inputs.typed_alarms import read_typed
from sim.events import DAY_S
from tests.support.catalogue import CATALOGUE

DATA = Path(__file__).parents[1] / "data"
REFERENCE = DATA / "reference-jam.txt"
HIGH, TIMEOUT, ESTOP = (line[9:] for line in REFERENCE.read_text().splitlines())

_ids = count(1)


def alarm(t, text):
    (read,), _ = read_typed(CATALOGUE, text, "test")
    return replace(read, id=next(_ids), t=t)


def recognise(text):
    """The conveyor alarm that `text` reports; None if it reports something else, or too little to tell."""
    phrase = read_alarm(CATALOGUE, text)
    return phrase if is_placed(phrase.code) else None


def jam(day=0, amps="15.2"):
    start = day * DAY_S + 8 * 3600
    return [alarm(start, HIGH.replace("15.2", amps)), alarm(start + 300, TIMEOUT), alarm(start + 420, ESTOP)]


def agent_for(strategy="layered", memory=None, model=None, **limits):
    return Agent(CATALOGUE, MemorySettings(strategy, **limits), memory, model, rules=TYPED)


def turns(agent, events, **options):
    return [step for step in agent.steps(events, **options) if isinstance(step, Turn)]


def whole_incident(agent, events):
    """Its last turn. The incident is closed afterwards."""
    last = turns(agent, events)[-1]
    agent.close(last.verdict.t + 600)
    return last


def words_of(messages):
    return "\n".join(message["content"] for message in messages)


def prompt_of(turn):
    return words_of(turn.context.messages)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
