"""The dashboard run in this process, with no browser: quick, but it cannot click inside a panel."""

import pytest
from streamlit.testing.v1 import AppTest

from beltwatch.server.server import close_server, open_server
from beltwatch.settings import load_settings
from pages.live import board
from pages.runtime import viewer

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


def fed(role=None, **query):
    """The data of each part that the feed would send to someone who is alone, by its key."""
    watcher = viewer.watcher_of({}, {"page": "live", "role": role, **query})
    with viewer.drawing_for(watcher):
        _, parts = board.frame()
    return {key: part["data"] for key, part in parts.items()}
