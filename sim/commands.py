"""What people can do to the conveyor. Giving a command twice does no more than giving it once."""

from dataclasses import dataclass

from sim.events import CheckName, Place
from sim.kinds import FaultKind


class Refused(Exception):
    """The command changed nothing. The message tells the person why, and what to do first."""


@dataclass(frozen=True)
class Start:
    pass


@dataclass(frozen=True)
class Stop:
    pass


@dataclass(frozen=True)
class PressEStop:
    pass


@dataclass(frozen=True)
class ResetEStop:
    """Release and reset the E-stop, and any trip that can be reset. It only permits a start."""


@dataclass(frozen=True)
class LockOut:
    pass


@dataclass(frozen=True)
class Unlock:
    pass


@dataclass(frozen=True)
class Repair:
    """Work on a locked-out line. The wrong `kind` fixes nothing; None has maintenance find and fix whatever is there."""

    kind: FaultKind | None = None


@dataclass(frozen=True)
class RunCheck:
    check: CheckName


@dataclass(frozen=True)
class Acknowledge:
    """`alarm` is an `AlarmView.key`; None acknowledges all."""

    alarm: str | None = None


@dataclass(frozen=True)
class Shelve:
    """Silence an alarm for a time; 0 seconds takes it off the shelf."""

    alarm: str
    duration_s: float


@dataclass(frozen=True)
class Inject:
    kind: FaultKind
    severity: float = 0.5
    where: Place | None = None
    ramp_s: float | None = None
    delay_s: float = 0.0
    intermittent: bool = False


@dataclass(frozen=True)
class RemoveFault:
    """The trainer's repair: it needs no lock-out. `fault` is a `FaultRecord.id`."""

    fault: int


Command = (
    Start
    | Stop
    | PressEStop
    | ResetEStop
    | LockOut
    | Unlock
    | Repair
    | RunCheck
    | Acknowledge
    | Shelve
    | Inject
    | RemoveFault
)
