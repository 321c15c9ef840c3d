"""The drill on the live page: where the trainee is in the sequence, and what each person can do next."""

from functools import partial

import streamlit as st

from beltwatch.access.roles import Action
from beltwatch.live.controls import SetPaused
from beltwatch.live.rewinder import SkipToAlarm
from beltwatch.live.snapshot import Snapshot
from beltwatch.training.controls import EndDrill, GiveHint, NameCause
from beltwatch.training.drill import DrillStep, drill_of
from beltwatch.training.scoring import HINT, WRONG_CAUSE
from pages.widgets import places, viewer
from pages.widgets.dialogs import conclude, open_dialog
from pages.widgets.feedback import as_markdown
from pages.widgets.frontend import Handler
from pages.widgets.panel import panel
from pages.widgets.wording import sentence

NO_FAULT = "no fault"
WANTS_DEBRIEF = "wants-debrief"


def drill_strip(snapshot: Snapshot) -> None:
    drill = drill_of(snapshot)
    actions = drill_actions(snapshot) if drill else {}
    panel("drill", actions, drill=drill, steps=DrillStep, hint_cost=HINT, paused=snapshot.paused)


def drill_actions(snapshot: Snapshot) -> dict[str, Handler]:
    drill, actions = drill_of(snapshot), dict[str, Handler]()
    if viewer.may(Action.TRAIN):
        actions["skip"] = partial(viewer.submit, SkipToAlarm(snapshot.view.t))
        if snapshot.paused:
            actions["resume"] = partial(viewer.submit, SetPaused(False))
    if drill and drill.over:
        return actions | {"debrief": _open_debrief}
    if drill and viewer.may(Action.OPERATE):
        actions["name"] = partial(open_dialog, "What is wrong?", _name_form)
    if drill and viewer.may(Action.TRAIN):
        actions["end"] = partial(open_dialog, "End the drill?", _end_form)
        if drill.verdict_hidden:
            actions["hint"] = partial(viewer.submit, GiveHint())
    return actions


def _open_debrief() -> None:
    st.session_state[WANTS_DEBRIEF] = True
    places.go("training")


def _name_form() -> None:
    site = viewer.line().site
    causes = {kind: sentence(site.catalogue.label(kind)) for kind in site.rows} | {
        NO_FAULT: "Nothing is wrong with the line"
    }
    question = f"A wrong answer costs {WRONG_CAUSE} points. You can name another later."
    choice = st.radio(question, list(causes), index=None, format_func=lambda kind: as_markdown(causes[kind]))
    if st.button("Name it", type="primary", disabled=choice is None) and choice:
        conclude(partial(viewer.submit, NameCause(None if choice == NO_FAULT else choice)))


def _end_form() -> None:
    st.write("It is scored as it stands, and the debrief shows the fault. Left alone, it ends once the line runs well.")
    if st.button("End it now", type="primary"):
        conclude(partial(viewer.submit, EndDrill()))
