"""The reasoner that needs no model: it weighs a context's evidence against the catalogue's signatures."""

from collections import Counter
from dataclasses import replace
from typing import ClassVar

from agent.catalogue import Catalogue
from agent.catalogue.signs import TELLING, Sign, Size
from agent.context import Context
from agent.evidence import Evidence, gather
from agent.ledger import BUILT_IN
from agent.observations import Kind
from agent.reasoners import REASONERS, explain
from agent.reasoners.weighing import Fit, Weighing
from agent.verdicts import CONFIRMED_AT, UNKNOWN, Candidate, Opinion, Stage
from sim.events import FIELD_CHECKS, CheckName, Finding, Place

EMERGING_AT = 0.4
ALSO_AT = 0.4
A_SECOND_AT = 0.7  # the chance that there is some second cause
SURE = 0.94  # to confirm from signals: a run has many verdicts, and one wrong confirmation is enough to mislead
MOST_CONFIDENCE = (0.75, 0.75, CONFIRMED_AT - 0.01, 0.99)  # by the number of signs: the catalogue may be wrong
SIGNS_TO_EMERGE = 2
SIGNS_TO_CONFIRM = 3
LASTING_S = (45.0, 300.0)  # a sign that is still there after each of these counts once more; a slight rise, later
HARMLESS_AT = 0.1  # while it may well be nothing, no advice is given
NO_CHECK_AT = 0.5  # and while that is likely, nobody is sent to look
USUAL = 0.1  # a sign or a trait at least this likely under a cause speaks for it
RARE = 0.04  # and a sign less likely than this speaks against it
CANDIDATES = 5
MAX_CITED = 12

CLEAR_LEAD = 0.7  # from here on, the best check is the one that would confirm the leading cause
WORTHWHILE_BITS = 0.1
LOOK_AHEAD_S = 240.0
ERRAND_S = 120.0  # what any check costs beyond its own time; as much again if the line must stop for it

CORRECTIONS = 2
CORRECTED_SHARE = CLEAR_LEAD  # so that its own check is the next asked for
NUDGE = 0.2  # for each verified failure of the same kind
MOST_NUDGE = 2.0


@REASONERS.add
class BuiltIn:
    name: ClassVar[str] = BUILT_IN
    rank: ClassVar[int] = 0

    def opine(self, context: Context) -> Opinion:
        return opine(context)


def opine(context: Context) -> Opinion:
    """A function of `context` alone."""
    evidence = gather(context.observations, context.nameplate)
    if evidence.settled and not any(each.kind is Kind.UNKNOWN for each in context.new):
        opinion = Opinion(Stage.NORMAL, None, MOST_CONFIDENCE[-1], explain.OVER)
    elif not evidence.settled and (
        evidence.signs or any(each.finding is not Finding.NORMAL for each in evidence.checks)
    ):
        opinion = _diagnose(context, evidence)
    elif unplaced := [each.id for each in context.observations[-MAX_CITED:] if each.kind is Kind.UNKNOWN]:
        candidates = (Candidate(UNKNOWN, MOST_CONFIDENCE[0]),)
        opinion = Opinion(
            Stage.WATCHING, UNKNOWN, MOST_CONFIDENCE[0], "", candidates=candidates, evidence=tuple(unplaced)
        )
    else:
        opinion = Opinion(Stage.NORMAL, None, MOST_CONFIDENCE[-1], "")
    return replace(opinion, text=explain.with_news(opinion, context.new))


def _diagnose(context: Context, evidence: Evidence) -> Opinion:
    catalogue = context.catalogue
    weighing = Weighing(catalogue, evidence, _nudges(context))
    chances = weighing.chances()
    by_signs = _leaders(weighing, chances)
    taught, lessons = _lesson(context, evidence)
    cause, also = _after_lesson(by_signs, taught)
    fit, partner = weighing.fit(cause), weighing.fit(also) if also else None
    chance, signs = chances[cause], _count_signs(cause, fit)
    if cause not in by_signs:
        # The signs agree with the corrected incidents, whatever the catalogue makes of them. Only a check can confirm.
        chance = CORRECTED_SHARE + (1 - CORRECTED_SHARE) * chance
        signs = min(SIGNS_TO_EMERGE, sum(1 + bool(seen.lasted_s) for seen in evidence.signs))
    odds_on = min(chance, chances[also]) if also else chance
    chance = catalogue.fitted(evidence.alarms_only).calibrated(odds_on)
    is_sure = chance >= CONFIRMED_AT and (evidence.alarms_only or min(odds_on, weighing.cautious(cause)) >= SURE)
    if evidence.calm or evidence.is_only_nuisance or weighing.harmless >= HARMLESS_AT:
        signs = min(signs, SIGNS_TO_EMERGE - 1)
    confidence = min(chance, MOST_CONFIDENCE[min(signs, SIGNS_TO_CONFIRM - (not is_sure))])
    rivals = {each: p * (1 - confidence) for each, p in weighing.rivals(cause).items()}
    stage, against = _stage(confidence, signs), _against(fit, partner)
    is_settled = stage is Stage.CONFIRMED and not against
    opinion = Opinion(
        stage,
        cause,
        confidence,
        "",
        also=also,
        place=fit.place if fit.place_p >= CLEAR_LEAD else None,
        candidates=_ranked(cause, confidence, rivals | ({also: chances[also]} if also else {})),
        evidence=tuple(sorted(_everything(fit) - against or _everything(fit))),
        against=tuple(sorted(against if against < _everything(fit) else ())),
        missing=explain.missing(fit),
        check=None if is_settled else _best_check(catalogue, weighing, evidence, cause, odds_on, stage),
        episodes=lessons,
    )
    return replace(
        opinion,
        text=explain.diagnosis(catalogue, opinion, evidence, by_signs[0], harmless=weighing.harmless >= NO_CHECK_AT),
    )


def _after_lesson(by_signs: tuple[str, str | None], taught: str | None) -> tuple[str, str | None]:
    first, second = by_signs
    if taught is None or taught == first:
        return by_signs
    return taught, first if taught == second else None


def _leaders(weighing: Weighing, chances: dict[str, float]) -> tuple[str, str | None]:
    """Of two causes that are both likely the more urgent leads, so that the lead does not swing between them."""
    first, second = sorted(chances, key=lambda cause: -round(chances[cause], 9))[:2]
    if chances[second] < ALSO_AT or sum(chances.values()) < 1 + A_SECOND_AT:
        return first, None
    shown = [cause for cause in (first, second) if cause != UNKNOWN and _shows_plainly(weighing.fit(cause))]
    shown = sorted(shown, key=weighing.causes.index) or [first]
    return shown[0], shown[1] if len(shown) > 1 else None


def _shows_plainly(fit: Fit) -> bool:
    """One alarm, or a sign that came once and went, is too little to name a cause beside another."""
    own = [seen for seen, p, _ in fit.signs if p >= USUAL and (seen.standing or seen.is_recurring)]
    is_found = any(each.finding is not Finding.NORMAL and p for each, p in fit.checks)
    return is_found or any(seen.sign is not Sign.ESTOP and (seen.is_measured or seen.sign in TELLING) for seen in own)


def _nudges(context: Context) -> dict[tuple[str, Place | None], float]:
    """What people have verified, each incident counted once. The agent's own guesses count for nothing."""
    verified = {(fact.cause, fact.place, each) for fact in context.facts if fact.cause for each in fact.incidents}
    for recalled in context.episodes:
        verified |= {(found.cause, found.place, recalled.episode.incident) for found in recalled.episode.outcomes}
    counts = Counter((cause, place) for cause, place, _ in verified)
    return {key: min(MOST_NUDGE, 1 + NUDGE * count) for key, count in counts.items()}


def _lesson(context: Context, evidence: Evidence) -> tuple[str | None, tuple[int, ...]]:
    """The cause that reviewers have twice named for incidents like this, and those incidents."""
    corrected: dict[str, set[int]] = {}
    for recalled in context.episodes:
        if (cause := recalled.episode.corrected_to) and cause in context.catalogue.causes:
            corrected.setdefault(cause, set()).add(recalled.episode.incident)
    lessons = [
        (len(incidents), max(incidents), cause)
        for cause, incidents in corrected.items()
        if len(incidents) >= CORRECTIONS and not _ruled_out(context.catalogue, cause, evidence)
    ]
    if not lessons:
        return None, ()
    cause = max(lessons)[-1]
    return cause, tuple(sorted(corrected[cause]))


def _ruled_out(catalogue: Catalogue, cause: str, evidence: Evidence) -> bool:
    own = set(catalogue.causes[cause].findings)
    if any(each.finding in own for each in evidence.checks):
        return False
    checked = any(
        each.finding is not Finding.NORMAL or own & set(catalogue.checks[each.check]) for each in evidence.checks
    )
    return checked or any(seen.sign in catalogue.causes[cause].ruled_out_by for seen in evidence.signs)


def _count_signs(cause: str, fit: Fit) -> int:
    """A finding counts twice. Without one, a check that should have found the cause and did not takes two away."""
    if cause == UNKNOWN:
        return 0
    usual = [seen for seen, p, _ in fit.signs if p >= USUAL]
    if any(each.finding is not Finding.NORMAL and p for each, p in fit.checks):
        return 2 + len(usual)
    count = sum(1 + (seen.sign in TELLING or seen.is_recurring) for seen in usual)
    count -= 2 * any(each.finding is Finding.NORMAL and p < USUAL for each, p in fit.checks)
    lasting = (sum(seen.lasted_s >= each for each in LASTING_S[Size.SLIGHT in seen.traits :]) for seen in usual)
    return max(0, count + max(lasting, default=0))


def _stage(confidence: float, signs: int) -> Stage:
    if confidence >= CONFIRMED_AT:
        return Stage.CONFIRMED
    return Stage.EMERGING if confidence >= EMERGING_AT and signs >= SIGNS_TO_EMERGE else Stage.WATCHING


def _ranked(cause: str, confidence: float, rivals: dict[str, float]) -> tuple[Candidate, ...]:
    best = sorted(rivals, key=lambda each: -round(rivals[each], 9))[: CANDIDATES - 1]
    return (Candidate(cause, confidence), *(Candidate(each, min(rivals[each], confidence)) for each in best))


def _everything(fit: Fit) -> set[int]:
    return {each.id for seen, _, _ in fit.signs for each in seen.observations} | {each.id for each, _ in fit.checks}


def _against(fit: Fit, partner: Fit | None) -> set[int]:
    """What neither cause accounts for."""
    odd = {
        each.id
        for seen, p, trait_p in fit.signs
        if min(p, trait_p) < RARE and seen.standing
        for each in seen.observations
    }
    odd |= {each.id for each, p in fit.checks if p < USUAL}
    return odd & _against(partner, None) if partner else odd


def _best_check(
    catalogue: Catalogue, weighing: Weighing, evidence: Evidence, cause: str, chance: float, stage: Stage
) -> CheckName | None:
    if evidence.calm or evidence.is_unfinished or weighing.harmless >= NO_CHECK_AT:
        return None
    done = {each.check for each in evidence.checks if not each.in_a_respite}
    if evidence.is_only_nuisance and not evidence.stopped:  # too little to stop the line for
        done |= {name for name, check in FIELD_CHECKS.items() if check.needs_stop}
    is_unproven = cause in catalogue.causes and stage is not Stage.CONFIRMED and chance >= CLEAR_LEAD
    if is_unproven and catalogue.causes[cause].check not in done:
        return catalogue.causes[cause].check
    if not (evidence.stopped or evidence.alarms_only):  # what will show itself in a few minutes needs no check
        weighing = Weighing(catalogue, replace(evidence, running_s=evidence.running_s + LOOK_AHEAD_S), {})
    worth = {
        name: bits / (check.duration_s + ERRAND_S * (1 + (check.needs_stop and not evidence.stopped)))
        for name, check in FIELD_CHECKS.items()
        if name not in done and (bits := weighing.bits(name)) >= WORTHWHILE_BITS
    }
    return max(worth, key=worth.__getitem__, default=None)
