import pytest

from agent.memory import forecast
from agent.memory.forecast import Forecaster
from benchmarks.made_up_logs import SHAPES, baselines, made_up

SAMPLING_ERROR = 0.015  # one standard error on 1,200 guesses: on some shapes a baseline is the best guess there is


def learned(codes):
    forecaster = Forecaster()
    for t, code in enumerate(codes):
        forecaster.learn(code, t)
    return forecaster


def test_nothing_is_forecast_before_the_first_alarm_and_little_is_sure_after_it():
    assert Forecaster().forecast() == []
    assert learned("a").forecast() == [("a", 0.5)]


def test_a_longer_history_decides_where_the_last_alarm_cannot():
    assert learned("axbcxd" * 20 + "ax").forecast()[0].code == "b"
    guesses = learned("axbcxd" * 20 + "axbcx").forecast()
    assert guesses[0].code == "d"
    assert 0.5 < guesses[0].p <= sum(each.p for each in guesses) < 1


def test_asking_changes_nothing():
    asked = Forecaster()
    for t, code in enumerate("abcabdabc"):
        asked.forecast("elsewhere")
        asked.forecast()
        asked.learn(code, t)
    assert asked.forecast() == learned("abcabdabc").forecast()


def test_it_goes_on_learning_when_it_has_to_forget(monkeypatch):
    monkeypatch.setattr(forecast, "MAX_TALLIES", 100)
    assert learned([*map(str, range(300)), *"ab" * 30]).forecast()[0].code == "a"


def test_the_cues_that_tell_most_are_kept_when_it_settles(monkeypatch):
    monkeypatch.setattr(forecast, "SETTLED_AFTER", 150)
    assert learned("axybcxyd" * 50 + "axy").forecast()[0].code == "b"
    assert learned("axybcxyd" * 50 + "axybcxy").forecast()[0].code == "d"


@pytest.mark.parametrize("shape", SHAPES)
def test_it_matches_or_beats_both_baselines(shape):
    rows, forecaster, hits = made_up(shape, 4_000, seed=7), Forecaster(), 0
    for number, (t, machine, code) in enumerate(rows):
        hits += number >= 2_800 and forecaster.forecast(machine)[0].code == code
        forecaster.learn(code, t, machine)
    assert hits / 1_200 >= max(baselines(rows)) - SAMPLING_ERROR
