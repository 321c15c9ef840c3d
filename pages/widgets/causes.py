"""Naming an incident's true cause: one that is known, or a new one with its steps."""

from dataclasses import dataclass

import streamlit as st

from agent.catalogue import Catalogue
from agent.memory.naming import MAX_STEP_CHARS, MAX_STEPS
from beltwatch.reports.wording import capitalised
from pages.runtime import viewer
from pages.runtime.messages import as_markdown
from pages.runtime.polling import polled


@dataclass(frozen=True, slots=True)
class NamedCause:
    cause: str | None = None
    is_new: bool = False
    steps: tuple[str, ...] = ()


def cause_box(label: str, key: str, *, other_than: str | None = None, known: Catalogue | None = None) -> NamedCause:
    """Among the causes that are `known`, or else those of the viewer's line."""
    if known is None:
        line = viewer.line()
        known = next(iter(polled("known-causes", lambda: [line.causes()], changed_by=(line.name, key))), line.catalogue)
    options = {capitalised(known.label(each)): each for each in known.causes if each != other_than}
    hint = "Choose one, or type a new cause"
    chosen = st.selectbox(label, options, None, key=f"cause-{key}", placeholder=hint, accept_new_options=True)
    cause = chosen and (known.key_for(chosen) or chosen)
    if not cause or (cause in known.causes and not known.is_taught(cause)):
        return NamedCause(cause)
    if is_new := cause not in known.causes:
        st.caption(as_markdown(f"“{cause}” is a new cause. The agent will know it here by how this incident looked."))
    about = "Steps to put it right, one a line (optional)" if is_new else "New steps for it, one a line (optional)"
    steps = st.text_area(about, key=f"steps-{key}", height=68, max_chars=MAX_STEPS * MAX_STEP_CHARS)
    return NamedCause(cause, is_new, tuple(steps.splitlines()))
