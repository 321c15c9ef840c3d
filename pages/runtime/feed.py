"""The route that keeps pages live, with no script run.

One thread draws a line once for each kind of viewer, and a websocket sends each viewer the parts that have changed.
News, such as an alarm or a verdict, is drawn at once. Other refreshes come once a second, or less often under load.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from typing import Any

from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from beltwatch.errors import BeltwatchError, StoreError
from pages.runtime import viewer
from pages.runtime.component import BASES, as_json

REFRESH_S = 1.0
SLOWEST_REFRESH_S = 10.0
NEWS_WITHIN_S = 0.2
LOOK_EVERY_S = 0.05
MOST_BUSY = 0.2  # the share of the time that refreshes may take

Draw = Callable[[], tuple[object, Mapping[str, object]]]  # gives a frame's head, and its parts by key
News = Callable[[], object]  # when its value changes, a frame is drawn at once

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Frame:
    """One drawing of all the slots, as JSON."""

    head: bytes  # which parts go where, and the stamp
    parts: dict[str, bytes] = field(default_factory=dict)

    def changes_since(self, sent: "_Frame") -> bytes:
        changed = (part for key, part in self.parts.items() if part != sent.parts.get(key))
        return b'{"head":%b,"parts":[%b]}' % (self.head, b",".join(changed))


GONE = _Frame(as_json({"slots": {}, "stamp": "gone", "view": ""}))  # the page's own script then says why


class _Channel:
    """The latest frame for one kind of viewer, and the sockets that wait for the next."""

    def __init__(self, watcher: viewer.Watcher, draw: Draw, news: News) -> None:
        self._draw, self._read_news = draw, news
        self.watcher, self.loop = watcher, asyncio.get_running_loop()
        self.listeners: set[asyncio.Event] = set()
        self.frame: _Frame | None = None
        self.drawn_at, self.cost_s, self.is_hurried = -inf, 0.0, True
        self._news: object = None
        self._failed_at = -inf

    def has_news(self) -> bool:
        if time.monotonic() < self._failed_at + REFRESH_S:
            return False
        return self.is_hurried or self._as_watcher(self._read_news) != self._news

    def draw(self) -> None:
        began, self.is_hurried = time.monotonic(), False
        self._news = self._as_watcher(self._read_news)
        self.frame = self._as_watcher(self._new_frame) or self.frame
        self.drawn_at, self.cost_s = began, (self.cost_s + time.monotonic() - began) / 2
        with suppress(RuntimeError):  # the server is stopping
            self.loop.call_soon_threadsafe(self._wake)

    def _new_frame(self) -> _Frame:
        head, parts = self._draw()
        return _Frame(as_json(head), {key: as_json(part) for key, part in parts.items()})

    def _as_watcher(self, work: Callable[[], Any]) -> Any:
        """Call `work` as this channel's viewer. Returns None if it failed for now, or `GONE` if they may not watch."""
        try:
            with viewer.drawing_for(self.watcher):
                return work()
        except StoreError:
            return None
        except BeltwatchError:
            return GONE
        except Exception:
            log.exception("The board of %s could not be drawn", self.watcher.choices.line)
            self._failed_at = time.monotonic()
            return None

    def _wake(self) -> None:
        for listener in self.listeners:
            listener.set()


class Feed:
    """The websocket route, and the thread that calls `draw` and `news` as each kind of viewer who listens."""

    def __init__(self, draw: Draw, news: News) -> None:
        self.routes = [WebSocketRoute(f"{base}/feed", self.serve) for base in BASES]
        self._draw, self._read_news = draw, news
        self._channels: dict[viewer.Watcher, _Channel] = {}
        self._lock = threading.Lock()
        self._is_working = False

    def hurry(self, line: str) -> None:
        """Draw this line again at once, because someone has acted on it."""
        for channel in list(self._channels.values()):
            if channel.watcher.choices.line == line:
                channel.is_hurried = True

    async def serve(self, socket: WebSocket) -> None:
        """Send frames to one browser, checking its pass before each. A slow browser skips to the latest frame."""
        await socket.accept()
        woken, sent, channel = asyncio.Event(), GONE, None
        leaving = asyncio.ensure_future(socket.receive())  # a page sends nothing, so whatever comes is the end
        leaving.add_done_callback(lambda _: woken.set())
        try:
            while not leaving.done():
                woken.clear()
                watcher = viewer.watcher_of(socket.cookies, socket.query_params)
                if channel is None or channel.watcher != watcher:
                    self._leave(channel, woken)
                    channel = self._join(watcher, woken)
                frame = channel.frame
                if frame and (frame is not sent or frame is GONE):
                    await socket.send_bytes(frame.changes_since(sent))
                    sent = frame
                await woken.wait()
        except BeltwatchError:
            await socket.send_bytes(GONE.changes_since(sent))
            await socket.close()
        except (WebSocketDisconnect, RuntimeError):  # it closed while a frame was on its way
            pass
        finally:
            leaving.cancel()
            self._leave(channel, woken)

    def _join(self, watcher: viewer.Watcher, woken: asyncio.Event) -> _Channel:
        with self._lock:
            if watcher not in self._channels:
                self._channels[watcher] = _Channel(watcher, self._draw, self._read_news)
            channel = self._channels[watcher]
            channel.listeners.add(woken)
            if not self._is_working:
                self._is_working = True
                threading.Thread(target=self._work, name="beltwatch-feed", daemon=True).start()
        return channel

    def _leave(self, channel: _Channel | None, woken: asyncio.Event) -> None:
        with self._lock:
            if channel:
                channel.listeners.discard(woken)
                if not channel.listeners:
                    self._channels.pop(channel.watcher, None)

    def _work(self) -> None:
        while True:
            with self._lock:
                channels = sorted(self._channels.values(), key=lambda channel: channel.drawn_at)
                if not channels:
                    self._is_working = False
                    return
            now = time.monotonic()
            cost_s = sum(channel.cost_s for channel in channels)
            every_s = min(SLOWEST_REFRESH_S, max(REFRESH_S, cost_s / MOST_BUSY))
            due = [channel for channel in channels if now - channel.drawn_at >= NEWS_WITHIN_S and channel.has_news()]
            if channels[0] not in due and now - channels[0].drawn_at >= every_s - LOOK_EVERY_S / 2:
                due.append(channels[0])
            for channel in due:
                channel.draw()
            if not due:
                time.sleep(LOOK_EVERY_S)
