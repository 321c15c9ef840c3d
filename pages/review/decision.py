"""Approving, rejecting and withdrawing. A form is tied to the advisory that the reviewer has read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial

import streamlit as st

from beltwatch.access.roles import Action
from beltwatch.reports.wording import capitalised
from beltwatch.store.records import Advisory, Status
from pages.runtime import viewer
from pages.runtime.dialogs import conclude, open_dialog, show_refusal
from pages.runtime.fragments import fragment
from pages.runtime.messages import as_markdown, focus_on, show_error
from pages.widgets.causes import NamedCause, cause_box
from pages.widgets.panel import panel

_READING = "advisory-in-dialog"
_SEEN = "advisory-seen-waiting"


class Choice(StrEnum):
    APPROVE = "approve"
    REJECT = "reject"


_REASON_LABELS: dict[tuple[Choice, ...], str] = {
    (Choice.APPROVE,): "Note (optional)",
    (Choice.REJECT,): "Reason (optional if you name the true cause)",
    tuple(Choice): "Reason or note (to reject, give this or the true cause)",
}


def open_decision(advisory: Advisory, choice: Choice) -> None:
    _show_in_dialog(advisory.id)
    open_dialog(f"{capitalised(choice)} this advice?", partial(_dialog, choice), "medium")


def _show_in_dialog(advisory_id: int) -> None:
    st.session_state[_READING] = advisory_id


@fragment(every_s=1)
def _dialog(choice: Choice) -> None:
    advisory = viewer.line().advisory(st.session_state[_READING])
    advice, form = st.columns([3, 2])  # side by side, so that the button is in view on a laptop
    with advice:
        advice_panel(advisory, go_to=_show_in_dialog, key="advice-in-dialog")
    with form:
        decision_form(advisory, (choice,))


def advice_panel(advisory: Advisory, *, go_to: Callable[[int], None], key: str) -> None:
    """Show the advice and its status. Advice that has been replaced stays on show until the reviewer moves on."""
    line = viewer.line()
    successor = line.advisory(advisory.replaced_by) if advisory.replaced_by else None
    actions = {f"read {successor.id}": partial(go_to, successor.id)} if successor else {}
    latest = line.last_verdict(advisory)
    panel("advice", actions, key=key, advisory=advisory, successor=successor, latest=latest)


def was_deciding(advisory: Advisory) -> bool:
    """Whether this viewer has had this advisory's form open. If someone else decides first, the form stays."""
    seen_id, _ = st.session_state.get(_SEEN, (None, None))
    return bool(seen_id == advisory.id and f"reason-{_form_key(advisory)}" in st.session_state)


def _form_key(advisory: Advisory) -> str:
    return f"{advisory.line}-{advisory.incident}-{st.session_state.get('decisions-made', 0)}"


def decision_form(advisory: Advisory, choices: Sequence[Choice] = tuple(Choice)) -> None:
    """Show the form that approves or rejects an advisory.

    The boxes are keyed by incident and the buttons by advisory, so a new diagnosis keeps the text and not the click.
    """
    if not viewer.actor().may(Action.DECIDE, advisory.line):
        st.caption("Only a reviewer of this line may decide.")
        return
    key = _form_key(advisory)
    version = st.session_state[_SEEN][1] if was_deciding(advisory) else advisory.version  # as last drawn
    st.session_state[_SEEN] = advisory.id, advisory.version
    name = viewer.name_box(f"name-{key}")
    reason = st.text_area(_REASON_LABELS[tuple(choices)], key=f"reason-{key}", height=68)
    cause = NamedCause()
    if Choice.REJECT in choices:
        cause = cause_box("True cause, if you reject and know it", key, other_than=advisory.advice.cause)
    st.caption(as_markdown(f"You are deciding on: {advisory.advice.title}."))  # the panel may load later
    row = st.container(horizontal=True)
    for choice in choices:
        if row.button(
            f"{capitalised(choice)} advisory {advisory.id}",
            key=f"{choice}-{advisory.id}",
            type="primary" if choice == choices[0] else "secondary",
            disabled=advisory.status != Status.WAITING,
        ):
            conclude(partial(_decide, replace(advisory, version=version), choice, name, reason, cause), key=key)
    if advisory.decided_by:
        show_error(f"{advisory.decided_by} decided first: advisory {advisory.id} is already {advisory.status}.")
    else:
        show_refusal(key)


def _decide(advisory: Advisory, choice: Choice, name: str, reason: str, named: NamedCause) -> str:
    desk, actor = viewer.desk(), viewer.set_name(name)
    if choice == Choice.APPROVE:
        desk.approve(actor, advisory.id, reason, version=advisory.version)
    else:
        desk.reject(
            actor, advisory.id, reason, named.cause, is_new=named.is_new, steps=named.steps, version=advisory.version
        )
    st.session_state["decisions-made"] = st.session_state.get("decisions-made", 0) + 1  # empties the boxes
    del st.session_state[_SEEN]
    if choice == Choice.APPROVE:
        focus_on(".checklist")
        return f"Advisory {advisory.id} is approved. Its steps go to the operator; the line itself is unchanged."
    return f"Advisory {advisory.id} is rejected."


def withdrawal_form(advisory: Advisory) -> None:
    st.text(f"{advisory.decided_by} {advisory.status} it. {advisory.reason}")
    name = viewer.name_box("name-withdrawal")
    reason = st.text_area("Reason", height=68, placeholder="The decision and its withdrawal both stay on record")

    def withdraw() -> str:
        viewer.desk().withdraw(viewer.set_name(name), advisory.id, reason, version=advisory.version)
        return f"The decision on advisory {advisory.id} is withdrawn."

    if st.button("Withdraw", type="primary"):
        conclude(withdraw)
