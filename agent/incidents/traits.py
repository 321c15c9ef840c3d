"""The traits of a high current, from what was observed of it."""

from bisect import bisect
from collections.abc import Sequence
from statistics import median_high

from agent.catalogue.signs import QUICK_S, STEP_S, Growth, Load, Onset, Order, Pace, Signal, Size, Trait
from agent.observations import Kind, Observation
from sim.events import Nameplate

DRAG_LEAD_S = 20.0  # a queue raises the current only once it has formed; drag comes at least this much earlier
LONG_BEFORE_S = 900.0
LIMIT_OF_NORMAL = 1.36  # where a high-current limit usually stands, for alarms that come with no nameplate
SIZES = (1.25, 1.58, 1.92)  # times normal, between one `Size` and the next
LOAD_SHARES = (0.22, 0.6)  # between one `Load` and the next
CLIMBED = 1.5  # times the first excess
STILL_CLIMBING = 1.25  # times the excess at the report before
CLIMBING_AFTER_S = 280.0
SLOW_SHARE_AN_HOUR = 0.33


def began_t(shown: Sequence[Observation]) -> float:
    return min(float(each.detail.get("began_t", each.t)) for each in shown)


def follows(rise: Sequence[Observation], stall: Observation, nameplate: Nameplate | None) -> bool:
    """The current rose only as parcels began to queue, and no faster than a queue would make it."""
    first = first_signal(rise)
    is_sharp = (
        float(first.detail.get("took_s", QUICK_S + 1)) <= QUICK_S and (_times_normal(first, nameplate) or 0) > SIZES[1]
    )
    lead_s = _lead_s(rise, stall, nameplate)
    return lead_s <= DRAG_LEAD_S and not (is_sharp and lead_s > -DRAG_LEAD_S)


def of_rise(
    rise: Sequence[Observation], ended_t: float, stall: Observation | None, nameplate: Nameplate | None
) -> tuple[Trait, ...]:
    """What the current did once parcels were held says more of the line than of the cause, and is left out."""
    first, traits = first_signal(rise), list[Trait]()
    own = [each for each in rise if each.kind is first.kind and (stall is None or each.t <= stall.t or each is first)]
    if "took_s" in first.detail:
        traits.append(list(Onset)[bisect((STEP_S, QUICK_S + 0.5), float(first.detail["took_s"]))])
    if sizes := [size for each in own if (size := _times_normal(each, nameplate))]:
        traits.append(list(Size)[bisect(SIZES, median_high(sizes))])
    if later := [each for each in own if each.code == Signal.CURRENT_STAYS_HIGH and each.t > first.t and each.value]:
        traits.append(_growth(first, later[-1]))
    traits += _load(rise)
    if stall:
        lead_s = _lead_s(rise, stall, nameplate)
        long_before = lead_s > LONG_BEFORE_S or ended_t < stall.t
        traits.append(Order.LONG_BEFORE if long_before else Order.BEFORE if lead_s > DRAG_LEAD_S else Order.TOGETHER)
    return tuple(traits)


def of_creep(creep: Sequence[Observation]) -> tuple[Trait, ...]:
    measured = [each for each in creep if each.kind is Kind.SIGNAL]
    paces = [float(each.detail["share_an_hour"]) for each in measured if "share_an_hour" in each.detail]
    size = list(Size)[bisect(SIZES, max(_times_normal(each, None) or 0.0 for each in measured))]
    pace = Pace.MINUTES if max(paces, default=0.0) > SLOW_SHARE_AN_HOUR else Pace.HOURS
    is_flat = (
        len(measured) > 1
        and measured[-1].t - measured[0].t > CLIMBING_AFTER_S
        and measured[-1].excess < STILL_CLIMBING * measured[0].excess
    )
    return (size, *((Pace.FLAT,) if is_flat else (pace,) if paces else ()), *_load(measured))


def first_signal(rise: Sequence[Observation]) -> Observation:
    """Of several rises, a much larger one counts for more than an earlier."""
    rose = [each for each in rise if "took_s" in each.detail]
    largest = max((each.excess for each in rose), default=0.0)
    signals = [each for each in rose if each.excess >= largest / 2] or [e for e in rise if e.kind is Kind.SIGNAL]
    return (signals or rise)[0]


def _lead_s(rise: Sequence[Observation], stall: Observation, nameplate: Nameplate | None) -> float:
    if stall.t == rise[0].t and nameplate is None:  # alarms that were typed with no times have only their order
        return 2 * DRAG_LEAD_S * (1 if rise[0].id < stall.id else -1)
    timeout_s = nameplate.eye_timeout_s if nameplate else 0.0
    stalled_t = max(float(stall.detail.get("began_t", 0.0)), stall.t - timeout_s - 3 * DRAG_LEAD_S * bool(stall.detail))
    return stalled_t - began_t(rise)


def _growth(first: Observation, latest: Observation) -> Growth:
    if latest.excess < CLIMBED * first.excess:
        return Growth.LEVEL
    is_late = latest.t - first.t >= CLIMBING_AFTER_S
    is_growing = float(latest.detail.get("grew", 0.0)) >= STILL_CLIMBING or latest.excess > 3 * CLIMBED * first.excess
    return Growth.CLIMBING if is_late and is_growing else Growth.CLIMBED


def _load(reports: Sequence[Observation]) -> list[Trait]:
    shares = [float(each.detail["by_load"]) for each in reports if "by_load" in each.detail]
    return [list(Load)[bisect(LOAD_SHARES, share)] for share in shares[-1:]]


def _times_normal(observation: Observation, nameplate: Nameplate | None) -> float | None:
    if observation.value is None or not observation.limit:
        return None
    if observation.kind is Kind.SIGNAL:
        return observation.value / observation.limit
    return None if nameplate else observation.value / (observation.limit / LIMIT_OF_NORMAL)
