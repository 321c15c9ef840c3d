"""The report on an alarm log: its document, its tables and its JSON."""

from typing import Any

import numpy as np

from beltwatch.history.analysis import Analysis, collector_paused
from beltwatch.history.leads import WINDOW_S
from beltwatch.history.rates import FLOOD_ABOVE, FLOOD_TARGET, STALE_TARGET, TARGET_PER_PERIOD, floods_of, most_stale
from beltwatch.inputs.logs.records import Log
from beltwatch.reports.document import Cell, Document, Figure, Figures, Paragraph, Table
from beltwatch.reports.wording import counted

LISTED_LINES = 10
LATEST_INCIDENTS = 10
ARROW = " → "


def alarm_report(analysis: Analysis) -> Document:
    """What `beltwatch analyze` prints."""
    log = analysis.log
    scope = f"{counted(len(log), 'alarm')} of {counted(len(log.code.names), 'code')}"
    if any(log.machine.names):
        scope += f" on {counted(len(log.machine.names), 'machine')}"
    columns = ", ".join(f"{role} = {' + '.join(names) or 'none'}" for role, names in log.columns.items())
    return Document(
        f"{scope}, from {log.shown(0)} to {log.shown(-1)}.",
        [
            *map(Paragraph, analysis.notes),
            skip_reasons(log),
            figures(analysis),
            floods(log),
            offenders(analysis),
            sequences(analysis),
            leads(analysis),
            incidents(analysis, LATEST_INCIDENTS),
            next_alarms(analysis),
        ],
        subtitle=f"Columns: {columns}",
    )


def exports(analysis: Analysis) -> list[Table]:
    """The tables that `analyze --export` writes."""
    of_the_log = [table(analysis.log) for table in (alarms, floods, skipped_lines)]
    return of_the_log + [table(analysis) for table in (offenders, rates, incidents, sequences, leads, next_alarms)]


def figures(analysis: Analysis) -> Figures:
    """The headline numbers. A log with no times of day has none."""
    title = "Against the usual targets"
    load, history, forecasts = analysis.rates, analysis.history, analysis.forecasts
    if load is None or history is None or forecasts is None:
        return Figures(title, [])
    mean = f"{load.mean:.2g}" if load.mean < 10 else f"{load.mean:,.0f}"
    target = f"target: about {TARGET_PER_PERIOD}"
    if len(analysis.log.machine.names) > 1:
        target += " a machine"
    flooding = f"over {FLOOD_ABOVE} in 10 min; {load.flood_share:.2%} of periods; target: under {FLOOD_TARGET:.0%}"
    chattering = sum(offender.chattering > 0 for offender in analysis.offenders)
    guessed_among = f"of the last {counted(forecasts.scored, 'alarm')}"
    return Figures(
        title,
        [
            Figure("Alarms in 10 min", mean, target, load.mean > TARGET_PER_PERIOD),
            Figure("Flood periods", f"{load.flood_periods:,}", flooding, load.flood_share >= FLOOD_TARGET),
            Figure("Chattering codes", f"{chattering:,}", "3 in a minute; target: 0", chattering > 0),
            _stale_alarms(analysis),
            Figure("Incidents", f"{len(history):,}", f"{np.mean(history.seen_before > 0):.0%} seen before"),
            Figure("Next alarm guessed", f"{forecasts.accuracy:.1%}", guessed_among),
        ],
    )


def _stale_alarms(analysis: Analysis) -> Figure:
    if not analysis.knows_ends:
        return Figure("Stale alarms", "unknown", "the log gives no ends")
    stale = sum(offender.stale for offender in analysis.offenders)
    at_once = most_stale(analysis.log)
    about = f"active over 24 h; at most {at_once} at once; target: under {STALE_TARGET}"
    return Figure("Stale alarms", f"{stale:,}", about, at_once >= STALE_TARGET)


def skip_reasons(log: Log) -> Table:
    """Why rows of the file were skipped, with the first lines for each reason."""
    rows = []
    for skipped in log.skipped:
        lines = ", ".join(map(str, skipped.lines[:LISTED_LINES]))
        if len(skipped.lines) > LISTED_LINES:
            lines += ", ..."
        rows.append((skipped.reason, len(skipped.lines), lines))
    return Table(("What they are", "Rows", "Lines"), rows, "Rows that are no alarms", empty="Every row is an alarm.")


def skipped_lines(log: Log) -> Table:
    rows = sorted((line, skipped.reason) for skipped in log.skipped for line in skipped.lines.tolist())
    return Table(("Line", "Skipped because"), rows, name="skipped")


def alarms(log: Log, first: int | None = None) -> Table:
    """Every alarm, or only so many of the first."""
    rows = np.arange(len(log))[:first]
    labels = (column.take(rows).tolist() for column in (log.machine, log.code, log.text))
    cells = list(zip(log.all_shown(rows), *labels, strict=True))
    return Table(("Time", "Machine", "Code", "Text"), cells, "Alarms", name="alarms")


def offenders(analysis: Analysis) -> Table:
    """Each code with its count. The columns that this log cannot give are left out."""
    columns = ["Code", "Text", "Alarms", "% of all"]
    if analysis.rates:
        columns.append("Chattering")
    if analysis.knows_ends:
        columns.append("Stale")
    rows = []
    for offender in analysis.offenders:
        cells: dict[str, Cell] = {
            "Code": offender.code,
            "Text": offender.text,
            "Alarms": offender.alarms,
            "% of all": round(100 * offender.alarms / len(analysis.log), 1),
            "Chattering": offender.chattering,
            "Stale": offender.stale,
        }
        rows.append([cells[column] for column in columns])
    return Table(columns, rows, "Every code, the worst first", name="codes")


def floods(log: Log | None) -> Table:
    rows = []
    if log:
        rows = [
            (log.shown(flood.first), log.shown(flood.last), log.machine[flood.first], flood.alarms, flood.commonest)
            for flood in floods_of(log)
        ]
    about = f"More than {FLOOD_ABOVE} alarms on one conveyor in ten minutes."
    return Table(("From", "To", "Machine", "Alarms", "Commonest alarm"), rows, "Floods", about, name="floods")


def rates(analysis: Analysis) -> Table:
    rows = []
    if load := analysis.rates:
        starts = analysis.log.clock.isos(load.starts_t, np.full(len(load.starts_t), np.nan))
        rows = list(zip(starts, load.means.round(3).tolist(), load.peaks.tolist(), strict=True))
    columns = ("From", "Mean alarms on a machine in 10 min", "Most alarms on a machine in 10 min")
    return Table(columns, rows, "Alarm rate", name="rates")


def incidents(analysis: Analysis, latest: int | None = None) -> Table:
    """Every incident, or only so many of the latest. They are numbered from 1."""
    log, history = analysis.log, analysis.history
    rows = []
    if history is not None:
        listed = np.arange(len(history))[-(latest or 0) :]
        for incident, start in zip(listed.tolist(), log.all_shown(history.first_rows[listed]), strict=True):
            own = history.rows_of(incident)
            codes = ", ".join(log.code.names[code] for code in dict.fromkeys(log.code.index[own].tolist()))
            like = int(history.most_like[incident])
            closest = like + 1 if like >= 0 else None
            seen_before = int(history.seen_before[incident])
            rows.append((incident + 1, start, log.machine[own[0]], len(own), codes, seen_before, closest))
    columns = ("Incident", "Start", "Machine", "Alarms", "Codes", "Seen before", "Closest earlier incident")
    return Table(columns, rows, "Latest incidents", name="incidents")


def sequences(analysis: Analysis) -> Table:
    first_rows = analysis.history.first_rows.tolist() if analysis.history else []
    rows = [
        (
            ARROW.join(sequence.codes),
            sequence.incidents,
            analysis.log.shown(first_rows[sequence.last]),
            _in_words(analysis, *sequence.codes),
        )
        for sequence in analysis.sequences
    ]
    return Table(
        ("Sequence", "Incidents", "Last came", "In words"),
        rows,
        title="Recurring sequences",
        about="Runs of codes that came in several incidents, ranked by how far they beat chance.",
        empty="No run of codes came twice.",
        name="sequences",
    )


def leads(analysis: Analysis) -> Table:
    rows = []
    for lead in analysis.leads:
        words = _in_words(analysis, lead.earlier, lead.later)
        rows.append((lead.earlier, lead.later, round(lead.explained), lead.followed, lead.reversed, words))
    followed = f"Followed within {WINDOW_S // 60} min"
    return Table(
        ("Code", "Leads to", "Alarms put down to it", followed, "Came the other way round", "In words"),
        rows,
        title="Which alarms lead to which",
        about="Each alarm is shared out between chance and the codes that came up to five minutes before it on its "
        "machine. “Alarms put down to it” is how many fall to this pair, less the reverse. "
        "Order in time is no proof of cause.",
        empty="",
        name="leads-to",
    )


def next_alarms(analysis: Analysis) -> Table:
    upcoming = analysis.forecasts.upcoming if analysis.forecasts else {}
    rows = []
    for machine, (likeliest, *others) in upcoming.items():
        or_else = ", ".join(f"{other.code} ({other.p:.0%})" for other in others if other.p >= 0.01)
        rows.append((machine, likeliest.code, round(100 * likeliest.p), or_else))
    columns = ("Machine", "Likely next", "% likely", "Or else")
    return Table(columns, rows, "The likely next alarm", "After the last alarm.", name="next-alarm")


def _in_words(analysis: Analysis, *codes: str) -> str:
    return ARROW.join(analysis.words.get(code, code) for code in codes) if analysis.words else ""


def to_json(analysis: Analysis) -> dict[str, Any]:
    """What `analyze --json` prints."""
    log, load, forecasts = analysis.log, analysis.rates, analysis.forecasts
    with collector_paused():
        every_incident = _incidents_json(analysis)
    return {
        "alarms": len(log),
        "codes": len(log.code.names),
        "machines": len(log.machine.names),
        "first": log.iso(0),
        "last": log.iso(-1),
        "clock": log.clock,
        "columns": {role: " + ".join(names) or None for role, names in log.columns.items()},
        "notes": analysis.notes,
        "skipped": {skipped.reason: len(skipped.lines) for skipped in log.skipped},
        "first_lines": {skipped.reason: skipped.lines[:LISTED_LINES].tolist() for skipped in log.skipped},
        "mean_per_10_min": round(load.mean, 4) if load else None,
        "peak_per_10_min": load.peak if load else None,
        "flood_periods": load.flood_periods if load else None,
        "offenders": [
            {
                "code": offender.code,
                "text": offender.text,
                "alarms": offender.alarms,
                "chattering": offender.chattering if load else None,
                "stale": offender.stale if analysis.knows_ends else None,
            }
            for offender in analysis.offenders
        ],
        "next_alarm_accuracy": forecasts.accuracy if forecasts else None,
        "leads_to": [{"from": lead.earlier, "to": lead.later} for lead in analysis.leads],
        "sequences": [{"codes": sequence.codes, "incidents": sequence.incidents} for sequence in analysis.sequences],
        "incidents": every_incident,
    }


def _incidents_json(analysis: Analysis) -> list[dict[str, Any]]:
    log, history = analysis.log, analysis.history
    if history is None:
        return []
    first = history.first_rows
    columns = zip(
        log.machine.take(first).tolist(),
        log.clock.isos(log.t[first], log.offset_s[first]),
        history.codes(log),
        history.seen_before.tolist(),
        history.most_like.tolist(),
        strict=True,
    )
    return [
        {
            "machine": machine or None,
            "start": start,
            "codes": codes,
            "seen_before": seen_before,
            "most_like": None if most_like < 0 else most_like,
        }
        for machine, start, codes, seen_before, most_like in columns
    ]
