import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import choose, plot, press, region
from tests.support.logs import EXPORTS

pytestmark = pytest.mark.browser

MARKUP = "<img src=http://example.invalid/a> ![b](http://example.invalid/b)"


def upload(page, name, data):
    page.locator("input[type=file]").set_input_files({"name": name, "mimeType": "text/csv", "buffer": data})


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def download(page, table):
    with page.expect_download() as got:
        page.locator(f".st-key-download-{table}-csv button").click()
    return got.value.path().read_text("utf-8-sig")


def test_a_log_is_settled_named_mapped_and_played(server, visit):
    page = visit(f"{server.url}/logs")
    upload(page, "export.csv", (EXPORTS / "ambiguous-dates.csv").read_bytes())
    expect(page.get_by_text("could be day first or month first")).to_be_visible()
    choose(page, "Dates", "Day first")
    press(page, "Read it this way")
    expect(region(page, "What was read")).to_contain_text("12 alarms of 4 codes, from 2026-03-02 06:05:09")
    expect(plot(page, "log-rate")).to_be_visible()

    open_tab(page, "Incidents")
    expect(page.get_by_text("Incident 3: seen 1 time before")).to_be_visible()
    page.get_by_label("Its cause, if you know it").fill("loose guide rail")
    press(page, "Name the cause")
    expect(page.get_by_text("Cause: loose guide rail")).to_be_visible()
    assert "Like incident 3: loose guide rail" in download(page, "incidents")

    open_tab(page, "Play")
    page.get_by_text("Which codes are conveyor alarms").click()
    press(page, "Map it")
    expect(page.get_by_text("Read as conveyor alarms: 1 of 4 codes.")).to_be_visible()
    press(page, re.compile("Play$"))
    expect(page.get_by_text("The built-in reasoner answered 12 alarms.")).to_be_visible()
    expect(plot(page, "log-tokens")).to_be_visible()
    verdicts = download(page, "verdicts")
    assert "101 (Motor current high)" in verdicts
    assert "ncident 3, which a reviewer corrected to loose guide rail." in verdicts


def test_text_from_a_file_stays_text(server, visit):
    """The `visit` fixture fails a test whose page asks another host for anything."""
    page = visit(f"{server.url}/logs")
    rows = "".join(f"2026-03-14 1{n // 2}:0{n % 2},<b>{n % 2}</b>,{MARKUP}\n" for n in range(4))
    upload(page, "<i>log.csv", f"time,code,text {MARKUP[:33]}\n{rows}".encode())
    expect(region(page, "What was read")).to_contain_text(f"text {MARKUP[:33]}")
    expect(plot(page, "log-worst-offenders")).to_contain_text("<b>0</b>")
    expect(page.locator('button[aria-label^="Download as CSV"]')).to_have_css("display", "none")
    open_tab(page, "Sequences")
    expect(plot(page, "log-strongest-links")).to_contain_text("<b>0</b> → <b>1</b>")
    open_tab(page, "Reading")
    expect(page.get_by_text("No row was skipped.")).to_be_visible()
    upload(page, "other.csv", f"{MARKUP},age\nAda,36\n".encode())
    expect(page.get_by_role("alert").filter(has_text="not look like an alarm log")).to_contain_text("<img src=")
