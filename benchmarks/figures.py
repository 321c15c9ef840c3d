"""Printing a figure beside its target."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


def report(
    name: str, value: float, unit: str = "", *, at_most: float | None = None, at_least: float | None = None
) -> None:
    target = ""
    if at_most is not None:
        target = f"at most {at_most:g}{unit}: {'met' if value <= at_most else 'MISSED'}"
    elif at_least is not None:
        target = f"at least {at_least:g}{unit}: {'met' if value >= at_least else 'MISSED'}"
    print(f"  {name:<62} {f'{value:,.2f}'.rstrip('0').rstrip('.') + unit:>12}   {target}".rstrip(), flush=True)


def cpu_s(work: Callable[[], object]) -> float:
    """CPU time, which other programs on the machine disturb less than they do the wall clock."""
    started = time.process_time()
    work()
    return time.process_time() - started


class CommandCost(NamedTuple):
    wall_s: float
    cpu_s: float
    gigabytes: float  # at its peak


def run_command(folder: Path, *arguments: str) -> tuple[bytes, CommandCost]:
    """What `beltwatch` prints, and what the whole command costs. Its store is in `folder`."""
    return run_python(folder, "-m", "beltwatch", *arguments)


def run_python(folder: Path, *arguments: str) -> tuple[bytes, CommandCost]:
    """What a Python process prints, and what it costs."""
    command, env = [sys.executable, *arguments], os.environ | {"BELTWATCH_DB": str(folder / "b.db")}
    with (folder / "printed").open("wb") as file:
        started = time.monotonic()
        usage = os.wait4(subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL, env=env).pid, 0)[2]
        wall_s = time.monotonic() - started
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    return (folder / "printed").read_bytes(), CommandCost(wall_s, usage.ru_utime + usage.ru_stime, gigabytes)
