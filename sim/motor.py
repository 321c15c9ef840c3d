"""An induction motor, on line or behind a variable-speed drive, with its thermal relay and the drive pulley."""

from sim.condition import Condition
from sim.sizing import Sizing

STALL_TORQUE = 2.2
LOCKED_CURRENT = 6.5
RUN_UP = ((LOCKED_CURRENT, 0.5), (2.5, 0.9))  # current and speed in each second of a start
VARIABLE_RUN_UP = ((1.2, 0.4), (1.1, 0.8))
DROOP = 0.03  # speed lost for each rated torque more
PULLEY_TORQUE = 0.02  # all that is left to turn when the belt has parted
VOLTS_EXPONENT = 1.2  # a tenth less voltage draws a tenth more current at the usual load
SINGLE_PHASING_CURRENT = 1.73
SINGLE_PHASING_HEAT = 2.5  # the relay is phase-sensitive, since unbalanced current overheats the rotor
RELAY_PICKUP = 1.125
RELAY_TIME_S_A_CLASS = 32.0
CURRENT_LIMIT = 1.6  # of a variable-speed drive
WARMS_IN_S = 900.0
COOLS_IN_S = 2_400.0


class Motor:
    """The drive motor, which begins running. `current` and `belt_speed` are shares of rated current and set speed."""

    def __init__(self, sizing: Sizing) -> None:
        line = sizing.line
        self.energised = True
        self.up_to_speed = True
        self.current = line.usual_load
        self.belt_speed = 1.0
        self.setpoint = 1.0  # the speed that is asked of a variable-speed drive, as a share of the line's
        self.thermal = (line.usual_load / RELAY_PICKUP) ** 2
        self.relay_time_s = RELAY_TIME_S_A_CLASS * line.relay_class
        self.limited = False  # a variable-speed drive is holding the current down, and losing speed for it
        self._curve, self._usual_torque = sizing.curve, sizing.usual_torque
        self._follows_speed = line.current_follows_speed
        self._phase_sensitive = line.phase_sensitive
        self._variable = line.drive == "variable_speed"
        self._run_up = VARIABLE_RUN_UP if self._variable else RUN_UP
        self._run_up_s = len(self._run_up)
        self._cold = self._coldest = line.warm_up  # the extra share of current that stiff grease and a stiff belt take

    @property
    def current_at_setpoint(self) -> float:
        """What the same load draws at the present setpoint, as a share of what it draws at the line's speed."""
        return 1 + self._follows_speed * (self.setpoint - 1)

    def switch_on(self) -> None:
        self.energised = True
        self._run_up_s = 0

    def switch_off(self) -> None:
        self.energised = self.up_to_speed = self.limited = False
        self.current = self.belt_speed = 0.0

    def step(self, demand: float, condition: Condition, mains: float) -> None:
        """Run for a second. `demand` is the torque needed for full speed, and `mains` is the supply's drift."""
        if self.energised:
            self._turn(demand, condition, condition.volts * mains)
            self.belt_speed *= self.setpoint
            self._cold -= self._cold / WARMS_IN_S
        else:
            self._cold += (self._coldest - self._cold) / COOLS_IN_S
        heat = (self.current / RELAY_PICKUP) ** 2
        if condition.phase_lost and self.up_to_speed and self._phase_sensitive:
            heat *= SINGLE_PHASING_HEAT
        self.thermal += (heat - self.thermal) / self.relay_time_s

    def _turn(self, demand: float, condition: Condition, volts: float) -> None:
        if condition.parted:
            torque, traction = PULLEY_TORQUE, 0.0
        elif demand > condition.grip:
            torque, traction = condition.grip, condition.grip / demand
        else:
            torque, traction = demand, 1.0 - condition.slip
        strain = torque if self._variable else torque / volts**VOLTS_EXPONENT
        # On two phases a motor keeps turning, but has no torque to start with.
        if strain > STALL_TORQUE or (condition.phase_lost and not self.up_to_speed):
            self.current = CURRENT_LIMIT if self._variable else LOCKED_CURRENT * volts
            self.belt_speed, self.up_to_speed, self.limited = 0.0, False, self._variable
        elif self._run_up_s < len(self._run_up):
            current, speed = self._run_up[self._run_up_s]
            self.current, self.belt_speed = current * volts, speed * traction
            self._run_up_s += 1
        else:
            self.up_to_speed = True
            phases = SINGLE_PHASING_CURRENT if condition.phase_lost else 1.0
            self.current = self._curve.current(strain) * phases * (1 + self._cold)
            self.belt_speed = (1 - DROOP * (strain - self._usual_torque)) * traction
            if self._variable:
                self._regulate(self.current * self.current_at_setpoint / volts, traction)

    def _regulate(self, wanted: float, traction: float) -> None:
        """Hold the speed whatever the load, as a variable-speed drive does until the current reaches its limit."""
        self.limited = wanted > CURRENT_LIMIT
        self.current = min(wanted, CURRENT_LIMIT)
        self.belt_speed = traction * (self.current / wanted) ** 2
