"""The dialogs that the sidebar opens."""

from dataclasses import replace
from functools import partial

import streamlit as st

from agent.memory.settings import MAX_WINDOW, MIN_PROMPT_TOKENS, MemorySettings
from beltwatch.errors import BadInput
from beltwatch.live.controls import NewRun, SetMemory, SetModel
from beltwatch.live.driver import MAX_SEED
from beltwatch.settings import example_model
from pages.runtime import viewer
from pages.runtime.dialogs import conclude
from sim.scenario import scenario_names


def new_run(after_run: int) -> None:
    scenario = st.selectbox("Scenario", scenario_names(), index=None, placeholder="A line with nothing wrong")
    seed = st.number_input(
        "Seed", 0, MAX_SEED - 1, None, placeholder="Any", help="The same seed gives the same parcels."
    )
    st.caption("The line starts afresh on the same clock. The agent keeps its memory.")
    if st.button("Start the run", type="primary"):
        conclude(partial(viewer.submit, NewRun(after_run, scenario, seed)))


def memory_limits(settings: MemorySettings) -> None:
    budget = st.number_input("Budget of layered, in tokens", MIN_PROMPT_TOKENS, None, settings.budget_tokens, 100)
    limit = st.number_input("Context limit, in tokens (0 is unlimited)", 0, None, settings.context_limit_tokens, 500)
    window = st.number_input("Exchanges that window, summary and vector keep", 1, MAX_WINDOW, settings.window)

    def apply() -> str:
        try:
            changed = replace(settings, budget_tokens=budget, context_limit_tokens=limit, window=window)
        except ValueError as error:
            raise BadInput(str(error)) from error
        return viewer.submit(SetMemory(changed))

    if st.button("Apply", type="primary"):
        conclude(apply)


def model(current: str | None) -> None:
    with st.form("model", border=False):
        name = st.text_input("Model name", current or "", placeholder=f"Such as {example_model()}")
        st.caption(
            "Leave it empty for the built-in reasoner, which needs no key or network. "
            "A model is reached through the server's `OPENAI_BASE_URL` and `OPENAI_API_KEY`."
        )
        if st.form_submit_button("Apply", type="primary"):
            conclude(partial(viewer.submit, SetModel(name.strip() or None)))


def clear_memory() -> None:
    def clear() -> str:
        viewer.line().reset_memory()
        return "The agent's memory of this line is cleared."

    st.write(
        "The agent forgets every incident, fact and correction on this line, and this cannot be undone. "
        "Advisories, decisions and the audit trail are kept."
    )
    if st.button("Forget everything", type="primary"):
        conclude(clear)
