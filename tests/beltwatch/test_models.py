import pytest

from agent.ledger import CallFailed, Purpose
from beltwatch.errors import BadInput, StoreError
from beltwatch.models import connect
from beltwatch.settings import load_settings
from tests.support.model_server import KEY, ModelServer

HELLO = [{"role": "user", "content": "Hello"}]


def test_a_local_server_needs_no_key(monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        [call] = connect(load_settings(), "local", lambda: 0).write(Purpose.CHAT, HELLO, 9)
    assert (call.model, server.requests[0]["model"]) == ("local", "local")


@pytest.mark.parametrize(
    ("url", "key", "message"),
    [
        ("", "", "needs OPENAI_API_KEY"),
        ("localhost:11434", KEY, "OPENAI_BASE_URL is not an address"),
        ("http://127.0.0.1:port/v1", KEY, "OPENAI_BASE_URL is not an address"),
        ("http://127.0.0.1/v1", f"{KEY}\u2026", "OPENAI_API_KEY holds"),
    ],
)
def test_bad_settings_are_named_without_showing_the_key(monkeypatch, url, key, message):
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(BadInput, match=message) as raised:
        connect(load_settings(), "some-model", lambda: 0)
    assert KEY not in str(raised.value)


def test_the_daily_cap_is_on_by_default():
    with pytest.raises(CallFailed, match="daily token cap of 2,000,000"):
        connect(load_settings(), "local", lambda: 2_000_000).write(Purpose.CHAT, HELLO, 9)


def test_nothing_is_spent_while_the_ledger_cannot_be_read():
    def unreadable():
        raise StoreError("The store is locked.")

    with pytest.raises(CallFailed, match="could not be checked"):
        connect(load_settings(), "local", unreadable).write(Purpose.CHAT, HELLO, 9)
