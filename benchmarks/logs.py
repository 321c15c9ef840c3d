"""Recorded logs: the forecast against two baselines, the public logs where they are at hand, and a million rows."""

import csv
import json
import tempfile
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean

from beltwatch.history.analysis import analyse, forecasts_of
from beltwatch.inputs.logs.reading import read_log
from beltwatch.inputs.logs.records import Log
from beltwatch.inputs.reading import Reading
from beltwatch.inputs.tables import read_table
from benchmarks.figures import CommandCost, report, run_command
from benchmarks.made_up_logs import SHAPES, Row, baselines, made_up

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
PUBLIC_LOGS = {"turbines/event_data.csv": 62, "telecom/Alarm.csv": 71}
SEEDS = (101, 102, 103)
START = datetime(2026, 1, 13)


def as_csv(rows: list[Row]) -> bytes:
    lines = (
        f"{START + timedelta(seconds=int(t)):%d/%m/%Y %H:%M:%S},{machine},{code},Alarm {code} is active\n"
        for t, machine, code in rows
    )
    return ("time,machine,code,text\n" + "".join(lines)).encode()


def read(data: bytes) -> Log:
    return read_log(read_table(data, "log", Reading()), Reading())


def made_up_forecasts() -> None:
    print(f"Next alarm on made-up logs, mean of {len(SEEDS)} seeds; the target is the better baseline")
    for alarms in (2_000, 20_000):
        for shape in SHAPES:
            logs = [made_up(shape, alarms, seed) for seed in SEEDS]
            ours = mean(forecasts_of(read(as_csv(rows))).accuracy for rows in logs)
            successor, blend = (round(100 * mean(each), 1) for each in zip(*map(baselines, logs), strict=True))
            name = f"{shape}, {alarms:,} alarms (successor {successor}%, blend {blend}%)"
            report(name, round(100 * ours, 1), "%", at_least=max(successor, blend))


def public_logs() -> None:
    print(
        "Next alarm on the public logs"
        if PUBLIC_DATA.is_dir()
        else "The public logs are absent; docs/figures.md says where they go."
    )
    for name, target in PUBLIC_LOGS.items() if PUBLIC_DATA.is_dir() else ():
        analysis = analyse(read((PUBLIC_DATA / name).read_bytes()))
        assert analysis.forecasts
        log = analysis.log
        successor, blend = baselines(list(zip(log.t.tolist(), log.machine.tolist(), log.code.tolist(), strict=True)))
        what = f"{Path(name).parent} (successor {successor:.1%}, blend {blend:.1%})"
        report(what, 100 * analysis.forecasts.accuracy, "%", at_least=target)
        if (causes := (PUBLIC_DATA / name).with_name("true_causes.csv")).exists():
            edges = set(map(tuple, csv.reader(causes.read_text().splitlines())))
            true = sum((each.earlier, each.later) in edges for each in analysis.leads[:20])
            report("true edges among the 20 strongest links", true, at_least=15)


def timed(shape: str, rows: int) -> CommandCost:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.csv"
        log.write_bytes(as_csv(made_up(shape, rows, SEEDS[0])))
        printed, cost = run_command(Path(folder), "analyze", str(log), "--json")
    assert json.loads(printed)["alarms"] == rows
    return cost


def million_rows(shape: str) -> None:
    print(f"A million rows of {shape}, as `beltwatch analyze --json`", flush=True)
    (small_wall_s, small_cpu_s, _), (wall_s, cpu_s, gigabytes) = timed(shape, 100_000), timed(shape, 1_000_000)
    report("wall time", wall_s, " s", at_most=60)
    report("CPU time", cpu_s, " s", at_most=60)
    report("peak memory", gigabytes, " GB", at_most=1.5)
    report("wall time against 100,000 rows", wall_s / small_wall_s, "x", at_most=12)
    report("CPU time against 100,000 rows", cpu_s / small_cpu_s, "x", at_most=12)


def main() -> None:
    made_up_forecasts()
    public_logs()
    million_rows("cascades")
    million_rows("noise")


if __name__ == "__main__":
    main()
