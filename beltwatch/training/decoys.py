"""Plausible but wrong advice, for showing who approves without reading."""

from collections.abc import Collection
from dataclasses import replace

from agent.advisories import Advice, advise
from agent.agent import Turn
from agent.catalogue import CATALOGUE
from agent.reasoners import explain
from agent.reasoners.evidence import gather
from agent.verdicts import Candidate
from beltwatch.training.exercises import look_alikes
from sim.faults import NATURES
from sim.kinds import FaultKind


def decoy(true_kinds: Collection[FaultKind], turn: Turn) -> Advice | None:
    """The turn's own evidence and confidence, under the name of a look-alike. Reading the evidence gives it away."""
    real, context = turn.verdict.opinion, turn.context
    rivals = [FaultKind(each.cause) for each in real.candidates if each.cause in CATALOGUE]
    ruled_out = {*true_kinds, real.cause, real.also}
    wrong = next((kind for kind in (*look_alikes(true_kinds), *rivals, *FaultKind) if kind not in ruled_out), None)
    if wrong is None or real.cause is None:
        return None
    swapped = {real.cause: wrong.value, wrong.value: real.cause}
    opinion = replace(
        real,
        cause=wrong.value,
        also=None,
        place=real.place if NATURES[wrong].has_place else None,
        candidates=tuple(Candidate(swapped.get(each.cause, each.cause), each.p) for each in real.candidates),
        check=real.check and CATALOGUE[wrong].check,
        missing=(),
        episodes=(),
    )
    text = explain.diagnosis(opinion, gather(context.observations, context.nameplate), wrong.value)
    return advise(replace(turn.verdict, opinion=opinion, text=text, second_opinion=None), context)
