"""Watching the motor current: for a rise and its shape, for a fall, and for slow drift from normal."""

from collections import deque
from collections.abc import Mapping
from math import ceil, inf
from statistics import fmean, median

from agent.catalogue.signs import QUICK_S, Signal, spoken_s
from agent.observations import Kind, Observation
from agent.perception.curves import Reading, fit_ramp, upward_trend
from agent.perception.reminder import Reminder
from sim.events import Nameplate

# Shares of normal.
RISE = 0.12
SMALL_RISE = 0.3  # a few heavy parcels could do as much
LEAST_FALL = 0.075
MOST_FALL = 0.2
DRIFT = 0.04
STEADY = 0.03

LEAST_WINDOW_S = 8.0
BLIND_WINDOW_S = 15  # with no nameplate to give the gap between parcels
BLIND_REFILL_S = 120.0
RUN_UP_S = 5.0
LOW_FOR_S = 15.0
SHAPE_AFTER_S = 20.0  # how long to watch a rise before saying what shape it has
LEVEL_FOR_S = 10.0  # a short climb that ended later than this may be the start of a long one
HISTORY = 200
MINUTE = 60  # readings
LEVEL_MINUTES = 5
STEADY_MINUTES = 10
KEPT_MINUTES = 240


class CurrentWatch:
    """Each parcel that comes or goes moves the current, so it is judged by its mean over whole gaps between parcels."""

    def __init__(self, nameplate: Nameplate | None, normal_amps: float | None) -> None:
        self.measured_amps: float | None = None
        self.upset = False  # set from outside: nothing is learned while anything is wrong
        self._nameplate = nameplate
        self._usual = nameplate.usual_amps if nameplate else None
        self._size, self._refill_s, self._fall = BLIND_WINDOW_S, BLIND_REFILL_S, MOST_FALL
        if nameplate:
            gap_s = min(60 / nameplate.parcels_per_min, HISTORY / 4)
            self._size = round(gap_s * max(2, ceil(LEAST_WINDOW_S / gap_s)))
            self._refill_s = nameplate.length_m / nameplate.speed_mps + gap_s + self._size
            self._fall = min(MOST_FALL, max(LEAST_FALL, (1 - nameplate.empty_amps / nameplate.usual_amps) / 2))
        self._history: deque[Reading] = deque(maxlen=HISTORY)
        self._sum = 0.0  # of the last `_size` readings
        self._minute: list[float] = []
        self._minutes: deque[Reading] = deque(maxlen=KEPT_MINUTES)
        self._steady: deque[float] = deque(maxlen=STEADY_MINUTES)
        self._drifted_amps = 0.0
        self._watch_from_t = self._loaded_t = -inf
        self._low_since_t = inf
        self._shape_t: float | None = None
        self._high, self._low, self._drift = Reminder(90, 270), Reminder(90), Reminder()
        self._quiet_between = (-inf, inf)
        self.use_normal(normal_amps)

    @property
    def abnormal(self) -> bool:
        return self._shape_t is not None or self._high.on or self._low.on or self._drift.on

    def use_normal(self, learned_amps: float | None) -> None:
        self.learned_amps = learned_amps
        self._normal = learned_amps or self._usual or 0.0
        if self._normal:
            self._quiet_between = self._normal * (1 - self._fall), max(self._normal, self._drifted_amps) * (1 + RISE)

    def stop(self, t: float) -> list[Observation]:
        """A rise that the stop cuts short is reported as far as it got."""
        self._watch_from_t = inf
        return self._report_rise(t, may_wait=False) if self._shape_t is not None else []

    def start(self, t: float) -> None:
        self._history.clear()
        self._minute.clear()
        self._sum = 0.0
        self._watch_from_t = t + RUN_UP_S
        self._high.hold(t + self._refill_s)
        self._drift.hold(t + self._refill_s)
        self.refill(t)

    def refill(self, t: float) -> None:
        """The infeed has resumed: until the belt is full again, a low current means nothing."""
        self._loaded_t = t + self._refill_s
        self._low.clear()

    def see(self, t: float, amps: float) -> list[Observation] | None:
        history, size = self._history, self._size
        if t < self._watch_from_t or (history and t <= history[-1][0]):
            return None
        history.append((t, amps))
        self._sum += amps
        if len(history) <= size:
            return None
        self._sum -= history[-size - 1][1]
        mean = self._sum / size
        low, high = self._quiet_between
        if not low <= mean <= high or self._shape_t is not None or self._high.on or self._low.on:
            self._minute.clear()
            return self._judge(t, mean)
        self._low_since_t = inf
        if t >= self._loaded_t:
            self._minute.append(amps)
            if len(self._minute) >= MINUTE:
                return self._end_minute(t)
        return None

    def _judge(self, t: float, mean: float) -> list[Observation]:
        low, high = self._quiet_between
        if self._shape_t is not None:
            return self._report_rise(t, may_wait=True) if t >= self._shape_t else []
        if self._high.on:
            if mean < high * (1 - RISE / 2):
                self._high.clear()
            elif self._high.due(t):
                return [
                    self._observe(t, Signal.CURRENT_STAYS_HIGH, f"Current is still high: {self._against(mean)}", mean)
                ]
        elif mean > high:
            self._shape_t = t + SHAPE_AFTER_S
        self._low_since_t = min(self._low_since_t, t) if mean < low else inf
        if mean > (low + self._normal) / 2:
            self._low.clear()
        elif t >= max(self._loaded_t, self._low_since_t + LOW_FOR_S) and self._low.due(t):
            return [self._observe(t, Signal.CURRENT_FELL, f"Current is down: {self._against(mean)}", mean)]
        return []

    def _report_rise(self, t: float, *, may_wait: bool) -> list[Observation]:
        self._shape_t = None
        mean, (_, high) = self._sum / self._size, self._quiet_between
        if mean < high * (1 - RISE / 4):
            return []
        ramp = fit_ramp(self._history)
        level_s = LEVEL_FOR_S * (3 if ramp.rise < SMALL_RISE * self._normal else 1)
        if may_wait and ramp.took_s <= QUICK_S and t - ramp.began_t - ramp.took_s < level_s:
            self._shape_t = t + LEVEL_FOR_S
            return []
        self._high.due(t)
        if ramp.rise < (mean - high / (1 + RISE)) / 2:  # it was already high when the watch began
            return [self._observe(t, Signal.CURRENT_ROSE, f"Current is high: {self._against(mean)}", mean)]
        how = "in one step" if ramp.took_s <= 1 else f"over {spoken_s(ramp.took_s)}"
        detail = {"took_s": ramp.took_s, "began_t": ramp.began_t}
        return [self._observe(t, Signal.CURRENT_ROSE, f"Current rose {how} to {self._against(mean)}", mean, detail)]

    def _end_minute(self, t: float) -> list[Observation]:
        mean = fmean(self._minute)
        self._minute.clear()
        if not self._normal and mean > 0:
            self._usual = mean
            self.use_normal(None)
        if not self._normal:
            return []
        if self._drift.on and mean < self._normal * (1 + DRIFT / 2) and mean < self._drifted_amps * (1 - DRIFT):
            self._minutes.clear()  # it has been put right
        self._minutes.append((t, mean))
        recent = [amps for _, amps in list(self._minutes)[-LEVEL_MINUTES:]]
        self._drifted_amps = level = median(recent)
        self.use_normal(self.learned_amps)
        if level < self._normal * (1 + DRIFT / 2):
            self._drift.clear()
        is_off = self._drift.on or (len(recent) == LEVEL_MINUTES and level > self._normal * (1 + DRIFT))
        self._learn(mean, is_off)
        return [self._report_drift(t, level)] if is_off and self._drift.due(t) else []

    def _learn(self, mean: float, is_off: bool) -> None:
        if self.upset or is_off:
            self._steady.clear()
            return
        self._steady.append(mean)
        if len(self._steady) == STEADY_MINUTES:
            means, half = list(self._steady), STEADY_MINUTES // 2
            if abs(fmean(means[:half]) - fmean(means[half:])) < STEADY * mean / 2:
                self.measured_amps = round(fmean(means), 3)
                self._steady.clear()

    def _report_drift(self, t: float, level: float) -> Observation:
        text, detail = f"Current has crept to {self._against(level)}", {}
        slope = upward_trend(list(self._minutes))
        if slope and self._nameplate and level < self._nameplate.high_amps:
            detail = {"limit_in_s": (self._nameplate.high_amps - level) / slope}
            text += f"; limit in {spoken_s(detail['limit_in_s'])}"
        return self._observe(t, Signal.CURRENT_DRIFT, text, level, detail)

    def _against(self, amps: float) -> str:
        return f"{amps:.1f} A, normal {self._normal:.1f} A"

    def _observe(
        self, t: float, code: Signal, text: str, amps: float, detail: Mapping[str, float] | None = None
    ) -> Observation:
        return Observation(t, Kind.SIGNAL, code, "motor", text, round(amps, 2), self._normal, detail or {})
