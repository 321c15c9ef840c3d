"""The kinds of fault that can be injected. To add one, give it a row in `faults.toml`, or in a site file."""

import tomllib
from importlib.resources import files
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter

from sim.effects import AT_A_PLACE, ON_THE_MOTOR_ALONE, ON_THE_SENSORS_ALONE, Effect
from sim.events import Place
from sim.tables import FileTable, as_meant, folded, one_of, seconds, words

SLOW_RAMP_S = 3_600
USUAL_SIZES: dict[str, float] = {  # for an effect that is named with no size
    Effect.DRAG: 0.75,
    Effect.SLIP: 0.5,
    Effect.HEAVY_PARCELS: 0.65,
    Effect.FRICTION: 0.6,
    Effect.RUB: 0.6,
    Effect.DIM_EYE: 1.5,
    Effect.LOW_VOLTS: 0.35,
}
LARGEST_SHARE = 0.9


def _sized(effects: Any) -> Any:
    """Effects as a table of sizes. A file may give a list of names, or a table with a size or `true` for each."""
    effects = [effects] if isinstance(effects, str) else effects
    if isinstance(effects, list) and all(isinstance(name, str) for name in effects):
        effects = dict.fromkeys(map(folded, effects), True)
    if not isinstance(effects, dict):
        return effects
    return {
        name: USUAL_SIZES.get(name, 1.0) if as_meant(size, bool) is True else size for name, size in effects.items()
    }


def _check_shares_lost(effects: dict[Effect, float]) -> dict[Effect, float]:
    for effect in (Effect.SLIP, Effect.LOW_VOLTS):
        if effects.get(effect, 0) > LARGEST_SHARE:
            raise ValueError(f"{effect} is the share that is lost, so it must be at most {LARGEST_SHARE}")
    return effects


Effects = Annotated[
    dict[Effect, Annotated[float, Field(gt=0, le=2)]], BeforeValidator(_sized), AfterValidator(_check_shares_lost)
]
EFFECTS = Field(
    description=f"a list of effects, or a table of their sizes over 0 and up to 2, from {', '.join(Effect)}"
)


class FaultRow(FileTable):
    """One kind of fault: its effects, and how quickly they build up."""

    effects: Annotated[Effects, EFFECTS] = {}
    ramp_s: Annotated[float, seconds()] = 0.0
    lesson_ramp_s: Annotated[float | None, seconds()] = None
    # The rest are for a site's own faults.
    label: Annotated[str | None, words(80)] = None
    where: Annotated[Place | None, one_of(*Place)] = None  # the only place at which it strikes by itself
    alarm: Annotated[str | None, words(120)] = None  # comes in once the fault has built up
    check: Annotated[str | None, words(80)] = None  # the field check that finds it
    found: Annotated[str | None, words(200)] = None  # and what that then says

    @property
    def has_place(self) -> bool:
        return not AT_A_PLACE.isdisjoint(self.effects)

    @property
    def is_slow(self) -> bool:
        """Whether it takes hours to show, and so could be named long before its first alarm."""
        return self.ramp_s >= SLOW_RAMP_S

    @property
    def only_loads_the_motor(self) -> bool:
        return bool(self.effects) and ON_THE_MOTOR_ALONE.issuperset(self.effects)

    @property
    def only_fools_a_sensor(self) -> bool:
        return bool(self.effects) and ON_THE_SENSORS_ALONE.issuperset(self.effects)


FAULTS = TypeAdapter(dict[str, FaultRow]).validate_python(
    tomllib.loads((files("sim") / "faults.toml").read_text("utf-8"))
)


def kinds_with(effect: Effect) -> list[str]:
    return [kind for kind, row in FAULTS.items() if effect in row.effects]


def finding_of(kind: str) -> str:
    """What a check reports when it finds a site's own fault."""
    return f"found_{kind}"
