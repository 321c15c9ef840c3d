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
from starlette.types import ASGIApp, Message, Receive, Scope, Send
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
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
}
# A page that framed ours could lead someone to click a control that they cannot see.
NO_FRAMING = [(b"x-frame-options", b"DENY"), (b"content-security-policy", b"frame-ancestors 'none'")]


def require_sign_in(gate: Gate) -> None:
    """Turn sign-in on, and print the access codes."""
    gate.required = True
    print(gate.announcement(), flush=True)


class Guard:
    """Serves the sign-in form, and refuses what the sender of a request may not have."""

    def __init__(self, app: ASGIApp, gate: Callable[[], Gate], base: Callable[[], str] = str) -> None:
        """`base` returns the path under which Streamlit serves its pages, if any."""
        self._app, self._gate, self._base = app, gate, base

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unframed(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *NO_FRAMING]
            await send(message)

        if scope["type"] == "http":
            app = await self._own_response(scope, receive) or self._app
            await app(scope, receive, send_unframed)
        elif scope["type"] == "websocket" and await self._own_response(scope, receive):
            await WebSocketClose(POLICY_VIOLATION)(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _own_response(self, scope: Scope, receive: Receive) -> Response | None:
        """The response to send in place of the app's, or None to let the request through."""
        gate, connection = self._gate(), HTTPConnection(scope)
        base = f"/{self._base().strip('/')}".rstrip("/")
        path = scope["path"].removeprefix(base) or "/"
        # Under another ASGI server nothing tells us the address beforehand, but each connection does.
        if not gate.required and not addresses.is_loopback((scope.get("server") or [None])[0]):
            require_sign_in(gate)
        if refusal := _refusal_of_sender(gate, connection):
            return PlainTextResponse(refusal, 403)
        held = gate.read(connection.cookies.get(gate.cookie))
        if scope["type"] == "http" and path in (SIGN_IN, JOIN):
            return await _sign_in(gate, Request(scope, receive))
        if scope["type"] == "http" and path == SIGN_OUT and scope["method"] == "POST":
            return await _sign_out(gate, held)
        if held and not EXAM_PATHS.fullmatch(path) and await run_in_threadpool(gate.in_exam, held):
            is_page = "." not in path and path.count("/") == 1
            return RedirectResponse(f"{base}/", 303) if is_page else PlainTextResponse(IN_EXAM, 403)
        if held or not gate.required or path == HEALTH:
            return None
        if scope.get("method") != "GET" or path.startswith(("/_stcore/", "/media/", "/download/")):
            return JSONResponse(SIGNED_OUT, 401)  # a tab that is still open shows the reason only if it is JSON
        wanted = quote(base + path)
        if scope["query_string"]:
            wanted += "?" + scope["query_string"].decode("latin-1")
        return RedirectResponse(f"{SIGN_IN}?next={quote(wanted, safe='')}", 303)


def _refusal_of_sender(gate: Gate, connection: HTTPConnection) -> str | None:
    if gate.required:
        return None if addresses.is_same_origin(connection.headers) else addresses.CROSS_SITE
    client = connection.client.host if connection.client else None
    return addresses.refusal_without_sign_in(connection.headers, client)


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
        name = name[:MAX_NAME_CHARS]
        page = SIGN_IN_FORM.render(
            joining=joining, name=name, problem=problem, max_chars=MAX_NAME_CHARS, notice=SAFETY_NOTICE
        )
        return HTMLResponse(page, status, FORM_HEADERS)

    if request.method != "POST":
        return form()
    fields = await _form_fields(request)
    name = fields.get("name", "")
    address = request.client.host if request.client else ""
    browser = request.cookies.get(BROWSER_COOKIE) or secrets.token_urlsafe(16)
    browser_id = hashlib.sha256(browser.encode()).hexdigest()[:16]
    try:
        cookie = await run_in_threadpool(gate.sign_in, name, fields.get("code", ""), address, browser_id)
    except TooManyAttempts as error:
        return form(429, name, str(error))
    except NotAllowed as error:
        return form(403, name, str(error))
    except BeltwatchError as error:
        return form(400, name, str(error))
    wanted = request.query_params.get("next", "")
    response = RedirectResponse(wanted if OWN_PATH.fullmatch(wanted) else "/", 303)
    secure = request.url.scheme == "https" or request.headers.get("x-forwarded-proto") == "https"
    response.set_cookie(gate.cookie, cookie, PASS_LASTS_S, secure=secure, httponly=True)
    response.set_cookie(BROWSER_COOKIE, browser, BROWSER_LASTS_S, secure=secure, httponly=True)
    return response


async def _form_fields(request: Request) -> dict[str, str]:
    """The fields of a posted form. No more is read than a name and a code could need."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            break
    return dict(parse_qsl(body[:MAX_FORM_BYTES].decode(errors="replace")))
