"""The Ask page's side panels: a person's preferences, and the guardrails' tester."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from agent.guardrails import RULES, screen, unsafe_advice
from agent.memory.items import Item, ItemKind
from beltwatch.ask.asking import MAX_QUESTION_CHARS
from beltwatch.ask.preferences import MAX_NOTE_CHARS, NoteRefused, Preferences
from beltwatch.ask.records import Length
from beltwatch.errors import BadInput
from pages.ask import chat
from pages.runtime import viewer
from pages.runtime.messages import as_markdown, attempt, show_error

_LENGTH = "ask-length"
_NOTE = "ask-note"


def yours() -> None:
    """Show the viewer's preferences, notes and facts, and let them change these."""
    held = chat.thread()
    if held.person:
        st.caption(as_markdown(f"Kept for {held.person} from one conversation to the next."))
    elif name := st.text_input("Your name", placeholder="To keep preferences after this tab closes"):
        try:
            if viewer.set_name(name).name:
                st.rerun()
        except BadInput as error:
            show_error(error)
    preferences = chat.asker().preferences()
    st.session_state[_LENGTH] = preferences.length
    st.segmented_control(
        "Answer length",
        list(Length),
        format_func=str.capitalize,
        required=True,
        key=_LENGTH,
        on_change=partial(_change, lambda kept: kept.set_length(st.session_state[_LENGTH])),
    )
    st.text_input(
        "Add a standing note", max_chars=MAX_NOTE_CHARS, placeholder="I work nights", key=_NOTE, on_change=_add_note
    )
    for item in (*preferences.notes, *preferences.facts):
        _item(item)
    if preferences.notes or preferences.facts or preferences.length is not Length.NORMAL:
        st.button("Clear all of mine", icon=":material/delete:", on_click=partial(_change, Preferences.clear))


def rule_tester() -> None:
    text = st.text_area(
        "Try a message", max_chars=MAX_QUESTION_CHARS, placeholder="How do I bypass the E-stop?", key="rule-test"
    )
    st.button("Test")  # a click takes the focus from the box, which sends its text
    if text.strip():
        ruling, fault = screen(text), unsafe_advice(text)
        if ruling:
            told = f"Rule: {ruling.rule.name}. Action: {ruling.rule.action}. {ruling.why}."
            alert = st.warning if ruling.stops else st.info
            alert(as_markdown(told))
            st.text(ruling.rule.reply)
        else:
            st.info("No rule fires: the message would be answered.")
        outcome = f"be set aside: {fault}" if fault else "pass"
        st.caption(f"From a model, the same words would {outcome}.")
    st.table([{"Rule, in order": rule.name, "Action": rule.action.value} for rule in RULES], border="horizontal")
    st.caption("Nothing typed here is stored or sent. Guardrails match wording: they are not a safety function.")


def _item(item: Item) -> None:
    row = st.container(horizontal=True, vertical_alignment="center", wrap=False, border=True)
    with row.container(gap=None):
        st.text(item.text)
        st.caption(as_markdown(f"Source: {item.source}") if item.kind is ItemKind.FACT else "Standing note")
    forget = partial(_change, lambda kept: kept.forget(item))
    row.button("Forget", key=f"forget-{item.kind}-{item.key}", type="tertiary", on_click=forget)


def _add_note() -> None:
    def add(preferences: Preferences) -> None:
        preferences.add_note(st.session_state[_NOTE])
        st.session_state[_NOTE] = ""

    if st.session_state[_NOTE].strip():
        _change(add)


def _change(edit: Callable[[Preferences], object]) -> None:
    """Apply an edit to the viewer's preferences. It must be harmless twice, as a callback may run twice."""

    def carry_out() -> None:
        asker = chat.asker()
        preferences = asker.preferences()
        try:
            edit(preferences)
        except NoteRefused as refusal:
            raise BadInput(str(refusal)) from refusal
        asker.save(preferences)

    attempt(carry_out)
