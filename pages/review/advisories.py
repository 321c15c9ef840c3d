"""The Review page's queue of advisories, and its audit trail."""

from functools import partial

import streamlit as st

from beltwatch.access.roles import Action
from beltwatch.errors import BadInput
from beltwatch.reports.csv import table_csv
from beltwatch.review.exports import advisories_table, audit_table
from beltwatch.store.records import Advisory, Status
from pages.memory.calls import prompt_and_reply
from pages.review.decision import advice_panel, decision_form, was_deciding, withdrawal_form
from pages.runtime import viewer
from pages.runtime.dialogs import open_dialog
from pages.runtime.downloads import download
from pages.runtime.fragments import fragment
from pages.widgets.empty import empty, fill_actions
from pages.widgets.inputs import search_and_export
from pages.widgets.panel import panel
from pages.widgets.signal_chart import signal_chart

SHOWN = 50
SHOWN_ENTRIES = 100
PAST = (Status.APPROVED, Status.REJECTED, Status.SUPERSEDED)
_CHOSEN = "advisory-in-review"


def desk() -> None:
    search = viewer.line().advisories
    _desk(search_and_export("advisories", lambda text: table_csv(advisories_table(search(text=text, limit=None)))))


@fragment(every_s=2)
def _desk(text: str) -> None:
    """Show the queue and one advisory. The queue follows the store, but only the reviewer changes the advisory."""
    queue, detail = st.columns([1, 3.3])
    with queue:
        chosen = _queue(text)
    with detail:
        if chosen:
            _detail(chosen)
        else:
            empty(
                "Nothing to review.",
                "When several signs agree, the agent's advice waits here for a decision.",
                fill_actions(),
            )


def _queue(text: str) -> Advisory | None:
    """Show the queue, and return the advisory that is chosen in it."""
    search = viewer.line().advisories
    waiting = search(text=text, statuses=(Status.WAITING,), limit=SHOWN)
    past = search(text=text, statuses=PAST, limit=SHOWN)
    listed = [*waiting, *past]
    chosen = _chosen() or next(iter(listed), None)
    _choose(chosen.id if chosen else None)
    panel(
        "queue",
        {f"open {advisory.id}": partial(_choose, advisory.id) for advisory in listed},
        groups=[
            ("Waiting", waiting, "No match." if text else "The queue is empty."),
            ("History", past, "No match." if text else "No decisions yet."),
        ],
        chosen=chosen.id if chosen else None,
    )
    if SHOWN in (len(waiting), len(past)):
        st.caption(f"The newest {SHOWN} are listed. Search for older ones, or export them all.")
    return chosen


def _chosen() -> Advisory | None:
    chosen = st.session_state.get(f"{_CHOSEN}-{viewer.line_name()}")
    try:
        return viewer.line().advisory(chosen) if chosen else None
    except BadInput:  # a rewound drill has hidden it again
        return None


def _choose(advisory_id: int | None) -> None:
    st.session_state[f"{_CHOSEN}-{viewer.line_name()}"] = advisory_id


def _detail(advisory: Advisory) -> None:
    line = viewer.line()
    advice, evidence = st.columns(2)
    with advice:
        advice_panel(advisory, go_to=_choose, key="advice")
        if not advisory.decided_by or was_deciding(advisory):
            decision_form(advisory)
        may_withdraw = advisory.decided_by and viewer.may(Action.DECIDE)
        if may_withdraw and st.button("Withdraw the decision…", key=f"withdraw-{advisory.id}-{advisory.version}"):
            open_dialog(f"Withdraw the decision on advisory {advisory.id}", partial(withdrawal_form, advisory))
    with evidence:
        signal_chart(line.advisory_signals(advisory), key="advisory-signals", height=310, revision=advisory.id)
        panel("evidence", advice=advisory.advice)
    prompt = st.expander("The exact prompt and reply", key="prompt", on_change="rerun")
    if prompt.open:
        with prompt:
            if call := line.advisory_call(advisory):
                prompt_and_reply(call, advisory.advice.reasoner)
            else:
                st.caption("This prompt is no longer kept.")
    trail = st.expander("This advisory's audit trail", key="trail", on_change="rerun")
    if trail.open:
        with trail:
            panel("audit", entries=line.audit(advisory.id))


def audit_trail() -> None:
    line = viewer.line()
    row = st.container(horizontal=True, vertical_alignment="center")
    row.caption("Who did what, when and why. Entries are only ever added.")
    download(row, "CSV", "audit.csv", lambda: table_csv(audit_table(line.audit())))
    _latest_entries()


@fragment(every_s=3)
def _latest_entries() -> None:
    entries = viewer.line().audit(limit=SHOWN_ENTRIES)
    if not entries:
        empty(
            "Nothing has been decided yet.",
            "Each advisory, decision and change to memory is listed here.",
            fill_actions(),
        )
        return
    panel("audit", entries=entries)
    if len(entries) == SHOWN_ENTRIES:
        st.caption(f"These are the newest {SHOWN_ENTRIES}. The CSV has them all.")
