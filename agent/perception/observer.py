"""The entry to perception: it hands each event to the watches, and returns what they observe."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from typing import Any

from agent.alarms import placed, reading_of
from agent.catalogue import Catalogue
from agent.catalogue.signs import Signal, is_placed, sign_of
from agent.observations import OURS, Kind, Observation
from agent.perception.current import CurrentWatch
from agent.perception.flow import FlowWatch
from agent.perception.normal import BLOCK_S
from agent.perception.speed import SpeedWatch
from agent.perception.stops import StopWatch
from agent.perception.upset import Upset
from sim.events import (
    HALTS,
    Alarm,
    AlarmCode,
    Check,
    Current,
    EStop,
    Event,
    Nameplate,
    Part,
    Proximity,
    RunState,
    Speed,
    State,
)

REMEMBERED_IDS = 4_096
OFF_AMPS = 0.05
OFF_SHARE = 0.12  # of the usual current: a meter need not read quite zero
UNREPORTED_S = 6.0  # longer than a start takes
LEAST_HOLE_S = 4.0
HOLE = 3.0  # times the usual wait for a reading

_OUR_SOURCES = frozenset({Part.CONVEYOR, "field"})  # a record that is known to be this conveyor's, and the simulator
_NOT_ENDED_BY_A_STOP = HALTS | {AlarmCode.ESTOP_MISMATCH}
_TIMEOUTS = frozenset({AlarmCode.EYE_BLOCKED, AlarmCode.PARCEL_OVERDUE, AlarmCode.EYE_TIMEOUT, AlarmCode.NO_INFEED})

Observed = list[Observation] | None


class Perception:
    """Turns one run's events into observations. Its memory does not grow, and a healthy line gives next to none."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._ids: set[int] = set()
        self._older_ids: set[int] = set()
        self._alarms: set[tuple[str, str]] = set()  # those that are active, and that we know
        self._alarm_ids: dict[tuple[str, str], int] = {}
        self._state_t, self._running = -inf, True
        self._at_odds_t = inf  # since when the current has disagreed with the run state
        self._look_t = inf  # set by the first reading: a list of alarms has nothing to look at
        self._has_readings, self._late_s, self._off_amps = False, 0.0, OFF_AMPS
        self._stops = StopWatch(self._alarms)
        self._watch(nameplate=None, normal_amps=None)
        self._handlers: dict[type[Event], Callable[[Any], Observed]] = {
            Current: self._see_current,
            Speed: self._see_speed,
            Proximity: self._see_edge,
            Alarm: self._see_alarm,
            State: self._see_state,
            EStop: self._stops.see_channels,
            Check: self._see_check,
            Nameplate: self._see_nameplate,
        }

    @property
    def normal_amps(self) -> float | None:
        """The normal that memory holds, to judge creep by. With none, that is the lowest level of this run."""
        return self._current.stored_amps

    @normal_amps.setter
    def normal_amps(self, amps: float | None) -> None:
        self._current.stored_amps = amps

    @property
    def measured_amps(self) -> float | None:
        """The current under the usual load; None until ten minutes have been learned, and during an upset."""
        return None if self._upset.parts else self._current.normal.measured

    def see(self, event: Event) -> Sequence[Observation]:
        """The observations that an event brings.

        An event whose id has been seen lately is dropped. The same words under a new id are a new event.
        """
        ids = self._ids
        if event.id in ids or event.id in self._older_ids:
            return ()
        ids.add(event.id)
        if len(ids) >= REMEMBERED_IDS:
            self._older_ids, self._ids = ids, set()
        earlier = self._look(event.t) if event.t >= self._look_t or event.t >= self._stops.due_t else None
        found = self._handlers[type(event)](event)
        if not (found or earlier):
            return ()
        seen = [*(earlier or ()), *self._admitted(found or [])]
        return [self._tagged(observation) for observation in seen] if self._catalogue.tags else seen

    def _tagged(self, seen: Observation) -> Observation:
        is_our_wording = seen.kind is Kind.SIGNAL or (seen.kind is Kind.CLEAR and seen.code in tuple(Signal))
        return replace(seen, text=self._catalogue.tagged(seen.text)) if is_our_wording else seen

    def _watch(self, nameplate: Nameplate | None, normal_amps: float | None) -> None:
        self._speed = SpeedWatch(nameplate.speed_mps if nameplate else None)
        self._flow = FlowWatch(nameplate, self._alarms)
        self._current = CurrentWatch(nameplate, self._flow, normal_amps)
        self._upset = Upset(self._current, self._speed, self._flow, self._alarms)

    def _admitted(self, found: list[Observation]) -> list[Observation]:
        admitted = []
        for seen in found:
            is_sign = seen.kind in (Kind.ALARM, Kind.SIGNAL) and sign_of(seen.code) and self._look_t < inf
            admitted += self._upset.admit(seen) if is_sign else [seen]
        return admitted

    def _look(self, t: float) -> list[Observation]:
        """The observations that only the passing of time can bring."""
        found = self._stops.look(t) if t >= self._stops.due_t else []
        if t < self._look_t:
            return self._admitted(found)
        late_s = t - self._look_t
        if self._running and self._has_readings and late_s > max(LEAST_HOLE_S, HOLE * self._late_s):
            self._pause(self._look_t)
            self._resume(t)
            self._flow.lose_track(self._speed.belt_s(t))
        self._late_s += (min(late_s, 2 * self._late_s + BLOCK_S) - self._late_s) / 4
        if self._current.normal.ready:
            self._off_amps = max(OFF_AMPS, OFF_SHARE * self._current.normal.floor)
        self._look_t = t + BLOCK_S
        if not self._running:
            return self._admitted(found)
        now_s = self._speed.belt_s(t)
        found += self._speed.look(t) + self._flow.look(t, now_s)
        undisturbed = not (self._speed.abnormal or (AlarmCode.CURRENT_HIGH, "motor") in self._alarms)
        found += self._current.look(t, now_s, undisturbed=undisturbed)
        found = self._admitted(found)
        return found + self._upset.look(t) if self._upset.parts else found

    def _see_nameplate(self, nameplate: Nameplate) -> Observed:
        self._watch(nameplate, self.normal_amps)
        self._off_amps = max(OFF_AMPS, OFF_SHARE * nameplate.usual_amps)
        return None

    def _see_current(self, event: Current) -> Observed:
        if not self._has_readings:
            self._has_readings, self._look_t = True, min(self._look_t, event.t + BLOCK_S)
        if (event.amps > self._off_amps) is not self._running:
            return self._doubt_state(event)
        self._at_odds_t = inf
        self._current.see(event.t, event.amps, self._speed.belt_s(event.t))
        return None

    def _doubt_state(self, event: Current) -> Observed:
        """Infer a stop or a start from the current, where its report is late or lost."""
        self._at_odds_t = min(self._at_odds_t, max(event.t, self._state_t))
        if event.t - self._at_odds_t < UNREPORTED_S:
            return None
        state, t = (RunState.STOPPED, self._at_odds_t) if self._running else (RunState.RUNNING, event.t)
        return self._see_state(State(event.id, t, event.line, event.source, state))

    def _see_speed(self, event: Speed) -> Observed:
        if not self._has_readings:
            self._has_readings, self._look_t = True, min(self._look_t, event.t + BLOCK_S)
        if self._running and event.t > self._state_t and self._at_odds_t == inf:
            self._speed.see(event.t, event.mps)
        return None

    def _see_edge(self, event: Proximity) -> Observed:
        if self._look_t == inf:
            self._look_t = event.t + BLOCK_S
        self._flow.traffic.see(event.t, self._speed.belt_s(event.t), event.source, event.blocked)
        return None

    def _see_alarm(self, alarm: Alarm) -> Observed:
        alarm = placed(self._catalogue, alarm)
        known, key, text = is_placed(alarm.code), (alarm.code, alarm.source), alarm.text
        if known and alarm.id > self._alarm_ids.get(key, -1):
            self._alarm_ids[key] = alarm.id
            if alarm.active:
                self._alarms.add(key)
            else:
                self._alarms.discard(key)
        if not (alarm.active or text):
            return None  # a log has only let it lapse
        if known and not (alarm.active or self._running or alarm.code in _NOT_ENDED_BY_A_STOP):
            return None  # the stop silenced it; nothing got better
        if alarm.active and alarm.code == AlarmCode.ESTOP:
            text += self._stops.channels
        elif alarm.active and alarm.code in _TIMEOUTS:
            text += self._flow.traffic.counts(self._speed.belt_s(alarm.t))
        kind = Kind.CLEAR
        if alarm.active:
            kind = Kind.ALARM if known else Kind.UNKNOWN
        detail = {OURS: 1.0} if kind is Kind.UNKNOWN and self._is_ours(alarm) else {}
        return [Observation(alarm.t, kind, alarm.code, alarm.source, text, alarm.value, alarm.limit, detail)]

    def _is_ours(self, alarm: Alarm) -> bool:
        said = reading_of(self._catalogue, alarm).is_ours
        return alarm.source in _OUR_SOURCES if said is None else said

    def _see_state(self, event: State) -> Observed:
        if event.t < self._state_t:
            return None
        self._stops.see_state(event)
        running = event.state is RunState.RUNNING
        if running == self._running:
            return None
        self._running, self._state_t, self._at_odds_t = running, event.t, inf
        if running:
            self._resume(event.t)
            self._upset.restart(event.t)
            return [Observation(event.t, Kind.STATE, RunState.RUNNING, event.source, "The line was started")]
        found = self._pause(event.t)
        if event.state is not RunState.STOPPED:  # an alarm tells of a trip or an E-stop
            return found
        by = {"controller": " by a stop command", "motor": ""}.get(event.source, f" by the {event.source}")
        return [*found, Observation(event.t, Kind.STATE, RunState.STOPPED, event.source, f"The line was stopped{by}")]

    def _pause(self, t: float) -> list[Observation]:
        return self._flow.stop(t, self._speed.belt_s(t)) + self._current.stop(t) + self._speed.stop(t)

    def _resume(self, t: float) -> None:
        self._speed.start(t)
        self._flow.start(self._speed.belt_s(t))
        self._current.start(t, self._speed.belt_s(t))
        self._look_t = t + BLOCK_S if self._look_t < inf else inf

    def _see_check(self, check: Check) -> Observed:
        detail = {"finding": str(check.finding)}
        return [Observation(check.t, Kind.CHECK, check.check, check.source, check.text, check.value, None, detail)]
