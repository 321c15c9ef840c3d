"""Twenty trainees' lines at 1x in one process, each in a drill, while the trainer's board is read every two seconds."""

import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from beltwatch.access.roles import Actor, Role
from beltwatch.live.rewinder import SkipToAlarm
from beltwatch.live.snapshot import Snapshot
from beltwatch.server.server import Server
from beltwatch.settings import Settings
from beltwatch.training.controls import StartDrill
from benchmarks.figures import report
from sim.commands import Acknowledge

LINES = 20
SETTLE_S, MEASURED_S = 3, 60
BOARD_EVERY_S = 2
TRAINER = Actor("Trainer", frozenset({Role.TRAINER}))


def pace_error(first: Snapshot, last: Snapshot) -> float:
    return abs((last.view.t - first.view.t) / (last.taken_at - first.taken_at) - 1)


def main() -> None:
    with TemporaryDirectory() as folder:
        settings = Settings(db=str(Path(folder) / "class.db"), model=None)
        with closing(Server(settings)) as server:
            measure(server)


def measure(server: Server) -> None:
    room = server.classroom
    room.start(TRAINER)
    names = [room.join(f"Trainee {number}", "").line for number in range(LINES)]
    lines = [server.line(name) for name in names]
    began = time.monotonic()
    room.start_drill(TRAINER, dict.fromkeys(names, 1), StartDrill(0, "jam-amid-chatter"))
    report(f"Starting a drill on {LINES} lines", time.monotonic() - began, " s")
    room.tell_all(TRAINER, names, lambda line: SkipToAlarm(line.view.t))
    time.sleep(SETTLE_S)  # each line makes up the wall time that its skip took
    first = [line.snapshot for line in lines]
    assert all(snapshot.speed == 1 for snapshot in first)
    began, began_cpu_s, oldest_s, slowest_s = time.monotonic(), time.process_time(), 0.0, 0.0
    for turn in range(MEASURED_S // BOARD_EVERY_S):
        oldest_s = max(oldest_s, *(row.snapshot.age_s for row in server.training_desk(TRAINER).board()))
        asked = time.monotonic()
        lines[turn % LINES].submit(TRAINER, Acknowledge())
        slowest_s = max(slowest_s, time.monotonic() - asked)
        time.sleep(BOARD_EVERY_S)
    busy = (time.process_time() - began_cpu_s) / (time.monotonic() - began)
    worst = max(pace_error(before, line.snapshot) for before, line in zip(first, lines, strict=True))
    report(f"Worst error in pace of {LINES} lines at 1x, over {MEASURED_S} s", 100 * worst, "%", at_most=2)
    report("Oldest snapshot on the board", oldest_s, " s")
    report("Slowest command, until stored", 1000 * slowest_s, " ms")
    report("Share of one core", 100 * busy, "%")


if __name__ == "__main__":
    main()
