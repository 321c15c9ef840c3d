"""A seeded slice of `python -m benchmarks fuzz`, and the inputs that it once crashed on."""

from collections import Counter

import pandas as pd
import pytest

from beltwatch.ask.line import StoredLine
from beltwatch.ask.matching import Message
from beltwatch.inputs.signals.cells import values_of
from beltwatch.store import Store
from tests.support.catalogue import CATALOGUE
from tests.support.fuzzing import PARSERS, cases, outcome, questions
from tests.support.stores import play_jam

CASES = {"tables": 15, "signals": 8, "typed alarms": 20, "JSON Lines": 40}


@pytest.mark.parametrize("name", PARSERS)
def test_spoiled_input_is_read_or_refused(name, tmp_path):
    parser, file = PARSERS[name], tmp_path / "input"
    outcomes = Counter(outcome(parser, text, file) for text in cases(parser, 1, CASES.get(name, 60)))
    assert outcomes["read"], "Every case was refused, so little of the parser was tried."


def test_a_spoiled_question_is_understood_or_declined(tmp_path):
    play_jam()
    with Store(str(tmp_path / "beltwatch.db")) as store:
        history = StoredLine(store, CATALOGUE, "L")
        understood = {bool(Message(text, history).best_fit()) for text in cases(questions(None), 1, 100)}
    assert understood == {True, False}


def test_digits_of_another_script_are_read():
    assert values_of(pd.Series(["3\u066301", "\uff18.\uff18", "2"], dtype="str"))[0].tolist() == [3301, 8.8, 2]
