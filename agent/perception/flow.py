"""Watching the belt's speed and the three eyes."""

from collections import deque
from collections.abc import Container
from math import inf
from statistics import median

from agent.catalogue.signs import Signal
from agent.observations import Kind, Observation
from agent.perception.reminder import Reminder
from sim.events import AlarmCode, Nameplate, Place

SLOW = 0.88  # shares of set speed; a loaded motor droops by less
UP_TO_SPEED = 0.93
SLOW_FOR_S = 8.0
PULSE = 0.5  # shares of a parcel's usual time in the beam
LONG_DWELL = 1.25
DWELLS = 8
LONG_DWELLS = 6
UNSEEN_PARCELS = 2  # one could be a pair of lost events
DRY_GAPS = 3
DROOP = 1.08


class _Eye:
    def __init__(self, place: Place, nameplate: Nameplate) -> None:
        self.place = place
        self.position_s = nameplate.eyes_m[place] / nameplate.speed_mps
        self.edge_t = nameplate.t
        self.blocked_t: float | None = None
        self.dwells: deque[float] = deque(maxlen=DWELLS)
        self.long_dwells = 0
        self.unseen = 0  # parcels that the next eye has counted and that this one never reported
        self.before: _Eye | None = None
        self.after: _Eye | None = None
        self.dirty, self.blind, self.dry = Reminder(), Reminder(), Reminder(inf)


class FlowWatch:
    """`alarms` holds the code and source of each alarm that is active now."""

    def __init__(self, nameplate: Nameplate, alarms: Container[tuple[str, str]]) -> None:
        self._alarms = alarms
        self._set_mps = nameplate.speed_mps
        self._dwell_s = nameplate.parcel_length_m / nameplate.speed_mps
        self._gap_s = 60 / nameplate.parcels_per_min
        entry, middle, last = eyes = [_Eye(place, nameplate) for place in Place]
        entry.after, middle.before, middle.after, last.before = middle, entry, last, middle
        self._eyes: dict[str, _Eye] = {eye.place: eye for eye in eyes}
        self._slow = Reminder(90)
        self._slow_since_t = inf
        self._quick_since_t = inf

    @property
    def abnormal(self) -> bool:
        return self._slow.on or any(eye.dirty.on or eye.blind.on for eye in self._eyes.values())

    def start(self, t: float) -> None:
        """People may have moved parcels or cleaned an eye, so counting starts afresh."""
        self._slow_since_t = inf
        self._restart_timing(t)
        for eye in self._eyes.values():
            eye.dwells.clear()
            eye.long_dwells = 0
            eye.dirty.clear()
            eye.blind.clear()

    def see_speed(self, t: float, mps: float) -> list[Observation] | None:
        if mps >= self._set_mps * SLOW:
            self._slow_since_t = inf
            if self._slow.on and mps >= self._set_mps * UP_TO_SPEED:
                self._quick_since_t = min(self._quick_since_t, t)
                if t - self._quick_since_t >= SLOW_FOR_S:
                    self._slow.clear()
            return None
        self._slow_since_t, self._quick_since_t = min(self._slow_since_t, t), inf
        self._restart_timing(t)
        if t - self._slow_since_t >= SLOW_FOR_S and self._slow.due(t):
            text = f"Belt speed is {mps:.2f} m/s, set {self._set_mps:.2f} m/s"
            return [Observation(t, Kind.SIGNAL, Signal.SPEED_LOW, "tail", text, mps, self._set_mps)]
        return None

    def see_edge(self, t: float, source: str, blocked: bool) -> list[Observation] | None:
        eye = self._eyes.get(source)
        if eye is None:
            return None
        began_t, is_late = eye.blocked_t, t < eye.edge_t
        eye.blocked_t = t if blocked and not is_late else None
        if is_late:
            return None
        eye.edge_t, eye.unseen, eye.blind.on, eye.dry.on = t, 0, False, False
        if blocked or began_t is None or t - began_t < PULSE * self._dwell_s:
            return None
        return self._time_dwell(t, eye, (t - began_t) / self._dwell_s) or self._count_unseen(t, eye)

    def look_past_blocked_eyes(self, t: float) -> list[Observation]:
        """Where an eye stays blocked, the next one shows whether parcels are really held there."""
        found = []
        for eye in self._eyes.values():
            if eye.after and not eye.unseen and (AlarmCode.EYE_BLOCKED, eye.place) in self._alarms:
                dry_t = self._last_arrival_t(eye, eye.after) + DRY_GAPS * self._gap_s
                if t > dry_t and eye.dry.due(t):
                    text = f"No parcels reach the {eye.after.place} eye from the {eye.place} eye"
                    found.append(Observation(t, Kind.SIGNAL, Signal.NOTHING_PAST, eye.place, text))
        return found

    def _restart_timing(self, t: float) -> None:
        for eye in self._eyes.values():
            eye.edge_t, eye.blocked_t, eye.unseen = max(t, eye.edge_t), None, 0

    def _last_arrival_t(self, eye: _Eye, after: _Eye) -> float:
        """When the last parcel that `eye` reported will have passed the next."""
        return eye.edge_t + (after.position_s - eye.position_s + self._dwell_s) * DROOP

    def _time_dwell(self, t: float, eye: _Eye, dwell: float) -> list[Observation] | None:
        if len(eye.dwells) == DWELLS:
            eye.long_dwells -= eye.dwells[0] > LONG_DWELL
        eye.dwells.append(dwell)
        eye.long_dwells += dwell > LONG_DWELL
        if not eye.long_dwells:
            eye.dirty.on = False
        elif eye.long_dwells >= LONG_DWELLS and self._stands_out(eye) and eye.dirty.due(t):
            dwell_s = median(eye.dwells) * self._dwell_s
            text = f"Parcels block the {eye.place} eye for {dwell_s:.2f} s, usually {self._dwell_s:.2f} s"
            return [Observation(t, Kind.SIGNAL, Signal.LONG_DWELL, eye.place, text, dwell_s, self._dwell_s)]
        return None

    def _stands_out(self, eye: _Eye) -> bool:
        """Longer parcels are longer at every eye."""
        return any(other.dwells and not other.long_dwells for other in self._eyes.values() if other is not eye)

    def _count_unseen(self, t: float, eye: _Eye) -> list[Observation] | None:
        before = eye.before
        if before is None or t < self._last_arrival_t(before, eye) + self._gap_s / 4:
            return None
        before.unseen += 1
        if before.unseen >= UNSEEN_PARCELS and before.blind.due(t):
            text = f"The {eye.place} eye counts parcels that the {before.place} eye does not see"
            return [Observation(t, Kind.SIGNAL, Signal.PASSING_UNSEEN, before.place, text)]
        return None
