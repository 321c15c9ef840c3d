"""Bayes' rule over every signature and every pair of them. Either of a pair may bring a sign: a noisy OR."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import inf, prod

import numpy as np
from numpy.typing import NDArray

from agent.catalogue.signatures import (
    FINDINGS,
    FOUND,
    PRIORS,
    SIGNATURES,
    STRAY,
    STRAY_TELLING,
    TOGETHER,
    Shows,
    Signature,
)
from agent.catalogue.signs import AT_AN_EYE, SIGNALS_ONLY, TELLING, Sign, Trait
from agent.reasoners.evidence import Checked, Evidence, Seen
from agent.verdicts import UNKNOWN
from sim.events import CheckName, Finding, Place

Floats = NDArray[np.float64]
Column = tuple[Sign, Place | None]

ALARM_SHARE = 0.8  # of signs that are there, those large enough to raise their alarm
CAUSES = tuple(PRIORS)

# A hypothesis is two signatures. For a single cause the second is this one, which shows nothing.
_ALL = (*SIGNATURES, Signature("", ()))
_SINGLES = [(index, len(SIGNATURES)) for index in range(len(SIGNATURES))]
_PAIRS = [(a, b) for a, b in combinations(range(len(SIGNATURES)), 2) if _ALL[a].cause != _ALL[b].cause]
_A, _B = np.array(_SINGLES + _PAIRS).T
_SHARE = np.array([each.share * PRIORS.get(each.cause, 1 / TOGETHER) for each in _ALL])
_PRIOR = TOGETHER * _SHARE[_A] * _SHARE[_B]
_OF_CAUSE = np.array([[each.cause == cause for each in _ALL] for cause in CAUSES])
_NAMES = (_OF_CAUSE[:, _A] | _OF_CAUSE[:, _B]).astype(float)
_NAMES[CAUSES.index(UNKNOWN), len(_SINGLES) :] = 0  # beside a known cause, it only soaks up stray signs
_NAMED = _NAMES.sum(axis=0)


def _columns(sign: Sign, place: Place | None) -> list[Column]:
    return [(sign, each) for each in Place] if sign in AT_AN_EYE and place is None else [(sign, place)]


_COLUMNS = {column: index for index, column in enumerate(each for sign in Sign for each in _columns(sign, None))}
_SHOWS = [{column: shows for shows in each.shows for column in _columns(shows.sign, shows.place)} for each in _ALL]
_RATE = np.array([[row[column].p if column in row else 0.0 for column in _COLUMNS] for row in _SHOWS])
_DUE_S = np.array([[row[column].due_s if column in row else inf for column in _COLUMNS] for row in _SHOWS])
_BY_ALARM = np.array([0.0 if sign in SIGNALS_ONLY else ALARM_SHARE for sign, _ in _COLUMNS])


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

    def __init__(self, evidence: Evidence, nudges: Mapping[tuple[str, Place | None], float]) -> None:
        self._evidence = evidence
        self._missed = _expected(evidence)
        own = np.prod(1 - self._missed, axis=1)
        if nudges:
            own *= [nudges.get((each.cause, each.place)) or nudges.get((each.cause, None), 1.0) for each in _ALL]
        weights = _PRIOR * own[_A] * own[_B]
        for seen in evidence.signs:
            weights = weights * _sign_likelihood(seen.sign, seen.or_sign, seen.place, seen.traits)
        for checked in evidence.checks:
            weights = weights * _check_likelihood(checked.check, checked.finding, checked.place)
        self._p = weights / weights.sum()

    def chances(self) -> dict[str, float]:
        """That each cause is there. With two causes at once these add up to more than 1."""
        return _by_cause(_NAMES @ self._p)

    def rivals(self, cause: str) -> dict[str, float]:
        """If it is not `cause`, the chance that it is each other. These add up to 1."""
        rest = self._p * (1 - _NAMES[CAUSES.index(cause)]) / _NAMED
        shares = _NAMES @ rest
        return {each: p for each, p in _by_cause(shares / shares.sum()).items() if each != cause}

    def fit(self, cause: str) -> Fit:
        weights = np.bincount(_A, self._p, len(_ALL)) + np.bincount(_B, self._p, len(_ALL))
        weights *= _OF_CAUSE[CAUSES.index(cause)]
        best = int(weights.argmax())
        place = _ALL[best].place
        there = sum(weight for weight, each in zip(weights.tolist(), _ALL, strict=True) if each.place is place)
        return Fit(
            place,
            there / (float(weights.sum()) or 1.0),
            tuple(
                (seen, float(_rates(seen.sign, seen.or_sign, seen.place)[best]), _weakest_trait(best, seen))
                for seen in self._evidence.signs
            ),
            tuple((each, _result_chance(_ALL[best], each)) for each in self._evidence.checks),
            tuple(column for column, p in zip(_COLUMNS, self._missed[best].tolist(), strict=True) if p >= 0.5),
        )

    def bits(self, check: CheckName) -> float:
        """What the check's result can be expected to tell."""
        outcomes, entropies = _outcomes(check)
        return float(_entropy(outcomes @ self._p) - entropies @ self._p)


def _by_cause(values: Floats) -> dict[str, float]:
    return dict(zip(CAUSES, np.minimum(values, 1.0).tolist(), strict=True))


def _expected(evidence: Evidence) -> Floats:
    """For each signature and each sign not seen, the chance that it would have shown by now."""
    ripeness = np.minimum(1.0, evidence.running_s / (_DUE_S + evidence.transit_s)) ** 2
    expected: Floats = _RATE * np.where(_DUE_S == 0, 1.0, ripeness)
    if evidence.alarms_only:
        expected *= _BY_ALARM
    for seen in evidence.signs:
        expected[:, _covered(seen.sign, seen.or_sign, seen.place)] = 0
    return expected


@cache
def _covered(sign: Sign, or_sign: Sign | None, place: Place | None) -> list[int]:
    return [_COLUMNS[column] for each in (sign, or_sign) if each for column in _columns(each, place)]


@cache
def _rates(sign: Sign, or_sign: Sign | None, place: Place | None) -> Floats:
    rates: Floats = 1 - np.prod(1 - _RATE[:, _covered(sign, or_sign, place)], axis=1)
    return rates


def _trait_chance(shows: Shows | None, trait: Trait) -> float:
    named = {each: p for each, p in shows.traits.items() if type(each) is type(trait)} if shows else {}
    return named[trait] if trait in named else (1 - sum(named.values())) / (len(type(trait)) - len(named))


def _weakest_trait(index: int, seen: Seen) -> float:
    return min((_trait_chance(_SHOWS[index].get((seen.sign, None)), trait) for trait in seen.traits), default=1.0)


@cache
def _sign_likelihood(sign: Sign, or_sign: Sign | None, place: Place | None, traits: tuple[Trait, ...]) -> Floats:
    """Where both of a pair could have brought the sign, its traits are those of either."""
    rates = _rates(sign, or_sign, place)
    shaped = rates * [prod(_trait_chance(row.get((sign, None)), trait) for trait in traits) for row in _SHOWS]
    either = (1 - (1 - rates[_A]) * (1 - rates[_B])) / np.maximum(rates[_A] + rates[_B], STRAY)
    stray = (STRAY_TELLING if sign in TELLING else STRAY) * len(_columns(sign, place))
    stray *= prod(_trait_chance(None, trait) for trait in traits)
    likelihood: Floats = (shaped[_A] + shaped[_B]) * either + stray
    return likelihood


def _finds(signature: Signature, findings: tuple[Finding, ...], place: Place | None) -> float:
    is_there = place is None or signature.place in (None, place)
    return FOUND if is_there and any(each in signature.findings for each in findings) else 0.0


def _result_chance(signature: Signature, checked: Checked) -> float:
    if checked.finding is Finding.NORMAL:
        return 1 - _finds(signature, FINDINGS[checked.check], None)
    return _finds(signature, (checked.finding,), checked.place)


@cache
def _check_likelihood(check: CheckName, finding: Finding, place: Place | None) -> Floats:
    chances = np.array([_result_chance(each, Checked(check, finding, place, 0)) for each in _ALL])
    both, either = chances[_A] * chances[_B], 1 - (1 - chances[_A]) * (1 - chances[_B])
    likelihood: Floats = both if finding is Finding.NORMAL else either + STRAY
    return likelihood


@cache
def _outcomes(check: CheckName) -> tuple[Floats, Floats]:
    """The chance of each result under each hypothesis, and the entropy of those results."""
    outcomes = np.array([_check_likelihood(check, finding, None) for finding in (Finding.NORMAL, *FINDINGS[check])])
    outcomes /= outcomes.sum(axis=0)
    return outcomes, _entropy(outcomes)


def _entropy(p: Floats) -> Floats:
    bits: Floats = -(p * np.log2(p)).sum(axis=0)
    return bits
