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
from pages.runtime import viewer
from pages.runtime.dialogs import conclude, open_dialog
from pages.runtime.downloads import download
from pages.runtime.messages import attempt, show_error
from pages.widgets.empty import empty
from pages.widgets.inputs import kept
from pages.widgets.panel import panel
from pages.widgets.progress import progress
from pages.widgets.unknown_alarms import how_to_map

PREVIEW, UPLOADS = "site-previewed", "site-uploads"
MAX_TRIED_CHARS = 5_000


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
        if row.button("Go back to the built-in line…"):
            open_dialog("Go back to the built-in line?", leave_form)
    download(row, "Download a starter", "starter.toml", starter)
    if viewer.site_is_named_at_start():
        st.caption("This server was started with a site file, and a restart brings that one back.")


def leave_form() -> None:
    st.write("Every line begins a new run. History keeps the site that it ran under, and the agents keep their memory.")
    if st.button("Go back", type="primary"):
        conclude(partial(viewer.use_site, no_site()))


def uploaded() -> Preview | None:
    """Show the upload box, and return the preview of its file. The jobs of an earlier file are cancelled."""
    key = f"site-file-{st.session_state.get(UPLOADS, 0)}"
    file = st.file_uploader(
        "Upload a site file. Nothing changes until you use it.", ["toml", "txt"], key=key, max_upload_size=1
    )
    last: Preview | None = st.session_state.pop(PREVIEW, None)
    site = None
    try:
        if file:
            site = parse_site(file.getvalue(), file.name)
    except BeltwatchError as error:
        show_error(error)
    if last and last.site != site:
        last.fitting.cancel()
        if last.checking:
            last.checking.cancel()
        last = None
    if site:
        last = last or Preview(site, Job(fitted, site))
        st.session_state[PREVIEW] = last
    return last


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
        if upload := uploaded():
            preview(upload)
        try_alarms(upload.site if upload else viewer.site())
    with left:
        in_use(viewer.site())
else:
    empty(viewer.site().name, "Only a trainer can see or change the site file.")
