"""Download buttons whose file is made on a click.

Streamlit alone loses such downloads in two ways. Each rerun gives the button a new id and forgets the old one, so a
click made during a rerun fails. And a file that no page refers to is dropped after any two refreshes, often before the
browser has fetched it. So a button here keeps one id for its session, and its file is held for a while.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import cycle
from pathlib import PurePath
from threading import Timer
from typing import Any
from weakref import WeakValueDictionary

import streamlit as st
from streamlit import runtime
from streamlit.delta_generator import DeltaGenerator

from beltwatch.server.viewed_line import Reach
from pages.runtime import viewer

HELD_S = 60
MEDIA_TYPES = {
    ".csv": "text/csv",
    ".html": "text/html",
    ".json": "application/json",
    ".toml": "application/toml",
    ".txt": "text/plain",
}
_OFFERS = "downloads-on-offer"
_PLACES = cycle(range(1_000))


@dataclass(eq=False)
class _Offer:
    file_name: str
    media_type: str
    content: Callable[[], str | bytes]
    id: str = field(default_factory=secrets.token_hex)

    def __call__(self) -> bytes:
        made = self.content()
        return made.encode() if isinstance(made, str) else made


_by_id: WeakValueDictionary[str, _Offer] = WeakValueDictionary()  # an offer ends with its session


def download(row: DeltaGenerator, caption: str, name: str, content: Callable[[], str | bytes]) -> None:
    """`content` runs only on a click. The file's `name` tells one button on a page from another."""
    if viewer.reach() is Reach.EXAM:  # the server would refuse the file
        return
    _answer_for_offers(runtime.get_instance().media_file_mgr)
    new = _Offer(f"beltwatch-{name}", MEDIA_TYPES[PurePath(name).suffix], content)
    offer = st.session_state.setdefault(_OFFERS, {}).setdefault(name, new)
    offer.content, _by_id[offer.id] = content, offer
    row.download_button(
        caption,
        offer,
        offer.file_name,
        offer.media_type,
        key=f"download-{name}",
        icon=":material/download:",
        on_click="ignore",
    )


def forget() -> None:
    """Withdraw all that this viewer was offered."""
    for offer in st.session_state.pop(_OFFERS, {}).values():
        _by_id.pop(offer.id, None)


@lru_cache(maxsize=1)
def _answer_for_offers(files: Any) -> None:
    """Stand in for the two methods of Streamlit's file manager that name a button and make its file."""
    add, execute = files.add_deferred, files.execute_deferred

    def add_deferred(data: object, *arguments: Any, **options: Any) -> Any:
        return data.id if isinstance(data, _Offer) else add(data, *arguments, **options)

    def execute_deferred(id_: str) -> Any:
        if (offer := _by_id.get(id_)) is None:
            return execute(id_)
        place = f"download-{next(_PLACES)}"
        url = files.add(offer(), offer.media_type, place, offer.file_name, is_for_static_download=True)
        release = Timer(HELD_S, files.add, (b"", "text/plain", place))
        release.daemon = True
        release.start()
        return url

    files.add_deferred, files.execute_deferred = add_deferred, execute_deferred
