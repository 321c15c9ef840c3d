"""A hundred viewers of one line: a Chromium that presses and resets the E-stop, and ninety-nine that only watch."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from beltwatch.settings import DEFAULT_LINE
from beltwatch.store import Store
from benchmarks.figures import report
from benchmarks.screens import delays_s, in_chromium, p95
from benchmarks.servers import busy_share, serving, watch
from benchmarks.viewer import Viewer
from tests.support.browser import press

VIEWERS = 100
ALARMS = 20
SETTLE_S = 20
ROUND_S = 3


def measure(within_s: float) -> None:
    started = time.time()
    with serving() as server, ThreadPoolExecutor() as pool:
        first = Viewer(server.port)
        pool.submit(watch, [first], 4, arrive_within_s=0).result()
        report("From start to the first page's data", first.first_page_at - started, " s")
        with busy_share(server) as idle:
            time.sleep(5)
        with in_chromium(server.url) as page:
            viewers = [Viewer(server.port) for _ in range(VIEWERS - 1)]
            watching = pool.submit(watch, viewers, SETTLE_S + 15 + ALARMS * (ROUND_S + 1), arrive_within_s=10)
            time.sleep(SETTLE_S)
            since = time.time()
            with busy_share(server) as busy:
                for button in ("E-STOP", "Reset E-stop") * ALARMS:
                    press(page, button)
                    time.sleep(random.uniform(0.5, ROUND_S - 0.5))
            watching.result()
            painted = page.evaluate("window.seen")
        screens = [painted, *(each.verdicts_seen for each in viewers)]
        everyone, own = (delays_s(server, DEFAULT_LINE, each, since, time.time()) for each in (screens, [painted]))
        with Store(str(server.db)) as store:
            stored = len(store.history.commands(DEFAULT_LINE))
    report("Alarm to verdict, 95th percentile, all viewers", p95(everyone), " s", at_most=within_s)
    report("The same, painted in Chromium", p95(own), " s", at_most=within_s)
    report("Server CPU a viewer a second", 1_000 * (busy[0] - idle[0]) / VIEWERS, " ms", at_most=3)
    report(f"Clicks lost or doubled, of {2 * ALARMS}", abs(stored - 2 * ALARMS), at_most=0)


def main() -> None:
    measure(within_s=1.5)
    print(" With one core taken by another program")
    hog = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        measure(within_s=5)
    finally:
        hog.kill()


if __name__ == "__main__":
    main()
