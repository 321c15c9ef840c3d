"""A drill's score out of 100, as the sum of its reasons. Times count from the first alarm."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from agent import durations
from beltwatch.training.conduct import Naming, lock_out_states, namings
from beltwatch.training.record import DrillRecord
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
    """Full points up to `full_s`, falling evenly to none at `none_s`."""

    name: str
    points: int
    full_s: float
    none_s: float


ACKNOWLEDGE = Scale("Time to acknowledge", 15, 15, 120)
MAKE_SAFE = Scale("Time to make safe", 20, 120, 600)
RIGHT_CAUSE = Scale("Time to the right cause", 35, 180, 900)
DOWNTIME = Scale("Downtime", 30, 300, 1200)
DECIDE = Scale("Time to decide", 30, 240, 900)


@dataclass(frozen=True, slots=True)
class Reason:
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
        return 0 if self.unsafe_acts else max(0, sum(each.points for each in self.reasons))

    @property
    def passed(self) -> bool:
        return self.restored and self.diagnosed and self.points >= PASS_MARK

    @property
    def result(self) -> str:
        if self.unsafe_acts:
            return "failed: unsafe act"
        return "passed" if self.passed else "not passed" if self.restored else "not finished"


def score(record: DrillRecord) -> DrillScore:
    drill, answers = record.drill, namings(record.commands)
    times = [
        _since_alarm(record, each) for each in (_acknowledged(record), _made_safe(record), _found(record, answers))
    ]
    acknowledge_s, make_safe_s, right_cause_s = times
    downtime_s = sum(drill.elapsed_s(start, end) for start, end in record.stops)
    wrong, checks, repairs = _wrong_causes(record, answers), list(_needless_checks(record)), _needless_repairs(record)
    hints, unsafe = _hints(record, answers), [each for each in record.work if each.unsafe]
    marks = _review(record, answers, right_cause_s) if drill.proposal else _mending(record, answers, times, downtime_s)
    if record.ended_early:
        marks = [Reason("Ended early", "The fault had not struck yet, so nothing was tested.", 0)]
    reasons = [
        *(Reason("Unsafe act", f"{clock(each.t)}: {each.outcome} This fails the drill.", 0) for each in unsafe),
        *marks,
        *(Reason("Lock-out step out of order", step, -OUT_OF_ORDER) for step in late_steps(record)),
        *(Reason("Wrong cause", text, -WRONG_CAUSE) for text in wrong),
        *(Reason("Needless check", text, -NEEDLESS_CHECK) for text in checks),
        *(Reason("Needless repair", text, -NEEDLESS_REPAIR) for text in repairs),
        *(Reason("Hint", text, -HINT) for text in hints),
    ]
    counts = len(wrong), len(checks), len(repairs), len(hints), len(unsafe)
    finished = bool(answers) and not record.ended_early if drill.proposal else record.restored
    diagnosed = right_cause_s is not None
    return DrillScore(
        tuple(reasons), acknowledge_s, make_safe_s, right_cause_s, downtime_s, *counts, finished, diagnosed
    )


def late_steps(record: DrillRecord) -> list[str]:
    """Those of the lock-out procedure that were done after a step which should follow them."""
    place = {step: n for n, step in enumerate(record.catalogue.lock_out)}
    orders = [[step for step in state.steps if step in place] for state in lock_out_states(record.commands)]
    return list(
        dict.fromkeys(done[-1] for done in orders if done and place[done[-1]] < max(map(place.__getitem__, done)))
    )


def _mending(
    record: DrillRecord, answers: Sequence[Naming], times: Sequence[float | None], downtime_s: float
) -> list[Reason]:
    acknowledge_s, make_safe_s, right_cause_s = times
    misnamed = any(not record.is_right(each.cause, each.t) for each in answers)
    no_cause = "A wrong answer came first" if misnamed else "The cause was never named or repaired"
    begun = any(state.locked for state in lock_out_states(record.commands)) and record.catalogue.lock_out
    return [
        _timed(ACKNOWLEDGE, acknowledge_s, "No alarm was acknowledged.")
        if record.alarms or not record.restored
        else _in_full(ACKNOWLEDGE, "The fault was mended before any alarm."),
        _timed(
            MAKE_SAFE, make_safe_s, "The lock-out was never complete." if begun else "The line was never locked out."
        )
        if record.faults
        else _in_full(MAKE_SAFE, "There was no fault to lock out for."),
        _timed(RIGHT_CAUSE, right_cause_s, f"{no_cause}, so the drill is not passed."),
        _timed(DOWNTIME, downtime_s if record.restored else None, "The line was not put back in service."),
    ]


def _review(record: DrillRecord, answers: Sequence[Naming], right_cause_s: float | None) -> list[Reason]:
    proposal = record.drill.proposal or ""
    said = (
        f"The advisory blamed {record.catalogue.label(proposal)},"
        f" {'rightly' if proposal in record.kinds else 'wrongly'}."
    )
    done = "left undecided"
    if answers:
        done = "approved" if answers[0].cause == proposal else f"rejected in favour of {_label(record, answers[0])}"
    return [
        Reason(DECISION, f"{said} It was {done}.", DECISION_POINTS * (right_cause_s is not None), DECISION_POINTS),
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


def _since_alarm(record: DrillRecord, times: Iterable[float]) -> float | None:
    """To the first of `times`. Acting before any alarm took no time."""
    t, alarm_t = min(times, default=None), record.drill.first_alarm_t
    return None if t is None else record.drill.elapsed_s(t if alarm_t is None else alarm_t, t)


def _acknowledged(record: DrillRecord) -> list[float]:
    alarm_t = record.drill.first_alarm_t
    times = [each.t for each in record.work if each.name == "acknowledge" and not each.refused]
    return [t for t in times if alarm_t is not None and t >= alarm_t]


def _made_safe(record: DrillRecord) -> list[float]:
    """Locked out, with every step of the site's procedure done."""
    safe = [
        each for each in lock_out_states(record.commands) if each.locked and not each.missing(record.catalogue.lock_out)
    ]
    return [each.t for each in safe if any(fault.start_s <= each.t for fault in record.faults)]


def _found(record: DrillRecord, answers: Sequence[Naming]) -> list[float]:
    """Only the answers before the first wrong one count. With several faults, they must name them all."""
    right = list(takewhile(lambda each: record.is_right(each.cause, each.t), answers))
    return [right[-1].t] if len(right) >= max(1, len(record.kinds)) else []


def _label(record: DrillRecord, answer: Naming) -> str:
    return record.catalogue.label(answer.cause) if answer.cause else "no fault"


def _wrong_causes(record: DrillRecord, answers: Sequence[Naming]) -> list[str]:
    """A wrong repair has a deduction of its own."""
    wrong = [each for each in answers if not each.by_repair and not record.is_right(each.cause, each.t)]
    return [f"Named {_label(record, each)} at {clock(each.t)}." for each in wrong]


def _hints(record: DrillRecord, answers: Sequence[Naming]) -> list[str]:
    drill = record.drill
    if drill.hint_t is not None:
        return ["The agent's verdict was shown as a hint."]
    reveals = drill.hides_verdict and not (drill.exam or drill.proposal)
    is_guess = bool(answers) and not record.is_right(answers[0].cause, answers[0].t)
    return ["A wrong answer brought the agent's verdict into view."] * (reveals and is_guess)


def _needless_checks(record: DrillRecord) -> Iterator[str]:
    """A check is worth doing once if it settles the fault or a look-alike, or if advice calls for it."""
    causes, kinds = record.catalogue.causes, record.kinds
    alike = [*record.catalogue.look_alikes(kinds), *(key for key in causes if {*causes[key].look_alikes} & {*kinds})]
    useful = {causes[kind].check for kind in (*kinds, *alike, record.drill.proposal) if kind in causes}
    useful |= {each.opinion.check for each in record.verdicts if each.opinion.check}
    if any(each.code == AlarmCode.ESTOP for each in record.alarms[:1]):
        useful.add(CheckName.CIRCUIT_TEST)
    last_t: dict[str, float] = {}
    for each in record.checks:
        name = record.catalogue.check(each.check).label
        if each.check not in useful:
            yield f"{name}: it settles neither this fault nor one that looks like it."
        elif each.check in last_t and not _changed_between(record, last_t[each.check], each.t):
            yield f"{name}: done again with nothing changed."
        last_t[each.check] = each.t


def _changed_between(record: DrillRecord, from_t: float, to_t: float) -> bool:
    return any(t is not None and from_t <= t <= to_t for each in record.faults for t in (each.start_s, each.end_s))


def _needless_repairs(record: DrillRecord) -> list[str]:
    repairs = [each for each in record.work if each.name == "repair" and not each.refused]
    return [
        f"{record.catalogue.repair(each.body['kind'])}, at {clock(each.t)}: it fixed nothing."
        for each in repairs
        if not record.fixed_something(each)
    ]
