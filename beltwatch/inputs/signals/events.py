"""Samples as the events that a live line would have given."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, count, pairwise
from operator import call

import numpy as np

from beltwatch.inputs.cells import Floats
from beltwatch.inputs.instants import is_even
from beltwatch.inputs.reading import SignalRole
from beltwatch.inputs.signals.roles import EYES, METERS
from beltwatch.inputs.signals.series import NO_SAMPLES, Series, merged
from sim.events import DAY_S, Current, EStop, Event, Proximity, RunState, Speed, State

LINE = "plant"
SHORTEST_STOP_S = 3.0  # a shorter zero is a dropout
RUN_UP_S = 5.0
AFTER_A_STOP_S = 4.0  # perception judges a stop at the first event this long after it
STANDING_TICK_S = 60
HELD_S = (60.0, 900.0)  # the least and the most that a value which is stored on change is taken to hold
# How each role's events are made. Of events in one instant, the run state comes first.
_MAKERS: Mapping[SignalRole, Callable[[int, float, float], Event]] = {
    SignalRole.RUNNING: lambda n, t, on: State(n, t, LINE, "motor", RunState.RUNNING if on else RunState.STOPPED),
    SignalRole.ESTOP: lambda n, t, pressed: EStop(n, t, LINE, "estop", bool(pressed), bool(pressed)),
    SignalRole.CURRENT: lambda n, t, amps: Current(n, t, LINE, "motor", amps),
    SignalRole.SPEED: lambda n, t, mps: Speed(n, t, LINE, "tail", mps),
    SignalRole.ENTRY: lambda n, t, blocked: Proximity(n, t, LINE, "entry", bool(blocked)),
    SignalRole.MIDDLE: lambda n, t, blocked: Proximity(n, t, LINE, "middle", bool(blocked)),
    SignalRole.EXIT: lambda n, t, blocked: Proximity(n, t, LINE, "exit", bool(blocked)),
}

Day = Mapping[SignalRole, Series]
_NO_DAY: tuple[int, Day] = (-1, {})


def signal_events(days: Iterable[tuple[int, Day]], zero_t: float = 0.0) -> Iterator[Event]:
    """Yield the events of one conveyor's days, timed from `zero_t`. Their ids are even, and those of alarms are odd."""
    ids, last_day = count(0, 2), None
    last: dict[SignalRole, Series] = {}
    for (day, samples), (next_day, _) in pairwise(chain(days, [_NO_DAY])):
        if last_day != day - 1:
            last = {}
        joined = {
            role: merged([last.get(role, NO_SAMPLES), samples.get(role, NO_SAMPLES)]) for role in {*last, *samples}
        }
        reports = _reports(joined, day, is_first=not last, goes_on=next_day == day + 1)
        last, last_day = {role: series.take(slice(-1, None)) for role, series in joined.items()}, day
        parts = {role: reports.get(role, NO_SAMPLES).between(day * DAY_S, (day + 1) * DAY_S) for role in _MAKERS}
        by_role = dict(_MAKERS)
        if SignalRole.SETPOINT in joined:
            by_role[SignalRole.SPEED] = _speed_maker(parts[SignalRole.SPEED], joined[SignalRole.SETPOINT])
        t, value = (np.concatenate(column) for column in zip(*parts.values(), strict=True))
        makers = np.repeat(np.array(list(by_role.values())), [len(part.t) for part in parts.values()])
        t, order = np.round(t - zero_t, 3) if zero_t else t, np.argsort(t, kind="stable")
        yield from map(call, makers[order], ids, t[order].tolist(), value[order].tolist())


def _speed_maker(speeds: Series, setpoint: Series) -> Callable[[int, float, float], Event]:
    """Return a maker for these speeds, in their order, that gives each event its setpoint."""
    wanted = iter(np.nan_to_num(setpoint.at(speeds.t)).tolist())
    return lambda n, t, mps: Speed(n, t, LINE, "tail", mps, next(wanted) or None)


def _reports(samples: Day, day: int, *, is_first: bool, goes_on: bool) -> dict[SignalRole, Series]:
    """Return what each signal reports: a switch its changes, and a meter its readings while the belt runs."""
    reports = {role: samples[role].changes for role in (SignalRole.ESTOP, *EYES) if role in samples}
    every = np.unique(np.concatenate([series.t for series in samples.values()]))
    seconds = day * DAY_S + np.arange(float(DAY_S))
    alive = _silence_s(every, seconds) < HELD_S[0]
    state = _run_state(samples)
    first_t = every[0] + RUN_UP_S if is_first else every[0]
    eyes = [samples[role] for role in EYES if role in samples and np.isnan(samples[role].value).mean() < 0.5]
    for role in samples.keys() & {*METERS}:
        readings = _readings(samples[role], seconds, alive)
        kept = (state.at(readings.t) != 0) & (readings.t >= first_t)
        for eye in eyes:  # while an eye is of bad quality, the load is not known
            kept &= ~np.isnan(eye.at(readings.t)) | (readings.t < eye.t[0])
        reports[role] = readings.take(kept)
    # Perception looks only when an event comes, so the state is repeated where nothing else would come.
    # Where values are stored on change, a standing belt stores none, and that is no hole.
    is_on_change = not any(is_even(samples[role].t) for role in (SignalRole.RUNNING, *METERS) if role in samples)
    recorded = alive | (is_on_change & (goes_on | (seconds < every[-1])))
    standing = seconds[recorded & (state.at(seconds) == 0)]
    ticks = np.concatenate([state.t[state.value == 0] + AFTER_A_STOP_S, standing[::STANDING_TICK_S], standing[-1:]])
    ticks = ticks if samples.keys() & {*METERS} else np.append(ticks, seconds[alive][::5])
    reports[SignalRole.RUNNING] = merged([state, Series(ticks, np.nan_to_num(state.at(ticks), nan=1))])
    return reports


def _run_state(samples: Day) -> Series:
    """Return whether the belt runs: from the signal that says so, or else from the current, or else from the speed."""
    told = next((samples[role] for role in (SignalRole.RUNNING, *METERS) if role in samples), NO_SAMPLES).good
    state = Series(told.t, (told.value != 0).astype(np.float64)).changes
    is_dropout = (state.value == 0) & (np.diff(state.t, append=np.inf) < SHORTEST_STOP_S)
    return state.take(~is_dropout).changes


def _readings(samples: Series, seconds: Floats, alive: np.ndarray) -> Series:
    """Return at most one reading a second. Even samples keep their holes, and those stored on change are held."""
    if is_even(samples.t) or (len(samples.t) > 1 and np.mean(np.diff(samples.t) <= 1) >= 0.9):
        good = samples.good
        whole, second = np.unique(np.floor(good.t), return_inverse=True)
        return (
            good if len(whole) == len(good.t) else Series(whole, np.bincount(second, good.value) / np.bincount(second))
        )
    usual_s = np.quantile(np.diff(samples.t), 0.95) if len(samples.t) > 1 else 0.0
    is_held = _silence_s(samples.t, seconds) < np.clip(10 * usual_s, *HELD_S)
    return Series(seconds, samples.at(seconds)).take(alive | is_held).good


def _silence_s(t: Floats, seconds: Floats) -> Floats:
    """Return, for each second, the time from the sample before it to the one after it."""
    silence: Floats = np.diff(t, prepend=-np.inf, append=np.inf)[np.searchsorted(t, seconds, side="right")]
    return silence
