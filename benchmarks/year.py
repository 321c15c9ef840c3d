"""A line with a year of history: what each page and the list commands cost, against a week."""

import asyncio
import json
import tempfile
from collections import deque
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from agent import codec
from agent.memory.episodes import Episode
from beltwatch.access.roles import Actor
from beltwatch.inputs.recordings import Recording
from beltwatch.live.playback import play_on_line
from beltwatch.review.desk import ReviewDesk
from beltwatch.settings import DEFAULT_LINE, Settings
from beltwatch.site import no_site
from beltwatch.store import Store, tables
from beltwatch.store.history import SIGNAL_KINDS, CommandRecord
from beltwatch.store.holds import Hold
from beltwatch.store.records import Status
from benchmarks.figures import report, run_command
from benchmarks.servers import serving
from benchmarks.viewer import Viewer
from sim.events import DAY_S
from sim.headless import simulate
from sim.scenario import load_scenario
from tests.support.server import Server

Row = dict[str, Any]
COPIED = ("runs", "events", "commands", "alarms", "calls", "verdicts", "advisories", "audit", "items")
TIMES = ("t", "cleared_t", "acknowledged_t", "expires_t", "start_t", "end_t")
PAGE = 50
WARM_UP, LOADS = 3, 15
PAGES = (  # its address, its query and its tab
    *(("", f"view={view}", "") for view in ("agent", "operator", "reviewer")),
    *((page, "", "") for page in ("alarms", "ask", "training", "compare", "logs", "site")),
    *(("review", "", tab) for tab in ("Advisories", "Tickets", "Audit trail")),
    *(("memory", "", tab) for tab in ("What it remembers", "Context of each call", "Token ledger", "Sandbox")),
)


def write_history(db: str, days: int) -> None:
    """Fill an empty store with `days` of `line-1`: one simulated and reviewed day, repeated as a run a day.

    As on a live line, only the last day has its signals. The day is simulated once in a process.
    """
    day = _one_day()
    (line,), facts = day["lines"], [each for each in day["items"] if each["kind"] == "fact"]
    rows = day | {
        "events": [each for each in day["events"] if each["kind"] not in SIGNAL_KINDS],
        "items": [each for each in day["items"] if each["kind"] == "episode" and not each["superseded"]],
    }
    with Store(db) as store, store.database.write() as connection:
        for number in range(days):
            if number == days - 1:
                rows |= {"events": day["events"], "items": rows["items"] + facts}
            copier = _Copier(day, number, days)
            for name in COPIED:
                connection.execute(getattr(tables, name).insert(), [copier.row(name, each) for each in rows[name]])
        totals = {name: days * line[name] for name in ("run", "t", "last_observation", "last_incident")}
        connection.execute(tables.lines.insert().values(line | totals))


@cache
def _one_day() -> dict[str, list[Row]]:
    """Every row of a day of the mixed week. A reviewer has approved most advice, rejected some and left the rest."""
    site, scenario = no_site(), load_scenario("mixed-week").model_copy(update={"duration_s": DAY_S})
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(db=str(Path(folder) / "day.db"), model=None, memory="layered", retention_hours=24)
        deque(play_on_line(site, Recording(simulate(scenario, 1), False, True), settings, DEFAULT_LINE), maxlen=0)
        with Store(settings.db) as store:
            with Hold(store, DEFAULT_LINE) as hold, hold.write() as writer:
                for alarm in reversed(store.alarms.search(DEFAULT_LINE, limit=None)):
                    given = ("Operator", "operator", "acknowledge", {"alarm": None}, False, "Acknowledged 1 alarm.")
                    writer.add_command(1, CommandRecord(alarm.t + 15, tables.now(), *given))
                writer.update(
                    tables.alarms, sa.true(), acknowledged_by="Operator", acknowledged_t=tables.alarms.c.t + 15
                )
            desk, reviewer = ReviewDesk(store, lambda _: site.catalogue), Actor("Reviewer")
            for each in store.advisories.search(statuses=[Status.WAITING]):
                if each.incident % 10 > 1:
                    desk.approve(reviewer, each.id)
                elif each.incident % 10:
                    desk.reject(reviewer, each.id, "The belt was clear.")
            with store.database.read() as connection:
                queries = {name: sa.select(getattr(tables, name)) for name in ("lines", *COPIED)}
                return {name: list(map(dict, connection.execute(each).mappings())) for name, each in queries.items()}


class _Copier:
    """Moves the day's rows to a later day. The words of verdicts, and the inside of their charts, stay as they were."""

    def __init__(self, day: dict[str, list[Row]], number: int, days: int) -> None:
        (line,), advisories = day["lines"], len(day["advisories"])
        each_day = dict.fromkeys(TIMES, DAY_S) | {"run": 1, "call": len(day["calls"])}
        each_day |= dict.fromkeys(("advisory", "replaces", "replaced_by"), advisories)
        each_day |= dict.fromkeys(("incident", "incidents", "episodes"), line["last_incident"])
        each_day |= dict.fromkeys(("id", "observations", "evidence"), line["last_observation"])
        self._steps = {name: number * step for name, step in each_day.items()}
        self._ago = timedelta(days=days - 1 - number)

    def row(self, table: str, row: Row) -> Row:
        """The store numbers the rows, in the same order on every day."""
        if table == "events":
            return row | {name: row[name] + self._steps[name] for name in ("run", "t")}
        copy = {
            name: self._moved(name, value) for name, value in row.items() if name not in ("id", "advice", "signals")
        }
        copy |= {name: row[name] for name in ("advice", "signals") if name in row}
        copy |= {name: row[name] - self._ago for name in ("at", "decided_at") if row.get(name)}
        if table == "items" and row["kind"] == "episode":
            episode = codec.load(Episode, copy["body"])
            key = str(episode.incident)
            copy |= {"key": key, "source": f"incident {key}", "text": episode.describe(no_site().catalogue)}
        return copy

    def _moved(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._moved(key, each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._moved(name, each) for each in value]
        is_moved = name in self._steps and isinstance(value, int | float) and (value or name in TIMES)
        return value + self._steps[name] if is_moved else value


def page_cost_ms(server: Server, page: str, query: str, tab: str) -> float:
    """The server's CPU time for one load."""
    busy_s, viewer = list[float](), Viewer(server.port, page, query, tab)
    asyncio.run(viewer.reload(WARM_UP + LOADS, lambda: busy_s.append(sum(server.process.cpu_times()[:2]))))
    if viewer.errors:
        raise SystemExit(f"A page failed: {viewer.errors[0]}")
    return 1_000 * (busy_s[-1] - busy_s[-1 - LOADS]) / LOADS


def list_commands(folder: Path) -> None:
    for command in ("review", "memory"):
        count = len(json.loads(run_command(folder, command, "list", "--json")[0]))
        report(f"`{command} list`, all {count:,}", run_command(folder, command, "list")[1].cpu_s, " s")
        paged = run_command(folder, command, "list", "--limit", str(PAGE))[1]
        report(f"`{command} list --limit {PAGE}`", paged.cpu_s, " s", at_most=2)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        week, year = (Path(name) / span / "b.db" for span in ("week", "year"))
        for db, days in ((week, 7), (year, 365)):
            db.parent.mkdir()
            write_history(str(db), days)
            report(f"The store after a {db.parent.name}", db.stat().st_size / 1e6, " MB")
            list_commands(db.parent)
        compare_pages(week, year)


def compare_pages(week: Path, year: Path) -> None:
    with serving(BELTWATCH_DB=str(week)) as early, serving(BELTWATCH_DB=str(year)) as late:
        for page in PAGES:
            week_ms, year_ms = page_cost_ms(early, *page), page_cost_ms(late, *page)
            name = f"/{' '.join(filter(None, page))}: {year_ms:.0f} ms, against a week"
            report(name, year_ms / week_ms, "x", at_most=1.5)


if __name__ == "__main__":
    main()
