"""Saving a file through the browser, so that it is fetched with the page's cookies."""

import asyncio
import re
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from playwright.async_api import Error

from . import actions
from .tab import Tab
from .terms import Order, Problem

_BEGIN_SECONDS = 15


async def save(tab: Tab, order: Order, folder: Path) -> Path:
    async with _as_attachments(tab, pages_too=bool(order.url)):
        await (actions.navigate if order.url else actions.click)(tab, order)
        deadline = time.monotonic() + _BEGIN_SECONDS
        while not (tab.download or tab.failure or tab.is_gone) and time.monotonic() < deadline:
            await tab.settle()
    if not (download := tab.download):
        if tab.failure:
            raise Problem("The file could not be fetched.", tab.failure)
        raise Problem("No download began. Call browser_read to see what the page did instead.")
    try:
        if failure := await download.failure():
            raise Problem("The download broke off.", failure)
    except asyncio.CancelledError:
        with suppress(Error):
            await download.cancel()
        raise
    source = await download.path()
    try:
        folder.mkdir(exist_ok=True)
        shutil.move(source, target := _free_name(folder, download.suggested_filename))
    except OSError as error:
        raise Problem(f"The file could not be put in {folder}: {error.strerror}.") from None
    return target


@asynccontextmanager
async def _as_attachments(tab: Tab, *, pages_too: bool) -> AsyncIterator[None]:
    """Left to itself, Chromium would show a picture or a text rather than save it."""

    async def paused(event: dict[str, Any]) -> None:
        headers = event.get("responseHeaders", [])
        named = {header["name"].lower(): header["value"] for header in headers}
        change: dict[str, Any] = {"requestId": event["requestId"]}
        is_wanted = pages_too or "html" not in named.get("content-type", "")
        with suppress(Error):
            if event.get("responseStatusCode") != 200 or not is_wanted:
                await session.send("Fetch.continueRequest", change)
                return
            # Whatever follows the first word names the file.
            disposition = re.sub(r"^[\w-]*\s*(;|$)", "", named.get("content-disposition", ""))
            headers = [header for header in headers if header["name"].lower() != "content-disposition"]
            headers.append({"name": "Content-Disposition", "value": f"attachment; {disposition}"})
            await session.send("Fetch.continueResponse", change | {"responseCode": 200, "responseHeaders": headers})

    session = await tab.page.context.new_cdp_session(tab.page)
    session.on("Fetch.requestPaused", paused)
    await session.send("Fetch.enable", {"patterns": [{"resourceType": "Document", "requestStage": "Response"}]})
    try:
        yield
    finally:
        with suppress(Error):
            await session.detach()


def _free_name(folder: Path, suggested: str) -> Path:
    name = Path(re.sub(r"[^\w.-]+", "_", suggested)[-60:].lstrip(".-") or "download")
    names = (name if copy == 1 else name.with_stem(f"{name.stem}-{copy}") for copy in count(1))
    return next(folder / each for each in names if not (folder / each).exists())
