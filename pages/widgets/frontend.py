"""The browser's half of the widgets: the files in `assets/`, and the one Streamlit component that runs them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import streamlit as st
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from pages.widgets.feedback import attempt

Handler = Callable[[], str | None]  # what it returns is shown to the person
Actions = Mapping[str, Handler]

ASSETS = Path(__file__).parent / "assets"
ICON = str(ASSETS / "icon.svg")
PLOTLY_JS = f"plotly-{version('plotly')}.js"

_FILES = {path.name: path for path in ASSETS.glob("*.js")}
_FILES[PLOTLY_JS] = Path(str(files("plotly") / "package_data" / "plotly.min.js"))

# Streamlit sends a component's script again with every refresh, so this one only fetches the real ones.
_LOADER = """export default async (component) =>
(await import(new URL("assets/mount.js", document.baseURI))).default(component)"""


@dataclass
class _Group:
    parts: list[object] = field(default_factory=list)
    actions: dict[str, Handler] = field(default_factory=dict)


_gathering: ContextVar[_Group] = ContextVar("gathering")


async def _script(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _FILES:
        return Response(status_code=404)
    keep = "max-age=31536000, immutable" if name == PLOTLY_JS else "no-cache"
    return FileResponse(_FILES[name], media_type="text/javascript", headers={"Cache-Control": keep})


ROUTES = [Route("/assets/{name}", _script)]
_component = st.components.v2.component("beltwatch", js=_LOADER, isolate_styles=False)


def dress() -> None:
    """Give the page its style sheets and logo."""
    st.html(f"<style>{''.join(path.read_text('utf-8') for path in sorted(ASSETS.glob('*.css')))}</style>")
    st.logo(str(ASSETS / "logo.svg"), icon_image=ICON)


def mount(script: str, data: object, *, key: str, actions: Actions | None = None) -> None:
    """Have `assets/<script>.js` draw `data`. Under one key it stays in the page, and is only handed the new data."""
    part = {"script": script, "key": key, "data": data}
    if gathering := _gathering.get(None):
        gathering.parts.append(part)
        gathering.actions |= {f"{key}/{name}": action for name, action in (actions or {}).items()}
        return
    message = to_json(part, inf_nan_mode="null", fallback=lambda array: array.tolist())
    key = key.replace("__", "_-")  # Streamlit reserves the double underscore
    _component(key=key, data=message, on_clicks_change=partial(_carry_out, key, actions or {}))


@contextmanager
def group(key: str) -> Iterator[None]:
    """Send the panels and charts drawn inside as one element: each element costs the server about a millisecond."""
    gathering = _Group()
    token = _gathering.set(gathering)
    try:
        yield
    finally:
        _gathering.reset(token)
    mount("group", gathering.parts, key=key, actions=gathering.actions)


def _carry_out(key: str, actions: Actions) -> None:
    """Streamlit may merge two messages or deliver one twice, so each holds all the recent clicks, numbered."""
    done = f"{key}-last-click"
    for number, name in st.session_state.get(key, {}).get("clicks") or ():  # it is gone if the click changed the page
        if number > st.session_state.get(done, 0):
            st.session_state[done] = number
            if name in actions:
                attempt(actions[name])
