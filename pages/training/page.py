"""Drills, the class, assessments, people's records and debriefs. A trainee has only their own record and debriefs."""

import streamlit as st

from beltwatch.access.roles import Action
from pages.runtime import viewer
from pages.training import assessments, classroom, debriefs, drills, people, strip
from pages.widgets.inputs import show_tabs

TRAINERS = {"Drill": drills.show, "Class": classroom.show, "Assessments": assessments.show, "People": people.show}
tabs = (TRAINERS if viewer.may(Action.TRAIN) else {}) | {"Debriefs": debriefs.show}
if viewer.training().is_own_line:
    tabs["Your record"] = people.own_record

st.title("Training")
if (wanted := st.session_state.pop(strip.WANTED_TAB, None)) in tabs:
    st.session_state["training-tab"] = wanted
show_tabs(tabs, "training-tab")
