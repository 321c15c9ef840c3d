"""An induction motor with its thermal relay, and the pulley that drives the belt. It steps once a second."""

from sim.condition import Condition
from sim.sizing import USUAL_CURRENT, USUAL_TORQUE, current_for

STALL_TORQUE = 2.2
LOCKED_CURRENT = 6.5
RUN_UP = ((LOCKED_CURRENT, 0.5), (2.5, 0.9))  # current and speed in each second of a start
DROOP = 0.03  # speed lost for each rated torque more
PULLEY_TORQUE = 0.02  # all that is left to turn when the belt has parted
VOLTS_EXPONENT = 1.2  # a tenth less voltage draws a tenth more current at the usual load
SINGLE_PHASING_CURRENT = 1.73
SINGLE_PHASING_HEAT = 2.5  # the relay is phase-sensitive, since unbalanced current overheats the rotor
RELAY_PICKUP = 1.125
RELAY_TIME_S = 960.0  # class 30


class Motor:
    """`current` and `belt_speed` are shares of rated current and set speed. It begins running and warm."""

    def __init__(self) -> None:
        self.energised = True
        self.up_to_speed = True
        self.current = USUAL_CURRENT
        self.belt_speed = 1.0
        self.thermal = (USUAL_CURRENT / RELAY_PICKUP) ** 2
        self._run_up_s = len(RUN_UP)

    def switch_on(self) -> None:
        self.energised = True
        self._run_up_s = 0

    def switch_off(self) -> None:
        self.energised = self.up_to_speed = False
        self.current = self.belt_speed = 0.0

    def step(self, demand: float, condition: Condition) -> None:
        """`demand` is the torque that would move the belt at full speed."""
        if self.energised:
            self._turn(demand, condition)
        heat = (self.current / RELAY_PICKUP) ** 2
        if condition.phase_lost and self.up_to_speed:
            heat *= SINGLE_PHASING_HEAT
        self.thermal += (heat - self.thermal) / RELAY_TIME_S

    def _turn(self, demand: float, condition: Condition) -> None:
        if condition.parted:
            torque, traction = PULLEY_TORQUE, 0.0
        elif demand > condition.grip:
            torque, traction = condition.grip, condition.grip / demand
        else:
            torque, traction = demand, 1.0
        strain = torque / condition.volts**VOLTS_EXPONENT
        # On two phases a motor keeps turning, but has no torque to start with.
        if strain > STALL_TORQUE or (condition.phase_lost and not self.up_to_speed):
            self.current, self.belt_speed, self.up_to_speed = LOCKED_CURRENT * condition.volts, 0.0, False
        elif self._run_up_s < len(RUN_UP):
            current, speed = RUN_UP[self._run_up_s]
            self.current, self.belt_speed = current * condition.volts, speed * traction
            self._run_up_s += 1
        else:
            self.up_to_speed = True
            self.current = current_for(strain) * (SINGLE_PHASING_CURRENT if condition.phase_lost else 1.0)
            self.belt_speed = (1 - DROOP * (strain - USUAL_TORQUE)) * traction
