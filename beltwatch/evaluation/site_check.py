"""How well the agent tells a site's own faults from the others, on runs that it was not fitted to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agent.memory.settings import MemorySettings
from beltwatch.evaluation import running
from beltwatch.evaluation.judging import Case
from beltwatch.evaluation.playing import Outcome, Task
from beltwatch.evaluation.shares import Share
from beltwatch.evaluation.site_fit import fitted
from beltwatch.evaluation.suites import OWN_LINE, trials_for
from beltwatch.jobs import Progress
from beltwatch.site import Site

FIRST_SEED = 10_000
OWN_RUNS = 20
RIVAL_RUNS = 5  # of each built-in fault that looks like one of the site's
WELL_TOLD = 0.85


@dataclass(frozen=True, slots=True)
class Telling:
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
        label, runs = site.catalogue.label, self.with_checks.of
        name = label(self.cause)
        mixed_up = [label(each) for each in self.taken_for | self.draws_in if each in site.rows]
        is_named_well = self.with_checks.hits >= WELL_TOLD * runs
        sentences = [
            f"{name[:1].upper()}{name[1:]}: named rightly in {self.with_checks.hits} of {runs} runs with field checks, "
            f"and in {self.without_checks.hits} without.",
            f"Without a check it cannot always be told from {', '.join(mixed_up)}." * bool(mixed_up),
            "It was mistaken for no other fault." * (not mixed_up),
            "It often shows too little to be named: give it larger effects, or an alarm."
            * (not is_named_well and not mixed_up),
            "Give it an alarm or a field check of its own." * (not is_named_well and bool(mixed_up)),
        ]
        return " ".join(filter(None, sentences))


def check_site(site: Site, jobs: int, progress: Progress) -> list[Telling]:
    site, own = fitted(site, progress), list(site.base.site.faults)
    runs = dict.fromkeys(site.catalogue.look_alikes(own), RIVAL_RUNS) | dict.fromkeys(own, OWN_RUNS)
    tasks = [
        Task(site.catalogue, trial, MemorySettings("incident"))
        for kind, count in runs.items()
        for trial in trials_for([f"{OWN_LINE}/{kind}"], range(FIRST_SEED, FIRST_SEED + count), site.base)
    ]
    done = iter(range(len(tasks)))
    workers = running.processes(jobs) if jobs > 1 and tasks else running.threads(1)
    outcomes = running.evaluate(tasks, workers, {}, lambda _: progress("Trying each fault", next(done) / len(tasks)))
    return [_telling(kind, outcomes) for kind in own]


def _telling(kind: str, outcomes: Sequence[Outcome]) -> Telling:
    def cases(checks: bool) -> list[Case]:
        return [case for each in outcomes for case in each.played(checks).cases]

    checked, bare = (
        Share.among(case.top1 for case in cases(checks) if case.fault.kind == kind) for checks in (True, False)
    )
    wrong = [case for case in cases(False) if not case.top1]
    taken_for = Counter(case.answer for case in wrong if case.fault.kind == kind)
    draws_in = Counter(case.fault.kind for case in wrong if case.answer == kind)
    return Telling(kind, checked, bare, dict(taken_for.most_common()), dict(draws_in.most_common()))
