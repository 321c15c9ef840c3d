"""One fault as each strategy saw it. These runs have no field checks, so all strategies met the same events."""

from collections import Counter
from dataclasses import dataclass

from beltwatch.evaluation.judging import Said, absent_named, during, is_right
from beltwatch.evaluation.scores import Scoreboard
from sim.views import FaultRecord


@dataclass(frozen=True, slots=True)
class Subject:
    trial: str
    seed: int
    fault: FaultRecord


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
    kept = (outcome for outcome in board.outcomes if outcome.without_checks.verdicts)
    found = (Subject(each.trial, each.seed, case.fault) for each in kept for case in each.without_checks.cases)
    return list(dict.fromkeys(found))


def rows(board: Scoreboard, subject: Subject) -> list[Row]:
    table: dict[tuple[float, str, int], Row] = {}
    for outcome in board.outcomes:
        if (outcome.trial, outcome.seed) != (subject.trial, subject.seed):
            continue
        truth = [case.fault for case in outcome.without_checks.cases]
        repeats: Counter[tuple[float, str]] = Counter()
        for said in during(subject.fault, outcome.without_checks.verdicts):
            key = (said.t, said.observation)
            repeats[key] += 1
            row = table.setdefault((*key, repeats[key]), Row(said.t - subject.fault.start_s, said.observation, {}))
            right = is_right(said, subject.fault, truth)
            row.cells[outcome.memory] = Cell(said, right, wrong=bool(absent_named(said, truth)))
    return sorted(table.values(), key=lambda row: row.after_s)
