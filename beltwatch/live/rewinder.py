"""Moving a live line through time: on to its next alarm, or back to an earlier moment."""

from dataclasses import dataclass
from math import floor

from beltwatch.access.roles import Actor, Role
from beltwatch.errors import BadInput
from beltwatch.live.checkpoints import REWINDABLE_S
from beltwatch.live.driver import Control, Driver
from beltwatch.live.line_agent import LineAgent
from beltwatch.live.run import Run
from beltwatch.store.rewinds import branch
from sim.events import RunState, clock

LONGEST_SKIP_S = 3 * 3600
LONGEST_SKIP_IN_ALARM_S = 15 * 60  # many faults raise no second alarm
AGENT_WAIT_S = 8.0


@dataclass(frozen=True)
class SkipToAlarm(Control):
    seen_t: float  # the line time on the trainer's screen, which makes a second click harmless

    def apply(self, driver: Driver, actor: Actor) -> str:
        run = driver.run
        from_t, view = run.t, run.conveyor.view()
        if self.seen_t < run.skipped_to_t:
            return "The line has already been skipped on."
        if view.state not in (RunState.RUNNING, RunState.STARTING):
            raise BadInput("The belt is not running, so there is no alarm to skip to.")
        faults_left = any(fault.end_s is None for fault in run.conveyor.truth())
        actions_left = any(run.origin.t + action.at_s > from_t for action in run.origin.scenario.actions)
        if not (faults_left or actions_left):
            raise BadInput("Nothing is wrong and nothing is scheduled, so no alarm is coming.")
        longest_s = LONGEST_SKIP_IN_ALARM_S if any(alarm.active for alarm in view.alarms) else LONGEST_SKIP_S
        found = driver.advance_to_alarm(from_t + longest_s)
        driver.script.skipped(from_t, run.t)
        run.skipped_to_t = run.t
        return f"Skipped to the alarm at {clock(run.t)}." if found else f"Skipped to {clock(run.t)}: no new alarm came."


@dataclass(frozen=True)
class Rewind(Control):
    """Replay into a child run, to a whole second, and pause there."""

    run: int
    t: float

    def apply(self, driver: Driver, actor: Actor) -> str:
        parent, worker = driver.run, driver.worker
        if self.run != parent.number:
            raise BadInput(f"The line has gone on to run {parent.number}; only that one can be rewound.")
        if not parent.origin.t <= self.t <= parent.t:
            raise BadInput(f"Choose a moment of this run, from {clock(parent.origin.t)} to {clock(parent.t)}.")
        if parent.t - parent.origin.t > REWINDABLE_S:
            raise BadInput(f"A run of more than {REWINDABLE_S // 3600} hours cannot be rewound. Start a new run.")
        parent.journal.flush()
        if not worker.catch_up(AGENT_WAIT_S) or worker.agent.problem:
            raise BadInput("The agent is still answering. Pause the line, and try again in a moment.")
        t = float(floor(self.t))
        checkpoint = worker.agent.checkpoints.before(t)
        with driver.hold.write() as writer:
            child = branch(writer, parent.number, checkpoint.fork(t), actor.name or Role.TRAINER, Role.TRAINER)
        driver.run, driver.paused = Run(driver.hold, child, parent.origin, worker), True
        events = driver.run.replay(parent.commands, t)
        worker.put(lambda agent: agent.go_back(child, checkpoint, events))
        driver.script.rewound(t, events)
        driver.run.journal.flush()
        worker.put(LineAgent.relearn_alarms)
        worker.catch_up(AGENT_WAIT_S)
        return f"Rewound to {clock(t)} and paused."
