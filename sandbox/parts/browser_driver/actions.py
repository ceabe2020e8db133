"""What a person does with a page."""

import asyncio
import base64
import re
import time
from contextlib import suppress

from playwright.async_api import Error
from playwright.async_api import TimeoutError as TooSlow

from .tab import LOAD_SECONDS, Tab
from .terms import PICTURE_BYTES, Order, Problem

MOST_HEIGHT = 8000
_WAIT_SECONDS = 30
_LOOK_SECONDS = 0.25
_ADVICE = {
    "ERR_CONNECTION_REFUSED": " Nothing listens there. If it is your server, see whether it has started.",
    "ERR_UNSAFE_PORT": " Chromium never uses that port. Serve on another, such as 8000.",
    "ERR_CERT_": " Its certificate is not trusted.",
}


def not_loaded(failure: str) -> Problem:
    advice = next((words for code, words in _ADVICE.items() if failure.startswith(f"net::{code}")), "")
    return Problem(f"The page could not be loaded.{advice}", failure)


async def resize(tab: Tab, order: Order) -> None:
    now = tab.page.viewport_size
    assert now
    await tab.page.set_viewport_size({"width": order.width or now["width"], "height": order.height or now["height"]})


async def navigate(tab: Tab, order: Order) -> None:
    page, before = tab.page, tab.page.url
    try:
        if order.url:
            await page.goto(order.url, wait_until="commit")
        elif order.go == "reload":
            await page.reload(wait_until="commit")
        else:
            move = page.go_back if order.go == "back" else page.go_forward
            if not await move(wait_until="commit") and page.url == before:
                tab.note(f"There is no page to go {order.go} to.")
    except TooSlow:
        await tab.stop_loading()
        raise Problem(f"The server did not answer within {LOAD_SECONDS} s.") from None
    except Error as error:
        if "Download is starting" in error.message:
            if order.action != "download":
                raise Problem("That address is a file, not a page. Call browser_download with it.") from None
        elif failure := re.search(r"net::\w+", error.message):
            # The events that tell of the failure can come after it.
            await tab.settle()
            raise not_loaded(tab.failure or failure[0]) from None
        else:
            raise


async def wait(tab: Tab, order: Order) -> None:
    """By the outline, so that frames count."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while order.wait_for and order.wait_for.casefold() not in (await tab.outline()).casefold():
        if time.monotonic() > deadline:
            tab.note(f"The text had not appeared after {_WAIT_SECONDS} s.")
            return
        await asyncio.sleep(_LOOK_SECONDS)


async def click(tab: Tab, order: Order) -> None:
    element = await tab.element(order.ref)
    try:
        if order.how == "hover":
            await element.hover()
        else:
            count = 2 if order.how == "double" else 1
            await element.click(
                button="right" if order.how == "right" else "left", click_count=count, no_wait_after=True
            )
    except Error:
        # As a button in a pop-up often does.
        if not tab.page.is_closed():
            raise


async def enter(tab: Tab, order: Order) -> None:
    if order.ref:
        element = await tab.element(order.ref)
        if await element.evaluate("element => element.localName") == "select":
            if (wanted := order.options if order.text is None else [order.text]) is not None:
                offered = await element.evaluate("box => [...box.options].flatMap(each => [each.label, each.value])")
                if not set(wanted) <= set(offered):
                    raise Problem("There is no such option. It has these.", ", ".join(offered[::2])[:2000])
                await element.select_option(wanted)
        elif order.options is not None:
            raise Problem(f"{order.ref} is no select box. Click it, and then the option.")
        elif order.text is not None:
            await element.fill(order.text)
        if order.key:
            await element.focus()
    elif order.text:
        await tab.page.keyboard.type(order.text)
    if order.key:
        await tab.page.keyboard.press(order.key)


async def screenshot(tab: Tab, order: Order) -> str:
    page, limit = tab.page, LOAD_SECONDS * 1000
    if order.ref:
        picture = await (await tab.element(order.ref)).screenshot(timeout=limit)
    elif order.full_page:
        with suppress(Error):
            if await page.evaluate(f"document.documentElement.scrollHeight > {MOST_HEIGHT}"):
                tab.note(f"The page is longer than the {MOST_HEIGHT} pixels that were taken.")
        picture = await page.screenshot(
            full_page=True, clip={"x": 0, "y": 0, "width": 4000, "height": MOST_HEIGHT}, timeout=limit
        )
    else:
        picture = await page.screenshot(timeout=limit)
    if len(picture) > PICTURE_BYTES:
        raise Problem(f"The screenshot is over {PICTURE_BYTES >> 20} MB. Take less of the page.")
    return base64.b64encode(picture).decode()
