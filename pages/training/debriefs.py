"""Finished drills: each one's debrief, each trainee's history, and the exports."""

from functools import partial

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from beltwatch.access.roles import Action
from beltwatch.reports.csv import table_csv
from beltwatch.reports.html import html_file
from beltwatch.training.debrief import Debrief
from beltwatch.training.debrief_report import debrief_report, debrief_reports, results_table
from pages.runtime import navigation, viewer
from pages.runtime.downloads import download
from pages.runtime.fragments import fragment
from pages.runtime.messages import tell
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
    # The newest debrief of the viewer's line is shown. Choosing another holds only until a newer one comes.
    on_this_line = [number for number, debrief in found.items() if debrief.line == viewer.line_name()]
    newest = on_this_line[0] if on_this_line else next(iter(found))
    newest_then, chosen = st.session_state.get(_CHOSEN, (None, None))
    if newest_then != newest or chosen not in found:
        chosen = newest
    listed = list(found.values())[::-1]
    download(row, "This report", "debrief.html", lambda: html_file(debrief_report(found[chosen])))
    download(row, "Report of all", "drills.html", lambda: html_file(*debrief_reports(listed)))
    download(row, "CSV", "drills.csv", lambda: table_csv(results_table(listed)))
    history, detail = st.columns([1, 4.2])
    with history:
        opens = {f"open {number}": partial(_choose, newest, number) for number in found}
        panel("drill_history", opens, debriefs=found, chosen=chosen)
    with detail:
        show_report(debrief_report(found[chosen]), key="debrief")


def _choose(newest: int, chosen: int) -> None:
    st.session_state[_CHOSEN] = newest, chosen


def _start_a_drill() -> None:
    tell(viewer.training().practise_weak_spot(viewer.line().snapshot.run))
    navigation.go(navigation.HOME)


def _visible(row: DeltaGenerator) -> dict[int, Debrief]:
    if not viewer.may(Action.TRAIN):
        row.caption("Your finished drills, newest first.")
        return viewer.training().debriefs(SHOWN)
    people, scope = row.container(width=240), row.container(width="content")
    of_class = bool(viewer.classroom().current) and scope.toggle("This class only", True)
    found = viewer.training().debriefs(SHOWN, of_class=of_class)
    found = {number: debrief for number, debrief in found.items() if not (debrief.exam and viewer.is_projecting())}
    names = sorted({debrief.trainee for debrief in found.values()}, key=str.casefold)
    trainee = people.selectbox("Trainee", names, None, placeholder="Every trainee", label_visibility="collapsed")
    return {number: debrief for number, debrief in found.items() if trainee in (None, debrief.trainee)}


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
