"""What has been confirmed survives `kill -9` at any moment. `python -m benchmarks kills` does this 1,000 times."""

import os
from random import Random

import pytest

from tests.support.killing import WORK, kill


@pytest.mark.parametrize(("work", "times"), [("decisions", 28), ("imports", 8), ("drills", 6)])
@pytest.mark.slow
def test_kills_lose_nothing_that_was_confirmed_and_double_nothing(work, times):
    assert len(kill(WORK[work], os.environ["BELTWATCH_DB"], times, Random(8))) >= times


def test_a_store_opens_whole_after_a_kill_while_it_was_migrated():
    finished = kill(WORK["migration"], os.environ["BELTWATCH_DB"], 8, Random(8))
    assert len(finished) < 8
