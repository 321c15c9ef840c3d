"""From judged cases to a scoreboard."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median
from typing import Any

from beltwatch.evaluation.judging import Case
from beltwatch.evaluation.learning import Learning
from beltwatch.evaluation.playing import Outcome, Played
from beltwatch.evaluation.shares import Share, rounded
from beltwatch.evaluation.study import Study
from sim.kinds import FAULTS

BINS = 10
EARLY_WARNING_S = 1_800
SHARES = ("top1", "top3", "right_confirmed", "wrong_confirmed")
CAVEAT = "These are scores on Beltwatch's own simulator, not on a plant."


@dataclass(frozen=True, slots=True)
class Score:
    """One strategy and reasoner over all trials, either with field checks or without."""

    memory: str
    runs: tuple[Played, ...]
    reasoner: str
    name: str  # what tells it from the others on its board

    @property
    def cases(self) -> list[Case]:
        return [case for run in self.runs for case in run.cases]

    def share(self, name: str, kind: str | None = None) -> Share:
        return Share.among(getattr(case, name) for case in self.cases if kind in (None, case.fault.kind))

    def total(self, name: str) -> int:
        return sum(getattr(run, name) for run in self.runs)

    @property
    def kinds(self) -> list[str]:
        met = {case.fault.kind for case in self.cases}
        return [kind for kind in FAULTS if kind in met] + sorted(met - FAULTS.keys())

    @property
    def time_right(self) -> float | None:
        return fmean(case.time_right for case in cases) if (cases := self.cases) else None

    @property
    def learning(self) -> Learning:
        return Learning(self.runs)

    @property
    def tokens(self) -> int:
        return self.total("prompt_tokens") + self.total("completion_tokens")

    @property
    def tokens_estimated(self) -> bool:
        return any(run.tokens_estimated for run in self.runs)

    @property
    def max_prompt_tokens(self) -> int:
        return max(run.max_prompt_tokens for run in self.runs)

    @property
    def seconds_to_cause(self) -> list[float]:
        return [case.seconds_to_cause for case in self.cases if case.seconds_to_cause is not None]

    @property
    def median_seconds_to_cause(self) -> float | None:
        return median(seconds) if (seconds := self.seconds_to_cause) else None

    @property
    def calibration_error(self) -> float | None:
        """Expected calibration error, over the cases that had a verdict."""
        judged = [(case.confidence, case.top1) for case in self.cases if case.confidence is not None]
        gaps: dict[int, float] = defaultdict(float)
        for confidence, right in judged:
            gaps[min(BINS - 1, int(confidence * BINS))] += confidence - right
        return sum(map(abs, gaps.values())) / len(judged) if judged else None

    @property
    def wear_warned(self) -> Share:
        """Of the slow faults that came to an alarm, those named half an hour before it."""
        slow = [kind for kind, row in FAULTS.items() if row.is_slow]
        worn = (case.warning_s for case in self.cases if case.fault.kind in slow)
        return Share.among(warning_s >= EARLY_WARNING_S for warning_s in worn if warning_s is not None)

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """For each true kind, how often each answer was given."""
        cases = self.cases
        return {
            kind: dict(Counter(c.answer for c in cases if c.fault.kind == kind).most_common()) for kind in self.kinds
        }

    def to_json(self) -> dict[str, Any]:
        shares = {name: self.share(name) for name in SHARES}
        return {
            "cases": len(self.cases),
            **{name: rounded(share.value) for name, share in shares.items()},
            "time_right": rounded(self.time_right),
            "false_incidents": self.total("false_incidents"),
            "warnings": self.total("warnings"),
            "median_seconds_to_cause": rounded(self.median_seconds_to_cause),
            "calibration_error": rounded(self.calibration_error),
            "tokens": self.tokens,
            "max_prompt_tokens": self.max_prompt_tokens,
            "tokens_estimated": self.tokens_estimated,
            "intervals": {name: [rounded(end) for end in share.interval] for name, share in shares.items()},
            "healthy_hours": rounded(self.total("healthy_s") / 3600),
            "wear_warned": rounded(self.wear_warned.value),
            "checks": self.total("checks"),
            "fallbacks": self.total("fallbacks"),
            "shortened": self.total("shortened"),
            "top1_by_kind": {kind: rounded(self.share("top1", kind).value) for kind in self.kinds},
            "confusion": self.confusion,
            **self.learning.to_json(),
        }


@dataclass(frozen=True)
class Scoreboard:
    study: Study
    outcomes: Sequence[Outcome]

    @cached_property
    def reasoners(self) -> list[str]:
        return list(dict.fromkeys(outcome.reasoner for outcome in self.outcomes))

    def name_of(self, outcome: Outcome) -> str:
        return f"{outcome.memory} on {outcome.reasoner}" if len(self.reasoners) > 1 else outcome.memory

    def scores(self, checks: bool = True) -> list[Score]:
        runs = defaultdict(list)
        for outcome in self.outcomes:
            runs[outcome.memory, outcome.reasoner, self.name_of(outcome)].append(outcome.played(checks))
        return [Score(memory, tuple(played), reasoner, name) for (memory, reasoner, name), played in runs.items()]

    @property
    def scope(self) -> str:
        """Such as `50 cases from 18 scenarios, seeds 1-2`."""
        cases, trials = len(self.scores()[0].cases), len({outcome.trial for outcome in self.outcomes})
        first, last = (pick(outcome.seed for outcome in self.outcomes) for pick in (min, max))
        seeds = f"seed {first}" if first == last else f"seeds {first}-{last}"
        return f"{cases:,} case{'s' * (cases != 1)} from {trials:,} scenario{'s' * (trials != 1)}, {seeds}"

    @property
    def notes(self) -> list[str]:
        """What a reader must know before quoting these figures."""
        return self.study.conditions + self.caveats

    @property
    def caveats(self) -> list[str]:
        """What limits these figures, beyond the study's conditions."""
        scores = [*self.scores(), *self.scores(checks=False)]
        notes = [f"Reasoner: {', '.join(self.reasoners)}.", CAVEAT]
        if any(score.tokens_estimated for score in scores):
            notes.append("Token counts are estimates.")
        for reasoner in self.reasoners:
            if failed := sum(score.total("fallbacks") for score in self.scores() if score.reasoner == reasoner):
                notes.append(f"{reasoner} gave no usable answer {failed:,} times; each counts as its miss.")
        for score in self.scores():
            if cut := score.total("shortened"):
                lost = f"so these figures are not those of the whole {score.memory} memory"
                notes.append(f"{cut:,} prompts were shortened to fit the context of {score.reasoner}, {lost}.")
            if notice := next((run.notice for run in score.runs if run.notice), None):
                notes.append(f"For {score.reasoner} with {score.memory} memory: {notice}")
        return notes

    def to_json(self) -> list[dict[str, Any]]:
        run = {
            "scenarios": list(self.study.names),
            "seeds": [self.study.seeds[0], self.study.seeds[-1]],
            **self.limits,
        }
        return [
            {"memory": score.memory, "reasoner": score.reasoner, **score.to_json()}
            | {"without_checks": bare.to_json(), "run": run}
            for score, bare in zip(self.scores(), self.scores(checks=False), strict=True)
        ]

    @property
    def limits(self) -> dict[str, Any]:
        study, limits = self.study, self.study.limits
        tokens = {"budget": limits.budget_tokens, "context_limit": limits.context_limit_tokens, "window": limits.window}
        return tokens | {"drop": study.drop, "sight": study.sight.value, "wrong_labels": study.wrong_labels}
