"""From an incident's observations to the signs that the built-in reasoner weighs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf

from agent.catalogue.signs import AT_AN_EYE, QUICK_S, STEP_S, Extent, Onset, Order, Sign, Signal, Size, Trait
from agent.observations import Kind, Observation
from sim.events import HALTS, AlarmCode, CheckName, Finding, Nameplate, Place, RunState

DRAG_LEAD_S = 20.0  # a queue raises the current only once it has formed; drag comes at least this much earlier
LONG_BEFORE_S = 900.0
UNRELATED_AFTER_S = 1_800.0  # where there are only alarms to go by
LIMIT_OF_NORMAL = 1.36  # where a high-current limit usually stands, for alarms that come with no nameplate
USUAL_TRANSIT_S = 30.0
QUEUE_FORMS_S = 30.0
# Multiples of the normal current.
FAR_CREEP = 1.12
FIRST_PARCELS = 1.35
ROOT_THREE = (1.6, 1.86)
CLIMBED_ON = 1.12  # times where the current first stood
STANDSTILL_OF_LIMIT = 0.15

_SIGNS: dict[str, Sign] = {
    AlarmCode.CURRENT_HIGH: Sign.RISE,
    AlarmCode.CURRENT_LOW: Sign.NO_LOAD,
    AlarmCode.THERMAL_TRIP: Sign.THERMAL_TRIP,
    AlarmCode.OVERCURRENT_TRIP: Sign.STALL_TRIP,
    AlarmCode.START_FAILED: Sign.NO_RESTART,
    AlarmCode.UNDERSPEED: Sign.SLOW,
    AlarmCode.EYE_BLOCKED: Sign.BLOCKED,
    AlarmCode.PARCEL_OVERDUE: Sign.OVERDUE,
    AlarmCode.EYE_TIMEOUT: Sign.BLOCKED,
    AlarmCode.EYE_CHATTER: Sign.CHATTER,
    AlarmCode.NO_INFEED: Sign.NO_INFEED,
    AlarmCode.ESTOP: Sign.ESTOP,
    AlarmCode.ESTOP_MISMATCH: Sign.ONE_CHANNEL,
    Signal.CURRENT_ROSE: Sign.RISE,
    Signal.CURRENT_STAYS_HIGH: Sign.RISE,
    Signal.CURRENT_DRIFT: Sign.CREEP,
    Signal.CURRENT_FELL: Sign.FALL,
    Signal.SPEED_LOW: Sign.SLOW,
    Signal.LONG_DWELL: Sign.LONG_DWELL,
    Signal.PASSING_UNSEEN: Sign.PASSING,
    Signal.NOTHING_PAST: Sign.HELD,
    Signal.ESTOP_DROPOUT: Sign.DROPOUT,
}
_TIMEOUTS = (Sign.BLOCKED, Sign.OVERDUE)
_PLACES: dict[str, Place] = {place: place for place in Place}


@dataclass(frozen=True, slots=True)
class Seen:
    """One sign, with the first and the latest observation of each code that showed it."""

    sign: Sign
    place: Place | None
    observations: tuple[Observation, ...]
    traits: tuple[Trait, ...] = ()
    or_sign: Sign | None = None  # where the observation does not say which of two it was

    @property
    def lasted_s(self) -> float:
        """How long perception has watched it. An alarm that merely repeats says nothing of the time between."""
        times = [each.t for each in self.observations if each.kind is Kind.SIGNAL]
        return max(times) - min(each.t for each in self.observations) if times else 0.0


@dataclass(frozen=True, slots=True)
class Checked:
    check: CheckName
    finding: Finding
    place: Place | None
    id: int


@dataclass(frozen=True, slots=True)
class Evidence:
    signs: tuple[Seen, ...]
    checks: tuple[Checked, ...]
    running_s: float  # how long the line ran after the first sign: the time that other signs have had to show
    transit_s: float
    alarms_only: bool
    stopped: bool
    restarted: bool  # and no symptom has come since
    recovered: bool


@dataclass
class _Upset:
    """The observations since the line was last well."""

    first: dict[tuple[str, str], Observation] = field(default_factory=dict)
    latest: dict[tuple[str, str], Observation] = field(default_factory=dict)
    clears: dict[tuple[str, str], Observation] = field(default_factory=dict)
    checks: dict[str, Observation] = field(default_factory=dict)
    start_t: float = inf
    symptom_t: float = inf
    stopped_t: float | None = None
    idle_s: float = 0.0
    running_s: float = 0.0
    restarted: bool = False
    recovered: bool = False

    def note(self, observation: Observation, alarms_only: bool) -> None:
        """Take in an observation that is no symptom."""
        kind, code = observation.kind, observation.code
        if kind is Kind.CHECK:
            self.checks[code] = observation
            self.count_time(observation.t)
        elif kind is Kind.CLEAR:
            self.clears[code, observation.source] = observation
            self.recovered |= code == Signal.SETTLED or (alarms_only and code == AlarmCode.ESTOP and self.is_halted)
        elif kind is Kind.STATE and code != RunState.RUNNING:
            self.stop(observation.t)
        elif kind is Kind.STATE and self.stopped_t is not None:
            self.idle_s += max(0.0, observation.t - max(self.stopped_t, self.start_t))
            self.stopped_t, self.restarted = None, True

    @property
    def is_halted(self) -> bool:
        return self.stopped_t is not None

    def ended_at(self, key: tuple[str, str]) -> float:
        """The id of the observation that ended this alarm; infinite while it stands."""
        clear = self.clears.get(key)
        return clear.id if clear and key in self.latest and clear.id > self.latest[key].id else inf

    def stop(self, t: float) -> None:
        self.stopped_t, self.restarted = t if self.stopped_t is None else self.stopped_t, False

    def count_time(self, t: float) -> None:
        """Only a symptom or a check moves the clock: a quiet line after a repair says nothing of the fault."""
        ran_s = (t if self.stopped_t is None else self.stopped_t) - self.start_t - self.idle_s
        if ran_s > self.running_s:
            self.running_s = ran_s


def gather(observations: Sequence[Observation], nameplate: Nameplate | None) -> Evidence:
    upset = _latest_upset(observations, alarms_only=nameplate is None)
    return Evidence(
        signs=_signs(upset, nameplate),
        checks=tuple(
            Checked(CheckName(name), Finding(str(each.detail["finding"])), _PLACES.get(each.source), each.id)
            for name, each in upset.checks.items()
        ),
        running_s=upset.running_s,
        transit_s=nameplate.length_m / nameplate.speed_mps if nameplate else USUAL_TRANSIT_S,
        alarms_only=nameplate is None,
        stopped=upset.is_halted,
        restarted=upset.restarted,
        recovered=upset.recovered or (nameplate is None and max(map(upset.ended_at, upset.latest), default=inf) < inf),
    )


def _latest_upset(observations: Iterable[Observation], alarms_only: bool) -> _Upset:
    upset = _Upset()
    alarm, signal = Kind.ALARM, Kind.SIGNAL
    unrelated_s = UNRELATED_AFTER_S if alarms_only else inf
    for each in observations:
        if each.kind is not alarm and each.kind is not signal:
            if not upset.recovered:
                upset.note(each, alarms_only)
            elif each.kind is Kind.CHECK and each.detail["finding"] != Finding.NORMAL:
                upset = _Upset(checks={each.code: each})
            continue
        if upset.recovered or (each.t - upset.symptom_t > unrelated_s and each.repeats == 1):
            upset = _Upset()
        key = each.code, each.source
        if key not in upset.first:
            upset.first[key] = each
            upset.start_t = min(upset.start_t, _began_t(each))
        upset.latest[key], upset.symptom_t, upset.restarted = each, each.t, False
        upset.count_time(each.t)
        if each.code in HALTS:
            upset.stop(each.t)
    return upset


def _began_t(observation: Observation) -> float:
    return float(observation.detail.get("began_t", observation.t))


def _signs(upset: _Upset, nameplate: Nameplate | None) -> tuple[Seen, ...]:
    groups: dict[tuple[Sign, Place | None], list[Observation]] = {}
    for key, first in upset.first.items():
        if first.code in _SIGNS:
            sign = _in_the_light_of([sign for sign, _ in groups], first, upset.latest[key])
            group = groups.setdefault((sign, _PLACES.get(first.source) if sign in AT_AN_EYE else None), [])
            group += [first] if first is upset.latest[key] else [first, upset.latest[key]]
    # A high-current alarm at the end of a creep is the same sign, not a new rise.
    rise, creep = (Sign.RISE, None), (Sign.CREEP, None)
    if rise in groups and creep in groups and all(each.kind is Kind.ALARM for each in groups[rise]):
        groups[creep] += groups.pop(rise)
    timeout = next((group[0] for (sign, _), group in groups.items() if sign in _TIMEOUTS), None)
    traits = {
        Sign.RISE: _shape(upset, groups[rise], timeout, nameplate) if rise in groups else (),
        Sign.CREEP: _extent(groups[creep], nameplate) if creep in groups else (),
    }
    return tuple(
        Seen(sign, place, tuple(group), traits.get(sign, ()), _or_sign(sign, group[0], nameplate))
        for (sign, place), group in groups.items()
    )


def _in_the_light_of(earlier: Sequence[Sign], first: Observation, latest: Observation) -> Sign:
    """Some observations mean one thing when they come first and another when they follow."""
    sign = _SIGNS[first.code]
    if sign is Sign.ESTOP and all(each in (Sign.ONE_CHANNEL, Sign.DROPOUT) for each in earlier):
        return Sign.SUDDEN_ESTOP
    if sign is Sign.FALL and Sign.STANDSTILL not in earlier and any(each in _TIMEOUTS for each in earlier):
        return Sign.EMPTIED
    if sign is Sign.SLOW and latest.value is not None and latest.value <= STANDSTILL_OF_LIMIT * (latest.limit or 0):
        return Sign.STANDSTILL
    return sign


def _or_sign(sign: Sign, first: Observation, nameplate: Nameplate | None) -> Sign | None:
    # People word the two proximity timeouts loosely.
    if sign in _TIMEOUTS and (nameplate is None or first.code == AlarmCode.EYE_TIMEOUT):
        return Sign.OVERDUE if sign is Sign.BLOCKED else Sign.BLOCKED
    return Sign.STANDSTILL if sign is Sign.SLOW and first.value is None else None


def _extent(creep: Sequence[Observation], nameplate: Nameplate | None) -> tuple[Trait, ...]:
    furthest = max(_times_normal(each, nameplate) or 0.0 for each in creep)
    return (Extent.FAR if furthest >= FAR_CREEP else Extent.SLIGHT,)


def _shape(
    upset: _Upset, rise: Sequence[Observation], timeout: Observation | None, nameplate: Nameplate | None
) -> tuple[Trait, ...]:
    order = _order(upset, rise, timeout, nameplate) if timeout else None
    if order is Order.AFTER:
        return (order,)  # a queue's shape and size depend on the line, not on the cause
    rose = next((each for each in rise if each.code == Signal.CURRENT_ROSE), rise[0])
    onset = _onset(float(rose.detail["took_s"])) if "took_s" in rose.detail else None
    if onset and _climbed_on(rose, rise, timeout):
        onset = Onset.GRADUAL
    size = None if onset is Onset.GRADUAL else _size(_times_normal(rose, nameplate))  # it may be climbing still
    return tuple(trait for trait in (onset, size, order) if trait)


def _climbed_on(rose: Observation, rise: Sequence[Observation], timeout: Observation | None) -> bool:
    """On a line with few parcels the first heavy one looks like a step; what follows, short of a queue, tells."""
    later = next((each for each in rise if each.code == Signal.CURRENT_STAYS_HIGH), None)
    if later is None or (timeout and timeout.t - later.t < QUEUE_FORMS_S):
        return False
    return (rose.value or inf) < FIRST_PARCELS * (rose.limit or 0) and (later.value or 0) > CLIMBED_ON * (
        rose.value or 0
    )


def _order(upset: _Upset, rise: Sequence[Observation], timeout: Observation, nameplate: Nameplate | None) -> Order:
    lead_s = timeout.t - min(map(_began_t, rise))
    if lead_s > LONG_BEFORE_S or all(upset.ended_at((each.code, each.source)) < timeout.id for each in rise):
        return Order.LONG_BEFORE
    is_before = lead_s - nameplate.eye_timeout_s > DRAG_LEAD_S if nameplate else rise[0].id < timeout.id
    return Order.BEFORE if is_before else Order.AFTER


def _onset(took_s: float) -> Onset:
    return Onset.STEP if took_s <= STEP_S else Onset.QUICK if took_s <= QUICK_S else Onset.GRADUAL


def _size(times_normal: float | None) -> Size | None:
    if times_normal is None:
        return None
    least, most = ROOT_THREE
    return Size.MODEST if times_normal < least else Size.ROOT_THREE if times_normal <= most else Size.LARGE


def _times_normal(observation: Observation, nameplate: Nameplate | None) -> float | None:
    if observation.value is None or not observation.limit:
        return None
    if observation.kind is Kind.SIGNAL:
        return observation.value / observation.limit
    return observation.value / (nameplate.usual_amps if nameplate else observation.limit / LIMIT_OF_NORMAL)
