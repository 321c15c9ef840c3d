"""Following parcels from eye to eye, to tell a lull, a long parcel, a bad eye and a queue apart."""

from bisect import bisect_left, bisect_right
from collections.abc import Container
from dataclasses import dataclass
from math import inf
from statistics import fmean

from agent import durations
from agent.catalogue.signs import Signal
from agent.observations import Observation
from agent.perception.eyes import EyeLog, Traffic
from agent.perception.lasting import Lasting
from sim.events import AlarmCode, Nameplate

LATE = 1.15  # times the lag between two eyes, and then two seconds more
MISSED = 3  # parcels in a row. One or two could be lost events, or parcels that touch
MISSED_IF_SAMPLED = 13  # all eyes miss alike, so this is a chance of about one in 8,000
LEAST_BLOCKED_S = 12.0
BLOCKED_DWELLS = 15
DRY_GAPS = 4
LEAST_LULL_S = 600.0  # where parcels come at random, a shorter lull is nothing to speak of
AGAIN_AFTER_S = 45.0

COMPARE_EVERY_S = 15.0
COMPARED_PARCELS = 14
LEAST_COMPARED_S = 40.0
LONG_DWELL = 1.25
EXTRA_PULSES = 7


@dataclass(frozen=True, slots=True)
class Stall:
    """A stretch in which no parcels are seen to pass an eye."""

    since_t: float
    missing: int  # counted onto the belt, and by now due to have left it


class _EyeSigns:
    """The signals that one eye can show, and its neighbours."""

    def __init__(self, eye: EyeLog, before: EyeLog | None, after: EyeLog | None) -> None:
        self.eye, self.before, self.after = eye, before, after
        self.blocked, self.lost = Lasting(Signal.STAYS_BLOCKED, eye.place, 90), Lasting(Signal.NEVER_ARRIVE, eye.place)
        self.unseen, self.dry = Lasting(Signal.PASSING_UNSEEN, eye.place, 90), Lasting(Signal.NOTHING_PAST, eye.place)
        self.flicker, self.long = Lasting(Signal.FLICKER, eye.place, 120), Lasting(Signal.LONG_DWELL, eye.place)
        self.of_silence = self.blocked, self.lost, self.unseen, self.dry
        self.silent_since_s: float | None = None  # the last edge, while any of those is on or an alarm says so
        self.long_before = self.steady = False


class FlowWatch:
    """Reports blocked, silent and dirty eyes, and an empty belt.

    `alarms` holds the code and source of each alarm that is active now.
    """

    def __init__(self, nameplate: Nameplate | None, alarms: Container[tuple[str, str]]) -> None:
        self.traffic, self._alarms = Traffic(nameplate), alarms
        self._timeout_s = nameplate.eye_timeout_s if nameplate else 0.0
        eyes: list[EyeLog | None] = [None, *self.traffic.eyes, None]
        self._signs = [_EyeSigns(eye, eyes[n], eyes[n + 2]) for n, eye in enumerate(self.traffic.eyes)]
        self._quiet = Lasting(Signal.NO_PARCELS, self.traffic.entry.place, 90)
        self._from_s = self._compared_s = self._quiet_s = 0.0
        self._blind = (-inf, 0.0)  # the latest stretch in which parcels may have come on uncounted

    @property
    def abnormal(self) -> bool:
        return self._quiet.on or any(
            signs.silent_since_s is not None or signs.flicker.on or signs.long.on for signs in self._signs
        )

    def steady(self, eye: EyeLog) -> bool:
        """Whether an eye's pulses have been like the others' since the last start. True if that cannot be told."""
        return self.traffic.sampled or any(signs.steady for signs in self._signs if signs.eye is eye)

    def stop(self, t: float, now_s: float) -> list[Observation]:
        """Note a stop, and report any eye whose blockage it cut short, as an interlock or a trip may."""
        found = []
        for signs in self._signs:
            eye = signs.eye
            eye.changed = False
            is_told = signs.blocked.on or (AlarmCode.EYE_BLOCKED, eye.place) in self._alarms
            is_long = now_s - max(eye.edge_s, self._from_s) >= (self._timeout_s or LEAST_BLOCKED_S / 2) - 1
            if eye.blocked and is_long and not is_told:
                found.append(self._say_blocked(t, now_s, signs))
        return found

    def start(self, now_s: float) -> None:
        """Note a start. People may have moved parcels or mended an eye, so each signal must show itself again."""
        self._from_s, self._quiet.on = now_s, False
        for signs in self._signs:
            signs.silent_since_s, signs.long_before, signs.steady = None, False, False
            for signal in (*signs.of_silence, signs.flicker, signs.long):
                signal.on = False

    def lose_track(self, now_s: float) -> None:
        """Forget the load, and the state of each working eye, after a hole in the record."""
        self._blind = (now_s - self.traffic.transit_s, now_s)
        for eye in self.traffic.eyes:
            if eye.blocked and now_s - eye.edge_s < LEAST_BLOCKED_S:
                eye.blocked = None

    def hidden(self, now_s: float) -> float:
        """How many parcels may be on the belt that the entry eye has not counted."""
        traffic, (from_s, to_s) = self.traffic, self._blind
        blind_s = max(0.0, to_s - max(from_s, now_s - traffic.transit_s))
        silent_s = min(now_s - max(traffic.entry.edge_s, to_s), traffic.eyes[1].lag_s * LATE + 3 * traffic.gap_s)
        middle, since_s = traffic.eyes[1], now_s - traffic.transit_s
        missed = middle.count(since_s, now_s) - traffic.entry.count(since_s - middle.lag_s, now_s - middle.lag_s)
        unwatched_s = min(traffic.transit_s, blind_s + max(0.0, silent_s - 2 * traffic.gap_s))
        return max(unwatched_s / traffic.gap_s, missed - MISSED if traffic.knows_lags and since_s > middle.lag_s else 0)

    def unwatched(self, now_s: float) -> float:
        """How many parcels were probably on the belt already when the watch began, and still are."""
        return max(0.0, self.traffic.transit_s - now_s) / self.traffic.gap_s

    def stall(self, now_s: float) -> Stall | None:
        for signs in reversed(self._signs):
            if signs.silent_since_s is not None:
                eye, traffic = signs.eye, self.traffic
                missing = traffic.entry.count(max(eye.edge_s, self._from_s) - eye.lag_s, now_s - traffic.transit_s - 5)
                is_counted = signs.before and not signs.unseen.on and traffic.counter is traffic.entry
                return Stall(eye.edge_t, missing if is_counted else 0)
        return None

    def look(self, t: float, now_s: float) -> list[Observation]:
        found: list[Observation] = []
        for signs in self._signs:
            if signs.silent_since_s is not None and signs.eye.edge_s != signs.silent_since_s:
                found += self._end_silence(t, signs)
            if signs.eye.blocked is not None and now_s - signs.eye.edge_s > self.traffic.gap_s:
                found += self._look_at_silence(t, now_s, signs)
        entry, middle, _ = self.traffic.eyes
        self.traffic.counter = middle if self._signs[0].unseen.on or self._is_dirty(entry) else entry
        found += self._look_at_infeed(t, now_s)
        if now_s - self._compared_s >= COMPARE_EVERY_S:
            self._compared_s = now_s
            found += self._compare_pulses(t, now_s)
        return found

    def _is_dirty(self, eye: EyeLog) -> bool:
        """Whether an eye flickers or is slow to clear, so that its count cannot be trusted."""
        return any(signs.flicker.on or signs.long.on for signs in self._signs if signs.eye is eye)

    def _end_silence(self, t: float, signs: _EyeSigns) -> list[Observation]:
        signs.silent_since_s = None
        ends = [
            end for signal in signs.of_silence for end in signal.end(t, f"The {signs.eye.place} eye switches again")
        ]
        return ends[:1]

    def _look_at_silence(self, t: float, now_s: float, signs: _EyeSigns) -> list[Observation]:
        eye, before, after, traffic = signs.eye, signs.before, signs.after, self.traffic
        since_s, needed = max(eye.edge_s, self._from_s), MISSED_IF_SAMPLED if traffic.sampled else MISSED
        name, found = f"the {eye.place} eye", []
        alarmed = (AlarmCode.EYE_BLOCKED, eye.place) in self._alarms
        longest_s = max(LEAST_BLOCKED_S, 1.5 * self._timeout_s, BLOCKED_DWELLS * min(traffic.dwell_s, 2.0))
        is_blocked = bool(eye.blocked) and (alarmed or now_s - since_s >= longest_s)
        if is_blocked and (signs.blocked.on or not alarmed or now_s - since_s >= 90) and signs.blocked.due(t):
            found.append(self._say_blocked(t, now_s, signs))
        lost = 0
        if before and not eye.blocked and not self._is_dirty(before):
            lag_s = eye.lag_s - before.lag_s
            last_seen_s = eye.edge_s - lag_s if traffic.knows_lags else eye.edge_s
            lost = before.count(max(last_seen_s + 1, self._from_s), now_s - lag_s * LATE - 2)
        if before and lost >= needed and signs.lost.due(t):
            text = f"{lost} parcels passed the {before.place} eye, and {name} has seen none of them"
            found.append(signs.lost.say(t, text, began_t=eye.edge_t))
        if after and after.blocked is not None:
            last_due_s = since_s + (after.lag_s - eye.lag_s) * LATE + 2
            unseen = after.count(last_due_s, now_s)
            if eye is traffic.entry and unseen:
                self._blind = (eye.edge_s, now_s)
            enough = needed - 1 if is_blocked or lost >= needed else needed
            if unseen >= enough and signs.unseen.due(t):
                found += signs.dry.end(t, f"Parcels are getting past {name} after all")
                text = f"The {after.place} eye has counted {unseen} parcels that {name} did not see"
                found.append(signs.unseen.say(t, text))
            elif (is_blocked or signs.lost.on) and self._ran_dry(now_s, last_due_s, signs, after) and signs.dry.due(t):
                found.append(signs.dry.say(t, f"Nothing is getting past {name}{traffic.counts(now_s)}"))
        if is_blocked or signs.lost.on or signs.unseen.on:
            signs.silent_since_s = eye.edge_s
        return found

    def _say_blocked(self, t: float, now_s: float, signs: _EyeSigns) -> Observation:
        eye = signs.eye
        blocked = durations.rough(now_s - eye.edge_s)
        text = f"The {eye.place} eye has been blocked for {blocked}{self.traffic.counts(now_s)}"
        return signs.blocked.say(t, text, began_t=eye.edge_t)

    def _ran_dry(self, now_s: float, last_due_s: float, signs: _EyeSigns, after: EyeLog) -> bool:
        """Whether the next eye has been clear for too long, though parcels were on their way."""
        if (before := signs.before) and self.traffic.knows_lags:
            from_s = max(signs.eye.edge_s - signs.eye.lag_s + before.lag_s, self._from_s)
            if before.count(from_s, now_s - (after.lag_s - before.lag_s) * LATE - 2) < MISSED - 1:
                return False
        gaps = DRY_GAPS if self.traffic.metered else 2 * DRY_GAPS
        if self.traffic.sampled:
            gaps = 4 * DRY_GAPS
        return not after.blocked and after.edge_s < last_due_s < now_s - gaps * self.traffic.gap_s

    def _look_at_infeed(self, t: float, now_s: float) -> list[Observation]:
        traffic, entry = self.traffic, self.traffic.entry
        quiet_s, was_quiet_s = now_s - entry.edge_s, self._quiet_s
        stalled = any(signs.silent_since_s is not None for signs in self._signs)
        self._quiet_s = 0.0 if stalled or entry.blocked is not False else quiet_s
        if quiet_s < was_quiet_s:
            if not self._quiet.on:
                traffic.longest_lull_s = max(traffic.longest_lull_s, was_quiet_s)
            return self._quiet.end(t, "Parcels are coming again")
        least_s = traffic.eyes[2].lag_s + 2 * DRY_GAPS * traffic.gap_s if traffic.metered else LEAST_LULL_S
        again_s = max(AGAIN_AFTER_S, 1.5 * traffic.longest_lull_s)
        is_dry = self._quiet_s >= max(least_s, 2 * traffic.longest_lull_s) and now_s - self._from_s >= again_s
        if not (is_dry and self._quiet.due(t)):
            return []
        lull = durations.rough(max(traffic.longest_lull_s, traffic.gap_s))
        quiet = durations.rough(quiet_s)
        text = f"No parcel has come for {quiet}, and the belt is empty; the longest lull before was {lull}"
        return [self._quiet.say(t, text, began_t=entry.edge_t)]

    def _compare_pulses(self, t: float, now_s: float) -> list[Observation]:
        """Report an eye whose pulses differ from the others' for the same parcels."""
        traffic = self.traffic
        span_s = max(LEAST_COMPARED_S, COMPARED_PARCELS * traffic.gap_s)
        lags_s = [eye.lag_s if traffic.knows_lags else 0.0 for eye in traffic.eyes]
        to_s = now_s - lags_s[-1] - 2
        from_s = max(to_s - span_s, self._from_s)
        if traffic.sampled or to_s - from_s < LEAST_COMPARED_S:
            return []
        extras, dwells = [], []
        for eye, lag_s in zip(traffic.eyes, lags_s, strict=True):
            extras.append(bisect_right(eye.extras, to_s + lag_s) - bisect_left(eye.extras, from_s + lag_s))
            dwells.append(eye.dwells[eye.between(from_s + lag_s, to_s + lag_s)])
        typical_s = [_typical(at_an_eye) if traffic.knows_lags else None for at_an_eye in dwells]
        found = []
        for n, signs in enumerate(self._signs):
            others = [k for k in range(3) if k != n]
            fewer, more = sorted(len(dwells[k]) for k in others)
            surplus = extras[n] - 2 * max(extras[k] for k in others)
            if fewer >= DRY_GAPS and traffic.knows_lags:  # false pulses as long as parcels
                surplus = max(surplus, len(dwells[n]) - round(1.4 * more))
            found += self._flicker(t, signs, surplus, extras[n] + len(dwells[n]), more)
            elsewhere_s = max((typical_s[k] or 0.0 for k in others), default=0.0)
            if (here_s := typical_s[n]) and elsewhere_s and len(dwells[n]) >= 0.7 * more:
                found += self._dwell(t, signs, here_s, elsewhere_s)
        return found

    def _flicker(self, t: float, signs: _EyeSigns, surplus: int, pulses: int, parcels: int) -> list[Observation]:
        place = signs.eye.place
        if surplus >= EXTRA_PULSES and signs.flicker.due(t):
            text = f"The {place} eye gave {pulses} pulses for the {parcels} parcels that the other eyes counted"
            return [signs.flicker.say(t, text)]
        is_steady = surplus <= 0 and signs.silent_since_s is None
        signs.steady |= is_steady and not signs.long_before
        return signs.flicker.end(t, f"The {place} eye has stopped flickering") if is_steady else []

    def _dwell(self, t: float, signs: _EyeSigns, here_s: float, elsewhere_s: float) -> list[Observation]:
        place, was_long = signs.eye.place, signs.long_before
        signs.long_before = here_s > LONG_DWELL * elsewhere_s
        if was_long and signs.long_before and signs.long.due(t):
            text = f"The same parcels block the {place} eye for {here_s:.2f} s and the others for {elsewhere_s:.2f} s"
            return [signs.long.say(t, text, here_s, elsewhere_s)]
        is_usual = here_s < (1 + LONG_DWELL) / 2 * elsewhere_s
        return signs.long.end(t, f"Parcels clear the {place} eye as quickly as the others") if is_usual else []


def _typical(dwells: list[float]) -> float | None:
    """The mean of the middle half, which one long parcel more or less hardly moves."""
    quarter = len(dwells) // 4
    return fmean(sorted(dwells)[quarter:-quarter]) if quarter >= 2 else None
