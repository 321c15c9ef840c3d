"""A viewer with no browser. It opens a page by Streamlit's websocket protocol, and then listens to the feed.

A hundred Chromiums would leave a two-core machine nothing to serve them with.
"""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

FEED = re.compile(rb'"query":"([^"]*)","slot":"banner","stamp":"(\w+)"')
VERDICT_AT = re.compile(rb'"at ([\d.]+)"')
STAMP = re.compile(rb'"stamp":"(\w+)"')
OPTIONS = {"max_size": None, "compression": None, "proxy": None, "open_timeout": 120, "ping_interval": None}


@dataclass
class Viewer:
    port: int
    page: str = ""
    query: str = ""
    tab: str = ""
    refreshes: int = 0
    received_bytes: int = 0
    errors: list[str] = field(default_factory=list)
    first_page_at: float | None = None
    verdicts_seen: list[tuple[float, float]] = field(default_factory=list)  # wall time, and the newest one's line time
    _timers: dict[str, float] = field(default_factory=dict)
    _script_hash: str = ""
    _tabs_id: str = ""
    _finished: asyncio.Event = field(default_factory=asyncio.Event)
    _stamps: list[bytes] = field(default_factory=lambda: [b"", b""])  # the page's, and the feed's
    _listening: asyncio.Task[None] | None = None

    async def watch(self, seconds: float) -> None:
        async with connect(f"ws://127.0.0.1:{self.port}/_stcore/stream", **OPTIONS) as socket:
            await self._rerun(socket)
            reading, until = asyncio.create_task(self._read(socket)), time.monotonic() + seconds
            while time.monotonic() < until:
                await asyncio.sleep(1)
                for fragment in list(self._timers):
                    await self._rerun(socket, fragment)
                if all(self._stamps) and len(set(self._stamps)) > 1:
                    self._stamps[0] = b""
                    await self._rerun(socket)
            reading.cancel()
            self._stop_listening()

    async def reload(self, times: int, after_each: Callable[[], object]) -> None:
        """Each time it runs the whole page, and waits for the feed's first drawing."""
        async with connect(f"ws://127.0.0.1:{self.port}/_stcore/stream", **OPTIONS) as socket:
            reading = asyncio.create_task(self._read(socket))
            for _ in range(times):
                self._finished.clear()
                self.first_page_at = None
                await self._rerun(socket)
                await self._finished.wait()
                while not self.first_page_at:
                    await asyncio.sleep(0.01)
                self._stop_listening()
                await asyncio.sleep(0.05)
                after_each()
            reading.cancel()

    def _stop_listening(self) -> None:
        if self._listening:
            self._listening.cancel()
        self._listening = None

    async def _rerun(self, socket: ClientConnection, fragment: str = "") -> None:
        message = BackMsg()
        state = message.rerun_script
        state.page_name, state.page_script_hash, state.query_string = self.page, self._script_hash, self.query
        state.fragment_id, state.is_auto_rerun = fragment, bool(fragment)
        if self.tab and self._tabs_id:
            state.widget_states.widgets.add(id=self._tabs_id, string_value=self.tab)
        await socket.send(message.SerializeToString())

    async def _read(self, socket: ClientConnection) -> None:
        async for packed in socket:
            self.received_bytes += len(packed)
            message = ForwardMsg.FromString(packed)
            if feed := FEED.search(packed):
                self._stamps[0] = feed[2]
                self._listening = self._listening or asyncio.create_task(self._listen(feed[1].decode()))
            if message.HasField("auto_rerun"):
                self._timers[message.auto_rerun.fragment_id] = message.auto_rerun.interval
            elif message.HasField("navigation"):
                self._script_hash = message.navigation.page_script_hash
            elif message.HasField("script_finished"):
                self._finished.set()
                self.refreshes += message.script_finished == ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY
            elif message.delta.add_block.HasField("tab_container"):
                self._tabs_id = message.delta.add_block.tab_container.id
            elif message.delta.new_element.HasField("exception"):
                self.errors.append(message.delta.new_element.exception.message)

    async def _listen(self, query: str) -> None:
        async with connect(f"ws://127.0.0.1:{self.port}/feed?{query}", **OPTIONS) as socket:
            async for frame in socket:
                self.received_bytes, self.refreshes = self.received_bytes + len(frame), self.refreshes + 1
                self.first_page_at, self._stamps[1] = self.first_page_at or time.time(), STAMP.search(frame)[1]
                if times := VERDICT_AT.findall(frame):
                    self.verdicts_seen.append((time.time(), max(map(float, times))))
