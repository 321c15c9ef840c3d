"""The debrief of a drill: one timeline of the truth, the alarms, the agent's belief and each person's actions."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import groupby

from agent.catalogue import Catalogue
from agent.verdicts import UNKNOWN, Opinion
from beltwatch.access.roles import Role
from beltwatch.store.history import CommandRecord
from beltwatch.store.records import Advisory, Status
from beltwatch.store.tables import now
from beltwatch.training.record import DrillRecord
from beltwatch.training.scoring import DrillScore, score

MAX_ALARMS = 40

ACTS = {  # the commands that belong on a timeline; `{}` is what each was about
    "acknowledge": "Acknowledged",
    "shelve": "Shelved an alarm",
    "stop": "Stopped the belt",
    "press_estop": "Pressed the E-stop",
    "lock_out": "Locked out",
    "run_check": "Check: {}",
    "repair": "Repair: {}",
    "unlock": "Unlocked",
    "reset_estop": "Reset",
    "start": "Started the belt",
    "name_cause": "Named the cause: {}",
    "give_hint": "Gave the verdict as a hint",
    "skip_to_alarm": "Skipped ahead",
    "rewind": "Rewound to here",
    "remove_fault": "Removed a fault",
}


class Lane(StrEnum):
    FAULT = "True fault"
    BELT = "Belt stopped"
    ALARM = "Alarms"
    AGENT = "Agent"
    PERSON = "People"


class Mark(StrEnum):
    PLAIN = "plain"
    RIGHT = "right"
    WRONG = "wrong"
    UNSAFE = "unsafe"


@dataclass(frozen=True, slots=True)
class TimelineEntry:
    t: float
    lane: Lane
    text: str
    end_t: float | None = None  # for what lasts
    who: str = ""
    mark: Mark = Mark.PLAIN
    priority: int = 0  # an alarm's


@dataclass(frozen=True, slots=True)
class Planted:
    advisory: int
    title: str
    status: Status
    reviewer: str | None

    @property
    def outcome(self) -> str:
        return f"{self.status} by {self.reviewer}" if self.reviewer else "left undecided"


@dataclass(frozen=True, slots=True)
class Debrief:
    line: str
    run: int
    trainee: str
    name: str
    description: str
    truth: str
    at: datetime
    start_t: float
    end_t: float
    rewinds: int
    memory: str
    score: DrillScore
    planted: tuple[Planted, ...]
    timeline: tuple[TimelineEntry, ...]


def debrief(record: DrillRecord, trainee: str) -> Debrief:
    """With no `trainee`, it is whoever first worked the line."""
    drill, key = record.drill, record.key
    entries = [*_line(record), *_beliefs(record), *_people(record), *_decisions(record)]
    faults = dict.fromkeys(record.catalogue.title(each.kind, place=each.where) for each in record.faults)
    return Debrief(
        line=key.line,
        run=key.run,
        trainee=trainee or next((each.actor for each in record.trainees_commands), "nobody"),
        name=drill.name,
        description=drill.description,
        truth=" and ".join(faults) or "no fault",
        at=now(),
        start_t=drill.start_t,
        end_t=record.end_t,
        rewinds=drill.rewinds,
        memory=", ".join(dict.fromkeys(each.memory for each in record.verdicts)),
        score=score(record),
        planted=tuple(Planted(a.id, a.advice.title, a.status, a.decided_by) for a in record.advisories if a.planted),
        timeline=tuple(sorted(entries, key=lambda entry: round(entry.t, 2))),
    )


def act(catalogue: Catalogue, command: CommandRecord) -> str | None:
    """A command in a few words; None for one that is only housekeeping."""
    if command.name not in ACTS:
        return None
    body, about = command.body, "no fault"
    if "check" in body:
        about = catalogue.check(body["check"]).label
    elif command.name == "repair":
        about = catalogue.repair(body["kind"]) if "kind" in body else "Whatever is found"
    elif body.get("cause"):
        about = catalogue.label(body["cause"])
    return ACTS[command.name].format(about[0].lower() + about[1:] if about[1:2] != "-" else about)


def _line(record: DrillRecord) -> Iterator[TimelineEntry]:
    for fault in record.faults:
        text = f"{record.catalogue.title(fault.kind, place=fault.where)}, severity {fault.severity:.2g}"
        yield TimelineEntry(fault.start_s, Lane.FAULT, text, record.end_t if fault.end_s is None else fault.end_s)
    for alarm in record.alarms[:MAX_ALARMS]:
        yield TimelineEntry(alarm.t, Lane.ALARM, alarm.text, priority=alarm.priority)
    if rest := record.alarms[MAX_ALARMS:]:
        yield TimelineEntry(
            rest[0].t, Lane.ALARM, f"{len(rest):,} more alarms", priority=min(each.priority for each in rest)
        )
    for start, end in record.stops:
        yield TimelineEntry(start, Lane.BELT, "not running", end)


def _beliefs(record: DrillRecord) -> Iterator[TimelineEntry]:
    """One entry for each change of mind."""
    spells = [
        next(group) for _, group in groupby(record.verdicts, key=lambda each: _belief(record.catalogue, each.opinion))
    ]
    for verdict, end_t in zip(spells, [*(each.t for each in spells[1:]), record.end_t], strict=False):
        opinion = verdict.opinion
        if opinion.cause:
            sure = opinion.stage.calls_for_advice
            mark = _judged(record.is_right(opinion.cause, verdict.t)) if sure else Mark.PLAIN
            yield TimelineEntry(
                verdict.t,
                Lane.AGENT,
                f"{_belief(record.catalogue, opinion)} ({opinion.confidence:.0%})",
                end_t,
                mark=mark,
            )


def _belief(catalogue: Catalogue, opinion: Opinion) -> str:
    cause = "cause unknown" if opinion.cause in (None, UNKNOWN) else catalogue.title(opinion.cause or "", opinion.also)
    return f"{opinion.stage}: {cause}"


def _people(record: DrillRecord) -> Iterator[TimelineEntry]:
    checker = ""
    for command in record.commands:
        if text := act(record.catalogue, command):
            who, mark = _person(command.actor, command.role), _mark(record, command)
            checker = who if command.name == "run_check" else checker
            refusal = f". Refused: {command.outcome}" if command.refused else ""
            yield TimelineEntry(command.t, Lane.PERSON, text + refusal, who=who, mark=mark)
    for check in record.checks:
        yield TimelineEntry(check.t, Lane.PERSON, f"Result: {check.text}", who=checker or Role.OPERATOR)


def _mark(record: DrillRecord, command: CommandRecord) -> Mark:
    if command.refused:
        return Mark.UNSAFE if command.unsafe else Mark.PLAIN
    if command.name == "repair":
        return _judged(record.fixed_something(command))
    return _judged(record.is_right(command.body["cause"], command.t)) if command.name == "name_cause" else Mark.PLAIN


def _decisions(record: DrillRecord) -> Iterator[TimelineEntry]:
    advisories = {each.id: each for each in record.advisories}
    for decision in record.decisions:
        advisory = advisories[decision.advisory or 0]
        sound = record.is_right(advisory.advice.cause, advisory.t)
        yield TimelineEntry(
            max(decision.t, advisory.t),
            Lane.PERSON,
            f"{advisory.status.capitalize()} {_advisory(advisory)}",
            who=_person(decision.actor, decision.role),
            mark=_judged(sound == (advisory.status is Status.APPROVED)),
        )


def _advisory(advisory: Advisory) -> str:
    return f"{'the planted ' * advisory.planted}advisory {advisory.id}: {advisory.advice.title}"


def _person(name: str, role: str) -> str:
    return name if name == role else f"{name}, {role}"


def _judged(right: bool) -> Mark:
    return Mark.RIGHT if right else Mark.WRONG
