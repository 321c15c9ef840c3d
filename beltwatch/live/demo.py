"""The one-click demo: the reference jam with captions, an E-stop, and a pause for the reviewer."""

from collections.abc import Iterable
from math import inf

from beltwatch.access.roles import Actor
from beltwatch.live.snapshot import DemoStep, DemoView
from sim.commands import Acknowledge, Command, LockOut, Repair, ResetEStop, Start, Stop, Unlock
from sim.events import Alarm, AlarmCode, Event, RunState, State

SCENARIO = "reference-jam"
SPEED = 9.0
ESTOP_AFTER_S = 120.0
SETTLE_S = 3.0
RECOVERY: tuple[Command, ...] = (Acknowledge(), Stop(), LockOut(), Repair(), Unlock(), ResetEStop(), Start())

TIMEOUTS = (AlarmCode.EYE_BLOCKED, AlarmCode.PARCEL_OVERDUE)
OPENING = "The line is running well. Watch the motor current, and what the agent makes of each alarm."
LESSONS = {
    AlarmCode.CURRENT_HIGH: "Many faults do that, so one alarm proves nothing.",
    **dict.fromkeys(TIMEOUTS, "Alone, that could be a bad eye; the agent remembers the high current."),
    AlarmCode.ESTOP: "No single alarm shows a jam: memory does.",
}
WAITING = "Paused. The agent only advises: read the advisory, then approve or reject it."
DONE = "The belt is running again. That was the demo: now inject a fault of your own."


class Demo:
    """It follows the alarms as they really come; it knows nothing that the operator could not see."""

    def __init__(self, actor: Actor, speed_before: float) -> None:
        self.actor, self.speed_before = actor, speed_before
        self.view = DemoView(DemoStep.PLAYING, OPENING)
        self.estop_t = inf
        self.pause_t = inf
        self._alarms = 0

    @property
    def finished(self) -> bool:
        return self.view.step is DemoStep.DONE

    @property
    def due_t(self) -> float:
        """The line must stop exactly here for the demo to act."""
        return min(self.estop_t, self.pause_t)

    def watch(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Alarm) and event.active and self.view.step is DemoStep.PLAYING:
                self._caption(event)
            elif isinstance(event, State) and event.state is RunState.STARTING:
                self.view, self.estop_t, self.pause_t = DemoView(DemoStep.DONE, DONE), inf, inf

    def pause(self) -> None:
        self.view, self.estop_t, self.pause_t = DemoView(DemoStep.PAUSED, f"{self.view.caption} {WAITING}"), inf, inf

    def _caption(self, alarm: Alarm) -> None:
        self._alarms += 1
        lesson = next((text for code, text in LESSONS.items() if code == alarm.code), "")
        self.view = DemoView(DemoStep.PLAYING, f"Alarm {self._alarms}: {alarm.text.rstrip('.')}. {lesson}".strip())
        if alarm.code in TIMEOUTS:
            self.estop_t = min(self.estop_t, alarm.t + ESTOP_AFTER_S)
        elif alarm.code == AlarmCode.ESTOP:
            self.estop_t, self.pause_t = inf, alarm.t + SETTLE_S
