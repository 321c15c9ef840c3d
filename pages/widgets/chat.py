"""The Ask page's conversation. It lives in the browser's session and nowhere else."""

import json
from dataclasses import dataclass, field, replace

import streamlit as st
from streamlit.runtime.scriptrunner import RerunException, StopException

from agent.chat.records import Priority, Reply, ReplyType
from beltwatch.ask.asking import MAX_QUESTION_CHARS, Asker, Visit, help_first
from beltwatch.errors import BeltwatchError
from beltwatch.server.viewed_line import ViewedLine
from pages.widgets import viewer
from pages.widgets.feedback import as_markdown, show_error
from pages.widgets.listing import download

SUGGESTIONS = (
    "What is happening?",
    "Why do you think so?",
    "Has this happened before?",
    "What should I check?",
    "Summarise the shift",
)
SHOWN_REPLIES = 30
HEIGHT_PX = 570
AGENT_ICON = ":material/conveyor_belt:"
PERSON_ICON = ":material/person:"


@dataclass
class Thread:
    line: str
    person: str
    visit: Visit = field(default_factory=Visit)
    shown: list[tuple[str, Reply]] = field(default_factory=list)


def thread() -> Thread:
    """Another line or another person starts afresh. Giving a name for the first time does not."""
    line, person = viewer.line_name(), viewer.actor().name
    held: Thread | None = st.session_state.get("ask-thread")
    if held is None or held.line != line or held.person not in ("", person):
        held = st.session_state["ask-thread"] = Thread(line, person)
    held.person = person
    return held


def asker() -> Asker:
    return viewer.line().asker(thread().visit)


def conversation() -> None:
    held, line = thread(), viewer.line()
    _toolbar(held, line)
    log = st.container(height=HEIGHT_PX, key="ask-log", autoscroll=True)
    with st.container(horizontal=True, gap="xsmall"):
        clicked = [each for each in SUGGESTIONS if st.button(each, key=f"suggest-{each}")]
    typed = st.container().chat_input("Ask about the line", max_chars=MAX_QUESTION_CHARS, key="ask-input")
    question = typed or next(iter(clicked), None)
    with log:
        if not held.shown and not question:
            st.markdown("**Ask about the line, or pick a question below.**")
            st.caption("The agent reads the line through read-only tools, and cannot operate it or approve anything.")
        for asked, reply in held.shown:
            st.chat_message("user", avatar=PERSON_ICON).text(asked)
            with st.chat_message("assistant", avatar=AGENT_ICON):
                _show(reply)
        if question:
            _put(question, held, line)


def _toolbar(held: Thread, line: ViewedLine) -> None:
    row = st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False)
    who = line.asker(held.visit).model_name or "built-in, no language model"
    row.caption(as_markdown(f"Private, and gone when this tab closes. Replies: {who}."), width="stretch")
    if row.button("New conversation", icon=":material/add_comment:"):
        held.shown.clear()
        held.visit.turns.clear()
    download(row, "Shift summary", f"{line.name}-shift.txt", lambda: line.asker(held.visit).handover())


def _put(question: str, held: Thread, line: ViewedLine) -> None:
    st.chat_message("user", avatar=PERSON_ICON).text(question)
    place = st.chat_message("assistant", avatar=AGENT_ICON).empty()
    place.caption("Looking at the line...")
    interruptions: list[BaseException] = []

    def stream(text: str) -> None:
        """A click stops the script at its next drawing. That waits here, so the call still reaches the ledger."""
        try:
            if not interruptions:
                place.text(text)
        except (RerunException, StopException) as interruption:
            interruptions.append(interruption)

    try:
        with help_first(question):
            reply = line.asker(held.visit).answer(question, stream)
    except BeltwatchError as error:
        with place:
            show_error(error)
        return
    held.shown = [*held.shown, (question, replace(reply, calls=()))][-SHOWN_REPLIES:]
    if interruptions:
        raise interruptions[0]
    with place.container():
        _show(reply)


def _show(reply: Reply) -> None:
    if reply.escalation and reply.escalation.priority is Priority.URGENT:
        st.error(as_markdown(reply.text), icon=":material/emergency:")
    else:
        st.text(reply.text)
    if reply.notice:
        st.warning(as_markdown(reply.notice), icon=":material/warning:")
    by = reply.reasoner if reply.by_model else f"the {reply.reasoner} answerer"
    origin = f"Answered by {by}." if reply.type is ReplyType.ANSWERED else f"{reply.type.capitalize()}."
    rule = f" {reply.rule}." if reply.rule else ""
    st.caption(as_markdown(f"{origin}{rule} {reply.what_was_stored}"))
    if reply.trace:
        with st.expander(f"Trace: {as_markdown(', '.join(step.lookup.tool for step in reply.trace))}", type="compact"):
            for step in reply.trace:
                called = f"{step.lookup.tool}({json.dumps(step.lookup.arguments)}), chosen by {step.by}"
                st.code(f"{called}\n{step.finding.text()}", language=None, wrap_lines=True)
