"""How the file was read, and the form that changes it."""

from dataclasses import replace

import streamlit as st

from beltwatch.history import report
from beltwatch.history.uploads import Opened
from beltwatch.inputs.logs.records import ColumnRole, TimeUnit
from pages.widgets.logs.session import Upload, heading, show

ROLES = {
    ColumnRole.TIME: ("Time", "One column, or the date and then the time of day."),
    ColumnRole.CODE: ("Code", "What tells one alarm from another. Two columns are joined."),
    ColumnRole.TEXT: ("Text", "The alarm in words."),
    ColumnRole.MACHINE: ("Machine", "Each machine has its own incidents and memory."),
    ColumnRole.STATE: ("State", "Says whether a row is an activation. With none, every row is one."),
    ColumnRole.END: ("End", "When the alarm returned to normal."),
}
FOUND = "Find from the file"
ORDERS = {None: FOUND, True: "Day first", False: "Month first"}


def draw(upload: Upload, opened: Opened) -> None:
    _form(upload, opened)
    if not opened.preview.empty:
        st.subheader("The first rows", anchor=False)
        st.dataframe(opened.preview, hide_index=True, alt="The file's first rows")
    if analysis := opened.analysis:
        heading("Skipped rows", upload, analysis, "skipped")
        show(report.skip_reasons(analysis), "Skipped rows by reason", empty="No row was skipped.")
        heading("The alarms that were counted", upload, analysis, "alarms")


def _form(upload: Upload, opened: Opened) -> None:
    was, headers = upload.choices, list(opened.preview.columns)
    with st.form(f"reading-{upload.serial}"):
        picked = {
            role: tuple(cell.multiselect(label, headers, opened.columns.get(role), placeholder="None", help=hint))
            for cell, (role, (label, hint)) in zip([*st.columns(3), *st.columns(3)], ROLES.items(), strict=True)
        }
        order, unit, column, values, gap, source = st.columns(6)
        day_first = order.selectbox("Dates", list(ORDERS.values()), list(ORDERS).index(was.day_first))
        units = [FOUND, *TimeUnit]
        time_unit = unit.selectbox("Times as numbers", units, units.index(was.time_unit or FOUND))
        filtered = next((headers.index(name) for name, _ in was.where if name in headers), None)
        where = column.selectbox("Count only rows where", headers, filtered, placeholder="Every row")
        given = [value for _, value in was.where]
        equals = values.multiselect("is one of", given, given, accept_new_options=True, placeholder="Type a value")
        gap_s = gap.number_input("Incident gap, seconds", 1.0, 1e7, upload.gap_s, 60.0, "%g")
        sheet, encoding = None, None
        if opened.sheets:
            place = opened.sheets.index(was.sheet) if was.sheet in opened.sheets else None
            sheet = source.selectbox("Sheet", opened.sheets, place, placeholder=FOUND)
        else:
            encoding = source.text_input("Encoding", was.encoding or "", max_chars=30, placeholder=FOUND).strip()
        warning = "Reading it again drops the causes that you have named." if upload.named else None
        if not st.form_submit_button("Read it this way", type="primary", help=warning):
            return
    changed = {role: names for role, names in picked.items() if names != opened.columns.get(role, ())}
    upload.choices = replace(
        was,
        columns={**was.columns, **changed},
        where=tuple((where, value) for value in equals) if where else (),
        day_first=next(each for each, words in ORDERS.items() if words == day_first),
        time_unit=None if time_unit == FOUND else TimeUnit(time_unit),
        encoding=encoding or None,
        sheet=sheet,
    )
    if (upload.choices.sheet, upload.choices.encoding) != (was.sheet, was.encoding):
        upload.choices = replace(upload.choices, columns={}, where=())  # the columns may have other names now
    upload.gap_s = gap_s
    upload.stop()
    upload.read()
    st.rerun()
