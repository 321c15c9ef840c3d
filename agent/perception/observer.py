"""Events in, observations out."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from agent.catalogue.signs import Signal
from agent.observations import Kind, Observation
from agent.perception.current import CurrentWatch
from agent.perception.flow import FlowWatch
from agent.perception.reminder import Reminder
from sim.events import (
    Alarm,
    AlarmCode,
    Check,
    Current,
    EStop,
    Event,
    Finding,
    Nameplate,
    Proximity,
    RunState,
    Speed,
    State,
)

REMEMBERED_IDS = 4_096
DROPOUT_S = 3.0
OFF_AMPS = 0.05
UNREPORTED_S = 6.0  # longer than a start takes
SETTLE_AFTER_START_S = 45.0  # and one transit, for a fault that is still there to show again
SETTLE_S = 180.0  # longer than an intermittent fault's respite
_CODES = frozenset(AlarmCode)
_STOPS_THE_INFEED = frozenset({AlarmCode.EYE_BLOCKED, AlarmCode.PARCEL_OVERDUE})
_ONLY_WHILE_RUNNING = frozenset({AlarmCode.CURRENT_HIGH, AlarmCode.CURRENT_LOW, AlarmCode.UNDERSPEED})

Found = list[Observation] | None


class Perception:
    """One run of one line. Its memory does not grow, and a steady, healthy line gives no observations."""

    def __init__(self, normal_amps: float | None = None) -> None:
        self.nameplate: Nameplate | None = None
        self._current = CurrentWatch(None, normal_amps)
        self._flow: FlowWatch | None = None
        self._ids: set[int] = set()
        self._older_ids: set[int] = set()
        self._alarms: set[tuple[str, str]] = set()  # those that are active, and that we know
        self._alarm_ids: dict[tuple[str, str], int] = {}
        self._state_t = -inf
        self._running = True
        self._at_odds_t = inf  # since when the current has disagreed with the run state
        self._opened_t: float | None = None  # when both E-stop channels opened
        self._closed_t: float | None = None  # when they closed again, too soon for a hand
        self._dropouts = Reminder(15)
        self._upset = False
        self._settle_s = SETTLE_S
        self._well_since_t = inf
        self._handlers: dict[type[Event], Callable[[Any], Found]] = {
            Current: self._see_current,
            Speed: self._see_speed,
            Proximity: self._see_edge,
            Alarm: self._see_alarm,
            State: self._see_state,
            EStop: self._see_channels,
            Check: self._see_check,
            Nameplate: self._see_nameplate,
        }

    @property
    def normal_amps(self) -> float | None:
        """The learned normal that the current is judged against; with none, the nameplate's usual current is."""
        return self._current.learned_amps

    @normal_amps.setter
    def normal_amps(self, amps: float | None) -> None:
        self._current.use_normal(amps)

    @property
    def measured_amps(self) -> float | None:
        """The mean of the latest ten steady minutes with nothing wrong; None until there have been ten."""
        return self._current.measured_amps

    def see(self, event: Event) -> Sequence[Observation]:
        """An event whose id has been seen lately is dropped. The same words under a new id are a new event."""
        ids = self._ids
        if event.id in ids or event.id in self._older_ids:
            return ()
        ids.add(event.id)
        if len(ids) >= REMEMBERED_IDS:
            self._older_ids, self._ids = ids, set()
        found = self._handlers[type(event)](event)
        if not found:
            return ()
        if any(each.kind in (Kind.ALARM, Kind.SIGNAL) for each in found):
            self._disturb()
        return found

    def _disturb(self) -> None:
        self._upset = self._current.upset = True
        self._well_since_t, self._settle_s = inf, SETTLE_S

    def _see_nameplate(self, nameplate: Nameplate) -> Found:
        self.nameplate = nameplate
        self._current = CurrentWatch(nameplate, self.normal_amps)
        self._flow = FlowWatch(nameplate, self._alarms)
        return None

    def _see_current(self, event: Current) -> Found:
        if (event.amps > OFF_AMPS) is self._running:
            self._at_odds_t = inf
            found = self._current.see(event.t, event.amps)
        else:
            found = self._doubt_state(event)
        return [*(found or ()), *self._follow_upset(event.t)] if self._upset else found

    def _doubt_state(self, event: Current) -> Found:
        """The report of a stop or a start may be late or lost; in the end the current shows it."""
        self._at_odds_t = min(self._at_odds_t, max(event.t, self._state_t))
        if event.t - self._at_odds_t < UNREPORTED_S:
            return None
        state = RunState.STOPPED if self._running else RunState.RUNNING
        return self._see_state(State(event.id, event.t, event.line, event.source, state))

    def _see_speed(self, event: Speed) -> Found:
        is_driven = self._running and event.t > self._state_t
        return self._flow.see_speed(event.t, event.mps) if self._flow and is_driven else None

    def _see_edge(self, event: Proximity) -> Found:
        return self._flow.see_edge(event.t, event.source, event.blocked) if self._flow and self._running else None

    def _see_alarm(self, alarm: Alarm) -> Found:
        known, key = alarm.code in _CODES, (alarm.code, alarm.source)
        if known and alarm.id > self._alarm_ids.get(key, -1):
            self._alarm_ids[key] = alarm.id
            (self._alarms.add if alarm.active else self._alarms.discard)(key)
        if not alarm.active and alarm.code in _STOPS_THE_INFEED:
            self._current.refill(alarm.t)
        if not alarm.active and not self._running and alarm.code in _ONLY_WHILE_RUNNING:
            return None  # the stop silenced it; nothing got better
        kind = Kind.CLEAR if not alarm.active else Kind.ALARM if known else Kind.UNKNOWN
        return [Observation(alarm.t, kind, alarm.code, alarm.source, alarm.text, alarm.value, alarm.limit)]

    def _see_state(self, event: State) -> Found:
        running = event.state is RunState.RUNNING
        if event.t < self._state_t or running == self._running:
            return None
        self._running, self._state_t = running, event.t
        self._well_since_t = self._at_odds_t = inf
        if not running:
            # The alarm of a trip or an E-stop has already said that the line stopped.
            stopped = [Observation(event.t, Kind.STATE, RunState.STOPPED, event.source, "The line was stopped")]
            return self._current.stop(event.t) + (stopped if event.state is RunState.STOPPED else [])
        self._current.start(event.t)
        if self._flow:
            self._flow.start(event.t)
        transit_s = self.nameplate.length_m / self.nameplate.speed_mps if self.nameplate else SETTLE_AFTER_START_S
        self._settle_s = SETTLE_AFTER_START_S + transit_s
        return [Observation(event.t, Kind.STATE, RunState.RUNNING, event.source, "The line was started")]

    def _see_channels(self, event: EStop) -> Found:
        both_closed = not (event.channel_a_open or event.channel_b_open)
        if both_closed and self._opened_t is not None and event.t - self._opened_t <= DROPOUT_S:
            self._closed_t = event.t
        self._opened_t = None if both_closed else event.t
        return None

    def _see_check(self, check: Check) -> Found:
        if check.finding is not Finding.NORMAL:
            self._disturb()
        detail = {"finding": check.finding.value}
        return [Observation(check.t, Kind.CHECK, check.check, check.source, check.text, check.value, None, detail)]

    def _follow_upset(self, t: float) -> list[Observation]:
        """Once a second while something is wrong: what only the passing of time can show."""
        found = self._flow.look_past_blocked_eyes(t) if self._flow and self._running else []
        if self._closed_t is not None and t > self._closed_t:
            self._closed_t = None
            # A reset closes the channels too, but it also ends the alarm.
            if any(code == AlarmCode.ESTOP for code, _ in self._alarms) and self._dropouts.due(t):
                text = "The E-stop circuit opened briefly and closed by itself"
                found.append(Observation(t, Kind.SIGNAL, Signal.ESTOP_DROPOUT, "estop", text))
        if not self._running or self._alarms or self._current.abnormal or (self._flow and self._flow.abnormal):
            self._well_since_t = inf
            return found
        self._well_since_t = min(self._well_since_t, t)
        if t - self._well_since_t >= self._settle_s:
            self._upset = self._current.upset = False
            self._dropouts.clear()
            found.append(Observation(t, Kind.CLEAR, Signal.SETTLED, "line", "Current, speed and flow are all normal"))
        return found
