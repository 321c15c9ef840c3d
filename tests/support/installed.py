"""For .ci/check-wheel: start an installed `beltwatch` in another folder, and open each of its pages."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from app import PAGES
from tests.support.browser import DESKTOP, PATIENCE_MS, plot
from tests.support.server import Server


def main(python, folder):
    # `-m` puts the folder first on the path, which is the harder case.
    server = Server(Path(folder), command=(python, "-m", "beltwatch", "--port"), env={"PYTHONPATH": ""}).start()
    expect.set_options(timeout=PATIENCE_MS)
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=DESKTOP)
            page.goto(server.url)
            expect(plot(page, "signals")).to_be_visible()
            for spec in PAGES[1:]:
                page.goto(f"{server.url}/{spec.address}")
                expect(page.get_by_role("heading", name=spec.title, level=1)).to_be_visible()
    finally:
        server.stop()
    assert "Traceback" not in server.output, server.output


if __name__ == "__main__":
    main(*sys.argv[1:])
