import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import press, region, sign_in
from tests.support.proxy import needs_nginx, nginx
from tests.support.server import ROOT, STREAMLIT_RUN

pytestmark = pytest.mark.browser


def printed_code(server, role):
    return re.search(rf"{role} +([A-Z2-9-]{{9}})\n", server.output)[1]


def documented_proxy(server):
    """The block that the manual gives, so that the manual is tested too."""
    manual = (ROOT / "docs" / "hosting.md").read_text("utf-8")
    return re.search(r"location / \{.*?\}", manual, re.DOTALL)[0].replace("http://127.0.0.1:8501", server.url)


def signs_in_at_a_deep_link(visit, url, code):
    frames = []
    page = visit(f"{url}/review", frames=frames)
    sign_in(page, "Rui", "not-the-code")
    expect(page.get_by_role("alert")).to_have_text("That code is not right.")
    assert not frames
    sign_in(page, "Rui", code)
    expect(page.get_by_role("heading", name="Review", exact=True)).to_be_visible()
    page.reload()
    expect(region(page, "You")).to_contain_text("Ruireviewer on line-1")
    assert "beltwatch" not in page.evaluate("document.cookie")
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_streamlit_run_on_another_address_asks_for_a_printed_code_even_at_a_cold_deep_link(visit, start_server):
    server = start_server("--server.address", "127.0.0.2", command=STREAMLIT_RUN, host="127.0.0.2")
    signs_in_at_a_deep_link(visit, server.url, printed_code(server, "reviewer"))


@needs_nginx
def test_sign_in_works_behind_the_documented_proxy(visit, start_server, tmp_path):
    server = start_server("--sign-in")
    with nginx(tmp_path, documented_proxy(server)) as url:
        signs_in_at_a_deep_link(visit, url, printed_code(server, "reviewer"))


@needs_nginx
def test_without_sign_in_a_proxy_gets_nothing_even_if_it_adds_no_header(visit, server, tmp_path):
    with nginx(tmp_path, documented_proxy(server)) as url:
        expect(visit(url).locator("body")).to_contain_text("Start it with --sign-in")
    silent = re.sub(r"proxy_set_header (Host|X-Forwarded).*", "", documented_proxy(server))
    with nginx(tmp_path, silent) as url:
        page = visit(f"{url}/_stcore/health")
        opens = """() => new Promise((done) => Object.assign(new WebSocket(`ws://${location.host}/_stcore/stream`), {
            onopen: () => done(true), onerror: () => done(false)}))"""
        assert not page.evaluate(opens)
        page.goto(f"{server.url}/_stcore/health")
        assert page.evaluate(opens)
