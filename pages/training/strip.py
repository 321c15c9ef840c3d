"""The drill on the live page: where the trainee is in the sequence, and what each person can do next."""

from functools import partial

import streamlit as st

from beltwatch.access.roles import Action
from beltwatch.live.controls import SetPaused, SkipToAlarm
from beltwatch.live.driver import Control
from beltwatch.live.snapshot import Snapshot
from beltwatch.server.viewed_line import Reach
from beltwatch.training.controls import CarryOn, EndDrill, GiveHint, HandIn
from beltwatch.training.drill import DrillStep, drill_of, in_drill
from beltwatch.training.scoring import HINT
from pages.runtime import navigation, viewer
from pages.runtime.component import Handler
from pages.runtime.dialogs import conclude, open_dialog
from pages.training.answering import naming_action, progress_in
from pages.widgets.panel import panel

WANTED_TAB = "wanted-training-tab"


def drill_strip(snapshot: Snapshot) -> None:
    drill, desk = drill_of(snapshot), viewer.training()
    progress, actions = progress_in(drill), drill_actions(snapshot) if drill else {}
    if progress and not in_drill(snapshot) and desk.is_own_line:
        if not progress.finished:
            actions["begin"] = partial(desk.begin_next, snapshot.run)
            if viewer.may(Action.TRAIN):
                actions["quit"] = partial(open_dialog, "End the assessment?", end_assessment_form)
        elif viewer.reach() > Reach.EXAM:
            actions["result"] = partial(open_tab, "Your record")
    panel("drill", actions, drill=drill, progress=progress, steps=DrillStep, hint_cost=HINT, paused=snapshot.paused)


def drill_actions(snapshot: Snapshot) -> dict[str, Handler]:
    drill, actions = drill_of(snapshot), dict[str, Handler]()
    if viewer.may(Action.TRAIN):
        actions["skip"] = partial(viewer.submit, SkipToAlarm(snapshot.view.t))
        if snapshot.paused:
            actions["resume"] = partial(viewer.submit, SetPaused(False))
    if drill is None or drill.over:
        if drill and viewer.reach() > Reach.EXAM and viewer.may(Action.OPERATE):
            actions["debrief"] = partial(open_tab, "Debriefs")
        return actions
    if viewer.may(Action.TRAIN):
        actions["end"] = partial(open_dialog, "End the drill?", partial(_end_form, EndDrill()))
        if drill.verdict_hidden and not drill.exam:
            actions["hint"] = partial(viewer.submit, GiveHint())
    elif drill.self_paced and drill.first_alarm_t is not None and viewer.may(Action.OPERATE):
        actions["hand in"] = partial(open_dialog, "Hand this drill in?", partial(_end_form, HandIn(drill.first_run)))
    if drill.waits_for_trainee and viewer.may(Action.OPERATE):
        actions["resume"] = partial(viewer.submit, CarryOn())
    return actions | naming_action(drill)


def open_tab(name: str) -> None:
    """Go to this tab of the Training page."""
    st.session_state[WANTED_TAB] = name
    navigation.go("training")


def end_assessment_form() -> None:
    st.write("Drills under way are scored as they stand. Anyone who has drills left is recorded as not finished.")
    if st.button("End the assessment", type="primary"):
        conclude(partial(viewer.classroom().proctor.end, viewer.actor()))


def _end_form(ending: Control) -> None:
    st.write("It is scored as it stands. Unless the line is mended and running, that is not a pass.")
    if st.button("End it now", type="primary"):
        conclude(partial(viewer.submit, ending))
