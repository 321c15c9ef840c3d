"""The two one-click demos: their buttons, and their captions on the live page."""

from dataclasses import replace
from functools import partial

import streamlit as st

from beltwatch.access.roles import Action, Role
from beltwatch.live.demos import LESSON, STORY, RepairAndGoOn, RunDemo
from beltwatch.live.snapshot import DemoStep, DemoView
from beltwatch.store.records import Advisory, Status
from pages.runtime import navigation, viewer
from pages.runtime.component import Handler
from pages.runtime.messages import attempt
from pages.widgets.panel import panel


def buttons() -> None:
    row = st.container(horizontal=True, gap="xsmall", wrap=False, key="demos")
    if row.button("Run the demo", type="primary", width="stretch"):
        attempt(run_and_watch)
    if row.button("Watch it learn", width="stretch") and attempt(viewer.start_learning_demo):
        _watch()


def _watch() -> None:
    viewer.choose(view="")  # back to their usual view
    navigation.go(navigation.HOME)


def run_and_watch() -> None:
    if viewer.is_on_a_demo_line():
        viewer.leave_demo_line()
    snapshot = viewer.line().snapshot
    if not (snapshot.demo and snapshot.demo.step == DemoStep.PLAYING):
        viewer.submit(RunDemo(snapshot.run))
    _watch()


def demo_panel(demo: DemoView | None, advisory: Advisory | None) -> None:
    """Show a demo's caption and its next step. The repair is offered only once a person has decided."""
    if demo is None:
        panel("demo", caption=None)
        return
    caption = demo.caption
    actions: dict[str, Handler] = {}
    is_paused = demo.step == DemoStep.PAUSED
    if advisory and advisory.status == Status.WAITING and not advisory.incident_over and is_paused:
        if demo.of_learning and viewer.may(Action.DECIDE):
            actions["teach"] = partial(_teach, advisory)
    elif is_paused and viewer.may(Action.TRAIN):
        caption = LESSON["captions"]["decided"] if demo.of_learning else STORY["decided"]
        actions["finish"] = partial(viewer.submit, RepairAndGoOn())
    elif demo.of_learning and demo.step == DemoStep.DONE and viewer.may(Action.TRAIN):
        actions = {"memory": partial(navigation.go, "memory"), "leave": _leave}
    panel("demo", actions, caption=caption, cause=LESSON["cause"])


def _teach(advisory: Advisory) -> str:
    actor = viewer.actor()
    named = replace(actor, name=actor.name or Role.REVIEWER)
    viewer.desk().reject(named, advisory.id, LESSON["reason"], LESSON["cause"], is_new=True, steps=LESSON["steps"])
    return f"Advisory {advisory.id} is rejected, with its true cause and two steps."


def _leave() -> None:
    viewer.leave_demo_line()
    st.rerun()
