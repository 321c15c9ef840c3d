"""Moving a live line through time: on to its next alarm, or back to an earlier moment."""

from math import floor
from typing import TYPE_CHECKING

from beltwatch.access.roles import Actor, Role
from beltwatch.errors import BadInput
from beltwatch.live import controls
from beltwatch.live.checkpoints import REWINDABLE_S
from beltwatch.live.run import Run
from beltwatch.store import Store
from beltwatch.store.rewinds import branch
from sim.events import RunState, clock

if TYPE_CHECKING:
    from beltwatch.live.driver import Driver

LONGEST_SKIP_S = 3 * 3600
LONGEST_SKIP_IN_ALARM_S = 15 * 60  # many faults raise no second alarm
AGENT_WAIT_S = 8.0


class Rewinder:
    def __init__(self, driver: "Driver", store: Store) -> None:
        self._driver, self._store = driver, store
        self._skipped_to = (0, 0.0)  # the run and the time

    def skip(self, _: Actor, control: controls.SkipToAlarm) -> str:
        driver, run = self._driver, self._driver.run
        from_t, view = run.t, run.conveyor.view()
        if (run.key.run, control.seen_t) < self._skipped_to:
            return "The line has already been skipped on."
        if view.state not in (RunState.RUNNING, RunState.STARTING):
            raise BadInput("The belt is not running, so there is no alarm to skip to.")
        faults_left = any(fault.end_s is None for fault in run.conveyor.truth())
        actions_left = any(run.origin.t + action.at_s > from_t for action in run.origin.scenario.actions)
        if not (faults_left or actions_left):
            raise BadInput("Nothing is wrong and nothing is scheduled, so no alarm is coming.")
        longest_s = LONGEST_SKIP_IN_ALARM_S if any(alarm.active for alarm in view.alarms) else LONGEST_SKIP_S
        found = driver.advance_to_alarm(from_t + longest_s)
        driver.coach.skipped(from_t, run.t)
        self._skipped_to = run.key.run, run.t
        return f"Skipped to the alarm at {clock(run.t)}." if found else f"Skipped to {clock(run.t)}: no new alarm came."

    def rewind(self, actor: Actor, control: controls.Rewind) -> str:
        """Replay into a child run, to a whole second, and pause there."""
        driver, parent = self._driver, self._driver.run
        if control.run != parent.key.run:
            raise BadInput(f"The line has gone on to run {parent.key.run}; only that one can be rewound.")
        if not parent.origin.t <= control.t <= parent.t:
            raise BadInput(f"Choose a moment of this run, from {clock(parent.origin.t)} to {clock(parent.t)}.")
        if parent.t - parent.origin.t > REWINDABLE_S:
            raise BadInput(f"A run of more than {REWINDABLE_S // 3600} hours cannot be rewound. Start a new run.")
        parent.journal.flush()
        if not driver.worker.catch_up(AGENT_WAIT_S) or driver.worker.problem:
            raise BadInput("The agent is still answering. Pause the line, and try again in a moment.")
        t = float(floor(control.t))
        checkpoint = driver.worker.checkpoints.before(t)
        key = branch(self._store.database, parent.key, checkpoint.fork(t), actor.name or Role.TRAINER, Role.TRAINER)
        driver.run = Run(self._store, key, parent.origin, driver.worker)
        events = driver.run.replay(parent, t)
        driver.worker.go_back(key, checkpoint, events)
        driver.end_demo()
        driver.paused = True
        driver.coach.rewound(t, events)
        driver.run.journal.flush()
        driver.worker.relearn_alarms()
        driver.worker.catch_up(AGENT_WAIT_S)
        return f"Rewound to {clock(t)} and paused."
