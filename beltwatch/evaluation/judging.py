"""Judging one run's verdicts against its truth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from math import inf

from agent.verdicts import UNKNOWN, Stage
from sim.views import FaultRecord

NO_VERDICT = "no verdict"


@dataclass(frozen=True, slots=True)
class Said:
    """As much of a verdict as the scorer needs."""

    t: float
    incident: int
    observation: str
    stage: Stage
    cause: str | None
    also: str | None
    confidence: float
    first_three: tuple[str, ...]
    is_signal: bool = False  # perception found the observation for itself

    @property
    def named(self) -> set[str]:
        return {cause for cause in (self.cause, self.also) if cause and cause != UNKNOWN}


@dataclass(frozen=True, slots=True)
class Case:
    """One injected fault, judged by the last verdict before its repair or the run's end."""

    fault: FaultRecord
    answer: str  # its kind where it was right; else the absent fault that was named, or whatever was said instead
    confidence: float | None
    top1: bool
    top3: bool
    right_confirmed: bool
    wrong_confirmed: bool
    seconds_to_cause: float | None  # from the fault's start until the verdicts became right and stayed so
    warning_s: float | None  # how long before its first alarm it was first named; None if it raised no alarm


def present(truth: Iterable[FaultRecord], start_t: float, end_t: float) -> list[FaultRecord]:
    """The faults that were on the line at some moment of this stretch."""
    return [fault for fault in truth if fault.start_s <= end_t and start_t < _end_s(fault)]


def during(fault: FaultRecord, verdicts: Iterable[Said]) -> list[Said]:
    return [said for said in verdicts if fault.start_s <= said.t < _end_s(fault)]


def absent_named(said: Said, truth: Iterable[FaultRecord]) -> set[str]:
    return said.named - {fault.kind for fault in present(truth, said.t, said.t)}


def is_right(said: Said, fault: FaultRecord, truth: Iterable[FaultRecord]) -> bool:
    return fault.kind in said.named and not absent_named(said, truth)


def judge(
    fault: FaultRecord, truth: Sequence[FaultRecord], verdicts: Sequence[Said], alarms_t: Sequence[float]
) -> Case:
    heard, truth = during(fault, verdicts), present(truth, fault.start_s, _end_s(fault))
    last = heard[-1] if heard else None
    settled = list(takewhile(lambda said: is_right(said, fault, truth), reversed(heard)))
    top1 = bool(settled)
    alarm_t = next((t for t in alarms_t if fault.start_s <= t < _end_s(fault)), None)
    named_t = next((said.t for said in heard if fault.kind in said.named), inf)
    return Case(
        fault=fault,
        answer=fault.kind if top1 else _wrong_answer(last, truth),
        confidence=last.confidence if last else None,
        top1=top1,
        top3=top1 or (last is not None and fault.kind in last.first_three),
        right_confirmed=top1 and settled[0].stage is Stage.CONFIRMED,
        wrong_confirmed=any(said.stage is Stage.CONFIRMED and absent_named(said, truth) for said in heard),
        seconds_to_cause=settled[-1].t - fault.start_s if top1 else None,
        warning_s=None if alarm_t is None else max(0.0, alarm_t - named_t),
    )


def false_incidents(truth: Sequence[FaultRecord], verdicts: Iterable[Said]) -> int:
    """How many incidents reached `emerging` with no fault on the line from their first verdict to their last."""
    incidents = (list(group) for incident, group in groupby(verdicts, key=lambda said: said.incident) if incident)
    return sum(
        any(said.stage.calls_for_advice for said in heard) and not present(truth, heard[0].t, heard[-1].t)
        for heard in incidents
    )


def healthy_seconds(truth: Iterable[FaultRecord], duration_s: float) -> float:
    healthy_s = faulty_until_s = 0.0
    for fault in sorted(truth, key=lambda fault: fault.start_s):
        healthy_s += max(0.0, fault.start_s - faulty_until_s)
        faulty_until_s = max(faulty_until_s, _end_s(fault))
    return healthy_s + max(0.0, duration_s - faulty_until_s)


def _wrong_answer(last: Said | None, truth: Iterable[FaultRecord]) -> str:
    if last is None:
        return NO_VERDICT
    if last.also and absent_named(last, truth) == {last.also}:
        return last.also
    return last.cause or Stage.NORMAL.value


def _end_s(fault: FaultRecord) -> float:
    return inf if fault.end_s is None else fault.end_s
