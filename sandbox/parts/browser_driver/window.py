"""The tabs, which share their cookies, and passing each of Chromium's events to the tab that it is about."""

import asyncio
import random
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Self

from playwright.async_api import (
    Browser,
    BrowserContext,
    ConsoleMessage,
    Dialog,
    Error,
    Page,
    Request,
    Response,
    Route,
    WebError,
)

from .tab import LOAD_SECONDS, Tab
from .terms import TUNNEL_FAILED, Problem, is_own

MOST_TABS = 16
_MOST_POPUPS = 3
_ACTION_SECONDS = 10
_OUTSIDE = re.compile(r"^https?://(?!(localhost|127\.0\.0\.1|\[::1\])[:/])")
_OF_THE_PROXY = (403, 502)


class Window:
    def __init__(self, browser: Browser, context: BrowserContext) -> None:
        self._browser, self._context = browser, context
        self._tabs: dict[Page, Tab] = {}
        # An agent may remember a tab of an earlier browser, and must not find somebody else's under that name.
        self._numbers = count(random.randrange(100, 9000))
        self._calls = 0
        self._attended = asyncio.Event()

    @classmethod
    async def open(cls, browser: Browser) -> Self:
        context = await browser.new_context(viewport={"width": 1280, "height": 800}, service_workers="block")
        context.set_default_timeout(_ACTION_SECONDS * 1000)
        context.set_default_navigation_timeout(LOAD_SECONDS * 1000)
        window = cls(browser, context)
        # This also turns the cache off, so a page that the agent has just edited is never stale.
        await context.route(_OUTSIDE, window._hold)
        context.on("request", window._requested)
        context.on("response", window._answered)
        context.on("requestfinished", window._finished)
        context.on("requestfailed", window._failed)
        context.on("console", window._logged)
        context.on("weberror", window._raised)
        context.on("dialog", window._asked)
        return window

    @property
    def is_alive(self) -> bool:
        return self._browser.is_connected()

    @asynccontextmanager
    async def attended(self) -> AsyncIterator[None]:
        self._calls += 1
        self._attended.set()
        try:
            yield
        finally:
            self._calls -= 1
            if not self._calls:
                self._attended.clear()

    async def new_tab(self) -> Tab:
        await self._make_room()
        return self._adopt(await self._context.new_page())

    def find(self, name: str) -> Tab:
        tabs = list(self._tabs.values())
        if found := [tab for tab in tabs if tab.name == name or (not name and len(tabs) == 1)]:
            return found[0]
        if not tabs:
            raise Problem(
                "No page is open. Pages and cookies are lost when the browser ends, as it does when the sandbox has "
                "been idle or is short of memory. Call browser_open, without a tab."
            )
        listing = [f"{tab.name}: {tab.page.url}" for tab in tabs]
        if name:
            raise Problem(f"Tab {name} is not open. Call browser_open without a tab, or use one of these.", *listing)
        raise Problem("Several tabs are open. Name yours in tab.", *listing)

    async def close(self, tab: Tab) -> None:
        self._tabs.pop(tab.page, None)
        with suppress(Error):
            await tab.page.close()

    async def _make_room(self) -> None:
        unused = sorted((tab for tab in self._tabs.values() if not tab.order), key=lambda tab: tab.used_at)
        for tab in unused[: max(0, len(self._tabs) + 1 - MOST_TABS)]:
            await self.close(tab)

    def _adopt(self, page: Page) -> Tab:
        async def opened(popup: Page) -> None:
            if not tab.order or len(tab.popups) >= _MOST_POPUPS:
                tab.quote(f"A pop-up was closed: {popup.url}")
                with suppress(Error):
                    await popup.close()
                return
            tab.popups.append(self._adopt(popup))
            await self._make_room()

        def closed(_: Page) -> None:
            self._tabs.pop(page, None)

        tab = self._tabs[page] = Tab(f"t{next(self._numbers)}", page)
        page.on("popup", opened)
        page.on("close", closed)
        return tab

    async def _hold(self, route: Route) -> None:
        """Between calls, a page's requests wait. Their refusals would be put down to whichever tool ran next."""
        await self._attended.wait()
        with suppress(Error):
            await route.continue_()

    def _concerned(self, request: Request) -> tuple[list[Tab], bool]:
        """Also returns whether it is for a whole page. A pop-up's first request comes before the pop-up does."""
        try:
            frame = request.frame
            is_page = request.is_navigation_request() and not frame.parent_frame
            if frame.page in self._tabs:
                return [self._tabs[frame.page]], is_page
        except Error:
            is_page = request.is_navigation_request()
        return [tab for tab in self._tabs.values() if tab.order and tab.order.ref], is_page

    def _requested(self, request: Request) -> None:
        tabs, is_page = self._concerned(request)
        for tab in tabs:
            tab.began(request, is_page=is_page)

    def _answered(self, response: Response) -> None:
        tabs, is_page = self._concerned(response.request)
        for tab in tabs:
            if not is_page and response.status >= 400:
                tab.failed(response.url, f"HTTP {response.status}")
            elif is_page:
                tab.answered(response)
                if response.status in _OF_THE_PROXY and response.url.startswith("http:") and not is_own(response.url):
                    tab.unreached(response.url)

    def _finished(self, request: Request) -> None:
        for tab in self._tabs.values():
            tab.finished(request)

    def _failed(self, request: Request) -> None:
        self._finished(request)
        # So ends a download, and whatever the page itself has given up.
        if (failure := request.failure or "") == "net::ERR_ABORTED":
            return
        tabs, is_page = self._concerned(request)
        for tab in tabs:
            if not is_page:
                tab.failed(request.url, failure)
                continue
            tab.failure = f"{failure} at {request.url}"
            if failure == TUNNEL_FAILED:
                tab.unreached(request.url)

    def _logged(self, message: ConsoleMessage) -> None:
        is_new = message.type == "error" and not message.text.startswith("Failed to load resource")
        if is_new and message.page in self._tabs:
            self._tabs[message.page].quote(f"Console error: {message.text}")

    def _raised(self, raised: WebError) -> None:
        if raised.page in self._tabs:
            where = (raised.error.stack or "").partition("\n    at ")[2].partition("\n")[0]
            words = ": ".join(filter(None, [raised.error.name, raised.error.message]))
            self._tabs[raised.page].quote(f"Uncaught {words}" + (where and f", at {where}"))

    async def _asked(self, dialog: Dialog) -> None:
        if dialog.page in self._tabs:
            await self._tabs[dialog.page].answer(dialog)
            return
        with suppress(Error):
            await dialog.dismiss()
