"""People's records: the trainer's table and roster, and each person's own."""

from contextlib import suppress
from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from beltwatch.access.roles import MAX_NAME_CHARS, Action, Role
from beltwatch.errors import BadInput
from beltwatch.inputs.reading import listed
from beltwatch.inputs.rosters import read_roster, typed_roster
from beltwatch.reports.csv import table_csv
from beltwatch.reports.html import html_file
from beltwatch.training import debrief_report, record_report
from beltwatch.training.standings import PersonRecord
from pages.runtime import attempt, conclude, confirm, dialog, download, ok_button, open_dialog, viewer
from pages.training.debriefs import follow_drills
from pages.training.strip import practise_weak_spot
from pages.widgets.empty import empty
from pages.widgets.inputs import kept, remember, search_box
from pages.widgets.panel import panel
from pages.widgets.report import show_report

SHOWN = 100
_CHOSEN = "record-shown"


def show() -> None:
    follow_drills()
    records = viewer.training().records()
    chosen = next((record for record in records if record.person.id == st.session_state.get(_CHOSEN)), None)
    row = st.container(horizontal=True, vertical_alignment="center")
    if row.button("Add people…", icon=":material/person_add:", type="secondary" if records else "primary"):
        open_dialog("Add people to the roster", _add_form)
    if not records:
        text = "Add your trainees, and each gets a personal code and a record that lasts from class to class."
        empty("Nobody is on the roster yet.", text)
    elif viewer.is_projecting():
        empty("Hidden for the projector.", "Choose Show the answers, on the Class tab.")
    elif chosen:
        _one_person(row, chosen)
    else:
        _table(row, records)


def own_record() -> None:
    follow_drills()
    record, row = viewer.training().own_record(), st.container(horizontal=True, vertical_alignment="center")
    with row:
        weak_spots_button()
    if viewer.may(Action.TRAIN) and not record.debriefs:
        st.caption(
            f'Drills taken with no name are kept under the guest "{Role.OPERATOR}". '
            "To make them yours, give that guest your name under People."
        )
    _record(row, record)


def weak_spots_button() -> None:
    about = "A drill on a fault that you last failed, or else on one that you have not tried."
    if st.button("Practise my weak spots", icon=":material/target:", help=about):
        attempt(practise_weak_spot)


def _table(row: DeltaGenerator, records: list[PersonRecord]) -> None:
    site, people = viewer.site(), [record.person for record in records]
    report_on = partial(record_report.record_report, site)
    download(row, "Personal codes", "roster.csv", lambda: table_csv(record_report.roster_table(people)))
    download(row, "Table as CSV", "standings.csv", lambda: table_csv(record_report.standings_table(records)))
    download(row, "Print all", "records.html", lambda: html_file(*map(report_on, records)))
    row = st.container(horizontal=True, vertical_alignment="center")
    topics = list(record_report.TOPICS)
    topic = row.segmented_control(
        "Show", topics, default=topics[0], required=True, label_visibility="collapsed", **kept("topic")
    )
    text = search_box(row, "people")
    found = [record for record in records if text.casefold() in record.person.name.casefold()]
    rows = [(record.person, record_report.TOPICS[topic](record)) for record in found[:SHOWN]]
    columns = record_report.subjects(site, topic, records)
    opens = {f"open {person.id}": remember(_CHOSEN, person.id) for person, _ in rows}
    panel("standings", opens, rows=rows, columns=columns, arrows=record_report.ARROWS, more=len(found) - len(rows))


def _one_person(row: DeltaGenerator, record: PersonRecord) -> None:
    person = record.person
    row.button("Back to everyone", icon=":material/arrow_back:", on_click=remember(_CHOSEN, None))
    row.button("Name and code…", on_click=dialog("Name and code", _name_form, person.id))
    text = (
        f"This deletes the record, code and debriefs of {person.name}, and what Ask kept for them. It renames their "
        "line, and takes their name off commands, alarms, notes, tickets and partners' debriefs. It cannot be undone."
        "\n\nThe name stays on decisions made on a shared line, inside text that people typed, and in your backups."
    )
    erase = confirm("Erase this person?", text, "Erase", lambda: viewer.training().roster().erase(person.id))
    row.button("Erase…", on_click=erase)
    _record(row, record)


def _record(row: DeltaGenerator, record: PersonRecord) -> None:
    report = record_report.record_report(viewer.site(), record)
    download(row, "Print", "record.html", lambda: html_file(report))
    download(row, "Export as CSV", "record.csv", lambda: table_csv(debrief_report.results_table(record.debriefs)))
    show_report(report, key="record")


def _add_form() -> None:
    def add() -> str:
        entries = read_roster(file.getvalue(), file.name[:80], encoding).entries if file else []
        typed = typed_roster(text) if text.strip() or not file else []
        by_name = {entry.name.casefold(): entry for entry in (*typed, *entries)}
        return viewer.training().roster().add(list(by_name.values()))

    text = st.text_area("Names, one a line", max_chars=20_000)
    about = 'A column headed "Name", or "First name" and "Last name". A "Personal code" column is optional.'
    file = st.file_uploader("Or a CSV file", ["csv", "tsv", "txt"], max_upload_size=1, help=about)
    encoding = None
    if file:
        hint = "If letters look wrong below, give the file's own, such as cp1250."
        encoding = st.text_input("Encoding", max_chars=30, placeholder="Find from the file", help=hint).strip()
        with suppress(BadInput):  # adding them gives the reason
            roster = read_roster(file.getvalue(), file.name[:80], encoding)
            names = sorted((entry.name for entry in roster.entries), key=str.isascii)
            st.text(f"Read as {roster.encoding}: {listed(names)}.")
    st.caption("Each gets a personal code to join classes with. A guest of the same name keeps their results.")
    ok_button("Add them", add)


def _name_form(person_id: int) -> None:
    roster = viewer.training().roster()
    person = next((person for person in roster.people() if person.id == person_id), None)
    if person is None:
        return
    with st.form("rename", border=False):
        name = st.text_input("Name", person.name, max_chars=MAX_NAME_CHARS)
        if not person.code:
            st.caption("Give a guest the name of another person to join their two records. That cannot be undone.")
        if st.form_submit_button("Rename", type="primary"):
            conclude(roster.rename, person.id, name)
    st.text(f"Personal code: {person.code}" if person.code else "A guest has no personal code.")
    if st.button("Make a new code" if person.code else "Put them on the roster"):
        conclude(roster.new_code, person.id, stay_open=True)
