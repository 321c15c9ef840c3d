"""A second fault 20 s after a restart: is it named, and is the repaired one let go? From the signals alone."""

from beltwatch import jobs
from beltwatch.evaluation.judging import answers_during
from beltwatch.evaluation.study import Study
from beltwatch.evaluation.trials import run_task
from beltwatch.site import no_site
from benchmarks.figures import report

SEEDS = (10_000, 10_001, 10_002)


def main() -> None:
    tasks = [
        task
        for seed in SEEDS  # one at a time, since only a first seed's verdicts are kept
        for task in Study(("random-in-turn",), range(seed, seed + 1), ("layered",)).tasks(no_site())
    ]
    outcomes = jobs.run_all(run_task, tasks, jobs.processes(jobs.cores()), "Scoring")
    named = lingered = 0
    for result in (outcome.without_checks for outcome in outcomes):
        repaired, second = result.cases
        named += second.top1
        answers = answers_during(second.fault, result.verdicts)
        lingered += bool(answers) and repaired.fault.kind in answers[-1].named
    report(f"Of {len(outcomes)} pairs, the second fault is named", 100 * named / len(outcomes), "%", at_least=90)
    report("The repaired one is still named", 100 * lingered / len(outcomes), "%", at_most=2)


if __name__ == "__main__":
    main()
