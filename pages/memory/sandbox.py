"""Two strategies side by side on alarms that the person types."""

import streamlit as st

from agent.memory.settings import MIN_PROMPT_TOKENS, MemorySettings
from agent.memory.strategy import STRATEGIES
from beltwatch.errors import BadInput
from beltwatch.evaluation import sandbox
from beltwatch.evaluation.sandbox import Move, SandboxResult, Survivor
from beltwatch.reports.wording import capitalised
from pages.runtime import show_error, viewer
from pages.widgets.inputs import kept
from pages.widgets.panel import panel
from pages.widgets.unknown_alarms import how_to_map
from pages.widgets.wording import percent
from sim.events import day_and_clock

DEFAULTS = MemorySettings()
SIDES = {"First strategy": "full", "Second strategy": "layered"}
ICONS = {Move.RESTART: "restart_alt", Move.FILL: "water_full", Move.NEW_CONVERSATION: "add_comment"}
_MOVES = "sandbox-moves"


def show() -> None:
    typed, limits = st.columns([3, 2])
    label = "Alarms, one a line. Nothing here is stored, and no model is called."
    text = typed.text_area(label, sandbox.REFERENCE_ALARMS, height=140, max_chars=sandbox.MAX_CHARS, **kept("alarms"))
    window = limits.slider("Window, in exchanges (window, summary, vector)", 1, 12, DEFAULTS.window, **kept("window"))
    label = "Budget, in tokens (layered)"
    budget = limits.slider(label, MIN_PROMPT_TOKENS, 4_000, DEFAULTS.budget_tokens, 50, **kept("budget"))
    try:
        alarms = sandbox.read_alarms(viewer.catalogue(), text)
    except BadInput as error:
        show_error(error)
        return
    how_to_map(viewer.catalogue(), (alarm.text for alarm in alarms))
    moves = _moves()
    if moves[-1] in sandbox.LOSSES:
        st.info(f"{sandbox.LOSSES[moves[-1]]} Then the next alarm came.", icon=f":material/{ICONS[moves[-1]]}:")
    for column, (side, default) in zip(st.columns(2), SIDES.items(), strict=True):
        with column.container(border=True, gap="xsmall", key=f"card-{default}"):
            strategy = st.selectbox(side, list(STRATEGIES), list(STRATEGIES).index(default), **kept(side))
            if outcome := sandbox.play(viewer.catalogue(), alarms, moves, strategy, window, budget):
                _outcome(outcome, key=f"sandbox-{default}")


def _fate(survivor: Survivor) -> str:
    """One line on what became of an earlier observation: in the prompt, only stored, or lost."""
    if survivor.held_as:
        return f"✓ {survivor.observation.text}: {survivor.held_as}"
    mark, fate = ("○", "stored, not in this prompt") if survivor.is_stored else ("✗", "lost")
    return f"{mark} {survivor.observation.text}: {fate}"


def _moves() -> list[Move]:
    """Show the buttons that play the alarms, and return the moves made so far."""
    moves: list[Move] = st.session_state.setdefault(_MOVES, [Move.NEXT])
    row = st.container(horizontal=True, gap="xsmall", vertical_alignment="center")
    full = len(moves) >= sandbox.MAX_MOVES
    if row.button("Next alarm", type="primary", icon=":material/skip_next:", disabled=full):
        moves.append(Move.NEXT)
    for loss, icon in ICONS.items():
        if row.button(capitalised(loss), icon=f":material/{icon}:", disabled=full):
            moves.append(loss)
    if row.button("Start over", type="tertiary"):
        moves[:] = [Move.NEXT]
    row.caption(f"Alarm {len(moves)}. After the last, the list plays again a day later.")
    return moves


def _outcome(outcome: SandboxResult, key: str) -> None:
    turn, verdict = outcome.turn, outcome.turn.verdict
    confidence = f" · {percent(verdict.opinion.confidence)}" if verdict.opinion.cause else ""
    st.text(f"{day_and_clock(verdict.t)}  {turn.observations[-1].text}")
    st.subheader(verdict.opinion.stage.heading + confidence, anchor=False)
    st.text(verdict.text)
    st.caption(
        f"Messages held: {verdict.history_messages}. Estimated tokens: {verdict.prompt_tokens:,} in this prompt, "
        f"{outcome.total_tokens:,} in all."
    )
    if outcome.earlier:
        st.text("\n".join(map(_fate, outcome.earlier[-6:])))
    system, *conversation = turn.context.messages
    with st.expander("The system message, the same under every strategy"):
        panel("transcript", messages=[system], key=f"{key}-system")
    panel("transcript", messages=conversation, key=key)
