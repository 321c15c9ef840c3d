"""The photo-eyes, and what dirt or a frozen output does to them."""

from collections.abc import Callable

from sim.events import Nameplate, Place, Proximity
from sim.timeline import Timeline

BEAM_WIDTH_M = 0.01  # so that parcels which touch read as one
FLICKER_DIRT = 0.35
MOST_GLARE = 0.95
DIRT_SHADOW = 0.8  # how much longer a parcel looks to an eye that is nearly blind


class Eye:
    """One photo-eye. It reports an event whenever its output changes."""

    def __init__(self, place: Place, nameplate: Nameplate, timeline: Timeline) -> None:
        self.place = place
        self.position_m = nameplate.eyes_m[place]
        self.covers = 0  # parcels in the beam
        self.shadow_m = BEAM_WIDTH_M  # how far past the eye a parcel's tail is when the output clears
        self.blocked: bool | None = None  # the output; None until it first reports
        self.on_edge: Callable[[float, bool], None] = lambda t, blocked: None
        self._source = place.value
        self._timeline = timeline
        self._rng = timeline.generator(f"eye/{place}")
        self._parcel_m = nameplate.parcel_length_m
        self._dwell_s = nameplate.parcel_length_m / nameplate.speed_mps
        self._dirt = 0.0
        self._forced: bool | None = None
        self._flickering = False

    def update(self, t: float) -> None:
        blocked = (self.covers > 0 or self._flickering) if self._forced is None else self._forced
        if blocked is not self.blocked:
            self.blocked = blocked
            self._timeline.report(Proximity, t, self._source, blocked)
            self.on_edge(t, blocked)

    def set_condition(self, t: float, dirt: float, glare: float, frozen: bool | None) -> None:
        self._dirt = max(dirt, min(glare, MOST_GLARE))
        self._forced = True if frozen is None and dirt >= 1 else frozen
        self.shadow_m = BEAM_WIDTH_M + DIRT_SHADOW * self._parcel_m * min(1.0, dirt)
        self.update(t)

    def next_flicker(self, t: float) -> tuple[float, float] | None:
        """When a dirty eye flickers in this second, as a start and an end; or None.

        With little light to spare, the shaking of the running belt breaks the beam.
        """
        if not FLICKER_DIRT <= self._dirt < 1 or self._rng.random() > 0.15 + 0.7 * (self._dirt - FLICKER_DIRT):
            return None
        start_t = t + self._rng.uniform(0.05, 0.6)
        return start_t, start_t + min(0.35, self._dwell_s * self._rng.uniform(0.08, 0.3))

    def flicker(self, t: float, on: bool) -> None:
        self._flickering = on
        self.update(t)
