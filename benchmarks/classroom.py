"""Twenty trainees' lines at 30x, each with its viewer. Each line gets an E-stop every few seconds, and is restarted.

One viewer is a Chromium, which does its own clicking. Run as `python -m benchmarks.classroom PORT`, this is the server.
"""

import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Thread

from beltwatch.access.roles import Actor, Role
from beltwatch.cli import main as beltwatch
from beltwatch.errors import BeltwatchError
from beltwatch.live.controls import SetSpeed
from beltwatch.live.line import LiveLine
from beltwatch.server.server import open_server
from beltwatch.settings import load_settings
from beltwatch.store import Store
from benchmarks.figures import report
from benchmarks.screens import delays_s, in_chromium, p95
from benchmarks.servers import busy_share, serving, watch
from benchmarks.viewer import Viewer
from sim.commands import PressEStop, ResetEStop, Start
from tests.support.browser import press

LINES = [f"trainee-{number}" for number in range(20)]
SPEED = 30
SETTLE_S, ROUNDS = 15, 12
TRAINER = Actor("Trainer", frozenset({Role.TRAINER}))


def work(line: LiveLine) -> None:
    while True:
        for command, wait_s in ((PressEStop(), random.uniform(4, 12)), (ResetEStop(), 1.0), (Start(), 1.0)):
            time.sleep(wait_s)
            with suppress(BeltwatchError):
                line.submit(TRAINER, command)


def serve(port: str) -> None:
    server = open_server(load_settings())
    server.classroom.start(TRAINER)
    for name in LINES:
        line = server.line(server.classroom.join(name, name).line)
        line.submit(TRAINER, SetSpeed(SPEED))
        if name != LINES[0]:
            Thread(target=work, args=(line,), daemon=True).start()
    beltwatch(["serve", "--port", port])


def main() -> None:
    with (
        serving((sys.executable, "-m", "benchmarks.classroom")) as server,
        ThreadPoolExecutor() as pool,
        in_chromium(f"{server.url}/?line={LINES[0]}") as page,
    ):
        viewers = [Viewer(server.port, query=f"line={name}") for name in LINES[1:]]
        watching = pool.submit(watch, viewers, SETTLE_S + 10 + 7 * ROUNDS, arrive_within_s=5)
        time.sleep(SETTLE_S)
        since, clicked = time.time(), []
        with busy_share(server) as busy:
            for button in ("E-STOP", "Reset E-stop", "Start") * ROUNDS:
                page.evaluate("addEventListener('click', () => (window.clickedAt = Date.now() / 1000), true)")
                press(page, button)
                clicked.append(page.evaluate("window.clickedAt"))
                time.sleep(random.uniform(1, 2.5))
        until = time.time()
        watching.result()
        screens = [page.evaluate("window.seen"), *(each.verdicts_seen for each in viewers)]
        delays = [
            s for name, seen in zip(LINES, screens, strict=True) for s in delays_s(server, name, [seen], since, until)
        ]
        with Store(str(server.db)) as store:
            done = [each for each in store.history.commands(LINES[0]) if each.at.timestamp() >= since]
    report(f"Clicks lost or doubled, of {len(clicked)}", abs(len(done) - len(clicked)), at_most=0)
    commands_s = [each.at.timestamp() - at for each, at in zip(done, clicked, strict=True)]
    pace = (done[-1].t - done[0].t) / (done[-1].at - done[0].at).total_seconds()
    report(f"Alarm to verdict on screen, 95th percentile of {len(delays)}", p95(delays), " s", at_most=2)
    report(f"Click to command carried out, 95th percentile of {len(commands_s)}", p95(commands_s), " s", at_most=0.5)
    report("Error in a line's pace", 100 * abs(pace / SPEED - 1), "%", at_most=2)
    report("Share of one core", 100 * busy[0], "%")


if __name__ == "__main__":
    serve(sys.argv[1]) if sys.argv[1:] else main()
