"""A thousand `kill -9`s, through decisions, imports, drills and migration. It stops at the first loss."""

import sys
import tempfile
from pathlib import Path
from random import Random

from benchmarks.figures import report
from tests.support.killing import WORK, kill

KILLS_A_STORE = 25


def main(kills: int = 1_000) -> None:
    chance, stores = Random(1), max(1, kills // len(WORK) // KILLS_A_STORE)
    for name, work in WORK.items():
        confirmed = 0
        for _ in range(stores):
            with tempfile.TemporaryDirectory() as folder:
                confirmed += len(kill(work, str(Path(folder) / "b.db"), KILLS_A_STORE, chance))
        report(f"{name}: confirmed and kept through {stores * KILLS_A_STORE} kills", confirmed)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
