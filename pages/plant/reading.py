"""An uploaded file: how it was read, the controls that change that, and the button that stores it."""

import re
from dataclasses import replace
from zoneinfo import available_timezones

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from beltwatch.errors import BadInput, BeltwatchError
from beltwatch.history.files import Placing
from beltwatch.history.importing import numbered
from beltwatch.history.uploads import Preview
from beltwatch.inputs.reading import NO_COLUMN, ColumnRole, Columns, Reading, RowRule, SignalRole, TimeUnit
from beltwatch.server.plant_desk import Upload
from pages.runtime import viewer
from pages.runtime.messages import as_markdown, show_error, tell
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
METERS = {SignalRole.CURRENT: "Current", SignalRole.SPEED: "Speed", SignalRole.SETPOINT: "Speed setpoint"}
SWITCHES = {
    SignalRole.ENTRY: "Entry eye",
    SignalRole.MIDDLE: "Middle eye",
    SignalRole.EXIT: "Exit eye",
    SignalRole.ESTOP: "E-stop",
    SignalRole.RUNNING: "Running",
}
RULES = {
    RowRule.SKIP_BAD: "Leave out rows that cannot be read",
    RowRule.SKIP_REPEATS: "Leave out repeats",
    RowRule.COUNT_REPEATS: "Count repeats",
    RowRule.COUNT_ALL: "Count rows that look like no alarms",
    RowRule.RUN_ON: "Go on counting where the time starts again",
}
FOUND = "Find from the file"
ORDERS = {FOUND: None, "Day first": True, "Month first": False}
NARROW, WIDE = 170, 260
_FLAG_ADVICE = re.compile(r"[;.] --[a-z-]+ .*?(?:changes that|turns that round|allows for that|whose they are)")


def draw(upload: Upload) -> bool:
    """Draw an upload, and return whether the person is done with it."""
    if (job := upload.storing or upload.reading) and not job.done:
        progress(job)
        return False
    try:
        preview = upload.reading.result()
    except BeltwatchError as error:
        preview = Preview(upload.choices, problem=f"{upload.name} was not read. {error}")
    try:
        if upload.storing:
            tell(upload.storing.result())
            return True
    except BeltwatchError as error:
        show_error(f"Nothing was imported. {error}")
    above = st.container()
    # The controls are read first, so that a change is previewed before any button can act on the old reading.
    _controls(upload, preview)
    with above:
        is_discarded = _result(upload, preview)
    if not preview.first_rows.empty:
        st.subheader("The file's first rows", anchor=False)
        st.dataframe(preview.first_rows, hide_index=True, alt="The file's first rows")
    return is_discarded


def _result(upload: Upload, preview: Preview) -> bool:
    """Draw what was read, or the question with its answers. Return whether the upload is discarded."""
    if read := preview.read:
        panel("log_summary", file=read.about, notes=[_FLAG_ADVICE.sub("", note) for note in read.notes])
    else:
        show_error(preview.problem)
        if preview.doubtful_rows:
            st.text("\n".join(preview.doubtful_rows))
    row = st.container(horizontal=True)
    for place, answer in enumerate(preview.answers):
        if row.button(as_markdown(answer.meaning), key=f"answer-{upload.readings}-{place}"):
            _read_again(upload, preview.reading.updated(answer.reading))
    if read and row.button("Import it", key=f"import-{upload.readings}", type="primary"):
        viewer.plants().keep(upload, read)
        st.rerun()
    is_discarded = row.button("Discard it")
    if read and read.columns:
        counted, skipped = st.columns([3, 2])
        with counted:
            show_grid(read.first_alarms, rows=5)
        with skipped:
            show_grid(read.skipped, rows=5)
    elif read and read.skipped.rows:
        show_grid(read.skipped, rows=5)
    return is_discarded


def _read_again(upload: Upload, reading: Reading) -> None:
    upload.choices = reading
    viewer.plants().read(upload)
    st.rerun()


def _controls(upload: Upload, preview: Preview) -> None:
    """Draw a control for each part of the reading, and read the file again as soon as one is changed."""
    key = f"reading-{upload.readings}"
    reading = _column_controls(st.container(horizontal=True), key, preview)
    if preview.tags:
        reading = reading.updated(_signal_controls(st.container(horizontal=True), key, preview))
    row = st.container(horizontal=True)
    reading = _row_controls(row, key, _time_controls(row, key, reading))
    if preview.sheets:
        place = preview.sheets.index(reading.sheet) if reading.sheet in preview.sheets else None
        sheet = row.selectbox("Sheet", preview.sheets, place, placeholder=FOUND, key=f"{key}-sheet", width=NARROW)
        if sheet and sheet != reading.sheet:
            reading = Reading(sheet=sheet)
    else:
        encoding = row.text_input("Encoding", reading.encoding, 30, f"{key}-encoding", placeholder=FOUND, width=NARROW)
        reading = replace(reading, encoding=(encoding or "").strip() or None)
    was = upload.placing
    placing = Placing(
        row.text_input("Conveyor", was.asset, 80, f"{key}-asset", placeholder="If it names none", width=NARROW),
        row.date_input("First day", was.first_day, key=f"{key}-day", help="For a file with no dates.", width=NARROW),
    )
    hint = "The quiet that ends an incident. Changing it diagnoses the plant's whole history again."
    upload.gap_s = row.number_input(
        "Incident gap, seconds",
        1.0,
        1e7,
        upload.gap_s,
        60.0,
        "%g",
        f"{key}-gap",
        hint,
        placeholder="As before",
        width=NARROW,
    )
    if (reading, placing) != (preview.reading, was):
        upload.placing = placing
        _read_again(upload, reading)


def _column_controls(row: DeltaGenerator, key: str, preview: Preview) -> Reading:
    """Return the reading with the columns that were changed. The others stay as they are shown."""
    headers, shown, changed = list(preview.first_rows.columns), {}, {}
    for role in (ColumnRole.TIME, ColumnRole.MACHINE) if preview.tags else ROLES:
        (label, hint), shown[role] = ROLES[role], preview.columns.get(role, ())
        options = list(dict.fromkeys([*headers, *shown[role]]))
        picked = row.multiselect(
            label, options, shown[role], key=f"{key}-{role}", help=hint, placeholder="None", width=WIDE
        )
        if tuple(picked) != shown[role]:
            changed[role] = tuple(picked)
    if not changed:
        return preview.reading
    usual: Columns = {role: names for role, names in shown.items() if names and role is not ColumnRole.STATE}
    return preview.reading.updated(Reading(numbered(changed, headers), usual_columns=numbered(usual, headers)))


def _signal_controls(row: DeltaGenerator, key: str, preview: Preview) -> Reading:
    """Return the roles that were changed."""
    chosen = preview.read.chosen if preview.read else preview.reading.signals
    shown = preview.read.roles if preview.read else {role: name.removeprefix("!") for role, name in chosen.items()}
    picked, changed = {}, {}
    for role, label in (METERS | SWITCHES).items():
        place = preview.tags.index(shown[role]) if shown.get(role) in preview.tags else None
        picked[role] = row.selectbox(
            label, [*preview.tags, NO_COLUMN], place, key=f"{key}-{role}", placeholder="None", width=NARROW
        )
        if picked[role] != (None if place is None else shown[role]):
            changed[role] = picked[role] or NO_COLUMN
    before = [role for role in SWITCHES if chosen.get(role, "").startswith("!")]
    hint = "Where 0 and 1 have been taken the wrong way round."
    turned = row.multiselect(
        "Turn round", SWITCHES, before, SWITCHES.__getitem__, f"{key}-turn", hint, placeholder="None", width=WIDE
    )
    for role in set(turned) ^ set(before):
        if name := picked[role]:
            changed[role] = f"!{name}" if role in turned else name
    return Reading(signals=changed)


def _time_controls(row: DeltaGenerator, key: str, was: Reading) -> Reading:
    """Return the reading with what the controls say about times."""

    def choice(label: str, options: list[str], value: str | None, empty: str = FOUND) -> str | None:
        options = list(dict.fromkeys([empty, *options, value or empty]))
        picked = row.selectbox(label, options, options.index(value or empty), key=f"{key}-{label}", width=NARROW)
        return None if picked == empty else picked

    order = next(words for words, day_first in ORDERS.items() if day_first == was.day_first)
    day_first = ORDERS[choice("Dates", list(ORDERS), order) or FOUND]
    timezone = choice("Time zone", sorted(available_timezones()), was.timezone, "The plant's")
    time_unit = choice("Times as numbers", list(TimeUnit), was.time_unit)
    length_unit = choice("Lengths in", [TimeUnit.SECONDS, TimeUnit.MINUTES, TimeUnit.HOURS], was.duration_unit)
    day_starts = choice("A day starts at", [f"{hour:02}:00" for hour in range(24)], was.day_starts)
    return replace(
        was,
        day_first=day_first,
        timezone=timezone,
        day_starts=day_starts,
        time_unit=TimeUnit(time_unit) if time_unit else None,
        duration_unit=TimeUnit(length_unit) if length_unit else None,
    )


def _row_controls(row: DeltaGenerator, key: str, was: Reading) -> Reading:
    """Return the reading with what the controls say about which rows count."""
    shown = was.conditions
    hint = "Such as State=1, or Message!=All OK to leave rows out."
    picked = row.multiselect(
        "Count only rows where",
        shown,
        shown,
        key=f"{key}-where",
        help=hint,
        placeholder="Column=value",
        accept_new_options=True,
        width=WIDE,
    )
    rules = row.multiselect(
        "Doubtful rows", RULES, was.rows, RULES.__getitem__, f"{key}-rules", placeholder="Ask", width=WIDE
    )
    if picked != shown:
        try:
            was = was.with_conditions(picked)
        except BadInput as error:
            show_error(str(error))
    return replace(was, rows=tuple(rules))
