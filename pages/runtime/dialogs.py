"""Dialogs that stay open while the page under them refreshes."""

from collections.abc import Callable
from functools import partial
from typing import Literal, TypeVarTuple

import streamlit as st

from beltwatch.errors import BeltwatchError
from pages.runtime.fragments import while_open
from pages.runtime.messages import show_error, tell

Arguments = TypeVarTuple("Arguments")
Width = Literal["small", "medium", "large"]
Opener = Callable[[], None]  # the handler of a button that opens a dialog
_OPEN = "open-dialog"


def open_dialog(title: str, body: Callable[[], None], width: Width = "small") -> None:
    """Open a dialog in the next full run. One opened inside a fragment would go with its next refresh."""
    st.session_state[_OPEN] = (title, body, width)
    st.rerun()


def dialog(title: str, body: Callable[[*Arguments], None], *arguments: *Arguments, width: Width = "small") -> Opener:
    """Return a handler that opens a dialog, which `body(*arguments)` draws."""
    return partial(open_dialog, title, lambda: body(*arguments), width)


def confirm(title: str, text: str, button: str, action: Callable[[], str]) -> Opener:
    """Return a handler that opens a dialog, which says what `action` will do and has one button to do it."""

    def body() -> None:
        st.text(text)
        ok_button(button, action)

    return dialog(title, body)


def ok_button(caption: str, action: Callable[[*Arguments], str], *arguments: *Arguments, enabled: bool = True) -> None:
    """Show a dialog's main button, which concludes it with `action(*arguments)`."""
    if st.button(caption, type="primary", disabled=not enabled) and enabled:
        conclude(action, *arguments)


def conclude(action: Callable[[*Arguments], str], *arguments: *Arguments, stay_open: bool = False) -> None:
    """Call `action`, close the dialog and show what it says. A refusal is shown in the dialog, which stays open."""
    try:
        tell(action(*arguments))
    except BeltwatchError as error:
        show_error(error)
        return
    if not stay_open:
        forget()
    st.rerun()


def close_dialog() -> None:
    forget()
    st.rerun()


def show_open() -> None:
    """Draw the dialog that is open, if any."""
    if _OPEN in st.session_state:
        title, body, width = st.session_state[_OPEN]
        st.dialog(title, width=width, on_dismiss=forget)(_draw)(body)


@while_open
def _draw(body: Callable[[], None]) -> None:
    body()


def withdraw() -> None:
    """Close the open dialog, if any, because less is open to the viewer than when they opened it."""
    if st.session_state.pop(_OPEN, None):
        tell("The dialog has closed, because what it showed is no longer open to you.", refused=True)


def forget() -> None:
    """Forget the open dialog, so that the next full run does not draw it."""
    st.session_state.pop(_OPEN, None)
