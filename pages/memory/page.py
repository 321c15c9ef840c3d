"""What the agent remembers, what each call was shown and cost, and a sandbox to try strategies in."""

import streamlit as st

from pages.memory import calls, contents, ledger, sandbox

TABS = {
    "What it remembers": contents.show,
    "Context of each call": calls.show,
    "Token ledger": ledger.show,
    "Sandbox": sandbox.show,
}

st.title("Memory")
for tab, show in zip(st.tabs(list(TABS), key="memory-tab", on_change="rerun"), TABS.values(), strict=True):
    if tab.open:
        with tab:
            show()
