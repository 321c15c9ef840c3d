from beltwatch.store.signals import WINDOW_S, SignalWindow, thin
from sim.events import Place
from sim.scenario import Scenario
from tests.support.runs import one_fault, unattended


def test_thinning_keeps_every_peak():
    samples = [(float(t), {33: 99.0, 70: -5.0}.get(t, 1.0 + t % 3)) for t in range(100)]
    thinned = thin(samples, bucket_s=10)
    assert len(thinned) == 20
    assert {(33.0, 99.0), (70.0, -5.0)} <= set(thinned)
    assert list(thinned) == sorted(thinned)


def test_a_long_run_shows_only_its_last_minutes():
    window = SignalWindow()
    window.add(unattended(Scenario(duration_s=3000)))
    signals = window.signals()
    assert min(t for t, _ in signals.amps) >= 3000 - WINDOW_S
    assert 190 <= len(signals.blocked[Place.EXIT]) <= 210
    assert signals.high_amps == 12


def test_an_eye_that_is_still_blocked_shows_as_blocked_up_to_now():
    window = SignalWindow()
    window.add(unattended(one_fault("sensor_stuck", duration_s=1500, where="exit", stuck="on")))
    assert window.signals().blocked[Place.EXIT] == ((1500 - WINDOW_S, 1500),)
