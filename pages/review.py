"""The queue of advisories, the evidence for each, and the record of decisions."""

import streamlit as st

from pages.widgets import reviewing

st.title("Review")
advisories, audit = st.tabs(["Advisories", "Audit trail"], key="review-tab", on_change="rerun")
if advisories.open:
    with advisories:
        reviewing.desk()
if audit.open:
    with audit:
        reviewing.audit_trail()
