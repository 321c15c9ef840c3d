"""Importing a historian's export: five signals at 1 Hz, one row a tag, from the simulated mixed week."""

import json
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

from benchmarks.figures import CommandCost, report, run_command
from sim.events import DAY_S, Current, Proximity, Speed
from sim.headless import simulate
from sim.scenario import load_scenario

START = datetime(2026, 3, 2)
TAGS = {"motor": "CV7.Current", "tail": "CV7.Speed", "entry": "PE71", "middle": "PE72", "exit": "PE73"}
DAYS = 10


def seconds() -> Iterator[str]:
    """The five rows of each second."""
    held, due = dict.fromkeys(TAGS, 0.0), 0
    for event in simulate(load_scenario("mixed-week").model_copy(update={"duration_s": DAYS * DAY_S + 5}), 1):
        while event.t > due:
            stamp, due = START + timedelta(seconds=due), due + 1
            yield "".join(f"{stamp},{tag},{held[source]:.3g},Good\n" for source, tag in TAGS.items())
        match event:
            case Current(amps=value) | Speed(mps=value) | Proximity(blocked=value):
                held[event.source] = value


def main() -> None:
    costs: dict[int, CommandCost] = {}
    with tempfile.TemporaryDirectory() as folder:
        export, rows, written = Path(folder) / "export.csv", seconds(), 0
        export.write_text("Timestamp,Tag,Value,Quality\n")
        for days in (1, 7, DAYS):
            with export.open("a") as file:
                file.writelines(islice(rows, (days - written) * DAY_S))
            written, plant = days, ("--plant", f"{days} days", "--json")
            costs[days] = run_command(Path(folder), "import", str(export), *plant)[1]
            found = json.loads(run_command(Path(folder), "report", *plant)[0])["incidents"]
            print(f"{5 * days * DAY_S:,} rows: {len(found)} incidents in {costs[days].wall_s:.1f} s", flush=True)
    report("a week, wall time", costs[7].wall_s, " s", at_most=90)
    report("a week, peak memory", costs[7].gigabytes, " GB", at_most=1)
    report("ten days against one, wall time", costs[DAYS].wall_s / costs[1].wall_s, "x", at_most=11)
    report("ten days against one, peak memory", costs[DAYS].gigabytes / costs[1].gigabytes, "x")


if __name__ == "__main__":
    main()
