"""The browser's half of the widgets: the files in `assets/`, and the one Streamlit component that runs them."""

from collections.abc import Callable
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import streamlit as st
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

ASSETS = Path(__file__).parent / "assets"
ICON = str(ASSETS / "icon.svg")
PLOTLY_JS = f"plotly-{version('plotly')}.js"

_FILES = {path.name: path for path in ASSETS.glob("*.js")}
_FILES[PLOTLY_JS] = Path(str(files("plotly") / "package_data" / "plotly.min.js"))

# Streamlit sends a component's script again with every refresh, so this one only fetches the real ones.
_LOADER = """export default async (component) =>
(await import(new URL("assets/mount.js", document.baseURI))).default(component)"""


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


def mount(script: str, data: object, *, key: str, on_clicks: Callable[[], None] | None = None) -> None:
    """Have `assets/<script>.js` draw `data`. Under one key it stays in the page, and is only handed the new data."""
    message = to_json({"script": script, "data": data}, inf_nan_mode="null", fallback=lambda array: array.tolist())
    # Streamlit reserves the double underscore.
    _component(key=key.replace("__", "_-"), data=message, on_clicks_change=on_clicks)
