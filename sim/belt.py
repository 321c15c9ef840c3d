"""Parcels on a slider bed.

All that will happen to a parcel is scheduled by belt travel and not by time. A change of speed then needs no
replanning, and each edge at an eye falls at its exact moment although the physics steps only once a second.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf
from random import Random
from typing import Any

from sim.instruments import Eye
from sim.sizing import Sizing
from sim.timeline import Odometer
from sim.traffic import HOLE_M, SIZE_SPREAD, arrivals
from sim.views import ParcelView

HOLE_SEEN = 0.7
RATE_WINDOW_S = 180.0


@dataclass(slots=True)
class Parcel:
    id: int
    length_m: float
    weight: float
    origin_m: float  # the belt's travel when its front was, or would have been, at the infeed
    holes_m: tuple[float, ...] = ()
    limit_m: float = inf  # where a hold, or the queue behind one, stops its front

    def front_m(self, travel_m: float) -> float:
        return min(travel_m - self.origin_m, self.limit_m)

    def held(self, travel_m: float) -> bool:
        return travel_m - self.origin_m >= self.limit_m


class Belt:
    """The belt and the parcels on it. It begins moving and loaded. A usual parcel weighs 1."""

    def __init__(self, sizing: Sizing, eyes: list[Eye], rng: Random, glints: Random) -> None:
        self.travel = Odometer(sizing.nameplate.speed_mps)
        self.feeding = True
        self.arriving_weight = 1.0
        self.weight = 0.0
        self.held_weight = 0.0
        self.parcels_in = self.parcels_out = self.parcels_removed = 0
        self._length_m = sizing.nameplate.length_m
        self._arrivals = arrivals(sizing, rng)
        self._eyes = eyes
        self._glints = glints
        self._parcels: deque[Parcel] = deque()  # the one nearest the exit first
        self._holds_m: list[float] = []
        self._delivered_t: deque[float] = deque()
        self._marks: list[tuple[float, int, Callable[[float, Any], None], Any]] = []
        self._order = count()
        self._next_arrival_m = -self._length_m + rng.random() * sizing.line.spacing_m
        while self._next_arrival_m <= 0:
            self._parcels.append(self._next_parcel())
            self.parcels_in += 1
        self._replan(0.0)

    def run_to(self, t: float) -> None:
        """Carry out, in order, all that the belt's travel brings about up to time `t`."""
        marks, travel = self._marks, self.travel
        while travel.rate:
            due_t = travel.since_t + (marks[0][0] - travel.since_value) / travel.rate
            if due_t > t:
                return
            _, _, happen, subject = heappop(marks)
            happen(due_t, subject)

    def hold_at(self, t: float, holds_m: list[float]) -> None:
        """Stop parcels at these distances from the infeed, in place of any earlier holds."""
        self._holds_m = sorted(holds_m)
        self._replan(t)

    def take_off(self, t: float, *, held: bool, heavy: bool) -> None:
        """Remove what a repair clears by hand: the queue behind a hold, and parcels that are too heavy."""
        travel_m = self.travel.at(t)
        kept = list(self._parcels)
        if held:
            kept = [parcel for parcel in kept if not parcel.held(travel_m)]
        if heavy:
            kept = [parcel for parcel in kept if parcel.weight <= 1 + SIZE_SPREAD]
        self.parcels_removed += len(self._parcels) - len(kept)
        self._parcels = deque(kept)
        self._replan(t)

    def next_parcel_m(self, t: float) -> float:
        """How far the belt must travel before the next parcel reaches the infeed."""
        return self._next_arrival_m - self.travel.at(t)

    def expect_parcel(self, t: float, in_m: float) -> None:
        """Bring the next parcel this near, because the belt before this one ran on while this one slept."""
        self._next_arrival_m = self.travel.at(t) + in_m
        self._replan(t)

    def parcels_per_min(self, t: float) -> float:
        recent = sum(delivered_t > t - RATE_WINDOW_S for delivered_t in self._delivered_t)
        return 60 * recent / min(RATE_WINDOW_S, t) if t else 0.0

    def view(self, t: float) -> tuple[ParcelView, ...]:
        travel_m, moving = self.travel.at(t), self.travel.rate > 0
        return tuple(
            ParcelView(p.id, p.front_m(travel_m), p.length_m, p.weight, moving and not p.held(travel_m))
            for p in self._parcels
        )

    def _next_parcel(self) -> Parcel:
        length_m, weight, to_next_m, holes_m = next(self._arrivals)
        parcel = Parcel(self.parcels_in + 1, length_m, self.arriving_weight * weight, self._next_arrival_m, holes_m)
        self._next_arrival_m += to_next_m
        return parcel

    def _mark(self, travel_m: float, happen: Callable[[float, Any], None], subject: object) -> None:
        heappush(self._marks, (travel_m, next(self._order), happen, subject))

    def _replan(self, t: float) -> None:
        """Schedule every parcel's future again, after a hold or a repair has changed it."""
        travel_m = self.travel.at(t)
        self._marks.clear()
        self._mark(self._next_arrival_m, self._arrive, None)
        self.weight = self.held_weight = 0.0
        covers = dict.fromkeys(self._eyes, 0)
        leader = None
        for parcel in self._parcels:
            front_m = parcel.front_m(travel_m)
            parcel.origin_m = travel_m - front_m
            self._plan(parcel, front_m, leader)
            for eye in self._eyes:
                if eye.position_m <= front_m < eye.position_m + parcel.length_m + eye.shadow_m:
                    covers[eye] += 1
                    self._plan_uncover(parcel, eye)
            leader = parcel
        for eye, parcels in covers.items():
            eye.covers = parcels
            eye.update(t)

    def _plan(self, parcel: Parcel, front_m: float, leader: Parcel | None) -> None:
        self.weight += parcel.weight
        parcel.limit_m = inf
        if self._holds_m:
            hold_m = next((hold_m for hold_m in self._holds_m if hold_m >= front_m - 1e-6), inf)
            parcel.limit_m = max(front_m, min(hold_m, leader.limit_m - leader.length_m if leader else inf))
        for eye in self._eyes:
            if front_m < eye.position_m <= parcel.limit_m:
                self._mark(parcel.origin_m + eye.position_m, self._reach_eye, (parcel, eye))
        if parcel.limit_m < inf:
            self._mark(parcel.origin_m + parcel.limit_m, self._halt, parcel)
        else:
            self._mark(parcel.origin_m + self._length_m, self._deliver, parcel)

    def _plan_uncover(self, parcel: Parcel, eye: Eye) -> None:
        clear_m = eye.position_m + parcel.length_m + eye.shadow_m
        if clear_m <= parcel.limit_m:
            self._mark(parcel.origin_m + clear_m, self._uncover, eye)

    def _arrive(self, _t: float, _: None) -> None:
        parcel = self._next_parcel()
        leader = self._parcels[-1] if self._parcels else None
        if self.feeding and (leader is None or leader.front_m(parcel.origin_m) >= leader.length_m):
            self.parcels_in += 1
            self._parcels.append(parcel)
            self._plan(parcel, 0.0, leader)
        self._mark(self._next_arrival_m, self._arrive, None)

    def _reach_eye(self, t: float, subject: tuple[Parcel, Eye]) -> None:
        parcel, eye = subject
        self._cover(t, eye)
        self._plan_uncover(parcel, eye)
        for hole_m in parcel.holes_m:
            at_m = eye.position_m + hole_m
            if at_m + HOLE_M < parcel.limit_m and self._glints.random() < HOLE_SEEN:
                self._mark(parcel.origin_m + at_m, self._uncover, eye)
                self._mark(parcel.origin_m + at_m + HOLE_M, self._cover, eye)

    def _cover(self, t: float, eye: Eye) -> None:
        eye.covers += 1
        eye.update(t)

    def _uncover(self, t: float, eye: Eye) -> None:
        eye.covers -= 1
        eye.update(t)

    def _halt(self, _t: float, parcel: Parcel) -> None:
        self.held_weight += parcel.weight

    def _deliver(self, t: float, parcel: Parcel) -> None:
        self._parcels.popleft()
        self.weight -= parcel.weight
        self.parcels_out += 1
        self._delivered_t.append(t)
        while self._delivered_t[0] <= t - RATE_WINDOW_S:
            self._delivered_t.popleft()
