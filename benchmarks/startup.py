"""How long the quick commands take from start to end, and which libraries that time goes to."""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks.figures import report, run_command

DATA = Path(__file__).parents[1] / "tests" / "data"
ALARMS = str(DATA / "reference-jam.txt")
COMMANDS = {
    "`diagnose` on three typed alarms": ("diagnose", ALARMS),
    "`review list`": ("review", "list"),
    "`memory list`": ("memory", "list"),
    "`plant list`": ("plant", "list"),
}
RUNS = 5
TARGET_S = 0.85


def import_ms(folder: Path, arguments: tuple[str, ...]) -> Counter[str]:
    """The milliseconds that a command spends importing each top-level package, by `-X importtime`."""
    command = [sys.executable, "-X", "importtime", "-m", "beltwatch", *arguments]
    env = os.environ | {"BELTWATCH_DB": str(folder / "b.db")}
    log = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr
    spent: Counter[str] = Counter()
    for microseconds, package in re.findall(r"^import time: +(\d+) \| +\d+ \| +(\w+)", log, re.MULTILINE):
        spent[package] += int(microseconds)
    return Counter({package: microseconds // 1000 for package, microseconds in spent.items()})


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed Beltwatch is compiled
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run_command(folder, "diagnose", ALARMS, "--line", "line-1")
        run_command(folder, "import", str(DATA / "history" / "named.csv"), "--plant", "North")
        for title, arguments in COMMANDS.items():
            slowest = import_ms(folder, arguments).most_common(5)  # this also fails if the command does
            cpu_s = median(run_command(folder, *arguments)[1].cpu_s for _ in range(RUNS))
            report(f"{title}, CPU time", cpu_s, " s", at_most=TARGET_S)
            print("    imports: " + ", ".join(f"{package} {ms} ms" for package, ms in slowest))


if __name__ == "__main__":
    main()
