"""Lines for "Watch it learn". Each has a store of its own that goes with it, so no lesson reaches a shared line."""

import secrets
import time
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from beltwatch.access.roles import SERVER, Action, Actor, permit
from beltwatch.live.demos import RunLearningDemo
from beltwatch.live.line import LiveLine
from beltwatch.settings import Settings
from beltwatch.site import no_site
from beltwatch.store import Store

DEMO_PREFIX = "learning-"
MAX_DEMO_LINES = 6
UNWATCHED_S = 900.0


class DemoLine(LiveLine):
    """A line with a temporary store, and the default site, memory and reasoner."""

    def __init__(self) -> None:
        self.watched_at = time.monotonic()
        with ExitStack() as parts:
            path = str(Path(parts.enter_context(TemporaryDirectory(prefix="beltwatch-demo-"))) / "demo.db")
            store = parts.enter_context(Store(path))
            super().__init__(store, no_site(), DEMO_PREFIX + secrets.token_hex(3), Settings.model_construct(db=path))
            self._parts = parts.pop_all()

    def close(self) -> None:
        with self._parts:
            super().close()


class DemoLines:
    """The demo lines that are running. One that nobody has watched for a while is closed. Any thread may use it."""

    def __init__(self) -> None:
        self._lines: dict[str, DemoLine] = {}  # each use of it is one step, so it needs no lock

    def start(self, actor: Actor) -> str:
        permit(actor, Action.TRAIN, SERVER)
        line = DemoLine()
        self._lines[line.name] = line
        for least_watched in sorted(self._lines.copy().values(), key=attrgetter("watched_at"))[:-MAX_DEMO_LINES]:
            self.close(least_watched.name)
        line.submit(actor, RunLearningDemo())
        return line.name

    def find(self, name: str) -> DemoLine | None:
        for line in self._lines.copy().values():
            if line.name == name:
                line.watched_at = time.monotonic()
            elif time.monotonic() - line.watched_at > UNWATCHED_S:
                self.close(line.name)
        return self._lines.get(name)

    def close(self, name: str) -> None:
        if line := self._lines.pop(name, None):
            line.close()

    def close_all(self) -> None:
        for name in self._lines.copy():
            self.close(name)
