import json
import re

import pytest
from playwright.sync_api import expect

from beltwatch.store import Store
from tests.support.alarms import HIGH
from tests.support.browser import choose, plot, press, region
from tests.support.stores import play_jam

pytestmark = pytest.mark.browser


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def test_memory_can_be_searched_corrected_forgotten_exported_and_tried_out(chromium, start_server, visit):
    play_jam("line-1")
    play_jam("line-1")
    server = start_server()
    page = visit(f"{server.url}/memory")
    episodes = region(page, "Episodes")
    expect(episodes).to_contain_text("Episodic · 2")

    page.get_by_label("Search memory").fill("day 2 08:00")
    expect(episodes.get_by_role("button", name="Correct")).to_have_count(1)
    press(episodes, re.compile("Correct"))
    choose(page.get_by_role("dialog"), "The true cause", "Overload")
    press(page, "Save the correction")
    expect(episodes).to_contain_text("corrected it to overload")
    expect(region(page, "What it has learned")).to_contain_text("right in 0 of 1")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert "People have verified overload once." in [
        item["text"] for item in json.loads(download.value.path().read_text())
    ]

    press(episodes, re.compile("Forget"))
    press(page, "Forget it")
    expect(episodes).to_contain_text("Episodic · 1")
    expect(region(page, "Semantic")).to_contain_text("Semantic · 0")

    tab(page, "Context of each call")
    expect(plot(page, "make-up")).to_contain_text("budget")
    expect(page.locator(".transcript")).to_contain_text(HIGH)
    tab(page, "Token ledger")
    expect(page.get_by_role("heading", name="Each call")).to_be_visible()

    tab(page, "Sandbox")
    page.get_by_role("button", name="Next alarm").click()
    expect(page.locator(".st-key-card-full")).to_contain_text("PATTERN EMERGING")
    page.get_by_role("button", name="New conversation").click()
    expect(page.locator(".st-key-card-full")).to_contain_text(f"{HIGH}: lost")
    expect(page.locator(".st-key-card-layered")).to_contain_text("PATTERN CONFIRMED")
    page.get_by_label("Alarms, one a line").fill("Belt running slow\nLabel printer is empty")
    choose(page, "Second strategy", "window")
    tab(page, "Token ledger")
    expect(page.get_by_role("heading", name="Each call")).to_be_visible()
    tab(page, "Sandbox")
    expect(page.get_by_label("Alarms, one a line")).to_have_value("Belt running slow\nLabel printer is empty")
    expect(page.get_by_role("combobox", name=re.compile("Second strategy"))).to_have_value("window")
    with Store(str(server.db)) as store:
        assert len(store.ledger.rows("line-1")) == 6  # the sandbox added nothing
