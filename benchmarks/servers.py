"""Starting a server for a benchmark, and watching it with viewers."""

import asyncio
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.viewer import Viewer
from tests.support.server import SERVE, Server


@contextmanager
def serving(command: Sequence[str] = SERVE, **env: str) -> Iterator[Server]:
    with TemporaryDirectory() as folder:
        server = Server(Path(folder), command=command, env={"BELTWATCH_MODEL": "", **env}).start()
        try:
            yield server
        finally:
            server.stop()
        if "Traceback" in server.output:
            raise SystemExit(server.output)


@contextmanager
def busy_share(server: Server) -> Iterator[list[float]]:
    """Afterwards the list holds the share of one core that the server used meanwhile."""
    share, began, before_s = list[float](), time.monotonic(), sum(server.process.cpu_times()[:2])
    yield share
    share.append((sum(server.process.cpu_times()[:2]) - before_s) / (time.monotonic() - began))


def set_speed(server: Server, speed: int) -> None:
    """For a `busy_server`."""
    (server.db.parent / "speed").write_text(str(speed))


def watch(viewers: Sequence[Viewer], seconds: float, *, arrive_within_s: float = 1) -> None:
    async def one(viewer: Viewer) -> None:
        await asyncio.sleep(random.uniform(0, arrive_within_s))
        await viewer.watch(seconds)

    async def everyone() -> None:
        await asyncio.gather(*map(one, viewers))

    asyncio.run(everyone())
    if errors := [error for viewer in viewers for error in viewer.errors]:
        raise SystemExit(f"A page failed: {errors[0]}")
