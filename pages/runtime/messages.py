"""Messages that tell a person what came of their action."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from beltwatch.errors import BeltwatchError

SHOWN_S = 5
REFUSAL_SHOWN_S = 10


@dataclass(frozen=True, slots=True)
class Message:
    text: str
    refused: bool
    shown_s: float
    until: float  # it also tells one message from the next
    focus: str | None  # a CSS selector


def as_markdown(text: str) -> str:
    """Escape text for a label or an alert, which Streamlit reads as Markdown. No image, link or directive survives."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", text)
    # Addresses and `:directives:` are found after escapes are undone; a word joiner breaks them and cannot be seen.
    return re.sub(r"(\\[:@]|www)(?=\S)", "\\1\u2060", escaped)


def show_error(error: Exception | str) -> None:
    st.error(as_markdown(str(error)), icon=":material/error:")


def tell(text: str, *, refused: bool = False) -> None:
    """Show a message at the foot of the window for a few seconds, whatever reruns in between."""
    shown_s = REFUSAL_SHOWN_S if refused else SHOWN_S
    focus = st.session_state.pop("focus", None)
    st.session_state["message"] = Message(text, refused, shown_s, time.monotonic() + shown_s, focus)


def focus_on(selector: str) -> None:
    """With the next message, move the keyboard's focus into this element, once the control that had it has gone."""
    st.session_state["focus"] = selector


def current_message() -> Message | None:
    message: Message | None = st.session_state.get("message")
    return message if message and time.monotonic() < message.until else None


def attempt(action: Callable[[], object]) -> bool:
    """Call `action`, and show the text that it returns or the reason for its refusal. Returns whether it was done."""
    try:
        outcome = action()
    except BeltwatchError as error:
        tell(str(error), refused=True)
        return False
    if outcome and isinstance(outcome, str):
        tell(outcome)
    return True
