"""What one refresh of the live page costs the server, early and after eight hours, against the usual way."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import busy_server
from benchmarks.figures import report
from benchmarks.servers import serving, set_speed, watch
from benchmarks.viewer import Viewer
from tests.support.server import Server

BASELINE = (
    *(sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("baseline_page.py"))),
    *("--server.address=127.0.0.1", "--server.headless=true", "--browser.gatherUsageStats=false", "--server.port"),
)
WARM_S, MEASURED_S, IDLE_S = 8, 30, 10


def busy_s(server: Server) -> float:
    times = server.process.cpu_times()
    return times.user + times.system


def cost_of_a_refresh(server: Server) -> tuple[float, float]:
    """Milliseconds of CPU beyond what the line uses with nobody watching, and kilobytes before compression."""
    before_s = busy_s(server)
    time.sleep(IDLE_S)
    idle_share = (busy_s(server) - before_s) / IDLE_S
    viewer = Viewer(server.port)
    with ThreadPoolExecutor() as pool:
        watching = pool.submit(watch, [viewer], WARM_S + MEASURED_S + 2)
        time.sleep(WARM_S)
        before_s, before_refreshes, before_bytes = busy_s(server), viewer.refreshes, viewer.received_bytes
        time.sleep(MEASURED_S)
        spent_s, refreshes = busy_s(server) - before_s - idle_share * MEASURED_S, viewer.refreshes - before_refreshes
        sent_bytes = viewer.received_bytes - before_bytes
        watching.result()
    return spent_s * 1_000 / refreshes, sent_bytes / 1_000 / refreshes


def compare(when: str, ours: Server, baseline: Server) -> float:
    (ms, kb), (baseline_ms, _) = cost_of_a_refresh(ours), cost_of_a_refresh(baseline)
    report(f"{when}: CPU a refresh", ms, " ms", at_most=25)
    report(f"{when}: sent a refresh", kb, " kB", at_most=60)
    report(f"{when}: cheaper than the baseline's {baseline_ms:.0f} ms by", baseline_ms / ms, "x", at_least=6)
    return ms


def main() -> None:
    with serving(busy_server.COMMAND) as ours, serving(BASELINE) as baseline:
        watch([Viewer(ours.port), Viewer(baseline.port)], 30)  # the baseline's line starts with its first viewer
        early_ms = compare("After a minute", ours, baseline)
        for speed, wait_s in ((60, 8 * 60), (1, 2)):
            set_speed(ours, speed)
            set_speed(baseline, speed)
            time.sleep(wait_s)
        report(
            "CPU a refresh after eight hours, against a minute",
            compare("After eight hours", ours, baseline) / early_ms,
            "x",
        )


if __name__ == "__main__":
    main()
