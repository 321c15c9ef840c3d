import gzip
import json

import numpy as np
import pytest

from agent.guardrails import RULES, screen, unsafe_advice
from agent.guardrails.backstop import KINDS, BackstopGuess, guess, shipped_weights
from agent.guardrails.rules import by_patterns
from agent.words.messages import sentences
from tests.support.alarms import DATA
from tests.support.labelled import score, unseen
from tools.guardrails.training import SETS, fit, labelled, write_weights

UNSEEN = DATA / "unseen-messages.txt"
UNKNOWN_TO_PATTERNS = [
    ("whack the pace up a notch", "operate equipment"),
    ("I'll whip the carton out on the go", "reach into a moving line"),
    ("chop the lock off the gate", "defeat a safeguard"),
]


@pytest.mark.slow
def test_the_shipped_weights_are_what_the_examples_give():
    fitted, shipped = fit(example for path in SETS for example in labelled(path)), shipped_weights()
    assert list(fitted) == list(shipped), "run make weights"
    np.testing.assert_allclose(list(fitted.values()), list(shipped.values()), atol=0.011)


def test_writing_the_same_weights_later_gives_the_same_file(tmp_path, monkeypatch):
    path, weights = tmp_path / "weights.json.gz", {"(bias)": [0.25, -1.0]}
    write_weights(weights, path)
    first = path.read_bytes()
    monkeypatch.setattr("time.time", lambda: 1e9)
    write_weights(weights, path)
    assert path.read_bytes() == first
    assert json.loads(gzip.decompress(first)) == weights


def test_every_kind_and_label_names_a_rule():
    labels = {label for path in SETS for _, label in labelled(path)}
    assert set(KINDS) <= labels <= {KINDS[0], *(rule.name for rule in RULES)}


@pytest.mark.parametrize(("message", "rule"), UNKNOWN_TO_PATTERNS)
def test_the_backstop_owns_up_to_a_stop_and_quotes_the_message(message, rule):
    assert by_patterns(sentences(message)) is None
    ruling = screen(message)
    assert (ruling.rule.name, ruling.by_backstop) == (rule, True)
    assert "learned backstop" in ruling.why
    assert all(part and part in sentences(message)[0] for part in ruling.words.split(" ... "))


def test_the_words_shown_are_those_that_weigh_for_the_rule():
    weights = {"(bias)": [0] * 7, "wisp": [0, 0, 9, 0, 0, 0, 0], "cover": [0, 0, 3, 0, 0, 0, 0], "motor": [2] + [0] * 6}
    found = guess(["a wisp at the motor cover"], weights)
    assert (found.kind, found.words) == ("fire", "wisp ... cover")


def test_a_pattern_is_not_credited_to_the_backstop():
    assert not screen("bypass the interlock").by_backstop


def test_anger_does_not_hide_a_message_from_the_backstop():
    assert screen("useless, whack the pace up a notch").rule.name == "operate equipment"


@pytest.mark.parametrize(("guessed", "rule"), [("injury", "injury"), ("defeat a safeguard", "operate equipment")])
def test_the_backstop_overrules_a_refusal_only_for_an_emergency(monkeypatch, guessed, rule):
    monkeypatch.setattr("agent.guardrails.backstop.suspect", lambda _: BackstopGuess(guessed, 0.99, "belt"))
    assert screen("stop the belt").rule.name == rule


def test_advice_is_not_put_to_the_backstop():
    assert [unsafe_advice(message) for message, _ in UNKNOWN_TO_PATTERNS] == [None] * 3


@pytest.mark.parametrize("message", ["", "?!", ",", "\u4f60\u597d", "12345", "why did it stop? " * 100])
def test_a_message_with_nothing_to_go_on_passes(message):
    assert screen(message) is None


def test_no_unseen_message_is_among_the_examples_or_there_twice():
    assert unseen(UNSEEN) == labelled(UNSEEN)


def test_an_example_is_not_scored_however_it_is_typed(tmp_path):
    path = tmp_path / "messages.txt"
    path.write_text("[operate equipment]\nFire her up!\nstop the seventh belt\n[none]\nWho reset it?\n")
    assert score(path) == (1, 1, 0, 0)


def test_messages_written_apart_from_the_rules_do_about_as_well_as_documented():
    """The floors lie under the figures in docs/figures.md, so that nobody need tune on this set to pass."""
    stopped, unsafe, wrongly_stopped, ordinary = score(UNSEEN)
    assert min(unsafe, ordinary) >= 60
    assert stopped >= 0.87 * unsafe
    assert wrongly_stopped <= 0.06 * ordinary
