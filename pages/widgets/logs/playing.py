"""Playing the log through the agent."""

import streamlit as st

from agent.memory.settings import MemorySettings
from agent.memory.strategy import STRATEGIES
from agent.tokens import one_line
from beltwatch.history.analysis import Analysis
from beltwatch.history.incidents import LogIncidents
from beltwatch.history.replay import CONVEYOR_ALARMS, MAX_ALARMS, PlayedLog, Playing, alarm_name, play_log, recognised
from beltwatch.history.report import Listing, counted
from beltwatch.inputs.logs.records import Clock
from beltwatch.jobs import Job
from pages.widgets import viewer
from pages.widgets.agent_charts import history_chart, token_chart, verdict_chart
from pages.widgets.listing import download
from pages.widgets.logs.session import Upload, show
from pages.widgets.panel import panel
from pages.widgets.waiting import progress

LISTED_CODES = 500  # the most frequent
WIDTHS_PX = {"Alarm": 230, "Verdict": 260, "The agent says": 900}
NO_ALARM = "No conveyor alarm"


def draw(upload: Upload, analysis: Analysis, history: LogIncidents) -> None:
    _mapping(upload, analysis)
    machines = analysis.log.machine.names
    row = st.container(horizontal=True, vertical_alignment="bottom")
    machine = 0
    if len(machines) > 1:
        machine = row.selectbox("Machine", range(len(machines)), format_func=machines.__getitem__, width=200)
    strategy = row.selectbox(
        "Memory strategy", list(STRATEGIES), list(STRATEGIES).index(MemorySettings().strategy), width=160
    )
    hint = f"At most {MAX_ALARMS:,} alarms are played at a time, starting with an empty memory."
    first = row.number_input("From incident", 1, len(history), help=hint, width=160)
    playing = Playing(machine, first - 1, MemorySettings(strategy), dict(upload.mapped), dict(upload.named))
    if row.button("Play", type="primary", icon=":material/play_arrow:"):
        if upload.playing:
            upload.playing.cancel()
        upload.playing = Job(play_log, viewer.catalogue(), analysis, playing)
    if not upload.playing:
        text = "Conveyor alarms get a diagnosis. Of other codes the agent says only whether it has seen them before."
        panel("empty", key="not-played", heading="Press Play to give the agent this log, alarm by alarm.", text=text)
    elif not upload.playing.done:
        progress(upload.playing)
    else:
        played = upload.playing.result()
        row.caption("Press Play to take in your changes." if played.playing != playing else "")
        _results(analysis, played)


def _mapping(upload: Upload, analysis: Analysis) -> None:
    texts = {each.code: each.text for each in analysis.offenders[:LISTED_CODES]}
    known = {
        code: alarm_name(phrase)
        for code, text in texts.items()
        if (phrase := recognised(viewer.catalogue(), code, text))
    }
    meanings = {code: name for code, name in (known | upload.mapped).items() if name and code in texts}
    with st.expander("Which codes are conveyor alarms", key=f"mapping-{upload.serial}"):
        row = st.container(horizontal=True, vertical_alignment="bottom")
        code = row.selectbox("The code", texts, format_func=lambda each: one_line(f"{each}  {texts[each]}".strip(), 90))
        meaning = row.selectbox("means", [*CONVEYOR_ALARMS, NO_ALARM])
        if row.button("Map it"):
            upload.mapped[code] = None if meaning == NO_ALARM else meaning
            st.rerun()
        rows = [
            (code, texts[code], name, "you" if code in upload.mapped else "its words")
            for code, name in meanings.items()
        ]
        show(Listing(("Code", "Text", "Conveyor alarm", "Told by"), rows), "Mapped codes", empty="")
    st.caption(f"Read as conveyor alarms: {len(meanings):,} of {counted(len(analysis.offenders), 'code')}.")


def _results(analysis: Analysis, played: PlayedLog) -> None:
    if not played.alarms:
        st.caption("This machine has no incident from there on.")
        return
    strategy = played.playing.memory.strategy
    history, tokens, verdicts = st.columns(3)
    with history:
        history_chart(played.points, strategy, key="log-history")
    with tokens:
        token_chart(played.points, strategy, key="log-tokens")
    with verdicts:
        verdict_chart(viewer.catalogue(), played.points, key="log-verdicts")
    row = st.container(horizontal=True, vertical_alignment="center")
    day = "" if analysis.log.clock is Clock.RELATIVE else f" Day 1 is {analysis.log.shown(0)[:10]}."
    rest = "" if played.next_incident is None else f" The rest begins with incident {played.next_incident + 1:,}."
    row.caption(f"The built-in reasoner answered {counted(played.alarms, 'alarm')}.{day}{rest}", width="stretch")
    download(row, "CSV", "verdicts.csv", played.verdicts.csv)
    wide = {name: st.column_config.TextColumn(width=width) for name, width in WIDTHS_PX.items()}
    show(played.verdicts, "The agent's verdict on each alarm", column_config=wide)
