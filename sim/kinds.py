"""The kinds of fault that can be injected."""

from enum import StrEnum


class FaultKind(StrEnum):
    JAM = "jam"
    BELT_SLIP = "belt_slip"
    BELT_BREAK = "belt_break"
    OVERLOAD = "overload"
    BEARING_WEAR = "bearing_wear"
    SENSOR_DIRTY = "sensor_dirty"
    SENSOR_STUCK = "sensor_stuck"
    DOWNSTREAM_BLOCKAGE = "downstream_blockage"
    UPSTREAM_STARVATION = "upstream_starvation"
    UNDERVOLTAGE = "undervoltage"
    PHASE_LOSS = "phase_loss"
    ESTOP_WIRING = "estop_wiring"
