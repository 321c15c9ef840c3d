"""Correcting and forgetting one item."""

from functools import partial

import streamlit as st

from agent.memory.episodes import NORMAL_AMPS
from agent.memory.items import Item, ItemKind
from agent.memory.strategy import STRATEGIES
from pages.runtime import viewer
from pages.runtime.dialogs import conclude, open_dialog
from pages.runtime.messages import as_markdown
from pages.widgets.causes import NamedCause, cause_box


def open_correction(item: Item) -> None:
    open_dialog(f"Correct {item.kind} {item.id}", partial(_correction_form, item))


def open_forgetting(item: Item) -> None:
    open_dialog(f"Forget {item.kind} {item.id}", partial(_forget_form, item))


def _correction_form(item: Item) -> None:
    def save() -> str:
        viewer.line().correct(item, named.cause or value, is_new=named.is_new, steps=named.steps)
        return f"Corrected. {_what_the_agent_keeps()}" if item.kind is ItemKind.EPISODE else "Corrected."

    st.text(item.text)
    named, value = NamedCause(), ""
    if item.kind is ItemKind.EPISODE:
        named = cause_box("The true cause", f"item-{item.id}")
    elif item.key == NORMAL_AMPS:
        value = st.text_input("The normal loaded current, in amps")
    else:
        value = st.text_area("What it should say", item.text)
    for earlier in reversed(viewer.line().superseded(item)):
        st.caption(as_markdown(f"Superseded: {earlier.text} ({earlier.source})"))
    if st.button("Save the correction", type="primary"):
        conclude(save)


def _what_the_agent_keeps() -> str:
    strategy = STRATEGIES[viewer.line().snapshot.agent.memory.strategy]
    if strategy.stores is ItemKind.EPISODE:
        return "The agent will weigh it when an incident like it comes."
    holds = f"Under {strategy.name} a prompt holds {strategy.about}"
    return f"{holds}. It has the correction only while that includes this incident."


def _forget_form(item: Item) -> None:
    def forget() -> str:
        viewer.line().forget(item)
        return "Forgotten."

    st.text(item.text)
    st.write(
        "It is erased, with its earlier versions and all that was made from it. "
        "The audit trail is kept, and so are past prompts in the ledger, as a record."
    )
    if st.button("Forget it", type="primary"):
        conclude(forget)
