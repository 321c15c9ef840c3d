"""Which of the operator's controls comes next, by what the operator can see."""

from typing import NamedTuple

from beltwatch.live.snapshot import Snapshot
from sim.events import AlarmCode, RunState


class NextStep(NamedTuple):
    control: str  # empty where there is nothing to press
    words: str


def next_step(snapshot: Snapshot) -> NextStep:
    view, done = snapshot.view, snapshot.done_in_stop
    if view.check:
        return NextStep("", "Wait for the result of the field check.")
    if view.state in (RunState.STARTING, RunState.RUNNING):
        if any(each.active for each in view.alarms):
            first = "acknowledge the alarm. Then " * any(each.unacknowledged for each in view.alarms)
            return NextStep("stop", f"Next: {first}stop the belt, if the fault needs hands-on work.")
        return NextStep("", "Nothing needs doing.")
    if view.locked_out:
        if "repair" in done:
            return NextStep("unlock", "Next: see that everyone is clear, and unlock.")
        if "run_check" in done:
            return NextStep("repair", "Next: repair the fault, or run another field check.")
        return NextStep("check", "Next: run a field check, unless you are sure of the fault. Then repair it.")
    if "lock_out" not in done and any(each.code != AlarmCode.ESTOP for each in view.alarms):
        return NextStep("lock_out", "Next: lock out, before anyone reaches in.")
    if view.estop_latched or view.state is RunState.TRIPPED:
        return NextStep("reset", "Next: reset, once you know why it stopped. That only permits a start.")
    return NextStep("start", "Next: warn those nearby and start. For hands-on work, lock out first.")
