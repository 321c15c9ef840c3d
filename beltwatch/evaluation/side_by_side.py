"""One fault as each strategy saw it. Without field checks all met the same events; with them, each had its own."""

from collections import Counter
from dataclasses import dataclass, replace

from beltwatch.evaluation.judging import Answer, answers_during, is_right, wrongly_named
from beltwatch.evaluation.scores import Scoreboard
from sim.views import FaultRecord


@dataclass(frozen=True, slots=True)
class TrialFault:
    """One fault of one trial."""

    trial: str
    seed: int
    fault: FaultRecord  # without its repair, whose time depends on the checks that were asked for


@dataclass(frozen=True, slots=True)
class Cell:
    """One strategy's answer to one observation."""

    answer: Answer
    right: bool
    wrong: bool  # it names a fault that is not there


@dataclass(frozen=True, slots=True)
class Row:
    """One observation, with the answers to it."""

    after_s: float  # since the fault began
    observation: str
    cells: dict[str, Cell]  # by strategy; one whose learned normal differs may not have noticed the same


def faults(board: Scoreboard) -> list[TrialFault]:
    """The faults whose verdicts were kept."""
    found = [
        TrialFault(outcome.trial, outcome.seed, replace(case.fault, end_s=None))
        for outcome in board.outcomes
        if outcome.with_checks.verdicts
        for case in outcome.without_checks.cases
    ]
    return list(dict.fromkeys(found))


def rows(board: Scoreboard, chosen: TrialFault, checks: bool) -> list[Row]:
    """The observations made while a fault was on the line, in time order."""
    table: dict[tuple[float, str, int], Row] = {}
    start_t = chosen.fault.start_s
    for outcome in board.outcomes:
        if (outcome.trial, outcome.seed) != (chosen.trial, chosen.seed):
            continue
        result = outcome.result(checks)
        own = next(case for case in result.cases if (case.fault.id, case.fault.start_s) == (chosen.fault.id, start_t))
        repeats: Counter[tuple[float, str]] = Counter()
        for answer in answers_during(own.fault, result.verdicts):
            if answer.t > own.end_t:  # a fault that was never repaired ends with its run
                continue
            key = (answer.t, answer.observation)
            repeats[key] += 1
            row = table.setdefault((*key, repeats[key]), Row(answer.t - start_t, answer.observation, {}))
            truth = [case.fault for case in result.cases if answer.t <= case.end_t]
            cell = Cell(answer, is_right(answer, own.fault, truth), bool(wrongly_named(answer, truth)))
            row.cells[board.name_of(outcome)] = cell
    return sorted(table.values(), key=lambda row: row.after_s)
