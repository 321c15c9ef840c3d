"""Download buttons, and the route that serves their files.

A click runs the script, which makes the file from what the page's inputs hold at that moment. The browser then
fetches it from the route, which keeps it for a minute and serves it only to the viewer who asked.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from secrets import token_urlsafe
from threading import Timer
from urllib.parse import quote

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from streamlit.delta_generator import DeltaGenerator

from beltwatch.errors import BeltwatchError
from beltwatch.server.viewed_line import Reach
from pages.runtime import viewer
from pages.runtime.component import BASES, mount
from pages.runtime.messages import tell

KEPT_S = 60
GONE = "This file is no longer on offer. Choose its button again."
_WANTED, _URLS = "downloads-wanted", "download-urls"


@dataclass(frozen=True, slots=True)
class _File:
    name: str
    content: str | bytes
    is_for: Callable[[Mapping[str, str]], bool]  # tests the cookies of whoever asks for it


_files: dict[str, _File] = {}  # by the token in their URL


def download(row: DeltaGenerator, caption: str, name: str, content: Callable[[], str | bytes]) -> None:
    """Show a download button. `content` runs only on a click. Each button on a page needs a `name` of its own."""
    if viewer.reach() is Reach.EXAM:  # the guard would refuse the file
        return
    wanted: set[str] = st.session_state.setdefault(_WANTED, set())
    urls: dict[str, str] = st.session_state.setdefault(_URLS, {})
    if name in wanted:
        try:
            urls[name] = _keep(_File(f"beltwatch-{name}", content(), viewer.same_viewer_test()))
        except BeltwatchError as error:
            tell(str(error), refused=True)
        wanted.discard(name)
    with row:
        data, actions = {"caption": caption, "url": urls.get(name)}, {"make": partial(wanted.add, name)}
        mount("download", data, key=f"download-{name}", actions=actions, stretch=False)


def refuse_unmade() -> None:
    """At the end of a full run, say so if a button was clicked and then left the page before it made its file."""
    if wanted := st.session_state.get(_WANTED):
        wanted.clear()
        tell("The page changed before the file was made. Choose its button again.", refused=True)


def _keep(file: _File) -> str:
    """Keep a file for the route, and return its URL."""
    token = token_urlsafe(16)
    _files[token] = file
    expiry = Timer(KEPT_S, _files.pop, [token])
    expiry.daemon = True
    expiry.start()
    return f"download/{token}"


def _serve(request: Request) -> Response:
    file = _files.get(request.path_params["token"])
    if file is None or not file.is_for(request.cookies):
        return PlainTextResponse(GONE, 404)
    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(file.name)}", "Cache-Control": "no-store"}
    return Response(file.content, headers=headers, media_type="application/octet-stream")


ROUTES = [Route(f"{base}/download/{{token}}", _serve) for base in BASES]
