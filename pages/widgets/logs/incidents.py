"""A log's incidents, each beside the earlier one that is most like it."""

from typing import Any

import streamlit as st

from beltwatch.errors import checked_text
from beltwatch.history import report
from beltwatch.history.analysis import Analysis
from beltwatch.history.incidents import LogIncidents, NamedCauses
from pages.widgets.feedback import attempt
from pages.widgets.logs.session import Upload, heading, show

SHOWN = 1_000
MAX_CAUSE_CHARS = 60


def draw(upload: Upload, analysis: Analysis, history: LogIncidents) -> None:
    hint = f"A machine's alarms until {analysis.gap_s:g} s pass without one. Tick a row to look into it."
    heading("Incidents", upload, analysis, "incidents", hint)
    row = st.container(horizontal=True, vertical_alignment="center")
    label = "Search by machine, code or text"
    text = row.text_input(label, type="search", placeholder=label, label_visibility="collapsed", width=340).strip()
    found = report.matching(analysis, text)
    pages = -(-len(found) // SHOWN)
    page = 0
    if pages > 1:
        starts = analysis.log.all_shown(history.first_rows[found[::SHOWN]])
        page = row.selectbox(
            "From", range(pages), format_func=lambda n: f"From {starts[n]}", label_visibility="collapsed", width=260
        )
    row.caption(f"{len(found):,} of {len(history):,}")
    listed, key = found[page * SHOWN :][:SHOWN], f"incident-{upload.serial}"
    table = f"incidents-{upload.serial}-{page}-{text}"

    def select() -> None:
        for place in st.session_state[table].selection.rows:
            st.session_state[key] = int(listed[place]) + 1

    listing = report.incidents(analysis, upload.named, listed)
    picking: dict[str, Any] = {"key": table, "on_select": select, "selection_mode": "single-row"}
    show(listing, "Incidents in time order", empty="No incident matches.", rows=7, **picking)
    st.session_state.setdefault(key, int(history.seen_before.astype(bool).argmax()) + 1)  # the first repeat
    _one(upload, analysis, history, key)


def _one(upload: Upload, analysis: Analysis, history: LogIncidents, key: str) -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    incident = row.number_input("Incident", 1, len(history), key=key, width=150) - 1
    cause = row.text_input(
        "Its cause, if you know it",
        upload.named.get(incident, ""),
        MAX_CAUSE_CHARS,
        key=f"cause-{upload.serial}-{incident}",
        placeholder="Later incidents like it will cite this",
    )

    def name() -> str:
        upload.named.pop(incident, None)
        if words := checked_text(cause, "cause", MAX_CAUSE_CHARS):
            upload.named[incident] = words
        return f"The cause of incident {incident + 1} is {'noted' if words else 'cleared'}."

    if row.button("Name the cause") and attempt(name):
        st.rerun()
    seen, like = int(history.seen_before[incident]), int(history.most_like[incident])
    words = NamedCauses(analysis.log, history, upload.named).words(incident)
    this, earlier = st.columns(2)
    with this:
        recurrence = f"seen {report.counted(seen, 'time')} before" if seen else "not seen before"
        st.text(
            f"Incident {incident + 1}: {recurrence}. " + (f"Cause: {words}" if words else "No cause has been named.")
        )
        show(report.alarms(analysis, history.rows_of(incident)[:SHOWN]), "This incident's alarms", rows=6)
    if like >= 0:
        with earlier:
            st.text(f"Most like incident {like + 1}, with a likeness of {history.likeness[incident]:.0%}.")
            show(report.alarms(analysis, history.rows_of(like)[:SHOWN]), "The earlier incident's alarms", rows=6)
