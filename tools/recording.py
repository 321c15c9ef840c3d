"""Records the real demo in Chromium, as the README's picture. Run it with `make recording`."""

import io
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from os import environ
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, Page, sync_playwright

FILE = Path(__file__).parents[1] / "docs" / "images" / "demo.gif"
EVERY_MS, SHOWN_MS, HELD_MS = 1_200, 300, 2_500
COLOURS = 96


@contextmanager
def serving() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as held:
        port = held.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "beltwatch", "serve", "--port", str(port)]
        with subprocess.Popen(command, cwd=folder, env=environ | {"BELTWATCH_DB": f"{folder}/b.db"}) as server:
            try:
                while server.poll() is None and not _listens(port):
                    time.sleep(0.5)
                yield f"http://127.0.0.1:{port}"
            finally:
                server.terminate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def frames(page: Page) -> Iterator[tuple[bytes, int]]:
    """Each picture, and the milliseconds for which it is shown."""

    def button(name: str) -> Locator:
        return page.get_by_role("button", name=name).first

    def after_a_moment(shown_ms: int) -> tuple[bytes, int]:
        page.wait_for_timeout(EVERY_MS)
        return page.screenshot(), shown_ms

    button("Run the demo").click()
    page.add_style_tag(content=".message { display: none; }")
    while not page.get_by_text("PAUSED", exact=True).is_visible():
        yield after_a_moment(SHOWN_MS)
    yield after_a_moment(HELD_MS)
    button("Approve").click()
    page.get_by_label("Your name").fill("Reviewer")
    yield after_a_moment(HELD_MS // 2)
    button("Approve advisory").click()
    button("Repair and restart").wait_for()
    yield after_a_moment(HELD_MS)


def main() -> None:
    with serving() as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1366, "height": 768}, reduced_motion="reduce")
        page.goto(url)
        taken = [(Image.open(io.BytesIO(png)).convert("RGB"), shown_ms) for png, shown_ms in frames(page)]
    palette = taken[-3][0].quantize(COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (picture.quantize(palette=palette, dither=Image.Dither.NONE) for picture, _ in taken)
    first.save(FILE, save_all=True, append_images=rest, duration=[ms for _, ms in taken], loop=0, optimize=True)


if __name__ == "__main__":
    main()
