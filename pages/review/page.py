"""The queue of advisories, the evidence for each, and the record of decisions."""

import streamlit as st

from beltwatch.server.viewed_line import Reach
from pages.review import advisories, tickets
from pages.runtime import viewer
from pages.widgets.empty import closed

TABS = {"Advisories": advisories.desk, "Tickets": tickets.desk, "Audit trail": advisories.audit_trail}

st.title("Review")
for tab, draw in zip(st.tabs(list(TABS), key="review-tab", on_change="rerun"), TABS.values(), strict=True):
    if tab.open:
        with tab:
            if draw is tickets.desk or viewer.reach() is Reach.ALL:
                draw()
            else:
                closed("Advisories and decisions")
