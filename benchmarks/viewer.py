"""A viewer with no browser. It opens a page by Streamlit's websocket protocol, and then listens to the feed.

A hundred Chromiums would leave a two-core machine nothing to serve them with.
"""

import asyncio
import re
import time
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
    refreshes: int = 0
    received_bytes: int = 0
    errors: list[str] = field(default_factory=list)
    first_page_at: float | None = None
    verdicts_seen: list[tuple[float, float]] = field(default_factory=list)  # wall time, and the newest one's line time
    _timers: dict[str, float] = field(default_factory=dict)
    _script_hash: str = ""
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
            for task in filter(None, (reading, self._listening)):
                task.cancel()
            self._listening = None

    async def _rerun(self, socket: ClientConnection, fragment: str = "") -> None:
        message = BackMsg()
        state = message.rerun_script
        state.page_name, state.page_script_hash, state.query_string = self.page, self._script_hash, self.query
        state.fragment_id, state.is_auto_rerun = fragment, bool(fragment)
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
                self.refreshes += message.script_finished == ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY
            elif message.delta.new_element.HasField("exception"):
                self.errors.append(message.delta.new_element.exception.message)

    async def _listen(self, query: str) -> None:
        async with connect(f"ws://127.0.0.1:{self.port}/feed?{query}", **OPTIONS) as socket:
            async for frame in socket:
                self.received_bytes, self.refreshes = self.received_bytes + len(frame), self.refreshes + 1
                self.first_page_at, self._stamps[1] = self.first_page_at or time.time(), STAMP.search(frame)[1]
                if times := VERDICT_AT.findall(frame):
                    self.verdicts_seen.append((time.time(), max(map(float, times))))
