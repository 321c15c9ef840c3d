"""The only way in which a fault reaches the line: as a change to its physics or to a sensor."""

from dataclasses import dataclass, field

from sim.events import Place

FULL_GRIP = 2.6  # more than the motor can give, so a sound drive stalls before it slips


@dataclass(slots=True)
class Condition:
    """The state of the machine under the present faults. The defaults are healthy, and torques are shares of rated."""

    drag: dict[Place, float] = field(default_factory=dict)  # torque lost to something caught there
    bearing_torque: float = 0.0
    rub_torque: float = 0.0
    grip: float = FULL_GRIP  # the most torque that the drive pulley can pass to the belt
    slip: float = 0.0  # the share of speed that a glazed pulley loses whatever the load
    parted: bool = False
    weight: float = 1.0  # of arriving parcels, as a share of usual
    holds: frozenset[tuple[Place, float]] = frozenset()  # parcels cannot get past here: an eye, and metres beyond it
    queue_friction: float = 0.5  # what a held parcel adds to its own bed friction, as the belt slides under it
    accepting: bool = True  # downstream
    sending: bool = True  # upstream
    next_busy: bool = False  # the next belt is taking no parcels for a while, which is no fault
    on_break: bool = False  # nobody is loading parcels, which is no fault
    volts: float = 1.0  # as a share of nominal
    phase_lost: bool = False
    drive_faulted: bool = False
    switches: frozenset[str] = frozenset()  # the site's own alarms that are in, by their words
    dirt: dict[Place, float] = field(default_factory=dict)  # at 1 no light gets through
    glare: dict[Place, float] = field(default_factory=dict)  # dirt that makes an eye flicker, but never blinds it
    frozen: dict[Place, bool] = field(default_factory=dict)  # the output that an eye is frozen at
    open_channels: tuple[bool, bool] = (False, False)
    loose_wire: bool = False  # in the E-stop circuit, whether or not it is open just now

    @property
    def is_exit_open(self) -> bool:
        return self.accepting and not self.next_busy

    @property
    def is_fed(self) -> bool:
        return self.sending and not self.on_break
