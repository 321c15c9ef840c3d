"""Drills, the class and debriefs. Those who are not trainers have only their debriefs here."""

import streamlit as st

from beltwatch.access.roles import Action
from pages.widgets import viewer
from pages.widgets.training import classroom, debriefs, drills, strip

TABS = {"Drill": drills.show, "Class": classroom.show, "Debriefs": debriefs.show}

st.title("Training")
if st.session_state.pop(strip.WANTS_DEBRIEF, False):
    st.session_state["training-tab"] = "Debriefs"
if viewer.may(Action.TRAIN):
    for tab, show in zip(st.tabs(list(TABS), key="training-tab", on_change="rerun"), TABS.values(), strict=True):
        if tab.open:
            with tab:
                show()
else:
    debriefs.show()
