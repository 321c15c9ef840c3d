"""What a drill can be made of: a built-in scenario, one kind of fault, a trainer's file, or a surprise."""

from dataclasses import dataclass
from functools import cache
from random import Random

from beltwatch.errors import BadInput
from beltwatch.site import Site
from sim.commands import Inject
from sim.scenario import FaultPlan, Scenario, load_scenario, scenario_names

SURPRISE = "surprise"
LONGEST_S = 4 * 3600
SURPRISE_AT_S = (90, 240)
SURPRISE_SEVERITY = (0.8, 0.95)  # a milder fault that only loads the motor raises no alarm


@dataclass(frozen=True, slots=True)
class Deal:
    """One drill, as it fell to one person."""

    name: str  # a kind of fault, or else a built-in scenario
    seed: int
    proposal: str | None = None  # for a review: the cause that the advisory blames

    def scenario(self, site: Site) -> Scenario:
        if self.name in site.rows:
            return _one_fault(site, self.name, Random(f"{self.seed}/{SURPRISE}"), "")
        return exercise(site, self.name, None, self.seed)


def proposal_for(site: Site, kind: str, rng: Random, *, sound: bool) -> str:
    """An unsound advisory blames a fault that this one looks like, or that looks like it."""
    return kind if sound else rng.choice(look_alikes(site, kind))


def look_alikes(site: Site, kind: str) -> list[str]:
    """For a fault that has none, every other."""
    alike, others = site.catalogue.look_alikes, [each for each in site.rows if each != kind]
    return [each for each in others if each in alike([kind]) or kind in alike([each])] or others


def drill_names(site: Site) -> tuple[str, ...]:
    """The site's own faults, and the built-in scenarios that fit in a lesson."""
    return (*site.base.site.faults, *_built_in())


def exercise(site: Site, name: str, toml: bytes | None, seed: int) -> Scenario:
    """With `toml`, `name` is that file's."""
    rng = Random(f"{seed}/{SURPRISE}")
    if toml is not None:
        return _repairable(site, site.scenario(name[:60], toml), name[:60])
    if name == SURPRISE:
        return _one_fault(site, rng.choice(list(site.rows)), rng, "One fault, drawn at random.")
    if name in site.base.site.faults:
        return _one_fault(site, name, rng, "One of the site's own faults.")
    if name not in drill_names(site):
        raise BadInput(f"There is no built-in drill {name[:60]!r}; choose {', '.join(drill_names(site))}.")
    return site.scenario(name)


@cache
def _built_in() -> tuple[str, ...]:
    return tuple(name for name in scenario_names() if load_scenario(name).duration_s <= LONGEST_S)


def _repairable(site: Site, scenario: Scenario, name: str) -> Scenario:
    injected = (each.command for each in scenario.actions if isinstance(each.command, Inject))
    if strangers := {*(each.kind for each in scenario.faults), *(each.kind for each in injected)} - site.rows.keys():
        raise BadInput(f"{name}: nobody could name or repair {min(strangers)!r}. Add it to the site file as a cause.")
    return scenario


def _one_fault(site: Site, kind: str, rng: Random, description: str) -> Scenario:
    severity, at_s = round(rng.uniform(*SURPRISE_SEVERITY), 2), rng.randint(*SURPRISE_AT_S)
    fault = FaultPlan(kind=kind, at_s=at_s, severity=severity, ramp_s=site.rows[kind].lesson_ramp_s)
    return site.base.model_copy(update={"duration_s": 1800.0, "description": description, "faults": (fault,)})
