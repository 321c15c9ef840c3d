"""An analysis as JSON, as headline figures and as tables. The command and the page show the same ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from beltwatch.history.analysis import Analysis, collector_paused
from beltwatch.history.leads import WINDOW_S
from beltwatch.history.rates import FLOOD_ABOVE, FLOOD_TARGET, STALE_TARGET, TARGET_PER_PERIOD, floods_of, most_stale
from beltwatch.inputs.logs.records import Ints, Log
from beltwatch.reports.csv import Listing

LISTED_LINES = 10
ARROW = " → "


@dataclass(frozen=True, slots=True)
class Figure:
    name: str
    value: str
    target: str
    over: bool = False


def to_json(analysis: Analysis) -> dict[str, Any]:
    """The public form, as `analyze --json` prints it."""
    log, rates, forecasts = analysis.log, analysis.rates, analysis.forecasts
    with collector_paused():
        incidents = list(_incidents_json(analysis))
    return {
        "alarms": len(log),
        "codes": len(log.code.names),
        "machines": len(log.machine.names),
        "first": log.iso(0),
        "last": log.iso(-1),
        "clock": log.clock,
        "columns": {role: " + ".join(names) or None for role, names in log.columns.items()},
        "notes": analysis.notes,
        "skipped": {each.reason: len(each.lines) for each in log.skipped},
        "first_lines": {each.reason: each.lines[:LISTED_LINES].tolist() for each in log.skipped},
        "mean_per_10_min": rates and round(rates.mean, 4),
        "peak_per_10_min": rates and rates.peak,
        "flood_periods": rates and rates.flood_periods,
        "offenders": [
            {
                "code": each.code,
                "text": each.text,
                "alarms": each.alarms,
                "chattering": each.chattering if rates else None,
                "stale": each.stale if analysis.knows_ends else None,
            }
            for each in analysis.offenders
        ],
        "next_alarm_accuracy": forecasts and forecasts.accuracy,
        "leads_to": [{"from": each.earlier, "to": each.later} for each in analysis.leads],
        "sequences": [{"codes": each.codes, "incidents": each.incidents} for each in analysis.sequences],
        "incidents": incidents,
    }


def _incidents_json(analysis: Analysis) -> Iterator[dict[str, Any]]:
    log, history = analysis.log, analysis.history
    if history is None:
        return
    first = history.first_rows
    for machine, start, codes, seen_before, most_like in zip(
        log.machine.take(first).tolist(),
        log.clock.isos(log.t[first], log.offset_s[first]),
        history.codes(log),
        history.seen_before.tolist(),
        history.most_like.tolist(),
        strict=True,
    ):
        yield {
            "machine": machine or None,
            "start": start,
            "codes": codes,
            "seen_before": seen_before,
            "most_like": None if most_like < 0 else most_like,
        }


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def overview(analysis: Analysis) -> str:
    log = analysis.log
    machines = f" on {counted(len(log.machine.names), 'machine')}" if any(log.machine.names) else ""
    codes = counted(len(log.code.names), "code")
    return f"{counted(len(log), 'alarm')} of {codes}{machines}, from {log.shown(0)} to {log.shown(-1)}."


def figures(analysis: Analysis) -> list[Figure]:
    rates, history, forecasts = analysis.rates, analysis.history, analysis.forecasts
    if rates is None or history is None or forecasts is None:
        return []
    chattering = sum(each.chattering > 0 for each in analysis.offenders)
    stale = sum(each.stale for each in analysis.offenders)
    most = most_stale(analysis.log)
    each = " a machine" * (len(analysis.log.machine.names) > 1)
    mean = f"{rates.mean:.2g}" if rates.mean < 10 else f"{rates.mean:,.0f}"
    return [
        Figure("Alarms in 10 min", mean, f"target: about {TARGET_PER_PERIOD}{each}", rates.mean > TARGET_PER_PERIOD),
        Figure(
            "Flood periods",
            f"{rates.flood_periods:,}",
            f"over {FLOOD_ABOVE} in 10 min; {rates.flood_share:.2%} of periods; target: under {FLOOD_TARGET:.0%}",
            rates.flood_share >= FLOOD_TARGET,
        ),
        Figure("Chattering codes", f"{chattering:,}", "3 in a minute; target: 0", chattering > 0),
        Figure(
            "Stale alarms",
            f"{stale:,}",
            f"active over 24 h; at most {most} at once; target: under {STALE_TARGET}",
            most >= STALE_TARGET,
        )
        if analysis.knows_ends
        else Figure("Stale alarms", "unknown", "the log gives no ends"),
        Figure("Incidents", f"{len(history):,}", f"{np.mean(history.seen_before > 0):.0%} seen before"),
        Figure("Next alarm guessed", f"{forecasts.accuracy:.1%}", f"of the last {counted(forecasts.scored, 'alarm')}"),
    ]


def skip_reasons(log: Log) -> Listing:
    def first(lines: Ints) -> str:
        return ", ".join(map(str, lines[:LISTED_LINES])) + ", ..." * (len(lines) > LISTED_LINES)

    rows = [(each.reason, len(each.lines), first(each.lines)) for each in log.skipped]
    return Listing(("What they are", "Rows", "Lines"), rows)


def skipped(analysis: Analysis) -> Listing:
    every = sorted((line, each.reason) for each in analysis.log.skipped for line in each.lines.tolist())
    return Listing(("Line", "Skipped because"), every)


def alarms(log: Log, first: int | None = None) -> Listing:
    rows = np.arange(len(log))[:first]
    labels = (each.take(rows).tolist() for each in (log.machine, log.code, log.text))
    return Listing(("Time", "Machine", "Code", "Text"), list(zip(log.all_shown(rows), *labels, strict=True)))


def offenders(analysis: Analysis) -> Listing:
    total, timed, ends = len(analysis.log), analysis.rates is not None, analysis.knows_ends
    rows = (
        (each.code, each.text, each.alarms, round(100 * each.alarms / total, 1))
        + (each.chattering,) * timed
        + (each.stale,) * ends
        for each in analysis.offenders
    )
    return Listing(("Code", "Text", "Alarms", "% of all") + ("Chattering",) * timed + ("Stale",) * ends, rows)


def floods(log: Log) -> Listing:
    rows = (
        (log.shown(each.first), log.shown(each.last), log.machine[each.first], each.alarms, each.commonest)
        for each in floods_of(log)
    )
    return Listing(("From", "To", "Machine", "Alarms", "Commonest alarm"), list(rows))


def rates(analysis: Analysis) -> Listing:
    load, log = analysis.rates, analysis.log
    if load is None:
        return Listing(("From",), [])
    starts = log.clock.isos(load.starts_t, np.full(len(load.starts_t), np.nan))
    rows = zip(starts, load.means.round(3).tolist(), load.peaks.tolist(), strict=True)
    return Listing(("From", "Mean alarms on a machine in 10 min", "Most alarms on a machine in 10 min"), rows)


def incidents(analysis: Analysis, last: int | None = None) -> Listing:
    """People count incidents from 1."""
    log, history = analysis.log, analysis.history

    def rows() -> Iterator[Sequence[object]]:
        if history is None:
            return
        listed = np.arange(len(history))[-(last or 0) :]
        for incident, start in zip(listed.tolist(), log.all_shown(history.first_rows[listed]), strict=True):
            own, like = history.rows_of(incident), int(history.most_like[incident])
            yield (
                incident + 1,
                start,
                log.machine[own[0]],
                len(own),
                ", ".join(log.code.names[code] for code in dict.fromkeys(log.code.index[own].tolist())),
                int(history.seen_before[incident]),
                like + 1 if like >= 0 else None,
            )

    return Listing(
        ("Incident", "Start", "Machine", "Alarms", "Codes", "Seen before", "Closest earlier incident"), rows()
    )


def _in_words(analysis: Analysis, *codes: str) -> str:
    return ARROW.join(analysis.words.get(code, code) for code in codes) if analysis.words else ""


def sequences(analysis: Analysis) -> Listing:
    log, firsts = analysis.log, analysis.history.first_rows.tolist() if analysis.history else []
    rows = (
        (ARROW.join(each.codes), each.incidents, log.shown(firsts[each.last]), _in_words(analysis, *each.codes))
        for each in analysis.sequences
    )
    return Listing(("Sequence", "Incidents", "Last came", "In words"), rows)


def leads(analysis: Analysis) -> Listing:
    rows = (
        (
            each.earlier,
            each.later,
            round(each.explained),
            each.followed,
            each.reversed,
            _in_words(analysis, each.earlier, each.later),
        )
        for each in analysis.leads
    )
    return Listing(
        (
            "Code",
            "Leads to",
            "Alarms put down to it",
            f"Followed within {WINDOW_S // 60} min",
            "Came the other way round",
            "In words",
        ),
        rows,
    )


def next_alarms(analysis: Analysis) -> Listing:
    upcoming = analysis.forecasts.upcoming if analysis.forecasts else {}
    rows = (
        (
            machine,
            first.code,
            round(100 * first.p),
            ", ".join(f"{each.code} ({each.p:.0%})" for each in others if each.p >= 0.01),
        )
        for machine, (first, *others) in upcoming.items()
    )
    return Listing(("Machine", "Likely next", "% likely", "Or else"), rows)


EXPORTS: dict[str, Callable[[Analysis], Listing]] = {
    "alarms": lambda analysis: alarms(analysis.log),
    "codes": offenders,
    "rates": rates,
    "floods": lambda analysis: floods(analysis.log),
    "incidents": incidents,
    "sequences": sequences,
    "leads-to": leads,
    "next-alarm": next_alarms,
    "skipped": skipped,
}
