"""The four kinds of memory, with search, correct, forget, reset and export."""

import json
from collections.abc import Sequence
from functools import partial

import streamlit as st

from agent.advisories import MAKE_SAFE
from agent.episodes import NORMAL_AMPS
from agent.memory.items import POLICIES, Item, ItemKind
from beltwatch.access.roles import Action
from pages.widgets import trainer_forms, viewer
from pages.widgets.dialogs import conclude, open_dialog
from pages.widgets.feedback import as_markdown
from pages.widgets.listing import download
from pages.widgets.wording import check_needs, sentence
from sim.events import FIELD_CHECKS, day_and_clock

SHOWN = 8
NO_MATCH = "No match."


def show() -> None:
    line = viewer.line()
    held = line.items()
    row = st.container(horizontal=True, gap="xsmall")
    words = row.text_input(
        "Search memory", type="search", placeholder="Search memory", label_visibility="collapsed", live=True
    ).split()
    row.button("Refresh", icon=":material/refresh:")
    download(row, "Export", "memory.json", lambda: json.dumps(line.exported_memory(), indent=1))
    if viewer.may(Action.MANAGE_MEMORY) and row.button("Reset…", icon=":material/delete_sweep:"):
        open_dialog("Reset memory", trainer_forms.clear_memory)
    left, right = st.columns(2)
    with left:
        _working(words)
        _shelf("Episodic", ItemKind.EPISODE, held, words, "An incident becomes an episode once it has closed.")
    with right:
        _shelf("Semantic", ItemKind.FACT, held, words, "Facts come from measurements and from what people verify.")
        _procedural(words)
        for title, kind in (("Rolling summary", ItemKind.SUMMARY), ("Vector archive", ItemKind.EXCHANGE)):
            if any(item.kind is kind for item in held):
                _shelf(title, kind, held, words, "")


def _found(words: Sequence[str], *texts: str) -> bool:
    text = " ".join(texts).casefold()
    return all(word.casefold() in text for word in words)


def _working(words: Sequence[str]) -> None:
    agent = viewer.line().snapshot.agent
    lines, empty = agent.working, "Hidden for this drill." if agent.withheld else "No incident is open."
    with st.container(border=True, gap="xsmall", key="card-working"):
        st.subheader(f"Working · {len(lines)}", anchor=False)
        st.caption("The open incident, with repeats folded into counts. It lasts until the incident closes.")
        st.text("\n".join(each for each in lines if _found(words, each)) or (NO_MATCH if lines else empty))


def _shelf(title: str, kind: ItemKind, held: Sequence[Item], words: Sequence[str], empty: str) -> None:
    policy = POLICIES[kind]
    items = [item for item in reversed(held) if item.kind is kind]
    found = [item for item in items if _found(words, item.text, item.source)]
    with st.container(border=True, gap="xsmall", key=f"card-{kind}"):
        st.subheader(f"{title} · {len(items):,}", anchor=False)
        st.caption(
            f"Purpose: {policy.purpose.lower()}. At most {policy.cap:,}, for {policy.keep_days} days of line time."
        )
        for item in found[:SHOWN]:
            _item(item)
        if not found:
            st.text(NO_MATCH if items else f"None yet. {empty}")
        if len(found) > SHOWN:
            st.caption(f"The newest {SHOWN} of {len(found):,} are listed. Search for others, or export them all.")


def _item(item: Item) -> None:
    row = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False)
    with row.container(gap=None):
        st.text(item.text)
        valid = f"from {day_and_clock(item.t)[:-3]} until {day_and_clock(item.expires_t)[:-9]}"
        st.caption(as_markdown(f"Item {item.id} of {item.owner} · {item.source} · {valid}"))
    if not viewer.may(Action.MANAGE_MEMORY):
        return
    if item.kind is not ItemKind.EXCHANGE and row.button("Correct", key=f"correct-{item.id}"):
        open_dialog(f"Correct {item.kind} {item.id}", partial(_correction_form, item))
    if row.button("Forget", key=f"forget-{item.id}"):
        open_dialog(f"Forget {item.kind} {item.id}", partial(_forget_form, item))


def _correction_form(item: Item) -> None:
    def save() -> str:
        viewer.line().correct(item, value or "")
        return "Corrected. The next prompt has the new version."

    st.text(item.text)
    if item.kind is ItemKind.EPISODE:
        value = st.selectbox(
            "The true cause",
            list(viewer.catalogue().causes),
            None,
            lambda cause: sentence(viewer.catalogue().label(cause)),
        )
    elif item.key == NORMAL_AMPS:
        value = st.text_input("The normal loaded current, in amps")
    else:
        value = st.text_area("What it should say", item.text)
    for earlier in reversed(viewer.line().superseded(item)):
        st.caption(as_markdown(f"Superseded: {earlier.text} ({earlier.source})"))
    if st.button("Save the correction", type="primary"):
        conclude(save)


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


def _procedural(words: Sequence[str]) -> None:
    playbooks = {
        sentence(cause.label): "\n".join(f"{n}. {step}" for n, step in enumerate((MAKE_SAFE, *cause.steps), start=1))
        for cause in viewer.catalogue().causes.values()
    }
    tools = {"Field checks": "\n".join(f"{each.label} ({check_needs(each)})" for each in FIELD_CHECKS.values())}
    found = {name: text for name, text in (playbooks | tools).items() if _found(words, name, text)}
    with st.container(border=True, gap="xsmall", key="card-procedural"):
        st.subheader(f"Procedural · {len(playbooks) + len(tools)}", anchor=False)
        st.caption("Playbooks and tools. They come with Beltwatch, and the agent cannot change them.")
        name = st.selectbox("Playbook or tools", list(found), label_visibility="collapsed", placeholder=NO_MATCH)
        if name:
            st.text(found[name])
