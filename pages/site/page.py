"""The site file: the one in use, and a preview of another."""

from dataclasses import dataclass
from functools import partial

import streamlit as st

from agent.alarms import read_alarm
from beltwatch.access.roles import Action
from beltwatch.errors import BeltwatchError
from beltwatch.evaluation.site_check import FaultAccuracy, check_site
from beltwatch.evaluation.site_fit import fitted
from beltwatch.jobs import Job
from beltwatch.site import Site, no_site, parse_site, starter
from beltwatch.site.summary import summary
from pages.runtime import attempt, confirm, download, show_error, viewer
from pages.widgets.empty import empty
from pages.widgets.inputs import kept
from pages.widgets.panel import panel
from pages.widgets.progress import progress
from pages.widgets.unknown_alarms import how_to_map

PREVIEW, UPLOADS = "site-previewed", "site-uploads"
MAX_TRIED_CHARS = 5_000
LEAVING = "Every line begins a new run. History keeps the site that it ran under, and the agents keep their memory."


@dataclass
class Preview:
    """An uploaded site, with the jobs that fit its faults and then test them."""

    site: Site
    fitting: Job[Site]
    checking: Job[list[FaultAccuracy]] | None = None


def in_use(site: Site) -> None:
    panel("site", key="site-in-use", heading="In use", name=site.name, parts=summary(site))
    row = st.container(horizontal=True)
    if site.text:
        download(row, "Download this site", "site.toml", lambda: site.text)
        leave = confirm("Go back to the built-in line?", LEAVING, "Go back", lambda: viewer.use_site(no_site()))
        row.button("Go back to the built-in line…", on_click=leave)
    download(row, "Download a starter", "starter.toml", starter)
    if viewer.settings().site:
        st.caption("This server was started with a site file, and a restart brings that one back.")


def uploaded() -> Site | None:
    """Show the upload box, and return the site in its file."""
    label, key = "Upload a site file. Nothing changes until you use it.", f"site-{st.session_state.get(UPLOADS, 0)}"
    file = st.file_uploader(label, ["toml", "txt"], key=key, max_upload_size=1)
    try:
        return parse_site(file.getvalue(), file.name) if file else None
    except BeltwatchError as error:
        show_error(error)
        return None


def preview_of(site: Site | None) -> Preview | None:
    """Return the preview of the uploaded site. The jobs of an earlier one are cancelled."""
    last: Preview | None = st.session_state.get(PREVIEW)
    if last and last.site == site:
        return last
    if last:
        last.fitting.cancel()
        if last.checking:
            last.checking.cancel()
    started = st.session_state[PREVIEW] = Preview(site, Job(fitted, site)) if site else None
    return started


def preview(upload: Preview) -> None:
    if not upload.fitting.done:
        progress(upload.fitting)
    elif st.button("Use this site on every line", type="primary") and attempt(partial(viewer.use_site, upload.site)):
        st.session_state[UPLOADS] = st.session_state.get(UPLOADS, 0) + 1
        st.rerun()
    panel("site", key="site-preview", heading="Preview", name=upload.site.name, parts=summary(upload.site))
    if not (upload.fitting.done and upload.site.base.site.faults):
        return
    upload.checking = upload.checking or Job(check_site, upload.site, 1)
    if not upload.checking.done:
        progress(upload.checking)
        return
    try:
        results = {"Its own faults": [accuracy.words(upload.site) for accuracy in upload.checking.result()]}
        panel("site", key="site-told", heading="How well they are told", name="On simulated runs", parts=results)
    except BeltwatchError as error:
        st.text(f"The test of its own faults did not finish. {error}")


def try_alarms(site: Site) -> None:
    label = "Try alarms as your plant words them, one a line"
    typed = st.text_area(label, max_chars=MAX_TRIED_CHARS, placeholder="CV101_PE2_BLK", **kept("tried"))
    texts = [row.strip() for row in typed.splitlines() if row.strip()]
    st.text("\n".join(f"{text}  →  {read_alarm(site.catalogue, text).meaning(site.catalogue)}" for text in texts))
    how_to_map(site.catalogue, texts)


st.title("Site")
st.caption("A site file makes this your own line: its sizes, tags, alarm names, procedures and faults.")
if viewer.may(Action.TRAIN):
    left, right = st.columns(2)
    with right:
        if upload := preview_of(uploaded()):
            preview(upload)
        try_alarms(upload.site if upload else viewer.site())
    with left:
        in_use(viewer.site())
else:
    empty(viewer.site().name, "Only a trainer can see or change the site file.")
