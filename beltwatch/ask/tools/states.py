"""Whether the line is in some state now: locked out, fixed, running, acknowledged.

Each finding states the present in full, so that it is true however the question was meant.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Literal, NamedTuple

from beltwatch.ask.facts import LineStatus, StoredLine
from beltwatch.ask.history import Row
from beltwatch.ask.words import count_of, quoted
from sim.events import HALTS, AlarmCode, RunState

State = Literal[
    "", "running", "stopped", "estop", "trip", "reset", "lock_out", "unlock", "safe",
    "repair", "check", "acknowledge", "alarms_clear", "verified", "well", "trouble", "cause",
]  # fmt: skip


class Answer(StrEnum):
    """How a reply to a yes-or-no question begins. Of several, the one listed first is given."""

    NO = "No."
    NOT_NOW = "No, not now."
    UNKNOWN = "I cannot tell."
    NEITHER = ""  # "Yes" and "No" would each mislead someone
    YES = "Yes."


class Finding(NamedTuple):
    answer: Answer
    text: str = ""  # empty where the line's status says it all


def yes_or_no(holds: bool | None) -> Answer:
    """The answer for a fact that holds, does not hold, or (None) is not known."""
    if holds is None:
        return Answer.UNKNOWN
    return Answer.YES if holds else Answer.NO


class Present:
    """The state of one line at the moment of a question. `cause` is the fault that the question names, if any."""

    def __init__(self, line: StoredLine, status: LineStatus, cause: str = "") -> None:
        self._line, self._status, self._cause = line, status, cause
        self._codes = {alarm.code for alarm in status.alarms}
        self._is = "The line is" if status.live else "When last recorded, the line was"
        self._past = line.past
        self._open = line.incident if line.incident and line.incident.is_open else None

    def of(self, state: State) -> Finding:
        findings: dict[State, Callable[[], Finding]] = {
            "running": lambda: self._motion(asks_running=True),
            "stopped": lambda: self._motion(asks_running=False),
            "estop": self._estop,
            "trip": self._trip,
            "reset": self._reset,
            "lock_out": self._lock_out,
            "unlock": self._unlock,
            "safe": self._safe,
            "repair": self._repair,
            "check": self._check,
            "acknowledge": self._acknowledgement,
            "alarms_clear": lambda: Finding(yes_or_no(not self._codes)),
            "verified": self._verified,
            "well": self._well,
            "trouble": lambda: Finding(yes_or_no(self._has_trouble)),
            "cause": self._named_cause,
        }
        return findings[state]()

    @property
    def _has_trouble(self) -> bool:
        return self._open is not None or bool(self._codes)

    @property
    def _is_running(self) -> bool | None:
        """Whether the belt runs. Typed alarms come with no state, so there a halting alarm stands for a stop."""
        if self._status.state:
            return self._status.state is RunState.RUNNING
        return False if self._codes & HALTS else None

    @property
    def _is_estopped(self) -> bool:
        return self._status.state is RunState.EMERGENCY_STOP or AlarmCode.ESTOP in self._codes

    @property
    def _is_tripped(self) -> bool:
        return self._status.state is RunState.TRIPPED or bool(self._codes & HALTS - {AlarmCode.ESTOP})

    def _well(self) -> Finding:
        return Finding(yes_or_no(not self._has_trouble and self._is_running is not False))

    def _verified(self) -> Finding:
        incident = self._line.incident
        if incident is None:
            return Finding(Answer.UNKNOWN)
        text = f"{'A person has' if incident.verified else 'Nobody has'} verified the cause of the latest incident."
        return Finding(yes_or_no(incident.verified is not None), text)

    def _named_cause(self) -> Finding:
        incident = self._line.incident if self._has_trouble else None
        if self._line.withheld or (self._has_trouble and not (incident and incident.causes)):
            return Finding(Answer.UNKNOWN)
        return Finding(yes_or_no(incident is not None and self._cause in incident.causes))

    def _motion(self, *, asks_running: bool) -> Finding:
        if self._is_running is None:
            return Finding(Answer.UNKNOWN, "The records do not say whether the line is running.")
        stops = self._past.stops
        text = f"{self._is} {'running' if self._is_running else 'not running'}."
        if stops:
            text += f" It last stopped {self._when(stops[-1])}."
        if stops and self._is_running:
            text += f" It restarted on {self._past.calendar.moment(stops[-1].end_t)}."
        return _finding(self._is_running == asks_running, text, once_held=bool(stops) and not asks_running)

    def _estop(self) -> Finding:
        text = f"{self._is} {'in' if self._is_estopped else 'not in'} an emergency stop."
        if pressed := self._last("estop"):
            text += f" The E-stop was last pressed {self._when(pressed)}."
        return _finding(self._is_estopped, text, once_held=pressed is not None)

    def _trip(self) -> Finding:
        trips = [stop for stop in self._past.stops if "trip" in stop.tags]
        text = f"{self._is} {'tripped' if self._is_tripped else 'not tripped'}."
        if trips:
            text += f" It last tripped {self._when(trips[-1])}."
        return _finding(self._is_tripped, text, once_held=bool(trips))

    def _reset(self) -> Finding:
        reset = self._last("reset")
        last = f"The last reset was {self._when(reset)}." if reset else "No reset is on record."
        if self._is_estopped or self._is_tripped:
            halt = "in an emergency stop" if self._is_estopped else "tripped"
            return _finding(False, f"{self._is} {halt}, and not reset. {last}", once_held=reset is not None)
        stops = self._past.stops
        is_recent = reset is not None and (not stops or reset.t >= stops[-1].t)
        return Finding(Answer.YES if is_recent else Answer.NEITHER, f"No E-stop or trip needs a reset. {last}")

    def _lock_out(self) -> Finding:
        locked, unlocked = self._last("lock_out"), self._last("unlock")
        if self._status.locked_out:
            since = f" It was locked out {self._when(locked)}." if locked else ""
            return Finding(Answer.YES, f"{self._is} locked out.{since}")
        text = f"{self._is} not locked out."
        if unlocked and not (locked and locked.t > unlocked.t):
            text += f" It was last unlocked {self._when(unlocked)}."
        elif locked:
            text += f" The last lock-out, {self._when(locked)}, no longer holds."
        return _finding(False, text, once_held=locked is not None)

    def _unlock(self) -> Finding:
        return Finding(yes_or_no(not self._status.locked_out), self._lock_out().text)

    def _safe(self) -> Finding:
        """Never a yes: only someone at the line can see that it is safe."""
        answer = Answer.UNKNOWN if self._status.locked_out else Answer.NO
        return Finding(answer, f"{self._lock_out().text} Only someone at the line can see that it is safe to work on.")

    def _repair(self) -> Finding:
        """A yes needs a running line with no alarm, since a fault does not show while the belt stands."""
        repair = self._last("repair")
        last = f"The last repair was {self._when(repair)}." if repair else "No repair is on record."
        if self._has_trouble and not (repair and repair.t >= self._trouble_t):
            return Finding(Answer.NO, f"{self._trouble}, and no repair is recorded since it began. {last}")
        if self._codes:
            return Finding(Answer.UNKNOWN, f"{self._trouble}. {last}")
        if not self._is_running:
            return Finding(Answer.UNKNOWN, f"No alarm is active, but a fault shows only while the belt runs. {last}")
        alarms = self._past.alarms
        is_mended = repair is not None and not self._line.withheld and not (alarms and alarms[-1].t > repair.t)
        return Finding(Answer.YES if is_mended else Answer.UNKNOWN, f"{self._is} running with no active alarm. {last}")

    def _check(self) -> Finding:
        check = self._last("check")
        if check is None:
            return Finding(Answer.NO, "No field check is on record.")
        stops = self._past.stops
        since_t = self._trouble_t if self._has_trouble or not stops else stops[-1].t
        last = f"The last field check was {self._when(check)}: {check.title}."
        if check.t >= since_t:
            return Finding(Answer.YES, last)
        return Finding(Answer.NO, f"No field check is recorded since the latest trouble began. {last}")

    def _acknowledgement(self) -> Finding:
        """About the active alarms, or with none of those, the latest alarm."""
        alarms = self._status.alarms or self._past.alarm_records[-1:]
        if not alarms:
            return Finding(Answer.NO, "There is no alarm to acknowledge.")
        waiting = [alarm for alarm in alarms if not alarm.acknowledged_by]
        if waiting:
            text = f"Not acknowledged: {count_of(len(waiting), 'alarm')}, the latest {quoted(waiting[-1].text)}."
            return Finding(Answer.NO, text)
        if self._status.alarms:
            return Finding(Answer.YES, "Every active alarm is acknowledged.")
        moment = self._past.calendar.moment(alarms[0].t)
        return Finding(Answer.YES, f"No alarm is active, and the last one, on {moment}, is acknowledged.")

    @property
    def _trouble(self) -> str:
        """What is wrong now, as a clause."""
        if self._open:
            return f"Incident {self._open.number}, {self._open.title(self._line.catalogue)}, is still open"
        return f"The alarm {quoted(self._status.alarms[-1].text)} is active"

    @property
    def _trouble_t(self) -> float:
        """When the trouble last showed itself: the start of the open incident, or a later alarm."""
        times = [alarm.t for alarm in self._past.alarm_records if alarm.code != AlarmCode.ESTOP]
        if self._open:
            times.append(self._open.start_t)
        else:
            times += [alarm.t for alarm in self._status.alarms]
        return max(times, default=0.0)

    def _last(self, kind: str) -> Row | None:
        return next((action for action in reversed(self._past.actions) if kind in action.tags), None)

    def _when(self, row: Row) -> str:
        moment = f"on {self._past.calendar.moment(row.t)}"
        return f"{moment} by {row.by}" if row.by else moment


def _finding(holds: bool, text: str, *, once_held: bool) -> Finding:
    if once_held and not holds:
        return Finding(Answer.NOT_NOW, text)
    return Finding(yes_or_no(holds), text)
