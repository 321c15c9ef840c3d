"""The agent's side of the live page: its verdict, its advisory, and what they cost."""

from functools import partial

from beltwatch.access.roles import Action
from beltwatch.errors import StoreError
from beltwatch.live.snapshot import AgentView, Snapshot
from beltwatch.prices import example_model
from beltwatch.store.records import Advisory, Status
from pages.widgets import viewer
from pages.widgets.agent_charts import history_chart, token_chart, verdict_chart
from pages.widgets.decision import Choice, open_decision
from pages.widgets.frontend import Actions, Handler
from pages.widgets.panel import panel
from pages.widgets.polling import polled
from sim.commands import RunCheck
from sim.events import Event

RESULT_SHOWN_S = 1_200


def verdict_panel(snapshot: Snapshot) -> None:
    agent = snapshot.agent
    check = agent.verdict.opinion.check if agent.verdict else None
    actions: dict[str, Handler] = {}
    if check and not snapshot.view.check and viewer.may(Action.OPERATE):
        actions[f"check {check}"] = partial(viewer.submit, RunCheck(check))
    seen = {each.id: each for each in agent.observations}
    panel(
        "verdict",
        actions,
        agent=agent,
        view=snapshot.view,
        seen=seen,
        result=check_result(snapshot),
    )


def check_result(snapshot: Snapshot) -> Event | None:
    """The operator is owed the latest result even if the agent does not cite it, or no incident is open."""
    since_t = max(snapshot.view.nameplate.t, snapshot.view.t - RESULT_SHOWN_S)
    read = partial(viewer.line().check_results, since_t)
    state = snapshot.line, snapshot.run, snapshot.view.check
    results = polled("check-results", read, changed_by=state)
    return results[-1] if results else None


def advisory_panel(snapshot: Snapshot) -> Advisory | None:
    """Shows the line's latest advisory, and returns it."""
    try:
        advisory = viewer.line().latest_advisory()
    except StoreError as error:  # the operator's controls must outlast the store
        panel("advisory", advisory=None, problem=str(error))
        return None
    actions = _advisory_actions(advisory) if advisory else {}
    panel("advisory", actions, advisory=advisory, problem=None)
    return advisory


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


def memory_charts(agent: AgentView) -> None:
    def empty(what: str) -> str:
        return f"{begin} to see {what}."

    begin, strategy = viewer.how_to_begin(), agent.memory.strategy
    history_chart(agent.points, strategy, height=None, empty=empty("what the agent holds in memory"))
    token_chart(agent.points, strategy, height=None, note=_cost(agent), empty=empty("what its prompts cost"))
    verdict_chart(viewer.catalogue(), agent.points, height=None, empty=empty("its verdict firm up"))


def _cost(agent: AgentView) -> str:
    if agent.cost_usd is None:
        return "The price is unknown"
    if agent.model is None:
        return f"Would cost ${agent.cost_usd:.4f} on {example_model()}"
    return f"This run is priced at ${agent.cost_usd:.4f}"
