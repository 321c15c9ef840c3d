"""How what people have verified on a line moves the chances of its causes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from agent.catalogue import Catalogue
from agent.incidents.evidence import Checked, Evidence
from agent.memory.lessons import Lesson
from agent.reasoners.hypotheses import Floats, Hypotheses, Signature
from agent.verdicts import UNKNOWN
from sim.events import Finding, Place

PRIOR_INCIDENTS = 30.0  # the catalogue's priors stand for so many, and this line's own are added to them
MOST_NUDGE = 3.0
OF_A_HABIT = 0.85  # the chance that an incident just like a lesson has the same cause behind it, before any check
WITNESS = 30.0  # what one fresh lesson does to the odds of its cause
UNUSUAL_FORM = 0.006  # the chance that a known cause shows on this line in a way that the catalogue lacks
NEW_CAUSE = 0.15  # and that one with no signature shows in this way
UNTRIED = 0.05  # that a check which was never made for a new cause finds something


@dataclass(frozen=True, slots=True)
class Habits:
    counts: Mapping[tuple[str, Place | None], float] = field(default_factory=dict)
    lessons: Sequence[Lesson] = ()

    def moved(self, weights: Floats, catalogue: Catalogue, tables: Hypotheses, evidence: Evidence) -> Floats:
        """The weights that the signs give each hypothesis, in the light of these habits. Checks are weighed after."""
        if self.counts:
            nudge = np.array([self._nudge(catalogue, each) for each in tables.all])
            weights = weights * nudge[tables.a] * nudge[tables.b]
        if not self.lessons:
            return weights
        by_signs = weights / weights.sum()
        share = OF_A_HABIT * max(each.resemblance for each in self.lessons)
        moved: Floats = (1 - share) * by_signs + share * self._of_the_habit(by_signs, catalogue, tables, evidence)
        return moved

    def result_chance(self, cause: str, checked: Checked) -> float:
        """Of a check's result, under a cause that only its episodes describe."""
        shapes = [each.episode.shape for each in self.lessons if cause in each.episode.causes]
        results = [finding for shape in shapes for check, finding in shape.checks if check == checked.check]
        untried = 1 - UNTRIED if checked.finding == Finding.NORMAL else UNTRIED
        return (results.count(checked.finding) + 0.5 * untried) / (len(results) + 0.5)

    def _nudge(self, catalogue: Catalogue, form: Signature) -> float:
        if not form.prior or not form.cause:
            return 1.0
        counts = {place: count for (cause, place), count in self.counts.items() if cause == form.cause}
        here = counts.get(None, 0.0) + len(Place) * counts.get(form.place, 0.0) if form.place else sum(counts.values())
        return min(MOST_NUDGE, 1 + here / (PRIOR_INCIDENTS * catalogue.pattern(form.cause).prior))

    def _of_the_habit(self, by_signs: Floats, catalogue: Catalogue, tables: Hypotheses, evidence: Evidence) -> Floats:
        """If this is the same trouble as in the lessons, each is a witness to its cause, and may be mistaken."""
        weights, unexplained = by_signs.copy(), float(tables.names[tables.causes.index(UNKNOWN)] @ by_signs)
        for cause in {cause for lesson in self.lessons for cause in lesson.episode.causes}:
            if not any(seen.sign in catalogue.causes[cause].ruled_out_by for seen in evidence.signs):
                alike = max(each.resemblance for each in self.lessons if cause in each.episode.causes)
                room = NEW_CAUSE if catalogue.is_taught(cause) else UNUSUAL_FORM + NEW_CAUSE * unexplained
                weights[tables.unusual[cause]] += room * alike**2
        for lesson in self.lessons:
            named = np.array([cause in lesson.episode.causes for cause in tables.causes])
            weights[(named == tables.names.T).all(axis=1)] *= WITNESS**lesson.weight
        shares: Floats = weights / weights.sum()
        return shares


NO_HABITS = Habits()
