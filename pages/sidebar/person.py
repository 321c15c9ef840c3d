"""The viewer's own part of the sidebar: their name, role and line."""

from functools import partial

import streamlit as st

from beltwatch.access.roles import MAX_NAME_CHARS, Role
from beltwatch.server.demo_lines import DEMO_PREFIX
from pages.runtime import Handler, as_markdown, close_dialog, conclude, dialog, show_error, viewer
from pages.widgets.panel import panel


def person_panel() -> None:
    actor, line = viewer.actor(), viewer.line_name()
    others = [name for name in viewer.lines() if name != line]
    actions: dict[str, Handler] = {}
    if not viewer.held_pass():
        actions = {"name": dialog("Your name", _name_form), "role": dialog("Act as", _role_form)}
    if len(others) == 1:
        actions[f"go {others[0]}"] = partial(_go_to, others[0])
    elif others:
        actions["line"] = dialog("Choose a line", _line_form)
    roles = [role for role in Role if role in actor.roles_on(line)]
    reviews = any(actor.roles_on(other) == {Role.REVIEWER} for other in others) and Role.OPERATOR in roles
    panel("person", actions, reviews=reviews, name=actor.name, roles=roles, line=line, others=others)


def wrong_line() -> None:
    """Say, in place of a page, that the URL names a line that is not running or is not this viewer's."""
    name, home = viewer.line_name(), viewer.lines()[0]
    missing = f"There is no line {name[:60]!r} that you may see on this server."
    show_error("That demo has ended, and its line has gone with it." if name.startswith(DEMO_PREFIX) else missing)
    if st.button(as_markdown(f"Go to {home}"), type="primary"):
        _go_to(home)


def _go_to(line: str) -> None:
    viewer.choose(line=line)
    close_dialog()


def _line_form() -> None:
    row = st.container(horizontal=True, gap="xsmall")
    for line in viewer.lines():
        if row.button(as_markdown(line), key=f"go-{line}", disabled=line == viewer.line_name()):
            _go_to(line)


def _role_form() -> None:
    st.caption(
        "Alone on this computer you have every role, and a drill hides its fault from you. Take one role to have only"
        " its rights and pages."
    )
    for role in (None, *Role):
        caption = role.capitalize() if role else "Everyone at once"
        if st.button(caption, width="stretch", disabled=role == viewer.choices().role):
            viewer.choose(role=role)
            close_dialog()


def _name_form() -> None:
    with st.form("name", border=False):
        name = st.text_input("Name", viewer.actor().name, max_chars=MAX_NAME_CHARS)
        st.caption("It is recorded with your commands, acknowledgements, notes and decisions.")
        if st.form_submit_button("Save", type="primary"):
            conclude(lambda: f"You are {viewer.set_name(name).name or 'unnamed'}.")
