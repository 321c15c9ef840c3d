import pickle

import pytest

from agent.agent import Agent
from agent.catalogue import CatalogueError, parse_catalogue
from agent.catalogue.loader import BUILT_IN
from agent.incidents.tracker import TYPED
from agent.reasoners import REASONERS
from agent.verdicts import Opinion, Stage
from tests.support.alarms import jam, prompt_of, turns
from tests.support.catalogue import CATALOGUE

TEXT = BUILT_IN.read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('label = "jam"', 'lable = "jam"', "at causes.jam.lable: Extra inputs"),
        ('check = "belt_tension"', 'check = "kick_it"', "causes.belt_slip.check must be one of walk_line"),
        ("prior = 0.25", "prior = 25", "at causes.jam.prior: Input should be less than or equal to 1"),
        ('look_alikes = ["jam"]', 'look_alikes = ["gremlins"]', "causes.belt_slip.look_alikes names gremlins"),
        ("'bearings?'", "'bearings?('", "at causes.bearing_wear.words: not a regular expression"),
        ("[checks]", "[checks", "not valid TOML"),
    ],
)
def test_a_bad_catalogue_is_refused_with_its_key(old, new, message):
    assert old in TEXT
    with pytest.raises(CatalogueError, match=message):
        parse_catalogue(TEXT.replace(old, new, 1))


def test_two_agents_with_different_catalogues_share_nothing():
    other = parse_catalogue(TEXT.replace('label = "jam"', 'label = "pile-up"').replace("current up in", "amps up in"))
    ours, theirs = (turns(Agent(each, rules=TYPED), jam())[-1] for each in (CATALOGUE, other))
    assert (ours.verdict.text[:3], theirs.verdict.text[:7]) == ("Jam", "Pile-up")
    assert ("amps up in" in prompt_of(ours), "amps up in" in prompt_of(theirs)) == (False, True)


def test_a_catalogue_reaches_another_process_whole():
    copy = pickle.loads(pickle.dumps(CATALOGUE))
    assert (copy, copy.causes) == (CATALOGUE, CATALOGUE.causes)


def test_a_registered_reasoner_answers_under_its_own_name_and_costs_nothing(monkeypatch):
    class Calm:
        name, rank = "calm", 1

        def opine(self, context):
            return Opinion(Stage.NORMAL, None, 0.5, "All is well.")

    monkeypatch.setattr(REASONERS, "_classes", dict(REASONERS))
    REASONERS.add(Calm)
    turn = turns(Agent(CATALOGUE, reasoner="calm"), jam())[-1]
    assert (turn.verdict.reasoner, turn.verdict.text, turn.answered_by.sent) == ("calm", "All is well.", False)
