"""What a site file means to the simulator, and to the agent."""

from collections.abc import Iterator

from agent.alarms.reading import OF_AN_EYE, SOURCES
from agent.catalogue import Catalogue, Cause
from agent.catalogue.rules import AlarmRule
from agent.catalogue.schema import Form
from agent.guardrails import unsafe_advice
from agent.memory.naming import objection_to
from agent.tokens import one_line
from beltwatch.site.schema import CauseTable, SiteFile
from sim.checks import findings_of
from sim.effects import Effect
from sim.equipment import CheckTable, Equipment
from sim.events import tagged
from sim.kinds import FAULTS, FaultRow, finding_of
from sim.sizing import size
from sim.tables import folded

OWN_PRIOR = 0.04
LONGEST_LESSON_RAMP_S = 600.0
LEAST_DUE_S = 5.0
NO_STEPS = "Have maintenance inspect the line for this cause. The site file gives no steps."
SHOWS_AS = {  # for a model, which has no fitted signs to go by
    Effect.DRAG: "current up",
    Effect.HOLD: "parcels held",
    Effect.SLIP: "speed low",
    Effect.PART_BELT: "speed zero",
    Effect.HEAVY_PARCELS: "current up with load",
    Effect.FRICTION: "current up even when empty",
    Effect.RUB: "current up even when empty",
    Effect.DIM_EYE: "one eye chatters",
    Effect.FREEZE_EYE: "one eye frozen",
    Effect.CLOSE_EXIT: "exit eye blocked",
    Effect.STOP_FEED: "entry quiet",
    Effect.LOW_VOLTS: "current up",
    Effect.DROP_PHASE: "current 1.7x",
    Effect.OPEN_ESTOP: "E-stop opens",
    Effect.TRIP_DRIVE: "drive fault",
}


def equipment_of(file: SiteFile) -> Equipment:
    own_checks = {
        name: file.causes[key].check for key in file.own_causes if (name := file.check_of(key)) == f"check_{key}"
    }
    return Equipment(
        tags=file.tags,
        alarms={
            f"{code}@{each.where if code in OF_AN_EYE else SOURCES.get(code, 'motor')}": each.text
            for each in reversed(file.alarms)
            if each.text and (code := folded(each.means))
        },
        faults={key: _row(file, key) for key in file.own_causes},
        checks={name: CheckTable(label=label and label.rstrip(".")) for name, label in own_checks.items()}
        | file.checks,
    )


def catalogue_of(file: SiteFile, equipment: Equipment, base: Catalogue, digest: str) -> Catalogue:
    """The site's own faults have no signs yet: `evaluation.site_fit` adds those."""
    causes = {
        key: _built_in(cause, file.causes.get(key, CauseTable()), equipment) for key, cause in base.causes.items()
    }
    causes |= {key: _own(file, key, equipment.faults[key], base) for key in file.own_causes}
    checks = {name: dict(base.checks.get(name, {})) for name in equipment.field_checks}
    for key, row in equipment.faults.items():
        if row.check:
            checks[row.check][finding_of(key)] = row.found or f"a check found {row.label}"
    return base.model_copy(
        update={
            "digest": digest,
            "causes": causes,
            "checks": checks,
            "field_checks": equipment.field_checks,
            "site": file.name,
            "tags": file.tags,
            "rules": tuple(_rules(file)),
            "lock_out": file.lock_out.steps,
        }
    )


def objections(file: SiteFile, catalogue: Catalogue) -> Iterator[str]:
    """What the guardrails refuse, and names that would be mistaken for one another. Each begins with its key."""
    playbooks = {f"causes.{key}.steps": cause.steps for key, cause in file.causes.items()}
    for key, steps in ({"lock_out.steps": file.lock_out.steps} | playbooks).items():
        for number in range(1, len(steps) + 1):
            if objection := objection_to(steps[:number], locked_out=key in playbooks):
                yield f"{key}[{number}] is refused: {objection}."
    texts = {f"checks.{name}.label": check.label for name, check in file.checks.items()} | {"name": file.name}
    for key, cause in file.causes.items():
        texts |= {f"causes.{key}.{name}": getattr(cause, name) for name in ("label", "summary", "check", "found")}
        if cause.repair and (objection := objection_to([cause.repair])):
            yield f"causes.{key}.repair is refused: {objection}."
        label = catalogue.label(key)
        twins = (each for each in catalogue.causes if folded(label) in (each, folded(catalogue.label(each))))
        if (cause.label or key not in FAULTS) and (twin := next((each for each in twins if each != key), None)):
            yield f"causes.{key}.label must differ from that of {twin}. For its steps, write [causes.{twin}]."
    for key, text in texts.items():
        if text and (objection := unsafe_advice(text)):
            yield f"{key} is refused: {objection}."


def _rules(file: SiteFile) -> Iterator[AlarmRule]:
    for alarm in file.alarms:
        yield from (AlarmRule(each, folded(alarm.means), alarm.where) for each in (alarm.match, alarm.text) if each)
    for key, cause in file.causes.items():
        yield from (AlarmRule(each, key, cause.where) for each in (*cause.alarms, cause.raises) if each)


def _row(file: SiteFile, key: str) -> FaultRow:
    """With no words of its own to raise, it raises those of its first pattern."""
    cause = file.causes[key]
    patterns = (*cause.alarms, *(each.match for each in file.alarms if folded(each.means) == key))
    spelt_out = next((" ".join(each.replace("*", " ").split()) for each in patterns), None)
    return FaultRow(
        effects=cause.effects,
        ramp_s=cause.ramp_s,
        lesson_ramp_s=LONGEST_LESSON_RAMP_S if cause.ramp_s > LONGEST_LESSON_RAMP_S else None,
        label=cause.label or key.replace("_", " "),
        where=cause.where,
        alarm=cause.raises or spelt_out,
        check=file.check_of(key),
        found=cause.found and cause.found.rstrip("."),
    )


def _built_in(cause: Cause, own: CauseTable, equipment: Equipment) -> Cause:
    steps = own.steps or tuple(tagged(step, equipment.tags) for step in cause.steps)
    renamed = {"label": own.label, "article": ""} if own.label else {}
    return cause.model_copy(update={"steps": steps, "repair": own.repair or cause.repair} | renamed)


def _own(file: SiteFile, key: str, row: FaultRow, base: Catalogue) -> Cause:
    cause, label = file.causes[key], row.label or key
    shows = [*dict.fromkeys(SHOWS_AS[effect] for effect in row.effects)]
    shows += [f"over {row.ramp_s:g} s"] * bool(shows and row.ramp_s) + [
        f'alarm "{one_line(row.alarm or "", 48)}"'
    ] * bool(row.alarm)
    findings = findings_of(row, size(file.line, "", 0.0))
    return Cause(
        label=label,
        summary=cause.summary or ", ".join([*[label] * (folded(label) != key), *shows]),
        prior=OWN_PRIOR,
        urgency=0 if row.alarm else 100,
        # With no effects to fit, it may bring anything, as an unknown cause may.
        forms=() if row.effects else (Form.model_construct(shows=base.unknown.forms[-1].shows, place=None, share=1.0),),
        check=row.check,
        findings=(*[finding_of(key)] * bool(row.check), *findings),
        steps=cause.steps or (NO_STEPS,),
        repair=cause.repair or f"Put right the {label}",
        look_alikes=tuple(other for other, each in FAULTS.items() if _are_alike(row, each)),
        alarm_due_s=max(LEAST_DUE_S, row.ramp_s / 2) if row.alarm else None,
    )


def _are_alike(a: FaultRow, b: FaultRow) -> bool:
    """They share the first words of how they show."""
    return any(SHOWS_AS[x].split()[:2] == SHOWS_AS[y].split()[:2] for x in a.effects for y in b.effects)
