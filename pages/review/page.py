"""The queue of advisories, the evidence for each, and the record of decisions."""

from functools import partial

import streamlit as st

from beltwatch.server.viewed_line import Reach
from pages.review import advisories, tickets
from pages.runtime import viewer
from pages.widgets.empty import closed
from pages.widgets.inputs import show_tabs

tabs = {"Advisories": advisories.desk, "Tickets": tickets.desk, "Audit trail": advisories.audit_trail}
if viewer.reach() is not Reach.ALL:
    tabs["Advisories"] = tabs["Audit trail"] = partial(closed, "Advisories and decisions")

st.title("Review")
show_tabs(tabs, "review-tab")
