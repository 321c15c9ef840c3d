"""Judging one run's verdicts against the faults that were really injected."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import inf

from agent.verdicts import UNKNOWN, Stage
from beltwatch.history.record import IncidentRecord
from sim.views import FaultRecord

NO_VERDICT = "no verdict"
NO_ANSWER = "no answer"  # stands as the cause where a model failed, so that it counts as a miss


@dataclass(frozen=True, slots=True)
class Answer:
    """As much of one verdict as the scorer needs."""

    t: float
    incident: int  # 0 outside any
    observation: str
    stage: Stage
    cause: str | None
    also: str | None
    confidence: float
    first_three: tuple[str, ...]
    is_signal: bool = False  # perception found the observation for itself

    @property
    def named(self) -> set[str]:
        """The causes that it names: none, one or two."""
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


def faults_present(truth: Iterable[FaultRecord], start_t: float, end_t: float) -> list[FaultRecord]:
    """The faults that were on the line at some moment of this stretch."""
    return [fault for fault in truth if fault.start_s <= end_t and start_t < _end_s(fault)]


def answers_during(fault: FaultRecord, answers: Iterable[Answer]) -> list[Answer]:
    return [answer for answer in answers if fault.start_s <= answer.t < _end_s(fault)]


def wrongly_named(answer: Answer, truth: Iterable[FaultRecord]) -> set[str]:
    """The causes that an answer names, and that were not on the line at its time."""
    return answer.named - {fault.kind for fault in faults_present(truth, answer.t, answer.t)}


def is_right(answer: Answer, fault: FaultRecord, truth: Iterable[FaultRecord]) -> bool:
    """Whether an answer names this fault, and none that is absent."""
    return fault.kind in answer.named and not wrongly_named(answer, truth)


def judge(
    fault: FaultRecord,
    truth: Sequence[FaultRecord],
    run_answers: Sequence[Answer],
    alarms_t: Sequence[float],
    run_end_t: float,
) -> Case:
    """The case of one fault, given all the faults, answers and alarm times of its run."""
    answers = answers_during(fault, run_answers)
    truth = faults_present(truth, fault.start_s, _end_s(fault))
    last = answers[-1] if answers else None
    end_t = min(_end_s(fault), run_end_t)
    right_to_the_end = list(takewhile(lambda answer: is_right(answer, fault, truth), reversed(answers)))
    top1 = bool(right_to_the_end)
    alarm_t = next((t for t in alarms_t if fault.start_s <= t < _end_s(fault)), None)
    named_t = next((answer.t for answer in answers if fault.kind in answer.named), inf)
    return Case(
        fault=fault,
        answer=fault.kind if top1 else _wrong_answer(last, truth),
        confidence=last.confidence if last and last.cause != NO_ANSWER else None,
        top1=top1,
        top3=top1 or (last is not None and fault.kind in last.first_three),
        right_confirmed=top1 and answers[-1].stage is Stage.CONFIRMED,
        wrong_confirmed=any(answer.stage is Stage.CONFIRMED and wrongly_named(answer, truth) for answer in answers),
        seconds_to_cause=right_to_the_end[-1].t - fault.start_s if top1 else None,
        warning_s=None if alarm_t is None else max(0.0, alarm_t - named_t),
        time_right=_time_right(fault, truth, answers, end_t),
        end_t=end_t,
    )


def false_incidents(
    truth: Sequence[FaultRecord], incidents: Iterable[IncidentRecord], answers: Iterable[Answer]
) -> int:
    """How many incidents drew advice although no fault was on the line while they lasted."""
    advised = {answer.incident for answer in answers if answer.stage.calls_for_advice}
    return sum(
        incident.number in advised and not faults_present(truth, incident.start_t, incident.end_t)
        for incident in incidents
    )


def healthy_seconds(truth: Iterable[FaultRecord], until_t: float) -> float:
    """How much of the time from 0 to `until_t` had no fault."""
    healthy_s = faulty_until_t = 0.0
    for fault in sorted(truth, key=lambda fault: fault.start_s):
        healthy_s += max(0.0, fault.start_s - faulty_until_t)
        faulty_until_t = max(faulty_until_t, _end_s(fault))
    return healthy_s + max(0.0, until_t - faulty_until_t)


def _time_right(fault: FaultRecord, truth: Sequence[FaultRecord], answers: Sequence[Answer], end_t: float) -> float:
    """The share of a fault's time for which the cause last named was right. A fault that nobody noticed scores 0."""
    naming = [answer for answer in answers if answer.named]
    if not naming:
        return 0.0
    first_t = next((answer.t for answer in answers if answer.incident), end_t)
    if end_t <= first_t:
        return float(is_right(naming[-1], fault, truth))
    replaced_t = [*(answer.t for answer in naming[1:]), end_t]
    right_s = sum(
        until_t - answer.t for answer, until_t in zip(naming, replaced_t, strict=True) if is_right(answer, fault, truth)
    )
    return min(1.0, right_s / (end_t - first_t))


def _wrong_answer(last: Answer | None, truth: Iterable[FaultRecord]) -> str:
    if last is None:
        return NO_VERDICT
    if last.also and wrongly_named(last, truth) == {last.also}:
        return last.also
    return last.cause or Stage.NORMAL.value


def _end_s(fault: FaultRecord) -> float:
    return inf if fault.end_s is None else fault.end_s
