"""The latest field check's result, for the panels that show it."""

from functools import partial

from beltwatch.live.snapshot import Snapshot
from pages.runtime import viewer
from pages.runtime.polling import polled
from sim.events import Event

RESULT_SHOWN_S = 1_200


def check_result(snapshot: Snapshot) -> Event | None:
    """The operator is owed the latest result even if the agent does not cite it, or no incident is open."""
    since_t = max(snapshot.view.nameplate.t, snapshot.view.t - RESULT_SHOWN_S)
    read = partial(viewer.line().check_results, since_t)
    state = snapshot.line, snapshot.run, snapshot.view.check
    results = polled("check-results", read, changed_by=state)
    return results[-1] if results else None
