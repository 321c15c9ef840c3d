"""The progress of slow work."""

from typing import Any

import streamlit as st

from beltwatch.jobs import Job
from pages.runtime import as_markdown, fragment


@fragment(every_s=0.5)
def progress(job: Job[Any]) -> None:
    row = st.container(border=True, horizontal=True, vertical_alignment="center")
    stage, share = job.progress
    row.progress(min(1.0, share), as_markdown(stage))
    if row.button("Cancel"):
        job.cancel()
    if job.done:
        st.rerun()
