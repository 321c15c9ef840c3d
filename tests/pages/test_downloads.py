import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from beltwatch.training.controls import StartDrill
from pages.runtime import downloads
from tests.support.app import run_script
from tests.support.drills import INSTRUCTOR
from tests.support.stores import eventually

CLICKED = """
import streamlit as st
from beltwatch.errors import NotAllowed
from pages.runtime import downloads
from pages.runtime import viewer

def refuse():
    raise NotAllowed("Not for you.")

viewer.arrive()
st.session_state["downloads-wanted"] = {{"taśma.txt"}}
downloads.download(st.container(), "Save", "{name}", {content})
downloads.refuse_unmade()
"""


@pytest.fixture(autouse=True)
def no_component(monkeypatch):
    monkeypatch.setattr(downloads, "mount", lambda *_, **__: None)


def click(name="taśma.txt", content="lambda: 'Zażółć'"):
    """The session's state after a click on the button for taśma.txt."""
    return run_script(CLICKED.format(name=name, content=content)).session_state


def fetch(state):
    return TestClient(Starlette(routes=downloads.ROUTES)).get("/" + state["download-urls"]["taśma.txt"])


def test_a_file_is_served_under_its_name_until_a_drill_hides_the_verdict(server):
    state = click()
    answer = fetch(state)
    assert answer.content.decode() == "Zażółć"
    assert answer.headers["content-disposition"] == "attachment; filename*=utf-8''beltwatch-ta%C5%9Bma.txt"

    server.line().submit(INSTRUCTOR, StartDrill(server.line().snapshot.run, "jam", hide_verdict=True))

    assert fetch(state).status_code == 404


def test_a_file_is_not_kept_for_long(server, monkeypatch):
    monkeypatch.setattr(downloads, "KEPT_S", 0)
    state = click()
    eventually(lambda: fetch(state).status_code == 404)


@pytest.mark.parametrize(("page", "said"), [({"content": "refuse"}, "Not for you."), ({"name": "other.txt"}, "again")])
def test_a_click_that_gives_no_file_says_why(server, page, said):
    state = click(**page)
    assert said in state["message"].text
    assert not state["download-urls"]
