"""The guard in this process, in front of an app that lets everyone in. No socket is opened."""

from contextlib import closing

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from starlette.websockets import WebSocket, WebSocketDisconnect

from beltwatch.access import addresses, attempts
from beltwatch.access.guard import Guard
from beltwatch.access.roles import Action, Role
from beltwatch.errors import BadInput
from beltwatch.server.server import Server
from beltwatch.settings import Settings
from tests.support.drills import INSTRUCTOR

CODES = {"operator_code": "belt-operator", "reviewer_code": "belt-reviewer", "trainer_code": "belt-trainer"}
HOME = "127.0.0.1:8501"


async def inside(scope, receive, send):
    if scope["type"] == "websocket":
        await WebSocket(scope, receive, send).accept()
    else:
        await PlainTextResponse("inside")(scope, receive, send)


@pytest.fixture
def server():
    with closing(Server(Settings(**CODES))) as opened:
        yield opened


@pytest.fixture
def shared(server):
    server.gate.required = True
    return server


def browser(server, place=HOME, client="127.0.0.1"):
    return TestClient(Guard(inside, lambda: server.gate), f"http://{place}", client=(client, 50_000))


def gets_in(client, **headers):
    """The same by HTTP and by both websockets."""
    by_http = client.get("/", headers=headers).text == "inside"
    for path in ("/_stcore/stream", "/feed"):
        try:
            with client.websocket_connect(f"ws://{client.base_url.netloc.decode()}{path}", headers=headers):
                by_websocket = True
        except WebSocketDisconnect:
            by_websocket = False
        assert by_http == by_websocket
    return by_http


def sign_in(client, code, name="Sam", query=""):
    return client.post(f"/sign-in{query}", data={"name": name, "code": code}, follow_redirects=False)


def test_alone_there_is_no_sign_in_and_no_way_in_through_a_proxy_or_another_name(server):
    client = browser(server)
    assert gets_in(client, origin=f"http://{HOME}")
    assert gets_in(client, host="localhost:8501")
    assert gets_in(client, host="[::1]:8501")
    for name in ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via"):
        assert not gets_in(client, **{name: "127.0.0.1"})
    for host in ("belt.example", "127.0.0.1.example", "localhost.example:8501", "[", ""):
        assert not gets_in(client, host=host)
    assert not gets_in(client, origin="http://127.0.0.1:8080")
    assert not gets_in(browser(server, client="127.0.0.9"))
    assert not server.gate.required


@pytest.mark.parametrize(
    ("origin", "headers", "is_let_in"),
    [
        (f"http://{HOME}", {}, True),
        ("http://127.0.0.1:8080", {}, False),
        ("http://127.0.0.1", {}, False),
        ("null", {}, False),
        ("https://belt.example", {"host": "belt.example", "x-forwarded-proto": "https"}, True),
        ("https://belt.example", {"host": "Belt.example:443"}, True),
        ("https://belt.example:8443", {"x-forwarded-host": "belt.example:8443"}, True),
        ("https://belt.example:8443", {"host": "belt.example", "x-forwarded-proto": "https"}, False),
        ("http://belt.example", {"host": "belt.example", "x-forwarded-proto": "https"}, False),
    ],
)
def test_a_signed_in_browser_gets_in_only_from_a_page_of_the_same_host_and_port(shared, origin, headers, is_let_in):
    cookie = f"{shared.gate.cookie}={shared.gate.sign_in('Sam', 'belt-trainer', '127.0.0.1', 'b')}"
    assert gets_in(browser(shared), origin=origin, cookie=cookie, **headers) == is_let_in


@pytest.mark.parametrize("required", [False, True])
def test_no_page_can_be_framed(server, required):
    server.gate.required = required
    client = browser(server)
    sign_in(client, "belt-trainer")
    for path in ("/", "/review", "/join"):
        headers = client.get(path).headers
        assert headers["x-frame-options"] == "DENY"
        assert "frame-ancestors 'none'" in headers["content-security-policy"]


def test_a_connection_on_any_other_address_turns_sign_in_on(server, capsys):
    assert not gets_in(browser(server, "127.0.0.2:8501"), host=HOME)
    assert not gets_in(browser(server))
    printed = capsys.readouterr().out
    assert "BELTWATCH_TRAINER_CODE" in printed
    assert "belt-trainer" not in printed


@pytest.mark.parametrize("address", [None, "", "0.0.0.0", "::", "127.0.0.2", "192.0.2.7", "unix:///tmp/socket"])
def test_only_the_home_address_goes_without_sign_in(address):
    assert not addresses.is_loopback(address)


@pytest.mark.parametrize("role", Role)
def test_a_code_opens_its_own_role_and_leads_back_to_the_deep_link(shared, role):
    client = browser(shared)
    assert not gets_in(client)
    asked = client.get("/review?line=line-1", follow_redirects=False).headers["location"]
    reply = sign_in(client, f" BELT {role} ", query=asked.removeprefix("/sign-in"))
    assert reply.headers["location"] == "/review?line=line-1"
    assert all("HttpOnly" in each for each in reply.headers.get_list("set-cookie"))
    assert gets_in(client)
    actor = shared.gate.actor(shared.gate.read(client.cookies[shared.gate.cookie]))
    assert (actor.name, actor.roles_on("line-1")) == ("Sam", {role})


def test_the_operators_code_does_not_reach_a_trainees_line(shared):
    shared.classroom.start(INSTRUCTOR)
    sign_in(browser(shared), shared.classroom.current.code, "Ann")
    held = shared.gate.read(shared.gate.sign_in("Ann", "belt-operator", "127.0.0.1", "another"))
    assert not shared.gate.actor(held).may(Action.WATCH, "ann")


@pytest.mark.parametrize(
    "elsewhere", ["//belt.example", "https://belt.example", "/%5Cbelt.example", "/%09/belt.example"]
)
def test_sign_in_leads_to_no_other_site(shared, elsewhere):
    assert sign_in(browser(shared), "belt-trainer", query=f"?next={elsewhere}").headers["location"] == "/"


def test_a_pass_ends_when_it_is_altered_signed_out_or_old(shared, monkeypatch):
    client, gate = browser(shared), shared.gate
    sign_in(client, "belt-operator")
    cookie = client.cookies[gate.cookie]
    trainers = gate.sign_in("Sam", "belt-trainer", "127.0.0.1", "b")
    assert gate.read(f"{trainers.rpartition('.')[0]}.{cookie.rpartition('.')[2]}") is None
    assert not gets_in(client, origin="http://belt.example")
    client.post("/sign-out")
    assert gate.read(cookie) is None
    assert gate.read(trainers)
    monkeypatch.setattr("beltwatch.access.gate.PASS_LASTS_S", -1)
    assert gate.read(gate.sign_in("Sam", "belt-trainer", "127.0.0.1", "b")) is None


def test_changing_a_code_ends_its_passes_and_no_others():
    with closing(Server(Settings(sign_in=True, **CODES))) as server:
        cookies = [server.gate.sign_in("Sam", code, "127.0.0.1", "b") for code in CODES.values()]
    with closing(Server(Settings(sign_in=True, **CODES | {"trainer_code": "changed"}))) as server:
        assert [bool(server.gate.read(each)) for each in cookies] == [True, True, False]


def test_wrong_codes_lock_out_that_address_for_a_while(shared, monkeypatch):
    client = browser(shared)
    assert sign_in(client, "belt-trainer", name=" ").status_code == 400
    wrong = [sign_in(client, code, "<b>") for code in ("", "é", "x" * 9_000, "belt", "belt-trainers")]
    assert [each.status_code for each in wrong] == [403] * attempts.PER_ADDRESS
    assert "&lt;b&gt;" in wrong[0].text
    assert sign_in(client, "belt-trainer").status_code == 429
    assert sign_in(browser(shared, client="127.0.0.9"), "belt-trainer").status_code == 303
    monkeypatch.setattr(attempts, "WINDOW_S", 0)
    assert sign_in(client, "belt-trainer").status_code == 303


def test_many_addresses_together_are_limited_too():
    limit = attempts.Attempts(clock=lambda: 0.0)
    for number in range(attempts.IN_ALL):
        limit.failed(f"127.0.1.{number}")
    with pytest.raises(attempts.TooManyAttempts, match="60 s"):
        limit.check("127.0.2.1")


@pytest.mark.parametrize(("code", "cause"), [("a-b-c", "at least 6"), ("BELT OPERATOR", "same as another")])
def test_a_weak_or_shared_preset_code_is_refused_by_name(code, cause):
    with pytest.raises(BadInput, match=f"BELTWATCH_TRAINER_CODE.*{cause}"):
        Server(Settings(**CODES | {"trainer_code": code}))


def test_the_join_address_is_one_that_other_computers_can_use(monkeypatch):
    monkeypatch.setattr(addresses, "_network_address", lambda: "192.0.2.7")
    assert addresses.join_url(f"http://{HOME}/training", "0.0.0.0") == "http://192.0.2.7:8501/join"
    assert addresses.join_url("https://belt.example/training", "127.0.0.1") == "https://belt.example/join"
