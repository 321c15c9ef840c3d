"""One fault as each strategy saw it. Without field checks all met the same events; with them, each had its own."""

from collections import Counter
from dataclasses import dataclass, replace

from beltwatch.evaluation.judging import Said, absent_named, during, is_right
from beltwatch.evaluation.scores import Scoreboard
from sim.views import FaultRecord


@dataclass(frozen=True, slots=True)
class Subject:
    trial: str
    seed: int
    fault: FaultRecord  # without its repair, whose time depends on the checks that were asked for


@dataclass(frozen=True, slots=True)
class Cell:
    said: Said
    right: bool
    wrong: bool  # it names a fault that is not there


@dataclass(frozen=True, slots=True)
class Row:
    after_s: float  # since the fault began
    observation: str
    cells: dict[str, Cell]  # by strategy; one whose learned normal differs may not have noticed the same


def subjects(board: Scoreboard) -> list[Subject]:
    """The faults whose verdicts were kept."""
    kept = (outcome for outcome in board.outcomes if outcome.with_checks.verdicts)
    found = (
        Subject(each.trial, each.seed, replace(case.fault, end_s=None))
        for each in kept
        for case in each.without_checks.cases
    )
    return list(dict.fromkeys(found))


def rows(board: Scoreboard, subject: Subject, checks: bool) -> list[Row]:
    table: dict[tuple[float, str, int], Row] = {}
    for outcome in board.outcomes:
        if (outcome.trial, outcome.seed) != (subject.trial, subject.seed):
            continue
        played = outcome.played(checks)
        truth = [case.fault for case in played.cases]
        fault = next(each for each in truth if (each.id, each.start_s) == (subject.fault.id, subject.fault.start_s))
        end_t = played.cases[truth.index(fault)].end_t
        repeats: Counter[tuple[float, str]] = Counter()
        for said in (each for each in during(fault, played.verdicts) if each.t <= end_t):
            key = (said.t, said.observation)
            repeats[key] += 1
            row = table.setdefault((*key, repeats[key]), Row(said.t - subject.fault.start_s, said.observation, {}))
            there = [case.fault for case in played.cases if said.t <= case.end_t]
            row.cells[board.name_of(outcome)] = Cell(
                said, is_right(said, fault, there), bool(absent_named(said, there))
            )
    return sorted(table.values(), key=lambda row: row.after_s)
