"""Debriefs as HTML, for the Training page and for a report that stands alone, and as CSV."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil

from agent import durations
from beltwatch import SAFETY_NOTICE
from beltwatch.reports.csv import to_csv
from beltwatch.reports.html import render
from beltwatch.store.records import Status
from beltwatch.training.debrief import Debrief, Lane, TimelineEntry
from beltwatch.training.scoring import PASS_MARK
from sim.events import clock

TICK_STEPS_S = (10, 30, 60, 120, 300, 600, 1_800, 3_600, 7_200, 21_600, 86_400)
MAX_TICKS = 7
PIN_WIDTH = 3.5  # as a percentage of the axis; pins that are closer stack up
MAX_ROWS = 8
LEAD_IN_S = 20.0


@dataclass(frozen=True, slots=True)
class _Pin:
    number: int
    entry: TimelineEntry
    left: float
    width: float | None
    row: int


@dataclass
class _Track:
    name: str
    pins: list[_Pin] = field(default_factory=list)
    free_from: list[float] = field(default_factory=list)  # of each row

    def place(self, number: int, entry: TimelineEntry, left: float, width: float | None) -> None:
        rows = self.free_from
        row = next((n for n, free in enumerate(rows) if free <= left + 0.01), len(rows))
        if row == MAX_ROWS:
            row = rows.index(min(rows))
        rows[row : row + 1] = [left + (PIN_WIDTH if width is None else width)]
        self.pins.append(_Pin(number, entry, left, width, row))


def debrief_html(debrief: Debrief) -> str:
    """One `<article>`, which `style_sheet` dresses."""
    from_t = max(debrief.start_t, min((each.t for each in debrief.timeline), default=debrief.start_t) - LEAD_IN_S)
    span_s = max(1.0, debrief.end_t - from_t)

    def along(t: float) -> float:
        return round(100 * min(1.0, max(0.0, (t - from_t) / span_s)), 2)

    listed = [each for each in debrief.timeline if each.lane is not Lane.BELT]
    numbers = {id(each): number for number, each in enumerate(listed, 1)}
    tracks = {lane.value: _Track(lane) for lane in Lane if lane is not Lane.PERSON}
    for entry in debrief.timeline:
        name = entry.who or entry.lane
        width = None if entry.end_t is None else round(along(entry.end_t) - along(entry.t), 2)
        tracks.setdefault(name, _Track(name)).place(numbers.get(id(entry), 0), entry, along(entry.t), width)
    step_s = next((each for each in TICK_STEPS_S if span_s / each <= MAX_TICKS), ceil(span_s / MAX_TICKS))
    ticks = range(ceil(from_t / step_s) * step_s, ceil(debrief.end_t), step_s)
    return render(
        "debrief.html",
        debrief=debrief,
        tracks=tracks.values(),
        listed=listed,
        ticks=[(along(t), clock(t)) for t in ticks if along(t) < 96],
        clock=clock,
        pass_mark=PASS_MARK,
    )


def report_html(heading: str, debriefs: Sequence[Debrief]) -> str:
    """One file that fetches nothing. Each debrief prints on a page of its own, after a summary if there are several."""
    articles = [debrief_html(each) for each in debriefs]
    return render("report.html", heading=heading, debriefs=debriefs, articles=articles, minutes=durations.exact)


def results_csv(debriefs: Sequence[Debrief]) -> bytes:
    rows = [_result(each) for each in debriefs]
    return to_csv([*(rows[0] if rows else ()), "notice"], ([*each.values(), SAFETY_NOTICE] for each in rows))


def _result(debrief: Debrief) -> dict[str, object]:
    score = debrief.score
    times = {name: getattr(score, name) for name in ("acknowledge_s", "make_safe_s", "right_cause_s", "downtime_s")}
    counts = ("wrong_causes", "needless_checks", "needless_repairs", "hints", "unsafe_acts")
    return {
        "trainee": debrief.trainee,
        "line": debrief.line,
        "run": debrief.run,
        "at": debrief.at.isoformat(timespec="seconds"),
        "drill": debrief.name,
        "fault": debrief.truth,
        "memory": debrief.memory,
        "score": score.points,
        "result": debrief.result,
        **{name: None if seconds is None else round(seconds, 1) for name, seconds in times.items()},
        **{name: getattr(score, name) for name in counts},
        "rewinds": debrief.rewinds,
        "planted": "; ".join(each.outcome for each in debrief.planted),
        "planted_approved": sum(each.status is Status.APPROVED for each in debrief.planted),
        "mode": debrief.mode,
        "assessment": debrief.assessment,
        "personal_code_given": "yes" if debrief.by_code else "no",
        "remarks": "; ".join(debrief.remarks),
    }
