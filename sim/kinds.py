"""The kinds of fault that can be injected. To add one, give it a row in `faults.toml`."""

import tomllib
from importlib.resources import files
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter
from pydantic_core import PydanticCustomError

from sim.effects import AT_A_PLACE, ON_THE_MOTOR_ALONE, ON_THE_SENSORS_ALONE, Effect

SLOW_RAMP_S = 3_600


class FaultRow(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    effects: Annotated[dict[Effect, Annotated[float, Field(gt=0)]], Field(min_length=1)]
    ramp_s: Annotated[float, Field(ge=0)] = 0.0
    lesson_ramp_s: Annotated[float | None, Field(ge=0)] = None

    @property
    def has_place(self) -> bool:
        return not AT_A_PLACE.isdisjoint(self.effects)

    @property
    def is_slow(self) -> bool:
        """It takes hours to show, so it could be named long before its first alarm."""
        return self.ramp_s >= SLOW_RAMP_S

    @property
    def only_loads_the_motor(self) -> bool:
        return ON_THE_MOTOR_ALONE.issuperset(self.effects)

    @property
    def only_fools_a_sensor(self) -> bool:
        return ON_THE_SENSORS_ALONE.issuperset(self.effects)


def parse_rows(text: str) -> dict[str, FaultRow]:
    return TypeAdapter(dict[str, FaultRow]).validate_python(tomllib.loads(text))


FAULTS = parse_rows((files("sim") / "faults.toml").read_text("utf-8"))


def kinds_with(effect: Effect) -> list[str]:
    return [kind for kind, row in FAULTS.items() if effect in row.effects]


def _known(kind: str) -> str:
    if kind not in FAULTS:
        raise PydanticCustomError("fault_kind", "Input should be one of {kinds}", {"kinds": ", ".join(FAULTS)})
    return kind


FaultKind = Annotated[str, AfterValidator(_known)]
