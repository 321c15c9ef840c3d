"""The store and the lines of this server, which every browser tab shares."""

import atexit
import threading

from beltwatch.desk import Desk
from beltwatch.errors import BadInput, BeltwatchError
from beltwatch.live.line import LiveLine
from beltwatch.settings import DEFAULT_LINE, Settings
from beltwatch.store import Store


class Plant:
    """Opens the store and starts the default line."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings.db)
        self.desk = Desk(self.store)
        try:
            self._lines = {DEFAULT_LINE: LiveLine(self.store, DEFAULT_LINE, settings)}
        except BaseException:
            self.store.close()
            raise

    def line(self, name: str = DEFAULT_LINE) -> LiveLine:
        if name not in self._lines:
            raise BadInput(f"There is no line {name[:60]!r} on this server.")
        return self._lines[name]

    def close(self) -> None:
        for line in self._lines.values():
            line.close()
        self.store.close()


_lock = threading.Lock()
_plant: Plant | None = None


def open_plant(settings: Settings) -> Plant:
    """The first call opens it; later ones return the same."""
    global _plant
    with _lock:
        _plant = _plant or Plant(settings)
        return _plant


def current_plant() -> Plant:
    if _plant is None:
        raise BeltwatchError("The server has not started its line.")
    return _plant


@atexit.register
def close_plant() -> None:
    global _plant
    with _lock:
        if _plant:
            _plant.close()
        _plant = None
