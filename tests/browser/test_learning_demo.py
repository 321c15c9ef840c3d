import re

import pytest
from playwright.sync_api import expect

from beltwatch.store import Store
from tests.support.browser import go, press, region, set_speed

pytestmark = pytest.mark.browser


def test_the_agent_misjudges_an_odd_fault_is_told_and_knows_it_and_no_shared_line_does(server, visit):
    page = visit(server.url)
    page.get_by_role("button", name="Watch it learn").click()
    demo, verdict = region(page, "Demo"), region(page, "Verdict")
    expect(demo).to_contain_text("A fresh agent")
    set_speed(page, "End")
    expect(demo).to_contain_text("maintenance has found a seized roller")
    expect(verdict).not_to_contain_text("roller")

    page.reload()
    press(demo, re.compile("Name it"))
    press(demo, "Repair and restart")
    expect(demo).to_contain_text("This time it says “seized roller”")
    expect(verdict).to_contain_text("It is like incident 1, which a reviewer corrected to seized roller.")
    expect(verdict.locator(".alone")).not_to_contain_text("roller")
    expect(region(page, "Advisory")).to_contain_text("Turn each roller by hand")

    press(demo, "See its memory")
    expect(region(page, "What it has learned")).to_contain_text("named by a reviewer")
    expect(region(page, "Episodes").get_by_role("img", name=re.compile("Motor current"))).to_be_visible()

    go(page, "Live line")
    page.get_by_role("button", name="Watch it learn").click()
    expect(demo).to_contain_text("A fresh agent")
    set_speed(page, "End")
    expect(demo).to_contain_text("maintenance has found a seized roller")
    expect(verdict).not_to_contain_text("roller")
    with Store(str(server.db)) as store:
        assert (store.lines.names(), store.advisories.search()) == (["line-1"], [])
