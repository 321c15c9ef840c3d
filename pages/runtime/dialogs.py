"""Dialogs that stay open while the page under them refreshes."""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from beltwatch.errors import BeltwatchError
from pages.runtime.fragments import while_open
from pages.runtime.messages import show_error, tell

_KEY = "open-dialog"
_REFUSAL = "refusal"


def open_dialog(title: str, body: Callable[[], None], width: Literal["small", "medium"] = "small") -> None:
    """Open a dialog in the next full run. One opened inside a fragment would go with its next refresh."""
    st.session_state[_KEY] = (title, body, width)
    st.rerun()


def show_open() -> None:
    """Draw the dialog that is open, if any."""
    if _KEY in st.session_state:
        title, body, width = st.session_state[_KEY]
        st.dialog(title, width=width, on_dismiss=forget)(_draw)(body)


def conclude(action: Callable[[], str], key: str | None = None, *, stay_open: bool = False) -> None:
    """Carry out a form's action, close its dialog and say so. A refusal is shown in the form, which stays open.

    A form that refreshes on a timer would lose the refusal at once, so it gives a `key` and calls `show_refusal`.
    """
    try:
        tell(action())
    except BeltwatchError as error:
        if key:
            st.session_state[_REFUSAL] = (key, str(error))
        else:
            show_error(error)
    else:
        if not stay_open:
            forget()
        st.rerun()


def close_dialog() -> None:
    forget()
    st.rerun()


def show_refusal(key: str) -> None:
    """Show why the last `conclude` with this key was refused, if it was."""
    refused, reason = st.session_state.get(_REFUSAL, (None, ""))
    if refused == key:
        show_error(reason)


@while_open
def _draw(body: Callable[[], None]) -> None:
    body()


def forget() -> None:
    """Forget the open dialog, so that the next full run does not draw it."""
    st.session_state.pop(_KEY, None)
    st.session_state.pop(_REFUSAL, None)
