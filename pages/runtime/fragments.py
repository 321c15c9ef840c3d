"""Parts of a page that are drawn again on their own. Use this in place of `st.fragment`."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec

import streamlit as st

from beltwatch.errors import BeltwatchError
from pages.runtime import viewer
from pages.runtime.component import show_message

Arguments = ParamSpec("Arguments")


def fragment(every_s: float | None = None) -> Callable[[Callable[Arguments, None]], Callable[Arguments, None]]:
    """Like `st.fragment`, with the checks of `while_open`. It also runs every `every_s` seconds, if that is given."""
    return lambda draw: st.fragment(while_open(draw), run_every=every_s)


def while_open(draw: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Wrap a fragment so that it starts a full run if the viewer's situation has changed.

    A fragment's run skips the top of the app, which decides what is open to the viewer.
    """

    @wraps(draw)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        if viewer.has_moved():
            st.rerun()
        try:
            draw(*args, **kwargs)
        except BeltwatchError:
            if viewer.has_moved():
                st.rerun()
            raise
        show_message(f"{draw.__module__}.{draw.__name__}".replace(".", "-"))

    return guarded
