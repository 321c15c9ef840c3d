import pytest
import streamlit as st

from pages.training import classroom
from tests.support.app import run_script

BOARD = """
from pages.runtime import viewer
from pages.training import classroom
viewer.arrive()
classroom.show()
"""


@pytest.mark.parametrize(
    ("place", "warns"), [("127.0.0.1:8501", True), ("[::1]:8501", True), ("localhost", True), ("plant.example", False)]
)
def test_the_trainer_is_warned_of_a_join_address_that_only_this_computer_can_reach(server, monkeypatch, place, warns):
    drawn, option = {}, st.get_option
    monkeypatch.setattr(st, "get_option", lambda name: "localhost" if name == "server.address" else option(name))
    monkeypatch.setattr(classroom, "join_url", lambda *_: f"http://{place}/join")
    monkeypatch.setattr(classroom, "panel", lambda *_, **values: drawn.update(values))
    run_script(BOARD)
    assert drawn["local_only"] is warns
