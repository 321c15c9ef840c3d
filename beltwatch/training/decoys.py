"""Plausible but wrong advice, for showing who approves without reading."""

from dataclasses import replace

from agent.agent import Turn
from agent.incidents.evidence import gather
from agent.reasoners import explain
from agent.reasoners.advisories import Advice, advise
from agent.verdicts import Candidate


def decoy(true_kinds: list[str], turn: Turn) -> Advice | None:
    """The turn's own evidence and confidence, under the name of a look-alike. Reading the evidence gives it away."""
    real, context = turn.verdict.opinion, turn.context
    catalogue = context.catalogue
    rivals = [each.cause for each in real.candidates if each.cause in catalogue.causes]
    ruled_out = {*true_kinds, real.cause, real.also}
    wrong = next(
        (kind for kind in (*catalogue.look_alikes(true_kinds), *rivals, *catalogue.causes) if kind not in ruled_out),
        None,
    )
    if wrong is None or real.cause is None:
        return None
    swapped = {real.cause: wrong, wrong: real.cause}
    opinion = replace(
        real,
        cause=wrong,
        also=None,
        place=real.place if catalogue.has_place(wrong) else None,
        candidates=tuple(Candidate(swapped.get(each.cause, each.cause), each.p) for each in real.candidates),
        check=real.check and catalogue.causes[wrong].check,
        missing=(),
        episodes=(),
    )
    text = explain.diagnosis(catalogue, opinion, gather(context.observations, context.nameplate), wrong)
    return advise(replace(turn.verdict, opinion=opinion, text=text, second_opinion=None), context)
