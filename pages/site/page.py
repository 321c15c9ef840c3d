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
    site: Site
    fitting: Job[Site]
    checking: Job[list[FaultAccuracy]] | None = None


def in_use(site: Site) -> None:
    panel("site", key="site-in-use", heading="In use", name=site.name, parts=summary(site))
    row = st.container(horizontal=True)
    if site.text:
        download(row, "Download this site", "site.toml", lambda: site.text)
        if row.button("Go back to the built-in line…"):
            open_dialog("Go back to the built-in line?", leave)
    download(row, "Download a starter", "starter.toml", starter)
    if viewer.site_is_named_at_start():
        st.caption("This server was started with a site file, and a restart brings that one back.")


def leave() -> None:
    st.write("Every line begins a new run. History keeps the site that it ran under, and the agents keep their memory.")
    if st.button("Go back", type="primary"):
        conclude(partial(viewer.use_site, no_site()))


def uploaded() -> Preview | None:
    key = f"site-file-{st.session_state.get(UPLOADS, 0)}"
    file = st.file_uploader(
        "Upload a site file. Nothing changes until you use it.", ["toml", "txt"], key=key, max_upload_size=1
    )
    last: Preview | None = st.session_state.pop(PREVIEW, None)
    try:
        site = file and parse_site(file.getvalue(), file.name)
    except BeltwatchError as error:
        site = None
        show_error(error)
    if last and last.site != site:
        last.fitting.cancel()
        if last.checking:
            last.checking.cancel()
        last = None
    if site:
        st.session_state[PREVIEW] = last = last or Preview(site, Job(fitted, site))
    return last


def preview(seen: Preview) -> None:
    if not seen.fitting.done:
        progress(seen.fitting)
    elif st.button("Use this site on every line", type="primary") and attempt(partial(viewer.use_site, seen.site)):
        st.session_state[UPLOADS] = st.session_state.get(UPLOADS, 0) + 1
        st.rerun()
    panel("site", key="site-preview", heading="Preview", name=seen.site.name, parts=summary(seen.site))
    if not (seen.fitting.done and seen.site.base.site.faults):
        return
    seen.checking = seen.checking or Job(check_site, seen.site, 1)
    if not seen.checking.done:
        progress(seen.checking)
        return
    try:
        told = {"Its own faults": [each.words(seen.site) for each in seen.checking.result()]}
        panel("site", key="site-told", heading="How well they are told", name="On simulated runs", parts=told)
    except BeltwatchError as error:
        st.text(f"The test of its own faults did not finish. {error}")


def try_alarms(site: Site) -> None:
    label = "Try alarms as your plant words them, one a line"
    typed = st.text_area(label, max_chars=MAX_TRIED_CHARS, placeholder="CV101_PE2_BLK", **kept("tried"))
    texts = [each.strip() for each in typed.splitlines() if each.strip()]
    st.text("\n".join(f"{each}  →  {read_alarm(site.catalogue, each).meaning(site.catalogue)}" for each in texts))
    how_to_map(site.catalogue, texts)


st.title("Site")
st.caption("A site file makes this your own line: its sizes, tags, alarm names, procedures and faults.")
if viewer.may(Action.TRAIN):
    left, right = st.columns(2)
    with right:
        if seen := uploaded():
            preview(seen)
        try_alarms(seen.site if seen else viewer.site())
    with left:
        in_use(viewer.site())
else:
    empty(viewer.site().name, "Only a trainer can see or change the site file.")
