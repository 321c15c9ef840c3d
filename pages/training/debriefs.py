"""Finished drills: each one's debrief, each trainee's history, and the exports."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from beltwatch.access.roles import Action
from beltwatch.reports.csv import table_csv
from beltwatch.reports.html import html_file
from beltwatch.training.debrief import Debrief
from beltwatch.training.debrief_report import debrief_report, debrief_reports, results_table
from pages.runtime import places, viewer
from pages.runtime.downloads import download
from pages.runtime.feedback import tell
from pages.runtime.fragments import fragment
from pages.widgets.empty import empty
from pages.widgets.panel import panel
from pages.widgets.report import show_report

SHOWN = 500
_CHOSEN = "debrief-shown"


def show() -> None:
    follow_drills()
    row = st.container(horizontal=True, vertical_alignment="center")
    found = _visible(row.container(horizontal=True, vertical_alignment="center"))
    if not found:
        text = "One appears here when a drill ends: the fault, a timeline, and a score with its reasons."
        desk = viewer.training()
        empty("No debriefs yet.", text, {"drill": _start_a_drill} if desk.is_own_line else {})
        return
    own = next((each for each, debrief in found.items() if debrief.line == viewer.line_name()), next(iter(found)))
    newest, chosen = st.session_state.get(_CHOSEN, (None, None))
    chosen = chosen if newest == own and chosen in found else own
    listed = list(found.values())[::-1]
    download(row, "This report", "debrief.html", lambda: html_file(debrief_report(found[chosen])))
    download(row, "Report of all", "drills.html", lambda: html_file(*debrief_reports(listed)))
    download(row, "CSV", "drills.csv", lambda: table_csv(results_table(listed)))
    history, detail = st.columns([1, 4.2])
    with history:
        opens = {f"open {each}": partial(st.session_state.__setitem__, _CHOSEN, (own, each)) for each in found}
        panel("drill_history", opens, debriefs=found, chosen=chosen)
    with detail:
        show_report(debrief_report(found[chosen]), key="debrief")


def _start_a_drill() -> None:
    tell(viewer.training().practise_weak_spot(viewer.line().snapshot.run))
    places.go(places.HOME)


def _visible(row: DeltaGenerator) -> dict[int, Debrief]:
    if not viewer.may(Action.TRAIN):
        row.caption("Your finished drills, newest first.")
        return viewer.training().debriefs(SHOWN)
    people, scope = row.container(width=240), row.container(width="content")
    of_class = bool(viewer.classroom().current) and scope.toggle("This class only", True)
    found = viewer.training().debriefs(SHOWN, of_class=of_class)
    found = {number: each for number, each in found.items() if not (each.exam and viewer.is_projecting())}
    names = sorted({each.trainee for each in found.values()}, key=str.casefold)
    trainee = people.selectbox("Trainee", names, None, placeholder="Every trainee", label_visibility="collapsed")
    return {number: each for number, each in found.items() if trainee in (None, each.trainee)}


def follow_drills() -> None:
    """Redraw the page when another drill ends."""
    with st.container(key="unseen-debriefs"):
        _follow(_newest())


@fragment(every_s=3)
def _follow(newest: list[int]) -> None:
    if _newest() != newest:
        st.rerun()


def _newest() -> list[int]:
    return list(viewer.training().debriefs(1))
