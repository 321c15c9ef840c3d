"""The real server, with a trainer inside it who breaks the line every quarter of an hour and sets it going again.

Run it as `python -m benchmarks.busy_server PORT`. It follows the speed written in the file `speed` in its folder.
"""

import random
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

from beltwatch.access.roles import Actor
from beltwatch.cli import main
from beltwatch.errors import BeltwatchError
from beltwatch.live.controls import SetSpeed
from beltwatch.live.line import LiveLine
from beltwatch.server.server import open_server
from beltwatch.settings import load_settings
from sim.commands import Acknowledge, Inject, ResetEStop, Start
from sim.events import RunState
from sim.kinds import FAULTS

COMMAND = (sys.executable, "-m", "benchmarks.busy_server")
FAULT_EVERY_S = 900
FAULT_LASTS_S = 200
TRAINER = Actor("Benchmark")


def keep_busy(line: LiveLine) -> None:
    chance, fault_t = random.Random(1), line.snapshot.view.t
    while True:
        snapshot = line.snapshot
        with suppress(BeltwatchError, FileNotFoundError, ValueError):
            if snapshot.view.t >= fault_t:
                fault_t += FAULT_EVERY_S
                line.submit(TRAINER, Acknowledge())
                line.submit(TRAINER, Inject(chance.choice(list(FAULTS)), lasts_s=FAULT_LASTS_S, ramp_s=5))
            if (speed := float(Path("speed").read_text())) != snapshot.speed:
                line.submit(TRAINER, SetSpeed(speed))
            if snapshot.view.state not in (RunState.RUNNING, RunState.STARTING):
                line.submit(TRAINER, ResetEStop())
                line.submit(TRAINER, Start())
        time.sleep(0.5)


def start_line() -> LiveLine:
    line = open_server(load_settings()).line()
    Thread(target=keep_busy, args=(line,), daemon=True).start()
    return line


if __name__ == "__main__":
    start_line()
    main(["serve", "--port", sys.argv[1]])
