"""What the agent remembers, what each call was shown and cost, and a sandbox to try strategies in."""

import streamlit as st

from pages.widgets import viewer
from pages.widgets.memory import calls, kinds, ledger, sandbox

TABS = {
    "What it remembers": kinds.show,
    "Context of each call": calls.show,
    "Token ledger": ledger.show,
    "Sandbox": sandbox.show,
}

st.title("Memory")
if viewer.line().snapshot.agent.withheld:
    st.info(f"What the agent has made of this drill shows here {viewer.until_shown()}.")
for tab, show in zip(st.tabs(list(TABS), key="memory-tab", on_change="rerun"), TABS.values(), strict=True):
    if tab.open:
        with tab:
            show()
