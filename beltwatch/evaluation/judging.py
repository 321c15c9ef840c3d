"""Judging one run's verdicts against its truth."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile
from math import inf

from agent.verdicts import UNKNOWN, Stage
from sim.views import FaultRecord

NO_VERDICT = "no verdict"
NO_ANSWER = "no answer"  # stands as the cause where a model failed, so that it counts as a miss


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
    time_right: float  # of the time from its first observation to `end_t`, the share with the right cause named last
    end_t: float  # its repair, or the end of its run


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
    fault: FaultRecord,
    truth: Sequence[FaultRecord],
    verdicts: Sequence[Said],
    alarms_t: Sequence[float],
    run_end_t: float,
) -> Case:
    heard, truth = during(fault, verdicts), present(truth, fault.start_s, _end_s(fault))
    last, end_t = heard[-1] if heard else None, min(_end_s(fault), run_end_t)
    settled = list(takewhile(lambda said: is_right(said, fault, truth), reversed(heard)))
    top1 = bool(settled)
    alarm_t = next((t for t in alarms_t if fault.start_s <= t < _end_s(fault)), None)
    named_t = next((said.t for said in heard if fault.kind in said.named), inf)
    return Case(
        fault=fault,
        answer=fault.kind if top1 else _wrong_answer(last, truth),
        confidence=last.confidence if last and last.cause != NO_ANSWER else None,
        top1=top1,
        top3=top1 or (last is not None and fault.kind in last.first_three),
        right_confirmed=top1 and settled[0].stage is Stage.CONFIRMED,
        wrong_confirmed=any(said.stage is Stage.CONFIRMED and absent_named(said, truth) for said in heard),
        seconds_to_cause=settled[-1].t - fault.start_s if top1 else None,
        warning_s=None if alarm_t is None else max(0.0, alarm_t - named_t),
        time_right=_time_right(fault, truth, heard, end_t),
        end_t=end_t,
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


def _time_right(fault: FaultRecord, truth: Sequence[FaultRecord], heard: Sequence[Said], end_t: float) -> float:
    """A verdict that names no cause leaves the last one standing. A fault that was never noticed scores 0."""
    naming = [said for said in heard if said.named]
    ends_t = [*(said.t for said in naming[1:]), end_t]
    right_s = sum(
        until_t - said.t for said, until_t in zip(naming, ends_t, strict=False) if is_right(said, fault, truth)
    )
    first_t = next((said.t for said in heard if said.incident), end_t)
    if end_t > first_t:
        return min(1.0, right_s / (end_t - first_t))
    return float(bool(naming) and is_right(naming[-1], fault, truth))


def _wrong_answer(last: Said | None, truth: Iterable[FaultRecord]) -> str:
    if last is None:
        return NO_VERDICT
    if last.also and absent_named(last, truth) == {last.also}:
        return last.also
    return last.cause or Stage.NORMAL.value


def _end_s(fault: FaultRecord) -> float:
    return inf if fault.end_s is None else fault.end_s
