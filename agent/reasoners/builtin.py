"""The reasoner that needs no model: it weighs a context's evidence against the catalogue's signatures."""

from collections import Counter
from dataclasses import replace

from agent.catalogue import CATALOGUE
from agent.catalogue.signatures import FINDINGS, RULED_OUT_BY, SIGNATURES
from agent.catalogue.signs import TELLING, Sign
from agent.context import Context
from agent.ledger import BUILT_IN, Call, Purpose
from agent.observations import Kind
from agent.reasoners import Answer, explain
from agent.reasoners.evidence import Evidence, gather
from agent.reasoners.prompt import render_reply
from agent.reasoners.weighing import CAUSES, Fit, Weighing
from agent.tokens import estimate_tokens
from agent.verdicts import CONFIRMED_AT, UNKNOWN, Candidate, Opinion, Stage
from sim.events import FIELD_CHECKS, CheckName, Finding, Place

EMERGING_AT = 0.4
ALSO_AT = 0.7
UNCONFIRMED = CONFIRMED_AT - 0.01  # the most that too few signs can earn
MOST_CONFIDENCE = 0.99
SIGNS_TO_EMERGE = 2
SIGNS_TO_CONFIRM = 3
LASTING_S = (45.0, 420.0)  # a sign that is still there after each of these counts once more
USUAL = 0.1  # a sign or a trait at least this likely under a cause speaks for it
CANDIDATES = 5
MAX_CITED = 12

CLEAR_LEAD = 0.7  # from here on, the best check is the one that would confirm the leading cause
WORTHWHILE_BITS = 0.1
ERRAND_S = 120.0  # what any check costs beyond its own time; as much again if the line must stop for it

CORRECTIONS = 2
CORRECTED_SHARE = 0.6
NUDGE = 0.2  # for each verified failure of the same kind
MOST_NUDGE = 2.0


class BuiltIn:
    name = BUILT_IN

    def reason(self, context: Context) -> Answer:
        opinion = opine(context)
        reply = render_reply(opinion)
        call = Call(Purpose.VERDICT, BUILT_IN, context, reply, context.tokens, estimate_tokens(reply), estimated=True)
        return Answer(opinion, (call,))


def opine(context: Context) -> Opinion:
    """A function of `context` alone."""
    evidence = gather(context.observations, context.nameplate)
    if evidence.signs or any(each.finding is not Finding.NORMAL for each in evidence.checks):
        opinion = _diagnose(context, evidence)
    elif unplaced := [each.id for each in context.observations[-MAX_CITED:] if each.kind is Kind.UNKNOWN]:
        candidates = (Candidate(UNKNOWN, UNCONFIRMED),)
        opinion = Opinion(Stage.WATCHING, UNKNOWN, UNCONFIRMED, "", candidates=candidates, evidence=tuple(unplaced))
    else:
        opinion = Opinion(Stage.NORMAL, None, MOST_CONFIDENCE, "")
    return replace(opinion, text=explain.with_news(opinion, context.new))


def _diagnose(context: Context, evidence: Evidence) -> Opinion:
    weighing = Weighing(evidence, _nudges(context))
    chances = weighing.chances()
    cause, also = _leaders(chances)
    taught, lessons = _lesson(context, evidence)
    by_signs = cause
    if taught and taught not in (cause, also):
        rivals = weighing.chances_without(taught)
        shares = {each: (1 - CORRECTED_SHARE) * p for each, p in rivals.items()}
        cause, also, chance = taught, None, 1 - sum(shares.values())
    else:
        cause, also = (also, cause) if also and taught == also else (cause, also)
        shares, chance = weighing.chances_without(cause), chances[cause]
    fit = weighing.fit(cause)
    signs = 0 if cause == UNKNOWN else _count_signs(fit)
    confidence = min(
        chance, MOST_CONFIDENCE if signs >= SIGNS_TO_CONFIRM and by_signs in (cause, also) else UNCONFIRMED
    )
    shares = _spread(shares, cause, chance - confidence)
    if also:
        shares[also] = min(chances[also], confidence)
    stage = _stage(confidence, _agreeing(evidence) if taught else signs)
    partner = weighing.fit(also) if also else None
    opinion = Opinion(
        stage,
        cause,
        confidence,
        "",
        also=also,
        place=fit.place if fit.place_p >= CLEAR_LEAD else None,
        candidates=_ranked(cause, confidence, shares),
        evidence=_cited(fit, partner, everything=cause == UNKNOWN or bool(taught)),
        against=() if cause == UNKNOWN else _against(fit, partner),
        missing=() if cause == UNKNOWN else explain.missing(fit),
        check=None if stage is Stage.CONFIRMED else _best_check(weighing, evidence, cause, chance),
        episodes=lessons,
    )
    return replace(opinion, text=explain.diagnosis(opinion, evidence, by_signs))


def _leaders(chances: dict[str, float]) -> tuple[str, str | None]:
    """Of two causes that are both likely the more urgent leads, so that the lead does not swing between them."""
    first, second = sorted(chances, key=lambda cause: -round(chances[cause], 9))[:2]
    if chances[second] < ALSO_AT:
        return first, None
    return (first, second) if CAUSES.index(first) < CAUSES.index(second) else (second, first)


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
        if (cause := recalled.episode.corrected_to) and cause in CATALOGUE:
            corrected.setdefault(cause, set()).add(recalled.episode.incident)
    lessons = [
        (len(incidents), max(incidents), cause)
        for cause, incidents in corrected.items()
        if len(incidents) >= CORRECTIONS and not _ruled_out(cause, evidence)
    ]
    if not lessons:
        return None, ()
    cause = max(lessons)[-1]
    return cause, tuple(sorted(corrected[cause]))


def _ruled_out(cause: str, evidence: Evidence) -> bool:
    own = {finding for each in SIGNATURES if each.cause == cause for finding in each.findings}
    if any(each.finding in own for each in evidence.checks):
        return False
    checked = any(each.finding is not Finding.NORMAL or own & set(FINDINGS[each.check]) for each in evidence.checks)
    return checked or any(seen.sign in RULED_OUT_BY.get(cause, ()) for seen in evidence.signs)


def _count_signs(fit: Fit) -> int:
    """A finding counts twice; an unusual shape or a check that found nothing takes two away."""
    usual = [(seen, trait_p) for seen, p, trait_p in fit.signs if p >= USUAL]
    count = sum(-2 if trait_p < USUAL else 2 if seen.sign in TELLING else 1 for seen, trait_p in usual)
    found = any(each.finding is not Finding.NORMAL and p for each, p in fit.checks)
    if found:
        return 2 + len(usual)
    count -= 2 * any(each.finding is Finding.NORMAL and p < USUAL for each, p in fit.checks)
    lasted_s = max((seen.lasted_s for seen, _ in usual), default=0.0)
    return count + sum(lasted_s >= each for each in LASTING_S)


def _agreeing(evidence: Evidence) -> int:
    """Under a lesson, the signs agree with the corrected incidents, whatever the catalogue makes of them."""
    return len(evidence.signs) + len(evidence.checks) + any(seen.lasted_s for seen in evidence.signs)


def _stage(confidence: float, signs: int) -> Stage:
    if confidence >= CONFIRMED_AT:
        return Stage.CONFIRMED
    return Stage.EMERGING if confidence >= EMERGING_AT and signs >= SIGNS_TO_EMERGE else Stage.WATCHING


def _spread(shares: dict[str, float], cause: str, withheld: float) -> dict[str, float]:
    """Confidence withheld from the leading cause goes to its rivals in proportion."""
    rivals = {each: p for each, p in shares.items() if each != cause}
    scale = 1 + withheld / (sum(rivals.values()) or 1.0)
    return {each: p * scale for each, p in rivals.items()}


def _ranked(cause: str, confidence: float, rivals: dict[str, float]) -> tuple[Candidate, ...]:
    best = sorted(rivals, key=lambda each: -round(rivals[each], 9))[: CANDIDATES - 1]
    return (Candidate(cause, confidence), *(Candidate(each, min(rivals[each], confidence)) for each in best))


def _supporting(fit: Fit | None) -> set[int]:
    if fit is None:
        return set()
    signs = {each.id for seen, p, _ in fit.signs if p >= USUAL for each in seen.observations}
    return signs | {each.id for each, p in fit.checks if p >= USUAL}


def _everything(fit: Fit) -> set[int]:
    return {each.id for seen, _, _ in fit.signs for each in seen.observations} | {each.id for each, _ in fit.checks}


def _cited(fit: Fit, partner: Fit | None, *, everything: bool) -> tuple[int, ...]:
    ids = _everything(fit) if everything else _supporting(fit) | _supporting(partner)
    return tuple(sorted(ids - set(() if everything else _against(fit, partner)) or _everything(fit)))


def _against(fit: Fit, partner: Fit | None) -> tuple[int, ...]:
    odd = {each.id for seen, _, trait_p in fit.signs if trait_p < USUAL for each in seen.observations}
    stops = {each.id for seen, _, _ in fit.signs if seen.sign is Sign.ESTOP for each in seen.observations}
    return tuple(sorted((_everything(fit) - _supporting(fit) | odd) - _supporting(partner) - stops))


def _best_check(weighing: Weighing, evidence: Evidence, cause: str, chance: float) -> CheckName | None:
    if evidence.recovered:
        return None
    done = {each.check for each in evidence.checks}
    if cause in CATALOGUE and chance >= CLEAR_LEAD and CATALOGUE[cause].check not in done:
        return CATALOGUE[cause].check
    worth = {
        name: bits / (check.duration_s + ERRAND_S * (1 + (check.needs_stop and not evidence.stopped)))
        for name, check in FIELD_CHECKS.items()
        if name not in done and (bits := weighing.bits(name)) >= WORTHWHILE_BITS
    }
    return max(worth, key=worth.__getitem__, default=None)
