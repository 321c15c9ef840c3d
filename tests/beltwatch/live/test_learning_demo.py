import pytest

from beltwatch.access.roles import Actor, Role
from beltwatch.errors import NotAllowed
from beltwatch.live.demos import RepairAndGoOn, RunLearningDemo
from beltwatch.live.snapshot import DemoStep
from beltwatch.review.desk import ReviewDesk
from beltwatch.server import demo_lines
from beltwatch.server.demo_lines import DemoLines
from tests.support.catalogue import built_in

SOMEONE = Actor("Someone")


@pytest.mark.parametrize(
    ("cause", "ending"), [("stiff idler", "This time it says “stiff idler”"), (None, "nobody named")]
)
def test_the_last_caption_follows_what_the_reviewer_really_did(crank, cause, ending):
    line = crank()
    line.do(RunLearningDemo())
    line.wait(600)
    assert line.snapshot.demo.step is DemoStep.PAUSED
    desk, advisory = ReviewDesk(line.store, built_in), line.store.advisories.latest("line-1").id
    desk.reject(SOMEONE, advisory, "No.", cause, is_new=True) if cause else desk.approve(SOMEONE, advisory)
    for _ in range(2):
        line.do(RepairAndGoOn())
    line.wait(600)
    assert line.snapshot.demo.step is DemoStep.DONE and ending in line.snapshot.demo.caption


def test_only_a_trainer_gets_a_demo_line_and_the_least_watched_gives_way(monkeypatch):
    monkeypatch.setattr(demo_lines, "MAX_DEMO_LINES", 2)
    demos = DemoLines()
    try:
        with pytest.raises(NotAllowed):
            demos.start(Actor("Operator", frozenset({Role.OPERATOR})))
        first, second = demos.start(SOMEONE), demos.start(SOMEONE)
        demos.find(first)
        third = demos.start(SOMEONE)
        assert [demos.find(each) is not None for each in (first, second, third)] == [True, False, True]
    finally:
        demos.close_all()
