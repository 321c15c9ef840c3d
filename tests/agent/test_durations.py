import pytest

from agent import durations


@pytest.mark.parametrize(
    ("seconds", "exact", "rough"),
    [
        (-1, "0 min", "0 s"),
        (45.4, "45 s", "45 s"),
        (200, "3 min 20 s", "3 min"),
        (599.7, "10 min", "10 min"),
        (5_440, "1 h 31 min", "1.5 h"),
        (28_800, "8 h", "8 h"),
        (100_000, "27 h 47 min", "28 h"),
        (184_320, "2 days 3 h 12 min", "2 days"),
    ],
)
def test_a_length_of_time_has_an_exact_and_a_rough_wording(seconds, exact, rough):
    assert (durations.exact(seconds), durations.rough(seconds)) == (exact, rough)
