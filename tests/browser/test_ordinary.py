"""What is ordinary on a stop-start line, as people see and teach it."""

import re

import pytest
from playwright.sync_api import expect

from beltwatch.live.controls import NewRun, SetWorking
from beltwatch.live.demos import RepairAndGoOn, RunDemo
from sim.commands import Inject, RemoveFault
from tests.support.browser import go, press, region
from tests.support.lines import HandCranked

pytestmark = pytest.mark.browser

LAPTOP = {"width": 1366, "height": 650}
HOLDS = "The belt waits for the next one"
TAUGHT = "where a reviewer found nothing wrong"


@pytest.fixture
def line(chromium, tmp_path):
    """A line in the store that the server will open. The test closes it first."""
    return HandCranked(db=str(tmp_path / "beltwatch.db"))


def work_stop_start_for_half_an_hour(line):
    line.do(SetWorking("stop-start"))
    line.do(NewRun(2, seed=1))
    line.wait(1800, 60)


def test_a_rhythm_is_shown_corrected_kept_over_a_restart_and_forgotten(line, start_server, visit):
    work_stop_start_for_half_an_hour(line)
    line.close()
    server = start_server()
    page = visit(f"{server.url}/memory", LAPTOP)
    holds = region(page, "Semantic").get_by_role("article").filter(has_text=HOLDS)
    press(holds, re.compile("Correct"))
    minutes = page.get_by_label("What it should be, in minutes")
    minutes.fill("long")
    press(page, "Save the correction")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Give a number of minutes")
    minutes.fill("7")
    press(page, "Save the correction")
    expect(holds).to_contain_text("7 min")

    server.stop()
    server.start()
    page = visit(f"{server.url}/memory", LAPTOP)
    holds = region(page, "Semantic").get_by_role("article").filter(has_text=HOLDS)
    expect(holds).to_contain_text("7 min")
    press(holds, re.compile("Forget"))
    press(page, "Forget it")
    expect(holds).to_have_count(0)


def test_nothing_was_wrong_teaches_a_long_hold_until_the_decision_is_withdrawn(line, start_server, visit):
    work_stop_start_for_half_an_hour(line)
    line.do(Inject("downstream_blockage", 1.0))
    line.wait(1500, 60)
    line.do(RemoveFault(1))
    line.wait(600, 60)
    line.close()
    page = visit(f"{start_server().url}/review", LAPTOP)
    page.get_by_label("Your name").fill("First reviewer")
    page.get_by_text("Nothing was wrong", exact=True).click()
    expect(page.get_by_role("combobox", name=re.compile("True cause"))).to_have_count(0)
    press(page, re.compile("Approve advisory"))
    expect(page.get_by_text("Reject the advisory, or untick that.")).to_be_visible()
    press(page, re.compile("Reject advisory"))
    expect(region(page, "Advice")).to_contain_text("They found no fault.")
    go(page, "Memory")
    expect(region(page, "Semantic")).to_contain_text(TAUGHT)
    expect(region(page, "Episodes").locator(".tag").first).to_have_text("verified")

    go(page, "Review")
    press(page, "Withdraw the decision…")
    page.get_by_role("dialog").get_by_label("Reason").fill("It was blocked after all")
    press(page, "Withdraw")
    expect(region(page, "Advice")).to_contain_text("not approved")
    go(page, "Memory")
    expect(region(page, "Semantic")).to_contain_text(HOLDS)
    expect(region(page, "Semantic")).not_to_contain_text(TAUGHT)


def test_review_says_that_the_demos_jam_is_mended(line, start_server, visit):
    line.do(RunDemo(1))
    line.wait(200, 1)
    line.do(RepairAndGoOn())
    line.wait(10)
    line.close()
    page = visit(f"{start_server().url}/review", LAPTOP)
    expect(region(page, "Advice")).to_contain_text("The fault has been mended.")
    expect(region(page, "Advice")).not_to_contain_text("WATCHING")
