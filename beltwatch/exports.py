"""History as CSV. Every row carries the safety notice, since rows get copied out alone."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from beltwatch import SAFETY_NOTICE
from beltwatch.spreadsheets import to_csv
from beltwatch.store.records import Advisory, AlarmRecord, AuditEntry, LedgerRow
from sim.events import day_and_clock


def advisory_fields(advisory: Advisory) -> dict[str, Any]:
    """The public form, as `review --json` prints it."""
    advice = advisory.advice
    return {
        "id": advisory.id,
        "line": advisory.line,
        "run": advisory.run,
        "t": advisory.t,
        "incident": advisory.incident,
        "status": advisory.status,
        "incident_over": advisory.incident_over,
        "cause": advice.cause,
        "also": advice.also,
        "confidence": round(advice.confidence, 4),
        "text": advice.text,
        "steps": list(advice.steps),
        "evidence": list(advice.evidence),
        "reasoner": advice.reasoner,
        "replaced_by": advisory.replaced_by,
        "decided_by": advisory.decided_by,
        "decided_at": _stamp(advisory.decided_at),
        "reason": advisory.reason,
        "true_cause": advisory.true_cause,
        "planted": advisory.planted and advisory.revealed,
        "abandoned": advisory.abandoned,
    }


def advisories_csv(advisories: Iterable[Advisory]) -> bytes:
    return _csv([advisory_fields(each) for each in advisories])


def audit_csv(entries: Iterable[AuditEntry]) -> bytes:
    names = ("id", "at", "line", "run", "t", "actor", "role", "action", "advisory", "reason")
    return _csv([_fields(each, names) for each in entries])


def alarms_csv(alarms: Iterable[AlarmRecord]) -> bytes:
    names = ("line", "run", "t", "priority", "code", "source", "text", "cleared_t", "acknowledged_by", "acknowledged_t")
    return _csv([_fields(each, names) | {"notes": [f"{n.author}: {n.text}" for n in each.notes]} for each in alarms])


def ledger_csv(rows: Iterable[LedgerRow]) -> bytes:
    names = ("id", "at", "line", "run", "t", "purpose", "model", "strategy", "prompt_tokens", "cached_tokens")
    names_after = ("completion_tokens", "estimated", "latency_s", "error")
    return _csv(
        [
            _fields(each, (*names, *names_after)) | {"cost_usd": "unknown" if each.cost_usd is None else each.cost_usd}
            for each in rows
        ]
    )


def _fields(record: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def _stamp(at: datetime | None) -> str | None:
    return at.isoformat(timespec="seconds") if at else None


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return _stamp(value)
    return "\n".join(value) if isinstance(value, list) else value


def _csv(records: Sequence[Mapping[str, Any]]) -> bytes:
    rows = ([*map(_cell, each.values()), day_and_clock(each["t"]), SAFETY_NOTICE] for each in records)
    return to_csv([*(records[0] if records else ()), "line_time", "notice"], rows)
