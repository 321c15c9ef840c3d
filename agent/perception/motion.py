"""Whether the belt is running: by its reported state and, where a report is late or lost, by its current."""

from math import inf
from typing import NamedTuple

from sim.events import Current, RunState, State

OFF_AMPS = 0.05
OFF_SHARE = 0.12  # of the usual current: a meter need not read quite zero
FADING = 3.0  # times that: a filtered meter may still read so much after a stop
UNREPORTED_S = 6.0  # longer than a start takes
SLOWEST_START_S = 18.0
WARNING_S = 2.5  # a motor that shows no current so long into a start waits for the warning that people's starts have


class Before(NamedTuple):
    """How things stood until a change of state."""

    state: RunState
    lasted_s: float
    unpowered_s: float  # how long the current had disagreed with that state; negative if it had not
    driven_amps: float  # the latest reading with the motor on; 0 if there was none since the start began


class Motion:
    """The run state, and what is known of the latest stop."""

    def __init__(self) -> None:
        self.state, self.running = RunState.RUNNING, True
        self.state_t = self.stopped_t = self.started_t = -inf
        self.was_warned = self.has_tripped = False  # in the latest stop
        self.at_odds_t = inf  # since when the current has disagreed with the state
        self.off_amps, self.driven_amps = OFF_AMPS, 0.0

    def use_normal(self, amps: float) -> None:
        self.off_amps = max(OFF_AMPS, OFF_SHARE * amps)

    def agrees(self, reading: Current) -> bool:
        """Take in a reading of the current, and return whether it suits the state."""
        is_on = reading.amps > self.off_amps
        if is_on:
            self._note_the_motor_on(reading.t)
            self.driven_amps = reading.amps
        if is_on is not self.running:
            self.at_odds_t = min(self.at_odds_t, max(reading.t, self.state_t))
            return False
        self.at_odds_t = inf
        return True

    def is_long_at_odds(self, t: float) -> bool:
        return t - self.at_odds_t >= UNREPORTED_S

    def unreported(self, reading: Current) -> State | None:
        """The stop or the start that a current which has long been at odds with the state shows, if any."""
        if self.running:
            return State(reading.id, self.at_odds_t, reading.line, reading.source, RunState.STOPPED)
        is_a_slow_start = self.state is RunState.STARTING and reading.t - self.state_t < SLOWEST_START_S
        if is_a_slow_start or reading.amps < FADING * self.off_amps:
            return None
        return State(reading.id, reading.t, reading.line, reading.source, RunState.RUNNING)

    def change(self, event: State) -> Before:
        t, was_running = event.t, self.running
        if event.state is RunState.RUNNING:
            self._note_the_motor_on(t)
        before = Before(self.state, t - self.state_t, t - self.at_odds_t, self.driven_amps)
        self.state, self.state_t, self.at_odds_t = event.state, t, inf
        self.running = event.state is RunState.RUNNING
        if self.running and not was_running:
            self.started_t = t
        elif was_running and not self.running:
            self.stopped_t, self.was_warned, self.has_tripped = t, False, False
        if event.state is RunState.STARTING:
            self.driven_amps = 0.0
        return before

    def _note_the_motor_on(self, t: float) -> None:
        if self.state is RunState.STARTING and not self.driven_amps:
            self.was_warned = t - self.state_t >= WARNING_S

    def stood_at(self, t: float) -> bool:
        """Whether the belt had already been standing for a moment at `t`, in its latest stop."""
        return self.stopped_t + 1 < t and (not self.running or t <= self.started_t)
