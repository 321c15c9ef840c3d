"""Thirty viewers: one Chromium that presses and resets the E-stop, and twenty-nine that only watch."""

import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import quantiles

from playwright.sync_api import Page, sync_playwright

from beltwatch.settings import DEFAULT_LINE
from beltwatch.store import Store
from benchmarks.figures import report
from benchmarks.servers import serving, watch
from benchmarks.viewer import Viewer
from tests.support.browser import DESKTOP, press
from tests.support.server import Server

VIEWERS = 30
ALARMS = 30
SETTLE_S = 20
ROUND_S = 3

Seen = list[tuple[float, int]]

NOTE_HISTORY = """() => {
  window.seen = [];
  new MutationObserver(() => {
    const held = document.body.textContent.match(/(\\d+) messages? held/);
    if (held) requestAnimationFrame(() => window.seen.push([Date.now() / 1000, Number(held[1])]));
  }).observe(document.body, {subtree: true, childList: true, characterData: true});
}"""


def click_through(page: Page) -> None:
    for _ in range(ALARMS):
        for button in ("E-STOP", "Reset E-stop"):
            press(page, button)
            time.sleep(random.uniform(0.5, ROUND_S - 0.5))


def delays_s(server: Server, screens: list[Seen]) -> tuple[int, list[list[float]]]:
    """Under `full` the history grows with every verdict, so the size on a screen says which verdict it shows."""
    with Store(str(server.db)) as store:
        commands = store.history.commands(DEFAULT_LINE)
        raised = [each for each in store.history.verdicts(DEFAULT_LINE) if each.observations[-1].kind == "alarm"]
    presses = [each.at.timestamp() for each in commands if each.name == "press_estop"]
    alarms = list(zip(presses, (each.verdict.history_messages for each in raised), strict=True))
    return len(commands), [
        [min(when for when, held in seen if held >= size) - at for at, size in alarms] for seen in screens
    ]


def main() -> None:
    started = time.time()
    with serving(BELTWATCH_MEMORY="full") as server, sync_playwright() as playwright, ThreadPoolExecutor() as pool:
        first = Viewer(server.port)
        pool.submit(watch, [first], 5, arrive_within_s=0).result()
        report("From start to the first page's data", first.first_page_at - started, " s", at_most=5)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=DESKTOP, reduced_motion="reduce")
        page.goto(server.url)
        page.get_by_role("button", name="E-STOP", exact=True).wait_for()
        page.evaluate(NOTE_HISTORY)
        viewers = [Viewer(server.port) for _ in range(VIEWERS - 1)]
        watching = pool.submit(watch, viewers, 2 * SETTLE_S + ALARMS * (ROUND_S + 1), arrive_within_s=10)
        time.sleep(SETTLE_S)
        click_through(page)
        watching.result()
        stored, delays = delays_s(server, [page.evaluate("window.seen"), *(each.history_seen for each in viewers)])
    everyone = [delay for screen in delays for delay in screen]
    report("Alarm to verdict, 95th percentile, all viewers", quantiles(everyone, n=20)[-1], " s", at_most=2)
    report("The same, painted in Chromium", quantiles(delays[0], n=20, method="inclusive")[-1], " s", at_most=2)
    report(f"Clicks lost or doubled, of {2 * ALARMS}", abs(stored - 2 * ALARMS), at_most=0)


if __name__ == "__main__":
    main()
