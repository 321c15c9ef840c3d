"""The agent's side of the live page: its verdict, its advisory, and what they cost."""

from functools import partial

from beltwatch.access.roles import Action
from beltwatch.errors import StoreError
from beltwatch.live.agent_view import AgentView
from beltwatch.live.snapshot import Snapshot
from beltwatch.settings import example_model
from beltwatch.store.records import Advisory, Status
from beltwatch.store.signals import WINDOW_S
from pages.live.agent_charts import history_chart, shared_axis, token_chart, trend_chart, verdict_chart
from pages.memory.calls import open_call
from pages.review.decision import Choice, open_decision
from pages.runtime import navigation, viewer
from pages.runtime.component import Actions, Handler
from pages.runtime.polling import polled
from pages.widgets.panel import panel
from pages.widgets.signal_chart import signal_chart
from sim.commands import RunCheck

LEAD_S = 60
SHOWN = 20


def verdict_panel(snapshot: Snapshot, *, of_memory: bool) -> None:
    """`of_memory` sets the answer without memory beside it, in place of the evidence and the next check."""
    agent = snapshot.agent
    check = agent.verdict.opinion.check if agent.verdict else None
    actions: dict[str, Handler] = {}
    if check and not snapshot.view.check and viewer.may(Action.OPERATE):
        actions[f"check {check}"] = partial(viewer.submit, RunCheck(check))
    if of_memory and agent.verdict:
        actions["given"] = partial(open_call, agent.verdict.t)
    seen = {each.id: each for each in agent.observations}
    result = snapshot.check_result
    panel("verdict", actions, agent=agent, view=snapshot.view, seen=seen, result=result, of_memory=of_memory)


def latest_advisory() -> tuple[Advisory | None, str | None]:
    """Or why it cannot be read: the operator's controls must outlast the store."""
    try:
        return viewer.line().latest_advisory(), None
    except StoreError as error:
        return None, str(error)


def advisory_panel(
    advisory: Advisory | None, problem: str | None, if_none: Actions | None = None, *, approved_only: bool = False
) -> None:
    """`approved_only` leaves out steps that nobody may act on."""
    actions = _advisory_actions(advisory) if advisory else if_none
    panel("advisory", actions, advisory=advisory, problem=problem, approved_only=approved_only)


def whole_advisory(advisory: Advisory) -> None:
    """With its evidence, and only then its buttons."""
    line = viewer.line()
    panel("advice", advisory=advisory, successor=None, latest=line.last_verdict(advisory))
    panel("evidence", advice=advisory.advice)
    for signals in polled("advisory-signals", lambda: [line.advisory_signals(advisory)], changed_by=advisory.id):
        signal_chart(signals, height=None, revision=advisory.id, note="When the advisory opened")
    waiting = polled("waiting", partial(line.advisories, statuses=[Status.WAITING], limit=SHOWN), changed_by=advisory)
    actions: Actions = {**_advisory_actions(advisory), "queue": partial(navigation.go, "review")}
    panel("deciding", actions, advisory=advisory, others=sum(each.id != advisory.id for each in waiting))


def _advisory_actions(advisory: Advisory) -> Actions:
    if advisory.status == Status.WAITING and viewer.may(Action.DECIDE):
        return {f"{choice} {advisory.id}": partial(open_decision, advisory, choice) for choice in Choice}
    if advisory.status == Status.APPROVED and viewer.may(Action.OPERATE):
        return {
            f"tick {advisory.id} {step}": partial(_tick, advisory, step) for step in range(len(advisory.advice.steps))
        }
    return {}


def _tick(advisory: Advisory, step: int) -> None:
    viewer.desk().tick(viewer.actor(), advisory.id, step, step not in advisory.done_steps)


def memory_charts(snapshot: Snapshot) -> None:
    """One under another, on one time axis: from a little before the first verdict until now."""
    agent, now_t = snapshot.agent, snapshot.view.t
    points, strategy = agent.points, agent.memory.strategy
    lead_s = max(LEAD_S, (now_t - points[0].t) / 10) if points else WINDOW_S
    from_t = max(snapshot.start_t, (points[0].t if points else now_t) - lead_s)
    axis = shared_axis(from_t, now_t, snapshot.run)
    trend_chart(snapshot.trend, snapshot.view.nameplate.high_amps, axis, is_last=not points)
    if points:
        history_chart(points, strategy, axis)
        token_chart(points, strategy, axis, _cost(agent))
        verdict_chart(viewer.catalogue(), points, axis, open_call)


def _cost(agent: AgentView) -> str:
    if agent.cost_usd is None:
        return "price unknown"
    if agent.model is None:
        return f"would be ${agent.cost_usd:.4f} on {example_model()}"
    return f"${agent.cost_usd:.4f}"
