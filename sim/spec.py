"""What a line is built like: the `[line]` table of a scenario or a site file."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from sim.events import Place
from sim.tables import FileTable, Flag, folded, number, one_of, seconds

MIN_SPACING_M = 0.5
END_EYE_M = 1.5
EYES_APART_M = 0.25
HUB_KEYS = ("waves", "lull_every_s", "lull_s", "weight_spread", "length_spread", "double_pulses")


def share(high: float) -> Any:
    return number(0, high, "a share")


class LineSpec(FileTable):
    """A line's description. A key that is None is worked out from the others. The defaults are a steady line."""

    rated_amps: Annotated[float, number(1, 500)] = 11.0
    length_m: Annotated[float, number(6, 200)] = 30.0
    speed_mps: Annotated[float, number(0.2, 3)] = 1.0
    parcels_per_min: Annotated[float, number(2, 120)] = 20.0
    noise: Annotated[float, number(0, 5)] = 1.0
    middle_eye: Annotated[float, number(0.3, 0.7, "a share of the length")] = 0.5
    entry_eye_m: Annotated[float | None, number(0.5, 200, "a number of metres")] = None  # from the infeed
    middle_eye_m: Annotated[float | None, number(0.5, 200, "a number of metres")] = None
    exit_eye_m: Annotated[float | None, number(0.5, 200, "a number of metres")] = None

    traffic: Annotated[Literal["steady", "hub"], one_of("steady", "hub")] = "steady"
    waves: Annotated[float, share(0.9)] = 0.4
    lull_every_s: Annotated[float, seconds(60)] = 900.0
    lull_s: Annotated[float, number(0, 3_600, "a number of seconds")] = 120.0
    weight_spread: Annotated[float, number(0, 1.2)] = 0.7
    length_spread: Annotated[float, number(0, 0.8)] = 0.4
    double_pulses: Annotated[float, share(0.5)] = 0.05

    drive: Annotated[Literal["on_line", "variable_speed"], one_of("on_line", "variable_speed")] = "on_line"
    usual_load: Annotated[float, number(0.5, 0.9, "a share of rated current")] = 0.8
    no_load_share: Annotated[float | None, number(0.3, 0.97, "a share of the usual current")] = None
    idle_share: Annotated[float, number(0.4, 0.95, "a share of the empty belt's current")] = 0.75
    queue_friction: Annotated[float, number(0, 20)] = 1.0
    warm_up: Annotated[float, share(0.3)] = 0.0
    mains_drift: Annotated[float, share(0.06)] = 0.0
    nameplate_error: Annotated[float, number(-0.3, 0.3, "a share")] = 0.0

    high_amps: Annotated[float | None, number(0.1, 2_000)] = None
    low_amps: Annotated[float | None, number(0, 500)] = None
    underspeed: Annotated[float, number(0.1, 0.95, "a share of set speed")] = 0.8
    alarm_delay_s: Annotated[float | None, number(0, 120, "a number of seconds")] = None
    eye_timeout_s: Annotated[float | None, number(1, 600, "a number of seconds")] = None
    no_infeed_s: Annotated[float | None, seconds(5)] = None
    trip_current: Annotated[float, number(1.3, 6, "a multiple of rated current")] = 2.5
    relay_class: Annotated[float, number(5, 40)] = 30.0
    phase_sensitive: Flag = True
    infeed_interlock: Flag = True
    discharge_interlock: Flag = False
    stop_clears_alarms: Flag = False

    @property
    def spacing_m(self) -> float:
        return self.speed_mps * 60 / self.parcels_per_min

    @property
    def is_hub(self) -> bool:
        return self.traffic == "hub"

    @property
    def eyes_m(self) -> dict[Place, float]:
        return {
            Place.ENTRY: self.entry_eye_m or END_EYE_M,
            Place.MIDDLE: self.middle_eye_m or self.length_m * self.middle_eye,
            Place.EXIT: self.exit_eye_m or self.length_m - END_EYE_M,
        }

    def under(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        """This line's keys with the given ones laid over them, less those that the given ones make meaningless."""
        dropped: set[str] = set()
        if folded(str(keys.get("traffic"))) == "steady":
            dropped.update(HUB_KEYS)
        if "length_m" in keys:
            dropped.update(f"{place}_eye_m" for place in Place)
        if "middle_eye" in keys:
            dropped.add("middle_eye_m")
        if "rated_amps" in keys:
            dropped.update(("high_amps", "low_amps"))
        return self.model_dump(exclude_defaults=True, exclude=dropped) | dict(keys)

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        before_m = 0.0
        for place, at_m in self.eyes_m.items():
            if not before_m + EYES_APART_M <= at_m <= self.length_m - MIN_SPACING_M:
                span = f"past the eye before it, at {before_m:g} m, and at most {self.length_m - MIN_SPACING_M:g}"
                raise ValueError(f"{place}_eye_m must be {span}, not {at_m:g}: give all three eyes")
            before_m = at_m
        if self.spacing_m < MIN_SPACING_M:
            most = self.speed_mps * 60 / MIN_SPACING_M
            raise ValueError(f"parcels_per_min must be at most {most:g} at this speed_mps, or the parcels do not fit")
        if not self.is_hub:
            for key in HUB_KEYS:
                if getattr(self, key) != type(self).model_fields[key].default:
                    raise ValueError(f'{key} is allowed only where traffic is "hub"')
        usual_amps = self.rated_amps * self.usual_load
        if self.high_amps is not None and self.high_amps <= usual_amps:
            raise ValueError(f"high_amps must be above the usual current, which is {usual_amps:.3g} A")
        if self.low_amps is not None and self.low_amps >= usual_amps:
            raise ValueError(f"low_amps must be below the usual current, which is {usual_amps:.3g} A")
        return self
