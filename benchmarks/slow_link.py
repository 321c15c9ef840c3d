"""Fifty downloads and fifty page changes, with three tabs open, over a link that delays everything."""

import asyncio
import re
import shutil
from itertools import cycle, islice
from threading import Thread

from playwright.sync_api import Error, Page, expect, sync_playwright

from benchmarks.figures import report
from benchmarks.servers import serving
from tests.support.browser import DESKTOP, go, press, region, set_speed
from tests.support.server import free_port

TRIES = 50
DELAY_S = 0.3  # each way
BYTES_A_SECOND = 400_000  # of each connection
PAGES = (  # its title, its download, and something that the file holds
    ("Review", "CSV", "jam"),
    ("Memory", "Export", "["),
    ("Alarm history", "CSV", "Motor current high"),
    ("Ask", "Shift summary", "Shift on"),
    ("Site", "Download a starter", "[line]"),
)


async def relay(port: int, to_port: int) -> None:
    def pass_on(writer: asyncio.StreamWriter, data: bytes) -> None:
        if not writer.is_closing():
            writer.write(data)

    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        loop, free_at = asyncio.get_running_loop(), 0.0
        try:
            while data := await reader.read(65_536):
                free_at = max(free_at, loop.time()) + len(data) / BYTES_A_SECOND
                loop.call_at(free_at + DELAY_S, pass_on, writer, data)
        except ConnectionError:
            pass
        loop.call_at(max(free_at, loop.time()) + DELAY_S + 0.01, writer.close)

    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", to_port)
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    await (await asyncio.start_server(join, "127.0.0.1", port)).serve_forever()


def visit_and_download(page: Page, title: str, button: str, held: str) -> tuple[bool, bool]:
    try:
        go(page, title)
        expect(page.get_by_role("heading", name=title, level=1)).to_be_visible()
        expect(page.locator(".banner")).to_be_visible()
        expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    except (Error, AssertionError):
        return False, False
    try:
        with page.expect_download() as download:
            press(page, re.compile(f"{button}$"))
        return True, held in download.value.path().read_text("utf-8-sig")
    except Error:
        return True, False


def main() -> None:
    with serving() as server, sync_playwright() as playwright:
        port = free_port()
        Thread(target=asyncio.run, args=(relay(port, server.port),), daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(viewport=DESKTOP, reduced_motion="reduce")
        expect.set_options(timeout=60_000)
        context.set_default_timeout(60_000)
        tabs = [context.new_page() for _ in range(3)]
        for tab, path in zip(tabs, ("", "review", "alarms"), strict=True):
            tab.goto(f"http://127.0.0.1:{port}/{path}")
        press(tabs[0], "Inject fault")
        set_speed(tabs[0], "End")
        expect(region(tabs[0], "Advisory")).to_contain_text("Jam")
        set_speed(tabs[0], "Home")
        results = [visit_and_download(tabs[2], *each) for each in islice(cycle(PAGES), TRIES)]
    report(f"Page changes that succeeded, of {TRIES}", sum(moved for moved, _ in results), at_least=TRIES)
    report(f"Downloads that succeeded, of {TRIES}", sum(saved for _, saved in results), at_least=TRIES)


if __name__ == "__main__":
    main()
