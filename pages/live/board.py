"""What the feed keeps live: the banner, the trainer's panels in the sidebar, and the live page in each of its views."""

from collections.abc import Callable
from enum import StrEnum
from functools import partial
from hashlib import sha256

from beltwatch import SAFETY_NOTICE
from beltwatch.access.roles import Action
from beltwatch.live.snapshot import Snapshot
from beltwatch.training.drill import drill_of, in_drill
from pages.live import agent_panels
from pages.live.controls import alarm_list, controls
from pages.live.mimic import mimic
from pages.review import tickets
from pages.runtime import navigation, viewer
from pages.runtime.component import Gathered, Handler, gathered, mount, next_column
from pages.runtime.polling import polled
from pages.sidebar import trainer
from pages.training.answering import answer_panel, task_panel
from pages.training.strip import drill_strip
from pages.widgets.demos import demo_panel
from pages.widgets.empty import fill_actions
from pages.widgets.panel import panel
from pages.widgets.signal_chart import signal_chart

LATE_S = 3


class BoardView(StrEnum):
    OPERATOR = "operator"
    AGENT = "agent"
    REVIEWER = "reviewer"


def views(snapshot: Snapshot) -> list[BoardView]:
    """Those that are open to this viewer, with their usual one first."""
    if snapshot.agent.withheld:
        return [BoardView.OPERATOR]
    if viewer.may(Action.TRAIN):
        return list(BoardView) if in_drill(snapshot) else [BoardView.AGENT, BoardView.OPERATOR, BoardView.REVIEWER]
    if not viewer.may(Action.OPERATE):
        return [BoardView.REVIEWER, BoardView.AGENT]
    return [BoardView.OPERATOR, *[BoardView.AGENT] * viewer.is_a_trainee()]


def view_of(snapshot: Snapshot) -> BoardView:
    open_views = views(snapshot)
    return next((each for each in open_views if each == viewer.choices().view), open_views[0])


def news() -> object:
    """When this changes, viewers should not wait for the next refresh."""
    snapshot = viewer.line().snapshot
    view, agent = snapshot.view, snapshot.agent
    alarms = [(each.key, each.state) for each in view.alarms]
    return snapshot.run, snapshot.paused, snapshot.script, view.state, alarms, agent.points[-1:], agent.withheld


def stamp(snapshot: Snapshot) -> str:
    """Of all that a page's own script draws from the line. When it changes, the browser has that script run again."""
    settings = snapshot.paused, round(snapshot.speed), snapshot.traffic, snapshot.agent.memory.strategy
    drawn_from = viewer.situation(), viewer.lines(), settings if trainer.parts() else None
    return sha256(repr(drawn_from).encode()).hexdigest()[:12]


def frame() -> tuple[object, list[Gathered]]:
    """Draw every slot for the feed. Returns which parts go where, and the parts."""
    snapshot = viewer.line().snapshot
    slots = {slot: drawn(slot, snapshot) for slot in SLOTS}
    order = {slot: parts.columns for slot, parts in slots.items()}
    head = {"slots": order, "stamp": stamp(snapshot), "view": view_of(snapshot)}
    return head, list(slots.values())


def drawn(slot: str, snapshot: Snapshot) -> Gathered:
    with gathered() as found:
        SLOTS[slot](snapshot)
    return found


def _banner(snapshot: Snapshot) -> None:
    unacknowledged = [alarm for alarm in snapshot.view.alarms if alarm.unacknowledged]
    is_live, agent, desk = viewer.page() == navigation.HOME, snapshot.agent, viewer.training()
    offered = sorted(views(snapshot), key=list(BoardView).index) if is_live else []
    actions: dict[str, Handler] = {f"view {each}": partial(viewer.choose, view=each) for each in offered}
    if (
        not (is_live or in_drill(snapshot))
        and (progress := desk.progress())
        and not progress.finished
        and desk.is_own_line
    ):
        actions["to the drill"] = partial(navigation.go, navigation.HOME)
    late_s = max(snapshot.age_s, 0 if agent.model else agent.behind_s)
    panel(
        "banner",
        actions,
        snapshot=snapshot,
        notice=SAFETY_NOTICE,
        unacknowledged=unacknowledged,
        tickets=polled("open-tickets", tickets.waiting, changed_by=(snapshot.line, agent.withheld, viewer.actor())),
        views=offered,
        shown=view_of(snapshot),
        late_s=late_s if late_s > LATE_S else 0,
    )
    mount("horn", {"priority": min((each.priority for each in unacknowledged), default=None)}, key="horn")


def _board(snapshot: Snapshot) -> None:
    """`assets/board.css` places each part by its key. The order here is the order of the Tab key."""
    if viewer.page() == navigation.HOME:
        draw = {BoardView.OPERATOR: _for_an_operator, BoardView.AGENT: _of_the_agent}.get(view_of(snapshot))
        (draw or _for_a_reviewer)(snapshot)


def _for_an_operator(snapshot: Snapshot) -> None:
    hidden, drill = snapshot.agent.withheld, drill_of(snapshot)
    has_task = hidden or (drill and drill.is_review and not drill.over)
    advisory, problem = (None, None) if has_task else agent_panels.latest_advisory()
    mimic(snapshot)
    controls(snapshot)
    demo_panel(snapshot.demo, advisory)
    drill_strip(snapshot)
    signal_chart(snapshot.signals, height=None, revision=snapshot.run)
    next_column()
    alarm_list(snapshot)
    if hidden:
        answer_panel(snapshot)
    else:
        agent_panels.verdict_panel(snapshot, of_memory=False)
    if has_task:
        task_panel(snapshot)
    else:
        agent_panels.advisory_panel(advisory, problem, approved_only=not viewer.may(Action.DECIDE))


def _of_the_agent(snapshot: Snapshot) -> None:
    advisory, problem = agent_panels.latest_advisory()
    mimic(snapshot)
    controls(snapshot)
    demo_panel(snapshot.demo, advisory)
    drill_strip(snapshot)
    agent_panels.memory_charts(snapshot)
    if not snapshot.agent.points:
        panel("welcome", {} if snapshot.script else fill_actions())
    next_column()
    agent_panels.verdict_panel(snapshot, of_memory=True)
    panel("held", agent=snapshot.agent)
    agent_panels.advisory_panel(advisory, problem)


def _for_a_reviewer(snapshot: Snapshot) -> None:
    advisory, problem = agent_panels.latest_advisory()
    demo_panel(snapshot.demo, advisory)
    drill_strip(snapshot)
    if advisory:
        agent_panels.whole_advisory(advisory)
    else:
        agent_panels.advisory_panel(advisory, problem, fill_actions())
        agent_panels.verdict_panel(snapshot, of_memory=False)
        signal_chart(snapshot.signals, height=None, revision=snapshot.run)


SLOTS: dict[str, Callable[[Snapshot], None]] = {
    "banner": _banner,
    "board": _board,
    "faults": trainer.faults_panel,
    "settings": trainer.settings_panel,
}
