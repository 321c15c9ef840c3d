"""A tab that stays open while the server stops and starts again."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import go, plot, press, region

pytestmark = pytest.mark.browser


def restart(server, page):
    server.stop()
    expect(page.get_by_text("Not connected to the server")).to_be_visible()
    server.start()


def test_e_stop_stops_the_belt_in_a_tab_that_was_untouched_before_a_restart(server, visit):
    page = visit(f"{server.url}/?view=operator")
    expect(page.locator(".run-state")).to_have_text("RUNNING")
    expect(plot(page, "signals")).to_be_visible()
    server.stop()
    expect(page.get_by_text("What you see is late")).to_be_visible()
    server.start()
    expect(page.get_by_text("What you see is late")).to_be_hidden()

    press(page, "E-STOP")

    expect(page.locator(".run-state")).to_have_text("EMERGENCY STOP")


def test_a_line_that_was_locked_out_is_shown_so_after_a_restart_with_a_notice(server, visit):
    page = visit(f"{server.url}/?view=operator")
    press(page, "Stop")
    press(page, "Lock out")
    expect(region(page, "Conveyor")).to_contain_text("locked out")

    restart(server, page)

    expect(page.locator("[data-key=restart]")).to_contain_text("locked out")
    expect(page.locator(".run-state")).to_have_text("STOPPED")
    expect(region(page, "Conveyor")).to_contain_text("locked out")


def test_the_verdict_is_not_normal_beside_an_e_stop_that_a_restart_kept(server, visit):
    page = visit(f"{server.url}/?view=operator")
    press(page, "E-STOP")
    expect(page.locator(".run-state")).to_have_text("EMERGENCY STOP")

    restart(server, page)

    expect(region(page, "Verdict")).to_contain_text("The line is at its E-stop.")
    expect(region(page, "Verdict").get_by_role("status")).to_have_text("NO INCIDENT")


def test_streamlits_own_controls_and_the_alarm_sound_outlast_two_restarts(server, visit):
    page = visit(server.url)
    expect(plot(page, "signals")).to_be_visible()
    sound = page.get_by_role("switch", name="Alarm sound")
    sound.click()
    restart(server, page)
    expect(page.get_by_text("The server has restarted")).to_be_visible()
    page.get_by_text("Pause", exact=True).click()
    expect(page.get_by_text("PAUSED", exact=True)).to_be_visible()

    restart(server, page)
    press(page, "Inject fault")

    expect(region(page, "Active faults")).to_contain_text("Jam")
    expect(sound).to_be_checked()


def test_a_click_while_the_server_is_down_is_said_to_be_lost_and_is_not_carried_out_later(server, visit):
    page = visit(f"{server.url}/?view=operator")
    expect(page.locator(".run-state")).to_have_text("RUNNING")
    expect(plot(page, "signals")).to_be_visible()
    server.stop()
    expect(page.get_by_text("Not connected to the server")).to_be_visible()
    press(page, "E-STOP")
    expect(page.get_by_text("Your click did not reach the server, so nothing was done.")).to_be_visible()

    server.start()
    expect(page.get_by_text("Not connected to the server")).to_be_hidden()
    press(page, "Stop")

    expect(page.locator(".run-state")).to_have_text("STOPPED")


def test_a_click_that_a_dying_server_never_confirmed_is_reported(server, visit):
    page = visit(f"{server.url}/?view=operator")
    expect(page.locator(".run-state")).to_have_text("RUNNING")
    server.process.suspend()
    try:
        press(page, "E-STOP")
        expect(page.get_by_text("The server has not answered your click yet.")).to_be_visible()
        press(page, "Stop")
    finally:
        server.process.kill()
    expect(page.get_by_text("lost before the server confirmed your click")).to_be_visible()


def test_the_role_that_someone_acts_as_outlasts_a_change_of_page_a_reload_and_a_restart(server, visit):
    page = visit(server.url)
    press(page, "Act as…")
    press(page.get_by_role("dialog"), "Operator")
    expect(region(page, "You")).to_contain_text("operator on line-1")
    go(page, "Alarm history")
    expect(page).to_have_url(f"{server.url}/alarms?role=operator")
    page.reload()
    expect(region(page, "You")).to_contain_text("operator on line-1")
    restart(server, page)
    expect(page.get_by_text("Not connected to the server")).to_be_hidden()
    expect(region(page, "You")).to_contain_text("operator on line-1")
