"""Turning the agent's steps into what pages show: its view, and the points of its three charts."""

import re
from dataclasses import replace

from agent.agent import Step, Turn
from agent.ledger import Purpose
from agent.memory.context import Context, Layer
from agent.memory.folds import Folded, in_time_order
from agent.verdicts import Stage
from beltwatch.live.snapshot import AgentView, Point
from beltwatch.prices import cost_of

CHART_POINTS = 150
HELD_LINES = 20
NUMBERING = re.compile(r"^#\d+ (\S+ )\w+: ")  # of an observation in a prompt
START = Point(0.0, Stage.NORMAL, None, 0.0, 1, 0, 0, False, 1, 0, 0)


def view_after(view: AgentView, step: Step, working: Folded) -> AgentView:
    point = point_after(view.points[-1] if view.points else START, step)
    costs = [view.cost_usd, *(cost_of(call) for call in step.calls)]
    cost_usd = None if None in costs else sum(filter(None, costs), 0.0)
    view = replace(view, points=(*view.points, point)[-CHART_POINTS:], cost_usd=cost_usd)
    view = replace(view, make_up=step.context.make_up) if isinstance(step, Turn) else view
    if not (isinstance(step, Turn) and step.verdict.incident):
        return with_no_incident(view)
    return replace(
        view,
        verdict=step.verdict,
        incident_start_t=view.incident_start_t if view.verdict else step.observations[0].t,
        without_memory=step.without_memory,
        observations=step.context.observations,
        held=_held(step.context),
        working=tuple(
            each.text for each in in_time_order(n for fold in working.folds for n in fold.notes(Layer.WORKING))
        ),
    )


def _held(context: Context) -> tuple[tuple[Layer, str], ...]:
    """The latest of each layer. Playbooks are left out, since they are not remembered but given."""
    heard = [
        (Layer.TRANSCRIPT, each.text) for exchange in context.exchanges[-HELD_LINES:] for each in exchange.observations
    ]
    noted = [
        (note.layer, NUMBERING.sub(r"\1", note.text)) for note in context.notes if note.layer is not Layer.PROCEDURAL
    ]
    return tuple([*heard, *noted, *((Layer.NEW, each.text) for each in context.new)][-HELD_LINES:])


def with_no_incident(view: AgentView) -> AgentView:
    return replace(view, verdict=None, incident_start_t=None, without_memory=None, observations=(), working=(), held=())


def point_after(last: Point, step: Step) -> Point:
    # The "without memory" question is no cost of the strategy, and the estimate beside it has none.
    calls = [call for call in step.calls if call.purpose is not Purpose.COMPARISON]
    tokens, estimated = sum(call.tokens for call in calls), any(call.estimated for call in calls)
    spent = replace(last, tokens=tokens, total_tokens=last.total_tokens + tokens, estimated=estimated)
    if not isinstance(step, Turn):
        calm = replace(spent, t=step.t, stage=Stage.NORMAL, cause=None, confidence=0.0)
        return replace(calm, unlimited_tokens=0, closes_incident=True)
    verdict = step.verdict
    return replace(
        spent,
        t=verdict.t,
        stage=verdict.opinion.stage,
        cause=verdict.opinion.cause,
        confidence=verdict.opinion.confidence,
        history_messages=verdict.history_messages,
        unlimited_messages=verdict.unlimited_messages,
        unlimited_tokens=verdict.unlimited_tokens,
        unlimited_total_tokens=last.unlimited_total_tokens + verdict.unlimited_tokens,
        closes_incident=False,
    )
