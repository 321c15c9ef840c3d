"""Asking the store less often than the page refreshes."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from beltwatch.errors import StoreError
from pages.runtime import viewer

Row = TypeVar("Row")

POLL_EVERY_S = 4


def polled(key: str, read: Callable[[], Sequence[Row]], *, changed_by: object) -> Sequence[Row]:
    """Read every few seconds, and at once when `changed_by` changes. A failing store is the banner's to report."""
    rows: Sequence[Row]
    seen, due, rows = viewer.memo().get(key, (None, 0.0, ()))
    if seen != changed_by or time.monotonic() >= due:
        rows = ()
        with suppress(StoreError):
            rows = read()
        viewer.memo()[key] = (changed_by, time.monotonic() + POLL_EVERY_S, rows)
    return rows
