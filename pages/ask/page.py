"""A private conversation about the line, the list of questions, a person's preferences, and the guardrails' tester."""

import streamlit as st

from pages.ask import chat, picker, side_panels
from pages.review import tickets

st.title("Ask")
talk, side = st.columns([2, 1], gap="medium")
with talk:
    chat.conversation()
with side:  # drawn second, so that it shows what the reply has just stored
    tickets.own_tickets(chat.thread().tickets)
    listed, yours, rules = st.tabs(["Questions", "Yours", "Rule tester"])
    with listed:
        picker.questions()
    with yours:
        side_panels.yours()
    with rules:
        side_panels.rule_tester()
