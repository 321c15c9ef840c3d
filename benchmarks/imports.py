"""Importing a historian's export: five signals at 1 Hz, one row a tag, from the simulated mixed week."""

import json
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from math import inf
from pathlib import Path
from typing import Any

from benchmarks.figures import CommandCost, report, run_command, run_python
from sim.events import DAY_S, Current, Proximity, Speed
from sim.headless import HeadlessRun, simulate
from sim.scenario import load_scenario
from sim.views import FaultRecord

START = datetime(2026, 3, 2)
TAGS = {"motor": "CV7.Current", "tail": "CV7.Speed", "entry": "PE71", "middle": "PE72", "exit": "PE73"}
DAYS = 10
WITH_PANDAS = "import sys, pandas; pandas.read_csv(sys.argv[1])"
READ_ONLY = """
import pathlib, sys
from beltwatch.inputs import exports, reading, tables
table = tables.read_table(pathlib.Path(sys.argv[1]), "export", reading.Reading())
exports.read_export(table, reading.Reading(), {})
"""


def seconds(run: HeadlessRun) -> Iterator[str]:
    """The five rows of each second."""
    held, due = dict.fromkeys(TAGS, 0.0), 0
    for event in run:
        while event.t > due:
            stamp, due = START + timedelta(seconds=due), due + 1
            yield "".join(f"{stamp},{tag},{held[source]:.3g},Good\n" for source, tag in TAGS.items())
        match event:
            case Current(amps=value) | Speed(mps=value) | Proximity(blocked=value):
                held[event.source] = value


def fate(fault: FaultRecord, incidents: Sequence[dict[str, Any]]) -> str:
    """How a fault was reported, by the first incident that overlaps it."""
    for incident in incidents:
        start_s, end_s = ((datetime.fromisoformat(incident[key]) - START).total_seconds() for key in ("start", "end"))
        if start_s <= (fault.end_s or inf) and fault.start_s <= end_s:
            return {fault.kind: "named rightly", "unknown": "seen, with no cause"}.get(
                incident["cause"], "named wrongly"
            )
    return "not seen"


def main() -> None:
    costs: dict[int, CommandCost] = {}
    run = simulate(load_scenario("mixed-week").model_copy(update={"duration_s": DAYS * DAY_S + 5}), 1)
    with tempfile.TemporaryDirectory() as folder:
        export, rows, written = Path(folder) / "export.csv", seconds(run), 0
        export.write_text("Timestamp,Tag,Value,Quality\n")
        for days in (1, 7, DAYS):
            with export.open("a") as file:
                file.writelines(islice(rows, (days - written) * DAY_S))
            written, plant = days, ("--plant", f"{days} days", "--json")
            costs[days] = run_command(Path(folder), "import", str(export), *plant)[1]
            if days == 7:
                pandas, reading = (
                    run_python(Path(folder), "-c", code, str(export))[1] for code in (WITH_PANDAS, READ_ONLY)
                )
            found = json.loads(run_command(Path(folder), "report", *plant)[0])["incidents"]
            print(f"{5 * days * DAY_S:,} rows: {len(found)} incidents in {costs[days].wall_s:.1f} s", flush=True)
    for outcome, count in Counter(fate(fault, found) for fault in run.truth()).most_common():
        kinds = Counter(fault.kind for fault in run.truth() if fate(fault, found) == outcome)
        report(f"of {len(run.truth())} faults, {outcome} (most often {kinds.most_common(1)[0][0]})", count)
    report("a week, wall time", costs[7].wall_s, " s", at_most=90)
    report("a week, against pandas.read_csv, wall time", costs[7].wall_s / pandas.wall_s, "x", at_most=8)
    report("a week, reading alone, against pandas.read_csv", reading.wall_s / pandas.wall_s, "x", at_most=2.5)
    report("a week, peak memory", costs[7].gigabytes, " GB", at_most=1)
    report("ten days against one, wall time", costs[DAYS].wall_s / costs[1].wall_s, "x", at_most=11)
    report("ten days against one, peak memory", costs[DAYS].gigabytes / costs[1].gigabytes, "x")


if __name__ == "__main__":
    main()
