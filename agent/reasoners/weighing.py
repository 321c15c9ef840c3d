"""Bayes' rule over every signature and every pair of them. Either of a pair may bring a sign: a noisy OR."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations
from math import inf, prod

import numpy as np
from numpy.typing import NDArray

from agent.catalogue import Catalogue
from agent.catalogue.schema import Shows
from agent.catalogue.signs import AT_AN_EYE, SIGNALS_ONLY, TELLING, Sign, Trait
from agent.reasoners.evidence import Checked, Evidence, Seen
from agent.verdicts import UNKNOWN
from sim.events import CheckName, Finding, Place

Floats = NDArray[np.float64]
Column = tuple[Sign, Place | None]

ALARM_SHARE = 0.8  # of signs that are there, those large enough to raise their alarm
TOGETHER = 0.5  # two causes at once have this times the product of their priors
STRAY = 0.004  # the chance of a sign or a finding that nothing on the line accounts for
STRAY_TELLING = 0.0005  # and of one that two instruments must agree on
FOUND = 0.94  # the chance that a check finds what is there: people miss things, and faults come and go


@dataclass(frozen=True, slots=True)
class Signature:
    cause: str
    shows: tuple[Shows, ...] = ()
    findings: tuple[Finding, ...] = ()
    place: Place | None = None
    prior: float = 1 / TOGETHER


def _columns(sign: Sign, place: Place | None) -> list[Column]:
    return [(sign, each) for each in Place] if sign in AT_AN_EYE and place is None else [(sign, place)]


_COLUMNS = {column: index for index, column in enumerate(each for sign in Sign for each in _columns(sign, None))}
_BY_ALARM = np.array([0.0 if sign in SIGNALS_ONLY else ALARM_SHARE for sign, _ in _COLUMNS])


class _Tables:
    """A hypothesis is two signatures. For a single cause the second is the last one, which shows nothing."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.checks = catalogue.checks
        self.causes = (*sorted(catalogue.causes, key=lambda key: catalogue.causes[key].urgency), UNKNOWN)
        known = [
            Signature(key, form.shows, getattr(entry, "findings", ()), form.place, form.share * entry.prior)
            for key, entry in (*catalogue.causes.items(), (UNKNOWN, catalogue.unknown))
            for form in entry.forms
        ]
        self.all = (*known, Signature(""))
        pairs = [(a, b) for a, b in combinations(range(len(known)), 2) if known[a].cause != known[b].cause]
        self.a, self.b = np.array([(index, len(known)) for index in range(len(known))] + pairs).T
        share = np.array([each.prior for each in self.all])
        self.prior = TOGETHER * share[self.a] * share[self.b]
        self.of_cause = np.array([[each.cause == cause for each in self.all] for cause in self.causes])
        self.names = (self.of_cause[:, self.a] | self.of_cause[:, self.b]).astype(float)
        self.names[-1, len(known) :] = 0  # beside a known cause, the unknown only soaks up stray signs
        self.named = self.names.sum(axis=0)
        self.shows = [
            {column: shows for shows in each.shows for column in _columns(shows.sign, shows.place)} for each in self.all
        ]
        self.rate = np.array([[row[column].p if column in row else 0.0 for column in _COLUMNS] for row in self.shows])
        self.due_s = np.array(
            [[row[column].due_s if column in row else inf for column in _COLUMNS] for row in self.shows]
        )


_tables_for = lru_cache(maxsize=16)(_Tables)


@dataclass(frozen=True, slots=True)
class Fit:
    """How the evidence suits one cause, in its likeliest form."""

    place: Place | None
    place_p: float
    signs: tuple[tuple[Seen, float, float], ...]  # each with its chance, and that of its least likely trait
    checks: tuple[tuple[Checked, float], ...]  # each with the chance of its result
    overdue: tuple[Column, ...]  # signs that it should have shown by now


class Weighing:
    """The chance of each cause, given the evidence. `nudges` multiply the priors."""

    def __init__(
        self, catalogue: Catalogue, evidence: Evidence, nudges: Mapping[tuple[str, Place | None], float]
    ) -> None:
        self._evidence, self._tables = evidence, _tables_for(catalogue)
        self.causes = self._tables.causes
        self._missed = _expected(self._tables, evidence)
        own = np.prod(1 - self._missed, axis=1)
        if nudges:
            own *= [
                nudges.get((each.cause, each.place)) or nudges.get((each.cause, None), 1.0) for each in self._tables.all
            ]
        weights = self._tables.prior * own[self._tables.a] * own[self._tables.b]
        for seen in evidence.signs:
            weights = weights * _sign_likelihood(self._tables, seen.sign, seen.or_sign, seen.place, seen.traits)
        for checked in evidence.checks:
            weights = weights * _check_likelihood(self._tables, checked.check, checked.finding, checked.place)
        self._p = weights / weights.sum()

    def chances(self) -> dict[str, float]:
        """That each cause is there. With two causes at once these add up to more than 1."""
        return _by_cause(self._tables, self._tables.names @ self._p)

    def rivals(self, cause: str) -> dict[str, float]:
        """If it is not `cause`, the chance that it is each other. These add up to 1."""
        rest = self._p * (1 - self._tables.names[self._tables.causes.index(cause)]) / self._tables.named
        shares = self._tables.names @ rest
        return {each: p for each, p in _by_cause(self._tables, shares / shares.sum()).items() if each != cause}

    def fit(self, cause: str) -> Fit:
        weights = np.bincount(self._tables.a, self._p, len(self._tables.all)) + np.bincount(
            self._tables.b, self._p, len(self._tables.all)
        )
        weights *= self._tables.of_cause[self._tables.causes.index(cause)]
        best = int(weights.argmax())
        place = self._tables.all[best].place
        there = sum(
            weight for weight, each in zip(weights.tolist(), self._tables.all, strict=True) if each.place is place
        )
        return Fit(
            place,
            there / (float(weights.sum()) or 1.0),
            tuple(
                (
                    seen,
                    float(_rates(self._tables, seen.sign, seen.or_sign, seen.place)[best]),
                    _weakest_trait(self._tables, best, seen),
                )
                for seen in self._evidence.signs
            ),
            tuple((each, _result_chance(self._tables, self._tables.all[best], each)) for each in self._evidence.checks),
            tuple(column for column, p in zip(_COLUMNS, self._missed[best].tolist(), strict=True) if p >= 0.5),
        )

    def bits(self, check: CheckName) -> float:
        """What the check's result can be expected to tell."""
        outcomes, entropies = _outcomes(self._tables, check)
        return float(_entropy(outcomes @ self._p) - entropies @ self._p)


def _by_cause(tables: _Tables, values: Floats) -> dict[str, float]:
    return dict(zip(tables.causes, np.minimum(values, 1.0).tolist(), strict=True))


def _expected(tables: _Tables, evidence: Evidence) -> Floats:
    """For each signature and each sign not seen, the chance that it would have shown by now."""
    ripeness = np.minimum(1.0, evidence.running_s / (tables.due_s + evidence.transit_s)) ** 2
    expected: Floats = tables.rate * np.where(tables.due_s == 0, 1.0, ripeness)
    if evidence.alarms_only:
        expected *= _BY_ALARM
    for seen in evidence.signs:
        expected[:, _covered(seen.sign, seen.or_sign, seen.place)] = 0
    return expected


@cache
def _covered(sign: Sign, or_sign: Sign | None, place: Place | None) -> list[int]:
    return [_COLUMNS[column] for each in (sign, or_sign) if each for column in _columns(each, place)]


@cache
def _rates(tables: _Tables, sign: Sign, or_sign: Sign | None, place: Place | None) -> Floats:
    rates: Floats = 1 - np.prod(1 - tables.rate[:, _covered(sign, or_sign, place)], axis=1)
    return rates


def _trait_chance(shows: Shows | None, trait: Trait) -> float:
    named = {each: p for each, p in shows.traits.items() if type(each) is type(trait)} if shows else {}
    return named[trait] if trait in named else (1 - sum(named.values())) / (len(type(trait)) - len(named))


def _weakest_trait(tables: _Tables, index: int, seen: Seen) -> float:
    return min((_trait_chance(tables.shows[index].get((seen.sign, None)), trait) for trait in seen.traits), default=1.0)


@cache
def _sign_likelihood(
    tables: _Tables, sign: Sign, or_sign: Sign | None, place: Place | None, traits: tuple[Trait, ...]
) -> Floats:
    """Where both of a pair could have brought the sign, its traits are those of either."""
    rates = _rates(tables, sign, or_sign, place)
    shaped = rates * [prod(_trait_chance(row.get((sign, None)), trait) for trait in traits) for row in tables.shows]
    either = (1 - (1 - rates[tables.a]) * (1 - rates[tables.b])) / np.maximum(rates[tables.a] + rates[tables.b], STRAY)
    stray = (STRAY_TELLING if sign in TELLING else STRAY) * len(_columns(sign, place))
    stray *= prod(_trait_chance(None, trait) for trait in traits)
    likelihood: Floats = (shaped[tables.a] + shaped[tables.b]) * either + stray
    return likelihood


def _finds(signature: Signature, findings: Iterable[Finding], place: Place | None) -> float:
    is_there = place is None or signature.place in (None, place)
    return FOUND if is_there and any(each in signature.findings for each in findings) else 0.0


def _result_chance(tables: _Tables, signature: Signature, checked: Checked) -> float:
    if checked.finding is Finding.NORMAL:
        return 1 - _finds(signature, tables.checks[checked.check], None)
    return _finds(signature, (checked.finding,), checked.place)


@cache
def _check_likelihood(tables: _Tables, check: CheckName, finding: Finding, place: Place | None) -> Floats:
    chances = np.array([_result_chance(tables, each, Checked(check, finding, place, 0)) for each in tables.all])
    both, either = chances[tables.a] * chances[tables.b], 1 - (1 - chances[tables.a]) * (1 - chances[tables.b])
    likelihood: Floats = both if finding is Finding.NORMAL else either + STRAY
    return likelihood


@cache
def _outcomes(tables: _Tables, check: CheckName) -> tuple[Floats, Floats]:
    """The chance of each result under each hypothesis, and the entropy of those results."""
    outcomes = np.array(
        [_check_likelihood(tables, check, finding, None) for finding in (Finding.NORMAL, *tables.checks[check])]
    )
    outcomes /= outcomes.sum(axis=0)
    return outcomes, _entropy(outcomes)


def _entropy(p: Floats) -> Floats:
    bits: Floats = -(p * np.log2(p)).sum(axis=0)
    return bits
