"""One real Chromium among the viewers, and how long verdicts took to reach each screen."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import inf
from statistics import quantiles

from playwright.sync_api import Page, sync_playwright

from beltwatch.store import Store
from tests.support.browser import DESKTOP
from tests.support.server import Server

Seen = Sequence[Sequence[float]]  # wall time, and the line time of the newest verdict then on the screen

NOTE_VERDICTS = """() => {
  window.seen = [];
  const note = () => {
    const drawn = document.querySelector("[data-part=verdicts] .js-plotly-plot")?.data ?? [];
    const newest = Math.max(0, ...drawn.flatMap((trace) => trace.customdata ?? []).map((at) => Number(at.slice(3))));
    if (newest > (window.seen.at(-1)?.[1] ?? 0)) window.seen.push([Date.now() / 1000, newest]);
    setTimeout(() => requestAnimationFrame(note), 30);
  };
  note();
}"""


@contextmanager
def in_chromium(url: str) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport=DESKTOP, reduced_motion="reduce")
        page.goto(url)
        page.get_by_role("button", name="E-STOP", exact=True).wait_for()
        page.evaluate(NOTE_VERDICTS)
        yield page


def delays_s(server: Server, line: str, screens: Sequence[Seen], since: float, until: float) -> list[float]:
    """From each press of the E-stop, which raises an alarm at once, until a screen showed the verdict on it."""
    with Store(str(server.db)) as store:
        presses = [each for each in store.history.commands(line) if each.name == "press_estop"]
    return [
        min((when for when, t in seen if t >= each.t - 0.01), default=inf) - each.at.timestamp()
        for each in presses
        for seen in screens
        if since <= each.at.timestamp() <= until
    ]


def p95(values: Sequence[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1]
