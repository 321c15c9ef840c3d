"""The ASGI middleware that every request passes, pages and websockets alike, before Streamlit sees it."""

import hashlib
import re
import secrets
from collections.abc import Callable
from importlib.resources import files
from urllib.parse import parse_qsl, quote

from jinja2 import Template
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from beltwatch import SAFETY_NOTICE
from beltwatch.access import addresses
from beltwatch.access.attempts import TooManyAttempts
from beltwatch.access.gate import IN_EXAM, PASS_LASTS_S, Gate, Pass
from beltwatch.access.roles import MAX_NAME_CHARS
from beltwatch.errors import BeltwatchError, NotAllowed

SIGN_IN, JOIN, SIGN_OUT = "/sign-in", "/join", "/sign-out"
SIGN_IN_FORM = Template(files("beltwatch.access").joinpath("sign_in.html").read_text("utf-8"), autoescape=True)
HEALTH = "/_stcore/health"
SIGNED_OUT = "You are signed out. Reload the page to sign in."
BROWSER_COOKIE = "beltwatch_browser"
BROWSER_LASTS_S = 365 * 86_400
MAX_FORM_BYTES = 4_096
POLICY_VIOLATION = 1008
OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,500}")
# All that an examinee is served: two pages, and the scripts and the connections that draw them.
EXAM_PATHS = re.compile(
    r"/(alarms/?|(alarms/)?feed|favicon\.\w+|manifest\.json|(static|assets)(/\w[\w.-]*)+|(alarms/)?_stcore/(health|host-config|stream))?"
)
FORM_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
}


def require_sign_in(gate: Gate) -> None:
    gate.required = True
    print(gate.announcement(), flush=True)


class Guard:
    def __init__(self, app: ASGIApp, gate: Callable[[], Gate], base: Callable[[], str] = str) -> None:
        """`base` gives the path under which Streamlit serves its pages, if any."""
        self._app, self._gate, self._base = app, gate, base

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = await self._answer(scope, receive) if scope["type"] in ("http", "websocket") else None
        if answer and scope["type"] == "websocket":
            await WebSocketClose(POLICY_VIOLATION)(scope, receive, send)
        else:
            await (answer or self._app)(scope, receive, send)

    async def _answer(self, scope: Scope, receive: Receive) -> Response | None:
        """None lets the request through."""
        gate, connection, base = self._gate(), HTTPConnection(scope), f"/{self._base().strip('/')}".rstrip("/")
        path = scope["path"].removeprefix(base) or "/"
        # Under another ASGI server nothing tells us the address beforehand, but each connection does.
        if not gate.required and not addresses.is_home((scope.get("server") or [None])[0]):
            require_sign_in(gate)
        headers, client = connection.headers, connection.client.host if connection.client else None
        if refusal := addresses.refusal_shared(headers) if gate.required else addresses.refusal_alone(headers, client):
            return PlainTextResponse(refusal, 403)
        held = gate.read(connection.cookies.get(gate.cookie))
        if scope["type"] == "http" and path in (SIGN_IN, JOIN):
            return await _sign_in(gate, Request(scope, receive))
        if scope["type"] == "http" and path == SIGN_OUT and scope["method"] == "POST":
            return await _sign_out(gate, held)
        if held and not EXAM_PATHS.fullmatch(path) and await run_in_threadpool(gate.in_exam, held):
            return (
                PlainTextResponse(IN_EXAM, 403)
                if "." in path or path.count("/") > 1
                else RedirectResponse(f"{base}/", 303)
            )
        if held or not gate.required or path == HEALTH:
            return None
        if scope.get("method") != "GET" or path.startswith(("/_stcore/", "/media/")):
            return JSONResponse(SIGNED_OUT, 401)  # a tab that is still open shows the reason only if it is JSON
        query = scope["query_string"].decode("latin-1")
        return RedirectResponse(f"{SIGN_IN}?next={quote(quote(base + path) + '?' * bool(query) + query, safe='')}", 303)


async def _sign_out(gate: Gate, held: Pass | None) -> Response:
    response: Response = RedirectResponse("/", 303)
    try:
        if held:
            await run_in_threadpool(gate.sign_out, held)
    except BeltwatchError as error:
        response = PlainTextResponse(f"You are signed out, but that could not be stored. {error}", 503)
    response.delete_cookie(gate.cookie)
    return response


async def _sign_in(gate: Gate, request: Request) -> Response:
    joining = request.scope["path"].endswith(JOIN)
    if not (gate.required or joining):
        return RedirectResponse("/", 303)

    def form(status: int = 200, name: str = "", problem: str = "") -> Response:
        page = SIGN_IN_FORM.render(
            joining=joining, name=name, problem=problem, max_chars=MAX_NAME_CHARS, notice=SAFETY_NOTICE
        )
        return HTMLResponse(page, status, FORM_HEADERS)

    if request.method != "POST":
        return form()
    fields = await _fields(request)
    name, browser = fields.get("name", ""), request.cookies.get(BROWSER_COOKIE) or secrets.token_urlsafe(16)
    address, known_as = request.client.host if request.client else "", hashlib.sha256(browser.encode()).hexdigest()[:16]
    try:
        cookie = await run_in_threadpool(gate.sign_in, name, fields.get("code", ""), address, known_as)
    except BeltwatchError as error:
        status = 429 if isinstance(error, TooManyAttempts) else 403 if isinstance(error, NotAllowed) else 400
        return form(status, name[:MAX_NAME_CHARS], str(error))
    wanted = request.query_params.get("next", "")
    response = RedirectResponse(wanted if OWN_PATH.fullmatch(wanted) else "/", 303)
    secure = request.url.scheme == "https" or request.headers.get("x-forwarded-proto") == "https"
    response.set_cookie(gate.cookie, cookie, PASS_LASTS_S, secure=secure, httponly=True)
    response.set_cookie(BROWSER_COOKIE, browser, BROWSER_LASTS_S, secure=secure, httponly=True)
    return response


async def _fields(request: Request) -> dict[str, str]:
    """No more is read than a name and a code could need."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            break
    return dict(parse_qsl(body[:MAX_FORM_BYTES].decode(errors="replace")))
