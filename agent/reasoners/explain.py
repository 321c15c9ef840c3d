"""The built-in reasoner's opinion in an operator's words."""

import re
from collections.abc import Sequence

from agent.catalogue import Catalogue
from agent.catalogue.signs import Onset, Order, Sign, spoken_s
from agent.observations import Kind, Observation
from agent.reasoners.evidence import Evidence, Seen
from agent.reasoners.weighing import Fit
from agent.tokens import one_line
from agent.verdicts import UNKNOWN, Opinion, Stage
from sim.events import FIELD_CHECKS, Place

RIVAL_AT = 0.12
SHOWN_SIGNS = 3
SHOWN_INCIDENTS = 3
QUOTED_BYTES = 60
_SAME_EYE = re.compile(r"(the \w+ eye )[^,]+(?:, \1[^,]+)+")


def diagnosis(catalogue: Catalogue, opinion: Opinion, evidence: Evidence, by_signs: str) -> str:
    """`by_signs` is the cause that would lead without reviewers' corrections."""
    if evidence.recovered:
        was = "" if opinion.cause == UNKNOWN else f" It {_was(opinion)} {_causes(catalogue, opinion)}."
        return f"The {'last alarm' if evidence.alarms_only else 'trouble'} has cleared.{was}"
    signs = _signs(catalogue, opinion, evidence)
    if opinion.episodes:
        cited = _listed([str(each) for each in opinion.episodes[-SHOWN_INCIDENTS:]], "and")
        alone = (
            ""
            if by_signs in (opinion.cause, opinion.also, UNKNOWN)
            else f" The signs alone suggest {catalogue.label(by_signs)}."
        )
        head = f"{_sentence(_causes(catalogue, opinion))}, as reviewers corrected incidents {cited}: {signs}.{alone}"
    elif opinion.cause == UNKNOWN:
        rivals = _rivals(catalogue, opinion, RIVAL_AT)
        perhaps = f" well; it could be {_listed(rivals, 'or')}" if rivals else ""
        head = f"{_sentence(signs)}. No known fault fits{perhaps}."
    elif opinion.stage is Stage.CONFIRMED:
        caveat = _unexplained(opinion, evidence) or _look_alikes(catalogue, opinion, evidence)
        head = f"{_sentence(_causes(catalogue, opinion))}: {signs}.{caveat}"
    else:
        head = f"{_sentence(signs)}. {_doubt(catalogue, opinion)}."
    check = f"Next check: {_lower(FIELD_CHECKS[opinion.check].label)}." if opinion.check else ""
    restarted = "Restarted; too soon to say if it has cleared." if evidence.restarted else ""
    return " ".join(filter(None, [restarted, head, _time_to_limit(evidence), check]))


def with_news(opinion: Opinion, new: Sequence[Observation]) -> str:
    """The opinion's text, with what must be said of the observations that it answers."""
    if opinion.stage is Stage.NORMAL:
        return f"{one_line(new[-1].text, 2 * QUOTED_BYTES).rstrip('.')}. No sign of a fault."
    unplaced = [each for each in new if each.kind is Kind.UNKNOWN]
    if not unplaced:
        return opinion.text or "Only unknown alarms so far; no known fault fits them."
    if opinion.text:
        return f"Kept as an unknown alarm, which changes nothing. {opinion.text}"
    return f'"{one_line(unplaced[-1].text, QUOTED_BYTES)}" could not be placed, and is kept as an unknown alarm.'


def missing(fit: Fit) -> tuple[str, ...]:
    known = fit.place_p > 0.5
    return tuple(dict.fromkeys(_words(sign, place if known else None) for sign, place in fit.overdue))


def _causes(catalogue: Catalogue, opinion: Opinion) -> str:
    assert opinion.cause
    where = (
        f" at the {opinion.place}" if catalogue.causes[opinion.cause].of_an_eye else f" near the {opinion.place} eye"
    )
    return (
        catalogue.label(opinion.cause)
        + (where if opinion.place else "")
        + (f", and {catalogue.label(opinion.also)}" if opinion.also else "")
    )


def _was(opinion: Opinion) -> str:
    return "was diagnosed as" if opinion.stage is Stage.CONFIRMED else "looked like"


def _rivals(catalogue: Catalogue, opinion: Opinion, at: float) -> list[str]:
    named = (opinion.cause, opinion.also, UNKNOWN)
    return [catalogue.label(each.cause) for each in opinion.candidates if each.cause not in named and each.p >= at][:2]


def _doubt(catalogue: Catalogue, opinion: Opinion) -> str:
    rivals = [] if opinion.also else _rivals(catalogue, opinion, RIVAL_AT)
    return (
        _sentence(_listed([_causes(catalogue, opinion), *rivals], "or"))
        if rivals
        else f"Probably {_causes(catalogue, opinion)}"
    )


def _unexplained(opinion: Opinion, evidence: Evidence) -> str:
    odd = [seen for seen in evidence.signs if seen.observations[0].id in opinion.against]
    return f" Not explained: {_phrase(odd[0])}." if odd else ""


def _look_alikes(catalogue: Catalogue, opinion: Opinion, evidence: Evidence) -> str:
    """On alarms alone the priors decide, so the reader is told what else gives the same alarms."""
    rivals = _rivals(catalogue, opinion, 0) if evidence.alarms_only else []
    return f" Look-alikes: {', '.join(rivals)}." if rivals else ""


def _signs(catalogue: Catalogue, opinion: Opinion, evidence: Evidence) -> str:
    """Until the cause is confirmed, every sign is worth saying; from then on, those that it rests on."""
    is_confirmed = opinion.stage is Stage.CONFIRMED
    signs = [seen for seen in evidence.signs if not is_confirmed or seen.observations[0].id in opinion.evidence]
    found = [catalogue.found[each.finding] for each in evidence.checks if each.finding in catalogue.found][-1:]
    phrases = list(dict.fromkeys(map(_phrase, signs)))[: SHOWN_SIGNS - len(found)]
    text = ", ".join(phrases + found)
    text = _SAME_EYE.sub(lambda run: run[0].replace(f", {run[1]}", " and "), text)
    return text.replace(f"the {opinion.place} eye", "that eye") if is_confirmed else text


def _phrase(seen: Seen) -> str:
    if Order.AFTER in seen.traits:
        return "then current rose"
    onset = next((trait for trait in seen.traits if isinstance(trait, Onset)), None)
    return onset.value if onset else _words(seen.sign, seen.place)


def _words(sign: Sign, place: Place | None) -> str:
    return sign.value.format(eye=f"the {place} eye" if place else "an eye")


def _time_to_limit(evidence: Evidence) -> str:
    creep = next((seen for seen in evidence.signs if seen.sign is Sign.CREEP), None)
    if creep is None or any(each.kind is Kind.ALARM for each in creep.observations):
        return ""
    limit_in_s = creep.observations[-1].detail.get("limit_in_s")
    return "" if limit_in_s is None else f"At this rate it reaches the limit in about {spoken_s(float(limit_in_s))}."


def _listed(items: Sequence[str], last: str) -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else items[0]


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _lower(text: str) -> str:
    return text[:1].lower() + text[1:]
