"""Asking the store less often than the page refreshes."""

import time
from collections.abc import Callable
from typing import TypeVar

from beltwatch.errors import StoreError
from pages.runtime import viewer

Value = TypeVar("Value")
Default = TypeVar("Default")

POLL_EVERY_S = 4


def polled(key: str, read: Callable[[], Value], *, changed_by: object, default: Default) -> Value | Default:
    """The result of `read`, which is called every few seconds, and at once when `changed_by` changes.

    If the store fails this gives `default`. The banner reports the failure.
    """
    value: Value | Default
    last_changed_by, due, value = viewer.memo().get(key, (None, 0.0, default))
    if last_changed_by != changed_by or time.monotonic() >= due:
        try:
            value = read()
        except StoreError:
            value = default
        viewer.memo()[key] = (changed_by, time.monotonic() + POLL_EVERY_S, value)
    return value
