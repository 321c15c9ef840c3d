"""A viewer with no browser: it speaks Streamlit's websocket protocol, and refreshes when the page asks it to.

Thirty Chromiums would leave a two-core machine nothing to serve them with.
"""

import asyncio
import re
import time
from dataclasses import dataclass, field

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect

HELD = re.compile(rb"([\d,]+) messages? held")


@dataclass
class Viewer:
    port: int
    page: str = ""
    refreshes: int = 0
    received_bytes: int = 0
    errors: list[str] = field(default_factory=list)
    first_page_at: float | None = None
    history_seen: list[tuple[float, int]] = field(default_factory=list)  # wall time, and the history size then shown
    _timers: dict[str, float] = field(default_factory=dict)
    _script_hash: str = ""

    async def watch(self, seconds: float) -> None:
        address = f"ws://127.0.0.1:{self.port}/_stcore/stream"
        async with connect(address, max_size=None, compression=None, proxy=None, open_timeout=60) as socket:
            await self._rerun(socket)
            reading, until = asyncio.create_task(self._read(socket)), time.monotonic() + seconds
            while time.monotonic() < until:
                await asyncio.sleep(1)
                for fragment in list(self._timers):
                    await self._rerun(socket, fragment)
            reading.cancel()

    async def _rerun(self, socket: ClientConnection, fragment: str = "") -> None:
        message = BackMsg()
        state = message.rerun_script
        state.page_name, state.page_script_hash = self.page, self._script_hash
        state.fragment_id, state.is_auto_rerun = fragment, bool(fragment)
        await socket.send(message.SerializeToString())

    async def _read(self, socket: ClientConnection) -> None:
        async for packed in socket:
            self.received_bytes += len(packed)
            message = ForwardMsg.FromString(packed)
            if held := HELD.search(packed):
                self.history_seen.append((time.time(), int(held[1].replace(b",", b""))))
            if message.HasField("auto_rerun"):
                self._timers[message.auto_rerun.fragment_id] = message.auto_rerun.interval
            elif message.HasField("navigation"):
                self._script_hash = message.navigation.page_script_hash
            elif message.HasField("script_finished"):
                self.refreshes += message.script_finished == ForwardMsg.FINISHED_FRAGMENT_RUN_SUCCESSFULLY
                self.first_page_at = self.first_page_at or time.time()
            elif message.delta.new_element.HasField("exception"):
                self.errors.append(message.delta.new_element.exception.message)
