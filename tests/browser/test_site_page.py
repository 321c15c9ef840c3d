from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import choose, go, press, region, set_speed, view

pytestmark = pytest.mark.browser

MARKUP = "![x](/markup.png) <b>hook</b>"
SITE = f"""\
name = "North <i>hub</i>"
tags = {{ conveyor = "CV-101", middle = "PE-102" }}
causes.jam.steps = ["Use the long {MARKUP}."]
causes.drift = {{ label = "belt drift {MARKUP}", alarms = ["ZS-101*"] }}
"""


def upload(page, text):
    page.locator("input[type=file]").set_input_files(
        {"name": "a.toml", "mimeType": "text/plain", "buffer": text.encode()}
    )


def test_a_trainer_uploads_a_site_sees_its_tags_and_approves_its_steps(server, visit):
    page = visit(f"{server.url}/site")
    upload(page, SITE.replace("middle", "centre"))
    expect(page.get_by_text("a.toml: line 2: tags.centre must be")).to_be_visible()
    upload(page, SITE)
    expect(region(page, "Preview")).to_contain_text("middle PE-102")
    expect(region(page, "In use")).to_contain_text("The built-in line")
    page.get_by_label("Try alarms").fill("ZS-101B\nGearbox leaking")
    page.get_by_label("Try alarms").blur()
    expect(page.get_by_text("ZS-101B  →  names belt drift")).to_be_visible()
    expect(page.get_by_text('match = "Gearbox leaking"')).to_be_visible()
    press(page, "Use this site on every line")
    expect(region(page, "In use")).to_contain_text("North <i>hub</i>")
    with page.expect_download() as download:
        press(page, "Download this site")
    assert Path(download.value.path()).read_text() == SITE

    go(page, "Live line")
    view(page, "Operator")
    expect(region(page, "Conveyor")).to_contain_text("CV-101")
    expect(region(page, "Conveyor")).to_contain_text("PE-102")
    set_speed(page, "End")
    press(page, "Inject fault")
    expect(region(page, "Verdict")).to_contain_text("Jam near the middle eye PE-102")
    press(page, "E-STOP")
    expect(region(page, "Advisory")).to_contain_text(f"Use the long {MARKUP}.")
    region(page, "Advisory").get_by_role("button", name="Approve").click()
    page.get_by_label("Your name").fill("Rui")
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect(region(page, "Advisory").get_by_role("checkbox", name="Use the long")).to_be_visible()
    choose(page, "Fault", f"Belt drift {MARKUP}")
    press(page, "Inject fault")
    expect(region(page, "Alarms")).to_contain_text("ZS-101")
