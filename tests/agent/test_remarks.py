import pytest

from agent.memory.context import Recurrence
from agent.reasoners.remarks import recurrence
from sim.events import DAY_S

EIGHT = 8 * 3600


@pytest.mark.parametrize(
    ("seen", "t", "said"),
    [
        (Recurrence(), 0, ""),
        (Recurrence(1, EIGHT, EIGHT), EIGHT + 1500, "Second time in 25 min, last on day 1 at 08:00."),
        (
            Recurrence(2, EIGHT, DAY_S + EIGHT),
            2 * DAY_S + EIGHT + 420,
            "Third time in 2 days, last on day 2 at 08:00.",
        ),
        (Recurrence(20, 0, 3600), 12 * 3600, "21 times in 12 h, last on day 1 at 01:00."),
    ],
)
def test_recurrence_is_said_in_words(seen, t, said):
    assert recurrence(seen, t) == (said and f"These signs have come before. {said}")
