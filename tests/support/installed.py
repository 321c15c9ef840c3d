"""For .ci/check-wheel: start an installed `beltwatch` in another folder, and open each of its pages."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.browser import DESKTOP, PATIENCE_MS, plot
from tests.support.server import ROOT, Server


def main(program, folder):
    server = Server(Path(folder), command=(program, "--port"), env={"PYTHONPATH": ""}).start()
    expect.set_options(timeout=PATIENCE_MS)
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=DESKTOP)
            page.goto(server.url)
            expect(plot(page, "signals")).to_be_visible()
            for script in sorted(
                {script.parent.name for script in ROOT.glob("pages/*/page.py")} - {"live", "plant"} | {"logs"}
            ):
                page.goto(f"{server.url}/{script}")
                expect(page.get_by_role("heading", level=1)).to_be_visible()
    finally:
        server.stop()
    assert "Traceback" not in server.output, server.output


if __name__ == "__main__":
    main(*sys.argv[1:])
