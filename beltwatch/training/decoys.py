"""Plausible but wrong advice, for showing who approves without reading."""

from dataclasses import replace

from agent.agent import Turn
from agent.incidents.evidence import gather
from agent.reasoners import explain
from agent.reasoners.advisories import Advice, advise
from agent.reasoners.prompt import render_reply
from agent.verdicts import Candidate, Opinion, Verdict


def decoy(true_kinds: list[str], turn: Turn) -> Advice | None:
    """Return the turn's advice with a look-alike in place of its cause, or None if there is no wrong cause to give.

    The evidence and the confidence are the agent's own, so only the evidence can show that the cause is wrong.
    """
    real, context = turn.verdict.opinion, turn.context
    catalogue = context.catalogue
    rivals = [candidate.cause for candidate in real.candidates if candidate.cause in catalogue.causes]
    choices = (*catalogue.look_alikes(true_kinds), *rivals, *catalogue.causes)
    wrong = next((kind for kind in choices if kind not in (*true_kinds, real.cause, real.also)), None)
    if wrong is None or real.cause is None:
        return None
    swapped = {real.cause: wrong, wrong: real.cause}
    candidates = [candidate for candidate in real.candidates if candidate.cause != real.also]
    opinion = replace(
        real,
        cause=wrong,
        also=None,
        place=real.place if catalogue.has_place(wrong) else None,
        candidates=tuple(Candidate(swapped.get(rival.cause, rival.cause), rival.p) for rival in candidates),
        check=catalogue.causes[wrong].check if real.check else None,
        missing=(),
        episodes=(),
    )
    text = explain.diagnosis(catalogue, opinion, gather(context.observations, context.nameplate), recalled="")
    return advise(replace(turn.verdict, opinion=opinion, text=text, second_opinion=None, returning=False), context)


def decoy_reply(advice: Advice, real: Verdict) -> str:
    """Return the reply that a reasoner would have given for planted advice, in place of its reply for `real`."""
    opinion = Opinion(
        advice.stage,
        advice.cause,
        advice.confidence,
        advice.text,
        place=advice.place,
        candidates=advice.rivals,
        evidence=real.opinion.evidence,
    )
    return render_reply(opinion)
