"""The class: its join address, the board of every line, and what the trainer does to all at once."""

from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from agent.memory.settings import MemorySettings
from agent.memory.strategy import STRATEGIES
from beltwatch.access.addresses import is_loopback, join_url
from beltwatch.live.controls import MAX_SPEED, SetPaused, SetSpeed
from beltwatch.live.driver import Control
from beltwatch.live.snapshot import Snapshot
from beltwatch.server.training_desk import BoardRow
from beltwatch.settings import DEFAULT_LINE
from beltwatch.store.records import Seat
from beltwatch.training.controls import EndDrill, GiveHint, StartDrill
from beltwatch.training.drill import DrillStep
from pages.runtime import navigation, viewer
from pages.runtime.component import Handler
from pages.runtime.dialogs import close_dialog, conclude, open_dialog
from pages.runtime.fragments import fragment
from pages.runtime.messages import as_markdown
from pages.training.drills import drill_form
from pages.training.strip import end_assessment_form, open_tab
from pages.widgets.panel import panel


@fragment(every_s=2)
def show() -> None:
    actor, room, rows = viewer.actor(), viewer.classroom(), viewer.training().board()
    projecting = viewer.is_projecting()
    actions: dict[str, Handler] = {
        "drill": partial(open_dialog, "Start a drill for everyone", _drill_form, "medium"),
        "assessments": partial(open_tab, "Assessments"),
        "end assessment": partial(open_dialog, "End the assessment?", end_assessment_form),
        "pause": partial(_tell_all, lambda _: SetPaused(True)),
        "resume": partial(_tell_all, lambda _: SetPaused(False)),
        "settings": partial(open_dialog, "Speed and memory for everyone", _settings_form),
        "add": partial(open_dialog, "Add a line", _new_line_form),
        "answers": partial(viewer.choose, projecting=not projecting),
    }
    if drilling := [row.seat.line for row in rows if row.drill and not row.drill.over]:
        actions["end drills"] = partial(open_dialog, "End every drill?", partial(_end_drills_form, drilling))
    if room.current:
        actions |= {"pair": partial(room.pair_up, actor), "end": partial(open_dialog, "End the class?", _end_form)}
    else:
        actions["start"] = partial(room.start, actor)
    for row in rows:
        actions |= _row_actions(row)
    url = join_url(st.context.url or "", st.get_option("server.address"))
    panel(
        "classroom",
        actions,
        current=room.current,
        sitting=room.proctor.current,
        url=url,
        local_only=is_loopback(st.get_option("server.address")) and is_loopback(urlsplit(url).hostname),
        rows=rows,
        steps=DrillStep,
        projecting=projecting,
    )


def _row_actions(row: BoardRow) -> dict[str, Handler]:
    line, drill = row.seat.line, row.drill
    actions: dict[str, Handler] = {f"open {line}": partial(_open, line)}
    if line != DEFAULT_LINE:
        actions[f"manage {line}"] = partial(open_dialog, "Manage this line", partial(_manage_form, row.seat))
    if drill and drill.verdict_hidden and not drill.exam:
        actions[f"hint {line}"] = partial(viewer.line(line).submit, GiveHint())
    return actions


def _open(line: str) -> None:
    viewer.choose(line=line)
    navigation.go(navigation.HOME)


def _everyone() -> list[str]:
    """Return the trainees' lines, or every line while nobody has joined."""
    room = viewer.classroom()
    return [seat.line for seat in room.trainees] or room.shared_lines()


def _tell_all(control: Callable[[Snapshot], Control]) -> str:
    return viewer.classroom().tell_all(viewer.actor(), _everyone(), control)


def _drill_form() -> None:
    def start(drill: StartDrill) -> str:
        runs = {name: viewer.line(name).snapshot.run for name in _everyone()}
        return viewer.classroom().start_drill(viewer.actor(), runs, drill)

    st.caption("A surprise is drawn afresh for each line. A chosen drill is the same for all, down to the parcels.")
    if drill_form("class", start):
        close_dialog()


def _settings_form() -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")
    speed = row.slider("Speed for everyone", 1, MAX_SPEED, 1, format="%dx")
    if row.button("Set speed"):
        conclude(partial(_tell_all, lambda _: SetSpeed(speed)))
    row = st.container(horizontal=True, vertical_alignment="bottom")
    name = row.selectbox("Memory for everyone", list(STRATEGIES), list(STRATEGIES).index(MemorySettings().strategy))
    if row.button("Set memory"):
        conclude(partial(viewer.classroom().set_memory, viewer.actor(), _everyone(), name))


def _end_drills_form(lines: list[str]) -> None:
    st.write("Each is scored as it stands, and its debrief shows the fault.")
    if st.button("End them now", type="primary"):
        conclude(partial(viewer.classroom().tell_all, viewer.actor(), lines, lambda _: EndDrill()))


def _new_line_form() -> None:
    with st.form("new-line", border=False):
        name = st.text_input("Name", placeholder="Such as line-2", max_chars=40)
        st.caption("It has its own clock, agent and memory, and every operator may run it.")
        if st.form_submit_button("Add the line", type="primary"):
            conclude(partial(viewer.classroom().add_line, viewer.actor(), name.strip()))


def _manage_form(seat: Seat) -> None:
    actor = viewer.actor()
    st.markdown(as_markdown(f"{seat.trainee}, on {seat.line}" if seat.trainee else seat.line))
    if seat.trainee:
        others = [line for line in viewer.lines() if line != seat.line]
        row = st.container(horizontal=True, vertical_alignment="bottom")
        chosen = others.index(seat.reviews) if seat.reviews in others else None
        partner = row.selectbox("Reviews the line", others, chosen, placeholder="None")
        if row.button("Save"):
            conclude(partial(viewer.classroom().set_partner, actor, seat.line, partner))
        if st.button("Let them back in from another browser", width="stretch"):
            conclude(partial(viewer.classroom().let_back_in, actor, seat.line))
    if st.button("Close the line", width="stretch", disabled=seat.line == viewer.line_name()):
        conclude(partial(viewer.classroom().close_line, actor, seat.line))


def _end_form() -> None:
    def end() -> str:
        viewer.choose(line=DEFAULT_LINE)
        return viewer.classroom().end(viewer.actor())

    st.write("The code stops working and the trainees' lines close. Their records and debriefs are kept.")
    if st.button("End the class", type="primary"):
        conclude(end)
