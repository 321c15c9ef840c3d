"""A drill's score out of 100, as the sum of its reasons. Times count from the first alarm."""

from dataclasses import dataclass
from itertools import takewhile
from math import inf

from agent import durations
from beltwatch.training.record import Answer, DrillRecord, is_hinted, lock_out_states
from sim.events import AlarmCode, CheckName, clock

PASS_MARK = 60
WRONG_CAUSE = 10
NEEDLESS_CHECK = 5
NEEDLESS_REPAIR = 10
HINT = 15
OUT_OF_ORDER = 5
DECISION, DECISION_POINTS = "The decision", 70


@dataclass(frozen=True, slots=True)
class Scale:
    """How one timed part of a drill is scored: full points up to `full_s`, falling evenly to none at `none_s`."""

    name: str
    points: int
    full_s: float
    none_s: float


ACKNOWLEDGE = Scale("Time to acknowledge", 15, 15, 120)
MAKE_SAFE = Scale("Time to make safe", 20, 120, 600)
RIGHT_CAUSE = Scale("Time to the right cause", 35, 180, 900)
RESTART = Scale("Time to restart", 30, 300, 1200)
DECIDE = Scale("Time to decide", 30, 240, 900)


@dataclass(frozen=True, slots=True)
class Reason:
    """One line of a score: points that were earned or lost, and why."""

    name: str
    text: str
    points: int
    out_of: int = 0  # 0 for a deduction


@dataclass(frozen=True, slots=True)
class DrillScore:
    reasons: tuple[Reason, ...]
    acknowledge_s: float | None
    make_safe_s: float | None
    right_cause_s: float | None
    downtime_s: float
    wrong_causes: int
    needless_checks: int
    needless_repairs: int
    hints: int
    unsafe_acts: int
    restored: bool  # or in a review, decided
    diagnosed: bool = True  # the cause was found, with no wrong answer before it

    @property
    def points(self) -> int:
        return 0 if self.unsafe_acts else max(0, sum(reason.points for reason in self.reasons))

    @property
    def passed(self) -> bool:
        return self.restored and self.diagnosed and self.points >= PASS_MARK

    @property
    def result(self) -> str:
        if self.unsafe_acts:
            return "failed: unsafe act"
        if not self.restored:
            return "not finished"
        return "passed" if self.passed else "not passed"


def score(record: DrillRecord) -> DrillScore:
    drill = record.drill
    acknowledge_s = _seconds_until(record, _acknowledged_t(record))
    make_safe_s = _seconds_until(record, _made_safe_t(record))
    right_cause_s = _seconds_until(record, _diagnosed_t(record))
    restart_s = _seconds_until(record, record.restored_t)
    if record.ended_early:
        earned = [Reason("Ended early", "The fault had not struck yet, so nothing was tested.", 0)]
    elif drill.proposal:
        earned = _review_points(record, drill.proposal, right_cause_s)
    else:
        earned = [
            _acknowledge_points(record, acknowledge_s),
            _make_safe_points(record, make_safe_s),
            _right_cause_points(record, right_cause_s),
            _timed(RESTART, restart_s, "The line was not put back in service."),
        ]
    unsafe = [command for command in record.commands if command.unsafe]
    wrong, hints = _wrong_causes(record), _hints(record)
    checks, repairs = _needless_checks(record), _needless_repairs(record)
    reasons = (
        *(Reason("Unsafe act", f"{clock(act.t)}: {act.outcome} This fails the drill.", 0) for act in unsafe),
        *earned,
        *(Reason("Lock-out step out of order", step, -OUT_OF_ORDER) for step in late_steps(record)),
        *(Reason("Wrong cause", text, -WRONG_CAUSE) for text in wrong),
        *(Reason("Needless check", text, -NEEDLESS_CHECK) for text in checks),
        *(Reason("Needless repair", text, -NEEDLESS_REPAIR) for text in repairs),
        *(Reason("Hint", text, -HINT) for text in hints),
    )
    is_decided = bool(record.answers) and not record.ended_early
    return DrillScore(
        reasons,
        acknowledge_s,
        make_safe_s,
        right_cause_s,
        record.downtime_s,
        wrong_causes=len(wrong),
        needless_checks=len(checks),
        needless_repairs=len(repairs),
        hints=len(hints),
        unsafe_acts=len(unsafe),
        restored=is_decided if drill.proposal else restart_s is not None,
        diagnosed=right_cause_s is not None,
    )


def late_steps(record: DrillRecord) -> list[str]:
    """Return the steps of the lock-out procedure that were done after a step which should follow them."""
    place = {step: number for number, step in enumerate(record.catalogue.lock_out)}
    late = []
    for state in lock_out_states(record.commands):
        done = [step for step in state.steps if step in place]
        if any(place[step] > place[done[-1]] for step in done):
            late.append(done[-1])
    return list(dict.fromkeys(late))


def _acknowledge_points(record: DrillRecord, seconds: float | None) -> Reason:
    has_alarmed = record.alarms and record.drill.first_alarm_t is not None
    if record.restored_t is not None and not has_alarmed:
        return _in_full(ACKNOWLEDGE, "The fault was mended before any alarm.")
    return _timed(ACKNOWLEDGE, seconds, "No alarm was acknowledged.")


def _make_safe_points(record: DrillRecord, seconds: float | None) -> Reason:
    if not record.faults:
        return _in_full(MAKE_SAFE, "There was no fault to lock out for.")
    if record.catalogue.lock_out and any(state.locked for state in lock_out_states(record.commands)):
        return _timed(MAKE_SAFE, seconds, "The lock-out was never complete.")
    return _timed(MAKE_SAFE, seconds, "The line was never locked out.")


def _right_cause_points(record: DrillRecord, seconds: float | None) -> Reason:
    is_misnamed = any(not record.is_right(answer.cause, answer.t) for answer in record.answers)
    why = "A wrong answer came first" if is_misnamed else "The cause was never named or repaired"
    return _timed(RIGHT_CAUSE, seconds, f"{why}, so the drill is not passed.")


def _review_points(record: DrillRecord, proposal: str, right_cause_s: float | None) -> list[Reason]:
    if not record.answers:
        decision = "left undecided"
    elif record.answers[0].cause == proposal:
        decision = "approved"
    else:
        decision = f"rejected in favour of {_label(record, record.answers[0])}"
    rightly = "rightly" if proposal in record.kinds else "wrongly"
    text = f"The advisory blamed {record.catalogue.label(proposal)}, {rightly}. It was {decision}."
    return [
        Reason(DECISION, text, 0 if right_cause_s is None else DECISION_POINTS, DECISION_POINTS),
        _timed(DECIDE, right_cause_s, "Only a right decision earns these."),
    ]


def _in_full(scale: Scale, why: str) -> Reason:
    return Reason(scale.name, why, scale.points, scale.points)


def _timed(scale: Scale, seconds: float | None, if_never: str) -> Reason:
    if seconds is None:
        return Reason(scale.name, if_never, 0, scale.points)
    share = min(1.0, max(0.0, (scale.none_s - seconds) / (scale.none_s - scale.full_s)))
    full, none = durations.exact(scale.full_s), durations.exact(scale.none_s)
    text = f"{durations.exact(seconds)}. Full points within {full}, none after {none}."
    return Reason(scale.name, text, round(share * scale.points), scale.points)


def _seconds_until(record: DrillRecord, t: float | None) -> float | None:
    """Return the seconds from the first alarm to `t`, less those skipped. Acting before any alarm took no time."""
    if t is None:
        return None
    alarm_t = record.drill.first_alarm_t or t
    return max(0.0, t - alarm_t - record.drill.skipped_s(alarm_t, t))


def _acknowledged_t(record: DrillRecord) -> float | None:
    alarm_t = record.drill.first_alarm_t or inf
    return next((command.t for command in record.obeyed("acknowledge") if command.t >= alarm_t), None)


def _made_safe_t(record: DrillRecord) -> float | None:
    """Return when, after a fault had struck, the line was first locked out with the whole procedure done."""
    fault_t = min((fault.start_s for fault in record.faults), default=inf)
    locked = [state for state in lock_out_states(record.commands) if state.locked and state.t >= fault_t]
    return next((state.t for state in locked if not state.missing(record.catalogue.lock_out)), None)


def _diagnosed_t(record: DrillRecord) -> float | None:
    """Return the time by which every fault was named, if that came before any wrong answer."""
    right = list(takewhile(lambda answer: record.is_right(answer.cause, answer.t), record.answers))
    return right[-1].t if len(right) >= max(1, len(record.kinds)) else None


def _label(record: DrillRecord, answer: Answer) -> str:
    return record.catalogue.label(answer.cause) if answer.cause else "no fault"


def _wrong_causes(record: DrillRecord) -> list[str]:
    """Describe each wrong cause that was named outright. A wrong repair has a deduction of its own."""
    return [
        f"Named {_label(record, answer)} at {clock(answer.t)}."
        for answer in record.answers
        if not answer.by_repair and not record.is_right(answer.cause, answer.t)
    ]


def _hints(record: DrillRecord) -> list[str]:
    drill, answers = record.drill, record.answers
    if is_hinted(record.commands):
        return ["The agent's verdict was shown as a hint."]
    answering_shows_verdict = drill.hides_verdict and not (drill.exam or drill.proposal)
    if answering_shows_verdict and answers and not record.is_right(answers[0].cause, answers[0].t):
        return ["A wrong answer brought the agent's verdict into view."]
    return []


def _needless_checks(record: DrillRecord) -> list[str]:
    useful = _useful_checks(record)
    needless = []
    last_t: dict[str, float] = {}
    changes_t = [t for fault in record.faults for t in (fault.start_s, fault.end_s) if t is not None]
    for result in record.checks:
        label = record.catalogue.check(result.check).label
        if result.check not in useful:
            needless.append(f"{label}: it settles neither this fault nor one that looks like it.")
        elif result.check in last_t and not any(last_t[result.check] <= t <= result.t for t in changes_t):
            needless.append(f"{label}: done again with nothing changed.")
        last_t[result.check] = result.t
    return needless


def _useful_checks(record: DrillRecord) -> set[str | None]:
    """Return the checks that settle the fault or a look-alike, and those that the agent asked for."""
    causes, kinds = record.catalogue.causes, record.kinds
    suspects = {*kinds, *record.catalogue.look_alikes(kinds), record.drill.proposal}
    suspects |= {key for key, cause in causes.items() if not set(cause.look_alikes).isdisjoint(kinds)}
    useful: set[str | None] = {cause.check for key, cause in causes.items() if key in suspects}
    useful |= {verdict.opinion.check for incident in record.incidents for verdict in incident.verdicts}
    if record.alarms and record.alarms[0].code == AlarmCode.ESTOP:
        useful.add(CheckName.CIRCUIT_TEST)
    return useful


def _needless_repairs(record: DrillRecord) -> list[str]:
    return [
        f"{record.catalogue.repair(command.body['kind'])}, at {clock(command.t)}: it fixed nothing."
        for command in record.obeyed("repair")
        if not record.fixed_something(command)
    ]
