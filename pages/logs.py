"""A plant's own alarm export, put through the agent's memory."""

import re

import streamlit as st

from beltwatch.history import report
from beltwatch.history.analysis import NO_SEQUENCES, Analysis
from beltwatch.history.uploads import Opened
from beltwatch.inputs.logs.tables import MAX_BYTES
from pages.widgets.feedback import show_error
from pages.widgets.logs import incidents, overview, playing, reading, session
from pages.widgets.logs.session import Upload
from pages.widgets.panel import panel
from pages.widgets.waiting import progress

SAMPLES = "log-samples"  # in the uploader's key, so that trying the sample empties it
TABS = ("Overview", "Incidents", "Sequences", "Play", "Reading")


def take_file(key: str) -> None:
    file = st.session_state[key]
    session.begin(Upload(file.name, file.getvalue()) if file else None)


def results(upload: Upload, opened: Opened, analysis: Analysis) -> None:
    log, history = analysis.log, analysis.history
    panel(
        "log_summary",
        name=upload.name,
        overview=report.overview(analysis),
        skipped=report.counted(sum(len(each.lines) for each in log.skipped), "row"),
        columns=log.columns,
        notes=[re.sub(r"--[a-z-]+ changes that", "the Reading tab changes that", note) for note in analysis.notes],
    )
    name, tab = next(
        each for each in zip(TABS, st.tabs(TABS, key="log-tab", on_change="rerun"), strict=True) if each[1].open
    )
    with tab:
        if name == "Overview":
            overview.draw(upload, analysis)
        elif name == "Reading":
            reading.draw(upload, opened)
        elif history is None:
            panel("empty", key="no-order", heading="This log has no order of events.", text=NO_SEQUENCES)
        elif name == "Sequences":
            overview.patterns(upload, analysis)
        else:
            (incidents if name == "Incidents" else playing).draw(upload, analysis, history)


top = st.container(horizontal=True, vertical_alignment="center")
top.title("Recorded logs", anchor=False, width=240)
box = f"log-file-{st.session_state.setdefault(SAMPLES, 0)}"
top.file_uploader(
    "Alarm log",
    key=box,
    on_change=take_file,
    args=(box,),
    max_upload_size=MAX_BYTES >> 20,
    label_visibility="collapsed",
)
if top.button("Try a sample"):
    session.begin(Upload("Simulated sample", None))
    st.session_state[SAMPLES] += 1
    st.rerun()
upload = session.current()
if upload is None:
    text = "CSV, TSV, text or xlsx, as your panel or spreadsheet saved it. It stays in this session and is not stored."
    panel("empty", heading="Upload an alarm export from your own plant.", text=text)
elif not upload.reading.done:
    progress(upload.reading)
elif (opened := upload.reading.result()).analysis:
    results(upload, opened, opened.analysis)
else:
    show_error(opened.problem)
    reading.draw(upload, opened)
