"""An analysis as JSON, as headline figures and as tables. The command and the page show the same ones."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from beltwatch.formats.spreadsheets import to_csv
from beltwatch.history.analysis import Analysis, collector_paused
from beltwatch.history.incidents import NamedCauses
from beltwatch.history.leads import WINDOW_S
from beltwatch.history.rates import FLOOD_ABOVE, TARGET_PER_PERIOD
from beltwatch.inputs.logs.records import Ints

LISTED_LINES = 10
ARROW = " → "


@dataclass(frozen=True, slots=True)
class Figure:
    name: str
    value: str
    target: str
    over: bool = False


@dataclass(frozen=True, slots=True)
class Listing:
    columns: tuple[str, ...]
    rows: Iterable[Sequence[object]]

    def shown(self, limit: int | None = None) -> tuple[list[str], list[list[object]]]:
        """The first rows, without the columns that are empty in all of them."""
        rows = list(islice(self.rows, limit))
        used = [n for n in range(len(self.columns)) if any(row[n] not in ("", None) for row in rows)]
        return [self.columns[n] for n in used], [[row[n] for n in used] for row in rows]

    def csv(self) -> bytes:
        return to_csv(self.columns, self.rows)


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
    each = " a machine" * (len(analysis.log.machine.names) > 1)
    mean = f"{rates.mean:.2g}" if rates.mean < 10 else f"{rates.mean:,.0f}"
    return [
        Figure("Alarms in 10 min", mean, f"target: about {TARGET_PER_PERIOD}{each}", rates.mean > TARGET_PER_PERIOD),
        Figure(
            "Flood periods",
            f"{rates.flood_periods:,}",
            f"over {FLOOD_ABOVE} in 10 min; target: 0",
            rates.flood_periods > 0,
        ),
        Figure("Chattering codes", f"{chattering:,}", "3 in a minute; target: 0", chattering > 0),
        Figure("Stale alarms", f"{stale:,}", "active over 24 h; target: 0", stale > 0)
        if analysis.knows_ends
        else Figure("Stale alarms", "unknown", "the log gives no ends"),
        Figure("Incidents", f"{len(history):,}", f"{np.mean(history.seen_before > 0):.0%} seen before"),
        Figure("Next alarm guessed", f"{forecasts.accuracy:.1%}", f"of the last {counted(forecasts.scored, 'alarm')}"),
    ]


def skip_reasons(analysis: Analysis) -> Listing:
    def first(lines: Ints) -> str:
        return ", ".join(map(str, lines[:LISTED_LINES])) + ", ..." * (len(lines) > LISTED_LINES)

    rows = [(each.reason, len(each.lines), first(each.lines)) for each in analysis.log.skipped]
    return Listing(("Skipped because", "Rows", "Lines"), rows)


def skipped(analysis: Analysis) -> Listing:
    every = sorted((line, each.reason) for each in analysis.log.skipped for line in each.lines.tolist())
    return Listing(("Line", "Skipped because"), every)


def alarms(analysis: Analysis, rows: Ints | None = None) -> Listing:
    log = analysis.log
    rows = np.arange(len(log)) if rows is None else rows
    labels = (each.take(rows).tolist() for each in (log.machine, log.code, log.text))
    return Listing(("Time", "Machine", "Code", "Text"), zip(log.all_shown(rows), *labels, strict=True))


def offenders(analysis: Analysis) -> Listing:
    total, timed, ends = len(analysis.log), analysis.rates is not None, analysis.knows_ends
    rows = (
        (each.code, each.text, each.alarms, round(100 * each.alarms / total, 1))
        + (each.chattering,) * timed
        + (each.stale,) * ends
        for each in analysis.offenders
    )
    return Listing(("Code", "Text", "Alarms", "% of all") + ("Chattering",) * timed + ("Stale",) * ends, rows)


def matching(analysis: Analysis, text: str) -> Ints:
    """The incidents with a machine or a code of this name, or else with a code or a text that holds it."""
    log, history, text = analysis.log, analysis.history, text.casefold()
    if history is None or not text:
        return np.arange(len(history or ()))
    rows = np.zeros(len(log), dtype=bool)
    for labels in (log.machine, log.code):
        rows |= labels.where(lambda name: name.casefold() == text)
    for labels in () if rows.any() else (log.machine, log.code, log.text):
        rows |= labels.where(lambda name: text in name.casefold())
    return np.flatnonzero(np.logical_or.reduceat(rows[history.rows], history.bounds[:-1]))


def incidents(analysis: Analysis, named: Mapping[int, str] | None = None, only: Ints | None = None) -> Listing:
    """People count incidents from 1."""
    log, history = analysis.log, analysis.history

    def rows() -> Iterator[Sequence[object]]:
        if history is None:
            return
        causes = NamedCauses(log, history, named or {})
        listed = np.arange(len(history)) if only is None else only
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
                causes.words(incident),
            )

    return Listing(("Incident", "Start", "Machine", "Alarms", "Codes", "Seen before", "Most like", "Cause"), rows())


def _in_words(analysis: Analysis, *codes: str) -> str:
    return ARROW.join(analysis.words.get(code, code) for code in codes) if analysis.words else ""


def sequences(analysis: Analysis) -> Listing:
    rows = (
        (ARROW.join(each.codes), each.incidents, each.last + 1, _in_words(analysis, *each.codes))
        for each in analysis.sequences
    )
    return Listing(("Sequence", "Incidents", "Last in", "In words"), rows)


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
    return Listing(("Code", "Leads to", "Explains", f"Within {WINDOW_S // 60} min", "In reverse", "In words"), rows)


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
    "alarms": alarms,
    "codes": offenders,
    "incidents": incidents,
    "sequences": sequences,
    "leads-to": leads,
    "next-alarm": next_alarms,
    "skipped": skipped,
}
