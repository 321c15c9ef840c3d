"""The report on a plant's history: its findings in sentences, and its tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from agent import durations
from beltwatch.history import alarm_report
from beltwatch.history.rates import TARGET_PER_PERIOD, floods_of
from beltwatch.history.record import IncidentRecord
from beltwatch.history.report import IncidentGroup, PlantReport
from beltwatch.history.trends import WEEK_S
from beltwatch.reports.document import Bullets, Cell, Document, Paragraph, Table, note, strong
from beltwatch.reports.wording import capitalised, counted

SHOWN_ROWS = 15
SHOWN_INCIDENTS = 300
MOST_WORSENING = 3
NOISY_SHARE = 0.2
LEAST_NOISY_ALARMS = 10
DOWNTIME = "Downtime, min"
GROUP_COLUMNS = ("Incidents", "Verified", DOWNTIME, "In alarm, min", "Between failures, h", "To repair, min")


def plant_report(report: PlantReport, *, with_incidents: bool = True) -> Document:
    """What `beltwatch report` prints. The page lists the incidents on a tab of their own."""
    weightiest, *others = findings(report)
    tables = [
        _causes(report),
        _conveyors(report),
        _worsening(report),
        _returned(report),
        _alarm_load(report),
        alarm_report.floods(report.timed_log),
    ]
    tables = [replace(table, limit=SHOWN_ROWS) for table in tables]
    if with_incidents:
        tables.append(incident_table(report, report.incidents[::-1]))
    clock = f"in {report.zone} time" if report.zone.is_known else "on the plant's own clock"
    period = f"From {report.first_day} to {report.last_day}, {clock}."
    return Document(
        f"{report.plant}: downtime and alarms",
        [Bullets([strong(weightiest), *others]), *(Paragraph(note(notice)) for notice in report.notices), *tables],
        subtitle=note(f"{period} Made on {date.today()} from imported files."),
        footer="Downtime is the time that an E-stop, a trip or a stop alarm was in, or that the signals show the belt "
        "standing during an incident. A dash means that the records do not say.",
        label="Report",
    )


def findings(report: PlantReport) -> list[str]:
    """The few things that a reader should know, the weightiest first."""
    if not report.incidents and not report.log:
        return ["Nothing was found in these dates." if report.coverage.spans else "No import covers these dates."]
    topics = (_on_downtime, _on_worsening, _on_returns, _on_alarm_load, _on_verified_causes)
    return [sentence for topic in topics for sentence in topic(report)]


def _on_downtime(report: PlantReport) -> Iterator[str]:
    if not report.incidents:
        yield "The alarms have dates but no time of day, so they make no incidents."
        return
    incidents = counted(len(report.incidents), "incident")
    unknown = sum(incident.downtime_s is None for incident in report.incidents)
    costly = [group for group in report.troubles if group.downtime_s]
    if not costly:
        were = "was" if len(report.incidents) == 1 else "were"
        stops = "the records do not say for how long they stopped a conveyor" if unknown else "none stopped a conveyor"
        commonest = max(report.troubles, key=lambda group: len(group.incidents))
        times = counted(len(commonest.incidents), "time")
        yield f"There {were} {incidents}; {stops}. {_name(commonest)} came most often: {times}."
        return
    worst, total_s = costly[0], sum(group.downtime_s or 0 for group in costly)
    share = f"{(worst.downtime_s or 0) / total_s:.0%} of {durations.exact(total_s)}"
    sentence = f"{_name(worst)} cost the most: {_cost(worst)} of downtime, which is {share} in all."
    for conveyor, count in report.holds_up(worst).most_common(2):
        sentence += f" It held up {conveyor} {counted(count, 'time')}."
    yield sentence
    if len(costly) > 1:
        yield f"Next came {_name(costly[1])}: {_cost(costly[1])}."
    if unknown:
        yield f"For {unknown:,} of the {incidents}, the records do not say whether or how long the conveyor stood."


def _on_worsening(report: PlantReport) -> Iterator[str]:
    own = [group for group in report.worsening if (group.conveyor, group.incidents[0].number) not in report.held_up_by]
    step = _step(report)
    for group in own[:MOST_WORSENING]:
        counts = ", ".join(str(count) for count in report.counts(group) if count is not None)
        yield f"{_name(group)} is getting worse: {step} by {step}, it came {counts} times."


def _on_returns(report: PlantReport) -> Iterator[str]:
    group = max(report.troubles, key=lambda group: len(group.returns), default=None)
    if group and group.returns:
        stops = counted(len(group.stops), "stop")
        yield f"{_name(group)} was back within a day after {len(group.returns):,} of its {stops}."


def _on_alarm_load(report: PlantReport) -> Iterator[str]:
    log = report.log
    if not log:
        return
    noisiest = report.offenders[0]
    if noisiest.alarms >= max(LEAST_NOISY_ALARMS, NOISY_SHARE * len(log)):
        share = noisiest.alarms / len(log)
        yield f"One alarm, “{noisiest.text or noisiest.code}”, makes up {share:.0%} of all {len(log):,}."
    log = report.timed_log
    if log and (floods := floods_of(log)):
        worst = floods[0]
        largest = f"{worst.alarms:,} alarms on {log.machine[worst.first]} from {log.shown(worst.first)[:16]}"
        yield f"The alarms came in {counted(len(floods), 'flood')}. The largest had {largest}."


def _on_verified_causes(report: PlantReport) -> Iterator[str]:
    count = len(report.incidents)
    verified = sum(group.verified for group in report.troubles)
    if verified:
        sentence = f"People have verified the cause of {verified:,} of {counted(count, 'incident')}."
        if verified < count:
            sentence += " The other causes are the agent's reading of the records."
        yield sentence
    elif count:
        yield "Nobody has verified a cause yet: they are all the agent's reading of the records."


def _name(group: IncidentGroup) -> str:
    return f"{capitalised(group.title.removeprefix('cause unknown: '))} on {group.conveyor}"


def _cost(group: IncidentGroup) -> str:
    return f"{counted(len(group.incidents), 'incident')} and {durations.exact(group.downtime_s or 0)}"


def _step(report: PlantReport) -> str:
    return "week" if report.coverage.step_s == WEEK_S else "day"


def _causes(report: PlantReport) -> Table:
    rows = [(group.conveyor, group.title, *_group_cells(group)) for group in report.troubles]
    about = "A failure is an incident that stopped the conveyor. Times between failures include nights and weekends."
    columns = ("Conveyor", "Cause", *GROUP_COLUMNS)
    return Table(columns, rows, "Downtime by cause", about, name="causes", bar_column=DOWNTIME)


def _conveyors(report: PlantReport) -> Table:
    rows = [(group.conveyor, *_group_cells(group)) for group in report.conveyors]
    return Table(("Conveyor", *GROUP_COLUMNS), rows, "Downtime by conveyor", name="conveyors", bar_column=DOWNTIME)


def _group_cells(group: IncidentGroup) -> tuple[Cell, ...]:
    return (
        len(group.incidents),
        group.verified,
        _minutes(group.downtime_s),
        _minutes(group.lasted_s),
        _hours(group.between_failures_s),
        _minutes(group.to_repair_s),
    )


def _worsening(report: PlantReport) -> Table:
    steps = [f"{report.zone.local(start_t):%d %b}" for start_t, _ in report.steps]
    return Table(
        ("Conveyor", "Cause", *steps),
        [(group.conveyor, group.title, *report.counts(group)) for group in report.worsening],
        title="What is getting worse",
        about=f"Incidents a {_step(report)}, where they rise by more than chance usually gives.",
        empty="Nothing is rising by more than chance." if len(steps) > 1 else "The period is too short to tell.",
        name="worsening",
    )


def _returned(report: PlantReport) -> Table:
    returns = [(group, stop.end_t, back.start_t) for group in report.troubles for stop, back in group.returns]
    rows = [
        (
            group.conveyor,
            group.title,
            str(report.zone.local(end_t)),
            str(report.zone.local(back_t)),
            _hours(max(0, back_t - end_t)),
        )
        for group, end_t, back_t in sorted(returns, key=lambda found: -found[2])
    ]
    return Table(
        ("Conveyor", "Cause", "Running again", "Back at", "Hours later"),
        rows,
        title="Faults that returned after a repair",
        about="The conveyor stood and was started again, and the same trouble was back within a day.",
        name="returned",
    )


def _alarm_load(report: PlantReport) -> Table:
    total = len(report.log or ())
    about = f"{counted(total, 'alarm')}."
    if rates := report.rates:
        about += f" {rates.mean:.2g} in ten minutes on a conveyor, and {rates.peak:,} at most;"
        about += f" the usual target is about {TARGET_PER_PERIOD}."
    rows = [
        (offender.code, offender.text, offender.alarms, round(100 * offender.alarms / total, 1), offender.chattering)
        for offender in report.offenders
    ]
    return Table(("Code", "Text", "Alarms", "% of all", "Chattering"), rows, "Alarm load", about, name="alarm-load")


def incident_table(report: PlantReport, incidents: Sequence[IncidentRecord]) -> Table:
    """Some of a report's incidents, which should be given with the latest first."""
    rows = [
        (
            incident.conveyor,
            incident.number,
            str(report.zone.local(incident.start_t)),
            str(report.zone.local(incident.end_t)),
            _minutes(incident.downtime_s),
            report.title_of(incident),
            _source_of_cause(report, incident),
            ", ".join(map(str, incident.diagnosis.likes)),
        )
        for incident in incidents
    ]
    columns = ("Conveyor", "Incident", "Start", "End", DOWNTIME, "Cause", "Who says so", "Like incidents")
    return Table(columns, rows, "Incidents", "The latest first.", name="incidents", limit=SHOWN_INCIDENTS)


def _source_of_cause(report: PlantReport, incident: IncidentRecord) -> str:
    if incident.verified:
        return f"verified by {incident.verified.who}" if incident.verified.who else "verified"
    diagnosis = incident.diagnosis
    if diagnosis.confidence and report.cause_of(incident) == diagnosis.cause:
        return f"the agent, {diagnosis.confidence:.0%}"
    return ""


def _minutes(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds / 60, 1)


def _hours(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds / 3600, 1)
