"""What the current says when the belt trips or stalls, where there is no time to watch a rise or a fall."""

from collections.abc import Sequence
from statistics import fmean

from agent.catalogue.signs import Signal
from agent.observations import Observation
from agent.perception.curves import Reading
from agent.perception.lasting import Lasting
from agent.perception.normal import NormalCurrent

LEAST_STEP = 0.05  # of the current before it
BEFORE_S = (8.0, 2.0)  # the current before a step is taken between so long before its onset
FREE, STRAINS = 0.95, 1.4  # times normal


class StallWatch:
    """Reports a step in the last seconds before a trip, and how a motor that does not move the belt is loaded."""

    def __init__(self, normal: NormalCurrent) -> None:
        self._normal = normal
        self._strains = Lasting(Signal.MOTOR_STRAINS, "motor")
        self._runs_free = Lasting(Signal.MOTOR_RUNS_FREE, "motor")

    def belt_stands(self, t: float, amps: float) -> list[Observation]:
        """Report whether a motor that draws these amps, and does not move the belt, strains or runs free."""
        level = self._normal.level
        if not self._normal.ready or FREE * level < amps < STRAINS * level:
            return []
        signal = self._strains if amps > level else self._runs_free
        text = f"The motor draws {amps:.1f} A and the belt stands; normal is {level:.1f} A"
        return [signal.say(t, text, amps, level)] if signal.due(t) else []

    def step_at(self, t: float, onset_t: float, readings: Sequence[Reading], steady_t: float) -> list[Observation]:
        """Report a step in the `readings` at `onset_t`. Those before `steady_t` are of the run-up."""
        from_t, to_t = max(steady_t, onset_t - BEFORE_S[0]), onset_t - BEFORE_S[1]
        before = [amps for at, amps in readings if from_t <= at <= to_t]
        after = [amps for at, amps in readings if at > onset_t - 1][-2:]
        if len(before) < 2 or not after:
            return []
        was_amps, amps = fmean(before), fmean(after)
        least = max(LEAST_STEP * was_amps, 1.5 * self._normal.per_parcel, 1.5 * (max(before) - min(before)))
        if abs(amps - was_amps) < least:
            return []
        code, verb = (Signal.CURRENT_JUMPED, "rose") if amps > was_amps else (Signal.CURRENT_EASED, "dropped")
        text = f"In the last seconds before the stop, current {verb} from {was_amps:.2f} to {amps:.2f} A"
        return [Lasting(code, "motor").say(t, text, amps, was_amps)]
