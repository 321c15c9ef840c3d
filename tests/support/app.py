"""The dashboard run in this process, with no browser: quick, but it cannot click inside a panel."""

import json

import pytest
from streamlit.testing.v1 import AppTest

from beltwatch.server.server import close_server, open_server
from beltwatch.settings import load_settings

PATIENCE_S = 60


@pytest.fixture
def server(own_settings):
    yield open_server(load_settings())
    close_server()


def run_script(script):
    page = AppTest.from_string(script, default_timeout=PATIENCE_S).run()
    assert not page.exception
    return page


def open_live_page():
    """`AppTest.from_file` draws nothing for an `st.App`."""
    return run_script("import app; app.main()")


def sent_to(page, key):
    """The data for the panel or chart with this key; None if the page has none."""
    parts = [json.loads(element.proto.bytes) for element in page.get("bidi_component")]
    parts += [each for part in parts if part["script"] == "group" for each in part["data"]]
    return next((part["data"] for part in parts if part["key"] == key), None)
