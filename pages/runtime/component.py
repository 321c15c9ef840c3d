"""The one Streamlit component, which runs the scripts in `assets/` and carries their clicks back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from secrets import token_hex
from typing import Literal

import streamlit as st
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from beltwatch.errors import BadInput
from pages.runtime.messages import attempt, current_message

Handler = Callable[[], str | None]  # what it returns is shown to the person
Actions = Mapping[str, Handler]

ASSETS = Path(__file__).parents[1] / "assets"
ICON = str(ASSETS / "icon.svg")
PLOTLY_JS = f"plotly-{version('plotly')}.js"

BASES = ("", "/{base:path}")  # routes answer under any `server.baseUrlPath`, which is not known yet

_FILES = {path.name: path for path in ASSETS.glob("*.js")}
_FILES[PLOTLY_JS] = Path(str(files("plotly") / "package_data" / "plotly.min.js"))

# Streamlit sends a component's script again with every refresh, so this one only fetches the real ones.
_LOADER = """export default async (component) =>
(await import(new URL("assets/mount.js", document.baseURI))).default(component)"""


@dataclass
class Gathered:
    """The parts that were drawn inside `gathered`, by key, and the handlers of their buttons by `part/action`."""

    parts: dict[str, dict[str, object]] = field(default_factory=dict)
    columns: list[list[str]] = field(default_factory=lambda: [[]])  # the keys of the parts in each
    actions: dict[str, Handler] = field(default_factory=dict)


_gathering: ContextVar[Gathered] = ContextVar("gathering")


async def _serve_script(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _FILES:
        return Response(status_code=404)
    caching = "max-age=31536000, immutable" if name == PLOTLY_JS else "no-cache"
    return FileResponse(_FILES[name], media_type="text/javascript", headers={"Cache-Control": caching})


ROUTES = [Route(f"{base}/assets/{{name}}", _serve_script) for base in BASES]
_component = st.components.v2.component("beltwatch", js=_LOADER, isolate_styles=False)


def add_styles() -> None:
    """Give the page its style sheets and logo."""
    st.html(f"<style>{''.join(path.read_text('utf-8') for path in sorted(ASSETS.glob('*.css')))}</style>")
    st.logo(str(ASSETS / "logo.svg"), icon_image=ICON)


def watch_connection() -> None:
    """Have the browser ask for a full run whenever it has connected again. Call this in every full run."""
    run = {"session": st.session_state.setdefault("session-id", token_hex(4)), "run": token_hex(4)}
    with st.container(key="unseen-connection"):
        mount("connection", run, key="connection")


def as_json(data: object) -> bytes:
    return to_json(data, inf_nan_mode="null", fallback=lambda array: array.tolist())


def mount(script: str, data: object, *, key: str, actions: Actions | None = None, stretch: bool = True) -> None:
    """Have `assets/<script>.js` draw `data`. Under one key it stays in the page, and is only handed the new data."""
    offered = actions or {}
    if gathering := _gathering.get(None):
        gathering.parts[key] = {"script": script, "key": key, "data": data}
        gathering.columns[-1].append(key)
        gathering.actions |= {f"{key}/{name}": action for name, action in offered.items()}
    else:
        send(script, data, key, offered.get, stretch=stretch)


def send(script: str, data: object, key: str, find: Callable[[str], Handler | None], *, stretch: bool = True) -> None:
    """Put the component in the page. When a click comes, `find` gives the handler for its action, if there is one."""
    key = key.replace("__", "_-")  # Streamlit reserves the double underscore
    part = {"script": script, "key": key, "data": data, "heard": st.session_state.get(f"{key}-last-click", 0)}
    width: Literal["stretch", "content"] = "stretch" if stretch else "content"
    _component(key=key, data=as_json(part), width=width, on_clicks_change=partial(_carry_out, key, find))


@contextmanager
def gathered() -> Iterator[Gathered]:
    """Collect the panels and charts drawn inside, and send nothing. This needs no Streamlit session."""
    gathering = Gathered()
    token = _gathering.set(gathering)
    try:
        yield gathering
    finally:
        _gathering.reset(token)


def next_column() -> None:
    """Put the parts that are gathered from now on in the second column."""
    _gathering.get().columns.append([])


def show_message(place: str) -> None:
    """Show the current message, if any. Every kind of run ends with this, since any may have had the click."""
    if message := current_message():
        with st.container(key=f"unseen-message-{place}"):
            mount("message", message, key=f"message-{place}")


def _carry_out(key: str, find: Callable[[str], Handler | None]) -> None:
    """Call the handler of each new click. Clicks are numbered, since Streamlit may deliver a message twice."""

    def click(name: str) -> str | None:
        if handler := find(name):
            return handler()
        raise BadInput("That is no longer on offer, so nothing was done.")

    last_click = f"{key}-last-click"
    state = st.session_state.get(key, {})  # the component is gone if a click has changed the page
    for number, name in state.get("clicks") or ():
        if number > st.session_state.get(last_click, 0):
            st.session_state[last_click] = number
            attempt(partial(click, name))
