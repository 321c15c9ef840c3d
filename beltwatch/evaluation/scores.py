"""From judged cases to a scoreboard."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import median
from typing import Any

from beltwatch.evaluation.judging import Case
from beltwatch.evaluation.playing import Outcome, Played
from beltwatch.formats.spreadsheets import to_csv
from sim.kinds import FAULTS

Z_95 = 1.959964
BINS = 10
EARLY_WARNING_S = 1_800
SHARES = ("top1", "top3", "right_confirmed", "wrong_confirmed")
CAVEAT = "These are scores on Beltwatch's own simulator, not on a plant."


@dataclass(frozen=True, slots=True)
class Share:
    hits: int
    of: int

    @property
    def value(self) -> float | None:
        return self.hits / self.of if self.of else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays honest near 0 and 1."""
        centre = (self.hits + Z_95**2 / 2) / (self.of + Z_95**2)
        spread = self.hits * (self.of - self.hits) / (self.of or 1)
        half = Z_95 * sqrt(spread + Z_95**2 / 4) / (self.of + Z_95**2)
        return max(0.0, centre - half), min(1.0, centre + half)

    def __str__(self) -> str:
        return "-" if self.value is None else f"{self.value:.1%}"

    @property
    def span(self) -> str:
        low, high = self.interval
        return f"{100 * low:.0f}-{high:.0%}" if self.of else "-"


@dataclass(frozen=True, slots=True)
class Score:
    """One strategy over all trials, either with field checks or without."""

    memory: str
    runs: tuple[Played, ...]

    @property
    def cases(self) -> list[Case]:
        return [case for run in self.runs for case in run.cases]

    def share(self, name: str, kind: str | None = None) -> Share:
        hits = [getattr(case, name) for case in self.cases if kind in (None, case.fault.kind)]
        return Share(sum(hits), len(hits))

    def total(self, name: str) -> int:
        return sum(getattr(run, name) for run in self.runs)

    @property
    def kinds(self) -> list[str]:
        met = {case.fault.kind for case in self.cases}
        return [kind for kind in FAULTS if kind in met]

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
        worn = (case.warning_s for case in self.cases if FAULTS[case.fault.kind].is_slow)
        early = [warning_s >= EARLY_WARNING_S for warning_s in worn if warning_s is not None]
        return Share(sum(early), len(early))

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
            **{name: _rounded(share.value) for name, share in shares.items()},
            "false_incidents": self.total("false_incidents"),
            "warnings": self.total("warnings"),
            "median_seconds_to_cause": _rounded(self.median_seconds_to_cause),
            "calibration_error": _rounded(self.calibration_error),
            "tokens": self.tokens,
            "max_prompt_tokens": self.max_prompt_tokens,
            "tokens_estimated": self.tokens_estimated,
            "intervals": {name: [_rounded(end) for end in share.interval] for name, share in shares.items()},
            "healthy_hours": _rounded(self.total("healthy_s") / 3600),
            "wear_warned": _rounded(self.wear_warned.value),
            "checks": self.total("checks"),
            "fallbacks": self.total("fallbacks"),
            "top1_by_kind": {kind: _rounded(self.share("top1", kind).value) for kind in self.kinds},
            "confusion": self.confusion,
        }

    def summary(self) -> dict[str, str]:
        """The headline figures in words, by column."""
        seconds, error = self.median_seconds_to_cause, self.calibration_error
        return {
            "Memory": self.memory,
            "Right first": str(self.share("top1")),
            "95% interval": self.share("top1").span,
            "In first three": str(self.share("top3")),
            "Rightly confirmed": str(self.share("right_confirmed")),
            "Wrongly confirmed": str(self.share("wrong_confirmed")),
            "False incidents": str(self.total("false_incidents")),
            "Median time to cause": "-" if seconds is None else f"{seconds:,.0f} s",
            "Calibration error": "-" if error is None else f"{error:.3f}",
            "Tokens": f"{self.tokens:,}",
            "Largest prompt": f"{self.max_prompt_tokens:,}",
        }


@dataclass(frozen=True, slots=True)
class Scoreboard:
    reasoner: str
    outcomes: Sequence[Outcome]

    def scores(self, checks: bool = True) -> list[Score]:
        runs = defaultdict(list)
        for outcome in self.outcomes:
            runs[outcome.memory].append(outcome.played(checks))
        return [Score(memory, tuple(played)) for memory, played in runs.items()]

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
        scores = [*self.scores(), *self.scores(checks=False)]
        notes = [f"Reasoner: {self.reasoner}.", CAVEAT]
        if any(score.tokens_estimated for score in scores):
            notes.append("Token counts are estimates.")
        if any(score.total("fallbacks") for score in scores):
            notes.append("Some calls failed and the built-in reasoner answered, so these are not the model's scores.")
        return notes

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"memory": score.memory, "reasoner": self.reasoner, **score.to_json(), "without_checks": bare.to_json()}
            for score, bare in zip(self.scores(), self.scores(checks=False), strict=True)
        ]

    def cases_csv(self) -> bytes:
        """One row for each case under each strategy, with checks and without."""
        of_fault = ("kind", "where", "severity", "start_s", "end_s")
        of_case = ("answer", "confidence", *SHARES, "seconds_to_cause", "warning_s")
        rows = (
            [outcome.trial, outcome.seed, outcome.memory, self.reasoner, checks]
            + [getattr(case.fault, name) for name in of_fault]
            + [getattr(case, name) for name in of_case]
            for outcome in self.outcomes
            for checks in (True, False)
            for case in outcome.played(checks).cases
        )
        return to_csv(("scenario", "seed", "memory", "reasoner", "checks", *of_fault, *of_case), rows)


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 4)
