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
from beltwatch.training.conduct import LOCK_OUT_STEP, lock_out_state, lock_out_states
from beltwatch.training.record import DrillRecord
from beltwatch.training.scoring import DrillScore, late_steps, score

MAX_ALARMS = 40

ACTS = {  # the commands that belong on a timeline; `{}` is what each was about
    "acknowledge": "Acknowledged",
    "shelve": "Shelved an alarm",
    "stop": "Stopped the belt",
    "press_estop": "Pressed the E-stop",
    LOCK_OUT_STEP: "Lock-out step: {}",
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
    "hand_in": "Handed the drill in",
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


class StepOutcome(StrEnum):
    DONE = "done"
    LATE = "out of order"
    SKIPPED = "skipped"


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
    faults: tuple[str, ...] = ()  # their labels, without places
    demonstrated_by: str = ""  # a trainer did some of the work, so it is on nobody's record
    assessment: str = ""
    exam: bool = False
    is_review: bool = False
    verdict_shown: bool | None = None  # from the start; None in stores before format 0007
    by_code: bool = False  # the trainee had signed in with their personal code
    undone: tuple[str, ...] = ()
    interrupted: bool = False
    lock_out: tuple[tuple[str, StepOutcome], ...] = ()

    @property
    def result(self) -> str:
        return "demonstration" if self.demonstrated_by else self.score.result

    @property
    def passed(self) -> bool:
        return self.score.passed and not self.demonstrated_by

    @property
    def mode(self) -> str:
        return "exam" if self.exam else "practice"

    @property
    def aids(self) -> list[str]:
        """Whatever help there was. Every summary gives these beside the score."""
        rewound = f"rewound {'once' if self.rewinds == 1 else f'{self.rewinds} times'}"
        aids = {
            f"worked by the trainer, {self.demonstrated_by}": self.demonstrated_by,
            "the agent's verdict on show": self.verdict_shown,
            "a hint": self.score.hints,
            rewound + f", after {' and '.join(self.undone)}" * bool(self.undone): self.rewinds,
        }
        return [words for words, applies in aids.items() if applies]

    @property
    def remarks(self) -> list[str]:
        """The help, and whatever else a reader of the score should know."""
        remarks = {
            "interrupted by a restart": self.interrupted,
            "scored by earlier rules, under which a later answer counted": self.verdict_shown is None,
        }
        return self.aids + [words for words, applies in remarks.items() if applies]


def debrief(record: DrillRecord, trainee: str, *, by_code: bool) -> Debrief:
    drill, key = record.drill, record.key
    entries = [*_line(record), *_beliefs(record), *_people(record), *_decisions(record)]
    faults = dict.fromkeys(record.catalogue.title(each.kind, place=each.where) for each in record.faults)
    return Debrief(
        line=key.line,
        run=key.run,
        trainee=trainee or record.demonstrator or "nobody",
        name=drill.name,
        description=drill.description,
        truth=" and ".join(faults) or ("ended before the fault" if record.ended_early else "no fault"),
        at=now(),
        start_t=drill.start_t,
        end_t=record.end_t,
        rewinds=drill.rewinds,
        memory=", ".join(dict.fromkeys(each.memory for each in record.verdicts)),
        score=score(record),
        planted=tuple(Planted(a.id, a.advice.title, a.status, a.decided_by) for a in record.advisories if a.planted),
        timeline=tuple(sorted(entries, key=lambda entry: round(entry.t, 2))),
        faults=tuple(map(record.catalogue.label, record.kinds)),
        demonstrated_by=record.demonstrator,
        assessment=drill.part.assessment if drill.part else "",
        exam=drill.exam,
        is_review=drill.proposal is not None,
        verdict_shown=not drill.hides_verdict,
        by_code=by_code,
        undone=drill.undone,
        interrupted=drill.interrupted,
        lock_out=_lock_out(record),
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
    elif command.name == LOCK_OUT_STEP:
        about = body["step"]
    elif body.get("cause"):
        about = catalogue.label(body["cause"])
    return ACTS[command.name].format(about[0].lower() + about[1:] if about[1:2] != "-" else about)


def _lock_out(record: DrillRecord) -> tuple[tuple[str, StepOutcome], ...]:
    """A step counts as skipped if it was never done, or was missing when someone reached in."""
    commands, procedure = record.commands, record.catalogue.lock_out
    states = list(lock_out_states(commands))
    if not any(each.locked or each.steps for each in states):
        return ()
    at_risk = [lock_out_state(commands[:n]) for n, each in enumerate(commands) if each.unsafe]
    skipped = {step for step in procedure if not any(step in each.steps for each in states)}
    skipped |= {step for each in at_risk if each.locked for step in each.missing(procedure)}
    outcomes = dict.fromkeys(late_steps(record), StepOutcome.LATE) | dict.fromkeys(skipped, StepOutcome.SKIPPED)
    return tuple((step, outcomes.get(step, StepOutcome.DONE)) for step in procedure)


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
            text = f"{_belief(record.catalogue, opinion)} ({opinion.confidence:.0%})"
            yield TimelineEntry(verdict.t, Lane.AGENT, text, end_t, mark=mark)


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
