"""The live line: the operator's and the agent's view of it, on one screen."""

from beltwatch.live.snapshot import Snapshot
from beltwatch.training.drill import drill_of
from pages.widgets import shell
from pages.widgets.agent_panels import advisory_panel, memory_charts, verdict_panel
from pages.widgets.demos import demo_panel
from pages.widgets.frontend import group
from pages.widgets.mimic import mimic
from pages.widgets.operating import alarm_list, controls
from pages.widgets.signal_chart import signal_chart
from pages.widgets.training.answering import answer_panel, task_panel
from pages.widgets.training.strip import drill_strip


def board(snapshot: Snapshot) -> None:
    """`assets/layout.css` places each part by its key. This order is the order of the Tab key."""
    with group("board"):
        mimic(snapshot)
        controls(snapshot)
        hidden, drill = snapshot.agent.withheld, drill_of(snapshot)
        (answer_panel if hidden else verdict_panel)(snapshot)
        if hidden or (drill and drill.is_review and not drill.over):
            task_panel(snapshot)
        else:
            demo_panel(snapshot.demo, advisory_panel(snapshot))
        drill_strip(snapshot)
        alarm_list(snapshot)
        signal_chart(snapshot.signals, height=None, revision=snapshot.run)
        if not hidden:
            memory_charts(snapshot.agent)


shell.refresh(board)
