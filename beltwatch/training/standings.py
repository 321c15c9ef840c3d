"""One person's record: where they stand on each fault and skill, and what they should practise next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from random import Random

from beltwatch.live.driver import MAX_SEED
from beltwatch.site import Site
from beltwatch.store.assessments import SittingRow
from beltwatch.store.drills import DrillRow
from beltwatch.store.records import Person
from beltwatch.training import scoring
from beltwatch.training.assessments import AssessmentResult
from beltwatch.training.debrief import Debrief
from beltwatch.training.exercises import Deal, look_alikes, proposal_for
from beltwatch.training.results import read_debrief

REVIEWING, SAFE_WORK = "reviewing", "working safely"
SKILLS = {  # and the line of the score that tests each
    "acknowledging": scoring.ACKNOWLEDGE.name,
    "locking out": scoring.MAKE_SAFE.name,
    SAFE_WORK: None,
    "finding the cause": scoring.RIGHT_CAUSE.name,
    "restarting": scoring.DOWNTIME.name,
    REVIEWING: scoring.DECISION,
}
STEADY_WITHIN = 5  # points
WEAKEST = 3
LOOK_ALIKE_SHARE = 0.25


class Trend(StrEnum):
    FIRST = "first try"
    BETTER = "better"
    SAME = "the same"
    WORSE = "worse"


@dataclass(frozen=True, slots=True)
class Try:
    at: datetime
    points: int  # out of 100
    passed: bool
    mode: str
    aids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Standing:
    """The last result, and how it compares with the one before."""

    last: Try
    trend: Trend
    tries: int

    @classmethod
    def of(cls, tries: Sequence[Try]) -> "Standing":
        last, trend = tries[-1], Trend.FIRST
        if len(tries) > 1:
            gain = 100 * (last.passed - tries[-2].passed) or last.points - tries[-2].points
            trend = Trend.SAME if abs(gain) <= STEADY_WITHIN else Trend.BETTER if gain > 0 else Trend.WORSE
        return cls(last, trend, len(tries))


@dataclass(frozen=True, slots=True)
class PersonRecord:
    person: Person
    debriefs: tuple[Debrief, ...]  # oldest first, without demonstrations
    results: tuple[AssessmentResult, ...]

    @classmethod
    def of(cls, person: Person, rows: Sequence[DrillRow], sittings: Sequence[SittingRow]) -> "PersonRecord":
        """`rows` are theirs, newest first."""
        debriefs = (read_debrief(row) for row in reversed(rows))
        sat = {row.sitting for row in rows}
        results = tuple(AssessmentResult.of(each, rows) for each in sittings if each.id in sat)
        return cls(person, tuple(each for each in debriefs if not each.demonstrated_by), results)

    @property
    def assessments(self) -> dict[str, Standing]:
        """An exam and practice are kept apart, so that practising never hides a result."""
        return _standings(
            (
                each.assessment.name + " (practice)" * (not each.exam),
                Try(each.at, each.points, each.passed, each.mode, tuple(each.aids)),
            )
            for each in self.results
        )

    @property
    def faults(self) -> dict[str, Standing]:
        """By label. A review mends nothing, so it counts for its skill alone."""
        mended = [each for each in self.debriefs if not each.is_review]
        return _standings(
            (label, _try(each, each.score.points, each.passed)) for each in mended for label in each.faults
        )

    @property
    def skills(self) -> dict[str, Standing]:
        return _standings(
            (skill, _try(each, points, points >= scoring.PASS_MARK))
            for each in self.debriefs
            for skill in SKILLS
            if (points := _skill_points(each, skill)) is not None
        )

    def weak_spot(self, site: Site, rng: Random) -> Deal:
        """Drawn from the faults last failed; or else from those never tried, passed with help, or lowest in score.

        Where that leaves one, a look-alike sometimes takes its place, so that the answer is never known beforehand.
        """
        faults, reviewing = self.faults, self.skills.get(REVIEWING)
        lasts = {kind: faults[label].last for kind in site.rows if (label := site.catalogue.label(kind)) in faults}
        failed = [kind for kind, last in lasts.items() if not last.passed]
        untried = [kind for kind in site.rows if kind not in lasts]
        aided = [kind for kind, last in lasts.items() if last.aids]
        lowest = sorted(lasts, key=lambda kind: (lasts[kind].points, lasts[kind].at))[:WEAKEST]
        weak = failed or untried or aided or lowest
        if reviewing and not reviewing.last.passed and rng.randrange(len(failed) + 1) == 0:
            kind = rng.choice(list(site.rows))
            return Deal(kind, rng.randrange(MAX_SEED), proposal_for(site, kind, rng, sound=rng.random() < 0.5))
        if len(weak) == 1 and rng.random() < LOOK_ALIKE_SHARE:
            weak = look_alikes(site, weak[0])
        return Deal(rng.choice(weak), rng.randrange(MAX_SEED))


def _try(debrief: Debrief, points: int, passed: bool) -> Try:
    return Try(debrief.at, points, passed, debrief.mode, tuple(debrief.aids))


def _standings(tries: Iterable[tuple[str, Try]]) -> dict[str, Standing]:
    by_name: dict[str, list[Try]] = {}
    for name, each in tries:
        by_name.setdefault(name, []).append(each)
    return {name: Standing.of(each) for name, each in by_name.items()}


def _skill_points(debrief: Debrief, skill: str) -> int | None:
    """Out of 100. None where the drill did not test it: doing nothing shows no safe work."""
    score = debrief.score
    if skill == SAFE_WORK:
        return 0 if score.unsafe_acts else None if score.make_safe_s is None else 100
    if SKILLS[skill] == scoring.MAKE_SAFE.name and not debrief.faults:
        return None
    reason = next((each for each in score.reasons if each.name == SKILLS[skill]), None)
    return None if reason is None else round(100 * reason.points / reason.out_of)
