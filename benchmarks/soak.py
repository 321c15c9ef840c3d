"""Thirty minutes at 60x, with faults coming and going and viewers doing the same on every page."""

import random
import sys
import time

from benchmarks import busy_server
from benchmarks.figures import report
from benchmarks.servers import serving, set_speed, watch
from benchmarks.viewer import Viewer
from tests.support.server import Server

PAGES = ("", "", "", "review", "alarms", "memory", "ask", "compare", "training", "logs")
WARM_UP_MIN = 5
VISIT_S = 15
EMPTY_S = 15


def visits(server: Server, minutes: float) -> None:
    until = time.monotonic() + 60 * minutes
    while time.monotonic() < until:
        watch([Viewer(server.port, page) for page in random.sample(PAGES, 5)], VISIT_S, arrive_within_s=5)


def at_rest(server: Server) -> tuple[float, int]:
    """Megabytes resident and threads, once the viewers have gone."""
    time.sleep(EMPTY_S)
    return server.process.memory_info().rss / 1e6, server.process.num_threads()


def main(minutes: float = 30) -> None:
    with serving(busy_server.COMMAND) as server:
        set_speed(server, 60)
        watch([Viewer(server.port, page) for page in PAGES], VISIT_S)
        visits(server, WARM_UP_MIN)
        warm_mb, warm_threads = at_rest(server)
        report(f"Memory after {WARM_UP_MIN} minutes of warm-up", warm_mb, " MB")
        visits(server, minutes)
        end_mb, end_threads = at_rest(server)
    report(f"Memory {minutes:g} minutes later, against that", 100 * (end_mb / warm_mb - 1), "%", at_most=10)
    report(f"Threads beyond the {warm_threads} after warm-up", end_threads - warm_threads, at_most=0)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
