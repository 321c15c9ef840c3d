"""The operator's controls, field checks, repairs and alarm list."""

from functools import partial

import streamlit as st

from agent import durations
from beltwatch.access.roles import Action
from beltwatch.live.snapshot import Snapshot, next_step
from beltwatch.server.viewed_line import Reach
from beltwatch.training.drill import in_drill
from pages.runtime import viewer
from pages.runtime.component import Actions
from pages.runtime.dialogs import conclude, open_dialog
from pages.runtime.messages import as_markdown
from pages.training.answering import lock_out_form
from pages.widgets.panel import panel
from pages.widgets.wording import check_needs
from sim.commands import Acknowledge, LockOut, PressEStop, Repair, ResetEStop, RunCheck, Shelve, Start, Stop, Unlock
from sim.views import AlarmState, AlarmView

ANY_REPAIR = "any repair"
SHELF_TIMES_S = (300, 900, 3_600, 4 * 3_600)


def controls(snapshot: Snapshot) -> None:
    """Show the operator's buttons. None is disabled for the state of the line, since a refusal can say why.

    An exam gives neither the next step nor a reason beforehand, since knowing the order is part of the test.
    """
    verdict = snapshot.agent.verdict
    suggested_check = verdict.opinion.check if verdict else None
    by_steps = in_drill(snapshot) and viewer.catalogue().lock_out
    actions: Actions = {
        "start": partial(viewer.submit, Start()),
        "stop": partial(viewer.submit, Stop()),
        "estop": partial(viewer.submit, PressEStop()),
        "reset": partial(viewer.submit, ResetEStop()),
        "lock_out": partial(open_dialog, "Lock out", lock_out_form) if by_steps else partial(viewer.submit, LockOut()),
        "unlock": partial(viewer.submit, Unlock()),
        "repair": partial(open_dialog, "Repair", _choose_repair),
        "check": partial(open_dialog, "Field check", partial(_choose_check, suggested_check)),
    }
    is_guided = viewer.reach() > Reach.EXAM
    panel(
        "controls",
        actions if viewer.may(Action.OPERATE) else {},
        view=snapshot.view,
        next=next_step(snapshot) if is_guided else None,
        refusals=snapshot.view.refusals if is_guided else {},
    )


def alarm_list(snapshot: Snapshot) -> None:
    alarms = snapshot.view.alarms
    actions = {}
    if viewer.may(Action.OPERATE):
        actions = {name: action for alarm in alarms for name, action in _alarm_actions(alarm).items()}
        if any(alarm.unacknowledged for alarm in alarms):
            actions["acknowledge all"] = partial(viewer.submit, Acknowledge())
    panel("alarm_list", actions, alarms=alarms, next_alarm=snapshot.agent.next_alarm)


def _alarm_actions(alarm: AlarmView) -> Actions:
    if alarm.state == AlarmState.SHELVED:
        return {f"unshelve {alarm.key}": partial(viewer.submit, Shelve(alarm.key, 0))}
    shelve = {f"shelve {alarm.key}": partial(open_dialog, "Shelve this alarm", partial(_choose_shelf_time, alarm))}
    if alarm.unacknowledged:
        return {**shelve, f"acknowledge {alarm.key}": partial(viewer.submit, Acknowledge(alarm.key))}
    return shelve


def _choose_shelf_time(alarm: AlarmView) -> None:
    st.markdown(as_markdown(alarm.text))
    duration_s = st.radio("Silence it for, in line time", SHELF_TIMES_S, format_func=durations.rough, horizontal=True)
    if st.button("Shelve", type="primary"):
        conclude(partial(viewer.submit, Shelve(alarm.key, duration_s)))


def _choose_check(suggested: str | None) -> None:
    known = viewer.catalogue().field_checks

    def describe(name: str) -> str:
        check = known[name]
        label = f"{as_markdown(check.label)} :gray[({check_needs(check)})]"
        return f"{label} :blue-badge[suggested]" if name == suggested else label

    checks = sorted(known, key=lambda name: name != suggested)
    check = st.radio("A check takes line time, and the agent hears its result.", checks, format_func=describe)
    if st.button("Run the check", type="primary"):
        conclude(partial(viewer.submit, RunCheck(check)))


def _choose_repair() -> None:
    line = viewer.line()
    site = line.site
    repairs = {kind: site.catalogue.repair(kind) for kind in site.rows}
    question = "The line must be locked out. The wrong repair fixes nothing."
    if in_drill(line.snapshot):
        question += " A repair counts as naming its cause."
    elif line.reach > Reach.EXAM:
        repairs[ANY_REPAIR] = "Have maintenance find and fix it"
    choice = st.radio(question, list(repairs), index=None, format_func=lambda kind: as_markdown(repairs[kind]))
    if st.button("Do the repair", type="primary", disabled=choice is None) and choice:
        conclude(partial(viewer.submit, Repair(None if choice == ANY_REPAIR else choice)))
