"""Starting Chromium, and taking calls until it ends."""

import asyncio
import json
import sys
import traceback
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path

from playwright.async_api import Error, async_playwright

from .calls import Calls
from .terms import OWN_NAMES, SOCKET, Order, Report
from .window import Window

_ORDER_BYTES = 4 << 20


async def run(mode: str, chromium: Path, setup: dict[str, str]) -> None:
    # What bypasses the proxy and is not loopback goes nowhere. So no page can use a service, and its credential.
    bypass = ";".join([*OWN_NAMES, f"*{setup['services']}", f"*{setup['services']}."])
    switches = [f"--proxy-server={setup['proxy']}", f"--proxy-bypass-list={bypass}"]
    async with async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(
                executable_path=chromium, args=switches, downloads_path=setup["unfinished"]
            )
        except Error as error:
            said = [line for line in error.message.splitlines() if "[err]" in line]
            sys.exit("\n".join(said[-3:]) or error.message)
        ended = asyncio.Event()
        browser.on("disconnected", lambda _: ended.set())
        window = await Window.open(browser)
        if mode == "version":
            await (await window.new_tab()).page.screenshot()
            print(f"Chromium {browser.version}, Playwright {version('playwright')}")
            return
        calls = Calls(window, Path(setup["downloads"]))
        await asyncio.start_unix_server(partial(_answer, calls), SOCKET, limit=_ORDER_BYTES)
        await ended.wait()
        sys.exit("Chromium ended.")


async def _answer(calls: Calls, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """The host cancels a call by hanging up."""
    with suppress(OSError):
        try:
            if not (line := await reader.readline()):
                return
            work, hung_up = asyncio.create_task(_report(calls, line)), asyncio.create_task(reader.read(1))
            await asyncio.wait([work, hung_up], return_when=asyncio.FIRST_COMPLETED)
            hung_up.cancel()
            if not work.cancel() and calls.window.is_alive:
                writer.write(json.dumps(asdict(work.result())).encode() + b"\n")
                await writer.drain()
        finally:
            writer.close()


async def _report(calls: Calls, line: bytes) -> Report:
    try:
        return await calls.make(Order(**json.loads(line)))
    except Exception:  # noqa: BLE001
        return Report("The browser's driver failed.", quoted=traceback.format_exc().splitlines()[-3:])
