"""A drill's score out of 100, as the sum of its reasons. Times count from the first alarm."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from beltwatch.training.record import DrillRecord
from sim.events import AlarmCode, CheckName, clock

PASS_MARK = 60
WRONG_CAUSE = 10
NEEDLESS_CHECK = 5
NEEDLESS_REPAIR = 10
HINT = 15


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
    restored: bool

    @property
    def points(self) -> int:
        return 0 if self.unsafe_acts else max(0, sum(each.points for each in self.reasons))

    @property
    def passed(self) -> bool:
        return self.restored and self.points >= PASS_MARK

    @property
    def result(self) -> str:
        if self.unsafe_acts:
            return "failed: unsafe act"
        return "passed" if self.passed else "not passed" if self.restored else "not finished"


def minutes(seconds: float) -> str:
    """Such as `45 s`, `3 min` or `3 min 20 s`."""
    whole, rest = divmod(round(seconds), 60)
    return " ".join(filter(None, [f"{whole} min" if whole else "", f"{rest} s" if rest or not whole else ""]))


def score(record: DrillRecord) -> DrillScore:
    acknowledge_s = _since_alarm(record, _acknowledged(record))
    make_safe_s = _since_alarm(record, _locked_out(record))
    right_cause_s = _since_alarm(record, _found_cause(record))
    downtime_s = sum(record.drill.elapsed_s(start, end) for start, end in record.stops)
    wrong, checks, repairs = _wrong_causes(record), list(_needless_checks(record)), _needless_repairs(record)
    hints = ["The agent's verdict was shown as a hint."] * (record.drill.hint_t is not None)
    unsafe = [each for each in record.trainees_commands if each.unsafe]
    reasons = [
        *(Reason("Unsafe act", f"{clock(each.t)}: {each.outcome} This fails the drill.", 0) for each in unsafe),
        _timed(ACKNOWLEDGE, acknowledge_s, "No alarm was acknowledged."),
        _timed(MAKE_SAFE, make_safe_s, "The line was never locked out.")
        if record.faults
        else Reason(MAKE_SAFE.name, "There was no fault to lock out for.", MAKE_SAFE.points, MAKE_SAFE.points),
        _timed(RIGHT_CAUSE, right_cause_s, "The right cause was never named or repaired."),
        _timed(DOWNTIME, downtime_s if record.restored else None, "The line was not put back in service."),
        *(Reason("Wrong cause", text, -WRONG_CAUSE) for text in wrong),
        *(Reason("Needless check", text, -NEEDLESS_CHECK) for text in checks),
        *(Reason("Needless repair", text, -NEEDLESS_REPAIR) for text in repairs),
        *(Reason("Hint", text, -HINT) for text in hints),
    ]
    counts = len(wrong), len(checks), len(repairs), len(hints), len(unsafe)
    return DrillScore(tuple(reasons), acknowledge_s, make_safe_s, right_cause_s, downtime_s, *counts, record.restored)


def _timed(scale: Scale, seconds: float | None, if_never: str) -> Reason:
    if seconds is None:
        return Reason(scale.name, if_never, 0, scale.points)
    share = min(1.0, max(0.0, (scale.none_s - seconds) / (scale.none_s - scale.full_s)))
    text = f"{minutes(seconds)}. Full points within {minutes(scale.full_s)}, none after {minutes(scale.none_s)}."
    return Reason(scale.name, text, round(share * scale.points), scale.points)


def _since_alarm(record: DrillRecord, times: Iterable[float]) -> float | None:
    """To the first of `times`. Acting before any alarm took no time."""
    t, alarm_t = min(times, default=None), record.drill.first_alarm_t
    return None if t is None else record.drill.elapsed_s(t if alarm_t is None else alarm_t, t)


def _done(record: DrillRecord, name: str) -> list[float]:
    return [each.t for each in record.trainees_commands if each.name == name and not each.refused]


def _acknowledged(record: DrillRecord) -> list[float]:
    alarm_t = record.drill.first_alarm_t
    return [t for t in _done(record, "acknowledge") if alarm_t is not None and t >= alarm_t]


def _locked_out(record: DrillRecord) -> list[float]:
    return [t for t in _done(record, "lock_out") if any(each.start_s <= t for each in record.faults)]


def _found_cause(record: DrillRecord) -> list[float]:
    """With several faults, the last of them to be named or repaired."""
    namings = [each for each in record.drill.namings if record.is_right(each.cause, each.t)]
    if not record.faults:
        return [each.t for each in namings]
    found = [(each.t, str(each.cause)) for each in namings]
    found += [(each.t, each.body["kind"]) for each in record.trainees_commands if record.fixed_something(each)]
    firsts = {kind: t for t, kind in sorted(found, reverse=True)}
    return [max(firsts.values())] if len(firsts) == len(record.kinds) else []


def _wrong_causes(record: DrillRecord) -> list[str]:
    return [
        f"Named {record.catalogue.label(each.cause) if each.cause else 'no fault'} at {clock(each.t)}."
        for each in record.drill.namings
        if not record.is_right(each.cause, each.t)
    ]


def _needless_checks(record: DrillRecord) -> Iterator[str]:
    """A check is worth doing once if it settles the fault or a look-alike, or if the agent asked for it."""
    useful = {
        record.catalogue.causes[kind].check for kind in (*record.kinds, *record.catalogue.look_alikes(record.kinds))
    }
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
    repairs = [each for each in record.trainees_commands if each.name == "repair" and not each.refused]
    return [
        f"{record.catalogue.repair(each.body['kind'])}, at {clock(each.t)}: it fixed nothing."
        for each in repairs
        if not record.fixed_something(each)
    ]
