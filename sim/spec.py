"""What a line is built like: the `[line]` table of a scenario, and the field types that all its tables share."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sim.events import DAY_S

MAX_DURATION_S = 366 * DAY_S
MIN_SPACING_M = 0.5


def number(low: float, high: float, what: str = "a number") -> Any:
    return Field(ge=low, le=high, strict=True, description=f"{what} from {low:,} to {high:,}")


def seconds(low: float = 0) -> Any:
    return number(low, MAX_DURATION_S, "a number of seconds")


def one_of(*names: str) -> Any:
    return Field(description=f"one of {', '.join(names)}")


Flag = Annotated[bool, Field(strict=True, description="true or false")]


class ScenarioTable(BaseModel):
    """A field's description says what is allowed, and is quoted in errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class LineSpec(ScenarioTable):
    rated_amps: Annotated[float, number(1, 500)] = 11.0
    length_m: Annotated[float, number(6, 200)] = 30.0
    speed_mps: Annotated[float, number(0.2, 3)] = 1.0
    parcels_per_min: Annotated[float, number(2, 120)] = 20.0
    noise: Annotated[float, number(0, 5)] = 1.0

    @property
    def spacing_m(self) -> float:
        return self.speed_mps * 60 / self.parcels_per_min

    @model_validator(mode="after")
    def _parcels_fit(self) -> Self:
        if self.spacing_m < MIN_SPACING_M:
            most = self.speed_mps * 60 / MIN_SPACING_M
            raise ValueError(f"parcels_per_min must be at most {most:g} at this speed_mps, or the parcels do not fit")
        return self
