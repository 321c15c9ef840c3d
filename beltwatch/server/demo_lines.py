"""Lines for "Watch it learn". Each has a store of its own that goes with it, so no lesson reaches a shared line."""

import secrets
import threading
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from beltwatch.access.roles import SERVER, Action, Actor, permit
from beltwatch.live.demos import RunLearningDemo
from beltwatch.live.line import LiveLine
from beltwatch.review.desk import ReviewDesk
from beltwatch.review.sites import line_catalogue
from beltwatch.settings import Settings
from beltwatch.site import no_site
from beltwatch.store import Store

DEMO_PREFIX = "learning-"
MAX_DEMO_LINES = 6
UNWATCHED_S = 900.0


class DemoLine:
    """One demo's line and its temporary store. It always has the default site, memory and reasoner."""

    def __init__(self) -> None:
        self.name = DEMO_PREFIX + secrets.token_hex(3)
        self.watched_at = time.monotonic()
        with ExitStack() as parts:
            path = str(Path(parts.enter_context(TemporaryDirectory(prefix="beltwatch-demo-"))) / "demo.db")
            self.store = parts.enter_context(Store(path))
            self.line = LiveLine(self.store, no_site(), self.name, Settings.model_construct(db=path))
            self.desk = ReviewDesk(self.store, partial(line_catalogue, self.store))
            parts.callback(self.line.close)
            self.close = parts.pop_all().close


class DemoLines:
    """The demo lines that are running. One that nobody has watched for a while is closed. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lines: dict[str, DemoLine] = {}  # replaced and never changed, so that readers need no lock

    def start(self, actor: Actor) -> str:
        permit(actor, Action.TRAIN, SERVER)
        demo = DemoLine()
        with self._lock:
            self._lines = self._lines | {demo.name: demo}
        self.close(*sorted(self._lines, key=self._unwatched_s)[MAX_DEMO_LINES:])
        demo.line.submit(actor, RunLearningDemo())
        return demo.name

    def find(self, name: str) -> DemoLine | None:
        if demo := self._lines.get(name):
            demo.watched_at = time.monotonic()
        if unwatched := [other for other in self._lines if self._unwatched_s(other) > UNWATCHED_S]:
            self.close(*unwatched)
        return demo

    def close(self, *names: str) -> None:
        with self._lock:
            leaving = [demo for name, demo in self._lines.items() if name in names]
            self._lines = {name: demo for name, demo in self._lines.items() if name not in names}
        for demo in leaving:
            demo.close()

    def close_all(self) -> None:
        self.close(*self._lines)

    def _unwatched_s(self, name: str) -> float:
        demo = self._lines.get(name)
        return time.monotonic() - demo.watched_at if demo else 0.0
