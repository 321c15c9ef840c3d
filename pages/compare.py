"""Every memory strategy on the same seeded scenarios, scored against the simulator's truth."""

import json

import streamlit as st

from agent.memory.strategy import STRATEGIES
from beltwatch.access.roles import Action
from beltwatch.evaluation import side_by_side
from beltwatch.evaluation.background import COMPARISON, JobStatus
from beltwatch.evaluation.playing import CHECKS_AN_INCIDENT
from beltwatch.evaluation.running import tasks_for
from beltwatch.evaluation.scores import Score, Scoreboard
from beltwatch.evaluation.suites import STANDARD, parse_seeds, suite_names, trials_for
from pages.widgets import score_charts, viewer
from pages.widgets.feedback import as_markdown, attempt, show_error
from pages.widgets.listing import download
from pages.widgets.panel import panel
from sim.events import day_and_clock
from sim.scenario import REFERENCE, scenario_names

WITH_CHECKS, SIGNALS_ALONE = "With field checks", "Signals alone"
SUITES_HELP = (
    "**standard**: every built-in scenario but the three longest. **random**: each kind of fault on a line drawn "
    "from the seed. **random-pairs**: two faults chosen so that both show. **random-any-two**: every pair of kinds "
    "at the same moment. **random-healthy**: four hours with nothing wrong. **random-hub**: each kind on an untidy "
    "hub line, with any ramp. **random-in-turn**: a second fault just after the first is repaired."
)


def set_up(status: JobStatus) -> None:
    agent = viewer.line().snapshot.agent
    row = st.container(horizontal=True, vertical_alignment="bottom")
    names = row.multiselect("Scenarios", [*suite_names(), *scenario_names()], [STANDARD], help=SUITES_HELP)
    seeds = row.text_input("Seeds", "1", width=90, help="One number, or a range such as 1-5.")
    strategies = row.pills("Memory", list(STRATEGIES), selection_mode="multi", default=list(STRATEGIES))
    use_model = agent.model and row.toggle(as_markdown(f"Use {agent.model}"))

    def start() -> None:
        chosen = [name for name in STRATEGIES if name in strategies]
        tasks = tasks_for(viewer.catalogue(), trials_for(names, parse_seeds(seeds)), agent.memory, chosen)
        viewer.compare(tasks, agent.model if use_model else None)

    caption = "Estimate the cost" if use_model else "Compare"
    if row.button(caption, key="compare", type="primary", disabled=bool(status.doing)) and attempt(start):
        st.rerun()


@st.fragment(run_every=1)
def progress() -> None:
    status = COMPARISON.status
    if not status.doing:
        st.rerun()
    with st.container(border=True):
        row = st.container(horizontal=True, vertical_alignment="center")
        row.markdown(f"**{as_markdown(status.doing)}.** It goes on if you leave this page.", width="stretch")
        if viewer.may(Action.TRAIN) and row.button("Cancel"):
            COMPARISON.cancel(viewer.actor())
            st.rerun()
        for column, (memory, done) in zip(st.columns(len(status.done)), status.done.items(), strict=True):
            column.progress(done / status.trials, f"{memory}: {done} of {status.trials}")


def offer(estimate: str) -> None:
    row = st.container(border=True, horizontal=True, vertical_alignment="center")
    row.text(estimate, width="stretch")
    if row.button("Run it", type="primary") and attempt(lambda: COMPARISON.accept(viewer.actor())):
        st.rerun()
    if row.button("Not now"):
        COMPARISON.cancel(viewer.actor())
        st.rerun()


def results(board: Scoreboard) -> None:
    row = st.container(horizontal=True, vertical_alignment="center")
    hint = (
        f"The simulated operator does at most {CHECKS_AN_INCIDENT} of the checks that the agent asks for an incident."
    )
    modes = (WITH_CHECKS, SIGNALS_ALONE)
    mode = row.segmented_control("Scored", modes, default=WITH_CHECKS, required=True, label_visibility="collapsed")
    row.caption(hint if mode == WITH_CHECKS else "The simulated operator does no field checks.", width="stretch")
    download(row, "Scores as JSON", "scores.json", lambda: json.dumps(board.to_json(), indent=2))
    download(row, "Cases as CSV", "cases.csv", board.cases_csv)

    scores = board.scores(checks=mode == WITH_CHECKS)
    summaries = [score.summary() for score in scores]
    panel("scores", heading="Scoreboard", note=f"{board.scope}. {' '.join(board.notes)}", rows=summaries)
    left, right = st.columns(2)
    with left:
        score_charts.accuracy_chart(scores)
    with right:
        score_charts.time_chart(scores)
    if scores[0].cases:
        by_kind(scores)
        one_incident(board, [score.memory for score in scores])


def by_kind(scores: list[Score]) -> None:
    named = {score.memory: score for score in scores}
    chosen = st.segmented_control("Confusion matrix of", named, default=scores[-1].memory, required=True)
    left, right = st.columns((6, 5))
    with left:
        score_charts.confusion_chart(named[chosen])
    rows = [
        {"Fault": viewer.catalogue().label(kind), "Cases": scores[0].share("top1", kind).of}
        | {score.memory: score.share("top1", kind) for score in scores}
        for kind in scores[0].kinds
    ]
    with right:
        panel("scores", key="kinds", heading="Right first, by kind", note="", rows=rows)


def one_incident(board: Scoreboard, strategies: list[str]) -> None:
    def describe(subject: side_by_side.Subject) -> str:
        fault = subject.fault
        named = viewer.catalogue().title(fault.kind, place=fault.where)
        return f"{subject.trial}: {named}, from {day_and_clock(fault.start_s)}"

    if subjects := side_by_side.subjects(board):
        first = next((n for n, subject in enumerate(subjects) if subject.trial == REFERENCE), 0)
        subject = st.selectbox("One incident under each strategy", subjects, first, format_func=describe, width=620)
        panel("side_by_side", strategies=strategies, rows=side_by_side.rows(board, subject))


st.title("Compare memory strategies")
status = COMPARISON.status
if viewer.may(Action.TRAIN):
    set_up(status)
with st.container():
    if status.doing:
        progress()
    elif status.problem:
        show_error(status.problem)
    elif status.estimate and viewer.may(Action.TRAIN):
        offer(str(status.estimate))
if status.board:
    results(status.board)
elif not status.doing:
    who = "Press Compare" if viewer.may(Action.TRAIN) else "A trainer can start a comparison"
    text = f"{who}: each strategy meets the same faults with an empty memory, and is scored against the truth."
    panel("empty", heading="Nothing has been compared yet.", text=text)
