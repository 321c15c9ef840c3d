"""How well the agent tells a site's own faults from the others, on runs that it was not fitted to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agent.memory.settings import MemorySettings
from beltwatch.evaluation.scores import Share
from beltwatch.evaluation.site_fit import fitted
from beltwatch.evaluation.suites import OWN_LINE, trials_for
from beltwatch.evaluation.trials import Outcome, Task, run_task
from beltwatch.jobs import Progress, processes, run_all, threads
from beltwatch.reports.wording import capitalised
from beltwatch.site import Site

FIRST_SEED = 10_000
OWN_RUNS = 20
RIVAL_RUNS = 5  # of each built-in fault that looks like one of the site's
WELL_NAMED = 0.85  # of the runs with field checks


@dataclass(frozen=True, slots=True)
class FaultAccuracy:
    """How often the agent named one of a site's own faults, and what it confused that fault with."""

    cause: str
    with_checks: Share
    without_checks: Share
    taken_for: dict[str, int]  # what was said in its place, without checks
    draws_in: dict[str, int]  # the faults that were taken for it, without checks

    def to_json(self) -> dict[str, Any]:
        return {
            "cause": self.cause,
            "runs": self.with_checks.of,
            "right_with_checks": self.with_checks.hits,
            "right_without_checks": self.without_checks.hits,
            "taken_for": self.taken_for,
            "draws_in": self.draws_in,
        }

    def words(self, site: Site) -> str:
        """The result in sentences, with advice if the fault is often missed."""
        label, runs = site.catalogue.label, self.with_checks.of
        sentences = [
            f"{capitalised(label(self.cause))}: named rightly in {self.with_checks.hits} of {runs} runs with field "
            f"checks, and in {self.without_checks.hits} without."
        ]
        confused = [label(kind) for kind in self.taken_for | self.draws_in if kind in site.rows]
        if confused:
            sentences.append(f"Without a check it cannot always be told from {', '.join(confused)}.")
            advice = "Give it an alarm or a field check of its own."
        else:
            sentences.append("It was mistaken for no other fault.")
            advice = "It often shows too little to be named: give it larger effects, or an alarm."
        if self.with_checks.hits < WELL_NAMED * runs:
            sentences.append(advice)
        return " ".join(sentences)


def check_site(site: Site, jobs: int, progress: Progress) -> list[FaultAccuracy]:
    """Try each of a site's own faults, and those that look like them, in up to `jobs` processes."""
    site = fitted(site, progress)
    own = list(site.base.site.faults)
    runs = dict.fromkeys(site.catalogue.look_alikes(own), RIVAL_RUNS) | dict.fromkeys(own, OWN_RUNS)
    tasks = [
        Task(site.catalogue, trial, MemorySettings("incident"))
        for kind, count in runs.items()
        for trial in trials_for([f"{OWN_LINE}/{kind}"], range(FIRST_SEED, FIRST_SEED + count), site.base)
    ]
    workers = processes(jobs) if jobs > 1 and tasks else threads(1)
    outcomes = run_all(run_task, tasks, workers, "Trying each fault", progress)
    return [_accuracy(kind, outcomes) for kind in own]


def _accuracy(kind: str, outcomes: Sequence[Outcome]) -> FaultAccuracy:
    checked = [case for outcome in outcomes for case in outcome.with_checks.cases]
    unchecked = [case for outcome in outcomes for case in outcome.without_checks.cases]
    wrong = [case for case in unchecked if not case.top1]
    return FaultAccuracy(
        kind,
        with_checks=Share.among(case.top1 for case in checked if case.fault.kind == kind),
        without_checks=Share.among(case.top1 for case in unchecked if case.fault.kind == kind),
        taken_for=dict(Counter(case.answer for case in wrong if case.fault.kind == kind).most_common()),
        draws_in=dict(Counter(case.fault.kind for case in wrong if case.answer == kind).most_common()),
    )
