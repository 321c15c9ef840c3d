"""Naming an incident's true cause: one that is known, or a new one with its steps."""

from dataclasses import dataclass

import streamlit as st

from agent.catalogue import Catalogue
from agent.memory.naming import MAX_STEP_CHARS, MAX_STEPS
from beltwatch.reports.wording import capitalised
from pages.runtime import as_markdown, viewer


@dataclass(frozen=True, slots=True)
class NamedCause:
    cause: str | None = None
    is_new: bool = False
    steps: tuple[str, ...] = ()


def cause_box(label: str, key: str, *, other_than: str | None = None, known: Catalogue | None = None) -> NamedCause:
    """Ask for a cause: one of those `known` (by default the line's), or a new one with its steps."""
    if known is None:
        line = viewer.line()
        known = viewer.polled("known-causes", line.causes, changed_by=(line.name, key), default=line.catalogue)
    options = {capitalised(known.label(cause)): cause for cause in known.causes if cause != other_than}
    hint = "Choose one, or type a new cause"
    chosen = st.selectbox(label, options, None, key=f"cause-{key}", placeholder=hint, accept_new_options=True)
    if not chosen:
        return NamedCause()
    cause = known.key_for(chosen) or chosen
    is_new = cause not in known.causes
    if not (is_new or known.is_taught(cause)):
        return NamedCause(cause)
    if is_new:
        st.caption(as_markdown(f"“{cause}” is a new cause. The agent will know it here by how this incident looked."))
    about = "Steps to put it right, one a line (optional)" if is_new else "New steps for it, one a line (optional)"
    steps = st.text_area(about, key=f"steps-{key}", height=68, max_chars=MAX_STEPS * MAX_STEP_CHARS)
    return NamedCause(cause, is_new, tuple(steps.splitlines()))
