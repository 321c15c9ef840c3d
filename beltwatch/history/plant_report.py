"""A plant's report in words, as tables and as one HTML file. The command and the page show the same ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from agent import durations
from beltwatch.history import alarm_report
from beltwatch.history.alarm_report import counted
from beltwatch.history.rates import FLOOD_ABOVE, TARGET_PER_PERIOD, floods_of
from beltwatch.history.records import PlantIncident, moment
from beltwatch.history.report import IncidentGroup, PlantReport
from beltwatch.history.trends import WEEK_S
from beltwatch.reports.csv import Listing
from beltwatch.reports.html import render

SHOWN_ROWS = 15
PRINTED_INCIDENTS = 300
MOST_WORSENING = 3
NOISY_SHARE = 0.2


@dataclass(frozen=True, slots=True)
class ReportTable:
    title: str
    about: str
    listing: Listing
    empty: str = "None."


def findings(report: PlantReport) -> list[str]:
    """The few things that a reader should know, the weightiest first."""
    if not report.incidents and not report.log:
        return ["Nothing was found in these dates." if report.coverage.spans else "No import covers these dates."]
    return [*_downtime(report), *_worsening(report), *_returns(report), *_load(report), *_verified(report)]


def _named(trouble: IncidentGroup) -> str:
    return f"{trouble.title[:1].upper()}{trouble.title[1:]} on {trouble.asset}".replace("Cause unknown: ", "", 1)


def _downtime(report: PlantReport) -> Iterator[str]:
    if not report.incidents:
        yield "The alarms have dates but no time of day, so they make no incidents."
        return
    worst, total_s = report.troubles[0], sum(each.downtime_s or 0 for each in report.troubles)
    count = counted(len(report.incidents), "incident")
    unknown = sum(each.facts.downtime_s is None for each in report.incidents)
    if not worst.downtime_s:
        most = max(report.troubles, key=lambda each: len(each.incidents))
        said = "the records do not say for how long they stopped a conveyor" if unknown else "none stopped a conveyor"
        yield (
            f"There {'was' if len(report.incidents) == 1 else 'were'} {count}; {said}. {_named(most)} came most often:"
            f" {counted(len(most.incidents), 'time')}."
        )
        return
    held = "".join(
        f" It held up {asset} {counted(times, 'time')}." for asset, times in report.holds_up(worst).most_common(2)
    )
    yield (
        f"{_named(worst)} cost the most: {counted(len(worst.incidents), 'incident')} and "
        f"{durations.exact(worst.downtime_s)} of "
        f"downtime, which is {worst.downtime_s / total_s:.0%} of {durations.exact(total_s)} in all.{held}"
    )
    for second in (each for each in report.troubles[1:2] if each.downtime_s):
        yield (
            f"Next came {_named(second)}: {counted(len(second.incidents), 'incident')} and"
            f" {durations.exact(second.downtime_s or 0)}."
        )
    if unknown:
        yield f"For {unknown:,} of the {count}, the records do not say whether or how long the conveyor stood."


def _worsening(report: PlantReport) -> Iterator[str]:
    own = [each for each in report.worsening if (each.asset, each.incidents[0].number) not in report.held_up_by]
    for each in own[:MOST_WORSENING]:
        counts = ", ".join(map(str, report.coverage.counts(each.times)))
        yield f"{_named(each)} is getting worse: {_step(report)} by {_step(report)}, it came {counts} times."


def _step(report: PlantReport) -> str:
    return "week" if report.coverage.step_s == WEEK_S else "day"


def _returns(report: PlantReport) -> Iterator[str]:
    most = max(report.troubles, key=lambda each: len(each.returns), default=None)
    if most and most.returns:
        yield (
            f"{_named(most)} was back within a day after {len(most.returns):,} of its"
            f" {counted(len(most.stops), 'stop')}."
        )


def _load(report: PlantReport) -> Iterator[str]:
    if not report.log:
        return
    noisiest = report.offenders[0]
    if noisiest.alarms >= max(10, NOISY_SHARE * len(report.log)):
        yield (
            f"One alarm, “{noisiest.text or noisiest.code}”, makes up {noisiest.alarms / len(report.log):.0%} of all"
            f" {len(report.log):,}."
        )
    if floods := floods_of(report.log):
        worst = floods[0]
        where = (
            f"{worst.alarms:,} alarms on {report.log.machine[worst.first]} from {report.log.shown(worst.first)[:16]}"
        )
        yield f"The alarms came in {counted(len(floods), 'flood')}. The largest had {where}."


def _verified(report: PlantReport) -> Iterator[str]:
    if count := len(report.incidents):
        verified = sum(each.verified for each in report.troubles)
        rest = " The other causes are the agent's reading of the records." * (verified < count)
        yield (
            f"People have verified the cause of {verified:,} of {counted(count, 'incident')}.{rest}"
            if verified
            else "Nobody has verified a cause yet: they are all the agent's reading of the records."
        )


def report_tables(report: PlantReport) -> dict[str, ReportTable]:
    """By the names of their CSV files."""
    figures = ("Incidents", "Verified", "Downtime, min", "In alarm, min", "Between failures, h", "To repair, min")
    steps = [f"{moment(start_t):%d %b}" for start_t, _ in report.coverage.steps]
    returns = [(each, stop, back.facts.start_t) for each in report.troubles for stop, back in each.returns]
    returns.sort(key=lambda each: -each[2])
    total, rates = len(report.log or ()), report.rates
    load = (
        f"{rates.mean:.2g} in ten minutes on a conveyor, and {rates.peak:,} at most; the usual target is about"
        f" {TARGET_PER_PERIOD}."
        if rates
        else ""
    )
    return {
        "causes": ReportTable(
            "Downtime by cause",
            "A failure is an incident that stopped the conveyor. Times between failures include nights and weekends.",
            Listing(
                ("Conveyor", "Cause", *figures), [(e.asset, e.title, *_figures(report, e)) for e in report.troubles]
            ),
        ),
        "conveyors": ReportTable(
            "Downtime by conveyor",
            "",
            Listing(("Conveyor", *figures), [(e.asset, *_figures(report, e)) for e in report.conveyors]),
        ),
        "worsening": ReportTable(
            "What is getting worse",
            f"Incidents a {_step(report)}, where they rise by more than chance usually gives.",
            Listing(
                ("Conveyor", "Cause", *steps),
                [(e.asset, e.title, *report.coverage.counts(e.times)) for e in report.worsening],
            ),
            "Nothing is rising by more than chance." if len(steps) > 1 else "The period is too short to tell.",
        ),
        "returned": ReportTable(
            "Faults that returned after a repair",
            "The conveyor stood and was started again, and the same trouble was back within a day.",
            Listing(
                ("Conveyor", "Cause", "Running again", "Back at", "Hours later"),
                [
                    (e.asset, e.title, _at(a.facts.end_t), _at(t), round(max(0, t - a.facts.end_t) / 3600, 1))
                    for e, a, t in returns
                ],
            ),
        ),
        "alarm-load": ReportTable(
            "Alarm load",
            f"{counted(total, 'alarm')}. {load}".strip(),
            Listing(
                ("Code", "Text", "Alarms", "% of all", "Chattering"),
                [(e.code, e.text, e.alarms, round(100 * e.alarms / total, 1), e.chattering) for e in report.offenders],
            ),
        ),
        "floods": ReportTable(
            "Floods",
            f"More than {FLOOD_ABOVE} alarms on one conveyor in ten minutes.",
            alarm_report.floods(report.log) if report.log else Listing(("From",), []),
        ),
        "incidents": ReportTable("Incidents", "The latest first.", incident_listing(report, report.incidents[::-1])),
    }


def incident_listing(report: PlantReport, incidents: Sequence[PlantIncident]) -> Listing:
    def row(each: PlantIncident) -> tuple[object, ...]:
        facts, is_said = each.facts, report.cause_of(each) == each.diagnosis.cause and each.diagnosis.confidence
        who = (
            f"verified by {each.named_by}".removesuffix(" by ")
            if each.named
            else f"the agent, {each.diagnosis.confidence:.0%}" * bool(is_said)
        )
        likes = ", ".join(map(str, each.diagnosis.likes))
        return (
            each.asset,
            each.number,
            _at(facts.start_t),
            _at(facts.end_t),
            _minutes(facts.downtime_s),
            report.title_of(each),
            who,
            likes,
        )

    return Listing(
        ("Conveyor", "Incident", "Start", "End", "Downtime, min", "Cause", "Who says so", "Like incidents"),
        list(map(row, incidents)),
    )


def _figures(report: PlantReport, trouble: IncidentGroup) -> tuple[object, ...]:
    between_s = trouble.between_failures_s(report.coverage)
    times = (
        _minutes(trouble.downtime_s),
        _minutes(trouble.lasted_s),
        between_s and round(between_s / 3600, 1),
        _minutes(trouble.to_repair_s),
    )
    return len(trouble.incidents), trouble.verified, *times


def _minutes(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds / 60, 1)


def _at(t: float) -> str:
    return str(moment(t))


def report_html(report: PlantReport, *, whole: bool = True) -> str:
    """A file that prints; or for the page, only its article, without the list of incidents."""
    shown = []
    for name, table in report_tables(report).items():
        if whole or name != "incidents":
            columns, rows = table.listing.shown(PRINTED_INCIDENTS if name == "incidents" else SHOWN_ROWS)
            shown.append((table, columns, rows, len(list(table.listing.rows))))
    values = {"report": report, "findings": findings(report), "tables": shown, "made": f"{datetime.now():%Y-%m-%d}"}
    return render("plant_report.html" if whole else "plant_article.html", **values)
