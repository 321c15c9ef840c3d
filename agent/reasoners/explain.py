"""The built-in reasoner's opinion in an operator's words."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from agent import durations
from agent.catalogue import Catalogue
from agent.catalogue.signs import OF_PULSES, Load, Onset, Sign
from agent.incidents.evidence import Evidence, ObservedSign
from agent.memory.episodes import Episode
from agent.observations import OURS, QUOTED_BYTES, Kind, Observation
from agent.reasoners.weighing import Fit
from agent.tokens import one_line
from agent.verdicts import UNKNOWN, Opinion, Stage
from sim.events import Place

OVER = "The trouble has cleared."
RIVAL_AT = 0.12
SHOWN_SIGNS = 3


def diagnosis(
    catalogue: Catalogue, opinion: Opinion, evidence: Evidence, recalled: str, *, harmless: bool = False
) -> str:
    return catalogue.tagged(_diagnosis(catalogue, opinion, evidence, recalled, harmless))


def _diagnosis(catalogue: Catalogue, opinion: Opinion, evidence: Evidence, recalled: str, harmless: bool) -> str:
    causes = "" if opinion.cause == UNKNOWN else _causes(catalogue, opinion, _spoken)
    signs, check = _signs(catalogue, opinion, evidence), _next_check(catalogue, opinion)
    if evidence.restarted:
        looked = f" It looked like {causes}." if causes and not harmless else ""
        return f"The line is running again, and it is too soon to say if the trouble has cleared.{looked}"
    if harmless:
        if evidence.calm:
            return f"{signs} It has passed. That often happens on a healthy line."
        return f"{signs} That often happens on a healthy line.{f' If it goes on, suspect {causes}.' * bool(causes)}"
    if evidence.calm:
        parts = [signs, "It has cleared for now.", causes and f"It looked like {causes}."]
    elif opinion.cause == UNKNOWN:
        rivals = _rivals(catalogue, opinion)
        perhaps = f" well; it could be {_listed(rivals, 'or')}" if rivals else ""
        parts = [signs, f"No known fault fits{perhaps}."]
    elif opinion.stage is Stage.CONFIRMED:
        caveat = _unexplained(opinion, evidence) or _look_alikes(catalogue, opinion, evidence)
        parts = [f"{_sentence(_causes(catalogue, opinion))}.", signs, caveat or _hidden(catalogue, opinion)]
    else:
        rivals = [] if opinion.also else _rivals(catalogue, opinion)
        doubt = f"It could be {_listed([causes, *rivals], 'or')}." if rivals else f"It is probably {causes}."
        parts = [signs, doubt, "" if rivals or not opinion.stage.calls_for_advice else _hidden(catalogue, opinion)]
    return " ".join(
        filter(None, [*parts, recalled, _unknown_alarm(opinion, evidence), _time_to_limit(evidence), check])
    )


def recalled(catalogue: Catalogue, opinion: Opinion, cited: Sequence[Episode], by_signs: str) -> str:
    """What the cited episodes add. `by_signs` is the cause that would lead with no earlier incident."""
    sentences = []
    if agreeing := [each for each in cited if opinion.cause in each.causes]:
        numbers = _listed([str(each) for each in sorted(each.incident for each in agreeing)], "and")
        how = "a reviewer corrected to" if all(each.corrected_to for each in agreeing) else "people verified as"
        plural = "s" * (len(agreeing) > 1)
        sentences.append(
            f"It is like incident{plural} {numbers}, which {how} {_spoken(catalogue, opinion.cause or '')}."
        )
    if by_signs not in (opinion.cause, opinion.also, UNKNOWN):
        why = "" if agreeing else ", but people have found that less often on this line"
        sentences.append(f"The signs alone suggest {_spoken(catalogue, by_signs)}{why}.")
    for other in (each for each in cited if each not in agreeing):
        named = _spoken(catalogue, other.corrected_to or "")
        sentences.append(f"Incident {other.incident} looked like this too, and a reviewer corrected it to {named}.")
    return " ".join(sentences)


def with_news(opinion: Opinion, new: Sequence[Observation]) -> str:
    """The opinion's text, with what must be said of the observations that it answers."""
    if opinion.stage is Stage.NORMAL:
        return (
            f"{one_line(new[-1].text, 2 * QUOTED_BYTES).rstrip('.')}. {opinion.text or 'There is no sign of a fault.'}"
        )
    unplaced = [each for each in new if each.kind is Kind.UNKNOWN]
    if not unplaced:
        return opinion.text or "There are only unknown alarms so far, and no known fault fits them."
    if opinion.text:
        is_said = opinion.episodes or "unknown alarm" in opinion.text
        effect = "" if any(OURS in each.detail for each in unplaced) else ", which changes nothing"
        return (
            opinion.text
            if is_said and (opinion.episodes or not effect)
            else f"Kept as an unknown alarm{effect}. {opinion.text}"
        )
    return f'"{unplaced[-1].quoted}" could not be placed, and is kept as an unknown alarm.'


def missing(fit: Fit) -> tuple[str, ...]:
    known = fit.place_p > 0.5
    return tuple(dict.fromkeys(sign.clause(place if known else None) for sign, place in fit.overdue))


def _causes(catalogue: Catalogue, opinion: Opinion, name: Callable[[Catalogue, str], str] = Catalogue.label) -> str:
    assert opinion.cause
    of_an_eye = catalogue.causes[opinion.cause].of_an_eye
    tag = catalogue.tag_after(opinion.place)
    where = (
        "" if not opinion.place else f" at the {opinion.place}{tag}" if of_an_eye else f" near the {opinion.place} eye"
    )
    return name(catalogue, opinion.cause) + where + (f", and {name(catalogue, opinion.also)}" if opinion.also else "")


def _spoken(catalogue: Catalogue, cause: str) -> str:
    return f"{catalogue.causes[cause].article} {catalogue.label(cause)}".lstrip()


def _rivals(catalogue: Catalogue, opinion: Opinion) -> list[str]:
    named = (opinion.cause, opinion.also, UNKNOWN)
    rivals = [each.cause for each in opinion.candidates if each.cause not in named and each.p >= RIVAL_AT]
    return [_spoken(catalogue, each) for each in rivals[:2]]


def _hidden(catalogue: Catalogue, opinion: Opinion) -> str:
    return "" if opinion.also or opinion.cause is None else catalogue.causes[opinion.cause].hides


def _next_check(catalogue: Catalogue, opinion: Opinion) -> str:
    """One that is not the leading cause's own says what it is for."""
    if not opinion.check:
        return ""
    tested = [each.cause for each in opinion.candidates if each.cause in catalogue.causes]
    tested = [each for each in tested if catalogue.causes[each].check == opinion.check]
    why = (
        f", to rule out {_spoken(catalogue, tested[0])}"
        if tested and tested[0] not in (opinion.cause, opinion.also)
        else ""
    )
    return f"Next check: {_lower(catalogue.check(opinion.check).label)}{why}."


def _unexplained(opinion: Opinion, evidence: Evidence) -> str:
    odd = [seen for seen in evidence.signs if seen.observations[0].id in opinion.against]
    return f"That does not explain why {_clause(odd[0])}." if odd else ""


def _unknown_alarm(opinion: Opinion, evidence: Evidence) -> str:
    if opinion.episodes or opinion.cause == UNKNOWN or not evidence.unexplained:
        return ""
    return f'That does not explain the unknown alarm "{evidence.unexplained[0].quoted}".'


def _look_alikes(catalogue: Catalogue, opinion: Opinion, evidence: Evidence) -> str:
    """On alarms alone the priors decide, so the reader is told what else gives the same alarms."""
    alike = (
        catalogue.look_alikes([opinion.cause or ""])[:2]
        if evidence.alarms_only and not (opinion.also or opinion.cause in evidence.named)
        else []
    )
    rivals = [_spoken(catalogue, each) for each in alike]
    return f"{_sentence(_listed(rivals, 'and'))} can give the same alarms." if rivals else ""


def _signs(catalogue: Catalogue, opinion: Opinion, evidence: Evidence) -> str:
    """Until the cause is confirmed, every sign is worth saying; from then on, those that it rests on."""
    is_confirmed = opinion.stage is Stage.CONFIRMED
    signs = [seen for seen in evidence.signs if not is_confirmed or seen.observations[0].id in opinion.evidence]
    shown = sorted(signs, key=lambda seen: not seen.standing)[:SHOWN_SIGNS]
    said = [(seen.observations[0].id, _clause(seen)) for seen in signs if seen in shown]
    # An unknown alarm may be what tells it.
    if opinion.episodes and (not signs or catalogue.is_taught(opinion.cause or "")):
        said += [(each.id, f'the alarm "{each.quoted}" came') for each in evidence.unplaced[:1]]
    clauses = list(dict.fromkeys(clause for _, clause in sorted(said))) or [""]
    first, later = clauses[0], [_after(earlier, clause) for earlier, clause in pairwise(clauses)]
    text = first + (f", then {_listed(later, 'and')}" if later else "")
    for eye in (f"the {place} eye" for place in Place):
        before, named, after = (
            ("", "", text) if is_confirmed and eye == f"the {opinion.place} eye" else text.partition(eye)
        )
        text = before + named + after.replace(eye, "that eye")
    found = [catalogue.found[each.finding] for each in evidence.checks if each.finding in catalogue.found][-1:]
    return " ".join(f"{_sentence(each)}." for each in (text, *found) if each)


def _after(earlier: str, clause: str) -> str:
    """An eye that is the subject of both is named once."""
    subject = next((eye for place in Place if earlier.startswith(eye := f"the {place} eye ")), "")
    return clause.removeprefix(subject)


def _clause(seen: ObservedSign) -> str:
    if seen.cause:
        return f'the alarm "{seen.observations[0].quoted}" came'
    onset = next((trait.value for trait in seen.traits if isinstance(trait, Onset)), None)
    load = next((f" {trait.value}" for trait in seen.traits if trait in (Load.REGARDLESS, Load.WITH_LOAD)), "")
    again = " again and again" * (seen.is_recurring and seen.sign not in OF_PULSES)
    return (onset or seen.sign.clause(seen.place)) + (again or load)


def _time_to_limit(evidence: Evidence) -> str:
    creep = next((seen for seen in evidence.signs if seen.sign is Sign.CREEP), None)
    if creep is None or any(each.kind is Kind.ALARM for each in creep.observations):
        return ""
    limit_in_s = creep.observations[-1].detail.get("limit_in_s")
    return (
        ""
        if limit_in_s is None
        else f"At this rate it reaches the limit in about {durations.rough(float(limit_in_s))}."
    )


def _listed(items: Sequence[str], last: str) -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else items[0]


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _lower(text: str) -> str:
    return text[:1].lower() + text[1:]
