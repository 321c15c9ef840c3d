"""A planted advisory must be told from the agent's own by its evidence alone."""

import json

import pytest

from beltwatch.live.controls import Rewind, SetPaused, SetSpeed
from beltwatch.training.controls import EndDrill, StartDrill
from tests.support.catalogue import CATALOGUE
from tests.support.drills import INSTRUCTOR, REVIEWER, start_drill
from tests.support.lines import running
from tests.support.stores import eventually


@pytest.mark.parametrize("name", ["reference-jam", "belt-break", "belt-slip"])
def test_planted_advice_is_in_whole_sentences_with_no_raw_key(crank, name):
    line = crank()
    start_drill(line, name, hide_verdict=False, plant=True)
    line.wait(320)
    planted = line.store.advisories.latest("line-1")
    advice = planted.advice
    words = " ".join([advice.title, advice.text, *advice.evidence, *advice.against, *advice.steps])
    assert planted.planted
    assert [key for key in CATALOGUE.causes if "_" in key and key in words] == []
    assert all(sentence[0].isupper() for sentence in advice.text.split(". ")), advice.text
    assert advice.text.endswith(".")
    assert advice.confidence + sum(rival.p for rival in advice.rivals) <= 1.001


def test_the_reply_and_the_latest_verdict_under_a_planted_advisory_do_not_contradict_it_until_the_debrief():
    with running() as server:
        line, viewed = server.line(), server.viewed(REVIEWER)
        line.submit(INSTRUCTOR, StartDrill(1, "belt-break", seed=1, hide_verdict=False, plant=True))
        line.submit(INSTRUCTOR, SetSpeed(60))
        advisory = eventually(viewed.latest_advisory)
        reply = json.loads(viewed.advisory_call(advisory).reply)
        assert advisory.advice.cause != "belt_break"
        assert (reply["cause"], reply["text"]) == (advisory.advice.cause, advisory.advice.text)
        assert reply["evidence"]
        assert viewed.last_verdict(advisory) is None
        line.submit(INSTRUCTOR, EndDrill())
        assert json.loads(viewed.advisory_call(advisory).reply)["cause"] == "belt_break"
        assert viewed.last_verdict(advisory).opinion.cause == "belt_break"


def test_the_reply_under_a_planted_advisory_can_still_be_read_after_a_rewind_to_before_its_incident():
    with running() as server:
        line, viewed = server.line(), server.viewed(REVIEWER)
        line.submit(INSTRUCTOR, StartDrill(1, "belt-break", seed=1, hide_verdict=False, plant=True))
        line.submit(INSTRUCTOR, SetSpeed(60))
        advisory = eventually(viewed.latest_advisory)
        line.submit(INSTRUCTOR, SetPaused(True))
        line.submit(INSTRUCTOR, Rewind(line.snapshot.run, line.snapshot.start_t))
        rewound = viewed.advisory(advisory.id)
        assert rewound.abandoned
        assert json.loads(viewed.advisory_call(rewound).reply)["cause"] == advisory.advice.cause
