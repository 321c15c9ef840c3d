"""A file that has been uploaded: how it was read, the form that changes that, and the button that stores it."""

import re
from dataclasses import replace

import streamlit as st

from beltwatch.errors import BeltwatchError
from beltwatch.history.importing import Placing, numbered
from beltwatch.history.uploads import Opened
from beltwatch.inputs.reading import NO_COLUMN, ColumnRole, Columns, SignalRole, TimeUnit
from beltwatch.server.plant_desk import Upload
from pages.runtime import viewer
from pages.runtime.messages import show_error, tell
from pages.widgets.panel import panel
from pages.widgets.progress import progress
from pages.widgets.report import show_grid

ROLES = {
    ColumnRole.TIME: ("Time", "One column, or the date and then the time of day."),
    ColumnRole.CODE: ("Code", "What tells one alarm from another. Two columns are joined."),
    ColumnRole.TEXT: ("Text", "The alarm in words."),
    ColumnRole.MACHINE: ("Machine", "Each machine has its own incidents and memory."),
    ColumnRole.STATE: ("State", "Says whether a row is an activation. With none, every row is one."),
    ColumnRole.END: ("End", "When the alarm returned to normal, or how long it lasted."),
}
SIGNALS = ("Current", "Speed", "Entry eye", "Middle eye", "Exit eye", "E-stop", "Running")
FOUND = "Find from the file"
ORDERS = {None: FOUND, True: "Day first", False: "Month first"}
_FLAG_ADVICE = re.compile(r"[;.] --[a-z-]+ .*?(?:changes that|turns that round|counts every row)")


def draw(upload: Upload) -> bool:
    """Says whether the person is done with it."""
    if (job := upload.storing or upload.reading) and not job.done:
        progress(job)
        return False
    try:
        opened = upload.reading.result()
    except BeltwatchError as error:
        opened = Opened(problem=f"{upload.name} was not read. {error}", choices=upload.choices)
    try:
        if upload.storing:
            tell(upload.storing.result())
            return True
    except BeltwatchError as error:
        show_error(f"Nothing was imported. {error}")
    if read := opened.read:
        panel("log_summary", file=read.about, notes=[_FLAG_ADVICE.sub("", note) for note in read.notes])
    else:
        show_error(opened.problem)
        st.text("\n".join(opened.rows))
    row = st.container(horizontal=True)
    if read and row.button("Import it", type="primary"):
        viewer.plants().keep(upload, read)
        st.rerun()
    is_discarded = row.button("Discard it")
    if read and read.columns:
        counted, skipped = st.columns([3, 2])
        with counted:
            show_grid(read.first_alarms, rows=5)
        with skipped:
            show_grid(read.skipped, rows=5)
    _form(upload, opened)
    if not opened.preview.empty:
        st.subheader("The file's first rows", anchor=False)
        st.dataframe(opened.preview, hide_index=True, alt="The file's first rows")
    return is_discarded


def _form(upload: Upload, opened: Opened) -> None:
    was, headers = opened.choices, list(opened.preview.columns)
    with st.form(f"reading-{upload.readings}"):
        roles = [ColumnRole.TIME] if opened.tags else list(ROLES)
        cells = st.container(horizontal=True)
        picked = {
            role: tuple(
                cells.multiselect(
                    ROLES[role][0],
                    headers,
                    opened.columns.get(role),
                    placeholder="None",
                    help=ROLES[role][1],
                    width=260,
                )
            )
            for role in roles
        }
        signals = _signals(opened) if opened.tags else {}
        cells = st.container(horizontal=True)
        day_first = cells.selectbox("Dates", list(ORDERS.values()), list(ORDERS).index(was.day_first), width=170)
        units = [FOUND, *TimeUnit]
        time_unit = cells.selectbox("Times as numbers", units, units.index(was.time_unit or FOUND), width=170)
        filtered = next((headers.index(name) for name, _ in was.where if name in headers), None)
        where = cells.selectbox("Count only rows where", headers, filtered, placeholder="Every row", width=170)
        given = [value for _, value in was.where]
        equals = cells.multiselect(
            "is one of", given, given, accept_new_options=True, placeholder="Type a value", width=170
        )
        asset = cells.text_input("Conveyor", upload.placing.asset, 80, placeholder="If it names none", width=170)
        first_day = cells.date_input("First day", upload.placing.first_day, help="For a file with no dates.", width=170)
        hint = "The quiet that ends an incident. Changing it diagnoses the plant's whole history again."
        gap_s = cells.number_input(
            "Incident gap, seconds", 1.0, 1e7, upload.gap_s, 60.0, "%g", placeholder="As before", help=hint, width=170
        )
        sheet, encoding = None, None
        if opened.sheets:
            place = opened.sheets.index(was.sheet) if was.sheet in opened.sheets else None
            sheet = cells.selectbox("Sheet", opened.sheets, place, placeholder=FOUND, width=170)
        else:
            encoding = cells.text_input(
                "Encoding", was.encoding or "", max_chars=30, placeholder=FOUND, width=170
            ).strip()
        if not st.form_submit_button("Read it this way", type="secondary" if opened.read else "primary"):
            return
    upload.choices = replace(
        was,
        columns=_fixed(picked, opened, headers),
        where=tuple((where, value) for value in equals) if where else (),
        day_first=next(each for each, words in ORDERS.items() if words == day_first),
        time_unit=None if time_unit == FOUND else TimeUnit(time_unit),
        encoding=encoding or None,
        sheet=sheet,
        signals=signals,
    )
    if sheet != was.sheet:
        upload.choices = replace(upload.choices, columns={}, where=(), signals={})
    upload.placing, upload.gap_s = Placing(asset, first_day), gap_s
    viewer.plants().read(upload)
    st.rerun()


def _signals(opened: Opened) -> dict[SignalRole, str]:
    found = {
        **(opened.read.roles if opened.read else {}),
        **{r: n for r, n in opened.choices.signals.items() if n in opened.tags},
    }
    cells = st.container(horizontal=True)
    picked = {
        role: cells.selectbox(
            label,
            opened.tags,
            opened.tags.index(found[role]) if role in found else None,
            placeholder="None" if opened.read else FOUND,
            width=170,
        )
        for role, label in zip(SignalRole, SIGNALS, strict=True)
    }
    switches = {label: role for role, label in list(zip(SignalRole, SIGNALS, strict=True))[2:]}
    chosen = opened.read.chosen if opened.read else opened.choices.signals
    before = [label for label, role in switches.items() if chosen.get(role, "").startswith("!")]
    hint = "Where 0 and 1 have been taken the wrong way round."
    turned = [
        switches[each]
        for each in cells.multiselect("Turn round", switches, before, placeholder="None", help=hint, width=260)
    ]
    return {
        role: "!" * (role in turned) + name if name else NO_COLUMN
        for role, name in picked.items()
        if name or opened.read
    }


def _fixed(picked: Columns, opened: Opened, headers: list[str]) -> Columns:
    """What is shown stays, so that changing one column moves no other.

    A state column that was only found is not fixed, since that would answer a question about it unasked.
    """
    changed = {role for role, names in picked.items() if names != opened.columns.get(role, ())}
    shown = {role for role, names in picked.items() if role is not ColumnRole.STATE and (names or opened.read)}
    is_about_the_code = bool(opened.rows) and not opened.columns.get(ColumnRole.STATE)
    kept = changed | opened.choices.columns.keys() | (shown if changed or is_about_the_code else set())
    return numbered({role: names for role, names in picked.items() if role in kept}, headers)
